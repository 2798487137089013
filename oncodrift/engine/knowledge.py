"""Fitting the factor model and the knowledge base on the training memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from oncodrift.arrays import ComputedValues, Ints, Mask, Values
from oncodrift.engine.forgetting import forget_changed_genes
from oncodrift.engine.memory import CorrectedRows, Row, codes_of, comparable_genes, features_of
from oncodrift.engine.model import Voter
from oncodrift.engine.novelty import Misfits
from oncodrift.engine.settings import Settings
from oncodrift.engine.trust import HeldOutCall
from oncodrift.ensemble.calibration import Ballot
from oncodrift.ensemble.models import make_estimator
from oncodrift.groups.mixtures import Mixtures
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.sources import Correction
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.covariates import covariate_value
from oncodrift.stats.gaps import has_gaps, without_gaps

KB_GENES = 2000
DOUBTFUL_WEIGHT = 0.01
"""The squared hinge makes much of a sample far on the wrong side, so its weight must be tiny."""

FOLDS = 5
RECALIBRATED = 800
"""Older labels hardly count in the calibration."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows with their corrected features, in which a gene not ``measured`` has its mean.

    ``measured`` is None if all were. ``changed`` is the number of genes that a drift made the older
    rows forget.
    """

    rows: Sequence[Row]
    features: Values | ComputedValues
    measured: Mask | None
    changed: int

    @classmethod
    def of(cls, rows: Sequence[Row], corrections: Mapping[int, Correction], drift: int) -> Self:
        """``drift`` is the order of the last row from before a drift."""
        earlier, changed = sum(row.order <= drift for row in rows), 0
        forgets = drift and 0 < earlier < len(rows)
        gaps = any(has_gaps(row.scores) for row in rows)
        if not (gaps or forgets):
            return cls(rows, CorrectedRows(rows, corrections), None, 0)
        features, measured = features_of(rows, corrections, None), None
        if gaps:
            measured = features == features
            without_gaps(features, copy=False)
        if forgets:
            comparable = comparable_genes(rows[:earlier], rows[earlier:])
            changed = forget_changed_genes(features, codes_of(rows), earlier, comparable)
        return cls(rows, features, measured, changed)

    @cached_property
    def codes(self) -> Ints:
        return codes_of(self.rows)

    @cached_property
    def trusted(self) -> Mask:
        """The rows whose labels are not doubtful, and all those of a class that has no other."""
        trusted = np.array([row.doubt is None for row in self.rows])
        return np.asarray(trusted | ~np.isin(self.codes, self.codes[trusted]))

    @cached_property
    def _trusted_codes(self) -> Ints:
        return np.where(self.trusted, self.codes, -1)

    @cached_property
    def moments(self) -> ClassMoments:
        return ClassMoments.fit(self.features, self._trusted_codes)

    def factor_model(self) -> FactorModel:
        return FactorModel.fit(self.features, self._trusted_codes, self.moments, self.measured)

    def knowledge_base(self, settings: Settings, *, projected: bool = True) -> Voter | None:
        """Unless it is ``projected``, RanBALL is the one SVM that its members approximate."""
        if not settings.refits_knowledge:
            return None
        codes = self.moments.codes
        columns = np.searchsorted(codes, self.codes)
        if not settings.reads_raw_values or len(codes) == 1:
            from oncodrift.ensemble.ranball.fit import Design, fit_ranball

            design = Design(genes=KB_GENES, seed=settings.seed)
            if not projected:
                design = Design(genes=KB_GENES, dimensions=KB_GENES)
            weights = np.where(self.trusted, 1, DOUBTFUL_WEIGHT)
            fitted = fit_ranball(
                self.features, columns, self.moments, design, calibrate=False, emphasis=weights
            )
            return Voter(predictor=fitted, codes=codes)
        rows = list(compress(self.rows, self.trusted))
        samples = [Sample(str(r.position), str(r.segment), covariates=r.covariates) for r in rows]
        estimator = make_estimator(
            settings.kb,
            settings.seed,
            covariates=covariates_among(rows, settings.covariates),
            adjust_batches=settings.adjust_batches,
        )
        estimator.fit(np.array([row.raw for row in rows]), columns[self.trusted], samples)
        return Voter(predictor=estimator.predictor_, codes=codes, raw_genes=len(rows[0].scores))  # type: ignore[arg-type]


Split = tuple[Sequence[Row], Sequence[Row]]
"""The rows to fit on, and the rows to call."""


def folds_of(rows: Sequence[Row]) -> Iterator[Split]:
    """Stratified cross-validation, which calls every row."""
    folds = np.argsort(np.argsort(codes_of(rows), kind="stable")) % FOLDS
    for fold in range(min(FOLDS, len(rows)) if len(rows) > 1 else 0):
        yield list(compress(rows, folds != fold)), list(compress(rows, folds == fold))


def forward_splits(rows: Sequence[Row], growth: float) -> Iterator[Split]:
    """The latest rows, each called from those before it, as a stream would have called them."""
    start = max(len(rows) - RECALIBRATED, 2)
    while start < len(rows):
        end = start + max(int(growth * start), 1)
        yield rows[:start], rows[start:end]
        start = end


def held_out_calls(
    splits: Iterable[Split],
    corrections: Mapping[int, Correction],
    drift: int,
    settings: Settings,
    classes: int,
    *,
    misfits: bool,
) -> Iterator[HeldOutCall]:
    """Calls by a knowledge base that was fitted, genes and all, without the rows that it calls.

    Rows from before the ``drift`` are not called, and neither are synthetic ones.
    """
    for others, offered in splits:
        if not (held := [row for row in offered if row.order > drift]):
            continue
        training = TrainingSet.of(others, corrections, drift)
        if (voter := training.knowledge_base(settings, projected=False)) is None:
            return
        features = features_of(held, corrections, training.moments.grand_mean)
        values = np.array([row.raw for row in held]) if voter.raw_genes else features
        votes = np.zeros((len(held), classes))
        predictor = voter.predictor.given([row.covariates for row in held])
        votes[:, voter.codes] = predictor.probabilities(values)
        ballots = [Ballot.of(vote) for vote in votes]
        if not misfits:
            yield from map(HeldOutCall, held, ballots)
            continue
        model = training.factor_model()
        measures, mixtures = Misfits(model), Mixtures(model)
        for row, own, ballot in zip(held, features, ballots, strict=True):
            misfit = measures.of(own, ~np.isnan(row.scores), ballot.top)
            yield HeldOutCall(row, ballot, misfit, mixtures.mixing(own))


def covariates_among(samples: Sequence[Row | Sample], names: Sequence[str]) -> list[str]:
    """Those that some sample has. A stream's first samples may all lack one."""
    return [
        name
        for name in names
        if any(covariate_value(sample.covariates, name) is not None for sample in samples)
    ]
