import dataclasses
import shutil
import stat

import pytest
from msgspec.structs import replace

from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.store.folder import Folder
from oncodrift.store.packing import Damaged
from oncodrift.stream.loop import attempt
from oncodrift.stream.messages import Arrival, LabelMessage
from oncodrift.stream.refusals import Fault, Unknown
from oncodrift.stream.state import open_state
from tests.streams import feed, journalled, messages, same_model, start, undisturbed

STREAM = messages(label_delay=2)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """The whole stream, with a model retained after every tenth message."""
    with open_state(path := tmp_path_factory.mktemp("learned")) as state:
        start(state)
        for place in range(0, len(STREAM), 10):
            feed(state, STREAM[place : place + 10])
            state.save(fully=place == 100)
    return path


@pytest.fixture
def path(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "state")


def flip_a_bit(file, at=1000):
    data = bytearray(file.read_bytes())
    data[at] ^= 1
    file.write_bytes(data)


def test_a_state_that_is_closed_and_opened_goes_on_as_if_it_never_stopped(learned, tmp_path):
    for part in (STREAM[:1], STREAM[1:77], STREAM[77:]):
        with open_state(tmp_path) as state:
            start(state)
            feed(state, part)
    assert same_model(Folder(tmp_path).model(), Folder(learned).model())
    assert same_model(Folder(tmp_path).engine().model, undisturbed(*journalled(tmp_path))[1])


def test_a_restart_replays_only_what_follows_the_snapshot(path):
    folder, steps = Folder(path), []
    older, newer = folder.snapshots.numbers()
    folder.snapshots.file(newer).unlink()
    with open_state(path, lambda done, _: steps.append(done)):
        assert len(steps) == newer - older


@pytest.mark.parametrize("damaged", [1, 2])
def test_damaged_snapshots_are_rebuilt_from_the_journal(learned, path, caplog, damaged):
    snapshots = Folder(path).snapshots
    for number in snapshots.numbers()[-damaged:]:
        flip_a_bit(snapshots.file(number))
    with open_state(path) as state:
        assert same_model(state.engine.model, Folder(learned).model())
    assert caplog.text.count("is damaged") == damaged
    assert Folder(path).engine().position == 60


def test_a_damaged_model_is_rebuilt(learned, path):
    folder = Folder(path)
    flip_a_bit(folder.models.file(version := folder.model().version))
    assert same_model(folder.model(), Folder(learned).model())
    assert folder.models.load(version, Model).version == version


@pytest.mark.parametrize("harm", ["header", "profile", "missing", "emptied"])
def test_a_damaged_journal_asks_for_a_backup(path, harm):
    journal = Folder(path).journal
    if harm == "header":
        flip_a_bit(journal, 3)
    elif harm == "profile":
        shutil.rmtree(path / "snapshots")
        flip_a_bit(journal, journal.read_bytes().index(STREAM[0].values.tobytes()) + 9)
    else:
        journal.unlink() if harm == "missing" else journal.write_bytes(b"")
    with pytest.raises(Damaged, match="restore a backup"), open_state(path):
        pass


def test_a_second_writer_a_newer_format_and_a_foreign_folder_are_refused(path, tmp_path):
    with open_state(path), pytest.raises(InputError, match="in use"), open_state(path):
        pass
    (path / "state.json").write_text('{"format": 99, "serving": "anything"}')
    with pytest.raises(InputError, match="format version 99"), open_state(path):
        pass
    with pytest.raises(InputError, match="neither a state nor empty"), open_state(tmp_path):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["state"]


def test_only_the_owner_can_read_the_folder_or_anything_in_it(tmp_path):
    tmp_path.chmod(0o755)
    with open_state(tmp_path) as state:
        start(state)
        feed(state, STREAM[:3])
        state.save(fully=True)
        modes = {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path, *tmp_path.rglob("*"))}
    assert modes == {0o700, 0o600}


