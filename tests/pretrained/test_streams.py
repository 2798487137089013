"""A stream that starts from a model file."""

import shutil

import pandas as pd
import pytest

import oncodrift
from oncodrift import InputError
from oncodrift.store.folder import Folder
from tests.pretrained.conftest import changed, from_lab
from tests.services import Server


def test_it_calls_from_the_first_sample_and_keeps_up_with_the_real_reference(
    trained, synthetic, tmp_path
):
    new = from_lab(synthetic[90:], "lab-c")
    real = oncodrift.replay(new, state=shutil.copytree(trained[0], tmp_path / "real"))
    seeded = oncodrift.replay(new, pretrained=trained[1])
    first = oncodrift.load(trained[1]).classify(new[:1])
    columns = ["top", "confidence", "status"]
    pd.testing.assert_frame_equal(seeded.predictions[columns][:1], first[columns])
    assert seeded.summary.metrics.accuracy >= real.summary.metrics.accuracy - 0.02
    assert seeded.summary.metrics.called_share > 0.8


def test_the_state_rebuilds_and_restores_without_the_file(trained, synthetic, tmp_path):
    file, state = shutil.copy(trained[1], tmp_path / "gone"), tmp_path / "state"
    oncodrift.replay(synthetic[90:120], pretrained=file, state=state)
    (tmp_path / "gone").unlink()
    before = oncodrift.load(state).classify(synthetic[120:140])
    oncodrift.backup(state, tmp_path / "backup")
    oncodrift.restore(tmp_path / "backup", tmp_path / "restored")
    for cached in (Folder(state).models, Folder(state).snapshots):
        for number in cached.numbers():
            cached.file(number).unlink()
    for folder in (state, tmp_path / "restored"):
        pd.testing.assert_frame_equal(oncodrift.load(folder).classify(synthetic[120:140]), before)
    oncodrift.forget(state, [sample.sample_id for sample in synthetic.samples[90:120]])
    after = oncodrift.load(state).classify(synthetic[120:140])
    assert after["confidence"].equals(
        oncodrift.load(trained[1]).classify(synthetic[120:140])["confidence"]
    )


def test_a_state_goes_on_only_from_the_model_that_it_started_from(trained, synthetic, tmp_path):
    for rows in (slice(90, 95), slice(95, 100)):
        oncodrift.replay(synthetic[rows], pretrained=trained[1], state=tmp_path / "state")
    with pytest.raises(InputError, match=oncodrift.load(trained[1]).hash):
        oncodrift.replay(
            synthetic[100:105], pretrained="breast-intrinsic", state=tmp_path / "state"
        )
    with pytest.raises(InputError, match="started from no model"):
        oncodrift.replay(synthetic[100:105], pretrained=trained[1], state=trained[0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"kb": "centroid"}, "cannot have --kb centroid"), ({"classes": ["subtype-1"]}, "lacks")],
)
def test_settings_that_cannot_go_on_from_it_are_refused(trained, synthetic, settings, cause):
    with pytest.raises(InputError, match=cause):
        oncodrift.train(synthetic[90:100], pretrained=trained[1], **settings)


def test_a_lab_adds_its_patients_and_passes_the_model_on(trained, synthetic, tmp_path):
    """It has only two patients of one class, whom a comparison of the files would show."""
    local = synthetic[90:150]
    few = local.labels == "subtype-3"
    local = local[~few | (few.cumsum() <= 2)]
    parent = oncodrift.load(trained[1])
    model = oncodrift.train(changed(local, source="lab-c"), pretrained=parent, level=0.95)
    card = oncodrift.export(tmp_path / "next", model)
    added = (
        card.classes.set_index("class").patients - parent.card.classes.set_index("class").patients
    )
    assert added.to_dict() == local.labels.value_counts().to_dict() | {"subtype-3": 0}
    assert card.left_out == ("What under 5 patients added to the inherited classes: subtype-3",)
    assert parent.hash in str(card)
    assert oncodrift.load(tmp_path / "next").report(synthetic[150:]).scores["accuracy"] > 0.9


def test_one_class_is_enough_to_train_on_top_of_a_model(trained, synthetic):
    local = synthetic[90:130]
    model = oncodrift.train(local[local.labels == "subtype-1"], pretrained=trained[1])
    assert model.report(synthetic[130:]).scores["balanced_accuracy"] > 0.9


def test_a_service_answers_from_the_file_and_learns(trained, synthetic, tmp_path):
    alone = oncodrift.load(trained[1]).classify(synthetic[90:91], source="lab-c").iloc[0]
    expression = synthetic[90:91].to_frame().iloc[0].to_dict()
    with Server(
        tmp_path / "log", "--state", tmp_path / "state", "--pretrained", trained[1]
    ) as server:
        server.ready()
        message = {"sample_id": "S1", "source": "lab-c", "genes": expression}
        for route in ("classify", "profiles"):
            call = server.http.post(f"/v1/{route}", json=message).raise_for_status().json()
            assert (call["top"], call["confidence"]) == (alone.top, pytest.approx(alone.confidence))
        label = {"sample_id": "S1", "label": alone.label}
        assert server.http.post("/v1/labels", json=label).json()["effect"] == "recorded"
        server.reaches(samples=1, labels=1)
        foreign = {"sample_id": "S2", "genes": {f"probe{n}": n for n in range(300)}}
        assert server.http.post("/v1/profiles", json=foreign).is_client_error


def test_a_stream_remembers_the_files_other_labs_until_they_send(trained, synthetic):
    file, later = oncodrift.load(trained[1]), from_lab(synthetic[150:], "lab-b")
    grown = oncodrift.train(synthetic[90:150], pretrained=trained[1])
    assert "lab-b" in {source.source for source in grown.engine_model.sources}
    called = [(model.classify(later)["status"] == "called").mean() for model in (file, grown)]
    assert called[1] >= called[0] - 0.05
