"""The dashboard's lists of samples: the queue that each is in, and paging through them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from oncodrift.store.entries import StoredSample
from oncodrift.store.queries import LAST, Queries

QueueName = Literal[
    "training", "agreed", "resolved", "unlabelled", "uncalled", "audit", "disputed", "doubtful"
]
"""The names of ``entries.Queue`` in addresses and exports, in its order."""

Listing = Literal["all", "review", QueueName]
QUEUES: tuple[QueueName, ...] = get_args(QueueName)
FOR_REVIEW = QUEUES[QUEUES.index("uncalled") :]

_MATCHES = (
    "(sample_id LIKE :part ESCAPE '!' "
    "OR :text COLLATE NOCASE IN (source, run, patient_id, label, top))"
)


class Cursor(NamedTuple):
    """A place in a list. It stays put when its sample is labelled, and so leaves the list."""

    queue: int = len(QUEUES)
    worth: float = 0.0
    seq: int = LAST


class Listed(NamedTuple):
    cursor: Cursor
    stored: StoredSample


TOP = Cursor()


def queue_sizes(journal: Queries) -> dict[Listing, int]:
    sizes: dict[Listing, int] = {QUEUES[queue]: n for queue, n in journal.queue_counts().items()}
    return sizes | {"all": sum(sizes.values()), "review": sum(map(sizes.__getitem__, FOR_REVIEW))}


def browse(
    journal: Queries, listing: Listing, text: str = "", after: Cursor = TOP, limit: int = 25
) -> list[Listed]:
    """The samples that follow a place in a list.

    All samples go from the newest. Others go by queue, then by what a label would teach, then from
    the newest. ``text`` is part of an id, or the whole of a source, run, patient id or subtype.
    """
    if listing == "all":
        tests, order = ["seq < :seq", *([_MATCHES] if text else [])], "seq DESC"
        lowest = 0
    else:
        queues = FOR_REVIEW if listing == "review" else (listing,)
        lowest, highest = QUEUES.index(queues[0]), QUEUES.index(queues[-1])
        after = min(after, Cursor(highest, float("inf")))
        tests = ["queue >= :lowest", "(queue, worth, seq) < (:queue, :worth, :seq)"]
        tests += [f"+seq IN (SELECT seq FROM samples WHERE {_MATCHES})"] if text else []
        order = "queue DESC, worth DESC, seq DESC"
    part = "%{}%".format(re.sub("[!%_]", r"!\g<0>", text))
    rows = journal.sql.execute(
        f"SELECT sample_id, queue, {'0.0' if listing == 'all' else 'worth'}, seq FROM samples "
        f"WHERE {' AND '.join(tests)} ORDER BY {order} LIMIT :limit",
        after._asdict() | {"text": text, "part": part, "lowest": lowest, "limit": limit},
    ).fetchall()
    return [
        Listed(Cursor(*place), stored)
        for sample_id, *place in rows
        if (stored := journal.sample(sample_id))
    ]


def browse_all(journal: Queries, listing: Listing, text: str = "") -> Iterator[Listed]:
    after = TOP
    while page := browse(journal, listing, text, after, 2000):
        yield from page
        after = page[-1].cursor
