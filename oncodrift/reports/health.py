"""The headline: whether the classifier is still right, what changed, and when."""

import math
from collections.abc import Iterator, Sequence

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.evaluation.progressive import ROLLING
from oncodrift.evaluation.tally import ENGINE, Scores
from oncodrift.reports.alarms import account_of, alarms_among, place_of, title_of
from oncodrift.reports.page import Headline, Link
from oncodrift.reports.style import count_of, percent

LEAST_LABELS = 30
"""Below this many, a measured accuracy says little."""

LEAST_MARGIN, ROUGH_MARGIN = 0.05, 0.15
WATCHED_AFTER_ALARM = 5 * ROLLING
"""After this many samples, a lower accuracy is taken for the new normal."""

ACCURACY_MARGIN = 0.1
MOST_UNCLASSIFIED = 1 / 3
LINKED_ALARMS = 3


def headline(summary: Summary | None, events: Sequence[Event]) -> Headline:
    """The first of these that holds: empty, drifting, warming up, in doubt, healthy."""
    if summary is None or not summary.statuses:
        trained = summary is not None and summary.classes
        state = "A trained model is ready." if trained else "Nothing has been learned yet."
        return Headline("neutral", "Waiting for the first sample", [state])
    episode = _episode(alarms_among(events))
    return (episode and _after_alarms(summary, episode)) or _when_calm(summary, episode)


def _after_alarms(summary: Summary, episode: list[Event]) -> Headline | None:
    when = f"around sample {latest_onset(summary, episode):,}"
    before = _unrecovered(summary, episode)
    reasons: list[str | Link] = [_accuracy_text(summary, before)]
    reasons += [Link(title_of(alarm), place_of(alarm)) for alarm in episode[-LINKED_ALARMS:]]
    # A live summary can be a moment older than the alarms.
    if summary.during_alarm or episode[-1].position > summary.samples:
        drifts = [alarm for alarm in episode if alarm.kind != "source_shift"]
        gravest = max(reversed(drifts or episode), key=lambda alarm: alarm.kind == "accuracy_drop")
        reasons.insert(0, account_of(gravest))
        if drifts:
            return Headline("bad", f"Drifting: something changed {when}", reasons)
        return Headline("warning", f"Drifting: a source's profiles shifted {when}", reasons)
    if before is not None:
        return Headline("warning", f"Not yet recovered from the change {when}", reasons)
    return None


def _when_calm(summary: Summary, episode: list[Event]) -> Headline:
    if summary.metrics.labels < LEAST_LABELS and not _has_reference(summary):
        labels = (
            f"Measuring accuracy takes {LEAST_LABELS} labels. So far: {summary.metrics.labels}."
        )
        return Headline("neutral", "Warming up: do not rely on the calls yet", [labels])
    accuracy = _accuracy_text(summary)
    if doubt := next(_doubts(summary), None):
        return Headline("warning", f"Needs a look: {doubt[0]}", [doubt[1], accuracy])
    reasons: list[str | Link] = [accuracy, "No alarm has been raised."]
    if episode:
        since = count_of(summary.samples - episode[-1].position, "sample")
        reasons[1] = Link(f"The last alarm was {since} ago", place_of(episode[-1]))
    if labels_are_late(summary):
        return Headline("neutral", "No sign of trouble, but no recent labels confirm it", reasons)
    return Headline("good", "Healthy: the classifier is holding steady", reasons)


def _has_reference(summary: Summary) -> bool:
    """The samples of a reference cohort count as seen, and have no status."""
    return summary.samples > sum(summary.statuses.values())


def labels_are_late(summary: Summary) -> bool:
    return (
        summary.metrics.labels < LEAST_LABELS or summary.samples - summary.last_labelled > ROLLING
    )


