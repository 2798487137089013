"""A model file classifies as its state did, and holds nothing that rests on few patients."""

import hashlib
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import oncodrift
from oncodrift import InputError
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.ranks import score_rows
from oncodrift.store.packing import to_bytes
from tests.pretrained.conftest import changed, from_lab


def assert_same_calls(one, other, cohort):
    calls = (model.classify(cohort, genes=5).drop(columns="risk_reason") for model in (one, other))
    pd.testing.assert_frame_equal(*calls, rtol=1e-5, atol=1e-7)


def test_a_file_classifies_as_its_state_did(trained, synthetic):
    state, file = map(oncodrift.load, trained)
    new, rng = synthetic[90:130], np.random.default_rng(0)
    panel = replace(new, genes=new.genes[:120], values=new.values[:, :120])
    shuffled = replace(new, values=rng.permuted(new.values, axis=1))
    mixed = replace(new, values=np.logaddexp2(new.values, new.values[::-1]) - 1)
    for cohort in (new, mixed, from_lab(new, "lab-b"), from_lab(new, "lab-c"), panel, shuffled):
        assert_same_calls(file, state, cohort)
        assert ("called" in set(file.classify(cohort)["status"])) == (cohort is not shuffled)


def test_each_part_of_a_model_is_carried_or_known_to_be_left_out(trained):
    """A new field of the engine's model must be given a place in the file, or a line here."""
    state, file = (oncodrift.load(path).engine_model for path in trained)
    state = structs.replace(state, risk=file.risk, groups=(), preprocessor=file.preprocessor)
    assert state.mixture_limit is not None
    assert to_bytes(state) == to_bytes(file)