def test_a_message_that_breaks_the_engine_is_undone_alone(learned, tmp_path):
    def breaks(state):
        state.take(STREAM[-7] if isinstance(STREAM[-7], Arrival) else STREAM[-8])
        raise ZeroDivisionError

    with open_state(tmp_path) as state:
        start(state)
        with state.transaction():
            feed(state, STREAM[:50])
            assert isinstance(attempt(state, breaks), Fault)
            feed(state, STREAM[50:])
    assert same_model(Folder(tmp_path).model(), Folder(learned).model())


def test_forgetting_leaves_no_trace_and_the_model_of_a_stream_without_the_sample(path):
    gone = next(m for m in STREAM[40:] if isinstance(m, Arrival))
    traces = gone.sample_id.encode(), gone.values.tobytes()[:32]
    started, stream = journalled(path)
    expected = undisturbed(started, [m for m in stream if m.sample_id != gone.sample_id])[1]
    with open_state(path) as state:
        before, call = state.engine.model, state.journal.samples()[0].profile.record.call
        state.forget(gone.sample_id)
        stored = b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())
        assert [trace in stored for trace in traces] == [False, False]
        assert STREAM[0].values.tobytes()[:32] in stored
        assert state.journal.samples()[0].profile.record.call == call
        assert (state.journal.totals().samples, state.journal.last_position()) == (59, 60)
    folder = Folder(path)
    assert folder.models.numbers() == [before.version + 1]
    assert len(folder.snapshots.numbers()) == 1
    rebuilt, without, old = (m.classify(probe(gone)) for m in (folder.model(), expected, before))
    assert rebuilt.probabilities == pytest.approx(without.probabilities, abs=1e-9)
    assert rebuilt.probabilities != pytest.approx(old.probabilities, abs=1e-9)


def probe(arrival):
    return arrival.details.profile(arrival.values)


def test_an_erasure_that_was_cut_short_is_finished_at_the_next_start(path, monkeypatch):
    before = Folder(path).model().version
    with open_state(path) as state:
        monkeypatch.setattr(state, "settle", lambda: None)
        state.forget(STREAM[0].sample_id)
    with open_state(path):
        assert Folder(path).models.numbers() == [before + 1]
        assert sum(Folder(path).engine().label_counts.values()) == 59


def test_erasing_a_label_that_only_waits_keeps_the_model(path):
    with open_state(path) as state:
        model = state.engine.model
        feed(state, [LabelMessage("never-came", "subtype-1")])
        state.forget("never-came")
        assert (state.engine.model, state.journal.totals().waiting) == (model, 0)
        assert not any(b"never-came" in file.read_bytes() for file in path.glob("journal*"))


def test_one_unknown_sample_stops_the_whole_erasure(path):
    with open_state(path) as state:
        with pytest.raises(Unknown, match="nobody"):
            state.forget(STREAM[0].sample_id, "nobody")
        assert state.journal.totals().samples == 60


def test_a_rollback_outlasts_restarts_rebuilds_and_erasures_while_learning_goes_on(path):
    more = [replace_id(m) for m in messages(seed=1)[:40]]
    with open_state(path) as state:
        old, latest = state.journal.versions()[-6].version, state.engine.latest.version
        state.pin(old)
        assert {answer.model_version for answer in feed(state, more)[::2]} == {old}
        assert state.engine.latest.version > latest
    pinned = Folder(path).model()
    shutil.rmtree(path / "snapshots")
    with open_state(path) as state:
        assert same_model(state.engine.model, pinned)
        state.forget(more[0].sample_id)
        assert same_model(replace(state.engine.model, version=old), pinned)
        assert state.engine.model.version > latest
        state.pin(None)
        assert Folder(path).model().version == state.engine.latest.version
        with pytest.raises(Unknown, match="not retained"):
            state.pin(old)


def replace_id(message):
    change = dataclasses.replace if isinstance(message, Arrival) else replace
    return change(message, sample_id=f"later-{message.sample_id}")
