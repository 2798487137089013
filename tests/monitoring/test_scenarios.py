"""Whole synthetic streams through the engine, with the verdict read after every sample."""

from collections import deque
from itertools import groupby

import numpy as np
import pytest

from oncodrift.engine.fddes import Engine
from oncodrift.engine.settings import make_settings
from oncodrift.engine.summary import summarise
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.synthetic import simulate
from oncodrift.reports.alarm_list import alarm_section
from oncodrift.reports.progress import accuracy_chart
from oncodrift.reports.source_health import recent_blocks
from oncodrift.store.packing import from_bytes, to_bytes
from tests.reports.streamed import other_label, steps_of, unusable


class Stream:
    """Labels come ``delay`` samples after their calls."""

    def __init__(self, genes, delay=0, **settings):
        self.engine, self.delay = Engine.start(genes, make_settings(settings)), delay
        self.verdicts, self.events, self.records = [self.engine.verdict()], [], []
        self.late = deque()

    def feed(self, steps):
        for profile, label in steps:
            self.records.append(self.engine.call(profile))
            self.late.append((profile, self.records[-1], label))
            if len(self.late) > self.delay and (due := self.late.popleft())[2]:
                self.engine.learn(*due)
            self.events += self.engine.take_events()
            self.verdicts.append(self.engine.verdict())
        return self

    def states(self, start=0):
        return [state for state, _ in groupby(verdict.state for verdict in self.verdicts[start:])]

    def first(self, state):
        return next((at, v) for at, v in enumerate(self.verdicts) if v.state == state)

    @property
    def health(self):
        return summarise(self.engine).health


def with_lab_b(steps, every, change, start, stop=None):
    """Between two samples, one in ``every`` is changed. Those come from lab-b throughout."""
    for number, (profile, label) in enumerate(steps):
        step = profile, label
        if number % every == 0:
            step = Profile(profile.values, "lab-b"), label
            step = change(*step) if start <= number < (stop or len(steps)) else step
        yield step


def failed(profile, label):
    return unusable(profile, profile.source), label


def mislabelled(profile, label):
    return profile, other_label(label)


def test_a_steady_stream_warms_up_and_stays_healthy():
    steps, genes = steps_of(500)
    assert Stream(genes).feed(steps).states() == ["waiting", "warming_up", "healthy"]


def test_the_demos_drift_is_dated_names_true_genes_and_ends_in_recovery():
    planted = simulate(900, genes=600, drift_at=400)
    cohort = planted.cohort
    steps = [
        (Profile(v, "lab"), s.label) for v, s in zip(cohort.values, cohort.samples, strict=True)
    ]
    stream = Stream(cohort.genes).feed(steps)
    assert stream.states() == ["waiting", "warming_up", "healthy", "drift", "recovered", "healthy"]
    [drift] = stream.health.incidents
    assert abs(drift.began - 400) <= 10
    last_word = stream.verdicts[drift.ended - 1]
    assert (last_word.tone, drift.gained[0] in last_word.cause) == ("bad", True)
    for side, markers in (("gained", planted.later_markers), ("lost", planted.markers)):
        named = {gene for event in stream.events for gene in event.evidence.get(side, ())}
        true = {cohort.genes[gene] for gene in markers.ravel()}
        assert len(named & true) >= 0.9 * len(named) > 0


def test_with_late_labels_a_drift_is_measured_against_the_level_before_it():
    steps, genes = steps_of(900, drift_at=400)
    stream = Stream(genes, delay=100).feed(steps)
    states = stream.states(400)
    # The calls may stop before any label can show why.
    assert [state for state in states if state not in ("no_calls", "shift")][:3] == [
        "healthy",
        "drift",
        "recovered",
    ]
    assert len(states[1:]) == len(set(states[1:]))
    pairs = zip(stream.records[300:400], steps[300:400], strict=True)
    before = np.mean([record.call.top == label for record, (_, label) in pairs])
    [drift] = [incident for incident in stream.health.incidents if incident.kind == "drift"]
    assert drift.usual == pytest.approx(before, abs=0.04)
    assert f"down from {drift.usual:.0%}" in stream.verdicts[drift.ended - 1].cause


