"""Preprocessing and quality control: from a raw profile to the features that the voters read."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Protocol, TypeVar

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from oncodrift.arrays import Floats, Mask, Values, padded
from oncodrift.engine.novelty import Misfits
from oncodrift.engine.presets import Normaliser, Ranks
from oncodrift.engine.status import FAULTS, Cause, Objection
from oncodrift.groups.mixtures import Mixtures
from oncodrift.groups.remainders import Remainders
from oncodrift.profiles.factor_model import FactorModel
from oncodrift.profiles.measured_genes import MeasuredGenes
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.quality import STRUCTURED, Shares, main_patterns, patterns_on, structure
from oncodrift.profiles.restoration import KEPT_PLATFORMS, USUAL_DISTANCE, Restored, Restorer
from oncodrift.profiles.sources import Correction
from oncodrift.stats.scale import mean_and_variance
from oncodrift.survival.centring import RiskProfile

LEAST_GENES = 30
"""Among fewer, ranks say little. A model of under twice as many needs half of its genes."""

PANEL_GENES = 100
"""On fewer of the model's genes, many real profiles fail the test for noise."""

LEAST_DETECTED = 0.1
"""Of the measured genes. From a known source, a profile also needs half its usual share."""

MOST_MISMATCH = 0.6
"""Beyond this, another platform cannot be told from another tissue."""

DOUBTFUL_MISMATCH = 0.7
"""A source up to this, and past the other limit, is neither corrected nor refused as a whole."""

LEAST_VOUCHING = 5
"""So many profiles say whether a source sends the right tissue."""

SAME_PLATFORM = 1.25
"""One source's profiles are of one platform if their numbers of genes are within this factor."""


class Platform(Protocol):
    """One source's way of measuring: its units, and about how many genes it has."""

    @property
    def source(self) -> str: ...
    @property
    def units(self) -> str | None: ...
    @property
    def genes(self) -> int: ...


PlatformT = TypeVar("PlatformT", bound=Platform)


def platform_of(profile: Profile, platforms: Sequence[PlatformT]) -> PlatformT | None:
    """The latest that the profile could be from. Units that cannot be told are no change."""
    genes = profile.measured_genes
    for platform in reversed(platforms):
        same_units = None in (platform.units, profile.units) or platform.units == profile.units
        same_size = max(genes, platform.genes) <= SAME_PLATFORM * min(genes, platform.genes)
        if platform.source == profile.source and same_units and same_size:
            return platform
    return None


class KnownSource(Struct, frozen=True, kw_only=True, eq=False):
    """What a model keeps of one platform of a source. ``profiles`` is how many it has seen.

    ``mismatch`` is that of its typical profile before correction, while it has no labels.
    """

    source: str
    segment: int
    units: str | None
    genes: int
    profiles: int
    correction: Correction
    mismatch: float = 0.0
    usual: Shares | None

    def correction_for(
        self, genes: int, usable: MeasuredGenes, mean: float, variance: float
    ) -> Correction:
        """For scores ranked among so many genes, with their moments on the usable ones."""
        if genes == self.genes or not len(usable):
            return self.correction
        return self.correction.rescaled(usable, mean, variance)


class Preprocessed(Struct, frozen=True, kw_only=True, eq=False):
    """A profile's ``scores``, its ``features`` after source correction, and its quality.

    A gene that was not measured has its mean in ``features``, and is imputed in ``restored``.
    ``distance`` is from the nearest subtype, as a multiple of the usual distance. ``profiles`` is
    how many the source's correction rests on, and ``platform_noise`` what that leaves.
    """

    scores: Values
    measured: Mask
    features: Values
    restored: Values
    for_risk: RiskProfile
    shares: Shares
    coverage: float = 1.0
    distance: float = 0.0
    blur: Floats | None = None
    platform_noise: float = 0.0
    profiles: int = 0
    objection: Objection | None = None

    @property
    def fault(self) -> str | None:
        """Why the profile is no tumour's, if it is not."""
        return self.objection.reason if self.objection and self.objection.cause in FAULTS else None


