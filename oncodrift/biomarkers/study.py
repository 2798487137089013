"""The whole biomarker analysis of one cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Floats, Ints, Mask, Values
from oncodrift.biomarkers.batches import BatchCheck, check_batches, two_way_anova
from oncodrift.biomarkers.combat import combat
from oncodrift.biomarkers.confounding import Confounding, confounding, separable_batches
from oncodrift.biomarkers.differential import Differential, differential_expression
from oncodrift.biomarkers.enhanced import ClassTests, compare_classes
from oncodrift.biomarkers.enrichment import Enriched, GeneSets
from oncodrift.biomarkers.mixture import GeneFilter, filter_genes
from oncodrift.biomarkers.preparation import Prepared, prepare
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.labels import label_key
from oncodrift.stats.blocks import by_genes

DIFFERENTIAL = "against the rest"
CONTROL = "against the control"
ENHANCED = "class-enhanced"
UNIQUE = "unique biomarkers"


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkerSettings:
    """The options of a marker analysis.

    Parameters
    ----------
    fdr
        The false-discovery rate.
    fold_change
        The least log2 change of a class against the rest.
    control
        The class that Dunnett's test compares the others with.
    batch
        The column that names batches, or ``"none"``. By default the source, or else the run.
    smallest_class
        Classes with fewer samples stay out of the pairwise tests.
    gene_filter
        Keep faint and flat genes out of the pairwise tests.
    """

    fdr: float = 0.05
    fold_change: float = 1.0
    control: str | None = None
    batch: str | None = None
    smallest_class: int = 5
    gene_filter: bool = True

    def __post_init__(self) -> None:
        if not 0 < self.fdr < 1:
            raise InputError(f"the false-discovery rate must lie between 0 and 1, not {self.fdr}")
        if not self.fold_change >= 0:
            raise InputError(f"the fold change must be zero or more, not {self.fold_change}")


@dataclass(frozen=True, slots=True)
class BatchReport:
    """The batch effects before and after ComBat.

    ``after`` is None when no batch could be told apart from the classes.
    """

    confounding: Confounding
    before: BatchCheck
    after: BatchCheck | None


@dataclass(frozen=True, slots=True, eq=False)
class Study:
    """The results of a marker analysis.

    ``logs`` are the prepared values after ComBat. ``lists`` maps each kind of marker to each
    class's directions over the genes: 1, -1 or 0.
    """

    settings: MarkerSettings
    data: Prepared
    logs: Values
    batches: BatchReport | None
    gene_filter: GeneFilter | None
    differential: Differential
    class_tests: ClassTests | None
    lists: dict[str, dict[str, Ints]]
    warnings: list[str]

    def enrichment(self, sets: Mapping[str, Sequence[str]]) -> list[Enriched]:
        """Each class's up and down list of each kind, against the genes that it was drawn from."""
        over_genes = GeneSets(sets, self.data.genes)
        everything = np.ones(len(self.data.genes), bool)
        filtered = self.class_tests.tested if self.class_tests else everything
        return [
            found
            for kind, by_class in self.lists.items()
            for name, directions in by_class.items()
            for word, sign in (("up", 1), ("down", -1))
            for found in over_genes.enriched(
                f"{name}, {word}, {kind}",
                directions == sign,
                everything if kind == DIFFERENTIAL else filtered,
            )
        ]


def _control_code(data: Prepared, settings: MarkerSettings) -> int | None:
    if settings.control is None:
        return None
    keys = [label_key(name) for name in data.classes]
    if label_key(settings.control) not in keys:
        raise InputError(f"the control {settings.control!r} is none of {some(data.classes, 20)}")
    code = keys.index(label_key(settings.control))
    if (size := np.count_nonzero(data.codes == code)) < settings.smallest_class:
        raise InputError(f"the control has {size} samples; lower --smallest-class to use it")
    return code


def _confounding_warnings(found: Confounding) -> list[str]:
    if found.total:
        return [
            "Batch and class are confounded: some classes share no batch with the others. That "
            "difference was not corrected, and markers between those classes may be batch effects."
        ]
    if found.partial:
        return [
            f"Batch and class are partly confounded (Cramér's V {found.strength:.2f}). Genes were "
            "tested with the batches in the model, which costs power."
        ]
    return []


def _class_tests(
    data: Prepared,
    logs: Values,
    batches: Ints,
    tested: Mask,
    control: int | None,
    settings: MarkerSettings,
) -> ClassTests | None:
    rows = np.bincount(data.codes)[data.codes] >= settings.smallest_class
    if len(np.unique(data.codes[rows])) < 2:
        return None
    p_given_batch: Floats | float = 0.0
    if batches.any():
        factors = [np.unique(each[rows], return_inverse=True)[1] for each in (data.codes, batches)]
        p_given_batch = by_genes(lambda part: two_way_anova(part[rows], *factors)[0].p, data.logs)
    codes = np.where(rows, data.codes, -1)
    return compare_classes(logs, codes, tested, settings.fdr, control, p_given_batch)


def _pairwise_lists(tests: ClassTests, classes: list[str]) -> dict[str, dict[str, Ints]]:
    names = [classes[code] for code in tests.classes]
    kinds = {CONTROL: tests.against_control(), ENHANCED: tests.enhanced(), UNIQUE: tests.unique()}
    return {
        kind: dict(zip(names, directions, strict=True))
        for kind, directions in kinds.items()
        if directions is not None
    }


def find_markers(cohort: Cohort, settings: MarkerSettings | None = None) -> Study:
    """Check and correct the batches, then run every test of the classes' markers."""
    settings = settings or MarkerSettings()
    return study_prepared(prepare(cohort, settings.batch), settings)


def study_prepared(data: Prepared, settings: MarkerSettings) -> Study:
    """As `find_markers`, for a caller who lets go of the cohort once it is prepared."""
    control = _control_code(data, settings)
    codes, logs, report, warnings = data.codes, data.logs, None, []
    batches = separable_batches(codes, data.batches)
    # Before ComBat, so that voom's precisions and the corrected values are never held together.
    differential = differential_expression(data.logs, codes, batches, data.libraries)
    if data.batches.any():
        before, after = check_batches(logs, codes, data.batches, settings.fdr), None
        if batches.any():
            logs = combat(logs, batches, codes)
            after = check_batches(logs, codes, data.batches, settings.fdr)
        report = BatchReport(confounding(codes, data.batches), before, after)
        warnings += _confounding_warnings(report.confounding)

    directions = differential.directions(settings.fdr, settings.fold_change)
    lists = {DIFFERENTIAL: dict(zip(data.classes, directions, strict=True))}

    gene_filter = filter_genes(logs) if settings.gene_filter else None
    tested = gene_filter.kept if gene_filter else np.ones(len(data.genes), bool)
    tests = _class_tests(data, logs, batches, tested, control, settings)
    if tests:
        lists |= _pairwise_lists(tests, data.classes)
    if small := [name for name in data.classes if name not in lists.get(ENHANCED, ())]:
        warnings.append(
            f"The pairwise tests need two classes of {settings.smallest_class} samples or more, "
            f"and leave out {some(small, 20)}."
        )
    return Study(settings, data, logs, report, gene_filter, differential, tests, lists, warnings)