@pytest.mark.parametrize("kb", ["centroid", "svm"])
def test_other_methods_classify_from_a_file_but_start_no_stream(kb, synthetic, tmp_path):
    model, new = oncodrift.train(synthetic[:45], kb=kb), synthetic[45:70]
    oncodrift.export(file := tmp_path / "model", model)
    assert_same_calls(oncodrift.load(file), model, new)
    with pytest.raises(InputError, match="only a ranball model starts a stream"):
        oncodrift.replay(new, pretrained=file, state=tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_a_model_of_trees_is_not_exported(synthetic, tmp_path):
    model = oncodrift.train(synthetic[:30], preset="paper", window=20)
    with pytest.raises(InputError, match="leaves of its trees can hold single patients"):
        oncodrift.export(tmp_path / "model", model)
    assert not list(tmp_path.iterdir())


def test_the_command_repeats_itself_and_prints_the_files_hash(oncodrift, trained, tmp_path):
    again = tmp_path / "new" / "ours.oncodrift"
    card = oncodrift("export", again, "--state", trained[0]).out
    assert again.read_bytes() == trained[1].read_bytes()
    assert hashlib.sha256(again.read_bytes()).hexdigest() in card
    assert "cross-validation by patient, on 90 samples" in card
    assert oncodrift("models", again).out == card


def test_a_file_holds_no_id_and_no_row_near_a_patient(trained, synthetic):
    file = ModelFile.read(trained[1])
    assert b"SYN0" not in file.data
    population, scores = file.contents.population, score_rows(synthetic.values[:60])
    places = [file.contents.classes.index(sample.label) for sample in synthetic.samples[:60]]
    own = (scores - population.centre) / population.spread - population.subtypes[places]
    rows = np.vstack([population.factors, population.subtypes, *file.contents.classifier.weights])
    assert np.abs(np.corrcoef(own, rows)[:60, 60:]).max() < 0.8


def test_a_class_of_few_patients_leaves_no_trace(synthetic, tmp_path):
    """It has six samples, but of two patients. Other values for them give the same means."""
    rare = changed(synthetic[60:66], label="rare", patient_id=["Ann-Lee", "Bo-Ng"] * 3)
    files = []
    for shift in (slice(0, 30), slice(50, 80)):
        values = rare.values.copy()
        values[:, shift] += 4
        model = oncodrift.train([synthetic[:60], replace(rare, values=values)])
        card = oncodrift.export(tmp_path / "model", model)
        assert "rare" in model.classes
        assert card.left_out == ("Classes of under 5 patients, which it never calls: rare",)
        files.append(ModelFile.read(tmp_path / "model"))
    first, second = (file.contents for file in files)
    assert "rare" not in first.classes
    assert b"Ann-Lee" not in files[0].data
    assert first.population.centre == pytest.approx(second.population.centre, abs=1e-5)
    assert first.classifier.weights == pytest.approx(second.classifier.weights, abs=1e-4)


def test_too_few_patients_give_no_file(synthetic, tmp_path):
    with pytest.raises(InputError, match="two classes with trusted labels of 5 patients"):
        oncodrift.export(tmp_path / "model", oncodrift.train(synthetic[:8]))


def test_sources_of_one_patient_lose_their_names_and_corrections(synthetic, tmp_path):
    names = [f"patient-{number}-file" for number in range(30)]
    model = oncodrift.train(changed(synthetic[:30], source=names))
    card = oncodrift.export(tmp_path / "model", model)
    assert b"-file" not in (tmp_path / "model").read_bytes()
    assert "The corrections of sources of under 5 patients: 30" in card.left_out
    assert oncodrift.replay(synthetic[30:50], pretrained=tmp_path / "model").model.classes


def test_genes_that_one_patient_had_are_blank(synthetic, tmp_path):
    values = synthetic.values[:40].copy()
    values[1:, :20] = np.nan
    oncodrift.export(tmp_path / "model", oncodrift.train(replace(synthetic[:40], values=values)))
    contents = ModelFile.read(tmp_path / "model").contents
    hidden = np.isin(contents.genes, synthetic.genes[:20])
    assert hidden.sum() == 20
    assert not contents.population.centre[hidden].any()
    assert not contents.classifier.centre[hidden[contents.classifier.genes]].any()


def test_the_card_takes_its_authors_words_and_can_hide_the_sources(oncodrift, trained, tmp_path):
    card, file = tmp_path / "card.toml", tmp_path / "model"
    card.write_text('name = "b-all"\nplatform = "Arrays\\u001b[2J"\ncaveats = ["Adults only."]')
    arguments = "export", file, "--state", trained[0], "--card", card
    printed = oncodrift(*arguments, "--hide-sources").out
    assert printed.startswith("b-all\n")
    assert "Adults only." in printed
    assert "\x1b" not in printed
    assert b"lab-b" in trained[1].read_bytes()
    assert b"lab-b" not in file.read_bytes()
    card.write_text('license = "MIT"')
    assert "takes name, description" in oncodrift(*arguments, status=2).err


def test_the_cards_scores_keep_a_patients_samples_together(synthetic, tmp_path):
    """Labels are drawn at random, so only a patient's twin sample could give one away."""
    rng, once = np.random.default_rng(0), synthetic[:40]
    labels = rng.permutation(["a", "b"] * 20).tolist()
    once = changed(once, label=labels, patient_id=[f"P{number}" for number in range(40)])
    twice = changed(once, sample_id=[f"again-{number}" for number in range(40)])
    # A mere copy would be learned only once.
    twice = replace(twice, values=rng.normal(twice.values, 0.9).astype(np.float32))
    card = oncodrift.export(tmp_path / "model", oncodrift.train([once, twice]))
    assert card.classes["patients"].tolist() == [20, 20]
    assert card.held_out["labels"] == 80
    assert card.held_out["accuracy"] < 0.7
    strangers = [once, changed(twice, patient_id=[None] * 40)]
    assert (
        oncodrift.export(tmp_path / "leaky", oncodrift.train(strangers)).held_out["accuracy"] > 0.7
    )


def test_export_replaces_only_a_model_file(trained, tmp_path):
    (counts := tmp_path / "counts.csv").write_text("gene,S1\n")
    with pytest.raises(InputError, match="exists and is not a model file"):
        oncodrift.export(counts, trained[0])
    assert counts.read_text() == "gene,S1\n"


def test_a_pickled_model_does_not_take_its_training_samples_along(synthetic):
    assert b"SYN0" not in pickle.dumps(oncodrift.train(synthetic[:20]))
