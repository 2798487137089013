"""Holding new models back until they pass the gate, as a journal is written or replayed."""

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.checks.gate import LockedSample, changed_control, examine
from oncodrift.engine.fddes import Engine
from oncodrift.engine.model import Model
from oncodrift.engine.records import Event
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.store.queries import Queries

MOST_CONTROLS = 20


class Gate(Struct):
    """What a snapshot keeps of the gate.

    ``cohort`` has the entries of the locked samples, and ``best`` those that the best model got
    right. The last good model was the latest after the entry ``passed_at``.
    """

    cohort: tuple[int, ...]
    best: list[int] = []
    passed_at: int = 0


class Gatekeeper:
    """Examines each new model of an engine once. ``examined`` is the last that it saw."""

    def __init__(self, journal: Queries, examined: Model) -> None:
        self.journal, self.examined = journal, examined
        self._aligned: tuple[tuple[int, ...], GeneIndex, list[LockedSample]] | None = None

    def lock(self, cohort: tuple[int, ...], engine: Engine, index: GeneIndex) -> Gate | None:
        """Put up a gate, or with no cohort take it down. The latest model sets the standard."""
        engine.last_good, self.examined = None, engine.latest
        if not cohort:
            return None
        gate = Gate(cohort)
        if engine.latest.voters:
            gate.best = examine(engine.latest, self._cohort(gate, index), ()).right
        return gate

    def examine(self, gate: Gate, engine: Engine, index: GeneIndex, seq: int) -> None:
        """After the entry ``seq``: let the latest model serve, or keep the last good one."""
        model, serving = engine.latest, engine.last_good or self.examined
        gate.passed_at = gate.passed_at or seq
        if model is self.examined or engine.in_reference:
            return
        self.examined = model
        objection = None
        if model.voters or serving.voters:
            objection, right = examine(model, self._cohort(gate, index), gate.best)
            if objection is None and serving.voters:
                objection = changed_control(model, serving, self._controls(index, seq))
            if objection is None and len(right) > len(gate.best):
                gate.best = right
        if objection is None:
            if engine.last_good:
                facts = {"version": model.version}
                _report(engine, Event(kind="model_released", position=0, evidence=facts))
            engine.last_good, gate.passed_at = None, seq
        elif engine.last_good is None:
            untrained = replace(model, voters=(), version=serving.version)
            engine.last_good = serving if serving.voters else untrained
            why = {"version": model.version, "serving": serving.version, "reason": objection}
            _report(engine, Event(kind="model_held", position=0, evidence=why))

    def _cohort(self, gate: Gate, index: GeneIndex) -> list[LockedSample]:
        if self._aligned is None or self._aligned[:2] != (gate.cohort, index):
            found = []
            for sample in filter(None, map(self.journal.sample_entered, gate.cohort)):
                if sample.label and (held := sample.profile):
                    profile = held.details.profile(self.journal.values(held.seq, index))
                    found.append(LockedSample(held.seq, profile, sample.label))
            self._aligned = gate.cohort, index, found
        return self._aligned[2]

    def _controls(self, index: GeneIndex, seq: int) -> dict[str, Profile]:
        controls = (sample.profile for sample in self.journal.good_controls(seq, MOST_CONTROLS))
        return {
            f"{held.details.control} of {held.details.source}": held.details.profile(
                self.journal.values(held.seq, index)
            )
            for held in controls
            if held
        }


def _report(engine: Engine, event: Event) -> None:
    engine.events.append(replace(event, position=engine.position))
