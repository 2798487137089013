"""How good held-out calls are, with 95% intervals in which the patient is the unit.

Repeats of a cross-validation are averaged. They see the same patients, so they narrow no interval.
"""

import numpy as np
from msgspec import Struct
from scipy import sparse, stats

from oncodrift.arrays import Floats, Ints, Mask
from oncodrift.evaluation.metrics import confusion_metrics
from oncodrift.stats.intervals import Estimate, wilson_interval

_DRAWS = 1000
CLASS_MEASURES = ("ppv", "npv", "sensitivity", "specificity", "auc")


class HeldOutScores(Struct, frozen=True):
    """A model's measures over all classes and for each, with their intervals.

    ``confusion`` has a row for each true class. A rate with no sample to count is None.
    """

    overall: dict[str, Estimate]
    by_class: list[dict[str, Estimate | None]]
    confusion: list[list[float]]


def _proportion(share: float, trials: float) -> Estimate:
    return Estimate(float(share), *wilson_interval(float(share * trials), float(trials)))


def _auc(chances: Floats, own: Mask, weight: float) -> Estimate | None:
    """The area under the ROC curve, with the interval of a proportion (Newcombe)."""
    cases, others = own.sum(), (~own).sum()
    if not cases or not others:
        return None
    auc = (stats.rankdata(chances, axis=1)[:, own].mean() - (cases + 1) / 2) / others
    overlap = (1 - auc) / (2 - auc) + auc / (1 + auc)
    pairs = cases * others * weight**2
    return _proportion(auc, pairs / (1 + max((cases + others) * weight / 2 - 1, 0) * overlap))


def _rates(confusion: Floats, code: int, weight: float) -> dict[str, Estimate | None]:
    found, cases, calls = confusion[code, code], confusion[code].sum(), confusion[:, code].sum()
    total = confusion.sum()
    cleared = total - cases - calls + found
    shares = {
        "ppv": (found, calls),
        "npv": (cleared, total - calls),
        "sensitivity": (found, cases),
        "specificity": (cleared, total - cases),
    }
    return {
        name: _proportion(np.clip(right / among, 0, 1), among * weight) if among > 1e-9 else None
        for name, (right, among) in shares.items()
    }


def _overall(by_patient: sparse.csr_array, confusion: Floats, seed: int) -> dict[str, Estimate]:
    """The overall measures, with intervals from a Bayesian bootstrap of patients.

    Two imagined samples, one called wrongly, join each draw, so that a perfect score on a few
    patients still has an interval.
    """
    classes, occurs = len(confusion), confusion.sum(axis=1) > 0
    # The wrong call goes to classes in play, since any other would drag down the macro F1.
    rivals = occurs | (confusion.sum(axis=0) > 0)
    if rivals.sum() == 1:
        rivals[rivals.argmin()] = True
    identity = np.eye(classes)
    wrong = (1 - identity) * rivals / (rivals.sum() - 1)
    imagined = (identity + wrong) * occurs[:, None] / occurs.sum()
    rng = np.random.default_rng(seed)
    draws = []
    for _ in range(_DRAWS):
        drawn = rng.exponential(size=by_patient.shape[1])
        draws.append(
            confusion_metrics((by_patient @ drawn).reshape(classes, -1) + rng.gamma(imagined))
        )
    overall = {}
    for name, value in confusion_metrics(confusion).items():
        low, high = np.quantile([draw[name] for draw in draws], [0.025, 0.975]).tolist()
        overall[name] = Estimate(value, min(low, value), max(high, value))
    return overall


def score(probabilities: Floats, codes: Ints, patients: Ints, seed: int = 0) -> HeldOutScores:
    """The scores of held-out ``probabilities``, repeats by labelled samples by classes."""
    repeats, samples, classes = probabilities.shape
    people = np.unique(patients, return_inverse=True)[1]
    cells = (codes * classes + probabilities.argmax(axis=2)).ravel()
    by_patient = sparse.csr_array(
        (np.full(len(cells), 1 / repeats), (cells, np.tile(people, repeats))),
        shape=(classes**2, people.max() + 1),
    )
    confusion = np.bincount(cells, minlength=classes**2).reshape(classes, classes) / repeats
    weight = (people.max() + 1) / samples
    by_class = [
        _rates(confusion, code, weight)
        | {"auc": _auc(probabilities[..., code], codes == code, weight)}
        for code in range(classes)
    ]
    return HeldOutScores(_overall(by_patient, confusion, seed), by_class, confusion.tolist())
