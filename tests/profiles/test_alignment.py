from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from oncodrift.errors import InputError
from oncodrift.profiles.alignment import KEPT_PLANS, GeneIndex, resolve, shared_genes
from oncodrift.profiles.cohort import Cohort

GENES = ["ESR1", "PGR", "NDC80", "my_probe"]
MEANINGS = {"ESR1": "ESR1", "2099": "ESR1", "pgr": "PGR", "KNTC2": "NDC80", "MY_PROBE": "my_probe"}


@given(st.lists(st.tuples(st.sampled_from([*MEANINGS, "AR"]), st.floats(width=32))))
def test_each_gene_gets_its_highest_value_as_pandas_finds_it(pairs):
    ids, values = zip(("pgr", 1.0), *pairs, strict=True)
    expected = pd.Series(values, [MEANINGS.get(i, i) for i in ids]).groupby(level=0).max()
    index = GeneIndex(GENES)
    assert_array_equal(index.align(ids, values), expected.reindex(GENES))
    assert_array_equal(index.align(ids, [values, values])[1], expected.reindex(GENES))


def test_missing_and_empty_genes_are_not_read_as_zero():
    aligned = GeneIndex(GENES).align(["PGR", "ESR1"], [0, None])
    assert aligned.dtype == np.float32
    assert_array_equal(aligned, [np.nan, 0, np.nan, np.nan])


def test_a_list_of_other_ids_is_matched_by_gene():
    index = GeneIndex(["ENSG00000091831.5", "KNTC2"])
    assert index.locate(["NDC80", "AR", "esr1"]).tolist() == [1, -1, 0]


def test_no_matching_id_shows_some_from_each_side():
    with pytest.raises(InputError, match=r"\(1000_at, 1001_at\) is among the model's \(ESR1, PGR"):
        GeneIndex(GENES).align(["1000_at", "1001_at"], [1, 2])


def test_ids_and_values_must_pair_up():
    with pytest.raises(InputError, match="1 values for 2 gene ids"):
        GeneIndex(GENES).align(["ESR1", "PGR"], [1])


def test_threads_with_many_id_lists_get_right_answers_from_a_bounded_cache():
    index = GeneIndex(GENES)

    def pgr(turn):
        before = turn % 40
        return index.align(["x"] * before + ["PGR"], [0] * before + [turn])[1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pgr, range(400))) == list(range(400))
    assert len(index._plans) == KEPT_PLANS


def test_a_new_gene_list_has_current_symbols_once():
    assert resolve(["2099", "KNTC2", "esr1", "1-Mar", "my_x", "MY_X"]) == ("ESR1", "NDC80", "my_x")


def test_shared_genes_keep_the_first_order_and_must_exist():
    def cohort(*genes):
        return Cohort("lab", genes, (), np.empty((0, len(genes)), np.float32))

    assert shared_genes([cohort("PGR", "AR", "ESR1"), cohort("ESR1", "PGR")]) == ("PGR", "ESR1")
    with pytest.raises(InputError, match=r"lab \(1000_at\) shares no gene .*\(PGR\)"):
        shared_genes([cohort("PGR"), cohort("1000_at")])


@pytest.mark.parametrize("ids", [None, "ESR1", np.ones(2)])
def test_what_is_no_list_of_names_is_refused(ids):
    with pytest.raises(InputError, match=r"names|text"):
        GeneIndex(ids)
    with pytest.raises(InputError, match=r"names|text"):
        GeneIndex(GENES).align(ids, [1, 2])
    with pytest.raises(InputError, match="numbers"):
        GeneIndex(GENES).align(["ESR1"], "high")
