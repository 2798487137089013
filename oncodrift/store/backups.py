"""A backup is a zip file of the journal, the retained models and the latest snapshot."""

import re
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO

from oncodrift.errors import InputError
from oncodrift.store.files import PARTIAL, replacing, sync_folder
from oncodrift.store.migration import connect
from oncodrift.store.packing import Damaged
from oncodrift.store.queries import Queries, explaining
from oncodrift.store.state_files import JOURNAL, LOCK, MARKER, SHELVES, StateFiles

STAGING = ".restore."
MEMBER = re.compile(rf"{MARKER}|{JOURNAL}|({'|'.join(SHELVES)})/[0-9]+\.npz")


def write_backup(folder: StateFiles, target: Path) -> int:
    """Write a backup, and give the number of samples in it.

    An earlier backup there stays until this one is whole. A state of an earlier format is copied
    as it is, so the release that wrote it can restore it too.
    """
    if target.exists() and not _is_backup(target):
        raise InputError(f"{target} exists and is not a backup: name another file")
    if folder.path.resolve() in target.resolve().parents:
        raise InputError("a backup inside the state would be lost with it: name another place")
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(PARTIAL, ".", target.parent))
        # 1. Fix the moment. Files that are open stay readable when the service drops them.
        stack.enter_context(explaining(folder))
        journal = Queries(stack.enter_context(closing(connect(folder))))
        journal.sql.execute("BEGIN")
        snapshots = range(journal.last_erasure(), journal.last_seq() + 1)
        paths = [folder.snapshots.file(n) for n in folder.snapshots.numbers() if n in snapshots]
        paths = paths[-1:] + [folder.models.file(v.version) for v in journal.versions()]
        files: dict[str, IO[bytes]] = {}
        for path in (folder.path / MARKER, *paths):
            with suppress(FileNotFoundError):
                files[path.relative_to(folder.path).as_posix()] = stack.enter_context(
                    path.open("rb")
                )
        # 2. Copy the journal as it was at that moment, and check the copy.
        with closing(sqlite3.connect(copy := Path(scratch, JOURNAL))) as database:
            journal.sql.backup(database)
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise Damaged(f"{folder.journal} is damaged: keep the earlier backups")
        files[JOURNAL] = stack.enter_context(copy.open("rb"))
        _write_zip(target, files)
        return journal.totals().samples


def _is_backup(file: Path) -> bool:
    return zipfile.is_zipfile(file) and zipfile.Path(file, JOURNAL).exists()


def _write_zip(target: Path, files: dict[str, IO[bytes]]) -> None:
    with replacing(target) as out, zipfile.ZipFile(out, "w") as archive:
        for name, file in files.items():
            with archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member, 2**20)


def restore_backup(file: Path, folder: StateFiles) -> None:
    """Unpack a backup into a new or empty folder. One that is cut short can be run again."""
    folder.path.mkdir(0o700, parents=True, exist_ok=True)
    _clear_unfinished(folder)
    if {p.name for p in folder.path.iterdir()} - {LOCK, "lost+found"}:
        raise InputError(f"{folder.path} is not empty: move it aside, or name a new folder")
    with tempfile.TemporaryDirectory(PARTIAL, STAGING, folder.path) as scratch:
        _unzip(file, Path(scratch))
        staged = StateFiles.existing(Path(scratch))
        with explaining(staged), closing(connect(staged)) as journal:
            # Kafka's note of what the original has published must not apply to the copy.
            journal.execute("INSERT INTO identity VALUES (lower(hex(randomblob(8))))")
        # The marker moves in last: until then the folder is no state.
        for name in (JOURNAL, *SHELVES, MARKER):
            (staged.path / name).rename(folder.path / name)
    sync_folder(folder.path)


def _clear_unfinished(folder: StateFiles) -> None:
    """Remove what a killed restore left, which began in an empty folder."""
    if not (folder.path / MARKER).exists():
        for staging in folder.path.glob(f"{STAGING}*{PARTIAL}"):
            folder.journal.unlink(missing_ok=True)
            for path in (folder.models.path, folder.snapshots.path, staging):
                shutil.rmtree(path, ignore_errors=True)


def _unzip(file: Path, into: Path) -> None:
    for shelf in SHELVES:
        (into / shelf).mkdir(0o700)
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            # Members are stored as they are, so none can unpack to more than the file holds.
            plain = all(MEMBER.fullmatch(m.filename) and not m.compress_type for m in members)
            if not (plain and {MARKER, JOURNAL} <= set(archive.namelist())):
                raise InputError(f"{file} is not a file from 'oncodrift backup'")
            for member in members:
                with archive.open(member) as source, replacing(into / member.filename) as out:
                    shutil.copyfileobj(source, out, 2**20)
    except (zipfile.BadZipFile, EOFError, RuntimeError) as error:
        raise Damaged(f"{file} is damaged, or is not a backup ({error})") from None
