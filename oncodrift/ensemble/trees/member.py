"""A member of the ensemble: one tree on a few genes, with its running score."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats, Ints, Values
from oncodrift.ensemble.trees.predictor import TreePredictor

LEAD_DECAY = 0.97
"""A member's lead over the knowledge base reflects about its last 33 samples."""


class Member(Struct, dict=True, kw_only=True, eq=False):
    """A Hoeffding adaptive tree on a few genes, with its prequential record.

    The tree is a function of the seed and the rows that it learned, so only those are stored.
    Rows may also be added without learning them, which is then done when the tree or its record is
    first needed.
    """

    number: int
    born: int
    seed: int
    genes: Ints
    centre: Floats
    scale: Floats
    rows: list[list[float]] = []
    labels: list[int] = []
    positions: list[int] = []
    learned: int = 0
    """How many of the rows it has been tested and trained on."""
    window: int = 0
    """How many of the rows chose its genes, until it has learned them."""
    fading: float = 1.0
    """What a class's past hits and trials are multiplied by at its next trial."""
    hits: dict[int, float] = {}
    trials: dict[int, float] = {}
    lead: float = 0.0
    """Recent samples that it got right, less those that the knowledge base got right."""
    birth_accuracy: float = 0.0
    accuracy_before: dict[str, float] = {}
    """Its accuracy when each later source sent its first label."""

    @cached_property
    def _tree(self) -> Any:
        from oncodrift.ensemble.trees.hoeffding import Tree

        tree = Tree(self.seed)
        for row, label in zip(self.rows[: self.learned], self.labels, strict=False):
            tree.learn_one(dict(enumerate(row)), label)
        return tree

    @property
    def accuracy(self) -> float:
        """Prequential balanced accuracy."""
        self.catch_up()
        return self._recall()

    def _recall(self) -> float:
        recalls = [self.hits[code] / trials for code, trials in self.trials.items()]
        return sum(recalls) / len(recalls) if recalls else 0.0

    def add(self, features: Values, label: int, position: int = 0) -> None:
        """Keep a sample, to be learned later."""
        self.rows.append(((features[self.genes] - self.centre) / self.scale).round(4).tolist())
        self.labels.append(label)
        self.positions.append(position)

    def learn(
        self, features: Values, label: int, position: int = 0, rival_hit: bool | None = None
    ) -> None:
        """Test, then train. ``rival_hit`` says whether the knowledge base got this sample right."""
        self.add(features, label, position)
        hit = self.catch_up()
        if rival_hit is not None:
            self.lead = self.lead * LEAD_DECAY + hit - rival_hit

    def catch_up(self) -> bool:
        """Test and train on each row that waits. Say whether it got the last of them right."""
        hit = False
        while self.learned < len(self.rows):
            named, label = dict(enumerate(self.rows[self.learned])), self.labels[self.learned]
            hit = self._tree.predict_one(named) == label
            self.hits[label] = self.hits.get(label, 0) * self.fading + hit
            self.trials[label] = self.trials.get(label, 0) * self.fading + 1
            self._tree.learn_one(named, label)
            self.learned += 1
            if self.learned == self.window:
                self.birth_accuracy, self.window = self._recall(), 0
        return hit

    def correct(self, position: int, label: int | None) -> None:
        """Give a sample another label, or none. The tree is grown again when next needed."""
        if position in self.positions:
            self.catch_up()
            place = self.positions.index(position)
            if label is None:
                del self.rows[place], self.labels[place], self.positions[place]
                self.learned -= 1
            else:
                self.labels[place] = label
            self.__dict__.pop("_tree", None)

    def recode(self, codes: Mapping[int, int]) -> None:
        """Renumber the classes, and forget the hits of those that are gone."""
        self.catch_up()
        self.labels = [codes[label] for label in self.labels]
        self.hits, self.trials = (
            {codes[code]: count for code, count in counts.items() if code in codes}
            for counts in (self.hits, self.trials)
        )
        self.__dict__.pop("_tree", None)

    def predictor(self, classes: int) -> TreePredictor:
        self.catch_up()
        leaves = self._tree.leaf_arrays(len(self.genes), classes)
        return TreePredictor(genes=self.genes, centre=self.centre, scale=self.scale, **leaves)


def standardised_on(window: Values) -> tuple[Floats, Floats]:
    """A member's centre and scale, from samples by its genes."""
    spread = window.std(axis=0, dtype=np.float64)
    return window.mean(axis=0, dtype=np.float64), np.where(spread > 0, spread, 1.0)
