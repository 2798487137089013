"""The model that answers profiles. It never changes: the engine swaps in a new one whole."""

import zlib
from collections.abc import Iterable
from dataclasses import replace as with_fields
from functools import cached_property
from numbers import Integral

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.engine.novelty import LEAST_EXAMPLES, MOST_MISFIT, Misfit, UsualMisfit
from oncodrift.engine.preprocessing import KnownSource, Preprocessed, Preprocessor
from oncodrift.engine.records import Call
from oncodrift.engine.settings import Settings
from oncodrift.engine.status import (
    Cause,
    Objection,
    in_group,
    method_objection,
    mixture_of,
    threshold_for,
    too_few_labels,
    too_unsure,
)
from oncodrift.ensemble.calibration import Ballot, Calibration
from oncodrift.ensemble.models import AnyPredictor
from oncodrift.ensemble.predictor import Predictor
from oncodrift.ensemble.trees.predictor import TreePredictor
from oncodrift.errors import InputError
from oncodrift.groups.mixtures import Mixing
from oncodrift.groups.remainders import Signature, best_match
from oncodrift.profiles.labels import class_key
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.restoration import USUAL_DISTANCE
from oncodrift.survival.model import Risk, RiskModel

AUDITED = 0.05
"""The share of called samples for which a label is asked, so that the level stays checked."""


class Voter(Struct, frozen=True, kw_only=True, eq=False):
    """The knowledge base or a tree, with its weight. ``codes`` are the classes of its columns.

    One with ``raw_genes`` reads so many of a profile's raw values, and normalises for itself.
    """

    predictor: AnyPredictor | TreePredictor
    codes: Ints
    weight: float = 1.0
    raw_genes: int | None = None
    member: int | None = None

    def inputs(self, profile: Profile, features: Values) -> tuple[Predictor, Values]:
        """The predictor for one profile, and the values that it reads."""
        values = profile.values[: self.raw_genes] if self.raw_genes else features
        return self.predictor.given([profile.covariates]), values

    def vote(self, profile: Profile, features: Values, classes: int) -> Floats:
        predictor, values = self.inputs(profile, features)
        vote = np.zeros(classes)
        vote[self.codes] = predictor.probabilities(values[None])[0]
        return vote


class Assessment(Struct, frozen=True, kw_only=True, eq=False):
    """A call with its workings. ``ballot`` is None while the model is untrained.

    ``excess`` is how far its misfit is above the usual one, in standard deviations.
    """

    call: Call
    risk: Risk
    preprocessed: Preprocessed
    cause: Cause | None
    ballot: Ballot | None = None
    misfit: Misfit | None = None
    excess: float | None = None
    mixing: Mixing | None = None
    knowledge_top: int | None = None


