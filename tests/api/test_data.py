"""Each form that data and labels come in gives the same cohort."""

import anndata
import numpy as np
import pandas as pd
import pytest

import oncodrift
from oncodrift import InputError


def test_each_form_of_the_data_gets_the_same_calls(cohort, model, tmp_path):
    new = cohort[50:]
    frame, source = new.to_frame(), new.samples[0].source
    frame.to_csv(tmp_path / "new.csv")
    expected = model.classify(new).drop(columns="label")
    forms = [frame, frame.T, frame.reset_index(), anndata.AnnData(frame), tmp_path / "new.csv"]
    forms += [str(tmp_path / "new.csv"), [frame[:5], frame[5:]], frame[frame.columns[::-1]]]
    for form in forms:
        calls = model.classify(form, source=source).drop(columns="label")
        pd.testing.assert_frame_equal(calls, expected, check_exact=True)
    for row in (frame.iloc[0], frame.reset_index().iloc[0], frame.reset_index().iloc[0].to_dict()):
        alone = model.classify(row, source=source).drop(columns="label")
        assert alone.iloc[0].dropna().equals(expected.iloc[0].dropna())
    unnamed = model.classify(frame.iloc[0].to_dict(), source=source)
    assert unnamed.loc[0, ["sample_id", "top"]].tolist() == ["sample-1", expected["top"][0]]


def test_each_form_of_the_labels_is_matched_to_its_sample(cohort):
    frame, labels = cohort.to_frame(), cohort.labels
    forms = [labels, labels[::-1], labels.to_dict(), labels.tolist(), labels.to_numpy()]
    forms += [labels.astype("category"), labels.reset_index(drop=True), iter(labels)]
    forms += [labels.to_frame(), cohort.sheet]
    for form in forms:
        assert oncodrift.read_cohort(frame, form).labels.equals(labels)
    assert oncodrift.read_cohort(frame.assign(kind=labels), "kind").labels.equals(labels)
    assert oncodrift.read_cohort(frame, samples=cohort.sheet[::-1]).labels.equals(labels)
    obs = cohort.sheet.rename(columns={"label": "kind"})
    assert oncodrift.read_cohort(anndata.AnnData(frame, obs), "kind").labels.equals(labels)


def test_labels_leave_the_rest_of_the_sheet_alone(cohort):
    relabelled = oncodrift.read_cohort(cohort, ["a", "b"] * 35)
    assert relabelled.labels.tolist() == ["a", "b"] * 35
    assert relabelled.sheet.drop(columns="label").equals(cohort.sheet.drop(columns="label"))


def test_a_cohort_is_read_again_for_another_column_unless_files_are_beside_it(cohort):
    sheet = cohort.sheet.assign(stage=["early", "late"] * 35)
    staged = oncodrift.read_cohort(cohort.to_frame(), samples=sheet, time_unit="months")
    again = oncodrift.read_cohort(staged, "stage")
    assert again.labels.tolist() == ["early", "late"] * 35
    assert again.sheet[["source", "time"]].equals(cohort.sheet[["source", "time"]])
    with pytest.raises(InputError, match="no column grade"):
        oncodrift.read_cohort(staged, "grade")
    new = cohort[66:].to_frame().assign(kind=cohort.labels)
    assert oncodrift.replay(new, "kind", reference=cohort[:20]).summary.metrics.labels == 4


def test_a_table_and_labels_that_scikit_learn_split_stay_together(cohort):
    """Their index is then row numbers in a shuffled order."""
    rows = np.random.default_rng(0).permutation(70)[:40]
    frame = cohort.to_frame().reset_index(drop=True).iloc[rows]
    labels = cohort.labels.reset_index(drop=True).iloc[rows]
    for form in (labels, labels.sort_index(), labels.tolist()):
        assert oncodrift.read_cohort(frame, form).labels.tolist() == labels.tolist()
    numbered = frame.assign(sample_id=[str(row + 1) for row in rows])
    assert oncodrift.read_cohort(numbered, labels).labels.tolist() == labels.tolist()


def test_numbers_are_labels_and_missing_ones_are_not(cohort):
    read = oncodrift.read_cohort(cohort[:4], pd.Series([0, 1, None, 1]))
    assert [sample.label for sample in read.samples] == ["0", "1", None, "1"]


def test_samples_without_a_label_are_named(cohort, caplog):
    assert oncodrift.read_cohort(cohort.to_frame(), cohort.labels[2:]).labels.isna().sum() == 2
    assert "left unlabelled: 2 (SYN000001, SYN000002)" in caplog.text


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a", "b"], "2 labels for 70 samples"),
        ({"other": "a"}, "matches no sample"),
        (pd.Series(["a", "b"], ["SYN000001"] * 2), "a sample twice: SYN000001"),
        (np.zeros((70, 2)), "labels must be"),
        ([["a"]] * 70, "text or a number"),
        ({"a", "b"}, "labels must be"),
        (3, "labels must be"),
        ("kind", "kind"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(cohort, labels, cause):
    with pytest.raises(InputError, match=cause):
        oncodrift.read_cohort(cohort.to_frame(), labels)


def test_inspect_tells_a_models_coverage(cohort, model):
    found = oncodrift.inspect(cohort.to_frame().iloc[:, :40], model)["finding"]
    assert found["coverage"] == "40 of the model's 80 genes (50.0%)"


def test_the_word_none_is_a_class_if_it_is_among_the_classes(cohort, tmp_path):
    labels = cohort.labels.replace("subtype-1", "None")
    cohort.to_frame().assign(label=labels).to_csv(file := tmp_path / "lab.csv")
    assert "None" not in oncodrift.train(file).classes
    for data, given in ((file, None), (cohort, labels)):
        model = oncodrift.train(data, given, classes=sorted(set(labels)))
        assert model.label_counts == labels.value_counts().to_dict()
        assert model.report(data, given).scores["labels"] == 70
