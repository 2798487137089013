import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from oncodrift.errors import InputError
from oncodrift.profiles.reading import ReadOptions, from_frame, read_cohort


def labels(cohort):
    return [sample.label for sample in cohort.samples]


@pytest.mark.parametrize("heading", ["", '""', "Unnamed: 0", "X", "#", "No.", "index", "Row ID"])
@pytest.mark.parametrize("start", [0, 1])
def test_row_numbers_are_not_the_ids(described, heading, start):
    rows = "".join(f"{n},{i},c{i}\n" for n, i in enumerate([3, 1, 4, 2], start))
    cohort = described(f"{heading},record_id,label\n{rows}", "1,2,3,4")
    assert labels(cohort) == ["c1", "c2", "c3", "c4"]
    assert not cohort.samples[0].covariates


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("ID,tube_id,label\n1,3,c\n2,1,a\n3,2,b\n", "both ID and tube_id could hold"),
        ("sample,tube,label\n1,3,c\n2,1,a\n3,2,b\n", "both sample and tube could hold"),
        (",tube,label\n1,3,c\n2,1,a\n3,2,b\n", "may be row numbers"),
        (",patient,label\n1,P3,c\n2,P1,a\n3,P2,b\n", "may be row numbers"),
        ("ID,sample,label\n1,S3,c\n2,S1,a\n3,S2,b\n", "which may be row numbers"),
        ("id,label\n0,a\n1,b\n2,c\n", "may be another numbering"),
    ],
)
def test_a_doubtful_join_is_refused_with_the_option(described, sheet, cause):
    with pytest.raises(InputError, match=f"{cause}.*--sample-column"):
        described(sheet, "1,2,3")


def test_the_option_or_the_heading_sample_id_settles_the_join(described):
    sheet = "ID,tube,label\n1,3,c\n2,1,a\n3,2,b\n"
    assert labels(described(sheet, "1,2,3", sample_column="tube")) == list("abc")
    assert labels(described(sheet.replace("tube", "sample_id"), "1,2,3")) == list("abc")
    unnamed = ",label\n1,a\n2,b\n3,c\n"
    assert labels(described(unnamed, "1,2,3", sample_column="column 1")) == list("abc")


def test_a_row_of_groups_above_and_a_total_below_do_not_change_the_join(described):
    sheet = "Ids,,Results\nNo,record_id,subtype\n1,3,c\n2,1,a\n3,2,b\nTotal,,\n"
    assert labels(described(sheet, "1,2,3")) == list("abc")


def test_ages_and_grades_are_never_the_ids(described):
    with pytest.raises(InputError, match="matches no sample"):
        described("patient,age,grade,label\nP1,52,3,a\nP2,50,1,b\n", "50,52,1,3")


def test_a_samples_own_column_outranks_that_of_its_pair(described):
    sheet = "paired_with,sample,label\nB,A,tumour\nA,B,normal\n"
    assert labels(described(sheet, "A,B")) == ["tumour", "normal"]
    with pytest.raises(InputError, match="both left and right could hold"):
        described(sheet.replace("paired_with,sample", "left,right"), "A,B")


@pytest.mark.parametrize("first", ["", "ID", "No"])
def test_row_numbers_are_not_the_ids_of_a_matrix(read, first):
    cohort = read(f"{first},label,sample,ESR1,PGR\n1,a,3,1,2\n2,b,1,3,4\n3,c,2,5,6\n")
    assert cohort.labels.to_dict() == {"3": "a", "1": "b", "2": "c"}
    assert cohort.genes == ("ESR1", "PGR")


@seed(14)
@settings(max_examples=150, deadline=None)
@given(
    ids=st.sampled_from([range(1, 9), range(8), range(3, 11), [f"T{i}" for i in range(8)]]),
    heading=st.sampled_from(["sample_id", "sample", "record_id", "patient_id", "ID", "tube"]),
    rows=st.permutations(range(8)),
    columns=st.permutations(range(5)),
    row_numbers=st.sampled_from([None, "", "X", "ID", "No"]),
    start=st.sampled_from([0, 1]),
    numbered_before_sorting=st.booleans(),
    in_memory=st.booleans(),
)
def test_no_order_of_rows_or_columns_changes_a_label(
    tmp_path_factory,
    ids,
    heading,
    rows,
    columns,
    row_numbers,
    start,
    numbered_before_sorting,
    in_memory,
):
    ids = list(map(str, ids))
    truth = {given: f"class {given}" for given in ids}
    sheet = pd.DataFrame({heading: ids, "label": list(truth.values())})
    sheet = sheet.assign(grade=[3, 1, 2] * 2 + [4, 5], age=range(9, 1, -1)).iloc[rows]
    numbers = row_numbers not in (None, heading)
    if numbers:
        sheet[row_numbers] = np.array(rows if numbered_before_sorting else range(8)) + start
    sheet = sheet.iloc[:, [at for at in columns if at < sheet.shape[1]]]
    matrix = pd.DataFrame(1.0, ["ESR1", "PGR"], ids)
    path = tmp_path_factory.getbasetemp() / "order.csv"
    sheet.to_csv(path, index=False)

    def read(**options):
        if in_memory:
            return from_frame(matrix, sheet, ReadOptions(**options)).labels.to_dict()
        return from_frame(matrix, options=ReadOptions(samples=path, **options)).labels.to_dict()

    # Only numbers under a heading that marks no id, or beside others under one, leave doubt.
    doubtful = ids[0].isdigit() and (heading == "tube" or (numbers and row_numbers == "ID"))
    try:
        found = read()
    except InputError as error:
        found = (
            read(sample_column=heading) if doubtful and "--sample-column" in str(error) else error
        )
    assert found == truth


