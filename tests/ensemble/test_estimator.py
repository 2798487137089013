"""The estimators as a user of pandas and scikit-learn meets them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV

from oncodrift.ensemble.centroid import Centroid
from oncodrift.ensemble.enhanced_svm import EnhancedSVM
from oncodrift.ensemble.lvtrees import LVTrees
from oncodrift.ensemble.ranball import RanBALL
from oncodrift.errors import InputError
from oncodrift.profiles.ranks import score_rows
from tests.planted import planted

LOGS, CODES, TRUTH = planted([30, 20, 20], genes=100)
GENES = ["ESR1", "NDC80", *(f"G{gene}" for gene in range(2, 100))]
TABLE = pd.DataFrame(LOGS, [f"S{row}" for row in range(70)], GENES)
LABELS = pd.Series(np.array(["a", "b", "c"])[CODES], TABLE.index)


@pytest.fixture(scope="module", params=[RanBALL, Centroid, LVTrees, EnhancedSVM])
def model(request):
    return request.param().fit(TABLE, LABELS)


def test_columns_are_matched_by_name_in_any_order_and_under_any_id(model):
    other = TABLE.rename(columns={"ESR1": "ENSG00000091831", "NDC80": "KNTC2", "G2": "g2"})
    other = other.iloc[:, ::-1].assign(note="a column that is no gene")
    assert model.feature_names_in_.tolist() == GENES
    assert_array_equal(model.predict_proba(other), model.predict_proba(TABLE))


def test_an_absent_column_is_a_gene_not_measured(model):
    gaps = TABLE.assign(G5=np.nan, ESR1=np.nan)
    assert_array_equal(model.predict_proba(gaps.dropna(axis=1)), model.predict_proba(gaps))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.T, "give samples as rows"),
        (TABLE.iloc[:, :30], "only 30 of the 100 training genes"),
        (TABLE.assign(G5="high"), "could not convert"),
        (TABLE.assign(G5=np.inf), "infinity"),
        (TABLE[:0], "0 sample"),
    ],
)
def test_a_table_that_cannot_be_classified_is_refused(model, table, cause):
    with pytest.raises(InputError, match=cause):
        model.predict(table)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((TABLE, LABELS.mask(CODES == 1)), "20 labels are None or NaN"),
        ((TABLE, LABELS[::-1]), "not in the order of the rows"),
        ((TABLE.iloc[:, :9], ["a"] * 70), "one class"),
        ((TABLE, CODES[:9]), "inconsistent numbers"),
        ((TABLE, CODES + 0.5), "continuous"),
        ((TABLE, None), "requires y"),
        (("cohort.csv", CODES), "cohort.csv"),
        ((object(), CODES), "object"),
        ((TABLE, CODES, TABLE), "a cohort's .samples"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(model, arguments, cause):
    before = model.predict(TABLE)
    with pytest.raises(InputError, match=cause):
        model.fit(*arguments)
    assert_array_equal(model.predict(TABLE), before)


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (RanBALL, "members", 0),
        (RanBALL, "genes", ["ESR1"]),
        (RanBALL, "random_state", "x"),
        (RanBALL, "ranks", "no"),
        (Centroid, "adjust_batches", "no"),
        (Centroid, "correlation", -1),
        (Centroid, "covariates", "age"),
        (LVTrees, "trees", 2.5),
        (LVTrees, "random_state", -1),
        (EnhancedSVM, "correlation", None),
    ],
)
def test_a_wrong_parameter_is_named(estimator, name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        estimator(**{name: value}).fit(TABLE, LABELS)


def test_a_grid_of_numpy_integers_can_be_searched():
    search = GridSearchCV(Centroid(), {"genes": np.array([1, 20])}, cv=2, error_score="raise")
    assert search.fit(TABLE, LABELS).best_params_ == {"genes": 20}


def test_coefficients_give_the_probabilities_back():
    model = EnhancedSVM().fit(LOGS, CODES)
    scores = score_rows(LOGS) @ model.coef_.T + model.intercept_
    assert_allclose(softmax(scores, axis=1), model.predict_proba(LOGS), atol=1e-5)
    pair = EnhancedSVM().fit(LOGS, CODES == 0)
    odds = score_rows(LOGS) @ pair.coef_[0] + pair.intercept_
    assert_allclose(expit(odds), pair.predict_proba(LOGS)[:, 1], atol=1e-5)


def test_coefficients_select_the_planted_genes():
    assert not hasattr(RanBALL(), "coef_")
    chosen = SelectFromModel(RanBALL(), max_features=10).fit(TABLE, LABELS).get_feature_names_out()
    assert set(chosen) <= set(TABLE.columns[TRUTH.any(axis=0)])
