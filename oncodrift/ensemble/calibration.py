"""Making probabilities mean what they say, from calls that were made on unseen samples."""

from statistics import quantiles

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints
from oncodrift.ensemble.predictor import softmax

LOG_STEPS = np.linspace(-2, 2, 41)
"""The factors tried on log odds, as logarithms."""

DECAY = 0.998
"""Calibration reflects about the last 500 calls."""

HISTORY, RECENT = 1000, 60
WELL_APART = 0.6

RESERVE, REPAID_OVER = 5, 200
"""The calls aim to stay this many right answers ahead of the level, and to make up what is short
of that within this many calls."""


def fit_slope(scores: Floats, truth: Ints, expected: float) -> float:
    """The factor from scores to log odds that is most probable under a log-normal prior."""
    slopes = expected * np.exp(LOG_STEPS)
    rows = np.arange(len(truth))
    losses = [-np.log(softmax(slope * scores)[rows, truth] + 1e-12).sum() for slope in slopes]
    return float(slopes[np.argmin(losses + LOG_STEPS**2)])


def sharpen(probabilities: Floats, power: float | Floats) -> Floats:
    """Raise probabilities to a power and rescale them, which keeps their order."""
    return softmax(power * np.log(np.maximum(probabilities, 1e-30)))


class Calibrator(Struct, eq=False):
    """Learns the power for each top class that makes its probability the chance of being right.

    The vote treats every class as equally common, which serves balanced accuracy. So a call of a
    rare class is right less often than its vote says, and one power for all would not do.
    """

    losses: dict[int, Floats] = {}
    confidences: list[float] = []
    hits: list[bool] = []
    fits: list[float] = []
    """The voters' plain probability for the latest right calls."""
    surplus: float = 0.0
    """How many more of the ``called`` samples were right than the level asks."""

    def learn(self, vote: Floats, fit: float, confidence: float, label: int) -> None:
        """From the raw ``vote`` on a sample not yet learned, and its calibrated ``confidence``."""
        top = int(vote.argmax())
        chances = sharpen(vote, np.exp(LOG_STEPS)[:, None])[:, top]
        loss = -np.log(np.maximum(chances if top == label else 1 - chances, 1e-3))
        self.losses = {code: past * DECAY for code, past in self.losses.items()}
        self.losses[top] = self.losses.get(top, 0) + loss
        self.confidences.append(confidence)
        self.hits.append(top == label)
        if top == label:
            self.fits.append(fit)
        del self.confidences[:-HISTORY], self.hits[:-HISTORY], self.fits[:-RECENT]

    def least_fit(self) -> float:
        """Nearly all right calls fitted better than this. It is zero where subtypes overlap.

        Where subtypes are well apart, calibration makes even a weak vote confident. A subtype that
        was never learned gets just such a vote.
        """
        if len(self.fits) < RECENT // 3:
            return 0.0
        least = quantiles(self.fits, n=20, method="inclusive")[0]
        return least if least > WELL_APART else 0.0

    def note_called(self, hit: bool, level: float) -> None:
        """An old surplus must not excuse new mistakes, nor an old debt silence a sound model."""
        self.surplus = min(max(self.surplus + hit - level, -2 * RESERVE), 3 * RESERVE)

    def powers(self, classes: int) -> Floats:
        """Log-normal priors pull the common power to one, and each class's to the common one."""
        common = LOG_STEPS[np.argmin(sum(self.losses.values()) + 2 * LOG_STEPS**2)]
        prior = 4 * (LOG_STEPS - common) ** 2
        best = [np.argmin(self.losses.get(code, 0) + prior) for code in range(classes)]
        return np.exp(LOG_STEPS[best])

    def threshold(self, level: float) -> float:
        """The lowest confidence from which recent calls were right at the level, with a margin.

        The record of the calls is averaged with what their confidences promised, which is less
        noisy. Without enough of a record, each call must promise the level by itself.
        """
        history = np.fromiter(self.confidences, np.float64), np.fromiter(self.hits, bool)
        order = history[0].argsort(kind="stable")[::-1]
        confidences, hits = (column[order] for column in history)
        counts = np.arange(1, len(order) + 1)
        accuracy = np.cumsum(hits + confidences) / (2 * counts)
        owed = (RESERVE - self.surplus) / REPAID_OVER
        aim = level + min(max(owed, -0.3 * (1 - level)), 0.8 * (1 - level))
        enough = (accuracy >= aim) & (confidences > 0.5) & (counts >= 10)
        if enough.any():
            return float(confidences[enough].min())
        sure = history[1][history[0] >= level][-RECENT:]
        failing = sure.sum() < level * len(sure) - 2 * np.sqrt(len(sure) * (1 - level))
        return 1.0 if failing else level
