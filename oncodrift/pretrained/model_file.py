"""A model file that has been read and checked, and where the bundled ones are."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Self

from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.pretrained.conversion import model_of
from oncodrift.pretrained.encoding import MOST_BYTES, check_start, decode

BUNDLED = Path(__file__).parent / "bundled"
SUFFIX = ".oncodrift"


def bundled_files() -> dict[str, Path]:
    """The models that come with oncodrift, by name."""
    return {file.stem: file for file in sorted(BUNDLED.glob(f"*{SUFFIX}"))}


class ModelFile:
    """A valid model file. ``name`` is the bundled name or the path that it was asked for by."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        self.contents = decode(data, name)

    @classmethod
    def read(cls, name: Path) -> Self:
        """A file, or if there is none of that name, a bundled model."""
        path = name if name.is_file() else bundled_files().get(str(name).lower(), name)
        if path.is_dir():
            raise InputError(
                f"{name} is a folder, not a model file: a state goes after --state, and "
                "'oncodrift export' makes a file of it"
            )
        if not path.is_file():
            raise InputError(
                f"{name} is no file, nor a bundled model: {', '.join(bundled_files())}"
            )
        with path.open("rb") as file:
            check_start(file.read(32), os.fstat(file.fileno()).st_size, str(name))
            file.seek(0)
            return cls(file.read(MOST_BYTES + 1), str(name))

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the whole file, as ``sha256sum`` prints it."""
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def model(self) -> Model:
        return model_of(self.contents)
