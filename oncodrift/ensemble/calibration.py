"""Making probabilities mean what they say, from calls that were made on unseen samples.

This is temperature scaling, with the classes' frequencies as a prior. A share of the labels is
taken to be wrong and drawn at random, and is fitted with the temperature. Without that, each wrong
label would count as a confident mistake, and a tenth of them would silence a sound model.
"""

import numpy as np
from msgspec import Struct, field

from oncodrift.arrays import Floats, Ints
from oncodrift.ensemble.predictor import softmax

LOG_STEPS = np.linspace(-2, 2, 41)
"""The factors tried on log odds, as logarithms."""

LOG_POWERS = np.linspace(-3.5, 2.5, 121)
WRONG_SHARES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2])

_POWERS = np.exp(LOG_POWERS)[:, None]
_PRIOR_LOSS = 2 * (LOG_POWERS - 0.6) ** 2 + 12 * WRONG_SHARES[:, None]
"""The prior on the power is centred near the median of those fitted on twelve cohorts."""

SEPARATION = 3.0
"""About how far a vote's log odds move from one subtype to another. Calibrated log odds are a
profile's place between the two over that place's variance, to which a blur adds."""

DECAY = 0.998
"""Calibration reflects about the last 500 labels."""

LEAST_VOTE = 1e-8
"""A tree's vote can be exactly zero, which no temperature could soften."""

HARM = 8
"""One wrong label costs the model about as much as this many right ones bring."""

LEAST_WRONG_SHARE = 0.01
"""When a label is judged, at least this share is taken to be wrong, as it is in any lab."""


def fit_slope(scores: Floats, truth: Ints, expected: float) -> float:
    """The factor from scores to log odds that is most probable under a log-normal prior."""
    slopes = expected * np.exp(LOG_STEPS)
    rows = np.arange(len(truth))
    losses = [-np.log(softmax(slope * scores)[rows, truth] + 1e-12).sum() for slope in slopes]
    return float(slopes[np.argmin(losses + LOG_STEPS**2)])


class Ballot(Struct, frozen=True, eq=False):
    """A vote before calibration: each class's log odds against the top one.

    ``blur`` is the variance that the platform adds to the profile's place between the top class
    and each other, which lie one unit apart.
    """

    top: int
    log_odds: Floats
    blur: Floats | None = None

    @classmethod
    def of(cls, vote: Floats, blur: Floats | None = None) -> "Ballot":
        """From the voters' probabilities, and the blur between each two classes."""
        top, logs = int(vote.argmax()), np.log(np.maximum(vote, LEAST_VOTE))
        return cls(top, logs - logs[top], None if blur is None else blur[top])

    def probabilities(self, power: float | Floats, counts: Floats) -> Floats:
        """The voters take all classes as equally common, which serves balanced accuracy.

        So the prior decides how likely the top class is to be right, and never replaces it.
        """
        log_odds = power * self.log_odds + np.log(counts / counts[self.top])
        if self.blur is not None:
            log_odds = log_odds / (1 + SEPARATION * power * self.blur)
        return softmax(np.minimum(log_odds, -1e-9 * (np.arange(len(counts)) != self.top)))


class Calibration(Struct, frozen=True, kw_only=True, eq=False):
    """A fitted calibration. ``counts`` are of each class's labels, plus one.

    ``confidences`` are those of recent calls, from the highest down.
    """

    power: float = 1.0
    wrong_share: float = 0.0
    counts: Floats = field(default_factory=lambda: np.ones(0))
    confidences: Floats = field(default_factory=lambda: np.ones(0))

    def probabilities(self, ballot: Ballot) -> Floats:
        return ballot.probabilities(self.power, self.counts)

    def doubts(self, ballot: Ballot, label: int) -> bool:
        """Whether a label is so likely to be a mistake that learning it would do more harm.

        However many labels are wrong, the profile itself must speak against it.
        """
        wrong = max(self.wrong_share, LEAST_WRONG_SHARE)
        bar = min(HARM * wrong / (1 - wrong), 1) * _mistaken(self.counts)[label]
        return bool(self.probabilities(ballot)[label] < bar)


class Calibrator(Struct, eq=False):
    """The running log-loss of the top class's confidence, by share of wrong labels and power."""

    losses: Floats = field(default_factory=lambda: np.zeros(_PRIOR_LOSS.shape))
    labels: int = 0

    @classmethod
    def near(cls, calibration: Calibration, labels: int) -> "Calibrator":
        """One that starts at another's power, about as firmly as so many labels would set it."""
        away = (LOG_POWERS - np.log(calibration.power)) ** 2
        return cls(np.tile(labels / 10 * away, (len(WRONG_SHARES), 1)), labels)

    def learn(self, ballot: Ballot, label: int, counts: Floats) -> None:
        """From the vote on a sample that the voters had not learned."""
        wrong, top = WRONG_SHARES[:, None], ballot.top
        confidences = ballot.probabilities(_POWERS, counts)[:, top]
        agreed = (1 - wrong) * confidences + wrong * _mistaken(counts)[top]
        chance = agreed if top == label else 1 - agreed
        self.losses = self.losses * DECAY - np.log(np.maximum(chance, 1e-4))
        self.labels += 1

    def fitted(self, counts: Floats, confidences: list[float]) -> Calibration:
        share, power = np.unravel_index((self.losses + _PRIOR_LOSS).argmin(), self.losses.shape)
        return Calibration(
            power=float(_POWERS[power, 0]),
            wrong_share=float(WRONG_SHARES[share]),
            counts=counts,
            confidences=np.sort(confidences)[::-1].copy(),
        )


def _mistaken(counts: Floats) -> Floats:
    """Where a wrong label falls: half like a swapped sample, half like a slip in a menu."""
    return np.asarray((counts / counts.sum() + 1 / len(counts)) / 2)
