"""Snapshots and models are rebuilt from the journal when the engine's code has changed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import oncodrift
from oncodrift.engine.model import Model
from oncodrift.store import packing
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.stream.state import open_state
from tests.streams import feed, messages, same_model, start


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    with open_state(path := tmp_path_factory.mktemp("pinned")) as state:
        start(state)
        for place in range(0, 120, 20):
            feed(state, messages()[place : place + 20])
            state.save()
            if place == 80:
                state.pin(state.journal.versions()[1].version)
    return path


@pytest.fixture
def upgraded(pinned, tmp_path, monkeypatch):
    """A copy of the folder as a later release finds it, and the models that were stored in it."""
    folder = Folder(shutil.copytree(pinned, tmp_path / "state"))
    stored = {number: folder.models.load(number, Model) for number in folder.models.numbers()}
    serving = folder.model()
    monkeypatch.setattr(packing, "engine_stamp", lambda: "later")
    return folder, serving, stored


def test_any_edit_of_the_engine_changes_the_stamp(tmp_path):
    source = Path(oncodrift.__file__).parent
    shutil.copytree(source, tmp_path / "oncodrift", ignore=shutil.ignore_patterns("*.gz", "data"))
    with (tmp_path / "oncodrift" / "engine" / "settings.py").open("a") as file:
        file.write("EDITED = True\n")
    code = "from oncodrift.store.packing import engine_stamp; print(engine_stamp())"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()
    assert len(found) == len(packing.engine_stamp())
    assert found != packing.engine_stamp()


def test_retained_and_pinned_models_are_rebuilt_at_their_places_and_only_once(upgraded):
    folder, serving, stored = upgraded
    steps = []
    with pytest.raises(packing.Stale):
        folder.models.load(serving.version, Model)
    assert same_model(Folder(str(folder.path)).model(lambda *step: steps.append(step)), serving)
    with reading(folder) as journal:
        assert steps[-1] == (journal.last_seq(), journal.last_seq())
    assert len(stored) == 6
    assert folder.models.numbers() == list(stored)
    for number, model in stored.items():
        assert same_model(folder.models.load(number, Model), model)
    steps.clear()
    with open_state(folder.path, lambda *step: steps.append(step)) as state:
        assert (steps, state.engine.pinned.version) == ([], serving.version)


def test_a_reader_rebuilds_in_memory_while_another_process_holds_the_folder(upgraded):
    folder, serving, _ = upgraded
    with folder.locked():
        assert same_model(folder.model(), serving)
    assert not packing.is_current(folder.models.file(serving.version))


def test_a_rollback_to_a_damaged_model_rebuilds_it(pinned, tmp_path):
    folder = Folder(shutil.copytree(pinned, tmp_path / "state"))
    model = folder.models.load(number := folder.models.numbers()[2], Model)
    with open_state(folder.path) as state:
        folder.models.file(number).write_bytes(b"damaged")
        state.pin(number)
    assert same_model(folder.model(), model)


def test_a_reader_leaves_no_file_in_another_users_folder(upgraded, monkeypatch):
    folder, serving, _ = upgraded
    monkeypatch.setattr(os, "geteuid", lambda: folder.path.stat().st_uid + 1)
    assert same_model(folder.model(), serving)
    assert not packing.is_current(folder.models.file(serving.version))
