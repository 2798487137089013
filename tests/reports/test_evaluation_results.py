import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from oncodrift.ensemble.ranball import RanBALL
from oncodrift.evaluation.crossvalidation import HeldOut, cross_validation, hold_out
from oncodrift.reports.evaluation_files import write_files
from oncodrift.reports.evaluation_results import judge
from tests.planted import cohort_of, planted


def test_the_reported_means_follow_from_the_file_of_repeats(tmp_path):
    values, codes, _ = planted([30, 20, 10], effect=0.6)
    trial = cross_validation(cohort_of(values, codes), folds=3, repeats=3, seed=0)
    write_files(tmp_path, trial, {"ranball": judge(trial, hold_out(RanBALL(), trial), 0)}, None, 0)
    reported = json.loads((tmp_path / "summary.json").read_text())["models"]["ranball"]
    rows = pd.read_csv(tmp_path / "repeats.csv")
    assert (rows.top == rows.label).groupby(rows["repeat"]).mean().nunique() > 1
    assert reported["metrics"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(rows.label, rows.top),
            "balanced_accuracy": metrics.balanced_accuracy_score(rows.label, rows.top),
            "macro_f1": metrics.f1_score(rows.label, rows.top, average="macro"),
            "mcc": metrics.matthews_corrcoef(rows.label, rows.top),
        }
    )
    areas = [metrics.roc_auc_score(r.label == "c0", r.p_c0) for _, r in rows.groupby("repeat")]
    assert reported["by_class"]["c0"]["auc"]["value"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize(("others", "status"), [(0.99, "called"), (0.86, "ambiguous")])
def test_a_status_follows_the_streams_rule(others, status):
    values, codes, _ = planted([20, 20])
    trial = cross_validation(cohort_of(values, codes), folds=2, repeats=1, seed=0)
    probabilities = np.tile([others, 1 - others], (1, 40, 1))
    probabilities[0, :2] = [[0.85, 0.15], [0.79, 0.21]]
    calls = judge(trial, HeldOut(probabilities, {}, 0, 0), 0).calls
    assert [call.status for call in calls[:2]] == [status, "ambiguous"]
    assert calls[1].reason == "both c0 and c1 fit"
