"""Classification metrics from a confusion matrix.

Rows are true classes and columns are calls. One more column may count the samples with no call,
which are wrong whatever their class.
"""

import numpy as np

from oncodrift.arrays import Floats, Ints


def balanced_accuracy(confusion: Floats | Ints) -> float:
    """The mean recall over the classes that occur."""
    support = confusion.sum(axis=1)
    seen = support > 0
    return float(np.mean(np.diagonal(confusion)[seen] / support[seen])) if seen.any() else 0.0


def confusion_metrics(confusion: Floats | Ints) -> dict[str, float]:
    """Accuracy, balanced accuracy, macro F1 and Gorodkin's multi-class MCC."""
    counts = confusion.astype(np.float64)
    right, support, columns = np.diagonal(counts), counts.sum(axis=1), counts.sum(axis=0)
    calls, total = columns[: len(support)], support.sum()
    occurs = support + calls > 0
    # This is total^2 - x.x in a form that rounding cannot make negative.
    called, labelled = (x @ (x.sum() - x) for x in (columns, support))
    spread = np.sqrt(called * labelled)
    return {
        "accuracy": float(right.sum() / total) if total else 0.0,
        "balanced_accuracy": balanced_accuracy(counts),
        "macro_f1": float(np.mean(2 * right[occurs] / (support + calls)[occurs])) if total else 0.0,
        "mcc": float((right.sum() * total - calls @ support) / spread) if spread else 0.0,
    }
