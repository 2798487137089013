"""The review list of a state, and recording what reviewers decided."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, cast, get_args

import msgspec

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.results import frame_of
from oncodrift.errors import InputError
from oncodrift.reports.review import REVIEW_COLUMNS, review_rows
from oncodrift.reports.spreadsheet import unguarded
from oncodrift.store.browsing import Filter, Listing, walk
from oncodrift.store.folder import Folder
from oncodrift.store.queries import LAST, reading
from oncodrift.store.reasons import Mark
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.messages import ReviewMessage

if TYPE_CHECKING:
    import pandas as pd

NEEDED_COLUMNS = ("sample_id", "action", "reviewer")


@public
def review(
    state: PathLike,
    *,
    reason: Mark | None = None,
    source: str | None = None,
    run: str | None = None,
    limit: int | None = None,
) -> "pd.DataFrame":
    """List a state's samples that need a person. It works while a service holds the state.

    Parameters
    ----------
    state
        The state's folder.
    reason
        Only the samples with this reason, such as ``"doubtful"`` or ``"duplicate"``. In place of
        the review list, ``"unlabelled"`` gives all samples with no label, and ``"reviewed"``
        those with a decision.
    source
        Only this source's samples.
    run
        Only this run's samples.
    limit
        The most rows to give.

    Returns
    -------
    pandas.DataFrame
        Each sample with its ``reasons`` and its call, the most pressing first. Equals are ranked
        by ``value``: how much a label would teach, from 0 to 1.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=60, genes=200)
    >>> model = oncodrift.train(cohort[:40], state="state")
    >>> result = oncodrift.replay(cohort[40:].to_frame(), state="state")
    >>> ranked = oncodrift.review("state", reason="unlabelled", limit=5)
    >>> len(ranked), ranked["value"].is_monotonic_decreasing
    (5, True)
    """
    return review_frame(stored_review_rows(state, reason, source, run, limit))


def stored_review_rows(
    state: PathLike, reason: str | None, source: str | None, run: str | None, limit: int | None
) -> list[list[object]]:
    """The rows of `review`, for a command that need not load pandas."""
    if reason is not None and not (isinstance(reason, str) and reason in get_args(Mark)):
        raise arguments.refuse("reason", f"one of {', '.join(get_args(Mark))}", reason)
    only = Filter(
        arguments.optional_text("source", source) or "", arguments.optional_text("run", run) or ""
    )
    most = LAST if limit is None else arguments.whole_number("limit", limit, 1, LAST)
    with reading(Folder.existing(arguments.path("state", state))) as journal:
        listed = walk(journal, cast("Listing", reason or "review"), only, limit=most)
        return [*review_rows(each.stored for each in listed)]


def review_frame(rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    return frame_of(REVIEW_COLUMNS, rows, ["value", "confidence"])


@public
def record_reviews(
    state: PathLike, decisions: "pd.DataFrame | PathLike", *, progress: Progress | None = None
) -> int:
    """Record reviewers' decisions in a state that no service holds: all of them, or none.

    Parameters
    ----------
    state
        The state's folder.
    decisions
        A table or a file with ``sample_id``, ``action`` (``confirm``, ``relabel`` or ``dismiss``)
        and ``reviewer``. It may have ``label``, ``note`` and ``reasons``, as the table of `review`
        with those columns added does. A row with no action is left alone.
    progress
        If the model must be rebuilt, this is called with the entries done, and their total.

    Returns
    -------
    int
        The number of decisions that were new.

    Examples
    --------
    >>> import oncodrift
    >>> result = oncodrift.replay(oncodrift.simulate(samples=3, genes=50).to_frame(), state="state")
    >>> listed = oncodrift.review("state")
    >>> oncodrift.record_reviews("state", listed.assign(action="dismiss", reviewer="AB"))
    3
    >>> len(oncodrift.review("state"))
    0
    """
    from oncodrift.stream.reviews import record_review
    from oncodrift.stream.state import open_state

    arguments.check_progress(progress)
    folder = Folder.existing(arguments.path("state", state))
    messages, new = [*_messages(_read_columns(decisions))], 0
    with open_state(folder.path, progress) as held, held.transaction():
        for message in messages:
            try:
                new += not record_review(held, message).repeat
            except InputError as error:
                raise _refusal(message.sample_id, error) from None
    return new


def _read_columns(decisions: object) -> dict[str, Sequence[str]]:
    """The table's cells as text, under headings in lower case."""
    from oncodrift.profiles.reading import ReadOptions
    from oncodrift.profiles.reading.loading import is_frame
    from oncodrift.profiles.reading.sheets.sheet import read_columns
    from oncodrift.profiles.reading.tables.frames import frame_columns

    if is_frame(decisions):
        columns = frame_columns(cast("pd.DataFrame", decisions))
    else:
        read = read_columns(arguments.path("decisions", decisions), ReadOptions())
        columns = {name: [*map(unguarded, cells)] for name, cells in read.items()}
    found = {"_".join(name.lower().split()): cells for name, cells in columns.items()}
    if lacking := [name for name in NEEDED_COLUMNS if name not in found]:
        raise InputError(f"the decisions have no column {' and no column '.join(lacking)}")
    return {**found}


def _messages(columns: Mapping[str, Sequence[str]]) -> Iterator[ReviewMessage]:
    decoder = Decoder(lambda _: None)
    for cells in zip(*columns.values(), strict=True):
        row = {name: cell.strip() for name, cell in zip(columns, cells, strict=True)}
        if not row["action"]:
            continue
        fields: dict[str, object] = {"action": row["action"].lower()}
        fields |= {n: row[n] for n in ("sample_id", "reviewer", "label", "note") if row.get(n)}
        if "reasons" in row:
            fields["reasons"] = row["reasons"].replace(";", " ").split()
        try:
            message = decoder.message("reviews", msgspec.json.encode(fields))
        except InputError as error:
            raise _refusal(row["sample_id"], error) from None
        assert isinstance(message, ReviewMessage)
        yield message


def _refusal(sample_id: str, error: InputError) -> InputError:
    return InputError(f"nothing was recorded, because of the row of {sample_id!r}: {error}")
