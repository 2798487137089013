"""The engine as a river classifier."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from river import base

from oncodrift.arrays import Values
from oncodrift.detectors.mrmr import Criterion
from oncodrift.engine.fddes import MAX_CLASSES, Engine
from oncodrift.engine.settings import KnowledgeBase, Settings, make_settings
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex, resolve
from oncodrift.profiles.labels import class_key
from oncodrift.profiles.panels import PANELS
from oncodrift.profiles.profile import Profile

Label = base.typing.ClfTarget


class FDDES(base.Classifier):
    """Feature-drift detection with an ensemble, over dicts from gene to expression.

    A gene that a sample lacks counts as not measured, and a new one is taken on when a sample that
    has it is learned. A parameter that is None takes the preset's value.

    Parameters
    ----------
    preset
        ``"paper"`` is FDD-ES as it was published.
    kb
        The knowledge base: ``ranball``, ``panel``, ``centroid``, ``lvtrees``, ``svm`` or ``none``.
    panel
        The starting genes, or the name of a published panel, such as ``"pam50"``.
    classes
        The only labels to accept. By default, any.
    absent
        By source, the classes that its scheme of labels lacks.
    window
        Labels in a window.
    window_genes
        Genes that mRMR selects in a window.
    criterion
        mRMR's criterion: ``mid``, ``miq`` or ``fcq``.
    top_k
        Trees that vote.
    level
        How often the status ``called`` must be right.
    memory
        Labelled profiles to refit on.
    forgetting
        Whether, after a drift, the knowledge base forgets what older profiles said of the genes
        that changed.
    covariates
        For the centroid: the covariates of its scores.
    adjust_batches
        For the centroid: whether it evens out the sources.
    risk
        The risk model's ``rule``, ``screen``, ``covariates``, ``stratify`` and ``horizons``.
    seed
        The same seed and samples give the same calls.

    Attributes
    ----------
    engine : Engine or None
        Once a sample is learned, the full calls with their statuses, and the events.

    Examples
    --------
    >>> import oncodrift
    >>> from river import evaluate, metrics
    >>> cohort = oncodrift.simulate(samples=150, genes=200)
    >>> stream = zip(cohort.to_frame().to_dict("records"), cohort.labels)
    >>> model = oncodrift.FDDES(seed=1)
    >>> evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.8
    True
    """

    def __init__(
        self,
        *,
        preset: Literal["default", "paper"] = "default",
        kb: KnowledgeBase | None = None,
        panel: str | Sequence[str] | None = None,
        classes: Sequence[Label] | None = None,
        absent: Mapping[str, Sequence[str]] | None = None,
        window: int | None = None,
        window_genes: int | None = None,
        criterion: Criterion | None = None,
        top_k: int | None = None,
        level: float | None = None,
        memory: int | None = None,
        forgetting: bool | None = None,
        covariates: Sequence[str] | None = None,
        adjust_batches: bool = False,
        risk: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        self.preset = preset
        self.kb = kb
        self.panel = panel
        self.classes = classes
        self.absent = absent
        self.window = window
        self.window_genes = window_genes
        self.criterion = criterion
        self.top_k = top_k
        self.level = level
        self.memory = memory
        self.forgetting = forgetting
        self.covariates = covariates
        self.adjust_batches = adjust_batches
        self.risk = risk
        self.seed = seed
        self.engine: Engine | None = None
        self._settings = self._make_settings()
        self._index = GeneIndex(())
        self._known_ids: set[Any] = set()
        # The engine's classes are text, and river's may be any value.
        self._labels: dict[str, Label] = {}

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Mapping[Any, Any], y: Label, source: str = "") -> None:
        """Call a sample, and then learn from its label.

        Parameters
        ----------
        x
            Expression by gene.
        y
            The subtype. With None or NaN, the sample only tells about its source.
        source
            The lab or platform.
        """
        ids, values = _expression(x, source)
        engine = self.engine or Engine.start(sorted(resolve(ids)), self._settings)
        engine.check_source(source)
        name = self._class_of(y)
        if not self._known_ids.issuperset(x):
            self._take_on_genes(engine, ids)
            self._known_ids.update(x)
        self.engine = engine
        profile = Profile(self._index.align(ids, values), source)
        record = engine.call(profile)
        if name is not None:
            self._labels.setdefault(name, y)
            engine.learn(profile, record, name)

    def predict_proba_one(
        self, x: Mapping[Any, Any], source: str = "", **kwargs: Any
    ) -> dict[Label, float]:
        """The probability of each subtype. It changes nothing.

        Parameters
        ----------
        x
            Expression by gene.
        source
            The lab or platform.
        **kwargs
            Ignored. river's wrappers pass theirs on.

        Returns
        -------
        dict
            Empty before any label, and the labels' shares until the first model is fitted.
        """
        ids, values = _expression(x, source)
        if self.engine is None or not self._labels:
            return {}
        profile = Profile(self._index.align(ids, values), source)
        weights = self.engine.model.classify(profile).probabilities or self.engine.label_counts
        total = sum(weights.values())
        return {y: weights.get(name, 0) / total for name, y in self._labels.items()}

    def _make_settings(self) -> Settings:
        given = {
            name: value.tolist() if hasattr(value, "tolist") else value
            for name, value in self._get_params().items()
            if value is not None
        }
        if isinstance(self.panel, str):
            if self.panel.lower() not in PANELS:
                raise InputError(f"the panel {self.panel!r} is not one of: {', '.join(PANELS)}")
            given["panel"] = PANELS[self.panel.lower()]
        if isinstance(given.get("classes"), list | tuple):
            given["classes"] = list(map(str, given["classes"]))
        return make_settings(given)

    def _class_of(self, y: object) -> str | None:
        """The engine's name for a label. Unlike in a file, a word such as "None" is a class."""
        if not isinstance(y, Hashable):
            raise InputError(f"a label must be a single value, not a {type(y).__name__}")
        missing = y is None or (isinstance(y, float | np.floating) and math.isnan(y))
        if missing or not (key := class_key(str(y))):
            return None
        allowed = self._settings.classes
        for name in allowed or self._labels:
            if class_key(name) == key:
                return name
        if allowed:
            raise InputError(f"the label {y!r} is not one of the classes: {', '.join(allowed)}")
        if len(self._labels) >= MAX_CLASSES:
            raise InputError(f"the label {y!r} is past the limit of {MAX_CLASSES} classes")
        return " ".join(str(y).split())

    def _take_on_genes(self, engine: Engine, ids: Sequence[str]) -> None:
        """In sorted order, so that the order of a dict's keys makes no difference."""
        genes = resolve(ids)
        places = GeneIndex(engine.genes).locate(genes)
        if new := sorted(gene for gene, place in zip(genes, places, strict=True) if place < 0):
            engine.widen(new)
        if self._index.genes != engine.genes:
            self._index = GeneIndex(engine.genes)


def _expression(x: Mapping[Any, Any], source: object) -> tuple[list[str], Values]:
    """A sample's gene ids and values, checked."""
    if not isinstance(source, str):
        raise InputError(f"source must be text, not a {type(source).__name__}")
    if not isinstance(x, Mapping) or not x:
        raise InputError("a sample must be a dict from gene to expression, and not empty")
    try:
        values = np.array(list(x.values()), np.float32)
    except (TypeError, ValueError):
        values = None  # numpy's message would quote the value.
    if values is None or values.ndim != 1:
        raise InputError("each gene's expression must be a number, or None if it was not measured")
    return list(map(str, x)), values
