"""From the ids that files and messages use to current human gene symbols."""

import gzip
import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

TABLE = Path(__file__).parent / "data" / "genes.txt.gz"


class Kind(StrEnum):
    """How an id was understood. The table has two lines, ids and genes, for the first four."""

    SYMBOL = "symbol"
    ENSEMBL = "Ensembl"
    ENTREZ = "Entrez"
    ALIAS = "alias"
    DATE = "spreadsheet date"
    PLAIN = "plain name"
    AMBIGUOUS = "ambiguous alias"
    UNCLEAR_DATE = "ambiguous date"
    OVERRIDDEN = "overridden alias"
    EMPTY = "empty"


Resolved = tuple[str | None, Kind]

VERSIONED = re.compile(r"(ENS[A-Z]{0,4}[GT]\d{11}|[NX][MR]_\d+)(?:[._|:\s].*)?")
TWO_IDS = re.compile(r"([^|\s]*)(?:\|| \()(\d+)\)?|(\S+?)[|_:](ENSG\d{11}\S*)")
ASSEMBLED = re.compile(r"(M?STRG\.|CUFF\.|XLOC_)\d+")
"""The ids that StringTie and Cufflinks make up for the genes of one run."""
NUMBERED = re.compile(r"(\D*)(\d{1,9})")
DATES = (
    re.compile(r"(?P<day>\d\d?)[-./ ]+(?P<month>[A-Z]{3})(?:[-./ ]\d{2,4})?"),
    re.compile(r"(?P<month>[A-Z]{3})[-./ ](?P<day>\d\d)"),
    re.compile(r"20\d\d-(?P<month>\d\d)-(?P<day>\d\d)(?:[ T]00:00:00)?"),
)
# The symbols that a spreadsheet reads as a day of each month.
MONTH_STEMS = {
    **dict.fromkeys(("MAR", "03"), ("MARCH", "MARC")),
    **dict.fromkeys(("SEP", "09"), ("SEPT",)),
    **dict.fromkeys(("OCT", "10"), ("OCT",)),
    **dict.fromkeys(("DEC", "12"), ("DEC",)),
}


@cache
def _lines() -> list[bytes]:
    return gzip.decompress(TABLE.read_bytes()).split(b"\n")


@cache
def known(kind: Kind) -> dict[str, str]:
    """Upper-case ids of one kind, with their symbols. An alias of several genes has ""."""
    at = 2 * list(Kind).index(kind)
    ids, symbols = (line.decode() for line in _lines()[at : at + 2])
    return dict(zip(ids.split("\t"), symbols.split("\t"), strict=True))


def gene_names(ids: Sequence[str]) -> list[str | None]:
    """The gene behind each id, or None for an id that must be left out.

    >>> gene_names(["esr1", "ENSG00000082175.15", "7-Sep", "1-Mar", "1000_at"])
    ['ESR1', 'PGR', 'SEPTIN7', None, '1000_at']
    """
    return [name for name, _ in read_ids(ids)]


def read_ids(ids: Sequence[str]) -> list[Resolved]:
    """Each id's gene, and how it was found."""
    return _read_ids(tuple(ids)).copy()


@lru_cache(maxsize=2)
def _read_ids(given_ids: tuple[str, ...]) -> list[Resolved]:
    """Reading a file, checking it and learning it each ask about the same list."""
    ids = [given.strip() for given in given_ids]
    if is_numbering(ids):
        return [(given, Kind.PLAIN) for given in ids]
    readings = [read_id(given) for given in ids]
    aliases = [at for at, (_, kind) in enumerate(readings) if kind is Kind.ALIAS]
    direct = {name for name, kind in readings if kind is not Kind.ALIAS} if aliases else ()
    # Beside a gene's current id, its alias most likely stands for some other gene.
    for at in aliases:
        if readings[at][0] in direct:
            name = unversioned(ids[at])
            readings[at] = name, Kind.ENSEMBL if name.startswith("ENSG") else Kind.OVERRIDDEN
    return readings