class Model(Struct, frozen=True, kw_only=True, eq=False, dict=True):
    """A classifier as it stood at one moment of a stream.

    Classifying changes nothing, so any thread may do it. ``absent`` has the classes that a
    source's scheme lacks.
    """

    version: int = 0
    genes: tuple[str, ...]
    classes: tuple[str, ...] = ()
    units: str | None = None
    preprocessor: Preprocessor = field(default_factory=Preprocessor)
    voters: tuple[Voter, ...] = ()
    calibration: Calibration = field(default_factory=Calibration)
    usual_misfit: UsualMisfit | None = None
    mixture_limit: float | None = None
    groups: tuple[Signature, ...] = ()
    level: float = 0.9
    absent: dict[str, tuple[str, ...]] = {}
    risk: RiskModel = field(default_factory=RiskModel)

    def __repr__(self) -> str:
        return (
            f"<Model version {self.version}: {len(self.genes):,} genes, "
            f"{len(self.classes)} classes, {sum(self.sizes):,} samples>"
        )

    @property
    def sources(self) -> tuple[KnownSource, ...]:
        return self.preprocessor.sources

    @property
    def knowledge_base(self) -> Voter | None:
        return self.voters[0] if self.voters and self.voters[0].member is None else None

    @cached_property
    def threshold(self) -> float:
        """The lowest confidence at which a sample is called."""
        return threshold_for(self.level, self.calibration.confidences)

    @cached_property
    def sizes(self) -> list[int]:
        """How many samples of each class the model was fitted on."""
        sizes, fitted = np.zeros(len(self.classes), np.int64), self.preprocessor.model
        if fitted:
            sizes[fitted.codes] = fitted.sizes
        return sizes.tolist()

    def under(self, settings: Settings) -> "Model":
        """This model with the settings that may change after it was fitted."""
        trees = [voter for voter in self.voters if voter.member is not None][settings.top_k :]
        voters = tuple(voter for voter in self.voters if voter not in trees)
        return replace(self, level=settings.level, absent=dict(settings.absent), voters=voters)

    def classify(self, profile: Profile) -> Call:
        """The call for one profile, whose values are in the order of the model's genes."""
        return self.assess(profile).call

    def preprocess(
        self, profile: Profile, source: KnownSource | None = None, scores: Values | None = None
    ) -> Preprocessed:
        """An earlier profile comes with its ``source``, if that has changed since.

        Its normalised ``scores`` may be given, to save working them out again.
        """
        return self.preprocessor(self._on_own_genes(profile), source, scores)

    def gene_levels(self, profile: Profile, genes: Iterable[str]) -> dict[str, float]:
        """Each gene's corrected value, in standard deviations above the learned samples' mean."""
        fitted, features = self.preprocessor.model, self.preprocess(profile).features
        if fitted is None:
            return {}
        levels = (features - fitted.centre) / np.sqrt(fitted.variance)
        return {gene: float(levels[self.genes.index(gene)]) for gene in genes}

    def drivers(self, profile: Profile, count: int = 10) -> dict[str, float]:
        """The genes that did most for the top class against its rival, with their log odds."""
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"the count of genes must be a whole number, not {count!r}")
        assessment = self.assess(profile)
        if assessment.ballot is None:
            return {}
        preprocessed = assessment.preprocessed
        parts, total = np.zeros(len(self.genes)), sum(voter.weight for voter in self.voters)
        for voter in self.voters:
            predictor, values = voter.inputs(profile, preprocessed.restored)
            for column in np.flatnonzero(voter.codes == assessment.ballot.top):
                if (found := predictor.contributions(values, int(column))) is not None:
                    parts[: len(found)] += found * voter.weight / total
        parts *= preprocessed.measured
        strongest = np.argsort(-parts, kind="stable")[:count]
        return {self.genes[gene]: float(parts[gene]) for gene in strongest if parts[gene] > 0}

    def assess(self, profile: Profile, preprocessed: Preprocessed | None = None) -> Assessment:
        """The call with its workings, from what `preprocess` gave if that was done already."""
        profile = self._on_own_genes(profile)
        preprocessed = preprocessed or self.preprocessor(profile)
        votes = self._votes(profile, preprocessed)
        ballot = top = alone = misfit = excess = mixing = group = None
        named: dict[str, float] = {}
        unfit = objection = preprocessed.objection
        if votes.any():
            weights = np.array([voter.weight for voter in self.voters])
            ballot = Ballot.of(weights @ votes / weights.sum(), self._blur(preprocessed))
            chances = self.calibration.probabilities(ballot)
            top = self.classes[ballot.top]
            named = dict(zip(self.classes, chances.tolist(), strict=True))
            alone = int(votes[0].argmax()) if self.knowledge_base else None
            if self.preprocessor.model and not unfit:
                misfits = self.preprocessor.misfits
                misfit = misfits.of(preprocessed.restored, preprocessed.measured, ballot.top)
                if usual := self.usual_misfit:
                    excess = usual.excess(ballot.top, misfit, preprocessed.platform_noise)
            mixing = self._mixing(preprocessed)
            group = self._group_of(preprocessed, top)
            objection = (
                (None if unfit else _in_group(group))
                or (None if group and not group.inside else self._mixture(mixing, excess))
                or unfit
                or self._objection(profile, preprocessed, ballot, chances)
                or _may_be_new(top, excess)
            )
        else:
            objection = unfit or Objection("untrained", "nothing has been learned yet")
            objection = objection._replace(status="untrained")
        risk = Risk(reason=unfit and unfit.reason)
        if not unfit:
            risk = self.risk.score(preprocessed.for_risk, profile.covariates, top)
        call = Call(
            top=top,
            confidence=named[top] if top else None,
            status=objection.status if objection else "called",
            reason=objection.reason if objection else None,
            coverage=preprocessed.coverage,
            risk=risk.risk,
            risk_group=risk.group,
            risk_reason=risk.reason,
            survival=risk.survival,
            model_version=self.version,
            probabilities=named,
            audit=not objection and _drawn_for_audit(preprocessed.scores),
            flags=("mixture",) if objection and objection.cause == "mixture" else (),
            group=group.group if group else None,
        )
        return Assessment(
            call=call,
            risk=risk,
            preprocessed=preprocessed,
            cause=objection.cause if objection else None,
            ballot=ballot,
            misfit=misfit,
            excess=excess,
            mixing=mixing,
            knowledge_top=alone,
        )

    def _on_own_genes(self, profile: Profile) -> Profile:
        """A stream's genes only grow at the end, so an older model reads the first of them."""
        if not isinstance(profile, Profile):
            raise InputError(f"expected a Profile, not {type(profile).__name__}")
        given, wanted = len(profile.values), len(self.genes)
        if given < wanted:
            raise InputError(f"the profile has {given:,} values for the model's {wanted:,} genes")
        return profile if given == wanted else with_fields(profile, values=profile.values[:wanted])

    def _votes(self, profile: Profile, preprocessed: Preprocessed) -> Floats:
        """Voters by classes."""
        features, classes = preprocessed.restored, len(self.classes)
        votes = np.array([voter.vote(profile, features, classes) for voter in self.voters])
        absent = set(map(class_key, self.absent.get(profile.source, ())))
        if absent and self.voters:
            allowed = votes * [class_key(name) not in absent for name in self.classes]
            if allowed.any():
                votes = allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1e-300)
        return votes

    def _blur(self, preprocessed: Preprocessed) -> Floats | None:
        fitted = self.preprocessor.model
        if preprocessed.blur is None or fitted is None:
            return None
        blur = np.zeros((len(self.classes), len(self.classes)))
        blur[np.ix_(fitted.codes, fitted.codes)] = preprocessed.blur
        return blur

    def _objection(
        self, profile: Profile, preprocessed: Preprocessed, ballot: Ballot, chances: Floats
    ) -> Objection | None:
        if few := too_few_labels(self.sizes, ballot.top):
            return few
        predictor, values = self.voters[0].inputs(profile, preprocessed.restored)
        if doubt := predictor.doubts(values[None])[0]:
            return method_objection(*doubt)
        unsure = too_unsure(chances, self.classes, self.threshold)
        if unsure and ballot.blur is not None:
            sharp = self.calibration.probabilities(replace(ballot, blur=None))
            if sharp[ballot.top] >= self.threshold:
                return _blurred(unsure, preprocessed)
        return unsure

    def _group_of(self, preprocessed: Preprocessed, top: str) -> Signature | None:
        if not self.groups or preprocessed.fault:
            return None
        remainders = self.preprocessor.remainders
        features, measured = preprocessed.features, preprocessed.measured
        return best_match(self.groups, remainders, features, measured, top)

    def _mixing(self, preprocessed: Preprocessed) -> Mixing | None:
        if self.preprocessor.model is None or not self.preprocessor.restores:
            return None
        # A mixture of two tissues may be unlike either. From a new source, that says nothing.
        unfit = preprocessed.objection
        if unfit and (unfit.cause != "unlike" or preprocessed.profiles < LEAST_EXAMPLES):
            return None
        noisiness = max(preprocessed.distance / USUAL_DISTANCE, 1)
        return self.preprocessor.mixtures.mixing(preprocessed.restored, noisiness)

    def _mixture(self, mixing: Mixing | None, excess: float | None) -> Objection | None:
        if mixing is None or self.mixture_limit is None or mixing.score <= self.mixture_limit:
            return None
        names = self.classes[mixing.nearest], self.classes[mixing.rival]
        return mixture_of(*names, may_be_new=excess is None or excess > MOST_MISFIT)


