"""What lies where in a state's folder, and the lock that allows it one writer."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self, TypeVar

import msgspec
from msgspec import Struct

from oncodrift.errors import InputError
from oncodrift.store.files import PARTIAL, replacing
from oncodrift.store.packing import Damaged, pack, unpack

T = TypeVar("T")

FORMAT = 2
MARKER, JOURNAL, LOCK = "state.json", "journal.sqlite", "lock"
SHELVES = ("models", "snapshots")


class InUse(InputError):
    """The folder is another's to write: a process holds it, or a reader does not own it."""


class Marker(Struct, frozen=True):
    """The content of state.json. ``serving`` is the version of the model that makes the calls."""

    format: int
    serving: int | None = None


class Shelf:
    """Packed files, each named by a number."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, number: int) -> Path:
        return self.path / f"{number}.npz"

    def numbers(self) -> list[int]:
        return sorted(int(file.stem) for file in self.path.glob("*.npz") if file.stem.isdecimal())

    def save(self, number: int, state: object) -> None:
        with replacing(self.file(number)) as file:
            pack(state, file)

    def load(self, number: int, kind: type[T]) -> T:
        with self.file(number).open("rb") as file:
            return unpack(file, kind)

    def keep_only(self, numbers: set[int]) -> None:
        for number in set(self.numbers()) - numbers:
            self.file(number).unlink()


class StateFiles:
    """The paths of a state's journal, snapshots and models, with its marker and its lock."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"a state is named by its path, not by {type(path).__name__}")
        self.path = path = Path(path)
        self.journal = path / JOURNAL
        self.models, self.snapshots = (Shelf(path / name) for name in SHELVES)

    @classmethod
    def existing(cls, path: str | os.PathLike[str]) -> Self:
        """Refuse a path that holds no state that this version reads."""
        folder = cls(path)
        folder.marker()
        return folder

    def check_usable(self) -> None:
        """Refuse a folder that is neither empty nor a state that this version reads."""
        if (self.path / MARKER).exists():
            self.marker()
        elif self.path.exists():
            names = {file.name for file in self.path.iterdir() if file.suffix != PARTIAL}
            if names - {LOCK, "lost+found"}:
                raise InputError(f"{self.path} is neither a state nor empty: name a new folder")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for writing. The system lets go of the lock when its process dies."""
        self.check_usable()
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        (file := self.path / LOCK).touch(0o600)
        # An exclusive transaction on an empty database is a file lock that works on every system.
        with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as lock:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise InUse(
                    f"{self.path} is in use by another oncodrift process: "
                    "stop that one, or go through its HTTP API"
                ) from None
            self._prepare()
            yield

    @contextmanager
    def locked_by_reader(self) -> Iterator[None]:
        """Hold the folder to bring it up to date, unless that would leave another user's files."""
        owned = os.name != "posix" or self.path.stat().st_uid == os.geteuid()
        if not (owned and os.access(self.path, os.W_OK)):
            raise InUse(f"{self.path} is not this user's to write")
        with self.locked():
            yield

    def _prepare(self) -> None:
        """Make what is missing, and clear what a crash left half written."""
        if self.path.stat().st_mode & 0o077:
            self.path.chmod(0o700)
        if not (self.path / MARKER).exists():
            self.serve(None)
        if self.marker().serving is not None and not self.journal.exists():
            raise Damaged(f"{self.journal} is missing: restore a backup")
        self.journal.touch(0o600)
        for folder in (self.path, self.models.path, self.snapshots.path):
            folder.mkdir(0o700, exist_ok=True)
            for partial in folder.glob(f".*{PARTIAL}"):
                if partial.is_dir():
                    shutil.rmtree(partial)
                else:
                    partial.unlink()

    def marker(self) -> Marker:
        file = self.path / MARKER
        try:
            text = file.read_bytes()
            # A later format may change every other field.
            if (found := msgspec.json.decode(text)["format"]) > FORMAT:
                raise InputError(
                    f"{self.path} has format version {found}, and this oncodrift reads up to "
                    f"{FORMAT}: use a newer oncodrift"
                )
            return msgspec.json.decode(text, type=Marker)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.path} holds no state: make one with train, replay or serve"
            ) from None
        except (msgspec.DecodeError, LookupError, TypeError):
            raise Damaged(f'{file} is damaged: it should read {{"format": {FORMAT}}}') from None

    def serve(self, version: int | None, format: int = FORMAT) -> None:
        """Name the model that makes the calls."""
        with replacing(self.path / MARKER) as file:
            file.write(msgspec.json.encode(Marker(format, version)))
