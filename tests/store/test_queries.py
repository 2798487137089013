from collections import Counter
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.store.browsing import browse, list_sizes
from oncodrift.store.cache import RECENT_VERSIONS, retained
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.state import open_state
from tests.streams import feed, messages, start


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    stream = []
    for place, arrival in enumerate(messages()[::2]):
        details = msgspec.structs.replace(
            arrival.details, source="ab"[place % 2], run=f"r{place % 3}"
        )
        label = arrival.label if place % 5 else None
        stream.append(replace(arrival, details=details, label=label))
    stream += LabelMessage(stream[58].sample_id, "other", 1), LabelMessage("early", "other")
    with open_state(tmp_path_factory.mktemp("state")) as state:
        start(state)
        feed(state, stream)
        state.forget(stream[7].sample_id)
        yield state.journal


def test_running_counts_equal_a_recount_after_corrections_and_erasures(journal):
    expected = Counter()
    for held in journal.samples(limit=100):
        details, call = held.profile.details, held.profile.record.call
        for group in (("", ""), (details.source, ""), (details.source, details.run)):
            expected[group, "samples"] += 1
            expected[group, "labelled"] += held.label is not None
            expected[group, "right"] += held.label is not None and held.label == call.top
            expected[group, "unclassified"] += call.status == "unclassified"
    found = {
        ((counts.source, counts.run), name): getattr(counts, name)
        for scope in ("all", "source", "run")
        for counts in journal.counts(scope)
        for name in ("samples", "labelled", "right", "unclassified")
    }
    assert found == dict(expected)
    assert (journal.totals().samples, journal.totals().waiting) == (59, 1)


def test_pages_of_samples_follow_on_without_gaps(journal):
    first = journal.samples(limit=20)
    rest = journal.samples(before=first[-1].profile.seq)
    assert [s.sample_id for s in first + rest] == [f"SYN{n:06}" for n in range(60, 0, -1) if n != 8]


def test_an_erasure_leaves_a_gap_in_the_positions(journal):
    found = {at: logged.entry.sample_id for at, logged in journal.at_positions([0, 7, 8, 59, 60])}
    assert found == {7: "SYN000007", 59: "SYN000059", 60: "SYN000060"}


def test_no_query_of_the_service_scans_or_sorts_a_growing_table(journal):
    queries = []
    journal.sql.set_trace_callback(queries.append)
    journal.samples(), journal.sample("S"), journal.history("S"), [*journal.at_positions([3])]
    browse(journal, "audit"), browse(journal, "review"), list_sizes(journal), journal.doubted()
    journal.last_position()
    journal.counts("run"), journal.latest_events(kind="new_class")
    journal.changes("forget"), journal.events(3)
    journal.sql.set_trace_callback(None)
    plans = [row[3] for q in queries for row in journal.sql.execute(f"EXPLAIN QUERY PLAN {q}")]
    assert len(plans) > 10
    assert [p for p in plans if "TEMP B-TREE" in p or ("SCAN" in p and not bounded(p))] == []


def bounded(plan):
    return "CONSTANT" in plan or "mark_counts" in plan


@given(st.lists(st.integers(1, 500), min_size=1, max_size=200))
def test_the_retained_versions_stay_few_and_span_the_stream(steps):
    kept, made = set(), []
    for step in steps:
        made.append(sum(made[-1:]) + step)
        kept = retained(kept | {made[-1]})
    assert {made[0], *made[-RECENT_VERSIONS:]} <= kept
    assert len(kept) <= RECENT_VERSIONS + made[-1].bit_length()
