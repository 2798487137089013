"""The monitor alone, told of made-up calls and labels at known rates."""

from itertools import groupby
from typing import get_args

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from oncodrift.engine.status import Cause
from oncodrift.monitoring.accounts import REMEDIES
from oncodrift.monitoring.cusum import changed_for
from oncodrift.monitoring.monitor import Monitor
from oncodrift.monitoring.observations import SeenLabel, lead_over_guessing
from oncodrift.monitoring.verdict import health_of, verdict_of


class Told:
    def __init__(self):
        self.monitor, self.rng, self.verdicts = Monitor(), np.random.default_rng(0), []
        self.monitor.note_reference(0)

    def send(self, count, source="lab", called=0.9, right=0.95, labelled=True, confidence=0.9):
        for _ in range(count):
            position, top = self.monitor.log.position + 1, "ABC"[self.rng.integers(3)]
            status = "called" if self.rng.random() < called else "unclassified"
            cause = None if status == "called" else "unlike"
            self.monitor.note_call(
                position,
                source,
                status=status,
                cause=cause,
                reason=cause and f"it lies at {self.rng.random():.3f}",
                confidence=confidence,
                coverage=1.0,
                usable=True,
            )
            if labelled:
                label = top if self.rng.random() < right else "BCA"["ABC".index(top)]
                self.monitor.note_label(
                    position, source, label, top=top, status=status, usable=True, frozen=False
                )
            self.verdicts.append(verdict_of(self.monitor, 3, frozen=False))
        return self

    def states(self, start=100):
        return [state for state, _ in groupby(verdict.state for verdict in self.verdicts[start:])]

    @property
    def health(self):
        return health_of(self.monitor, 3, frozen=False)


@pytest.mark.parametrize("called", [0.3, 0.4, 0.5, 0.6])
def test_a_source_on_the_border_does_not_flicker(called):
    assert Told().send(100).send(3000, called=called).monitor.log.count <= 4


def test_a_hard_cohort_is_no_incident():
    assert Told().send(5000, called=0.7, right=0.85).states() == ["healthy"]


def test_the_gravest_incident_leads_and_every_troubled_source_is_listed():
    told = Told().send(100).send(5, "lab-c")
    told.monitor.note_event("source_shift", {"source": "lab-c", "since": 101}, 50)
    verdict = told.send(30, "lab-b", called=0).verdicts[-1]
    assert (verdict.source, verdict.tone) == ("lab-b", "bad")
    assert verdict.troubled == {"lab-b": "no_calls", "lab-c": "shift"}
    assert told.health.sources["lab-b"].refused == 30, "reasons are grouped by cause, not by text"


def test_a_shift_ends_once_its_source_has_gone_on_steadily():
    told = Told().send(120)
    told.monitor.note_event("source_shift", {"source": "lab", "since": 110}, 50)
    assert told.send(300).states() == ["healthy", "shift", "recovered", "healthy"]


def test_the_incident_of_a_source_that_fell_silent_lapses_and_is_not_called_a_recovery():
    told = Told().send(110).send(30, "lab-b", called=0).send(1100)
    assert told.states() == ["healthy", "no_calls", "healthy"]
    assert told.health.incidents[0].ending == "lapsed"


def test_a_labs_wrong_labels_are_its_own_when_they_come_in_batches():
    told = Told().send(200)
    for _ in range(4):
        told.send(20, "lab-b", right=0)
        told.monitor.note_event("accuracy_drop", {"samples": 20}, 50)
        told.send(60)
    assert told.states() == ["healthy", "labels"]
    assert told.send(40, "lab-b", right=1).states() == ["healthy", "labels", "recovered"]


@pytest.mark.parametrize("alarm_after", [5, 30])
def test_a_new_lab_that_gets_no_call_is_named_though_its_labels_raise_an_alarm(alarm_after):
    told = Told().send(200)
    for number in range(40):
        told.send(1, "lab-b", called=0, right=0.2).send(3)
        if number == alarm_after:
            told.monitor.note_event("accuracy_drop", {"since": 201}, 50)
    [incident] = told.health.incidents
    assert (incident.kind, incident.source, len(incident.alarms)) == ("no_calls", "lab-b", 1)


def test_a_correction_of_another_label_does_not_end_a_drift():
    told = Told().send(200).send(30, right=0.1).send(29, right=1)
    told.monitor.note_correction(5, "lab", None)
    assert told.health.verdict.state == "drift"


def test_a_fall_that_reaches_a_second_source_is_one_drift():
    told = Told().send(100, "lab-b").send(100).send(20, right=0.2).send(20, "lab-b", right=0.2)
    [drift] = told.health.incidents
    assert (drift.kind, abs(drift.began - 200) <= 5) == ("drift", True)


def test_an_accuracy_that_never_returns_is_not_called_a_recovery():
    told = Told().send(200, right=0.99).send(20, right=0.2).send(1400, right=0.8)
    assert told.states() == ["healthy", "drift", "settled", "healthy"]


def test_a_window_that_closes_after_the_recovery_adds_its_genes_and_reopens_nothing():
    told = Told().send(200).send(20, right=0.1).send(100, right=1)
    told.monitor.note_event("feature_drift", {"gained": ["ESR1"]}, 200)
    assert told.send(10).states() == ["healthy", "drift", "recovered"]
    assert "ESR1" in told.verdicts[-1].cause


def test_falling_confidence_shows_while_labels_are_late():
    told = Told().send(200).send(250, labelled=False).send(100, labelled=False, confidence=0.6)
    assert told.states() == ["healthy", "unconfirmed", "unsure"]


def test_its_size_levels_off():
    told, sizes = Told(), []
    for _ in range(2):
        for _ in range(55):
            told.send(15, called=0).send(25, called=1)
        sizes.append(len(msgspec.json.encode(told.monitor)))
    assert sizes[1] < 1.05 * sizes[0]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), max_size=60))
def test_cusum_agrees_with_pages_recursion(failures):
    total = 0.0
    for failed in failures:
        total = max(0, total + np.log(0.6 / 0.1 if failed else 0.4 / 0.9))
    assert bool(changed_for(failures, 0.1, 0.6, 100)) == (total >= np.log(100))


def test_the_lead_over_guessing_is_cohens_kappa():
    labels, tops = np.random.default_rng(0).choice([*"AABC"], (2, 80)).tolist()
    tops[:30] = labels[:30]
    seen = [SeenLabel(0, "lab", *pair, True) for pair in zip(labels, tops, strict=True)]
    assert lead_over_guessing(seen) == pytest.approx(cohen_kappa_score(labels, tops))


def test_each_cause_of_a_refusal_has_its_own_remedy():
    assert set(get_args(Cause)) - set(REMEDIES) == {"none_fits"}
