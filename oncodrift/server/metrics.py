"""Prometheus metrics of the scorer and the learner. None names a sample."""

from collections.abc import Iterator

from msgspec import Struct
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from oncodrift.evaluation.tally import Scores
from oncodrift.server.service import Glance, Service
from oncodrift.stream.following import Follower
from oncodrift.stream.state import State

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


def _counter(name: str, text: str, label: str, counts: dict[str, int]) -> Metric:
    family = CounterMetricFamily(f"oncodrift_{name}", text, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


class ScoringMetrics(Collector):
    def __init__(self, service: Service | Follower) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        scorer = self._service.scorer
        yield _gauge("ready", "1 while every part works", self._service.problem() is None)
        yield _gauge("model_version", "The model that makes the calls", scorer.model.version)
        yield _counter("classified", "Read-only calls", "status", dict(scorer.statuses))


class Vitals(Struct, frozen=True):
    total: Scores
    rolling: Scores
    statuses: dict[str, int]
    events: dict[str, int]
    during_alarm: bool


def _vitals(state: State) -> Vitals:
    validation, learning = state.engine.validation, state.engine.learning
    return Vitals(
        validation.total.scores(learning.classes),
        validation.rolling().scores(learning.classes),
        dict(validation.statuses),
        state.journal.event_counts(),
        learning.during_alarm,
    )


class LearningMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service, self._vitals = service, Glance(service, _vitals)

    def collect(self) -> Iterator[Metric]:
        status = self._service.status()
        yield _gauge("samples", "Samples held", status.samples)
        yield _gauge("labels", "Labelled samples held", status.labels)
        yield _gauge("waiting_samples", "Samples that wait for their profile", status.waiting)
        yield _gauge("samples_per_second", "Over the last minute", status.rate)
        yield _gauge("lag_messages", "Messages not yet taken", status.lag)
        yield _gauge("unsent_answers", "Answers not yet in Kafka", status.unsent)
        yield CounterMetricFamily("oncodrift_rejected", "Messages refused", status.rejected)
        if vitals := self._vitals.get(patience=1):
            yield from _quality(vitals)


def _quality(vitals: Vitals) -> Iterator[Metric]:
    alarms = {kind: vitals.events.get(kind, 0) for kind in ALARMS}
    yield _counter("calls", "Journalled calls", "status", vitals.statuses)
    yield _counter("alarms", "Alarms raised", "kind", alarms)
    yield _gauge("alarm_active", "1 for a window after an alarm", vitals.during_alarm)
    for name in ("accuracy", "balanced_accuracy", "called_accuracy"):
        family = GaugeMetricFamily(f"oncodrift_{name}", "Of the issued calls", labels=["over"])
        for over, scores in (("all", vitals.total), ("recent", vitals.rolling)):
            if scores.labels and (value := getattr(scores, name)) is not None:
                family.add_metric([over], value)
        yield family
