"""Over-representation of gene sets in a list of markers, by Fisher's exact test."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from oncodrift.arrays import Floats, Ints, Mask
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.stats.significance import false_discovery_rates

SET_SIZES = (5, 500)


class Enriched(NamedTuple):
    """One gene set's over-representation in one list of markers."""

    gene_list: str
    gene_set: str
    shared: int
    set_size: int
    list_size: int
    fold_enrichment: float
    p: float
    fdr: float
    genes: str


def _at_least(shared: Ints, sizes: Ints, drawn: int, total: int) -> Floats:
    """The hypergeometric upper tail, from one table of terms for each distinct size of set.

    ``scipy.stats.hypergeom.sf`` takes about thirty times as long on thousands of sets.
    """
    factorials = np.append(special.gammaln(np.arange(total + 1) + 1), np.inf)

    def choose(among: Ints | int, taken: Ints | int) -> Floats:
        left = np.subtract(among, taken)
        possible = np.minimum(left, taken) >= 0
        ways = factorials[among] - factorials[np.where(possible, taken, -1)]
        return np.asarray(ways - factorials[np.where(possible, left, -1)])

    distinct, row = np.unique(sizes, return_inverse=True)
    size, hits = distinct[:, None], np.arange(min(distinct[-1], drawn), -1, -1)
    terms = np.exp(choose(size, hits) + choose(total - size, drawn - hits) - choose(total, drawn))
    return np.asarray(np.minimum(terms.cumsum(axis=1)[row, hits[0] - shared], 1))


class GeneSets:
    """Gene sets over the genes of one cohort."""

    def __init__(self, sets: Mapping[str, Sequence[str]], genes: Sequence[str]) -> None:
        names = sorted({gene for members in sets.values() for gene in members})
        place = dict(zip(names, GeneIndex(genes).locate(names).tolist(), strict=True))
        members = [sorted({place[gene] for gene in given} - {-1}) for given in sets.values()]
        if not any(members):
            raise InputError(
                f"no gene of the gene sets ({some(names)}) is in the cohort ({some(genes)}); "
                "probes need --gene-map"
            )
        starts = np.cumsum([0, *map(len, members)])
        columns = np.array([column for found in members for column in found])
        self._names = list(sets)
        self._genes = np.array(genes, dtype=object)
        self._members = sparse.csr_array(
            (np.ones(len(columns), np.int64), columns, starts), shape=(len(sets), len(genes))
        )

    def enriched(self, name: str, listed: Mask, tested: Mask) -> list[Enriched]:
        """The sets with p under 0.05, best first. The background is the genes tested.

        The false-discovery rate is over all sets of a usable size.
        """
        sizes, shared = self._members @ tested, self._members @ listed
        usable = np.flatnonzero((sizes >= SET_SIZES[0]) & (sizes <= SET_SIZES[1]))
        total, drawn = int(tested.sum()), int(listed.sum())
        if not drawn or not len(usable):
            return []
        p = _at_least(shared[usable], sizes[usable], drawn, total)
        fdr = false_discovery_rates(p)
        starts, columns = self._members.indptr, self._members.indices
        found = []
        for place in np.argsort(p, kind="stable")[: np.count_nonzero(p < 0.05)]:
            row = usable[place]
            hits, size = int(shared[row]), int(sizes[row])
            members = columns[starts[row] : starts[row + 1]]
            genes = " ".join(self._genes[members[listed[members]]])
            test = hits * total / (size * drawn), float(p[place]), float(fdr[place])
            found.append(Enriched(name, self._names[row], hits, size, drawn, *test, genes))
        return found
