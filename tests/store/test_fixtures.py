"""Every format that has been written must go on opening. See scripts/build_state_fixture.py."""

import json
import shutil
from pathlib import Path

import pytest

from oncodrift.engine.summary import summarise
from oncodrift.store.backups import restore_backup
from oncodrift.store.folder import Folder
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.scoring import Scorer
from oncodrift.stream.state import open_state
from tests.streams import feed

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=[1])
def stored(request, tmp_path):
    restore_backup(FIXTURES / f"format-{request.param}.zip", Folder(tmp_path))
    found = json.loads((FIXTURES / f"format-{request.param}.json").read_text())
    decode = Decoder(lambda _: None).message
    found["probes"] = [decode("profiles", json.dumps(p).encode()) for p in found["probes"]]
    return found


def test_the_rebuilt_model_has_the_version_and_the_subtypes_of_the_stored_one(stored, tmp_path):
    scorer = Scorer(Folder(tmp_path).model())
    for probe, expected in zip(stored["probes"], stored["answers"], strict=True):
        answer = scorer.answer(probe)
        assert (answer.top, answer.model_version) == (expected["top"], expected["model_version"])


@pytest.mark.parametrize("snapshots", ["kept", "lost"])
def test_a_stored_state_opens_whole_and_goes_on_learning(stored, tmp_path, caplog, snapshots):
    if snapshots == "lost":
        shutil.rmtree(tmp_path / "snapshots")
    with open_state(tmp_path) as state:
        held, version = state.journal.samples(), state.engine.model.version
        assert {h.sample_id: h.profile.record.call.top for h in held} == stored["issued"]
        assert summarise(state.engine).metrics.labels == len(held) == 44
        feed(state, stored["probes"])
        feed(state, [LabelMessage(probe.sample_id, "new") for probe in stored["probes"][1:]])
        assert state.journal.sample(stored["probes"][0].sample_id).label == "subtype-2"
        assert state.engine.model.version > version
        assert "new" in state.engine.model.classes
    assert "damaged" not in caplog.text
