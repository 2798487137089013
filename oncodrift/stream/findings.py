"""Which of a sample's labels and outcomes stands, whatever the order in which they came."""

from collections.abc import Iterable
from typing import TypeVar

from oncodrift.profiles.labels import class_key
from oncodrift.store.entries import Effect, FollowedUp, Labelled, Logged, StoredSample
from oncodrift.stream.answers import Receipt, StandingOutcome
from oncodrift.stream.refusals import Conflict

Finding = TypeVar("Finding", Labelled, FollowedUp)
"""A label or an outcome: what is found out about a sample apart from its profile."""


def check_source(finding: Labelled | FollowedUp, source: str) -> None:
    """Refuse a finding from another lab than the profile's. Two labs may use one id."""
    if finding.source not in (None, source):
        raise Conflict(
            f"the sample {finding.sample_id!r} is from another source than {finding.source!r}"
        )


def earlier(finding: Finding, history: Iterable[Logged]) -> list[Finding]:
    """The findings of the same kind in a history, but for those that name another source."""
    alike = (logged.entry for logged in history if isinstance(logged.entry, type(finding)))
    return [e for e in alike if None in (e.source, finding.source) or e.source == finding.source]


def prevailing(findings: Iterable[Finding]) -> Finding | None:
    """The one that stands after all of these, in their order of arrival."""
    standing = None
    for finding in findings:
        if not _is_superseded(finding, standing):
            standing = finding
    return standing


def answer_to_repeat(
    finding: Finding, before: Iterable[Finding], standing: Finding | None
) -> Receipt | None:
    """The answer to a message that came before: its first, unless it has been replaced since."""
    said = _content(finding), finding.revision
    first = next((e for e in before if (_content(e), e.revision) == said), None)
    if first is None:
        return None
    if first.effect == "superseded" or _content(standing) == _content(first):
        return receipt_for(first)
    now: str | StandingOutcome | None = None
    if isinstance(standing, Labelled):
        now = standing.label
    elif standing:
        now = StandingOutcome(standing.time, standing.event)
    above = max(finding.revision, standing.revision if standing else 0)
    note = (
        "this repeats an earlier message, which no longer stands: to make it stand, send it with "
        f"a revision higher than {above}"
    )
    return Receipt(first.sample_id, "superseded", first.revision, False, True, now, note)


def receipt_for(finding: Finding) -> Receipt:
    doubtful = isinstance(finding, Labelled) and finding.doubtful
    return Receipt(finding.sample_id, finding.effect, finding.revision, doubtful)


def effect_of(finding: Finding, standing: Finding | None, sample: StoredSample) -> Effect:
    """What a new message does. The highest revision wins, and with none the latest message."""
    if standing and finding.revision and finding.revision == standing.revision:
        raise Conflict(
            f"revision {finding.revision} of {finding.sample_id!r} came before, and said "
            "something else: a correction needs a higher revision"
        )
    if _is_superseded(finding, standing):
        return "superseded"
    if sample.profile is None:
        return "waiting"
    if _content(finding) == _content(standing):
        return "confirmed" if isinstance(finding, Labelled) and sample.doubtful else "unchanged"
    return "corrected" if _content(standing) else "recorded"


def _content(finding: Labelled | FollowedUp | None) -> object:
    if isinstance(finding, FollowedUp):
        return finding.time, finding.event
    return class_key(finding.label) if finding and finding.label else None


def _is_superseded(finding: Finding, standing: Finding | None) -> bool:
    if standing is None:
        return False
    if finding.revision != standing.revision:
        return finding.revision < standing.revision
    if isinstance(finding, FollowedUp) and isinstance(standing, FollowedUp):
        # Alive at 12 months adds nothing once 24 are known, however late it comes.
        return not finding.event and finding.time <= standing.time
    return False
