"""Every format that has been written must go on opening. See scripts/build_state_fixture.py."""

import json
import shutil

import pytest

from oncodrift.engine.summary import summarise
from oncodrift.store.backups import restore_backup
from oncodrift.store.folder import FORMAT, Folder
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.scoring import Scorer
from oncodrift.stream.state import open_state
from tests import streams
from tests.services import client_of
from tests.store.fixtures import FIXTURES, assert_whole, served
from tests.streams import feed


@pytest.fixture
def stored(tmp_path):
    """A service's state whose first profile named its genes."""
    restore_backup(FIXTURES / "format-1.zip", Folder(tmp_path))
    found = json.loads((FIXTURES / "format-1.json").read_text())
    decode = Decoder(lambda _: None).message
    found["probes"] = [decode("profiles", json.dumps(p).encode()) for p in found["probes"]]
    return found


def test_the_rebuilt_model_gives_the_subtypes_that_the_stored_one_gave(stored, tmp_path):
    scorer = Scorer(Folder(tmp_path).model())
    for probe, expected in zip(stored["probes"], stored["answers"], strict=True):
        answer = scorer.answer(probe)
        assert answer.top == expected["top"]
        assert answer.model_version >= expected["model_version"]  # A refit may have been owed.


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
    assert "failed" not in caplog.text


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_restored_service_says_all_that_the_original_did(oncodrift, tmp_path, caplog, format):
    oncodrift("restore", FIXTURES / f"format-{format}-served.zip", "--state", tmp_path)
    assert_whole(tmp_path, format)
    assert "failed" not in caplog.text
    expected = served(format)
    with client_of(tmp_path) as http:
        assert http.get("/v1/status").json().items() >= expected["status"].items()
        assert http.get("/v1/events?follow=false").text == expected["events"]
        for sample in expected["samples"]:
            found = http.get(f"/v1/samples/{sample['sample_id']}").json()
            sample.pop("doubtful", None)  # Each engine judges that anew.
            assert {name: found[name] for name in sample} == sample
        call = http.post("/v1/profiles", json=streams.profile(55)).json()
        joined = http.get(f"/v1/samples/{call['sample_id']}").json()
        assert call["model_version"] == expected["status"]["model_version"]
        assert (joined["label"], joined["time"]) == (streams.cohort().samples[55].label, 12.5)
        assert joined["position"] == expected["samples"][-1]["position"] + 1
