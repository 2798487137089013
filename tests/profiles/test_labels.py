import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.profiles.labels import class_key, label_key

CLASSES = [
    ["LumA", "Lum A", "lum-a", "LUM_A", "Lum.A", "Lum\u00a0A", "Lum \u2013 A"],
    ["HER2-enriched", "Her2 enriched", "HER2_Enriched"],
    ["BCR-ABL1", "BCR_ABL1"],
    ["BCR-ABL1-like", "BCR-ABL1 like"],
    ["CMS1", "CMS 1", "cms-1"],
    ["ER"],
    ["ER+", "er +"],
    ["ER-", "ER\u2212", "ER -"],
    ["ER-/PR+", "ER- / PR+"],
    ["ER/PR+"],
    ["ER+/PR-"],
    ["ER-PR+", "ER- PR+"],
    ["ER PR+"],
    ["ER-PR-", "er- pr-"],
    ["1"],
    ["-1"],
    ["12"],
    ["1.2"],
    ["1-2"],
    ["1 2", "1_2"],
    ["\u03b1"],
    ["\u03b2"],
    ["+"],
    ["-"],
]


@pytest.mark.parametrize("spellings", CLASSES)
def test_the_spellings_of_a_class_are_one(spellings):
    assert len({label_key(spelling) for spelling in spellings}) == 1


def test_signs_and_breaks_between_digits_keep_classes_apart():
    for one, other in itertools.combinations(CLASSES, 2):
        assert None is not label_key(one[0]) != label_key(other[0])


def test_a_word_for_missing_is_a_class_only_among_the_classes():
    assert [label_key(word) for word in ("None", " NA", "", None)] == [None] * 4
    assert [label_key(word, ["None"]) for word in ("none", "NA", "")] == ["none", None, None]


@given(st.text("aB1 -_.+/", max_size=8))
def test_case_and_outer_spaces_never_count(name):
    assert class_key(f" {name.swapcase()}  ") == class_key(name)