def test_a_sheet_may_know_the_samples_by_another_column_of_the_matrix(read, write):
    matrix = ",RunID,ModelID,ESR1,PGR\n0,r1,M2,1,2\n1,r2,M1,3,4\n2,r3,M1,5,6\n"
    cohort = read(matrix, samples=write("models.csv", "ModelID,label\nM1,a\nM2,b\n"))
    assert cohort.labels.to_dict() == {"r1": "b", "r2": "a", "r3": "a"}


def test_rows_of_one_case_are_merged_where_they_agree(described):
    sheet = "case_id,label,treatment,age\nA,x,drug,50\nA,x,rays,NA\nB,y,drug,60\nB,y,drug,60\n"
    first, second = (cohort := described(sheet, "A,B")).samples
    assert (first.label, first.covariates) == ("x", {"age": 50})
    assert second.covariates == {"treatment": "drug", "age": 60}
    assert cohort.notes[-1].endswith("1 (treatment)")


TUMOUR, NORMAL = "TCGA-AB-0001-01A", "TCGA-AB-0001-11A"


@pytest.mark.parametrize("ids", [f"{NORMAL},{TUMOUR}", f"{NORMAL},{TUMOUR}".replace("-", ".")])
@pytest.mark.parametrize(
    ("rows", "label"),
    [
        (["TCGA-AB-0001,LumA"], None),
        (["tcga-ab-0001,LumA"], None),
        ([f"{TUMOUR},LumA", f"{NORMAL},LumA"], None),
        ([f"{TUMOUR[:-1]},LumA", f"{NORMAL[:-1]},Normal"], "Normal"),
        ([f"{TUMOUR}-11R,LumA", f"{NORMAL}-11R,adjacent"], "adjacent"),
    ],
)
def test_normal_tissue_takes_neither_label_nor_outcome_from_the_tumour(described, ids, rows, label):
    sheet = "barcode,label,time,event\n" + "".join(f"{row},20,1\n" for row in rows)
    normal, tumour = (cohort := described(sheet, ids)).samples
    assert (normal.label, normal.time, normal.event) == (label, None, None)
    assert (tumour.label, tumour.time, tumour.event) == ("LumA", 20, True)
    assert normal.patient_id == tumour.patient_id == "TCGA-AB-0001"
    assert "normal tissue" in cohort.notes[-1]


def test_a_tumour_never_takes_the_row_of_its_normal_tissue(described):
    sheet = f"sample,patient,label\n{NORMAL},TCGA-AB-0001,Normal\n"
    sheet += "TCGA-AB-0002-01A,TCGA-AB-0002,LumB\n"
    assert labels(described(sheet, f"{TUMOUR},TCGA-AB-0002-01A")) == [None, "LumB"]
    with pytest.raises(InputError, match="--sample-column"):
        described(sheet, TUMOUR)


def test_a_gdc_sheets_barcode_gives_the_patient_of_a_file(write, tmp_path):
    for name in "a1", "b2":
        write(f"{name}/{name}.htseq.counts", "ESR1\t5\n")
    rows = f"a1.htseq.counts\t{TUMOUR}\tBRCA\nb2.htseq.counts\t{NORMAL}\tBRCA\n"
    write("gdc_sample_sheet.tsv", "File Name\tSample ID\tlabel\n" + rows)
    found = [(s.label, s.patient_id) for s in read_cohort(tmp_path).samples]
    assert found == [("BRCA", "TCGA-AB-0001"), (None, "TCGA-AB-0001")]


def series(*rows, values=""):
    lines = [
        '!Series_title\t"Counts, by title"',
        '!Sample_title\t"A"\t"B"',
        '!Sample_geo_accession\t"GSM1"\t"GSM2"',
        *(f'!Sample_characteristics_{channel}\t"{a}"\t"{b}"' for channel, a, b in rows),
        f'!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n{values}!series_matrix_table_end\n',
    ]
    return "\n".join(lines)


SUBTYPES, POOL = ("subtype: Basal", "subtype: LumA"), ("subtype: pool", "subtype: pool")


@pytest.mark.parametrize("ids", ["GSM2,GSM1", "B,A", "b.bam,a.bam"])
def test_a_series_matrix_is_the_sheet_of_its_counts(read, write, tmp_path, ids):
    sheet = write("GSE1_series_matrix.txt", series(("ch1", *SUBTYPES)))
    assert labels(read(f"gene,{ids}\nESR1,1,2\n", samples=sheet)) == ["LumA", "Basal"]
    assert labels(read_cohort(tmp_path)) == ["LumA", "Basal"]
    with pytest.raises(InputError, match=r"without values.*--samples"):
        read_cohort(sheet)


@pytest.mark.parametrize(("tumour", "pool"), [("ch1", "ch2"), ("ch2", "ch1")])
def test_the_reference_channel_does_not_label_the_samples(read, tumour, pool):
    cohort = read(series(*sorted([(tumour, *SUBTYPES), (pool, *POOL)]), values="ESR1\t1\t2\n"))
    assert labels(cohort) == ["Basal", "LumA"]
    assert cohort.samples[0].covariates[f"subtype_{pool}"] == "pool"


def test_channels_that_both_vary_are_left_to_the_user(read):
    rows = ("ch1", SUBTYPES[0], POOL[0]), ("ch2", POOL[0], SUBTYPES[1])
    cohort = read(series(*rows, values="ESR1\t1\t2\n"))
    assert labels(cohort) == [None, None]
    assert "subtype_ch1, subtype_ch2" in cohort.notes[0]
