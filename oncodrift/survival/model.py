"""A fitted risk model: plain arrays that score one profile."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.stats.covariates import Covariates, Term, known_covariates
from oncodrift.survival.centring import MIN_PROFILES, RiskProfile, SourceMean

Rule = Literal["ridge", "paper"]
Baseline = dict[str, float]
"""From a horizon in months to the cumulative hazard at a risk of zero."""

SUBTYPE = "called subtype"
AGE = "age"
MIN_EVENTS = 10  # for a fit, and for a source's baseline
MIN_MEASURED = 0.5  # of the model's absolute gene weights
NO_BASELINE = f"survival probabilities need {MIN_EVENTS} events among this source's own patients"


class RiskSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a risk model is fitted.

    Parameters
    ----------
    rule
        ``"ridge"`` for one penalised Cox model, or ``"paper"`` for a sum of univariate fits.
    covariates
        Columns of the sample sheet that join the genes, under the ridge rule.
    screen
        Let genes that prove prognostic among all genes join the panel's, under the ridge rule.
    stratify
        Give each source its own baseline hazard. Without it, all sources share one.
    horizons
        The months at which survival probabilities are given.

    Examples
    --------
    >>> RiskSettings(covariates=("age",), horizons=(24, 60)).rule
    'ridge'
    """

    rule: Rule = "ridge"
    covariates: tuple[str, ...] = ()
    screen: bool = True
    stratify: bool = True
    horizons: tuple[float, ...] = (12.0, 36.0, 60.0, 120.0)

    def __post_init__(self) -> None:
        if self.rule not in ("ridge", "paper"):
            raise InputError(f"there is no risk rule {self.rule!r}; choose ridge or paper")
        if not all(0 < months < math.inf for months in self.horizons):
            raise InputError("a survival horizon must be a positive number of months")
        if self.rule == "paper" and self.covariates:
            raise InputError("the paper's risk rule takes no covariates; use the ridge rule")


class Risk(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The risk given to one profile. The caller stores it and hands it back with the outcome.

    ``reason`` says why there is no ``risk`` or, beside one, why there is no ``survival``.
    ``clinical`` is the score from subtype and age alone, and ``combined`` adds the genes to them.
    ``known_until`` is the last day that the model knew anything of, if its outcomes had dates.
    """

    risk: float | None = None
    group: str | None = None
    reason: str | None = None
    survival: dict[str, float] = {}
    clinical: float | None = None
    combined: float | None = None
    known_until: float | None = None


def with_subtype(covariates: Covariates, subtype: str | None) -> dict[str, float | str]:
    """The covariates that have a value, by lower-case name, with the subtype as one more."""
    known = known_covariates(covariates)
    return known if subtype is None else known | {SUBTYPE: subtype}


class LinearScore(Struct, frozen=True, kw_only=True, eq=False):
    """A weighted sum of the risk model's genes and of covariates' terms."""

    weights: Floats = field(default_factory=lambda: np.zeros(0))
    terms: tuple[tuple[Term, float], ...] = ()
    offset: float = 0.0

    def __call__(self, deviations: Values, covariates: Covariates) -> float:
        parts = (weight * term.scaled(covariates.get(term.name)) for term, weight in self.terms)
        return float(deviations @ self.weights) + sum(parts) + self.offset


class RiskModel(Struct, frozen=True, kw_only=True, eq=False):
    """A Cox model whose risks are relative to the median patient of a profile's own source.

    ``main`` gives a standard score, and ``scale`` turns that into a log hazard. ``centres`` holds
    the mean of the ``genes`` by source and segment, with NaN for a gene that is not measured there.
    A profile with no centre gets no risk, and a source with no baseline no survival probabilities.
    With no ``main`` score, ``reason`` says why. Beside one, it says why the last refit failed.
    """

    genes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    main: LinearScore | None = None
    clinical: LinearScore = field(default_factory=LinearScore)
    combined: LinearScore = field(default_factory=LinearScore)
    scale: float = 1.0
    centres: dict[str, dict[int, Values]] = {}
    baselines: dict[str, Baseline] = {}
    shared_baseline: Baseline | None = None
    patients: int = 0
    events: int = 0
    known_until: float | None = None
    reason: str | None = "no outcomes are known yet"

    def centred_on(self, source: str, means: Mapping[int, SourceMean]) -> "RiskModel":
        """This model with the centres of those of a source's segments that have profiles enough."""
        centres = {
            segment: mean.centre(self.genes)
            for segment, mean in means.items()
            if mean.profiles >= MIN_PROFILES
        }
        if not (centres and self.main):
            return self
        return replace(self, centres=self.centres | {source: centres})

    def score(
        self, profile: RiskProfile, covariates: Covariates | None = None, subtype: str | None = None
    ) -> Risk:
        """One profile's risk, or the reason why it has none."""
        if self.main is None:
            return Risk(reason=self.reason)
        source, segment = profile.source, profile.segment
        centre = None if segment is None else self.centres.get(source, {}).get(segment)
        if centre is None:
            return Risk(reason=self._why_not_centred(source))
        deviations = profile.less(centre, self.genes)
        gaps = np.isnan(deviations)
        # A source whose outcomes took part in the fit has shown what its own genes are worth.
        sizes = np.abs(self.main.weights)
        expected = sizes @ ~np.isnan(centre) if source in self.baselines else sizes.sum()
        if sizes @ ~gaps <= MIN_MEASURED * expected and sizes.any():
            return Risk(reason="too few of the risk model's genes were measured")
        deviations[gaps] = 0
        known = with_subtype(covariates or {}, subtype)
        risk = self.scale * self.main(deviations, known)
        baseline = self.baselines.get(source, self.shared_baseline)
        relative = math.exp(min(risk, 50))
        return Risk(
            risk=risk,
            group="high" if risk > 0 else "low",
            reason=None if baseline is not None else NO_BASELINE,
            survival={
                months: math.exp(-hazard * relative) for months, hazard in (baseline or {}).items()
            },
            clinical=self.clinical(deviations, known),
            combined=self.combined(deviations, known),
            known_until=self.known_until,
        )

    def _why_not_centred(self, source: str) -> str:
        need = f"a risk is relative to its source, and the model needs {MIN_PROFILES} profiles"
        if source in self.centres:
            return f"{need} since this one changed its platform or protocol"
        return f"{need} of this one" + (f"; it knows {some(self.centres)}" if self.centres else "")
