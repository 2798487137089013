"""The samples that need a person: doubtful labels, audits, and the labels that would teach most."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, get_args

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, public
from oncodrift.api.results import frame_of
from oncodrift.store.entries import ReviewReason, StoredSample
from oncodrift.store.folder import Folder
from oncodrift.store.queries import LAST, reading

if TYPE_CHECKING:
    import pandas as pd

NEEDS = get_args(ReviewReason)
REVIEW_COLUMNS = ("sample_id", "source", "need", "value", "label", "top", "confidence", "status")


@public
def review(
    state: PathLike, *, need: ReviewReason | None = None, limit: int | None = None
) -> "pd.DataFrame":
    """List a state's samples that need a person. It works while a service holds the state.

    Parameters
    ----------
    state
        The state's folder.
    need
        Only the samples with a ``"doubtful"`` label, those drawn for an ``"audit"`` of the calls,
        or the other ``"unlabelled"`` ones. By default all three, in that order.
    limit
        The most rows to give.

    Returns
    -------
    pandas.DataFrame
        Each sample with its ``need`` and its call. Within a need, they are ranked by ``value``:
        how much a label would teach, from 0 to 1.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=60, genes=200)
    >>> model = oncodrift.train(cohort[:40], state="state")
    >>> result = oncodrift.replay(cohort[40:].to_frame(), state="state")
    >>> ranked = oncodrift.review("state", need="unlabelled", limit=5)
    >>> len(ranked), ranked["value"].is_monotonic_decreasing
    (5, True)
    """
    return review_frame(stored_review_rows(state, need, limit))


def stored_review_rows(
    state: PathLike, need: ReviewReason | None, limit: int | None
) -> list[Sequence[object]]:
    """The rows of `review`, for a command that need not load pandas."""
    if need is not None and not (isinstance(need, str) and need in NEEDS):
        raise arguments.refuse("need", f"one of {', '.join(NEEDS)}", need)
    most = LAST if limit is None else arguments.whole_number("limit", limit, 1, LAST)
    with reading(Folder.existing(arguments.path("state", state))) as journal:
        return review_rows(journal.review(need or "", most))


def review_rows(samples: Iterable[StoredSample | None]) -> list[Sequence[object]]:
    """Those of the samples that need a person: by need, then by value, then the latest first."""
    ranked: dict[tuple[int, float, int], Sequence[object]] = {}
    for sample in samples:
        if sample and sample.profile and (need := sample.review):
            source, record = sample.profile.details.source, sample.profile.record
            call = record.call.top, record.call.confidence, record.call.status
            rank = NEEDS.index(need), -record.value, -record.position
            ranked[rank] = sample.sample_id, source, need, record.value, sample.label, *call
    return [ranked[rank] for rank in sorted(ranked)]


def review_frame(rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    return frame_of(REVIEW_COLUMNS, rows, ["value", "confidence"])
