"""Doubtful labels, the samples to label next, and accuracy when few have a label."""

import csv
import re

import pytest

import oncodrift as api


@pytest.fixture(scope="module")
def clear():
    return api.simulate(samples=130, genes=300, classes=2)


def swapped(labels, sample_id):
    other = next(name for name in labels if name != labels[sample_id])
    return labels.mask(labels.index == sample_id, other)


def test_train_names_a_swapped_label_until_the_sheet_is_corrected(oncodrift, clear, tmp_path):
    reference, wrong = clear[:80], "SYN000007"
    labels = swapped(reference.labels, wrong)
    first = api.train(reference, labels).doubtful_labels.iloc[0]
    assert first[:3].tolist() == [wrong, labels[wrong], reference.labels[wrong]]

    file, state = tmp_path / "reference.csv", ("--state", tmp_path / "state")
    reference.to_frame().assign(label=labels).to_csv(file)
    said = oncodrift("train", file, *state).err
    assert re.search(f"{wrong}: labelled {labels[wrong]} .*, looks like {first['top']}", said)
    assert f"{wrong},doubtful,reference" in oncodrift("review", *state).out
    reference.to_frame().assign(label=reference.labels).to_csv(file)
    assert wrong not in oncodrift("train", file, *state).err
    assert wrong not in oncodrift("review", *state).out


def test_a_mixture_is_the_sample_to_label_next(oncodrift, clear, tmp_path):
    new, source = clear[80:].to_frame(), clear.samples[0].source
    new.loc["mixed"] = new.groupby(clear[80:].labels).mean().mean()
    api.train(clear[:80], state=tmp_path)
    result = api.replay(new, source=source, state=tmp_path)
    wanted = result.predictions.query("audit or status != 'called'")["sample_id"]
    assert set(result.review["sample_id"]) == set(wanted)
    assert api.review(tmp_path).equals(result.review)
    ranked = api.review(tmp_path, reason="unlabelled")["sample_id"].tolist()
    assert (set(ranked), "mixed" in ranked[:3]) == (set(new.index), True)
    printed = oncodrift("review", "--state", tmp_path, "--reason", "unlabelled", "--limit", 2).out
    assert [row["sample_id"] for row in csv.DictReader(printed.splitlines())] == ranked[:2]


def test_the_closing_table_estimates_the_accuracy_of_all_samples(oncodrift, clear, tmp_path):
    labels = clear.labels.mask([row >= 60 for row in range(130)])
    clear.to_frame().assign(label=labels).to_csv(tmp_path / "lab.csv")
    said = " ".join(oncodrift("replay", tmp_path / "lab.csv", "--out", tmp_path).err.split())
    found = re.search(
        r"all samples (\S+) \(95% interval (\S+) to (\S+)\).* the 70 unlabelled", said
    )
    value, low, high = map(float, found.groups())
    calls = csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines())
    truth = sum(call["top"] == clear.labels[call["sample_id"]] for call in calls) / 130
    assert low < value <= high
    assert value == pytest.approx(truth, abs=0.05)


def test_a_class_that_a_lab_lacks_is_never_its_call(oncodrift, cohort, tmp_path):
    cohort.to_frame().assign(label=cohort.labels).to_csv(file := tmp_path / "lab.csv")
    train = "train", file, "--state", tmp_path / "state"
    assert "SOURCE=CLASS" in oncodrift(*train, "--absent", "subtype-1", status=2).err
    said = oncodrift(*train, "--absent", "lab = subtype-1, subtype-9", "--absent", "labb=").err
    assert "have no label: subtype-9" in said
    assert "'labb', which has sent no sample" in said
    model = api.load(tmp_path / "state")
    assert "subtype-1" not in set(model.classify(cohort, source="lab")["top"])
    assert "subtype-1" in set(model.classify(cohort, source="other")["top"])
