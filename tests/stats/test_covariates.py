import numpy as np
import pandas as pd
from scipy.stats import zscore

from oncodrift.stats.covariates import MAX_LEVELS, encode, known_covariates, terms_of


def rows_of(name, values):
    return [known_covariates({name: value}) for value in values]


def test_a_category_is_encoded_as_pandas_does_in_any_letter_case():
    rows = rows_of("Stage", ["II", "i", " I", "III", "ii"])
    expected = pd.get_dummies(["ii", "i", "i", "iii", "ii"])
    np.testing.assert_array_equal(encode(terms_of("STAGE", rows), rows), expected)


def test_a_word_or_nan_among_numbers_counts_as_the_average():
    ages = [30.0, 45.0, 80.0]
    rows = rows_of("age", [*ages, "unknown", np.nan])
    terms = [term.standardised(rows, limit=4) for term in terms_of("age", rows)]
    np.testing.assert_allclose(encode(terms, rows)[:, 0], [*zscore(ages), 0, 0])
    assert encode(terms, rows_of("age", [650.0])).item() == 4


def test_a_column_of_ids_gives_a_bounded_number_of_terms():
    assert len(terms_of("id", rows_of("id", map(str, range(500))))) == MAX_LEVELS
