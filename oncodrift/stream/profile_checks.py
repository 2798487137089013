"""Checking a profile that arrives against the model's genes, and against the one that is held."""

import numpy as np
from msgspec.structs import replace

from oncodrift.engine.fddes import Engine
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex, resolve
from oncodrift.store.entries import StoredProfile
from oncodrift.store.playback import Playback
from oncodrift.store.queries import Queries
from oncodrift.stream.messages import MAX_NAME, Arrival

TRIAL_LABELS, TRIAL_GENES = 10, 20
"""A model with fewer of either may stem from trying the service out. A real profile that shares
no gene with it is taken all the same."""


def check_genes(arrival: Arrival, playback: Playback) -> None:
    """Refuse a profile whose gene ids the model can neither read nor take in."""
    engine, index, ids = playback.engine, playback.index, arrival.ids
    if len(arrival.values) != len(ids):
        raise InputError(f"there are {len(arrival.values)} values for {len(ids)} gene ids")
    few_labels = sum(engine.label_counts.values()) < TRIAL_LABELS and not engine.inherited
    trial = few_labels or len(index) < TRIAL_GENES
    smaller = len(ids) < min(len(index), TRIAL_GENES)
    if playback.snapshot.genes_are_fixed or smaller or not trial:
        index.check_shared(ids)
    if max(map(len, more := index.lacks(ids)), default=0) > MAX_NAME:
        raise InputError(f"a gene id is past the limit of {MAX_NAME} characters")
    if not engine.genes:
        if len(more) < 2:
            raise InputError("a state's first profile needs at least two genes")
        Engine.start(more, engine.settings)  # It refuses a panel that has none of them.


def is_repeat(arrival: Arrival, stored: StoredProfile, journal: Queries) -> bool:
    """Whether a profile says what the stored one does, under whatever ids and in any order."""
    if replace(stored.details, units=arrival.details.units) != arrival.details:
        return False
    (ids, values), given = journal.sent(stored.seq), arrival.values
    if ids != arrival.ids:
        index = GeneIndex(ids)
        if not journal.is_cut(stored.seq):
            genes = resolve(ids)
            index = GeneIndex(genes + GeneIndex(genes).lacks(arrival.ids))
        values, given = index.arrange(ids, values), index.arrange(arrival.ids, given)
    return np.array_equal(values, given, equal_nan=True)