class Preprocessor(Struct, frozen=True, kw_only=True, eq=False, dict=True):
    """The normaliser, the sources' corrections and the checks.

    It ``restores`` profiles of other platforms only for voters that read its features.
    """

    normaliser: Normaliser = field(default_factory=Ranks)
    restores: bool = True
    model: FactorModel | None = None
    patterns: Values | None = None
    sources: tuple[KnownSource, ...] = ()

    @cached_property
    def restorer(self) -> Restorer:
        assert self.model is not None
        return Restorer(self.model)

    @cached_property
    def remainders(self) -> Remainders:
        return Remainders(self.restorer.model)

    @cached_property
    def mixtures(self) -> Mixtures:
        return Mixtures(self.restorer.model)

    @cached_property
    def misfits(self) -> Misfits:
        return Misfits(self.restorer.model)

    @cached_property
    def _patterns_on(self) -> Callable[[MeasuredGenes], Values]:
        patterns = self.patterns
        assert patterns is not None
        return lru_cache(KEPT_PLATFORMS)(lambda genes: patterns_on(patterns, genes.places))

    def fill(self, genes: int) -> Values:
        """The features that stand in for genes not measured."""
        return self.model.centre if self.model else np.zeros(genes, np.float32)

    def with_sources(self, sources: tuple[KnownSource, ...]) -> "Preprocessor":
        renewed = replace(self, sources=sources)
        if self.model:
            for shared in ("restorer", "remainders", "mixtures", "misfits"):
                renewed.__dict__[shared] = getattr(self, shared)
        if self.patterns is not None:
            renewed.__dict__["_patterns_on"] = self._patterns_on
        return renewed

    def widened(self, added: int) -> "Preprocessor":
        patterns = None if self.patterns is None else padded(self.patterns, added, 0)
        return replace(self, model=self.model and self.model.widened(added), patterns=patterns)

    def __call__(
        self, profile: Profile, own: KnownSource | None = None, scores: Values | None = None
    ) -> Preprocessed:
        """A source that the model has not met is read as the known source that fits best."""
        if scores is None:
            scores = self.normaliser.scores(profile.values)
        shares = Shares.of(profile.values)
        measured, model = ~np.isnan(scores), self.model
        own = own or platform_of(profile, self.sources)
        if model is None:
            correction = own.correction if own else Correction.identity(len(scores))
            features = correction.apply(scores, self.fill(len(scores)))
            return Preprocessed(
                scores=scores,
                measured=measured,
                features=features,
                restored=features,
                for_risk=_for_risk(profile.source, own, scores),
                shares=shares,
                coverage=float(measured.mean()) if len(scores) else 0.0,
                objection=_failed_library(shares, own),
            )
        usable = self.restorer.on(measured)
        if own and MOST_MISMATCH < own.mismatch <= DOUBTFUL_MISMATCH:
            own = None
        sources = [own] if own else [s for s in self.sources if s.mismatch <= MOST_MISMATCH]
        fits = []
        for correction in self._corrections(scores, profile.measured_genes, usable, sources):
            features = correction.apply(scores, model.centre)
            fits.append((*self.restorer.distance(features, measured), features, correction))
        distance, residual, features, correction = min(fits, key=lambda fit: fit[0])
        restored = Restored(features=features)
        if self.restores:
            restored = self.restorer.restore(
                features,
                measured,
                distance,
                uncertainty=correction.uncertainty,
                platform_noise=correction.noise,
            )
        coverage = usable.coverage
        return Preprocessed(
            scores=scores,
            measured=measured,
            features=features,
            restored=restored.features,
            for_risk=_for_risk(profile.source, own, scores, correction),
            shares=shares,
            coverage=coverage,
            distance=distance,
            blur=restored.blur,
            platform_noise=correction.noise,
            profiles=own.profiles if own else 0,
            objection=_too_few_genes(profile.measured_genes, coverage, "few_genes")
            or _failed_library(shares, own)
            or self._noise(scores, usable, correction)
            or _too_few_genes(len(usable), coverage, "telling_genes")
            or self._uncentred(shares, sources)
            or self._unlike(residual, measured, distance, coverage, own),
        )

    def _corrections(
        self, scores: Values, genes: int, usable: MeasuredGenes, sources: Sequence[KnownSource]
    ) -> list[Correction]:
        if not (self.model and sources):
            return [Correction.identity(len(scores))]
        same_genes = all(source.genes == genes for source in sources)
        if same_genes or not self.normaliser.matches_sources or not len(usable):
            return [source.correction for source in sources]
        moments = mean_and_variance(usable.of(scores))
        return [source.correction_for(genes, usable, *moments) for source in sources]

    def _noise(
        self, scores: Values, usable: MeasuredGenes, correction: Correction
    ) -> Objection | None:
        if self.patterns is None:
            return None
        if (genes := len(usable)) < min(LEAST_GENES, len(scores) / 2):
            return None  # It has other genes than those known, and they may yet be learned.
        patterns = self.patterns if genes == len(scores) else self._patterns_on(usable)
        if structure(usable.of(scores), patterns) > STRUCTURED:
            return None
        # The subtypes' means are fewer, and are there for a source that came after the patterns.
        own = correction.on(usable.places)
        means = own.undo(usable.centre + usable.subtypes * usable.spread)
        if structure(usable.of(scores), main_patterns(list(means))) > STRUCTURED:
            return None
        if genes < min(PANEL_GENES, len(scores) / 2):
            reason = f"its {genes} genes are too few to tell it from noise: measure {PANEL_GENES}"
            return Objection("telling_genes", reason)
        reason = "the profile follows no known pattern: it may be noise, or have its genes mixed up"
        return Objection("noise", reason)

    def _uncentred(self, shares: Shares, sources: Sequence[KnownSource]) -> Objection | None:
        """Ranks cannot tell plain expression from z-scores of genes, but the values' signs can."""
        model = self.model
        if model is None or not sources:
            return None
        for source in sources:
            positive = source.usual.positive if source.usual else 1.0
            if abs(positive - 0.5) > 0.15 or abs(positive - shares.positive) < 0.25:
                return None
            if source.correction.undo(model.centre).std() > 0.5:
                return None
        return Objection(
            "centred_model",
            f"the model learned centred genes, but {shares.positive:.0%} of this profile's values "
            "are above zero: centre each gene, or stream about 20 labelled samples",
        )

    def _unlike(
        self,
        residual: Values,
        measured: Mask,
        distance: float,
        coverage: float,
        source: KnownSource | None,
    ) -> Objection | None:
        if not self.restores and (distance > 2 * USUAL_DISTANCE or coverage < 0.5):
            return Objection(
                "unlike",
                f"the profile has {coverage:.0%} of the model's genes and lies {distance:.1f} "
                "times as far from the subtypes as usual: only the default model bridges platforms",
            )
        mismatch = source.mismatch if source else 0.0
        if distance > USUAL_DISTANCE:
            # Alone, a profile must pass by a margin. Its source's other profiles, if they pass,
            # give it the benefit of the doubt.
            errors = 2.0 if source and source.profiles >= LEAST_VOUCHING else -1.0
            mismatch = max(mismatch, self.restorer.mismatch(residual, measured, errors))
        if mismatch <= MOST_MISMATCH:
            return None
        return Objection(
            "unlike",
            f"the profile is unlike those learned, with a mismatch of {mismatch:.2f} where the "
            f"limit is {MOST_MISMATCH}: it may be of another tissue. If it is only of another "
            "platform, stream about 20 labelled samples from it",
        )


def _for_risk(
    source: str, own: KnownSource | None, scores: Values, used: Correction | None = None
) -> RiskProfile:
    """Scores that were ranked among other genes than usual are put in their source's terms."""
    if own is None:
        return RiskProfile(scores, source, segment=None)
    if used is not None and used is not own.correction:
        scores = own.correction.undo(scores * used.gain + used.offset)
    return RiskProfile(scores, source, own.segment, own.correction.gain)


def _too_few_genes(genes: int, coverage: float, cause: Cause) -> Objection | None:
    if genes >= LEAST_GENES or coverage >= 0.5:
        return None
    return Objection(
        cause,
        f"only {coverage:.1%} of the model's genes were measured: a call needs {LEAST_GENES} genes",
    )


def _failed_library(shares: Shares, source: KnownSource | None) -> Objection | None:
    usual = source.usual.detected if source and source.usual else 0
    if shares.detected >= max(LEAST_DETECTED, usual / 2):
        return None
    reason = f"the library may have failed: {shares.detected:.0%} of genes were detected"
    return Objection("failed_library", reason)
