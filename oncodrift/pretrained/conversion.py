"""Between the engine's ``Model`` and the contents of a model file."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from oncodrift.arrays import Mask, Values
from oncodrift.engine.model import Model, Voter
from oncodrift.engine.novelty import UsualMisfit
from oncodrift.engine.preprocessing import KnownSource, Preprocessor
from oncodrift.ensemble.calibration import Calibration
from oncodrift.ensemble.centroid.median_ratio import MedianRatio
from oncodrift.ensemble.centroid.predictor import CentroidPredictor
from oncodrift.ensemble.ranball.predictor import RanBALLPredictor
from oncodrift.pretrained.schema import (
    Card,
    Centroids,
    Confidence,
    Contents,
    Covariate,
    Fit,
    Linear,
    Population,
    Source,
)
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.quality import Shares, main_patterns
from oncodrift.profiles.sources import Correction
from oncodrift.stats.covariates import Term
from oncodrift.survival.model import RiskModel


def contents_of(model: Model, card: Card) -> Contents:
    """The class-level figures of a model that has been fitted on each of its classes.

    A gene that too few patients measured has their own values as its mean, so it is blanked.
    """
    fitted, knowledge = model.preprocessor.model, model.knowledge_base
    assert fitted is not None
    assert knowledge is not None
    known, calibration, misfit = fitted.known, model.calibration, model.usual_misfit
    percents = np.rint(100 * calibration.confidences).astype(np.int64)
    return Contents(
        card=card,
        version=model.version,
        units=model.units,
        classes=model.classes,
        absent=model.absent,
        tests_for_noise=model.preprocessor.patterns is not None,
        confidence=Confidence(
            level=model.level,
            power=calibration.power,
            wrong_share=calibration.wrong_share,
            priors=calibration.counts,
            recent=tuple(np.bincount(percents, minlength=101).tolist()),
        ),
        fit=Fit(means=misfit.means, weights=misfit.weights) if misfit else None,
        mixture_limit=model.mixture_limit,
        sources=tuple(_stored_source(source, known) for source in model.sources),
        classifier=_stored_classifier(knowledge, known),
        population=Population(
            sizes=fitted.sizes,
            unknown=np.flatnonzero(~known),
            centre=_blanked(fitted.centre, known),
            spread=_blanked(fitted.spread, known, 1),
            subtypes=_blanked(fitted.subtypes, known),
            factors=_blanked(fitted.factors, known),
        ),
        genes=model.genes,
    )


def model_of(contents: Contents) -> Model:
    population, confidence, fit = contents.population, contents.confidence, contents.fit
    codes, genes = np.arange(len(contents.classes)), len(contents.genes)
    fitted = FactorModel(
        codes=codes,
        sizes=population.sizes,
        known=~np.isin(np.arange(genes), population.unknown),
        centre=population.centre,
        spread=population.spread,
        subtypes=population.subtypes,
        factors=population.factors,
    )
    identity = Correction.identity(genes)
    sources = tuple(_source(s, number, identity) for number, s in enumerate(contents.sources, 1))
    classifier = contents.classifier
    return Model(
        version=contents.version,
        genes=contents.genes,
        classes=contents.classes,
        units=contents.units,
        preprocessor=Preprocessor(
            restores=classifier.raw_genes is None,
            model=fitted,
            patterns=_patterns(fitted, sources) if contents.tests_for_noise else None,
            sources=sources,
        ),
        voters=(
            Voter(predictor=_predictor(classifier), codes=codes, raw_genes=classifier.raw_genes),
        ),
        calibration=Calibration(
            power=confidence.power,
            wrong_share=confidence.wrong_share,
            counts=confidence.priors,
            confidences=np.repeat(np.arange(101) / 100, confidence.recent)[::-1].copy(),
        ),
        usual_misfit=UsualMisfit(fit.means, fit.weights) if fit else None,
        mixture_limit=contents.mixture_limit,
        level=confidence.level,
        absent=contents.absent,
        risk=RiskModel(reason="a model file has no risk model"),
    )


def _patterns(fitted: FactorModel, sources: Sequence[KnownSource]) -> Values:
    """What real profiles follow, from the class-level figures.

    The engine's own patterns are principal components of whole profiles, and can span them.
    """
    deviations = np.vstack([fitted.subtypes * np.sqrt(fitted.mix)[:, None], fitted.factors])
    typical = (fitted.centre + deviations * fitted.spread).astype(np.float32)
    main = max(sources, key=lambda source: source.profiles)
    means = [source.correction.undo(fitted.centre) for source in sources]
    profiles = np.vstack([main.correction.undo(typical), means])
    return main_patterns(list(_blanked(profiles, fitted.known, np.nan)))


def _blanked(values: Values, known: Mask, fill: float = 0) -> Values:
    return np.where(known, values, fill).astype(np.float32)


def _stored_source(source: KnownSource, known: Mask) -> Source:
    correction, usual = source.correction, source.usual
    gain, offset = _blanked(correction.gain, known, 1), _blanked(correction.offset, known)
    corrects = offset.any() or (gain != 1).any()
    return Source(
        name=source.source,
        units=source.units,
        genes=source.genes,
        profiles=source.profiles,
        mismatch=float(source.mismatch),
        usual=(usual.detected, usual.positive) if usual else None,
        gain=gain if corrects else None,
        offset=offset if corrects else None,
        uncertainty=correction.uncertainty,
        noise=correction.noise,
    )


def _source(stored: Source, number: int, identity: Correction) -> KnownSource:
    return KnownSource(
        source=stored.name,
        segment=number,
        units=stored.units,
        genes=stored.genes,
        profiles=stored.profiles,
        correction=Correction(
            identity.gain if stored.gain is None else stored.gain,
            identity.offset if stored.offset is None else stored.offset,
            stored.uncertainty,
            stored.noise,
        ),
        mismatch=stored.mismatch,
        usual=Shares(*stored.usual) if stored.usual else None,
    )


def _stored_classifier(knowledge: Voter, known: Mask) -> Linear | Centroids:
    predictor = knowledge.predictor
    if isinstance(predictor, RanBALLPredictor):
        return Linear(
            raw_genes=knowledge.raw_genes,
            ranks=predictor.ranks,
            genes=predictor.genes.astype(np.int64),
            centre=_blanked(predictor.centre, known[predictor.genes]),
            weights=_blanked(predictor.weights, known[predictor.genes]),
            intercepts=predictor.intercepts.astype(np.float32),
        )
    assert isinstance(predictor, CentroidPredictor)
    assert knowledge.raw_genes
    scale = predictor.scale
    return Centroids(
        raw_genes=knowledge.raw_genes,
        genes=scale.genes,
        linear=bool(scale.linear),
        quantiles=scale.quantiles.astype(np.float64),
        reference=_blanked(scale.reference, known[scale.genes], np.nan),
        panel=predictor.panel,
        centres=predictor.centres.astype(np.float32),
        spreads=predictor.spreads.astype(np.float32),
        centroids=predictor.centroids.astype(np.float64),
        intercepts=predictor.intercepts,
        slope=float(predictor.slope),
        sharpness=float(predictor.sharpness),
        covariates=tuple(Covariate(**asdict(term)) for term in predictor.covariates),
        covariate_weights=predictor.covariate_weights,
    )


def _predictor(stored: Linear | Centroids) -> RanBALLPredictor | CentroidPredictor:
    if isinstance(stored, Linear):
        return RanBALLPredictor(
            genes=stored.genes,
            centre=stored.centre,
            weights=stored.weights,
            intercepts=stored.intercepts,
            ranks=stored.ranks,
        )
    return CentroidPredictor(
        scale=MedianRatio(
            genes=stored.genes,
            linear=stored.linear,
            quantiles=stored.quantiles,
            reference=stored.reference,
        ),
        panel=stored.panel,
        centres=stored.centres,
        spreads=stored.spreads,
        centroids=stored.centroids,
        intercepts=stored.intercepts,
        slope=stored.slope,
        covariates=[Term(**asdict(covariate)) for covariate in stored.covariates],
        covariate_weights=stored.covariate_weights,
        sharpness=stored.sharpness,
    )
