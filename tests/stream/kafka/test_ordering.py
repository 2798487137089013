import time
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from oncodrift.stream.kafka.ordering import PartitionBuffer, earliest


def merged(**stamps):
    """The order in which a backlog is taken, as each record's kind and place in its topic."""
    buffers = [PartitionBuffer(kind, 0, 0) for kind in stamps]
    for buffer in buffers:
        times = enumerate(stamps[buffer.kind])
        buffer.add([SimpleNamespace(value=b"", offset=n, timestamp=t) for n, t in times])
    order = []
    while buffer := earliest(buffers):
        order.append((buffer.kind, buffer.records[0].offset))
        buffer.drop_first()
    return order


@given(st.lists(st.sampled_from(["profiles", "labels", "outcomes"])))
def test_with_one_clock_records_are_taken_as_they_were_sent(kinds):
    stamps = {kind: [n for n, each in enumerate(kinds) if each == kind] for kind in set(kinds)}
    assert [kind for kind, _ in merged(**stamps)] == kinds


@given(st.sampled_from(["profiles", "labels"]), st.integers(0, 18), st.sampled_from([-1, 1]))
def test_one_wrong_stamp_delays_no_label_by_more_than_a_sample(kind, wrong, sign):
    stamps = {"profiles": list(range(1000, 1040, 2)), "labels": list(range(1001, 1041, 2))}
    stamps[kind][wrong] += 600 * sign
    order = merged(**stamps)
    assert all(order.index(("labels", n)) < order.index(("profiles", n + 2)) for n in range(18))


def test_labels_from_a_clock_that_is_still_ahead_are_not_held_back():
    now = int(1000 * time.time())
    assert merged(profiles=[now], labels=[now + 600_000])[0] == ("labels", 0)
