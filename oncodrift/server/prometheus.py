"""Prometheus metrics of the scorer and the learner. None names a sample."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from oncodrift.engine.summary import Summary
from oncodrift.server.service import Service
from oncodrift.store.browsing import list_sizes
from oncodrift.store.reasons import REASONS
from oncodrift.stream.following import Follower

ALARMS = ("feature_drift", "source_shift", "accuracy_drop")


def make_registry(service: Service | Follower) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(ScoringMetrics(service))
    if isinstance(service, Service):
        registry.register(LearningMetrics(service))
    return registry


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"oncodrift_{name}", text, value)


def _flags(name: str, text: str, labels: Sequence[str], raised: Iterable[Sequence[str]]) -> Metric:
    family = GaugeMetricFamily(f"oncodrift_{name}", text, labels=labels)
    for values in raised:
        family.add_metric(values, 1)
    return family


def _total(name: str, text: str, value: int) -> Metric:
    return CounterMetricFamily(f"oncodrift_{name}", text, value)


def _counter(name: str, text: str, label: str, counts: Mapping[Any, int]) -> Metric:
    family = CounterMetricFamily(f"oncodrift_{name}", text, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


class ScoringMetrics(Collector):
    """The metrics that every process has."""

    def __init__(self, service: Service | Follower) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        scorer = self._service.scorer
        yield _gauge("ready", "1 while every part works", self._service.problem() is None)
        yield _gauge("model_version", "The model that makes the calls", scorer.model.version)
        yield _counter("classified", "Read-only calls", "status", dict(scorer.statuses))
        yield _total("expired_requests", "Requests that Kafka deleted unanswered", scorer.expired)


class LearningMetrics(Collector):
    """The metrics of a state. Its counters are stored, and no erasure or restart lowers them."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        status = self._service.status()
        yield _gauge("samples", "Samples held", status.samples)
        yield _gauge("labels", "Labelled samples held", status.labels)
        yield _gauge("waiting_samples", "Samples that wait for their profile", status.waiting)
        yield _gauge("samples_per_second", "Over the last minute", status.rate)
        yield _gauge("lag_messages", "Messages not yet taken", status.lag)
        yield _gauge("unsent_answers", "Answers not yet in Kafka", status.unsent)
        yield _gauge("busy_seconds", "The learner's time on its present job", status.busy_for)
        yield _gauge("model_held", "1 while the gate holds the latest model back", status.held)
        yield _total("rejected", "Messages refused", status.rejected)
        yield _total("gaps", "Times that Kafka lost unread records", status.gaps)
        yield _total("lost_records", "Offsets in those gaps", status.lost)
        yield _gauge("last_gap_timestamp_seconds", "0 if there is none", self._service.gaps.latest)
        yield from self._counts()
        verdict, troubled = status.health, self._service.verdict.troubled
        yield _flags("health", "The verdict", ("state", "tone"), [(verdict.state, verdict.tone)])
        yield _flags("source_incident", "Sources in trouble", ("source", "kind"), troubled.items())
        if summary := self._service.summary(patience=1):
            yield from _quality(summary)

    def _counts(self) -> Iterator[Metric]:
        with self._service.journal() as journal:
            calls, events = journal.calls_issued(), journal.event_counts()
            sizes = list_sizes(journal)
        yield _counter("calls", "Journalled calls", "status", calls)
        yield _total("controls_failed", "Controls that failed", events.get("control_failed", 0))
        yield _counter("alarms", "Alarms raised", "kind", {k: events.get(k, 0) for k in ALARMS})
        review = GaugeMetricFamily("oncodrift_review_samples", "To review", labels=["reason"])
        for reason in REASONS:
            review.add_metric([reason], sizes[reason])
        yield review
        yield _gauge("review_list_length", "Samples on the review list", sizes["review"])


def _quality(summary: Summary) -> Iterator[Metric]:
    yield _gauge("alarm_active", "1 for a window after an alarm", summary.during_alarm)
    for name in ("accuracy", "balanced_accuracy", "called_accuracy"):
        family = GaugeMetricFamily(f"oncodrift_{name}", "Of the issued calls", labels=["over"])
        for over, scores in (("all", summary.metrics), ("recent", summary.rolling)):
            if scores.labels and (value := getattr(scores, name)) is not None:
                family.add_metric([over], value)
        yield family
