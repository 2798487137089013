"""The route that lists the samples that need a person."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from oncodrift.engine.records import Status
from oncodrift.server.replies import reply
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.store.entries import ReviewReason, StoredProfile, StoredSample
from oncodrift.store.queries import LAST

MOST_LISTED = 1000


class ReviewItem(Struct, frozen=True, kw_only=True):
    """A sample to look at, with the call that it got and the label that stands.

    To confirm or correct a label, send it with a higher ``revision`` than this. ``value`` is
    how much a label would teach the model.
    """

    sample_id: str
    reasons: list[ReviewReason]
    source: str
    patient_id: str | None
    run: str | None
    position: int
    top: str | None
    confidence: float | None
    status: Status
    label: str | None
    revision: int
    value: float


class Review(Struct, frozen=True):
    """A page of the list, and how many samples there are for each reason."""

    counts: dict[ReviewReason, int]
    samples: list[ReviewItem]


def _item(sample: StoredSample, profile: StoredProfile) -> ReviewItem:
    call, details = profile.record.call, profile.details
    return ReviewItem(
        sample_id=sample.sample_id,
        reasons=[sample.review] if sample.review else [],
        source=details.source,
        patient_id=details.patient_id,
        run=details.run,
        position=profile.record.position,
        top=call.top,
        confidence=call.confidence,
        status=call.status,
        label=sample.label,
        revision=sample.labelled.revision if sample.labelled else 0,
        value=profile.record.value,
    )


def add_review(router: APIRouter, schemas: Schemas, service: Service) -> None:
    @router.get("/v1/review", **schemas.route(Review))
    def get_review(
        reason: Annotated[Literal[ReviewReason, ""], Query(description="Only these.")] = "",
        limit: Annotated[int, Query(ge=0, le=MOST_LISTED)] = 50,
        offset: Annotated[int, Query(ge=0, le=LAST, description="Samples to skip.")] = 0,
    ) -> Response:
        """The samples that need a person, with reasons.

        Doubtful labels come first, then audits, then the other unlabelled samples by how much a
        label would teach.
        """
        with service.journal() as journal:
            counts, page = journal.review_counts(), journal.review(reason, limit, offset)
        return reply(Review(counts, [_item(each, each.profile) for each in page if each.profile]))
