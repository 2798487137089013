import dataclasses
import re
import resource
import shutil
import threading
from collections import namedtuple

import numpy as np
import pytest
from msgspec.structs import replace

from oncodrift.engine.fddes import Engine
from oncodrift.errors import InputError
from oncodrift.server.service import open_service
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.store.rebuilding import Rebuild
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.refusals import Unavailable
from oncodrift.stream.state import open_state
from tests.services import wait_for
from tests.streams import SETTINGS, feed, messages, same_model, start

ARRIVALS = messages()[::2]


def stored_bytes(path):
    return b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())


@pytest.fixture
def state(tmp_path):
    with open_state(tmp_path) as state:
        start(state)
        feed(state, messages()[:60])
        state.save(fully=True)
        yield state


def test_what_the_journal_accepted_replays_under_classes_that_lack_it(tmp_path):
    first, second, third = (dataclasses.replace(a, label=None) for a in ARRIVALS[:3])
    with open_state(tmp_path) as state:
        start(state)
        feed(state, [first, second, third])
        feed(state, [LabelMessage(each.sample_id, "Luminal") for each in (first, third)])
    with open_state(tmp_path) as state:
        start(state, {"classes": ["Basal", "Her2"]})
        with pytest.raises(InputError, match="not one of the classes"):
            feed(state, [LabelMessage(second.sample_id, "Luminal")])
        state.forget(first.sample_id)
    with open_state(tmp_path) as state:
        assert state.engine.label_counts == {"Luminal": 1}


def test_positions_and_counters_stay_as_they_were(state):
    journal = state.journal
    positions = {each.sample_id: profile.record.position for each, profile in journal.arrivals()}
    counters = journal.calls_issued(), journal.event_counts(), journal.rejected()
    for gone in (ARRIVALS[3], ARRIVALS[29]):
        state.forget(gone.sample_id)
        del positions[gone.sample_id]
    assert {each.sample_id: p.record.position for each, p in journal.arrivals()} == positions
    assert (journal.calls_issued(), journal.event_counts(), journal.rejected()) == counters
    assert sum(journal.calls_issued().values()) == 30
    feed(state, [ARRIVALS[30]])
    assert journal.last_position() == 31


def test_a_nearly_full_disk_is_found_before_anything_is_erased(state, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(100_000))
    with pytest.raises(Unavailable, match=r"nothing was erased.* free space"):
        state.forget(ARRIVALS[0].sample_id)
    assert state.journal.totals().samples == 30
    assert state.folder.snapshots.numbers()


def test_a_disk_that_fills_up_during_an_erasure_leaves_the_sample_and_the_state(tmp_path):
    with open_service(tmp_path, SETTINGS) as service:
        [future.result() for future in service.submit_all(messages()[:60])]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_service(tmp_path) as service:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            erasing = service.loop.submit(lambda s: s.forget(ARRIVALS[0].sample_id), alone=True)
            assert isinstance(erasing.exception(), Unavailable)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with open_state(tmp_path) as state:
        assert state.journal.sample(ARRIVALS[0].sample_id).profile


def test_no_byte_of_an_erased_sample_stays_however_the_pages_were_shuffled(tmp_path):
    rng, arrivals = np.random.default_rng(0), []
    for number in rng.permutation(300):
        name, like = f"<{number:03}>", ARRIVALS[number % 60]
        details = replace(like.details, patient_id=f"patient{name}", run=f"run{name}")
        ids = (*like.ids[: rng.integers(30, 80)], f"own{name}")
        values = rng.normal(8, size=len(ids)).astype(np.float32)
        arrivals.append(type(like)(f"sample{name}", details, ids, values))
    with open_state(tmp_path) as state:
        start(state, genes=ARRIVALS[0].ids)
        state.posting = True
        feed(state, [LabelMessage(each.sample_id, None) for each in arrivals[::3]])
        feed(state, arrivals)
        for part in np.array_split(rng.permutation(300)[:240], 3):
            gone = [arrivals[place] for place in part]
            traces = [t for a in gone for t in (a.sample_id[6:].encode(), a.values.tobytes()[:16])]
            stored = stored_bytes(tmp_path)
            assert all(trace in stored for trace in traces)
            state.forget(*(each.sample_id for each in gone))
            stored = stored_bytes(tmp_path)
            assert [trace for trace in traces if trace in stored] == []
        assert state.journal.sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_no_copy_stays_of_a_row_that_once_moved_between_pages(tmp_path):
    rng = np.random.default_rng(0)
    names = [f"<id{number}>" + "x" * rng.integers(150) for number in rng.permutation(2000)]
    with open_state(tmp_path) as state:
        start(state)
        for revision, part in enumerate((names, names[::3])):
            feed(state, [LabelMessage(name, "A" * 99 * revision, revision) for name in part])
        state.forget(*names[::2])
        left = set(re.findall(rb"<id\d+>", stored_bytes(tmp_path)))
    assert left == {name.rstrip("x").encode() for name in names[1::2]}


