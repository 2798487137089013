import pandas as pd
import pytest

from oncodrift.errors import InputError
from oncodrift.profiles.reading import (
    DEMO,
    ReadOptions,
    from_anndata,
    from_frame,
    read_cohort,
    read_data,
    read_genes,
    read_path,
)

FRAME = pd.DataFrame({"S1": [9.0, 2.0], "S2": [3.0, 8.0]}, index=["ESR1", "PGR"])


def test_a_cohort_gives_its_values_and_labels_by_sample_id():
    cohort = from_frame(FRAME, pd.DataFrame({"sample_id": ["S2"], "label": ["Basal"]}))
    frame = cohort.to_frame()
    assert frame.to_dict("index") == FRAME.to_dict()
    assert cohort.labels.dropna().to_dict() == {"S2": "Basal"}
    assert cohort.labels.index.equals(frame.index)
    frame.iloc[0, 0] = 0
    assert cohort.values[0, 0] == 9
    assert from_frame(frame).genes == cohort.genes


def test_files_may_be_named_by_text(write):
    options = ReadOptions(
        samples=str(write("sheet.csv", "sample_id,label\nS1,LumA\n")),
        gene_map=str(write("map.csv", "probe,symbol\n1_at,ESR1\n")),
        lengths=str(write("lengths.csv", "gene,length\nESR1,900\n")),
    )
    result = read_path(str(write("lab.csv", "probe,S1\n1_at,5\n")), options)
    assert (result.cohort.genes, result.cohort.lengths.tolist()) == (("ESR1",), [900])
    assert result.cohort.labels.tolist() == ["LumA"]
    assert len(repr(result)) < 200


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: read_cohort(None), "path must name a file"),
        (lambda: read_cohort(""), "path must name a file"),
        (lambda: read_cohort("a" * 5000), "too long|no such file"),
        (lambda: read_cohort(FRAME), "not be a DataFrame"),
        (lambda: read_path(DEMO, {"units": "tpm"}), "must be a ReadOptions"),
        (lambda: read_genes(["ESR1"]), "not be a list"),
        (lambda: from_frame(FRAME.to_numpy()), "frame must be a DataFrame"),
        (lambda: from_frame(FRAME, ["LumA", "Basal"]), "sheet must be a DataFrame"),
        (lambda: from_frame(FRAME, pd.DataFrame()), "sheet is empty"),
        (lambda: from_frame(FRAME, name=7), "name must be text"),
        (lambda: from_anndata(FRAME), "must be an AnnData"),
        (lambda: ReadOptions(genes_in="row"), "one of rows, columns, not 'row'"),
        (lambda: ReadOptions(samples=FRAME), "samples must name a file"),
        (lambda: ReadOptions(label_column=2), "label_column must be text"),
        (lambda: ReadOptions(expressed_in=75), "a share from 0 to 1"),
        (lambda: ReadOptions(log_tpm="no"), "True or False"),
    ],
)
def test_wrong_arguments_are_input_errors(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_cohorts_own_sheet_gives_its_samples_back():
    cohort = read_cohort(DEMO)
    assert from_frame(cohort.to_frame(), cohort.sheet).samples == cohort.samples


def test_samples_are_chosen_by_slice_mask_position_or_id():
    cohort = from_frame(FRAME)
    mask = pd.Series({"S2": True, "S1": False})
    for rows in slice(1, None), [False, True], mask, [1], -1, ["S2"], "S2", pd.Index(["S2"]):
        assert cohort[rows].to_frame().to_dict("index") == {"S2": {"ESR1": 3, "PGR": 8}}
    for rows in [True], [2], ["S3"], [0, 0], slice(0), None, 0.5:
        with pytest.raises(InputError):
            cohort[rows]


def test_a_sheet_in_memory_describes_a_file_or_a_cohort():
    sheet = pd.DataFrame({"label": ["new"]}, [read_cohort(DEMO).samples[0].sample_id])
    for data in DEMO, read_cohort(DEMO):
        assert read_data(data, sheet=sheet).cohort.labels.dropna().tolist() == ["new"]