def unversioned(given: str) -> str:
    """In upper case, and without the version of an Ensembl or RefSeq id."""
    match = VERSIONED.fullmatch(given.upper())
    return match[1] if match else given.upper()


def is_numbering(ids: Sequence[str]) -> bool:
    """Whether ids only count, like 1, 2, 3 or g1, g2, g3, and so are genes only by accident."""
    stems, numbers = set(), []
    for given in ids:
        match = NUMBERED.fullmatch(given)
        stems.add(match and match[1])
        if not match or len(stems) > 1:
            return False
        numbers.append(int(match[2]))
    if len(ids) < 3:
        return False
    if stems == {""}:
        return min(numbers) <= 1 and max(numbers) - min(numbers) < 1.1 * len(ids)
    return sum(given.upper() in known(Kind.SYMBOL) for given in ids) < len(ids) / 2


def read_id(given: str) -> Resolved:
    upper = given.upper()
    if upper.startswith("ENS") and (match := VERSIONED.fullmatch(upper)):
        if symbol := known(Kind.ENSEMBL).get(match[1]):
            return symbol, Kind.ENSEMBL
        symbol = known(Kind.ALIAS).get(match[1])
        return (symbol, Kind.ALIAS) if symbol else (match[1], Kind.ENSEMBL)
    if symbol := known(Kind.SYMBOL).get(upper):
        return symbol, Kind.SYMBOL
    if (number := upper.removesuffix(".0")).isdigit():
        symbol = known(Kind.ENTREZ).get(number)
        return (symbol, Kind.ENTREZ) if symbol else (given, Kind.PLAIN)
    if not upper:
        return None, Kind.EMPTY
    if upper in known(Kind.ALIAS):
        symbol = known(Kind.ALIAS)[upper]
        return (symbol, Kind.ALIAS) if symbol else (given, Kind.AMBIGUOUS)
    return _read_pair(upper) or _read_dotted(upper) or _read_date(upper) or (given, Kind.PLAIN)


def _read_pair(upper: str) -> Resolved | None:
    """``ESR1|2099`` and its kin. The number outlives a renaming, so it goes first."""
    match = TWO_IDS.fullmatch(upper)
    parts = [part for part in reversed(match.groups()) if part] if match else []
    if not match and upper.count("|") == 1:
        return _read_one_of_two(*upper.split("|"))
    return next((r for r in map(read_id, parts) if r[1] != Kind.PLAIN), None)


def _read_one_of_two(first: str, second: str) -> Resolved | None:
    """``MSTRG.5|ESR1`` and its kin, in either order, unless the parts are different genes."""
    readings = [read_id(part) for part in (first, second) if not part.isdigit()]
    # Almost any few letters are some gene's alias, so one counts only beside a numbered id.
    numbered = any(character.isdigit() for character in first + second)
    kinds = (Kind.SYMBOL, Kind.ENSEMBL, Kind.ALIAS) if numbered else (Kind.SYMBOL,)
    genes = [reading for reading in readings if reading[1] in kinds]
    return genes[0] if len({name for name, _ in genes}) == 1 else None


def _read_dotted(upper: str) -> Resolved | None:
    """R turns ``HLA-A`` into ``HLA.A``."""
    symbol = "." in upper and known(Kind.SYMBOL).get(upper.replace(".", "-"))
    return (symbol, Kind.SYMBOL) if symbol else None


def _read_date(upper: str) -> Resolved | None:
    if not (upper[0].isdigit() or upper[:3] in MONTH_STEMS):
        return None
    match = next(filter(None, (pattern.fullmatch(upper) for pattern in DATES)), None)
    if not match or match["month"] not in MONTH_STEMS:
        return None
    spellings = [f"{stem}{int(match['day'])}" for stem in MONTH_STEMS[match["month"]]]
    spellings = ["SEP15"] if spellings == ["SEPT15"] else spellings
    symbols = {known(Kind.ALIAS)[old] for old in spellings if old in known(Kind.ALIAS)}
    if len(symbols) == 1 and "" not in symbols:
        return symbols.pop(), Kind.DATE
    return None, Kind.UNCLEAR_DATE