def test_a_failing_lab_is_named_with_cause_and_remedy_until_it_recovers():
    steps, genes = steps_of(1000)
    steps = [*with_lab_b(steps, 4, failed, 200, 560)]
    stream = Stream(genes).feed(steps[:560])
    at, verdict = stream.first("no_calls")
    assert (at < 240, verdict.tone, verdict.source) == (True, "bad", "lab-b")
    assert "lab-b" in verdict.title
    assert "genes" in verdict.cause
    assert "gene ids" in verdict.remedy
    figures, reasons = recent_blocks(stream.health)
    row = dict(zip(figures.columns, figures.rows[0], strict=True))
    assert (row["Source"], row["Called"], row["Usable"]) == ("lab-b", "0%", "0%")
    assert reasons.rows[0][:2] == ["lab-b", "30 of 30"]

    stream.feed(
        (profile, None if profile.source == "lab-b" else label) for profile, label in steps[560:]
    )
    assert stream.states(200) == ["healthy", "no_calls", "recovered", "healthy"]
    recovered = stream.health.sources["lab-b"]
    assert (recovered.usable, recovered.called > 0.6) == (1, True)


def test_a_lab_with_wrong_labels_is_named_and_no_gene_is_blamed():
    steps, genes = steps_of(700)
    stream = Stream(genes).feed(with_lab_b(steps, 10, mislabelled, 200))
    assert stream.states(200) == ["healthy", "labels"]
    at, verdict = stream.first("labels")
    assert (at < 330, verdict.tone, verdict.troubled) == (True, "bad", {"lab-b": "labels"})
    assert "labels from lab-b" in verdict.title
    assert "GENE" not in str(alarm_section(stream.events, [], stream.health.incidents))


def test_correcting_the_wrong_labels_ends_the_incident():
    sound, genes = steps_of(350)
    steps = [*with_lab_b(sound, 5, mislabelled, 200)]
    stream = Stream(genes).feed(steps)
    assert stream.verdicts[-1].state == "labels"
    for (profile, wrong), (_, right), record in zip(steps, sound, stream.records, strict=True):
        if wrong != right:
            stream.engine.relabel(profile, record, wrong, right)
    assert stream.engine.verdict().title == "Recovered: the labels were corrected"


def test_a_drift_in_every_lab_blames_none():
    steps, genes = steps_of(600, drift_at=300)
    stream = Stream(genes).feed(with_lab_b(steps, 3, lambda *step: step, 0))
    assert stream.states(300)[:3] == ["healthy", "drift", "recovered"]
    assert "labels" not in {incident.kind for incident in stream.health.incidents}


def test_a_frozen_model_that_is_wrong_stays_red():
    steps, genes = steps_of(1500, drift_at=250)
    stream = Stream(genes).feed(steps[:200])
    stream.engine.frozen = True
    stream.feed(steps[200:])
    assert {(verdict.state, verdict.tone) for verdict in stream.verdicts[300:]} == {
        ("drift", "bad")
    }
    assert "frozen" in stream.verdicts[-1].remedy


def test_the_paper_preset_warms_up_until_its_first_tree():
    steps, genes = steps_of(300)
    stream = Stream(genes, preset="paper").feed(steps)
    assert stream.states()[:3] == ["waiting", "warming_up", "healthy"]
    assert stream.first("healthy")[0] > 200


def test_shuffled_labels_are_never_healthy():
    steps, genes = steps_of(200)
    labels = np.random.default_rng(0).permutation([label for _, label in steps]).tolist()
    stream = Stream(genes).feed(zip((profile for profile, _ in steps), labels, strict=True))
    assert "healthy" not in stream.states()
    assert (stream.verdicts[-1].state, stream.verdicts[-1].tone) == ("inaccurate", "bad")


def test_labels_of_one_subtype_are_not_healthy_though_every_guess_is_right():
    steps, genes = steps_of(60)
    stream = Stream(genes).feed((profile, "LumA") for profile, _ in steps)
    assert stream.states() == ["waiting", "warming_up", "one_subtype"]


def test_old_labels_vouch_for_no_new_call_and_draw_no_line():
    steps, genes = steps_of(420)
    stream = Stream(genes).feed(steps[:150]).feed((profile, None) for profile, _ in steps[150:])
    assert stream.states() == ["waiting", "warming_up", "healthy", "unconfirmed"]
    for line in accuracy_chart(summarise(stream.engine), []).data:
        drawn = [x for x, y in zip(line["x"], line["y"], strict=True) if y is not None]
        assert 140 <= max(drawn) <= 175


def test_the_verdicts_go_on_the_same_from_a_snapshot():
    steps, genes = steps_of(330, drift_at=200)
    stream = Stream(genes).feed(steps[:230])
    restored = Stream(genes)
    restored.engine = from_bytes(to_bytes(stream.engine), Engine)
    assert restored.feed(steps[230:]).verdicts[1:] == stream.feed(steps[230:]).verdicts[231:]
    assert restored.health == stream.health