def test_a_copy_that_a_reader_keeps_in_the_log_goes_once_it_has_finished(state, monkeypatch):
    monkeypatch.setattr("oncodrift.stream.state.READERS_WITHIN", 0)
    name = ARRIVALS[5].sample_id
    with reading(state.folder) as backup:
        backup.totals()
        state.forget(name)
        assert state.journal.sample(name) is None
        assert name.encode() in stored_bytes(state.folder.path)
    state.save()
    assert name.encode() not in stored_bytes(state.folder.path)


def test_erasure_leaves_the_process_wide_settings_of_sqlite_alone(state):
    statements = []
    state.journal.sql.set_trace_callback(statements.append)
    state.forget(ARRIVALS[0].sample_id)
    assert statements
    assert not [text for text in statements if "temp_store_directory" in text]


@pytest.fixture
def slow_rebuild(monkeypatch):
    """The rebuild waits at its first entry until the event is set."""
    go_on = threading.Event()
    monkeypatch.setattr(Rebuild, "_check_cancelled", lambda *_: go_on.wait(60))
    yield go_on
    go_on.set()


def test_messages_are_taken_while_the_model_is_rebuilt(tmp_path, slow_rebuild):
    name = ARRIVALS[4].sample_id
    with open_service(tmp_path, SETTINGS) as service:
        [future.result() for future in service.submit_all(messages()[:60])]
        service.loop.submit(lambda state: state.forget(name, patience=0), alone=True).result()
        answers = [future.result() for future in service.submit_all(messages()[60:])]
        assert service.loop.state.rebuilding
        assert name.encode() not in stored_bytes(tmp_path)
        assert Folder(tmp_path).models.numbers() == Folder(tmp_path).snapshots.numbers() == []
        slow_rebuild.set()
        wait_for(lambda: not service.loop.state.rebuilding)
        service.loop.submit(lambda _: None).result()
        assert service.model.version > answers[-2].model_version
        model = service.model
    shutil.rmtree(tmp_path / "snapshots")
    engine = Folder(tmp_path).engine()
    assert same_model(engine.model, model)
    assert sum(engine.label_counts.values()) == 59


def test_a_service_that_stops_during_the_rebuild_keeps_nothing_of_the_old_model(tmp_path):
    with open_state(tmp_path) as state:
        start(state)
        feed(state, messages())
        state.forget(ARRIVALS[0].sample_id, patience=0)
        state.forget(ARRIVALS[1].sample_id, patience=0)
        assert state.rebuilding
    assert Folder(tmp_path).snapshots.numbers() == []
    assert sum(Folder(tmp_path).engine().label_counts.values()) == 58


def test_an_entry_that_the_engine_now_fails_on_does_not_lock_up_the_state(
    state, monkeypatch, caplog
):
    def learn(engine, profile, record, label, learn=Engine.learn):
        return 1 / 0 if record.position == 9 else learn(engine, profile, record, label)

    monkeypatch.setattr(Engine, "learn", learn)
    state.forget(ARRIVALS[0].sample_id)
    assert sum(state.engine.label_counts.values()) == 28
    assert caplog.text.count("the engine failed on entry") == 1
