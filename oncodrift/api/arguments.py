"""Checks of what a Python caller passes, which the command line's parser makes for a command."""

import difflib
import functools
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

from oncodrift.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")

PathLike: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[int, int], None]

LARGEST_SEED = 2**32 - 1
PATH_ERRORS = (
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)
KEYWORDS = {"covariate": "covariates", "drop_column": "drop_columns", "model": "kb"}
"""The options whose keyword has another name."""
OPTION = re.compile(r"(?<![\w-])--([a-z][a-z-]*)")


class _UnknownKeyword(InputError):
    """`public` adds the function's own parameters to those that may have been meant."""

    def __init__(self, name: str, known: Collection[str]) -> None:
        super().__init__(f"there is no option {name!r}")
        self.name, self.known = name, known

    def with_hint(self, parameters: Iterable[str]) -> InputError:
        known = [*self.known, *parameters]
        renamed = KEYWORDS.get(self.name, "")
        close = [renamed] if renamed in known else difflib.get_close_matches(self.name, known, 1)
        return InputError(f"{self}; did you mean {close[0]!r}?" if close else str(self))


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function's errors fit for a Python caller.

    A path that cannot be used becomes an ``InputError``. Messages name the options of the command
    line, so a note, which only a traceback shows, gives their keywords.
    """

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except PATH_ERRORS as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise InputError(cause) from None
        except _UnknownKeyword as error:
            raise error.with_hint(function.__annotations__) from None
        except InputError as error:
            options = dict.fromkeys(OPTION.findall(str(error)))
            if options and not hasattr(error, "__notes__"):
                pairs = (f"--{option} is {_in_python(option, function)}" for option in options)
                error.add_note(f"In Python, {', '.join(pairs)}.")
            raise

    return call


def _in_python(option: str, function: Callable[..., object]) -> str:
    name = option.replace("-", "_")
    if name == "report":
        return "model.report()"
    if (name, function.__name__) == ("model", "evaluate"):
        return "models="
    return f"{KEYWORDS.get(name, name)}="


def refuse(name: str, wanted: str, value: object) -> InputError:
    """The error for an argument. It quotes only a short value, never a table of patients' data."""
    short = value is None or isinstance(value, str | Real)
    shown = repr(value)[:60] if short else f"a value of type {type(value).__name__}"
    return InputError(f"{name} must be {wanted}, not {shown}")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    whole = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if whole is None or whole < least or (most is not None and whole > most):
        span = f"of {least} or more" if most is None else f"from {least} to {most:,}"
        raise refuse(name, f"a whole number {span}", value)
    return whole


def number(name: str, value: object, least: float, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        span = f"of {least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise refuse(name, f"a number {span}", value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(answer := plain(value), bool):
        raise refuse(name, "True or False", value)
    return answer


def optional_text(name: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise refuse(name, "text", value)


def names(name: str, value: object) -> list[str]:
    """One name or several, as a list. None is an empty one."""
    if value is None or isinstance(value, str):
        return [] if value is None else [value]
    if isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1:
        found = list(value)
        if all(isinstance(each, str) for each in found):
            return list(map(str, found))
    raise refuse(name, "a name or a list of names", value)


def path(name: str, value: object) -> Path:
    if isinstance(value, str | os.PathLike) and (text := os.fsdecode(value)) and "\0" not in text:
        return Path(text).expanduser()
    raise refuse(name, "the name of a file or folder", value)


def check_progress(progress: object) -> None:
    if progress is not None and not callable(progress):
        raise refuse("progress", "a function of the steps done and their total", progress)


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise _UnknownKeyword(name, known)


def check_output_folder(out: Path) -> None:
    """Refuse, before a long job, a folder that could not be made or written after it."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: Permission denied")


def plain(value: Any) -> Any:
    """numpy's and pandas' numbers and arrays as Python's own, also inside dicts and lists."""
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value
