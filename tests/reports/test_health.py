import numpy as np

from oncodrift.engine.records import Event
from oncodrift.reports.alarms import alarm_section
from oncodrift.reports.health import headline
from oncodrift.reports.page import Link
from oncodrift.reports.progress import progress_blocks
from tests.reports.streamed import drifting_stream, noise, run_stream, steps_of


def verdict(summary, events):
    found = headline(summary, events)
    return found.tone, found.title


def test_an_empty_stream_is_waiting():
    assert verdict(*run_stream([], ["A", "B"])[None]) == ("neutral", "Waiting for the first sample")


def test_the_headline_follows_a_drift_and_the_recovery():
    titles = [verdict(*state)[1].split()[0] for state in drifting_stream().values()]
    assert titles == ["Warming", "Healthy:", "Drifting:", "Healthy:", "Healthy:"]


def test_an_engine_that_cannot_adapt_is_not_yet_recovered():
    stuck = run_stream(*steps_of(370, drift_at=200), forgetting=False, top_k=0)[None]
    assert verdict(*stuck)[1].startswith("Not yet recovered")


def test_a_drift_is_dated_and_links_to_its_alarms():
    summary, events = drifting_stream()[250]
    found = headline(summary, events)
    assert found.tone == "bad"
    assert abs(int(found.title.split()[-1]) - 200) <= 10
    links = {reason.place for reason in found.reasons if isinstance(reason, Link)}
    assert links
    assert links <= {fold.place for fold in alarm_section(events, summary.classes).blocks}


def test_a_shift_of_a_source_is_a_warning_that_names_the_source():
    summary, _ = drifting_stream()[250]
    facts = {"source": "lab-b", "since": 240, "size": 0.8}
    found = headline(summary, [Event(kind="source_shift", position=248, evidence=facts)])
    assert found.tone == "warning"
    assert "240" in found.title
    assert "lab-b" in found.reasons[0]


def test_shuffled_labels_are_not_healthy():
    steps, genes = steps_of(120)
    labels = np.random.default_rng(0).permutation([label for _, label in steps]).tolist()
    shuffled = [(profile, label) for (profile, _), label in zip(steps, labels, strict=True)]
    tone, title = verdict(*run_stream(shuffled, genes)[None])
    assert tone == "warning"
    assert "guessing" in title


def test_labels_of_one_subtype_are_not_healthy_though_every_guess_is_right():
    steps, genes = steps_of(40)
    tone, title = verdict(*run_stream([(profile, "LumA") for profile, _ in steps], genes)[None])
    assert tone == "warning"
    assert "one subtype" in title


def test_old_labels_do_not_vouch_for_new_calls():
    steps, genes = steps_of(330)
    unlabelled = [(profile, None) for profile, _ in steps[100:]]
    summary, events = run_stream(steps[:100] + unlabelled, genes)[None]
    found = headline(summary, events)
    assert (found.tone, "no recent labels" in found.title) == ("neutral", True)
    assert "its own confidence" in found.reasons[0]
    names = [trace["name"] for chart in progress_blocks(summary, events) for trace in chart.data]
    assert "Estimated from confidence" in names


def test_a_run_of_failed_profiles_shows_before_any_label_comes():
    steps, genes = steps_of(100)
    tone, _ = verdict(*run_stream(steps + noise(genes, 50), genes)[None])
    assert tone in ("warning", "bad")
