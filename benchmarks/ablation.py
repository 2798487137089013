"""What each rule on the way of a call is worth: the same streams without it.

Usage: python -m benchmarks.ablation SHARED [clean|wrong|late|platforms|scaled ...]

The streams are those of benchmarks.labels and benchmarks.platforms, cut short.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import labels, platforms
from benchmarks.streams import balanced, called, feed, hits, print_table, start
from oncodrift.engine.novelty import UsualMisfit
from oncodrift.engine.presets import PRESETS
from oncodrift.ensemble.calibration import Ballot, Calibration
from oncodrift.profiles.restoration import Restored, Restorer

Patches = dict[str, object]
SHUFFLES = range(2)
LONGEST = 500
NOISY_COHORTS = ("scanb", "ball_stjude", "ovarian_15studies", "crc_nanostring")

_with_prior, _restore, _mismatch = Ballot.probabilities, Restorer.restore, Restorer.mismatch
_excess = UsualMisfit.excess


def unweighted(classes: Any, limit: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(len(classes.relevance)), np.ones(len(classes.relevance), np.float32)


def equal_vote() -> dict[str, object]:
    default = PRESETS["default"]
    return {"default": replace(default, vote=replace(default.vote, weight=lambda member: 1.0))}


GAIN = "Gain in the correction"
NO_DOUBT: Patches = {"ensemble.calibration.Calibration.doubts": lambda *_: False}
CLEAN: dict[str, Patches] = {
    "Gene weights": {"ensemble.ranball.fit._weigh_genes": unweighted},
    "Bonus for small classes": {"ensemble.ranball.fit.RARITY": 0},
    "Moderated variances": {"stats.class_moments.PRIOR_DF": 1e-3},
    "Refits for a growing class or source": {"engine.schedule.PART_GROWTH": 1e9},
    "Source correction": {"engine.segments.match_source": lambda model, start, *rest: start},
    GAIN: {"profiles.sources._gain": lambda model, start, _: lambda mix: start},
    "Earned weights of trees": {"engine.settings.PRESETS": equal_vote()},
    "Temperature": {
        "ensemble.calibration.Calibrator.fitted": lambda _, counts, seen: Calibration(
            counts=counts, confidences=np.sort(seen)[::-1]
        )
    },
    "Prior of the classes": {
        "ensemble.calibration.Ballot.probabilities": lambda ballot, power, counts: _with_prior(
            ballot, power, np.ones(len(counts))
        )
    },
    "Threshold under the level": {"engine.model.threshold_for": lambda level, _: level},
    "Least numbers of labels": {
        "engine.status.LEAST_SAMPLES": 0,
        "engine.status.LEAST_OF_CLASS": 0,
    },
    "Check for mixtures": {"engine.trust.mixture_limit": lambda _: None},
    "Check for a new subtype": {"engine.model.MOST_MISFIT": np.inf},
    "Doubting labels": NO_DOUBT,
}
WRONG: dict[str, Patches] = {
    "Share of wrong labels": {"ensemble.calibration.WRONG_SHARES": np.zeros(8)},
    "Doubting labels": NO_DOUBT,
    "Harm of a wrong label (1, not 8)": {"ensemble.calibration.HARM": 1},
    "Judging early labels again": {"engine.learning.REVIEWED_UNTIL": 0},
    "Sparing new classes": {"engine.trust.ESTABLISHED": 1},
}
LATE: dict[str, Patches] = {"Refits for a growing class": {"engine.schedule.PART_GROWTH": 1e9}}
PLATFORMS: dict[str, Patches] = {
    "Imputation and shrinkage": {
        "profiles.restoration.Restorer.restore": lambda restorer, features, *rest, **left: Restored(
            features=features, blur=_restore(restorer, features, *rest, **left).blur
        )
    },
    GAIN: CLEAN[GAIN],
    "Blur": {"ensemble.calibration.SEPARATION": 0},
    "Offsets like biology": {"profiles.sources.LIKE_BIOLOGY": 0},
    "Contrast of the mean profile": {"profiles.restoration.CONTRAST": 0},
    "Wide prior on shares (0.2, not 4)": {"profiles.restoration.SHARE_VARIANCE": 0.2},
    "Rescaling to the genes measured": {"profiles.sources.Correction.rescaled": lambda c, *_: c},
    "Check for another tissue": {"profiles.restoration.Restorer.mismatch": lambda *_: 0.0},
    "A source's co-expression": {"profiles.restoration.Restorer.coexpression": lambda *_: 0.0},
    "A doubtful source read as if alone": {"engine.preprocessing.DOUBTFUL_MISMATCH": 0},
    "A source's calls as its mix": {"engine.segments.Segment.note_call": lambda *_: None},
    "Noise of a platform": {"profiles.sources.PLATFORM_NOISE": 0},
    "Wider usual misfit": {"engine.novelty.UsualMisfit.excess": lambda *given: _excess(*given[:3])},
    "Margin and benefit of the doubt": {
        "profiles.restoration.Restorer.mismatch": lambda *given: _mismatch(*given[:3])
    },
}


def clean_figures(shared: Path) -> list[float]:
    figures = []
    for name in labels.COHORTS:
        for seed in SHUFFLES:
            stream = labels.shuffled(shared, name, seed)[:LONGEST]
            calls = feed(start(stream), stream)
            right, sure = hits(calls, stream), called(calls)
            figures.append([balanced(right, stream), sure.mean(), right[sure].mean()])
    return np.mean(figures, axis=0).tolist()


def wrong_figures(shared: Path) -> list[float]:
    streams = (
        labels.shuffled(shared, n, seed)[:LONGEST] for n in NOISY_COHORTS for seed in SHUFFLES
    )
    return np.mean([labels.with_wrong_labels(s, 0)[:3] for s in streams], axis=0).tolist()


def late_figures(shared: Path) -> list[float]:
    """On the first 20 samples of the second commonest subtype, which the first half lacks."""
    figures = []
    for name in NOISY_COHORTS:
        for seed in SHUFFLES:
            stream = labels.shuffled(shared, name, seed)[: 2 * LONGEST]
            new = stream.labels == stream.second_commonest()
            kept = ~new | (np.arange(len(stream)) >= len(stream) // 2)
            calls, first = feed(start(stream), stream[kept]), np.flatnonzero(new[kept])[:20]
            right, sure = hits(calls, stream[kept])[first], called(calls)[first]
            figures.append([right.mean(), (sure & ~right).mean()])
    return np.mean(figures, axis=0).tolist()


def platform_figures(shared: Path) -> list[object]:
    *_, means = platforms.pairs(shared, platforms.PAIRS, most=100)
    tissues = platforms.other_tissues(shared, platforms.OTHER_TISSUES, most=20)
    return [*means[2:], sum(sum(row[2:4]) for row in tissues)]


def scaled_figures(shared: Path) -> list[object]:
    """An unlabelled stream of z-scores, for a model of plain expression."""
    *_, means = platforms.pairs(shared, [("scanb", "metabric")], most=400)
    return means[5:]


PARTS: dict[str, tuple[Callable[[Path], list[Any]], dict[str, Patches], str]] = {
    "clean": (clean_figures, CLEAN, "Balanced accuracy|Called|Right"),
    "wrong": (wrong_figures, WRONG, "Accuracy|Called|Right"),
    "late": (late_figures, LATE, "Accuracy|Miscalled"),
    "platforms": (
        platform_figures,
        PLATFORMS,
        "Alone|called|right|Stream|called|right|Other tissue",
    ),
    "scaled": (scaled_figures, {GAIN: CLEAN[GAIN]}, "Accuracy|Called|Right"),
}


def without_each(shared: Path, part: str) -> Iterator[list[object]]:
    measure, rules, _ = PARTS[part]
    for removed, patches in {"Nothing": {}, **rules}.items():
        with ExitStack() as stack:
            for target, value in patches.items():
                stack.enter_context(patch(f"oncodrift.{target}", value))
            yield [removed, *measure(shared)]


if __name__ == "__main__":
    for chosen in sys.argv[2:] or PARTS:
        columns = ["Removed", *PARTS[chosen][2].split("|")]
        print_table(f"Ablation: {chosen}", columns, without_each(Path(sys.argv[1]), chosen))
