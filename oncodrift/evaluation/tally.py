"""Counts of scored calls, from which every progressive metric follows."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Ints
from oncodrift.evaluation.metrics import confusion_metrics

BINS = 10
NO_CALL = ""
ENGINE = "engine"


class Scored(Struct, frozen=True, kw_only=True):
    """A call beside its label. ``tops`` has the engine's top class and each baseline's."""

    position: int
    source: str
    label: str
    tops: dict[str, str]
    called: bool
    confidence: float | None
    loss: float
    during_alarm: bool
    grouped: bool = False

    @property
    def hit(self) -> bool:
        return self.tops[ENGINE] == self.label


class ClassScores(Struct, frozen=True):
    """One class's scores.

    ``called_share`` is of the class's samples; ``ppv`` is of the calls made of the class.
    """

    samples: int
    recall: float | None
    called_share: float | None
    called: int
    ppv: float | None


class Scores(Struct, frozen=True, kw_only=True):
    """The scores of some labelled calls.

    ``confusion`` has a row for each of ``classes``, and a last column for "no call".

    ``calibration`` has the count, mean confidence and accuracy of each tenth of confidence.
    """

    labels: int
    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    mcc: float
    log_loss: float | None
    calibration_error: float | None
    called_share: float | None
    called_accuracy: float | None
    classes: dict[str, ClassScores]
    confusion: list[list[int]]
    calibration: list[tuple[int, float, float]]
    baselines: dict[str, dict[str, float]]


Pairs = dict[str, dict[str, int]]
"""How often each label met each top class."""


class Tally(Struct, kw_only=True):
    """The running counts that scores are worked out from."""

    labels: int = 0
    pairs: dict[str, Pairs] = {}
    called: Pairs = {}
    loss: float = 0.0
    bins: list[list[float]] = field(default_factory=lambda: [[0.0, 0.0, 0.0] for _ in range(BINS)])

    @classmethod
    def of(cls, calls: Iterable[Scored]) -> Self:
        tally = cls()
        for scored in calls:
            tally.add(scored)
        return tally

    def add(self, scored: Scored, sign: int = 1) -> None:
        self.labels += sign
        self.loss += sign * scored.loss
        for who, top in scored.tops.items():
            _count(self.pairs.setdefault(who, {}), scored.label, top, sign)
        if scored.called:
            _count(self.called, scored.label, scored.tops[ENGINE], sign)
        if scored.confidence is not None:
            sums = self.bins[min(int(scored.confidence * BINS), BINS - 1)]
            sums[0] += sign
            sums[1] += sign * scored.confidence
            sums[2] += sign * scored.hit

    def scores(self, classes: list[str]) -> Scores:
        confusions = {who: _matrix(pairs, classes) for who, pairs in self.pairs.items()}
        confusion = confusions.pop(ENGINE, _matrix({}, classes))
        called = _matrix(self.called, classes)
        bins = [(int(n), total / n, hits / n) for n, total, hits in self.bins if n]
        gaps = sum(count * abs(confidence - accuracy) for count, confidence, accuracy in bins)
        return Scores(
            labels=self.labels,
            **confusion_metrics(confusion),
            log_loss=_share(self.loss, self.labels),
            calibration_error=_share(gaps, sum(count for count, _, _ in bins)),
            called_share=_share(called.sum(), self.labels),
            called_accuracy=_share(called.trace(), called.sum()),
            classes={name: _class(confusion, called, code) for code, name in enumerate(classes)},
            confusion=confusion.tolist(),
            calibration=bins,
            baselines={who: confusion_metrics(matrix) for who, matrix in confusions.items()},
        )


def pairs_of(calls: Iterable[Scored]) -> dict[str, Pairs]:
    """The ``pairs`` of a tally and no more. Most calls are alike, so each kind is added once."""
    pairs: dict[str, Pairs] = {}
    for (label, tops), count in Counter((s.label, tuple(s.tops.items())) for s in calls).items():
        for who, top in tops:
            _count(pairs.setdefault(who, {}), label, top, count)
    return pairs


def balanced_accuracies(tallied: dict[str, Pairs]) -> dict[str, float]:
    """The quick form of the metric, for the curve."""
    return {
        who: sum(row.get(label, 0) / sum(row.values()) for label, row in pairs.items()) / len(pairs)
        for who, pairs in tallied.items()
        if pairs
    }


def _count(pairs: Pairs, label: str, top: str, change: int) -> None:
    row = pairs.setdefault(label, {})
    row[top] = row.get(top, 0) + change
    if not any(row.values()):
        del pairs[label]


def _matrix(pairs: Pairs, classes: list[str]) -> Ints:
    """A call of a class that has since been withdrawn counts with "no call"."""
    matrix = np.zeros((len(classes), len(classes) + 1), np.int64)
    columns = {name: column for column, name in enumerate(classes)}
    for row, label in zip(matrix, classes, strict=True):
        for top, count in pairs.get(label, {}).items():
            row[columns.get(top, -1)] += count
    return matrix


def _class(confusion: Ints, called: Ints, code: int) -> ClassScores:
    samples, calls = int(confusion[code].sum()), int(called[:, code].sum())
    recall, share = _share(confusion[code, code], samples), _share(called[code].sum(), samples)
    return ClassScores(samples, recall, share, calls, _share(called[code, code], calls))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
