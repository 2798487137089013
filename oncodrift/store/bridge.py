# type: ignore
"""Stands in for the parts of the engine's interface that have not landed yet."""

from oncodrift.engine.fddes import Engine
from oncodrift.engine.records import Call, Record
from oncodrift.engine.settings import Settings

if not hasattr(Engine, "widen"):
    _call, _relabel, _learn, _start = Engine.call, Engine.relabel, Engine.learn, Engine.start

    def start(genes, settings):
        engine = _start(genes, settings if genes else Settings())
        engine.learning.settings = settings
        return engine

    def widen(self, genes):
        if not self.genes:
            new = _start(genes, self.settings)
            new.learning.reference = self.in_reference
            self.learning, self.latest, self.risk = new.learning, new.latest, new.risk

    def call(self, profile, position=None):
        self.learning.position = position - 1 if position else self.position
        return _call(self, profile)

    Engine.start, Engine.widen, Engine.call, Engine.outdated = start, widen, call, False
    Engine.relabel = lambda self, *given, relearn=True: bool(_relabel(self, *given))
    Engine.learn = lambda self, *given: bool(_learn(self, *given))
    Engine.confirm = lambda *_: None
if not hasattr(Engine, "pin"):
    Engine.pin = lambda self, model: setattr(self, "pinned", model)
if "audit" not in Call.__struct_fields__:
    Call.audit, Record.value = False, 0.0
