"""The addresses of the views: what follows ``#``, and the query that it sends."""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Query

from oncodrift.reports.page import Link
from oncodrift.store.browsing import TOP, Cursor, Filter, Listing

CURSOR = r"^(\d{1,18}_-?\d{1,20}(\.\d{1,30})?(e[-+]\d{1,3})?_\d{1,18})?$"

ViewName = Literal[
    "overview",
    "sources",
    "runs",
    "run",
    "alarms",
    "rejected",
    "samples",
    "sample",
    "classify",
    "groups",
    "accuracy",
    "genes",
    "map",
    "members",
    "survival",
]
Colouring = Literal["label", "call", "source"]


@dataclass(frozen=True)
class ViewQuery:
    """The query of a view's address. On a sample's page, ``after`` is its own place in a list."""

    id: str = ""
    text: Annotated[str, Query(max_length=200)] = ""
    source: Annotated[str, Query(max_length=200)] = ""
    run: Annotated[str, Query(max_length=200)] = ""
    show: Listing = "review"
    after: Annotated[str, Query(pattern=CURSOR)] = ""
    mixed: bool = False
    colour: Colouring = "label"

    @property
    def only(self) -> Filter:
        return Filter(self.source, self.run, self.text)

    @property
    def listed(self) -> dict[str, str]:
        """The part that names a list of samples."""
        return {"show": self.show, **self.only._asdict()}

    @property
    def cursor(self) -> Cursor:
        if not self.after:
            return TOP
        marks, worth, seq = self.after.split("_")
        return Cursor(int(marks), float(worth), int(seq))


def place(view: ViewName, after: Cursor | None = None, /, **query: str) -> str:
    """An address, without what is empty."""
    query["after"] = "_".join(map(repr, after)) if after else ""
    return f"{view}?{urlencode({name: value for name, value in query.items() if value})}"


def run_link(source: str, run: str) -> Link:
    return Link(run, place("run", source=source, run=run))


def sample_link(sample_id: str) -> Link:
    return Link(sample_id, place("sample", id=sample_id))
