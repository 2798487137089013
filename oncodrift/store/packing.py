"""Snapshots and models as zip files of JSON and arrays. Reading one runs no stored code.

They hold the engine's own structs, so each is stamped with the code that wrote it.
"""

import functools
import hashlib
import io
import zipfile
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from oncodrift.errors import InputError

T = TypeVar("T")

STAMPED = (
    "arrays.py",
    "biomarkers/**/*.py",
    "checks/gate.py",
    "detectors/**/*.py",
    "engine/**/*.py",
    "ensemble/**/*.py",
    "evaluation/**/*.py",
    "groups/**/*.py",
    "monitoring/**/*.py",
    "pretrained/*.py",
    "profiles/*.py",
    "stats/**/*.py",
    "store/gatekeeping.py",
    "store/issued.py",
    "store/packing.py",
    "store/playback.py",
    "survival/**/*.py",
)
"""Every module that playback can reach, except the readers of files."""


class Damaged(InputError):
    """Stored bytes fail their checksum, or are not what they should be."""


class Stale(Damaged):
    """Another version of the engine wrote it."""


@functools.cache
def engine_stamp() -> str:
    """A hash of the source code that turns a journal into an engine."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    for pattern in STAMPED:
        for file in sorted(package.glob(pattern)):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def is_current(file: Path) -> bool:
    """Whether a packed file is there, and bears this engine's stamp."""
    try:
        with zipfile.ZipFile(file) as archive:
            return f"{engine_stamp()}.npy" in archive.namelist()
    except (FileNotFoundError, zipfile.BadZipFile, UnicodeError, NotImplementedError):
        return False


def pack(state: object, file: IO[bytes]) -> None:
    """Write a struct whose fields are JSON values, arrays and other such structs."""
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"{type(value)} cannot be stored")
        arrays[name := f"array{len(arrays)}"] = value
        return name

    text = msgspec.json.encode(state, enc_hook=set_aside)
    arrays[engine_stamp()] = np.frombuffer(text, np.uint8)
    np.savez(file, allow_pickle=False, **arrays)


def unpack(file: IO[bytes], kind: type[T]) -> T:
    """Read what :func:`pack` wrote, checking it against the field types of ``kind``."""
    name = getattr(file, "name", "the model")
    try:
        with np.load(file, allow_pickle=False) as stored:
            if engine_stamp() not in stored:
                raise Stale(f"{name} was made by another version of oncodrift")
            text = stored[engine_stamp()].tobytes()
            return msgspec.json.decode(text, type=kind, dec_hook=lambda _, array: stored[array])
    except (MemoryError, Stale):
        raise
    except Exception as error:  # zipfile and numpy have a dozen ways to report a flipped bit.
        raise Damaged(f"{name} is damaged ({type(error).__name__})") from error


def to_bytes(state: object) -> bytes:
    buffer = io.BytesIO()
    pack(state, buffer)
    return buffer.getvalue()


def hash_of(state: object) -> str:
    """The SHA-256 of the file that :func:`pack` writes."""
    return hashlib.sha256(to_bytes(state)).hexdigest()


def from_bytes(data: bytes, kind: type[T]) -> T:
    return unpack(io.BytesIO(data), kind)
