"""The model that answers profiles. It never changes: the engine swaps in a new one whole."""

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.engine.preprocessing import Preprocessed, Preprocessor, Source
from oncodrift.engine.records import Call, Status
from oncodrift.ensemble.calibration import sharpen
from oncodrift.ensemble.models import AnyPredictor
from oncodrift.ensemble.predictor import Predictor
from oncodrift.ensemble.priors import Usage, with_priors
from oncodrift.ensemble.trees.predictor import TreePredictor
from oncodrift.profiles.profile import Profile
from oncodrift.survival.model import Risk, RiskModel

LEAST_SAMPLES, LEAST_OF_CLASS = 10, 3
CLEAR_LEAD = 1.5
HALVING_DOUBT = 0.25
"""A correction with this much doubt halves the squared log odds."""


class Voter(Struct, frozen=True, kw_only=True, eq=False):
    """``codes`` are the classes of the predictor's columns. A ``raw`` one normalises for itself."""

    predictor: AnyPredictor | TreePredictor
    codes: Ints
    weight: float = 1.0
    raw: bool = False
    member: int | None = None

    def facing(self, profile: Profile, features: Values) -> tuple[Predictor, Values]:
        """The predictor for one profile, and the values that it reads."""
        return self.predictor.given([profile.covariates]), profile.values if self.raw else features


class Assessment(Struct, frozen=True, kw_only=True, eq=False):
    """A call with its workings. ``vote`` is before calibration, and None while untrained.

    ``fit`` is the voters' plain probability for their best class.
    """

    call: Call
    risk: Risk
    vote: Floats | None = None
    fit: float = 0.0
    knowledge_top: int | None = None


class Model(Struct, frozen=True, kw_only=True, eq=False):
    """Classifying changes nothing, and takes one profile at a time so that none affects another."""

    version: int = 0
    genes: tuple[str, ...]
    classes: tuple[str, ...] = ()
    units: str | None = None
    reader: Preprocessor = field(default_factory=Preprocessor)
    voters: tuple[Voter, ...] = ()
    usage: dict[str, Usage] = {}
    labels: Ints | None = None
    powers: Floats | None = None
    level: float = 0.9
    threshold: float = 0.9
    least_fit: float = 0.0
    risk: RiskModel = field(default_factory=RiskModel)

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.reader.sources

    def preprocess(self, profile: Profile) -> Preprocessed:
        return self.reader.read(profile)

    def classify(self, profile: Profile) -> Call:
        return self.assess(profile).call

    def drivers(self, profile: Profile, count: int = 10) -> dict[str, float]:
        """The genes that did most for the top class against its rival, with their log odds."""
        reading = self.preprocess(profile)
        if (vote := self.assess(profile, reading).vote) is None:
            return {}
        parts, total = np.zeros(len(self.genes)), sum(voter.weight for voter in self.voters)
        for voter in self.voters:
            predictor, values = voter.facing(profile, reading.features)
            for column in np.flatnonzero(voter.codes == vote.argmax()):
                if (found := predictor.contributions(values, int(column))) is not None:
                    parts += found * reading.measured * voter.weight / total
        strongest = np.argsort(-parts, kind="stable")[:count]
        return {self.genes[gene]: float(parts[gene]) for gene in strongest if parts[gene] > 0}

    def assess(self, profile: Profile, reading: Preprocessed | None = None) -> Assessment:
        reading = reading or self.preprocess(profile)
        votes, weights = self._votes(profile, reading)
        vote = top = alone = None
        fit = 0.0
        named: dict[str, float] = {}
        status: Status = "untrained"
        reason: str | None = reading.fault or "nothing has been learned yet"
        if votes.any():
            vote = chances = weights @ votes / weights.sum()
            fit = float(vote.max())
            if self.powers is not None:
                vote = sharpen(self._with_priors(vote, profile), (1 + _unease(reading)) ** -0.5)
                chances = sharpen(vote, self.powers[vote.argmax()])
            if self.voters[0].member is None:
                alone = int(self._with_priors(votes[0], profile).argmax())
            top = self.classes[chances.argmax()]
            named = dict(zip(self.classes, chances.tolist(), strict=True))
            status, reason = self._status(chances, fit, profile, reading)
        risk = Risk(reason=reading.unfit)
        if not reading.unfit:
            risk = self.risk.score(
                reading.features, profile.source, profile.covariates, top, reading.measured
            )
        call = Call(
            top=top, confidence=named[top] if top else None, status=status, reason=reason,
            coverage=reading.coverage, risk=risk.risk, risk_group=risk.group,
            risk_reason=risk.reason, survival=risk.survival, model_version=self.version,
            probabilities=named,
        )  # fmt: skip
        return Assessment(call=call, risk=risk, vote=vote, fit=fit, knowledge_top=alone)

    def _votes(self, profile: Profile, reading: Preprocessed) -> tuple[Floats, Floats]:
        votes = np.zeros((len(self.voters), len(self.classes)))
        for row, voter in zip(votes, self.voters, strict=True):
            predictor, values = voter.facing(profile, reading.features)
            row[voter.codes] = predictor.probabilities(values[None])[0]
        return votes, np.array([voter.weight for voter in self.voters])

    def _with_priors(self, vote: Floats, profile: Profile) -> Floats:
        if self.labels is None:
            return vote
        return with_priors(vote, self.usage.get(profile.source, Usage()), self.labels)

    def _status(
        self, chances: Floats, fit: float, profile: Profile, reading: Preprocessed
    ) -> tuple[Status, str | None]:
        if reading.unfit:
            return "unclassified", reading.unfit
        best, *others = np.argsort(-chances, kind="stable")
        frame = self.reader.frame
        sizes = dict(zip(frame.codes, frame.sizes, strict=True)) if frame else {}
        few = sizes.get(best, 0) < LEAST_OF_CLASS or sum(sizes.values()) < LEAST_SAMPLES
        if few or len(sizes) < 2:
            return "unclassified", "too few labelled samples have been learned to tell"
        predictor, values = self.voters[0].facing(profile, reading.features)
        if objection := predictor.doubts(values[None])[0]:
            return "ambiguous" if objection[0] == "ambiguous" else "unclassified", objection[1]
        # The record that allows a threshold under the level was made on ordinary profiles.
        caution = max(self.level - self.threshold, 0) * min(1.5 * _unease(reading), 1)
        if chances[best] > max(self.threshold + caution, CLEAR_LEAD * chances[others[0]]):
            if fit >= self.least_fit:
                return "called", None
            return "unclassified", "it fits less well than the learned samples do: it may be new"
        if chances[best] + chances[others[0]] >= min(self.threshold, self.level):
            return "ambiguous", f"both {self.classes[best]} and {self.classes[others[0]]} fit"
        return "unclassified", "no subtype fits well"


def _unease(reading: Preprocessed) -> float:
    """Noise that the calibration has not met, as a multiple of the noise that it has.

    It comes from an uncertain correction, an unusual profile, and missing genes.
    """
    missing = 1 / max(reading.informed, 0.1) - 1
    return (reading.doubt / HALVING_DOUBT) ** 2 + max(reading.distance - 1.5, 0) + max(missing, 0)
