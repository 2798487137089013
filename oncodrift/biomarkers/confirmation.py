"""Testing the genes that a stream discovered, on samples that played no part in the discovery."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from oncodrift.arrays import Ints
from oncodrift.biomarkers.batches import two_way_anova
from oncodrift.biomarkers.enhanced import compare_classes
from oncodrift.biomarkers.study import Study
from oncodrift.stats.significance import false_discovery_rates


class Confirmation(NamedTuple):
    """One discovered gene's test on later samples.

    ``status`` is ``confirmed``, ``not confirmed``, or why the gene could not be tested.
    """

    gene: str
    discovered_at: int
    later_samples: int
    status: str
    p: float | None = None
    fdr: float | None = None
    enhanced_in: str = ""


def _later_rows(study: Study, arrivals: Ints, position: int) -> Ints:
    codes = study.data.codes
    later = arrivals > position
    sizes = np.bincount(codes[later], minlength=codes.max() + 1)
    return np.flatnonzero(later & (sizes[codes] >= study.settings.smallest_class))


def _test(study: Study, rows: Ints, column: int) -> tuple[float, str]:
    """The gene's p-value among these samples alone, and the classes in which it is enhanced."""
    data = study.data
    codes, batches = (
        np.unique(f[rows], return_inverse=True)[1] for f in (data.codes, data.batches)
    )
    # ComBat has seen the earlier samples' labels, so its values cannot be used. Batches are a term
    # of the ANOVA, and the rank test takes out each batch's median, which needs no label.
    logs = data.logs[rows, column, None]
    p = two_way_anova(logs, codes, batches)[0].p[0]
    for batch in range(batches.max() + 1):
        logs[batches == batch] -= np.median(logs[batches == batch])
    tests = compare_classes(logs, data.codes[rows], np.ones(1, bool), study.settings.fdr)
    enhanced = [
        f"{data.classes[code]} {'up' if sign > 0 else 'down'}"
        for code, sign in zip(tests.classes, tests.enhanced()[:, 0], strict=True)
        if sign
    ]
    return float(max(p, tests.kruskal.test.p[0])), "; ".join(enhanced)


def confirm(study: Study, discovered: Mapping[str, int], positions: Ints) -> list[Confirmation]:
    """Test each discovered gene on the samples that arrived after it was found.

    ``discovered`` gives the samples seen when each gene was found, and ``positions`` counts each of
    the cohort's samples likewise. A gene is confirmed if both ANOVA and Kruskal-Wallis find it, at
    the study's false-discovery rate over the genes tested.
    """
    columns = {gene: column for column, gene in enumerate(study.data.genes)}
    results = []
    for gene, position in discovered.items():
        rows = _later_rows(study, positions[study.data.rows], position)
        result = Confirmation(gene, position, len(rows), "too few later samples")
        if gene not in columns:
            result = result._replace(status=study.data.dropped[gene])
        elif len(np.unique(study.data.codes[rows])) > 1:
            p, enhanced = _test(study, rows, columns[gene])
            result = result._replace(p=p, enhanced_in=enhanced)
        results.append(result)
    tested = [place for place, result in enumerate(results) if result.p is not None]
    for place, fdr in zip(
        tested, false_discovery_rates(np.array([results[i].p for i in tested])), strict=True
    ):
        status = "confirmed" if fdr < study.settings.fdr else "not confirmed"
        results[place] = results[place]._replace(fdr=float(fdr), status=status)
    return results
