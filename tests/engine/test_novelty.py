import numpy as np

from oncodrift.profiles.profile import Profile
from tests.groups.subtypes import GENES, KNOWN, NEW, markers, trained, values_of


def causes(values):
    model = trained().model
    return [model.assess(Profile(own, "lab")).cause for own in values]


def test_one_sample_of_a_subtype_never_learned_is_not_called():
    assert None not in causes(values_of(NEW * 30))


def test_a_confident_sample_that_lacks_much_of_its_markers_may_be_new():
    values = values_of("A" * 30)
    values[:, markers("A")] -= 1.2
    assert causes(values).count("may_be_new") >= 27
    call = trained().model.classify(Profile(values[0], "lab"))
    assert (call.top, call.status) == ("A", "unclassified")
    assert "may be of a new subtype" in call.reason


def test_most_noisier_libraries_of_known_subtypes_are_not_taken_for_new():
    values = values_of(KNOWN * 30, seed=1)
    values += np.random.default_rng(0).normal(0, 0.25, values.shape).astype(np.float32)
    assert causes(values).count("may_be_new") <= len(values) / 5


def test_genes_that_a_panel_lacks_are_no_misfit():
    values = values_of(KNOWN * 30, seed=1)
    values[:, np.arange(len(GENES)) % 4 > 0] = np.nan
    assert causes(values).count("may_be_new") <= 5
