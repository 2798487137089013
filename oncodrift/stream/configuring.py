"""Bringing the settings that were asked for together with those that a state holds."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from oncodrift.engine.settings import make_settings
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.labels import class_key
from oncodrift.store.entries import Configured, Started
from oncodrift.store.playback import pretrained_of
from oncodrift.stream.learner import Learner

log = logging.getLogger(__name__)

CHANGEABLE = ("absent", "classes", "level", "top_k")
"""The other settings have shaped what was learned."""


def configure(
    learner: Learner,
    given: Mapping[str, Any],
    genes: Sequence[str] = (),
    *,
    frozen: bool = False,
    pretrained: ModelFile | None = None,
) -> None:
    """Start a new state, or journal the changes to an old one. What is not given stays.

    ``genes`` fix the model's genes. With none, those widen as labelled profiles bring more.
    A new state goes on from the ``pretrained`` model, and an old one must have done so.
    """
    engine, new = learner.engine, not learner.journal.last_seq()
    if pretrained and new:
        given = settings_from(pretrained, given)
    elif pretrained:
        _check_same_start(learner, pretrained)
    stored = msgspec.to_builtins(engine.settings)
    risk = stored["risk"] | given.get("risk", {})
    settings = make_settings(given if new else {**stored, **given, "risk": risk})
    if not new:
        _check_changes(stored, msgspec.to_builtins(settings))
    chosen = msgspec.to_builtins(settings)
    if new and pretrained:
        learner.enter(Started((), chosen, pretrained.data))
    elif new:
        learner.enter(Started(tuple(genes), chosen))
    fixing = _genes_to_fix(learner, tuple(genes))
    if fixing or (settings, frozen) != (learner.engine.settings, learner.engine.frozen):
        if learner.engine.frozen and not frozen:
            log.warning("the state was frozen, and learns again from now on")
        learner.enter(Configured(chosen, frozen, fixing))


def settings_from(pretrained: ModelFile, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a stream that starts from a model: its own, unless others are given."""
    model = pretrained.model
    if not model.preprocessor.restores:
        raise InputError(
            f"{pretrained.name} can classify, but only a ranball model starts a stream"
        )
    for name, default in (("preset", "default"), ("kb", "ranball")):
        if given.get(name, default) != default:
            raise InputError(f"a stream from --pretrained cannot have --{name} {given[name]}")
    allowed = set(map(class_key, given.get("classes") or model.classes))
    if refused := [name for name in model.classes if class_key(name) not in allowed]:
        raise InputError(f"--classes lacks classes that {pretrained.name} calls: {some(refused)}")
    return {"level": model.level, "absent": model.absent, **given}


def _check_same_start(learner: Learner, pretrained: ModelFile) -> None:
    first = pretrained_of(learner.journal)
    if first is None or first.hash != pretrained.hash:
        start = f"the model with the SHA-256 {first.hash}" if first else "no model"
        raise InputError(
            f"this state started from {start}, so it cannot start from {pretrained.name}: leave "
            "out --pretrained to go on with it, or use a new --state"
        )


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