def _in_group(group: Signature | None) -> Objection | None:
    """A member of a group inside a catch-all class is still of that class."""
    if group is None or group.inside:
        return None
    return in_group(group.group, may_be_batch=group.may_be_batch)


def _may_be_new(top: str, excess: float | None) -> Objection | None:
    if excess is None or excess <= MOST_MISFIT:
        return None
    return Objection(
        "may_be_new",
        f"it fits {top} worse than the learned samples do, by "
        f"{excess:.1f} standard deviations: it may be of a new subtype, and a label would tell",
    )


def _blurred(unsure: Objection, preprocessed: Preprocessed) -> Objection:
    """The objection to a sample that would have been called but for its platform."""
    genes, seen = int(np.count_nonzero(preprocessed.measured)), preprocessed.profiles
    if preprocessed.coverage < 0.5:
        why = (
            f"its {genes:,} genes, {preprocessed.coverage:.1%} of the model's, do not tell them "
            "well apart: measure more, or stream labelled samples of this panel"
        )
        return unsure._replace(cause="telling_genes", reason=f"{unsure.reason}, and {why}")
    why = (
        f"it lies {preprocessed.distance:.1f} times as far from them as usual, with {seen:,} "
        "earlier samples of its source to correct it by: stream more, best with labels"
    )
    return unsure._replace(cause="unsettled_source", reason=f"{unsure.reason}, and {why}")


def _drawn_for_audit(scores: Values) -> bool:
    """By a checksum of the profile, so that the draw is the same through every interface."""
    return zlib.crc32(scores.tobytes()) < AUDITED * 2**32
