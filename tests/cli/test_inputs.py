import dataclasses
import subprocess
import sys

import pytest

from oncodrift.api.data import read_all
from oncodrift.cli.inputs import InputOptions
from oncodrift.errors import InputError
from oncodrift.profiles.reading import DEMO, ReadOptions


@pytest.fixture
def labs(tmp_path):
    for name, label in ("east", "LumA"), ("west", "LUMA"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "expression.csv").write_text("gene,S1\nESR1,1\n1-Mar,2\n")
        (tmp_path / name / "samples.csv").write_text(f"sample_id,label\nS1,{label}\n")
    return [tmp_path / "east", tmp_path / "west"]


def test_labs_whose_ids_collide_need_a_prefix_and_then_share_their_classes(labs, caplog):
    with pytest.raises(InputError, match=r"duplicate sample id: S1.*--id-prefix"):
        read_all(labs, {})
    cohorts = read_all(labs, {"id_prefix": "{source}-"})
    samples = [(s.sample_id, s.label) for cohort in cohorts for s in cohort.samples]
    assert samples == [("east-S1", "LumA"), ("west-S1", "LumA")]
    assert "west: spreadsheet dates that name no single gene" in caplog.text


def test_every_reading_option_is_on_the_command_line():
    names = [{field.name for field in dataclasses.fields(c)} for c in (ReadOptions, InputOptions)]
    assert names[0] ^ names[1] == {"model_genes", "model_units", "model_classes"}


def test_the_options_load_without_numpy():
    code = "import sys, oncodrift.cli.inputs; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_inspect_says_what_was_understood(oncodrift):
    lines = [" ".join(line.split()) for line in oncodrift("inspect", DEMO).out.splitlines()]
    assert lines[:3] == [
        "format CSV matrix",
        "orientation genes in columns",
        "id type symbol 5,000",
    ]
    assert "outcomes 88, with 64 events" in lines


def test_inspect_reports_how_much_of_a_model_a_file_covers(oncodrift, tmp_path):
    rows = "".join(f"S{i},{'ab'[i % 2]},{i % 2 * 9},5,{i},1\n" for i in range(12))
    (tmp_path / "lab.csv").write_text("sample_id,label,ESR1,PGR,NDC80,AR\n" + rows)
    (tmp_path / "new.txt").write_text("2099\t1\nKNTC2\t2\nTP53\t3\n")
    oncodrift("train", tmp_path / "lab.csv", "--state", tmp_path / "state")
    out = oncodrift("inspect", tmp_path / "new.txt", "--state", tmp_path / "state").out
    assert "2 of the model's 4 genes (50.0%)" in out
    assert "not here: 2 (PGR, AR)" in out


@pytest.mark.parametrize("option", [[], ["--samples"], ["--gene-map"], ["--lengths"]])
def test_a_missing_file_is_one_message(oncodrift, labs, option):
    before = [labs[0], *option] if option else []
    error = oncodrift("inspect", *before, "absent.csv", status=2).err
    assert error.lower().startswith("oncodrift: absent.csv: no such file")
    assert error.count("\n") == 1


def test_inspect_shows_the_join_and_what_the_outcome_means(oncodrift, tmp_path):
    (tmp_path / "lab.csv").write_text("gene,A,B,junk,trash\nESR1,1,2,?!,?!\n")
    (tmp_path / "sheet.csv").write_text("tube,label,fu,censored\nB,LumA,900,1\nA,Basal,61,0\n")
    out = oncodrift(
        *("inspect", tmp_path / "lab.csv", "--samples", tmp_path / "sheet.csv"),
        *("--time-column", "fu", "--time-unit", "days", "--event-column", "censored"),
        *("--event-value", "0", "--drop-column", "junk", "--drop-column", "tr*"),
    ).out
    for line in (
        "2 of 2 samples, by column tube",
        "A: Basal, event at 2.0 months",
        "B: LumA, censored at 29.6 months",
        "event is 0 in column censored; time is column fu, in days: 61 to 900 days",
    ):
        assert line in out
