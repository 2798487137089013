"""How a locked model's calls agree with labels, with intervals in which the patient is the unit."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from oncodrift.engine.records import Call
from oncodrift.evaluation.tally import ENGINE, NO_CALL, Scored, Scores, Tally
from oncodrift.stats.intervals import Estimate, wilson_interval

LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, slots=True)
class Case:
    """A sample's call. Its ``label``, if it has one, is spelled as the model spells the class."""

    patient: Hashable
    label: str | None
    call: Call

    @property
    def called(self) -> bool:
        return self.call.status == "called"

    @property
    def right(self) -> bool:
        return self.call.top == self.label

    def called_as(self, name: str) -> bool:
        return self.called and self.call.top == name


class Overall(Struct, frozen=True, kw_only=True):
    """The rates over all classes.

    ``accuracy`` is that of the top class, called or not. A rate of no samples is None.
    """

    accuracy: Estimate | None
    called_share: Estimate | None
    called_accuracy: Estimate | None


class ClassPerformance(Struct, frozen=True, kw_only=True):
    """One class. A sample with no call is a miss, except in ``top_sensitivity``."""

    samples: int
    calls: int
    sensitivity: Estimate | None
    ppv: Estimate | None
    no_call_rate: Estimate | None
    specificity: Estimate | None
    top_sensitivity: Estimate | None


class Agreement(Struct, frozen=True, kw_only=True):
    """Among ``patients`` with several samples, the share whose samples have one top class.

    ``same_call`` is among those with several ``called`` samples, and counts only these.
    """

    patients: int
    same_top: Estimate | None
    called_patients: int
    same_call: Estimate | None


def rate(outcomes: Iterable[tuple[Hashable, bool]]) -> Estimate | None:
    """The share of true outcomes, each with its patient. Wilson's interval counts patients.

    >>> rate([("a", True), ("a", True), ("b", False), ("c", True)]).value
    0.75
    """
    if not (pairs := list(outcomes)):
        return None
    share, patients = sum(hit for _, hit in pairs) / len(pairs), len({who for who, _ in pairs})
    return Estimate(share, *wilson_interval(share * patients, patients))


def overall(labelled: Sequence[Case]) -> Overall:
    return Overall(
        accuracy=rate((case.patient, case.right) for case in labelled),
        called_share=rate((case.patient, case.called) for case in labelled),
        called_accuracy=rate((case.patient, case.right) for case in labelled if case.called),
    )


def class_performance(labelled: Sequence[Case], name: str) -> ClassPerformance:
    own = [case for case in labelled if case.label == name]
    others = [case for case in labelled if case.label != name]
    calls = [case for case in labelled if case.called_as(name)]
    return ClassPerformance(
        samples=len(own),
        calls=len(calls),
        sensitivity=rate((case.patient, case.called_as(name)) for case in own),
        ppv=rate((case.patient, case.right) for case in calls),
        no_call_rate=rate((case.patient, not case.called) for case in own),
        specificity=rate((case.patient, not case.called_as(name)) for case in others),
        top_sensitivity=rate((case.patient, case.right) for case in own),
    )


def agreement(cases: Iterable[Case]) -> Agreement:
    by_patient = defaultdict(list)
    for case in cases:
        by_patient[case.patient].append(case)
    tops = {who: [case.call.top for case in own] for who, own in by_patient.items()}
    calls = {who: [c.call.top for c in own if c.called] for who, own in by_patient.items()}
    same_top, same_call = (
        [(who, len(set(made)) == 1) for who, made in each.items() if len(made) > 1]
        for each in (tops, calls)
    )
    return Agreement(
        patients=len(same_top),
        same_top=rate(same_top),
        called_patients=len(same_call),
        same_call=rate(same_call),
    )


def stream_scores(labelled: Sequence[Case], classes: list[str]) -> Scores:
    """The metrics, confusion matrix and calibration that a stream's summary has."""
    scored = (
        Scored(
            position=position,
            source="",
            label=(label := case.label or ""),
            tops={ENGINE: case.call.top or NO_CALL},
            called=case.called,
            confidence=case.call.confidence,
            loss=-math.log(max(case.call.probabilities.get(label, 0), LEAST_PROBABILITY)),
            during_alarm=False,
        )
        for position, case in enumerate(labelled)
    )
    return Tally.of(scored).scores(classes)
