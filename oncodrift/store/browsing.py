"""The review list and the other lists of samples: their order, their sizes, and paging."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from msgspec.json import Decoder

from oncodrift.store.entries import StoredSample
from oncodrift.store.issued import SampleRow
from oncodrift.store.queries import LAST, Queries
from oncodrift.store.reasons import BITS, LISTED, Mark, marks_of, worth_of

Listing = Literal["review", Mark, "all"]
"""The review list, the samples with one reason or other mark, or all of them."""

LISTINGS: tuple[Listing, ...] = get_args(Listing)

_MATCHES = (
    "(sample_id LIKE :part ESCAPE '!' "
    "OR :text COLLATE NOCASE IN (source, run, patient_id, label, top))"
)
_decode_row = Decoder(SampleRow).decode


class Filter(NamedTuple):
    """Which samples a list is cut to. An empty field lets all through.

    ``text`` is part of an id, or the whole of a source, run, patient id or subtype.
    """

    source: str = ""
    run: str = ""
    text: str = ""


class Cursor(NamedTuple):
    """A place in a list. It stays put when its sample is reviewed, and so leaves the list."""

    marks: int = LAST
    worth: float = 0.0
    seq: int = LAST


class Listed(NamedTuple):
    """A sample in a list, and the cursor that goes on from it."""

    cursor: Cursor
    stored: StoredSample


TOP, UNFILTERED = Cursor(), Filter()


def list_sizes(journal: Queries, only: Filter = UNFILTERED) -> dict[Listing, int]:
    """How many samples each list has. A sample with several reasons counts under each."""
    query = "SELECT marks, samples FROM mark_counts"
    tests, given = _tests(only)
    if tests:
        query = f"SELECT marks, count(*) FROM samples WHERE {' AND '.join(tests)} GROUP BY +marks"
    counts = [row for row in journal.sql.execute(query, given) if row[0] is not None]
    sizes: dict[Listing, int] = {"review": sum(n for marks, n in counts if marks >= LISTED)}
    sizes |= {mark: sum(n for marks, n in counts if marks & BITS[mark]) for mark in get_args(Mark)}
    return sizes | {"all": sum(n for _, n in counts)}


def browse(
    journal: Queries,
    listing: Listing,
    only: Filter = UNFILTERED,
    after: Cursor = TOP,
    limit: int = 25,
    offset: int = 0,
) -> list[Listed]:
    """The samples that follow a place in a list."""
    return [*walk(journal, listing, only, after, limit, offset)]


def walk(
    journal: Queries,
    listing: Listing,
    only: Filter = UNFILTERED,
    after: Cursor = TOP,
    limit: int = LAST,
    offset: int = 0,
) -> Iterator[Listed]:
    """A list from a place on, one sample at a time.

    The review list goes by the most pressing reason, then by further reasons, then by what a label
    would teach, then from the newest. Unlabelled samples go by the last two, and the other lists
    from the newest.
    """
    tests, given = _tests(only)
    key = ("marks", "worth", "seq")[{"all": 2, "reviewed": 2, "unlabelled": 1}.get(listing, 0) :]
    if listing == "review":
        tests.append(f"marks >= {LISTED}")
    elif listing != "all":
        tests.append(f"marks & {BITS[listing]}")
        tests += [f"marks >= {BITS[listing]}"] if "marks" in key else []
    if after == TOP:
        tests += ["seq > 0"] if key == ("seq",) else []
    else:
        tests.append(f"({', '.join(key)}) < ({', '.join(f':{name}' for name in key)})")
    order = ", ".join(f"{name} DESC" for name in key)
    # The places come from an index alone, so that no body is read to be sorted or skipped.
    places = journal.sql.execute(
        f"SELECT rowid FROM samples WHERE {' AND '.join(tests)} ORDER BY {order} "
        "LIMIT :limit OFFSET :offset",
        given | after._asdict() | {"limit": limit, "offset": offset},
    ).fetchall()
    query = "SELECT marks, worth, seq, body FROM samples WHERE rowid = ?"
    for place in places:
        *cursor, body = journal.sql.execute(query, place).fetchone()
        yield Listed(Cursor(*cursor), _decode_row(body).sample())


def in_review_order(samples: Iterable[StoredSample | None]) -> list[StoredSample]:
    """Those of some samples that are on the review list, in its order."""
    ranked = {
        Cursor(marks, worth_of(sample), sample.profile.seq): sample
        for sample in samples
        if sample and sample.profile and (marks := marks_of(sample) or 0) >= LISTED
    }
    return [ranked[place] for place in sorted(ranked, reverse=True)]


def _tests(only: Filter) -> tuple[list[str], dict[str, object]]:
    tests = [f"{name} = :{name}" for name in ("source", "run") if getattr(only, name)]
    if only.text:
        tests.append(f"+seq IN (SELECT seq FROM samples WHERE {_MATCHES})")
    part = "%{}%".format(re.sub("[!%_]", r"!\g<0>", only.text))
    return tests, only._asdict() | {"part": part}
