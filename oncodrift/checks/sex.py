"""A stated sex against the expression of XIST and of the Y chromosome's genes.

Each gene's level is its percentile among the genes that the profile detects, so the check needs no
other sample, and no log or library size changes it.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from oncodrift.arrays import Values
from oncodrift.checks.outcomes import CheckResult
from oncodrift.profiles.alignment import GeneIndex

Sex = Literal["female", "male"]

Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y")
"""The most expressed first. The first two that a profile has are read."""
HEADINGS = frozenset({"sex", "gender"})
WORDS: dict[str, Sex] = {
    **dict.fromkeys(("f", "female", "w", "woman", "girl"), "female"),
    **dict.fromkeys(("m", "male", "man", "boy"), "male"),
}
NOT_STATED = "no sex is stated as female or male"

LEAST_DETECTED = 100
SILENT, FAINT, EXPRESSED, STRONG = 10, 25, 50, 70
"""Percentiles. A silent gene stays below FAINT in counts, and below EXPRESSED on an array."""
MALE_LEAD = 20
"""By how many percentiles Y genes that are not strong must lead XIST. Tumours may lose either."""
LARGEST_PANEL = 2000
CENTRED = 0.35
"""With this share of negative values and no known units, a profile is taken for z-scores."""

_GENES = GeneIndex(("XIST", *Y_GENES))


def stated_sex(covariates: Mapping[str, float | str]) -> Sex | None:
    """The sex among a sample's covariates. Numbers are not read, since their codes vary.

    >>> stated_sex({"Sex": "F"}), stated_sex({"gender": "MALE"}), stated_sex({"sex": 1.0})
    ('female', 'male', None)
    """
    given = (value for name, value in covariates.items() if name.strip().casefold() in HEADINGS)
    return next(filter(None, (WORDS.get(str(value).strip().casefold()) for value in given)), None)


def check_sex(
    ids: tuple[str, ...], values: Values, covariates: Mapping[str, float | str], units: str | None
) -> CheckResult:
    """Whether a profile, under the gene ids that it came with, contradicts the stated sex."""
    if (stated := stated_sex(covariates)) is None:
        return CheckResult("sex", "not_made", NOT_STATED)
    found = dict(zip(_GENES.genes, _GENES.arrange(ids, values).tolist(), strict=True))
    found = {gene: value for gene, value in found.items() if value == value}
    if not found:
        return CheckResult("sex", "not_made", "neither XIST nor a Y gene was measured")
    detected = values[values > np.fmin.reduce(values)]
    if len(detected) < LEAST_DETECTED:
        return CheckResult("sex", "not_made", f"fewer than {LEAST_DETECTED} genes were detected")
    sequenced = units in ("counts", "tpm")
    if not sequenced and np.count_nonzero(detected < 0) > CENTRED * len(detected):
        reason = "the values are centred, so a silent gene cannot be told from an expressed one"
        return CheckResult("sex", "not_made", reason)

    def level(genes: list[str]) -> float | None:
        below = [np.count_nonzero(detected < found[gene]) for gene in genes]
        return 100 * sum(below) / len(below) / len(detected) if below else None

    y_genes = [gene for gene in Y_GENES if gene in found][:2]
    xist, y = level(["XIST"] * ("XIST" in found)), level(y_genes)
    shown = _sex_shown(xist, y, array=not sequenced and len(detected) > LARGEST_PANEL)
    evidence = _evidence(xist, y, y_genes)
    if shown is None:
        return CheckResult("sex", "not_made", f"the genes do not tell: {evidence}")
    if shown == stated:
        return CheckResult("sex", "passed", f"the genes agree with {stated}: {evidence}")
    return CheckResult("sex", "flagged", f"it is stated {stated}, but looks {shown}: {evidence}")


def _sex_shown(xist: float | None, y: float | None, *, array: bool) -> Sex | None:
    if y is None:
        assert xist is not None
        male, female = xist <= SILENT, xist >= EXPRESSED
    elif xist is None:
        male, female = y >= (EXPRESSED if array else FAINT), y <= SILENT
    else:
        male = y >= STRONG or y >= max(xist + MALE_LEAD, FAINT)
        female = y < EXPRESSED and xist > max(y, SILENT)
    if male:
        return "male"
    return "female" if female else None


def _evidence(xist: float | None, y: float | None, y_genes: list[str]) -> str:
    """In words, which leave the profile's values out."""

    def word(level: float) -> str:
        return "silent" if level <= SILENT else "low" if level < EXPRESSED else "expressed"

    of_x = "XIST was not measured" if xist is None else f"XIST is {word(xist)}"
    if y is None:
        return f"{of_x}, and no Y gene was measured"
    return f"{of_x}, and Y is {word(y)} ({', '.join(y_genes)})"
