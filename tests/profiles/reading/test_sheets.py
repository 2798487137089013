import datetime

import pandas as pd
import pytest

from oncodrift.errors import InputError
from oncodrift.profiles.cohort import Sample

SHEET = (
    "sample_id,label,source,patient_id,run,date,time,event,age,er\n"
    "B,Basal,,P2,,,,,,\n"
    "007,LumA,site,01,R1,2021-03-25,12.5,1,61.5,Positive\n"
)
DAY, COVARIATES = datetime.date(2021, 3, 25), {"age": 61.5, "er": "Positive"}
EXPECTED = (
    Sample("007", "site", "LumA", "01", "R1", DAY, 12.5, True, COVARIATES),
    Sample("B", "lab", "Basal", "P2"),
)


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        "\ufeff" + SHEET.replace("\n", "\r\n\r\n"),
        SHEET.replace(",", ";").replace(".", ",").replace("2021-03-25", "25.03.2021"),
        "Patients, second batch\n" + SHEET.replace(",", " , "),
        SHEET.replace("sample_id,label", "Sample ID,LABEL").replace(",,,,,,", ",NA,NA,NA,NA,NA,NA"),
        SHEET.removeprefix("sample_id,"),
    ],
)
def test_a_sheet_in_any_row_order_and_style_describes_the_samples(described, sheet):
    assert described(sheet).samples == EXPECTED


def test_a_negative_time_is_named_and_leaves_its_sample_without_outcome(described):
    cohort = described("sample_id,time,event\n007,0,1\nB,-5,1\n")
    assert [(sample.time, sample.event) for sample in cohort.samples] == [(0, True), (None, None)]
    assert any("negative time" in note and "B" in note for note in cohort.notes)


@pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.parquet"])
def test_a_sheet_may_be_a_workbook_or_parquet(read, write, tmp_path, name):
    frame = pd.read_csv(write("s.csv", SHEET), dtype={"patient_id": str}, parse_dates=["date"])
    (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(tmp_path / name, index=False)
    assert read("gene,007,B\nESR1,1,2\n", samples=tmp_path / name).samples == EXPECTED


def test_options_name_the_columns_and_the_source(described):
    cohort = described(
        "n,array,call,fu,dead\n1,B,Her2,2,yes\n",
        sample_column="array",
        label_column="Call",
        time_column="fu",
        event_column="dead",
        time_unit="years",
        source="east",
        id_prefix="{source}/",
    )
    assert cohort.samples[1] == Sample(
        "east/B", "east", "Her2", time=24, event=True, covariates={"n": 1}
    )


def test_what_does_not_match_is_counted_and_named(described):
    cohort = described("sample_id,label\n7,x\nB,y\nC,z\n")
    assert [sample.label for sample in cohort.samples] == [None, "y"]
    assert [note.rpartition(": ")[2] for note in cohort.notes] == ["1 (007)", "2 (7, C)"]


def test_ids_that_r_or_tcga_respelled_still_match(described):
    sheet = "sample_id,label\nMB-1,a\n2b,b\nTCGA-A1-A0SD,c\n"
    cohort = described(sheet, "mb.1,X2b,TCGA-A1-A0SD-01A-11R")
    assert [sample.label for sample in cohort.samples] == ["a", "b", "c"]


def test_a_tcga_barcode_takes_the_row_of_its_longest_start(described):
    sheet = "sample_id,label\nTCGA-A1-A0SD,patient\nTCGA-A1-A0SD-01A,vial\nTCGA-A1-A0SD-06,sample\n"
    cohort = described(sheet, "TCGA-A1-A0SD-01A-11R,TCGA.A1.A0SD.06B,TCGA-A1-A0SD-02,TCGA-A1-A0SE")
    assert [sample.label for sample in cohort.samples] == ["vial", "sample", "patient", None]


def test_spellings_of_a_label_are_one_class(described):
    cohort = described("sample_id,label\nA,LumA\nB,luma \nC,LUMA\nD,NA\nE,\n", "A,B,C,D,E")
    assert [sample.label for sample in cohort.samples] == ["LumA"] * 3 + [None] * 2


@pytest.mark.parametrize(
    ("yes", "no"),
    [("1", "0"), ("1.0", "0.0"), ("TRUE", "false"), ("1:DECEASED", "0:LIVING"), ("Dead", "Alive")],
)
def test_events_have_many_spellings_and_days_become_months(described, yes, no):
    cohort = described(f"sample_id,os_days,event\n007,365.25,{yes}\nB,0,{no}\n")
    assert [(s.time, s.event) for s in cohort.samples] == [(pytest.approx(12), True), (0, False)]


def test_a_dash_is_empty_unless_its_column_has_a_plus(described):
    first, second = described("sample_id,label,sites,er\n007,+,a;b,-\nB,-,c;d,pos\n").samples
    assert (first.label, second.label, first.covariates) == ("+", "-", {"sites": "a;b"})


def test_half_an_outcome_is_none_and_is_reported(described):
    cohort = described("sample_id,label,time,event\n007,x,5,\nB,x,,1\n")
    assert {(s.time, s.event) for s in cohort.samples} == {(None, None)}
    assert cohort.notes[0].endswith("without outcome: 2 (007, B)")


def test_a_date_that_reads_two_ways_needs_its_format(described):
    sheet = "sample_id,date\n007,01/02/2024\n"
    with pytest.raises(InputError, match=r"day first or month first.*--date-format"):
        described(sheet)
    february = datetime.date(2024, 2, 1)
    assert described(sheet, date_format="%d/%m/%Y").samples[0].date == february
    assert described(sheet + "B,25/02/2024\n").samples[0].date == february


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample_id,label\nX,a\nY,b\n", "matches no sample.* has X, Y, and the samples are 007, B"),
        ("sample_id,label\nB,a\nB,b\n", "sheet.csv: duplicate sample id: B"),
        ("sample_id,label,Label\nB,a,b\n", "two columns are called label"),
        ("sample_id,label\nB,Luminal, A\n", "the row of B has more cells"),
        ("sample_id,time,event\nB,5,2\n", "the event of B must be 1 or 0"),
        ("sample_id,time,event\nB,soon,1\n", "the time of B is not a number"),
        ("sample_id,time,event\nB,2400,1\n", "--time-unit days"),
        ("sample_id,date\nB,soon\n", "fit no one known format"),
    ],
)
def test_a_bad_sheet_gets_one_message(described, sheet, message):
    with pytest.raises(InputError, match=message):
        described(sheet)


def test_an_unknown_column_lists_those_that_exist(described):
    with pytest.raises(InputError, match="no column pam50; it has label, source"):
        described(SHEET, label_column="pam50")


def test_a_models_class_may_be_spelled_like_an_empty_cell(described):
    sheet = "sample_id,label\n007,None\nB,NA\n"
    assert [s.label for s in described(sheet).samples] == [None, None]
    assert [s.label for s in described(sheet, model_classes=["none"]).samples] == ["None", None]
