"""The journal keeps every gene, and the model takes in those that labelled profiles bring."""

from dataclasses import replace

import numpy as np
import pytest

from oncodrift.errors import InputError
from oncodrift.store.entries import Details
from oncodrift.stream.messages import Arrival, LabelMessage
from oncodrift.stream.refusals import Conflict
from oncodrift.stream.state import open_state
from tests.streams import cohort, feed, messages, start

ARRIVALS, GENES = messages()[::2], cohort().genes
EXAMPLE = Arrival("S1", Details(source="lab-a"), ("ESR1", "PGR"), np.float32([9.1, np.nan]), "LumA")


def cut(arrival, genes, **changes):
    return replace(arrival, ids=arrival.ids[:genes], values=arrival.values[:genes], **changes)


def accuracy(answers):
    tops = [answer.top for answer in answers if hasattr(answer, "top")]
    return np.mean([top == a.label for top, a in zip(tops, ARRIVALS, strict=True)][30:])


@pytest.fixture
def state(tmp_path):
    with open_state(tmp_path / "state") as state:
        start(state)
        yield state


@pytest.mark.parametrize("label_delay", [0, 3])
@pytest.mark.parametrize(
    "trial", [EXAMPLE, replace(EXAMPLE, label=None), cut(ARRIVALS[0], 5, sample_id="S1")]
)
def test_a_trial_profile_costs_the_real_ones_nothing(state, trial, label_delay):
    feed(state, [trial])
    answers = feed(state, messages(label_delay))
    assert set(state.engine.model.genes) >= set(GENES)
    assert accuracy(answers) > 0.9
    assert sum(getattr(answer, "status", "") == "called" for answer in answers) > 25


def test_erasing_the_trial_profile_takes_its_genes_and_class_away(state):
    feed(state, [EXAMPLE, *messages()])
    state.forget("S1")
    assert state.engine.model.genes == GENES
    assert "LumA" not in state.engine.classes


def test_only_a_label_widens_a_model_and_it_may_come_late(state):
    feed(state, [cut(arrival, 40) for arrival in ARRIVALS[:20]])
    feed(state, [replace(ARRIVALS[20], label=None)])
    assert state.engine.genes == GENES[:40]
    feed(state, [LabelMessage(ARRIVALS[20].sample_id, ARRIVALS[20].label)])
    assert state.engine.genes == GENES


def test_a_gene_list_fixes_the_model_and_not_the_journal(tmp_path):
    with open_state(tmp_path) as state:
        start(state, genes=GENES[:30])
        feed(state, ARRIVALS[:10])
    with open_state(tmp_path) as state:
        start(state)
        feed(state, ARRIVALS[10:20])
        assert state.engine.genes == GENES[:30]
        ids, values = state.journal.sent(state.journal.samples()[0].profile.seq)
        assert (ids, values.tolist()) == (GENES, ARRIVALS[19].values.tolist())
        assert state.journal.sql.execute("SELECT count(*) FROM sent_genes").fetchone() == (1,)
        with pytest.raises(InputError, match="none of the gene ids"):
            feed(state, [EXAMPLE])


def test_a_later_gene_list_may_add_genes_and_not_drop_any(state):
    feed(state, [cut(arrival, 40) for arrival in ARRIVALS[:10]])
    with pytest.raises(InputError, match="lacks 10"):
        start(state, genes=GENES[:30])
    start(state, genes=GENES[:50])
    feed(state, ARRIVALS[10:20])
    assert state.engine.genes == GENES[:50]


def test_a_model_that_has_learned_refuses_a_profile_under_other_ids(state):
    feed(state, ARRIVALS[:12])
    with pytest.raises(InputError, match="probes"):
        feed(state, [replace(ARRIVALS[12], ids=tuple(f"{n}_at" for n in range(1000, 1080)))])


def test_a_repeat_may_use_other_ids_and_may_not_bring_more_values(state):
    first = replace(EXAMPLE, ids=("ESR1", "KNTC2"), values=np.float32([9.1, 2]))
    again = replace(first, ids=("NDC80", "2099", "AR"), values=np.float32([2, 9.1, np.nan]))
    assert feed(state, [first]) == feed(state, [again])
    with pytest.raises(Conflict):
        feed(state, [replace(again, values=np.float32([2, 9.1, 5]))])


def test_a_pinned_model_goes_on_calling_after_the_genes_have_widened(state):
    feed(state, [cut(arrival, 60) for arrival in ARRIVALS[:30]])
    state.pin(state.engine.latest.version)
    answers = feed(state, ARRIVALS[30:])
    assert (state.engine.model.genes, state.engine.latest.genes) == (GENES[:60], GENES)
    assert np.mean([answer.top == answer.label for answer in answers]) > 0.9
