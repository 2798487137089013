"""river's Hoeffding adaptive tree with the paper's settings, and its leaves as arrays."""

import math
from collections.abc import Iterable, Iterator
from operator import mul, sub
from typing import Any

import numpy as np
from river.tree import HoeffdingAdaptiveTreeClassifier
from river.tree.nodes.hatc_nodes import AdaLeafClassifier
from river.tree.nodes.htc_nodes import LeafMajorityClass, LeafNaiveBayesAdaptive

from oncodrift.arrays import Floats

BAYES_FROM = 10
LEAST_VARIANCE = 0.01

Density = tuple[list[float], list[float], float]
"""A class's mean and root precision for each gene, and the logarithm of its normalising factor."""

Bounds = list[float]


class _NeverAdaptive(LeafNaiveBayesAdaptive):
    """Keeps no score of naive Bayes against the majority class: these trees never choose."""

    learn_one = LeafMajorityClass.learn_one


class _Leaf(AdaLeafClassifier, _NeverAdaptive):
    """Naive Bayes that gives every class a real density.

    river skips a gene whose variance in a class is zero, or that the class has not shown, which
    hands that class every call. Here each variance starts from one sample's worth of the gene's
    overall spread, and has a floor.
    """

    def __init__(self, **parts: Any) -> None:
        super().__init__(**parts)
        self._densities: dict[int, Density] = {}
        self._asked: Any = None

    @property
    def weight(self) -> float:
        """river weighs the leaves that a sample reaches by their inverse squared error."""
        return (self._mean_error.get() or 1) ** -2 if self.stats else 0

    def densities(self, codes: Iterable[Any], genes: int) -> dict[Any, Density]:
        """Genes are standardised, so a class with none of its own is standard normal."""
        own = self._densities if self.total_weight >= BAYES_FROM else {}
        standard = [0.0] * genes, [1.0] * genes, 0.0
        return {code: own.get(code, standard) for code in codes}

    def log_prior(self, code: int) -> float:
        return math.log(count) if (count := self.stats.get(code, 0)) > 0 else -1e300

    def update_splitters(self, x: Any, y: Any, w: float, nominal_attributes: Any) -> None:
        super().update_splitters(x, y, w, nominal_attributes)
        splitters: Any = self.splitters
        seen = [splitter._att_dist_per_class[y] for splitter in splitters.values()]
        count = seen[0].n_samples
        roots = [max((g.sigma**2 * (count - 1) + 1) / count, LEAST_VARIANCE) ** -0.5 for g in seen]
        self._densities[y] = [g.mu for g in seen], roots, sum(map(math.log, roots))

    def update_stats(self, y: Any, w: float) -> None:
        super().update_stats(y, w)
        self._asked = None

    def deactivate(self) -> None:
        """river drops the splitters of a leaf that finds no split worth making."""
        super().deactivate()
        self._densities = {}

    def prediction(self, x: Any, *, tree: Any = None) -> dict[Any, float]:
        """The test of a sample, this leaf and each node above it all ask about the same one."""
        if x is not self._asked:
            logs = self._log_joints(list(x.values()))
            highest = max(logs.values(), default=0)
            odds = {code: math.exp(log - highest) for code, log in logs.items()}
            factor = self.weight / (sum(odds.values()) or 1)
            self._asked, self._answer = x, {code: odd * factor for code, odd in odds.items()}
        return self._answer

    def _log_joints(self, values: list[float]) -> dict[Any, float]:
        logs = {}
        for code, (means, roots, constant) in self.densities(self.stats, len(values)).items():
            distance = math.hypot(*map(mul, map(sub, values, means), roots))
            logs[code] = self.log_prior(code) + constant - distance * distance / 2
        return logs


class Tree(HoeffdingAdaptiveTreeClassifier):
    """river's Hoeffding adaptive tree, with the paper's settings.

    Section 2.3 of FDD-ES, on features 0, 1, ... Its split confidence is one minus ``delta``.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(
            grace_period=100,
            delta=1e-5,
            split_criterion="info_gain",
            leaf_prediction="nb",
            nb_threshold=BAYES_FROM,
            seed=seed,
        )

    def _new_leaf(self, initial_stats: Any = None, parent: Any = None) -> _Leaf:
        return _Leaf(
            stats=initial_stats or {},
            depth=0 if parent is None else parent.depth + 1,
            splitter=self.splitter,
            drift_detector=self.drift_detector.clone(),
            rng=self._rng,
        )

    def leaf_arrays(self, genes: int, classes: int) -> dict[str, Floats]:
        """The leaf fields of a ``TreePredictor``."""
        boxes = _boxes(self._root, [-math.inf] * genes, [math.inf] * genes)
        leaves, low, high = zip(*boxes, strict=True)
        cells = [(leaf, code) for leaf in leaves for code in range(classes)]
        densities = (d for leaf in leaves for d in leaf.densities(range(classes), genes).values())
        means, roots, constants = zip(*densities, strict=True)
        priors = [leaf.log_prior(code) for leaf, code in cells]
        return {
            "low": np.array(low),
            "high": np.array(high),
            "weights": np.array([leaf.weight for leaf in leaves], np.float64),
            "constants": np.add(priors, constants).reshape(-1, classes),
            "means": np.array(means).reshape(-1, classes, genes),
            "precisions": np.square(roots).reshape(-1, classes, genes),
        }


def _boxes(node: Any, low: Bounds, high: Bounds) -> Iterator[tuple[_Leaf, Bounds, Bounds]]:
    if isinstance(node, _Leaf):
        yield node, low, high
        return
    if node._alternate_tree is not None:
        yield from _boxes(node._alternate_tree, low, high)
    below, above = high.copy(), low.copy()
    below[node.feature] = min(node.threshold, high[node.feature])
    above[node.feature] = max(node.threshold, low[node.feature])
    yield from _boxes(node.children[0], low, below)
    yield from _boxes(node.children[1], above, high)
