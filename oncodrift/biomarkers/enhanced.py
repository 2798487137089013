"""The MILE analysis: an overall test of each gene, then which classes make the difference."""

from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.biomarkers.posthoc import Extremes, dunnett, extremes
from oncodrift.stats.blocks import by_genes
from oncodrift.stats.class_moments import ClassMoments, class_moments
from oncodrift.stats.omnibus import GeneTest, anova, kruskal_wallis
from oncodrift.stats.significance import false_discovery_rates


@dataclass(frozen=True, slots=True)
class OverallTest:
    """An overall test, with its false-discovery rate over the genes that passed the filter."""

    test: GeneTest
    fdr: Floats
    passed: Mask


def _with_rates(test: GeneTest, floor: Floats | float, tested: Mask, rate: float) -> OverallTest:
    fdr = np.ones(len(tested))
    fdr[tested] = false_discovery_rates(np.maximum(test.p, floor)[tested])
    return OverallTest(test, fdr, fdr < rate)


@dataclass(frozen=True, slots=True)
class ClassTests:
    """The overall and pairwise tests of each gene among the classes with the codes ``classes``.

    ``control`` indexes those. Directions are classes by genes: 1 for up, -1 for down, or 0.
    """

    classes: Ints
    tested: Mask
    level: float
    moments: ClassMoments
    anova: OverallTest
    kruskal: OverallTest
    extremes: Extremes
    control: int | None
    dunnett: GeneTest | None

    def _directions(self, chosen: Mask) -> Ints:
        directions = np.zeros(self.moments.means.shape, np.int64)
        for sign, codes, row in zip((1, -1), self.extremes.codes, chosen, strict=True):
            genes = np.flatnonzero(row & self.kruskal.passed)
            directions[codes[genes], genes] = sign
        return directions

    def enhanced(self) -> Ints:
        """The class lies above, or below, each other class."""
        return self._directions(self.extremes.p < self.level)

    def unique(self) -> Ints:
        """Class-enhanced, and no two other classes differ."""
        alike = self.extremes.p_among_rest >= self.level
        return self._directions((self.extremes.p < self.level) & alike)

    def against_control(self) -> Ints | None:
        if self.dunnett is None:
            return None
        # Scaling the level by the share of genes selected holds the false-discovery rate over
        # both stages (Benjamini and Bogomolov 2014).
        level = self.level * self.anova.passed.sum() / self.tested.sum()
        differs = (self.dunnett.p <= level) & self.anova.passed
        return np.where(differs, np.sign(self.dunnett.statistic), 0).astype(np.int64)


def compare_classes(
    logs: Values,
    codes: Ints,
    tested: Mask,
    fdr: float,
    control: int | None = None,
    p_given_batch: Floats | float = 0.0,
) -> ClassTests:
    """Run the overall and pairwise tests. Some codes may be absent, and -1 leaves a sample out.

    Tests that take batch-corrected values for real ones are overconfident when batches hold
    different mixes of classes (Nygaard et al. 2016). So a gene's overall p-value is never less than
    ``p_given_batch``, from a test on the uncorrected values that has the batches in its model.
    """
    rows = slice(None) if codes.min() >= 0 else codes >= 0
    classes, local = np.unique(codes[rows], return_inverse=True)
    moments = class_moments(logs, np.where(codes < 0, -1, classes.searchsorted(codes)))
    kruskal = GeneTest(*by_genes(lambda part: kruskal_wallis(part[rows], local), logs))
    row = None if control is None else int(classes.searchsorted(control))
    return ClassTests(
        classes,
        tested,
        fdr,
        moments,
        _with_rates(anova(moments), p_given_batch, tested, fdr),
        _with_rates(kruskal, p_given_batch, tested, fdr),
        extremes(moments),
        row,
        None if row is None else dunnett(moments, row),
    )
