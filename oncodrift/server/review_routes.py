"""The route that lists the samples that need a person."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from oncodrift.reports.review import REVIEW_COLUMNS, ReviewItem, review_item, review_rows
from oncodrift.reports.spreadsheet import csv_text
from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.store.browsing import Filter, Listing, list_sizes, walk
from oncodrift.store.entries import Reason
from oncodrift.store.queries import LAST
from oncodrift.store.reasons import REASONS, Mark
from oncodrift.stream.messages import MAX_NAME

PAGE, MOST_LISTED = 50, 1000

Only = Annotated[str, Query(max_length=MAX_NAME, description="Only its samples.")]


class Review(Struct, frozen=True):
    """A page of the list, and its ``total`` length.

    ``counts`` has the samples with each reason, in the source and run that were asked for.
    """

    total: int
    counts: dict[Reason, int]
    samples: list[ReviewItem]


def add_review(router: APIRouter, schemas: Schemas, service: Service) -> None:
    @router.get("/v1/review", **schemas.route(Review))
    def get_review(
        reason: Annotated[Literal[Mark, ""], Query(description="Only these.")] = "",
        source: Only = "",
        run: Only = "",
        limit: Annotated[int | None, Query(ge=0, le=MOST_LISTED)] = None,
        offset: Annotated[int, Query(ge=0, le=LAST, description="Samples to skip.")] = 0,
        format: Literal["json", "csv"] = "json",
    ) -> Response:
        """The samples that need a person, with reasons, the most pressing first.

        With no `limit`, JSON has 50 of them, and CSV has all.
        """
        listing: Listing = reason or "review"
        only = Filter(source.strip(), run.strip())
        if limit is None:
            limit = LAST if format == "csv" else PAGE
        with service.journal() as journal:
            page = (
                each.stored for each in walk(journal, listing, only, limit=limit, offset=offset)
            )
            if format == "csv":
                return Response(csv_text(REVIEW_COLUMNS, review_rows(page)), media_type="text/csv")
            sizes = list_sizes(journal, only)
            counts = {each: sizes[each] for each in REASONS}
            return reply(Review(sizes[listing], counts, [*map(review_item, page)]))
