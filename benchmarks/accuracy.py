"""Prequential balanced accuracy of the default preset, beside the paper's and other learners.

Usage: python -m benchmarks.accuracy SHARED [main|peers|paper|ranball ...]
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from river.forest import ARFClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.stock import StockRanBALL
from benchmarks.streams import (
    Stream,
    balanced,
    called,
    cohort,
    feed,
    hits,
    load,
    print_table,
    share,
    start,
)
from oncodrift.ensemble.estimator import logistic_regression
from oncodrift.ensemble.ranball import RanBALL
from oncodrift.errors import InputError
from oncodrift.profiles.panels import PANELS

STREAMS = ("metabric", "scanb", "chiaretti", "yeoh", "golub_armstrong", "metabric+scanb")
RECEPTORS = "scanb by ER and HER2"
PAPER_STREAMS = ("metabric+scanb", "scanb+metabric", "scanb")
WARM_UP = 100
FOREST_GENES = 500
Rows = Iterator[list[object]]


def make_stream(shared: Path, name: str, seed: int | None = None) -> tuple[Stream, slice]:
    """The stream, and the part that is scored: its last cohort."""
    if name == RECEPTORS:
        scanb = cohort(shared, "scanb")
        status = [(s.covariates.get("er"), s.covariates.get("her2")) for s in scanb.samples]
        labels = [f"ER {er}, HER2 {her2}" if er and her2 else None for er, her2 in status]
        samples = (replace(s, label=label) for s, label in zip(scanb.samples, labels, strict=True))
        return Stream.of(replace(scanb, samples=tuple(samples))).shuffled(seed), slice(None)
    *earlier, last = (part.shuffled(seed) for part in load(shared, *name.split("+")))
    return (earlier[0] + last if earlier else last), slice(-len(last), None)


def score(stream: Stream, part: slice, **settings: Any) -> float:
    return balanced(hits(feed(start(stream, **settings), stream), stream)[part], stream[part])


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def default_preset(shared: Path) -> None:
    rows, classes = [], []
    for name in (*STREAMS, RECEPTORS):
        stream, part = make_stream(shared, name)
        calls, stream = feed(start(stream), stream)[part], stream[part]
        right, sure = hits(calls, stream), called(calls)
        late = np.array([call.confidence for call in calls[WARM_UP:]])
        error = calibration_error(late, right[WARM_UP:]) if len(late) >= 250 else None
        figures = balanced(right, stream), error
        rows.append([name, *figures, share(sure), share(right[sure])])
        tops = np.array([call.top for call in calls], object)
        for label in sorted(set(stream.labels)) if name in ("metabric", "scanb") else ():
            made = sure & (tops == label)
            of_class = share(sure[stream.labels == label])
            classes.append([name, label, of_class, int(made.sum()), share(right[made])])
    columns = ["Stream", "Balanced accuracy", "ECE", "Called", "Called and right"]
    print_table("The default preset, in file order", columns, rows)
    print_table("By class", ["Cohort", "Class", "Share called", "Calls of it", "PPV"], classes)


def running_z_scores(stream: Stream) -> np.ndarray:
    """Per source, from the samples up to each one."""
    scaled = np.zeros(stream.values.shape)
    for source in set(stream.sources):
        rows = np.flatnonzero(stream.sources == source)
        values, counts = stream.values[rows].astype(float), np.arange(1, len(rows) + 1)[:, None]
        mean = values.cumsum(axis=0) / counts
        variance = np.maximum((values**2).cumsum(axis=0) / counts - mean**2, 1e-9)
        scaled[rows] = (values - mean) / np.sqrt(variance)
    return scaled


def forest(stream: Stream) -> np.ndarray:
    """river needs a dict per sample, so it gets the most variable genes, chosen without labels."""
    genes = np.argsort(-stream[stream.sources == stream.sources[-1]].values.var(axis=0))
    codes = np.unique(stream.labels, return_inverse=True)[1].tolist()
    model, right = ARFClassifier(seed=0), []
    for values, code in zip(running_z_scores(stream)[:, genes[:FOREST_GENES]], codes, strict=True):
        named = dict(enumerate(values.tolist()))
        right.append(model.predict_one(named) == code)
        model.learn_one(named, code)
    return np.array(right)


def sgd(stream: Stream) -> np.ndarray:
    model, right, classes = SGDClassifier(random_state=0), [False], np.unique(stream.labels)
    for place, (values, label) in enumerate(zip(running_z_scores(stream), stream.labels)):  # noqa: B905
        if place:
            right.append(model.predict(values[None])[0] == label)
        model.partial_fit(values[None], [label], classes)
    return np.array(right)


def offline(stream: Stream) -> float:
    regression = logistic_regression(0.01).set_params(class_weight="balanced")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = make_pipeline(StandardScaler(), regression)
    guesses = cross_val_predict(model, stream.values, stream.labels, cv=folds)
    return balanced(guesses == stream.labels, stream)


def paper_score(stream: Stream, part: slice, panel: str | None, **settings: Any) -> float | None:
    try:
        return score(stream, part, preset="paper", panel=PANELS.get(panel, ()), **settings)
    except InputError:  # The cohort has none of the panel's genes, or nothing would vote.
        return None


def peers(shared: Path) -> None:
    def rows() -> Rows:
        for name in (*STREAMS, RECEPTORS):
            stream, part = make_stream(shared, name)
            window = 50 if len(stream) < 600 else 200
            papers = [paper_score(stream, part, p, window=window) for p in (None, "m3", "pam50")]
            others = [balanced(run(stream)[part], stream[part]) for run in (forest, sgd)]
            yield [name, *papers, *others, offline(stream[part])]

    columns = ["Paper, no panel", "Paper, M3", "Paper, PAM50", "Adaptive forest", "SGD", "Offline"]
    print_table("Other learners, in file order", ["Stream", *columns], rows())


def paper_experiment(shared: Path, streams: Sequence[str] = PAPER_STREAMS) -> None:
    def rows(name: str) -> Rows:
        stream = make_stream(shared, name)[0]
        for panel in (None, *PANELS):
            cells = [(200, 0), *((window, k) for window in (200, 500) for k in (1, 2, 3))]
            scores = [paper_score(stream, slice(None), panel, window=w, top_k=k) for w, k in cells]
            yield [panel or "none", *scores]

    columns = ["Panel", "Alone", *(f"{w}, k={k}" for w in (200, 500) for k in (1, 2, 3))]
    for name in streams:
        print_table(f"The paper's experiment on {name}, scored on all of it", columns, rows(name))


def against_stock_ranball(shared: Path) -> None:
    def row(name: str) -> list[object]:
        [stream], found = load(shared, name), []
        for model in (RanBALL(), StockRanBALL()):
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            guesses = cross_val_predict(model, stream.values, stream.labels, cv=folds)
            found += [(right := guesses == stream.labels).mean(), balanced(right, stream)]
        return [name, *found]

    names = "metabric", "scanb", "chiaretti", "yeoh", "golub_armstrong"
    columns = ["Cohort", "RanBALL", "balanced", "`SVC` members", "balanced"]
    print_table("Five-fold accuracy", columns, map(row, names))


PARTS: dict[str, Callable[[Path], None]] = {
    "main": default_preset,
    "peers": peers,
    "paper": paper_experiment,
    "ranball": against_stock_ranball,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # SVC's probability, at each of 750 fits.
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
