"""Putting values that come under any ids into the order of a gene list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from oncodrift.arrays import Ints, Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.genes import gene_names

KEPT_PLANS = 16


@dataclass(frozen=True, eq=False)
class Plan:
    """Which of the given columns goes to which gene.

    A gene that comes several times takes its highest value. That needs no other sample and, unlike
    a mean or a sum, picks the same row before and after a logarithm.
    """

    first: Ints
    """For each gene, the first column that holds it (0 for an absent gene)."""
    absent: Ints
    repeats: Ints
    repeated_genes: Ints
    unplaced: Ints
    """The columns that go to no gene."""
    in_order: bool
    """The columns are just the genes."""
    ids: tuple[str, ...]

    @classmethod
    def of(cls, targets: Ints, size: int, ids: tuple[str, ...] = ()) -> "Plan":
        """``targets`` holds the position of each column's gene, or -1."""
        used = np.flatnonzero(targets >= 0)
        first = np.full(size, len(targets))
        np.minimum.at(first, targets[used], used)
        repeats = used[first[targets[used]] != used]
        absent = np.flatnonzero(first == len(targets))
        first[absent] = 0
        unplaced = np.flatnonzero(targets < 0)
        in_order = np.array_equal(targets, np.arange(size))
        return cls(first, absent, repeats, targets[repeats], unplaced, in_order, ids)

    @cached_property
    def lacking(self) -> tuple[str, ...]:
        """The genes of the unplaced columns. What an id means may depend on those beside it."""
        names = gene_names(self.ids) if self.unplaced.size else []
        return distinct_genes([names[column] for column in self.unplaced.tolist()])[0]

    def apply(self, values: Values) -> Values:
        aligned = values.take(self.first, axis=-1, mode="clip")
        aligned[..., self.absent] = np.nan
        if self.repeats.size:
            for row, given in zip(np.atleast_2d(aligned), np.atleast_2d(values), strict=True):
                np.fmax.at(row, self.repeated_genes, given[self.repeats])
        return aligned


class GeneIndex:
    """A model's gene list. One index can serve many threads.

    >>> GeneIndex(["ESR1", "PGR", "NDC80"]).align(["KNTC2", "ENSG00000091831.24"], [1, 2])
    array([ 2., nan,  1.], dtype=float32)
    """

    def __init__(self, genes: Iterable[str]) -> None:
        self.genes = _as_ids(genes)
        if not all(isinstance(gene, str) for gene in self.genes):
            raise InputError("the genes must be a list of names")
        self._positions = {gene: position for position, gene in enumerate(self.genes)}
        self._plans: tuple[tuple[tuple[str, ...], Plan], ...] = ()

    def __len__(self) -> int:
        return len(self.genes)

    def align(self, ids: Iterable[str], values: ArrayLike, *, copy: bool = True) -> Values:
        """One profile, or samples by ids, with NaN for the genes not given.

        Without ``copy``, values that are in order already come back as they are.
        """
        ids = _as_ids(ids)
        try:
            with np.errstate(over="ignore"):
                given = np.atleast_1d(np.asarray(values, dtype=np.float32))
        except (TypeError, ValueError):
            raise InputError("the values must be numbers, one for each gene id") from None
        if given.shape[-1] != len(ids):
            raise InputError(f"there are {given.shape[-1]} values for {len(ids)} gene ids")
        self.check_shared(ids)
        plan = self._plan(ids)
        return given if plan.in_order and not copy else plan.apply(given)

    def arrange(self, ids: tuple[str, ...], values: Values) -> Values:
        """As ``align``, for values that were accepted. They may share no gene with this list."""
        plan = self._plan(ids)
        return values if plan.in_order else plan.apply(values)

    def lacks(self, ids: tuple[str, ...]) -> tuple[str, ...]:
        """The genes among ``ids`` that this list does not have, under their current symbols.

        >>> GeneIndex(["ESR1"]).lacks(("2099", "KNTC2"))
        ('NDC80',)
        """
        return self._plan(ids).lacking

    def check_shared(self, ids: tuple[str, ...]) -> None:
        """Refuse ids of which none is in this list."""
        if len(self._plan(ids).unplaced) == len(ids):
            raise InputError(
                f"none of the gene ids given ({some(ids)}) is among the model's "
                f"({some(self.genes)}); probes and transcripts need a map to genes"
            )

    def locate(self, ids: Sequence[str]) -> Ints:
        """The position of each id's gene in this list, or -1."""
        found = np.array([self._positions.get(given, -1) for given in ids], dtype=np.int64)
        unmatched = np.flatnonzero(found < 0).tolist()
        if unmatched:
            names = gene_names(ids)
            found[unmatched] = [self._locate_loosely(ids[i], names[i]) for i in unmatched]
        return found

    def _locate_loosely(self, given: str, name: str | None) -> int:
        position = self._loose_positions.get(given.strip().upper())
        if position is None and name is not None:
            position = self._loose_positions.get(name.upper())
        return -1 if position is None else position

    @cached_property
    def _loose_positions(self) -> dict[str, int]:
        """The list may itself hold old symbols or Ensembl ids."""
        resolved = {name.upper(): i for i, name in enumerate(gene_names(self.genes)) if name}
        return resolved | {gene.upper(): i for i, gene in enumerate(self.genes)}

    def _plan(self, ids: tuple[str, ...]) -> Plan:
        # Comparing beats hashing here: a message may bring new string objects, and another list
        # differs at once. The tuple of plans is swapped whole, so threads need no lock.
        plans = self._plans
        for known, plan in plans:
            if known is ids:
                return plan
        plan = next((p for known, p in plans if known == ids), None) or self._new_plan(ids)
        self._plans = ((ids, plan), *(kept for kept in plans if kept[1] is not plan))[:KEPT_PLANS]
        return plan

    def _new_plan(self, ids: tuple[str, ...]) -> Plan:
        if not all(isinstance(given, str) for given in ids):
            raise InputError("the gene ids must be text")
        return Plan.of(self.locate(ids), len(self), ids)


def _as_ids(ids: Iterable[str]) -> tuple[str, ...]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputError(f"gene ids come as a list of names, not as {type(ids).__name__}")
    return tuple(ids)


def distinct_genes(names: Sequence[str | None]) -> tuple[tuple[str, ...], Ints]:
    """The names once each, whatever their case, and the position of every name there (or -1)."""
    keys = [name.upper() if name else "" for name in names]
    first = dict(zip(reversed(keys), reversed(names), strict=True))
    positions = {key: at for at, key in enumerate(dict.fromkeys(filter(None, keys)))}
    targets = np.array([positions.get(key, -1) for key in keys], dtype=np.int64)
    return tuple([first[key] or key for key in positions]), targets


def resolve(ids: Iterable[str]) -> tuple[str, ...]:
    """A gene list from the ids of a first profile or a panel: current symbols, once each."""
    return distinct_genes(gene_names(tuple(ids)))[0]


def shared_genes(cohorts: Sequence[Cohort]) -> tuple[str, ...]:
    """The genes that every cohort has, in the order of the first."""
    shared = cohorts[0].genes
    for cohort in cohorts[1:]:
        present = {gene.upper() for gene in cohort.genes}
        kept = tuple(gene for gene in shared if gene.upper() in present)
        if not kept:
            raise InputError(
                f"{cohort.name} ({some(cohort.genes)}) shares no gene with the cohorts before it "
                f"({some(shared)}); probes and transcripts need --gene-map"
            )
        shared = kept
    return shared
