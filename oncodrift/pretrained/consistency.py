"""Whether the parts of a model file fit together. A checksum only shows that it is as written."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oncodrift.arrays import Ints
from oncodrift.pretrained.schema import Card, Centroids, Contents, Linear, Population, Source
from oncodrift.profiles.labels import class_key

MOST_FACTORS, MOST_MEMBERS = 100, 1000
LARGEST, SMALLEST = 1e6, 1e-9
"""Scores are of the order of one. Far from that, their squares would overflow."""


class Inconsistent(ValueError):
    """Parts of a model contradict each other."""


def check(contents: Contents) -> None:
    genes, classes = len(contents.genes), len(contents.classes)
    _require(len(set(contents.genes)) == genes, "a gene is listed twice")
    _require(len(set(map(class_key, contents.classes))) == classes, "a class is listed twice")
    _check_card(contents.card, classes)
    _check_population(contents.population, classes, genes)
    _numbers("priors", contents.confidence.priors, "float64", (classes,), SMALLEST, 1e9)
    if fit := contents.fit:
        _numbers("misfit means", fit.means, "float64", (classes, 2))
        _numbers("misfit weights", fit.weights, "float64", (2,), 0, 1e15)
    for source in contents.sources:
        _check_source(source, classes, genes)
    classifier = contents.classifier
    read = genes if classifier.raw_genes is None else classifier.raw_genes
    _require(0 < read <= genes, "its classifier reads more genes than it has, or none")
    _places("classifier's genes", classifier.genes, read, least=1)
    if isinstance(classifier, Linear):
        _check_linear(classifier, classes)
    else:
        _check_centroids(classifier, classes)


def _check_card(card: Card, classes: int) -> None:
    _require(len(card.patients) == classes, "its card does not count the patients of each class")
    if held_out := card.held_out:
        for table, columns in ((held_out.top, classes + 1), (held_out.called, classes)):
            fits = [len(row) for row in table] == [columns] * classes
            _require(fits, "its card's cross-validation does not have its classes")
        counts, called = np.array(held_out.top), np.array(held_out.called)
        possible = counts.any() and (called <= counts[:, :-1]).all()
        _require(bool(possible), "its card's cross-validation has impossible counts")


def _check_population(population: Population, classes: int, genes: int) -> None:
    _numbers("class sizes", population.sizes, "int64", (classes,), 1, 1e9)
    _places("unknown genes", population.unknown, genes, least=0)
    _require(len(population.unknown) < genes, "nothing is known of any gene")
    _numbers("centres", population.centre, "float32", (genes,))
    _numbers("spreads", population.spread, "float32", (genes,), SMALLEST)
    _numbers("class means", population.subtypes, "float32", (classes, genes))
    factors = min(len(population.factors), MOST_FACTORS)
    _numbers("factors", population.factors, "float32", (factors, genes))


def _check_source(source: Source, classes: int, genes: int) -> None:
    _require((source.gain is None) == (source.offset is None), "a source has half a correction")
    if source.gain is not None and source.offset is not None:
        _numbers("sources' gains", source.gain, "float32", (genes,), SMALLEST)
        _numbers("sources' offsets", source.offset, "float32", (genes,))
    if source.uncertainty is not None:
        _numbers("sources' uncertainties", source.uncertainty, "float64", (classes, classes))


def _check_linear(linear: Linear, classes: int) -> None:
    genes, members = len(linear.genes), min(max(len(linear.weights), 1), MOST_MEMBERS)
    _numbers("classifier's centres", linear.centre, "float32", (genes,), -1e15, 1e15)
    _numbers("weights", linear.weights, "float32", (members, classes, genes))
    _numbers("intercepts", linear.intercepts, "float32", (members, classes))


def _check_centroids(stored: Centroids, classes: int) -> None:
    _places("panel's genes", stored.panel, len(stored.genes), least=1)
    panel = len(stored.panel)
    _numbers("quantiles", stored.quantiles, "float64", (201,), -1e15, 1e15)
    reference = np.where(np.isnan(stored.reference), 0, stored.reference)
    _numbers("reference logs", reference, "float32", stored.genes.shape)
    _numbers("panel's centres", stored.centres, "float32", (panel,))
    _numbers("panel's spreads", stored.spreads, "float32", (panel,), SMALLEST)
    _numbers("centroids", stored.centroids, "float64", (classes, panel))
    _numbers("intercepts", stored.intercepts, "float64", (classes,))
    shape = len(stored.covariates), classes
    _numbers("covariates' weights", stored.covariate_weights, "float64", shape)


def _places(name: str, places: Ints, among: int, *, least: int) -> None:
    _numbers(name, places, "int64", (max(len(places), least),), 0, among - 1)
    _require(len(set(places.tolist())) == len(places), f"one of its {name} is listed twice")


def _numbers(
    name: str,
    array: NDArray[Any],
    kind: str,
    shape: tuple[int, ...],
    low: float = -LARGEST,
    high: float = LARGEST,
) -> None:
    fits = (array.dtype.name, array.shape) == (kind, shape)
    _require(fits, f"its {name} are {array.dtype.name} {array.shape}, not {kind} {shape}")
    within = bool(((low <= array) & (array <= high)).all())
    _require(within, f"its {name} are not all numbers from {low:g} to {high:g}")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Inconsistent(otherwise)
