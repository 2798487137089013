"""The review list as a spreadsheet that comes back with decisions."""

import io

import pandas as pd
import pytest

import oncodrift as api
from oncodrift.errors import InputError

IDS = ["007", "=1+1", "S3", "S4"]


@pytest.fixture
def state(tmp_path):
    """An untrained stream, which calls none of its four samples."""
    frame = api.simulate(samples=4, genes=50).to_frame().set_axis(IDS)
    api.replay(
        frame.assign(run=["r1", "r1", "r2", "r2"]), state=tmp_path / "state", genes_in="columns"
    )
    return tmp_path / "state"


@pytest.mark.parametrize("separator", [",", ";"])
def test_an_export_that_is_filled_in_is_recorded_once(oncodrift, state, tmp_path, separator):
    printed = oncodrift("review", "--state", state, "--only-run", "r1").out
    table = pd.read_csv(io.StringIO(printed), dtype=str).sort_values("sample_id")
    table = table.assign(Action=["Dismiss", "relabel"], Reviewer="AB", label=[None, "LumA"])
    table.to_csv(file := tmp_path / "done.csv", sep=separator, index=False)
    for new in (2, 0):
        done = oncodrift("review", "--state", state, "--record", file)
        assert f"Recorded {new} new decisions" in done.err
        assert sorted(pd.read_csv(io.StringIO(done.out))["sample_id"]) == IDS[2:]
    reviewed = api.review(state, reason="reviewed").set_index("sample_id")
    assert reviewed["last_action"].to_dict() == {"007": "relabel", "=1+1": "dismiss"}
    assert reviewed["label"].dropna().to_dict() == {"007": "LumA"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"action": "confirm"}, "'S4'.*no most probable subtype"),
        ({"reviewer": ""}, "'S4'.*reviewer is missing"),
        ({"sample_id": "S5"}, "no profile of 'S5'"),
    ],
)
def test_one_bad_row_keeps_all_from_being_recorded(state, change, words):
    sound = {"sample_id": "S3", "action": "relabel", "reviewer": "AB", "label": "LumA"}
    bad = {"sample_id": "S4", "action": "dismiss", "reviewer": "AB"} | change
    with pytest.raises(InputError, match=words):
        api.record_reviews(state, pd.DataFrame([sound, bad]))
    assert (len(api.review(state)), api.load(state).classes) == (4, ())
