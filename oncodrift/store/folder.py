"""A stored state, as a program that only reads it sees it."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.store.packing import Damaged, is_current
from oncodrift.store.state_files import FORMAT, MARKER, StateFiles

if TYPE_CHECKING:
    from oncodrift.engine.fddes import Engine

__all__ = ["FORMAT", "MARKER", "Folder"]


class Folder(StateFiles):
    """The folder of a state. It can be read while a service holds it.

    Parameters
    ----------
    path
        The folder that ``--state`` names.
    """

    def model(self, progress: Callable[[int, int], None] | None = None) -> Model:
        """The model that makes the calls.

        One that is damaged, or that another version of oncodrift stored, is rebuilt from the
        journal. ``progress`` is then told how many entries are done, and of how many.
        """
        # A service may drop the file between the two reads. It has named the next by then.
        for _ in range(2):
            if (version := self.marker().serving) is None:
                raise InputError(f"{self.path} has no model yet")
            with suppress(Damaged, FileNotFoundError):
                return self.models.load(version, Model)
        from oncodrift.store.cache import renew_cache  # Only a rebuild needs the whole engine.

        return renew_cache(self, progress).model

    def engine(self, progress: Callable[[int, int], None] | None = None) -> "Engine":
        """A copy of the engine to look at, as of the last message that was stored."""
        from oncodrift.store.cache import read_engine, renew_cache

        version = self.marker().serving
        if version is None or is_current(self.models.file(version)):
            return read_engine(self, progress)
        return renew_cache(self, progress)
