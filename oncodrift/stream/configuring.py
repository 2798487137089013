"""Bringing the settings that were asked for together with those that a state holds."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from oncodrift.engine.settings import make_settings
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.store.entries import Configured, Started
from oncodrift.stream.learner import Learner

log = logging.getLogger(__name__)

CHANGEABLE = ("absent", "classes", "level", "top_k")
"""The other settings have shaped what was learned."""


def configure(
    learner: Learner, given: Mapping[str, Any], genes: Sequence[str] = (), *, frozen: bool = False
) -> None:
    """Start a new state, or journal the changes to an old one. What is not given stays.

    ``genes`` fix the model's genes. With none, those widen as labelled profiles bring more.
    """
    engine, new = learner.engine, not learner.journal.last_seq()
    stored = msgspec.to_builtins(engine.settings)
    risk = stored["risk"] | given.get("risk", {})
    settings = make_settings(given if new else {**stored, **given, "risk": risk})
    if not new:
        _check_changes(stored, msgspec.to_builtins(settings))
    chosen = msgspec.to_builtins(settings)
    if new:
        learner.enter(Started(tuple(genes), chosen))
    fixing = _genes_to_fix(learner, tuple(genes))
    if fixing or (settings, frozen) != (learner.engine.settings, learner.engine.frozen):
        if learner.engine.frozen and not frozen:
            log.warning("the state was frozen, and learns again from now on")
        learner.enter(Configured(chosen, frozen, fixing))


def _genes_to_fix(learner: Learner, genes: tuple[str, ...]) -> tuple[str, ...]:
    """The genes of --gene-list, unless they are fixed already. It may add genes, not drop any."""
    if not genes:
        return ()
    if dropped := GeneIndex(genes).lacks(learner.engine.genes):
        raise InputError(
            f"a model's genes are fixed once it has them, and --gene-list lacks {len(dropped):,} "
            f"({some(dropped)}): leave it out, or use a new --state"
        )
    unchanged = len(genes) == len(learner.engine.genes)
    return () if unchanged and learner.playback.snapshot.genes_are_fixed else genes


def _check_changes(stored: Mapping[str, Any], asked: Mapping[str, Any], within: str = "") -> None:
    for name, value in asked.items():
        option = f"{within}{name}".replace("_", "-")
        if name == "risk":
            _check_changes(stored[name], value, f"{name} ")
        elif value != stored[name] and name in CHANGEABLE:
            log.warning("%s changes from %s to %s", option, _shown(stored[name]), _shown(value))
        elif value != stored[name]:
            raise InputError(
                f"this state was made with {option} {_shown(stored[name])}, which cannot change "
                f"to {_shown(value)}: leave the setting out, or use a new --state"
            )


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({some([str(each) for each in value]) if value else 'none'})"
    return "left to choose" if value is None else str(value)
