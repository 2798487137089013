"""The gate for new models."""

import shutil

import pytest

import oncodrift
from oncodrift.checks.gate import changed_control
from oncodrift.errors import InputError
from oncodrift.store.folder import Folder
from oncodrift.stream.locking import set_gate
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.state import open_state
from tests.checks import lab
from tests.checks.lab import TRADED, label, patient
from tests.services import Server, metrics_of
from tests.streams import feed, same_model

LEARNED = range(40)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("gate")
    for name, rows in {
        "reference": LEARNED,
        "locked": range(150, 175),
        "test": range(175, 195),
    }.items():
        lab.save(root / name, [patient(row) for row in rows])
    oncodrift.train(root / "reference", state=root / "state", gate=root / "locked")
    return root


@pytest.fixture
def path(folders, tmp_path):
    return shutil.copytree(folders / "state", tmp_path / "state")


def relabel(state, names, revision):
    feed(state, [LabelMessage(f"S{r}", names.get(label(r), label(r)), revision) for r in LEARNED])
    state.relearn()


def accuracy(model, folders):
    return oncodrift.TrainedModel(model).report(folders / "test", genes=0).scores["accuracy"]


def kinds(state):
    return [event.kind for event in state.journal.events() if event.kind.startswith("model_")]


def test_the_last_good_model_serves_until_a_new_one_passes(path, folders):
    with open_state(path) as state:
        assert (state.journal.totals().samples, kinds(state)) == (40, [])
        good = state.engine.model
        relabel(state, TRADED, 1)
        assert accuracy(state.engine.latest, folders) < 0.5 < 0.9 < accuracy(good, folders)
        assert feed(state, [patient(50, labelled=False)])[0].model_version == good.version
        (event,) = state.journal.latest_events(kind="model_held")
        assert "of the 25 locked samples right" in event.evidence["reason"]
    assert same_model(Folder(path).model(), good)
    for cache in ("snapshots", "models"):
        shutil.rmtree(path / cache)
    with open_state(path) as state:
        assert same_model(state.engine.model, good)
        state.forget("S150", "S50")
        assert accuracy(state.engine.model, folders) > 0.9
        assert good.version < state.engine.model.version != state.engine.latest.version
        relabel(state, {}, 2)
        assert state.engine.model is state.engine.latest
        assert kinds(state) == ["model_held", "model_released"]


def test_the_gate_can_be_taken_down(path, folders):
    with open_state(path) as state:
        relabel(state, TRADED, 1)
        with state.transaction():
            set_gate(state, False)
    assert accuracy(Folder(path).model(), folders) < 0.5


def test_a_first_model_that_fails_makes_no_call(folders, caplog):
    traded = [TRADED.get(label(row), label(row)) for row in LEARNED]
    model = oncodrift.train(folders / "reference", traded, gate=folders / "locked")
    assert set(model.classify(folders / "test")["status"]) == {"untrained"}
    assert "calls on the locked samples are wrong" in caplog.text


def test_a_model_that_changes_a_controls_subtype_is_held(path):
    with open_state(path) as state:
        feed(state, [lab.control(n, 0) for n in range(3)])
        good, (held,) = state.engine.model, state.journal.good_controls(10**6, 5)
        controls = {"pool": held.profile.details.profile(lab.counts(0, 3))}
        relabel(state, {label(0): "other"}, 1)
        assert changed_control(good, good, controls) is None
        assert "takes the control pool for other" in changed_control(
            state.engine.latest, good, controls
        )


def test_no_locked_sample_is_learned(path, folders, tmp_path):
    with pytest.raises(InputError, match="locked cohort"):
        oncodrift.replay(folders / "locked", state=path)
    with pytest.raises(InputError, match="samples that it has not learned"):
        oncodrift.replay(folders / "test", state=path, gate=folders / "reference")
    with open_state(path) as state:
        feed(state, [patient(150, "own", seed=1), patient(151, "other", patient_id="P")])
        assert sum(state.engine.label_counts.values()) == 40


def test_a_service_keeps_its_gate_and_says_when_it_holds(path, folders, tmp_path):
    with Server(tmp_path / "log", "--state", path, "--gate", folders / "locked") as server:
        version = server.ready().status()["model_version"]
        labels = [{"sample_id": f"S{r}", "label": TRADED.get(label(r), label(r))} for r in LEARNED]
        server.http.post("/v1/labels", json=labels).raise_for_status()
        server.reaches(held=True, model_version=version)
        assert metrics_of(server.http)["oncodrift_model_held",] == 1
