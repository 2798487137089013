"""The engine's settings, and the two presets that they start from."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from oncodrift.detectors.mrmr import Criterion
from oncodrift.engine.presets import PRESETS, Preset
from oncodrift.errors import InputError
from oncodrift.survival.model import RiskSettings

SHORT_WINDOW, LONG_WINDOW, SHORT_UNTIL = 50, 200, 600

KnowledgeBase = Literal["ranball", "panel", "centroid", "lvtrees", "svm", "none"]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The engine's settings, which docs/settings.md explains. See :func:`make_settings`."""

    preset: Literal["default", "paper"] = "default"
    kb: KnowledgeBase = "ranball"
    panel: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    absent: dict[str, tuple[str, ...]] = {}
    window: Annotated[int, Meta(ge=10, le=5000)] | None = None
    window_genes: Annotated[int, Meta(ge=1, le=200)] = 10
    criterion: Criterion = "mid"
    top_k: Annotated[int, Meta(ge=0, le=50)] = 3
    level: Annotated[float, Meta(ge=0.5, lt=1)] = 0.9
    memory: Annotated[int, Meta(ge=20, le=100_000)] = 2000
    forgetting: bool = True
    covariates: tuple[str, ...] = ()
    adjust_batches: bool = False
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    risk: RiskSettings = field(default_factory=RiskSettings)

    def __post_init__(self) -> None:
        if self.kb == "panel" and not self.panel:
            raise InputError("the knowledge base 'panel' needs a panel: name one with --panel")
        if self.kb != "centroid" and (self.covariates or self.adjust_batches):
            raise InputError("only the centroid model takes covariates or adjusts batches")
        if self.kb == "none" and not self.top_k:
            raise InputError("with no knowledge base and a top-k of 0, nothing would vote")

    @property
    def parts(self) -> Preset:
        """The preset's normaliser, vote and retention."""
        return PRESETS[self.preset]

    @property
    def refits_knowledge(self) -> bool:
        """Whether the knowledge base is a batch model, fitted on the training memory."""
        return self.kb not in ("panel", "none")

    @property
    def reads_raw_values(self) -> bool:
        """Whether the knowledge base normalises for itself, and so gets no source correction."""
        return self.refits_knowledge and self.kb != "ranball"

    @property
    def capacity(self) -> int:
        """The training memory always holds a window and one to compare it with."""
        return max(self.memory, 2 * (self.window or LONG_WINDOW))

    def window_after(self, labels: int) -> int:
        """Windows start short. Going by a cohort's size instead would be looking ahead."""
        return self.window or (SHORT_WINDOW if labels < SHORT_UNTIL else LONG_WINDOW)


def make_settings(given: Mapping[str, Any]) -> Settings:
    """The preset's settings with ``given`` laid over them. Numbers may be given as text.

    Parameters
    ----------
    given
        Settings by name, such as ``preset``, ``level`` or ``window``.

    Examples
    --------
    >>> make_settings({"preset": "paper", "top_k": "2"}).kb
    'none'
    """
    if not isinstance(given, Mapping):
        raise InputError(f"the settings must be a dict, not {type(given).__name__}")
    chosen = dict(given)
    if given.get("preset") == "paper":
        kb = "panel" if given.get("panel") else "none"
        chosen = {"kb": kb, "window": LONG_WINDOW, "memory": 600, "forgetting": False, **given}
        if isinstance(risk := given.get("risk", {}), Mapping):
            chosen["risk"] = {"rule": "paper", **risk}
    try:
        return msgspec.convert(chosen, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {error}".replace("$.", "")) from None
