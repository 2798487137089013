"""The tables of a marker analysis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

import numpy as np

from oncodrift.arrays import Floats, Ints, Mask
from oncodrift.biomarkers.confirmation import Confirmation
from oncodrift.biomarkers.enrichment import Enriched
from oncodrift.biomarkers.overlap import Overlap, dice_overlaps
from oncodrift.biomarkers.study import CONTROL, DIFFERENTIAL, ENHANCED, UNIQUE, Study

Row = Sequence[str | int | float | None]
WORDS = np.array(["", "up", "down"], dtype=object)
"""Indexed by a direction: 0, 1 or -1."""

ENHANCED_COLUMNS = ("class", "gene", "direction", "unique", "margin", "p", "p_among_rest")
OVERLAP_COLUMNS = ("kind", "direction", *Overlap._fields)


def _columns(name: str, genes: list[str], *columns: Floats | Ints) -> Iterator[Row]:
    return zip(repeat(name), genes, *(column.tolist() for column in columns))


def _differential_rows(study: Study) -> Iterator[Row]:
    found = study.differential
    for code, (name, directions) in enumerate(study.lists[DIFFERENTIAL].items()):
        order = np.argsort(-np.abs(found.t[code]), kind="stable")
        effects = (column[code, order].round(5) for column in (found.log_fold_change, found.t))
        chances = (column[code, order] for column in (found.p, found.fdr))
        genes = [study.data.genes[gene] for gene in order]
        yield from _columns(name, genes, *effects, *chances, WORDS[directions[order]])


def _gene_rows(study: Study) -> Iterator[Row]:
    tests = study.class_tests
    for column, gene in enumerate(study.data.genes):
        if tests is None or not tests.tested[column]:
            yield gene, "tested against the rest only", *[None] * 6
        else:
            results = ((*screen.test, screen.fdr) for screen in (tests.anova, tests.kruskal))
            yield gene, "tested", *(float(part[column]) for result in results for part in result)
    yield from ((gene, reason, *[None] * 6) for gene, reason in study.data.dropped.items())


def _control_rows(study: Study) -> Iterator[Row]:
    tests = study.class_tests
    if tests is None or tests.dunnett is None:
        return
    t, p = tests.dunnett
    gaps = tests.moments.means - tests.moments.means[tests.control]
    for row, (name, directions) in enumerate(study.lists[CONTROL].items()):
        if row != tests.control:
            order = np.flatnonzero(tests.tested)[np.argsort(-np.abs(t[row, tests.tested]))]
            genes = [study.data.genes[gene] for gene in order]
            effects = gaps[row, order].round(5), t[row, order].round(5)
            yield from _columns(name, genes, *effects, p[row, order], WORDS[directions[order]])


def enhanced_rows(study: Study) -> list[Row]:
    """Each class's genes, the surest first. ``margin`` is the gap to the nearest other class."""
    if (tests := study.class_tests) is None:
        return []
    means = np.sort(tests.moments.means, axis=0)
    margins = np.array([means[-1] - means[-2], means[0] - means[1]])
    rows: list[Row] = []
    for name, directions in study.lists[ENHANCED].items():
        genes = np.flatnonzero(directions)
        sides = (directions[genes] < 0).astype(int)
        for place in np.argsort(tests.extremes.p[sides, genes], kind="stable"):
            gene, at = genes[place], (sides[place], genes[place])
            unique = "yes" if study.lists[UNIQUE][name][gene] else "no"
            evidence = margins[at], tests.extremes.p[at], tests.extremes.p_among_rest[at]
            direction = WORDS[directions[gene]]
            rows.append((name, study.data.genes[gene], direction, unique, *map(float, evidence)))
    return rows


def gene_lists(study: Study, kind: str, direction: str = "either") -> dict[str, Mask]:
    """The lists of one kind that are not empty."""
    signs = {"either": (1, -1), "up": (1,), "down": (-1,)}[direction]
    lists = {name: np.isin(found, signs) for name, found in study.lists.get(kind, {}).items()}
    return {name: genes for name, genes in lists.items() if genes.any()}


def _overlap_rows(study: Study) -> Iterator[Row]:
    for kind in (DIFFERENTIAL, CONTROL, ENHANCED):
        # No two classes can both be the highest, or both the lowest.
        for direction in ("either",) if kind == ENHANCED else ("either", "up", "down"):
            for overlap in dice_overlaps(gene_lists(study, kind, direction)):
                yield kind, direction, *overlap


def marker_tables(
    study: Study, enriched: Sequence[Enriched], confirmed: Sequence[Confirmation]
) -> dict[str, tuple[Sequence[str], Callable[[], Iterable[Sequence[object]]]]]:
    """Each table's columns, and a function that gives its rows."""
    effects = "class", "gene", "log_fold_change", "t", "p"
    screens = "anova_f", "anova_p", "anova_fdr", "kruskal_h", "kruskal_p", "kruskal_fdr"
    return {
        "differential": ((*effects, "fdr", "direction"), lambda: _differential_rows(study)),
        "genes": (("gene", "status", *screens), lambda: _gene_rows(study)),
        "control": ((*effects, "direction"), lambda: _control_rows(study)),
        "enhanced": (ENHANCED_COLUMNS, lambda: enhanced_rows(study)),
        "overlaps": (OVERLAP_COLUMNS, lambda: _overlap_rows(study)),
        "enrichment": (Enriched._fields, lambda: enriched),
        "discovered": (Confirmation._fields, lambda: confirmed),
    }
