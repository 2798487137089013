import inspect
import pickle
import random
from functools import partial
from itertools import islice

import numpy as np
import pytest
from river import checks

from oncodrift import FDDES, InputError
from oncodrift.engine.settings import Settings
from tests.engine.driving import stream


@pytest.fixture(scope="module")
def samples():
    genes, values, labels = stream(80, 100)
    return [dict(zip(genes, row, strict=True)) for row in values.tolist()], labels


def test_it_is_a_river_classifier_with_any_labels_and_any_order_of_genes(samples):
    named, labels = samples
    model, codes = FDDES(window=20), [int(label[-1]) for label in labels]
    assert model.predict_proba_one(named[0]) == {}
    for sample, code in zip(named[:60], codes, strict=False):
        model.learn_one(sample, code)
    guesses = [model.predict_one(dict(reversed(sample.items()))) for sample in named[60:]]
    assert sum(guess == code for guess, code in zip(guesses, codes[60:], strict=True)) >= 17
    clone = model.clone()
    assert (clone.engine, clone.window) == (None, 20)


def test_it_passes_rivers_checks():
    """Every one of them, on the first samples of its stream. In full they take minutes."""
    random.seed(0)
    model = FDDES(window=10, memory=20)
    for check in checks.yield_checks(model):
        if isinstance(check, partial):
            check.func(model.clone(), list(islice(check.keywords["dataset"], 25)))
        else:
            check(model.clone())


def test_its_signature_has_every_setting():
    assert set(inspect.signature(FDDES).parameters) == set(Settings.__struct_fields__)


@pytest.mark.parametrize("classes", [(), ("None", "subtype-2", "subtype-3", "subtype-4")])
def test_the_word_none_is_a_class_and_the_value_is_no_label(samples, classes):
    named, labels = samples
    labels = ["None" if label == "subtype-1" else label for label in labels]
    model = FDDES(classes=classes)
    for sample, label in zip(named[:60], labels, strict=False):
        model.learn_one(sample, label)
    model.learn_one(named[60], None)
    model.learn_one(named[61], np.nan)
    assert sum(model.engine.label_counts.values()) == 60
    later = [x for x, label in zip(named[62:], labels[62:], strict=True) if label == "None"]
    assert sum(model.predict_one(sample) == "None" for sample in later) > 0.7 * len(later)


def test_genes_that_the_first_sample_lacked_are_learned(samples):
    named, labels = samples
    model = FDDES()
    model.learn_one(dict(islice(named[0].items(), 3)), labels[0])
    for sample, label in zip(named[1:60], labels[1:], strict=False):
        model.learn_one(sample, label)
    assert set(model.engine.genes) == set(named[0])
    assert sum(map(str.__eq__, map(model.predict_one, named[60:]), labels[60:])) >= 16


@pytest.mark.parametrize(
    ("x", "y", "source", "cause"),
    [
        ([1.0, 2.0], "subtype-1", "", "dict from gene"),
        ({}, "subtype-1", "", "not empty"),
        ({"NEW": "high"}, "subtype-1", "", "must be a number"),
        ({"NEW": [1, 2]}, "subtype-1", "", "must be a number"),
        ({"NEW": 1.0}, ["subtype-1"], "", "single value"),
        ({"NEW": 1.0}, "other", "", "not one of the classes"),
        ({"NEW": 1.0}, "subtype-1", 3, "source must be text"),
    ],
)
def test_wrong_input_is_refused_before_anything_changes(samples, x, y, source, cause):
    model = FDDES(classes=["subtype-1"])
    for _ in range(2):
        before = pickle.dumps(model)
        with pytest.raises(InputError, match=cause):
            model.learn_one(x, y, source)
        assert pickle.dumps(model) == before
        model.learn_one(samples[0][0], "subtype-1")


@pytest.mark.parametrize("wrong", [{"window": 3}, {"kb": "forest"}, {"panel": "pam"}, {"risk": 1}])
def test_a_wrong_setting_is_refused_at_once(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        FDDES(**wrong)
