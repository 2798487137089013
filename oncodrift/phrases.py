"""Phrases that the messages about input share."""

from collections.abc import Iterable, Sequence
from itertools import islice


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, each cut short and with control characters escaped."""
    shown = [repr(name[:60])[1:-1] for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(what: str, names: Sequence[str]) -> str:
    """``what: 7 (a, b, c, ...)``."""
    shown = some(filter(None, names))
    return f"{what}: {len(names):,}" + (f" ({shown})" if shown else "")