def _accuracy_text(summary: Summary, before: float | None = None) -> str:
    rolling, parts = summary.rolling, []
    if rolling.labels >= LEAST_LABELS:
        sizes = {name: scores.samples for name, scores in rolling.classes.items() if scores.samples}
        beside = f"where guessing gives {percent(1 / len(sizes))}"
        if before is not None:
            beside = f"down from {percent(before)}"
        parts.append(
            f"Balanced accuracy is {percent(rolling.balanced_accuracy)} on the last "
            f"{rolling.labels} labels, {beside}."
        )
        if _margin(rolling) > ROUGH_MARGIN:
            rarest = min(sizes, key=sizes.__getitem__)
            parts.append(
                f"That is rough, as {rarest} has {count_of(sizes[rarest], 'sample')} in it."
            )
    else:
        parts.append(f"With {count_of(rolling.labels, 'label')}, accuracy cannot be measured yet.")
    if labels_are_late(summary) and summary.estimate.accuracy is not None:
        estimate = percent(summary.estimate.accuracy)
        parts.append(f"Going by its own confidence, it is right on {estimate} of recent samples.")
    return " ".join(parts)


def _episode(alarms: Sequence[Event]) -> list[Event]:
    """The latest run of alarms that came close together, as one change often raises several."""
    first = len(alarms) - 1
    while first > 0 and alarms[first].position - alarms[first - 1].position <= ROLLING:
        first -= 1
    return list(alarms[first:])


def latest_onset(summary: Summary, alarms: Sequence[Event]) -> int:
    """Where the change behind the latest alarms most likely began."""
    first = _episode(alarms)[0]
    lead = first.evidence.get("samples", summary.window)
    return int(first.evidence.get("since") or max(first.position - lead, 1))


def _unrecovered(summary: Summary, episode: list[Event]) -> float | None:
    """The accuracy before the alarms, while the one since is still well short of it."""
    onset = latest_onset(summary, episode)
    earlier = [p.rolling[ENGINE] for p in summary.curve if p.position < onset and p.rolling]
    if not earlier or summary.samples - episode[-1].position > WATCHED_AFTER_ALARM:
        return None
    # The rolling figure still holds the dip itself, long after the calls are right again.
    now = summary.since_alarm if summary.since_alarm.labels else summary.rolling
    short = now.balanced_accuracy < earlier[-1] - _margin(now)
    return earlier[-1] if short else None


def _margin(scores: Scores) -> float:
    """Two standard errors of balanced accuracy, which is a mean of binomial shares.

    Each share gets one more hit and miss, or a subtype of one sample would seem exact.
    """
    sizes = [(c.recall, c.samples) for c in scores.classes.values() if c.recall is not None]
    shares = [((recall * n + 1) / (n + 2), n) for recall, n in sizes]
    error = math.sqrt(sum(p * (1 - p) / n for p, n in shares)) / max(len(shares), 1)
    return max(2 * error, LEAST_MARGIN)


def _doubts(summary: Summary) -> Iterator[tuple[str, str]]:
    """Signs of trouble that raise no alarm, the gravest first, each with its reason."""
    rolling, estimate = summary.rolling, summary.estimate.accuracy
    measured = rolling.labels >= LEAST_LABELS
    present = sum(scores.samples > 0 for scores in rolling.classes.values())
    if measured and len(summary.classes) < 2:
        yield "every label names one subtype", "There is nothing to tell it apart from yet."
    if measured and present > 1 and rolling.balanced_accuracy < 1 / present + _margin(rolling):
        yield "it is not clearly better than guessing", "Check that the labels fit their samples."
    recent = summary.recent_statuses
    unclassified, calls = recent.get("unclassified", 0), sum(recent.values())
    if calls >= LEAST_LABELS and unclassified > MOST_UNCLASSIFIED * calls:
        yield "many samples get no call", f"{unclassified} of the last {calls} were unclassified."
    if measured and rolling.accuracy < summary.metrics.accuracy - ACCURACY_MARGIN:
        usual = f"{percent(rolling.accuracy)}, against {percent(summary.metrics.accuracy)} overall"
        yield "it is wrong more often than usual", f"Lately it has been right on {usual}."
    fallen = estimate is not None and estimate < rolling.accuracy - ACCURACY_MARGIN
    if measured and fallen and labels_are_late(summary):
        before = f"On the last labelled samples it was right on {percent(rolling.accuracy)}."
        yield "confidence has fallen, and labels are late", before
