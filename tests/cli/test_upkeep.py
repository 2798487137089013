"""Backup, restore, versions, rollback and forget."""

import stat
import zipfile

import pytest

from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.store.topics import Topics
from oncodrift.stream.state import open_state
from tests import streams


@pytest.fixture
def state(tmp_path):
    with open_state(tmp_path / "state") as held:
        streams.start(held)
        for part in (slice(30), slice(30, 60)):
            streams.feed(held, streams.messages()[part])
            held.save()
    return "--state", tmp_path / "state"


def test_a_backup_of_a_state_in_use_restores_all_that_was_acknowledged(oncodrift, state, tmp_path):
    file, copy = tmp_path / "backups/monday.zip", tmp_path / "copy"
    with open_state(state[1]) as held:
        streams.feed(held, streams.messages()[60:90])
        model, identity = held.engine.model, Topics(held.journal.sql).identities()
        with held.transaction():
            streams.feed(held, streams.messages()[90:])
            assert "45 samples" in oncodrift("backup", file, *state).err
    assert "45 samples" in oncodrift("restore", file, "--state", copy).err
    assert streams.same_model(Folder(copy).model(), model)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, copy)] == [0o600, 0o700]
    with reading(Folder(copy)) as journal:
        assert Topics(journal.sql).identities()[:-1] == identity
    assert list(file.parent.iterdir()) == [file]


def test_neither_backup_nor_restore_overwrites_anything_else(oncodrift, state, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "is not a backup" in oncodrift("backup", notes, *state, status=2).err
    for _ in range(2):
        oncodrift("backup", tmp_path / "b.zip", *state)
    assert "not empty" in oncodrift("restore", tmp_path / "b.zip", *state, status=2).err
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("harm", ["cut", "flipped", "escaping"])
def test_a_faulty_backup_is_refused_and_leaves_nothing(oncodrift, state, tmp_path, harm):
    oncodrift("backup", file := tmp_path / "b.zip", *state)
    data = file.read_bytes()
    if harm == "escaping":
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("../../escaped", "")
    else:
        file.write_bytes(data[:-50_000] + (b"" if harm == "cut" else b"?" + data[-49_999:]))
    assert "backup" in oncodrift("restore", file, "--state", tmp_path / "copy", status=2).err
    assert sorted(path.name for path in tmp_path.glob("[!s]*/**/*")) == []
    assert not (tmp_path / "escaped").exists()


def test_classify_follows_a_rollback_until_it_is_ended(oncodrift, state, tmp_path):
    data = streams.save(tmp_path / "lab", rows=[59])

    def serving():
        listed = streams.table(oncodrift("versions", *state).out)
        called = streams.table(oncodrift("classify", data, *state).out)[0]["model_version"]
        assert [row["version"] for row in listed if row["serving"]] == [called]
        return called

    older, newer = streams.table(oncodrift("versions", *state).out)
    assert (older["samples"], newer["samples"], serving()) == ("15", "30", newer["version"])
    oncodrift("rollback", older["version"], *state)
    assert serving() == older["version"]
    assert "not retained" in oncodrift("rollback", 9999, *state, status=2).err
    oncodrift("rollback", "latest", *state)
    assert serving() == newer["version"]


def test_forget_erases_several_samples_and_names_an_unknown_one(oncodrift, state, tmp_path):
    oncodrift("forget", "SYN000002", "SYN000003", *state)
    assert [row["samples"] for row in streams.table(oncodrift("versions", *state).out)] == ["28"]
    assert "SYN000002" in oncodrift("forget", "SYN000002", *state, status=2).err
    assert "holds no state" in oncodrift("forget", "S", "--state", tmp_path / "no", status=2).err
