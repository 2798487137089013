"""Errors that name the file at fault."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oncodrift.errors import InputError

NOT_TEXT = "it is not UTF-8 text; save it as CSV UTF-8, unpack it, or name it *.gz if it is gzipped"


class FileError(InputError):
    """A message that starts with the name of the file at fault."""

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one message that names it."""
    try:
        yield
    except FileError:
        raise
    except UnicodeDecodeError:
        raise FileError(path, NOT_TEXT) from None
    except MemoryError:
        raise FileError(path, "it does not fit in memory; split it") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise FileError(path, f"it is damaged or cut short ({error})") from None
    except OSError as error:
        raise FileError(path, error.strerror or error) from None
    except (InputError, csv.Error) as error:
        raise FileError(path, error) from None
