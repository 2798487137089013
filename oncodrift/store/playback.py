"""What each entry of the journal does to the engine, when it is new and when it is replayed."""

import logging
from collections import defaultdict
from collections.abc import Callable

from msgspec import DecodeError, Struct, field
from msgspec.structs import replace

from oncodrift.engine.fddes import Engine
from oncodrift.engine.model import Model
from oncodrift.engine.records import Record
from oncodrift.engine.settings import Settings, make_settings
from oncodrift.errors import InputError
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.profile import Profile
from oncodrift.store.entries import (
    Called,
    Configured,
    Decided,
    Details,
    Entry,
    FollowedUp,
    Forgot,
    Gated,
    Labelled,
    Logged,
    Pinned,
    Reference,
    Relearned,
    Reviewed,
    Started,
    StoredProfile,
    StoredSample,
)
from oncodrift.store.gatekeeping import Gate, Gatekeeper
from oncodrift.store.packing import Damaged
from oncodrift.store.queries import LAST, STORAGE_FAILURES, Queries

log = logging.getLogger(__name__)

MAX_MODEL_GENES = 100_000

Progress = Callable[[int, int], None]
"""Told how many steps are done, and of how many."""


class Snapshot(Struct, eq=False):
    """All that the entries up to some point add up to.

    ``position`` is the last one given to a sample, which may have been erased since.
    """

    engine: Engine = field(default_factory=lambda: Engine.start((), Settings()))
    position: int = 0
    genes_are_fixed: bool = False
    gate: Gate | None = None
    trained_classes: tuple[str, ...] = ()
    """Those of the reference cohorts or the model file."""


class Playback:
    """An engine that follows a journal. It only reads, so that any process can rebuild a model.

    ``pinnable`` holds the models that rollbacks ask for, by the entry that they follow.
    """

    def __init__(self, journal: Queries, snapshot: Snapshot | None = None) -> None:
        self.journal = journal
        self.snapshot = snapshot or Snapshot()
        self.pinnable: dict[int, Model] = {}
        self._gatekeeper = Gatekeeper(journal, self.engine.latest)
        self._index = GeneIndex(())
        self._last: tuple[int, Profile] | None = None

    @property
    def engine(self) -> Engine:
        return self.snapshot.engine

    @property
    def index(self) -> GeneIndex:
        """The engine's genes."""
        if self._index.genes is not self.engine.genes:
            self._index, self._last = GeneIndex(self.engine.genes), None
        return self._index

    @property
    def owes_refit(self) -> bool:
        """Whether corrections wait for a ``Relearned`` entry."""
        return self.engine.outdated and not self.engine.frozen

    def call(
        self, seq: int, details: Details, position: int | None = None, *, repeated: bool = False
    ) -> Record:
        """Call the profile of an entry, at its stored position or else at the next."""
        if not self.engine.classes:
            # Until there are labels, any profile names the genes, so that sources can be followed.
            self._widen(seq)
        self.snapshot.position = position or self.snapshot.position + 1
        profile = details.profile(self.journal.values(seq, self.index))
        self._last = seq, profile
        return self.engine.call(profile, position=self.snapshot.position, repeated=repeated)

    def examine(self, seq: int) -> None:
        """After each entry: put a new model through the gate, if there is one."""
        if self.snapshot.gate:
            self._gatekeeper.examine(self.snapshot.gate, self.engine, self.index, seq)

    def apply(self, entry: Entry) -> bool:
        """Apply any entry but a profile. Say whether it is a label that the model doubts."""
        engine = self.engine
        match entry:
            case Labelled():
                return self._label(entry)
            case FollowedUp(effect="recorded" | "joined" | "corrected"):
                sample, stored = self._stored(entry.sample_id)
                if not sample.is_duplicate:
                    engine.follow_up(self._profile(stored), stored.record, entry.time, entry.event)
            case Gated(cohort):
                self.snapshot.gate = self._gatekeeper.lock(cohort, engine, self.index)
            case Reviewed(action="confirm" | "relabel", label=str()):
                _, stored = self._stored(entry.sample_id)
                engine.confirm(self._profile(stored), stored.record)
            case Relearned():
                engine.relearn()
            case Decided(_, positions, name):
                engine.close_group(positions, name)
            case Started(_, settings, bytes(file)):
                model = _model_file(file).model
                self.snapshot = Snapshot(Engine.start_from(model, make_settings(settings)))
                self.snapshot.trained_classes = model.classes
            case Started(genes, settings):
                self.snapshot = Snapshot(Engine.start(genes, make_settings(settings)))
                self.snapshot.genes_are_fixed = bool(genes)
            case Configured():
                self._configure(entry)
            case Reference(begins=True):
                engine.begin_reference()
            case Reference():
                engine.end_reference()
                self.snapshot.trained_classes = tuple(engine.classes)
            case Pinned(version=None):
                engine.pin(None)
            case Pinned(int(version), at):
                engine.pin(replace(self.pinnable[at], version=version))
            case Forgot(version, position):
                self.snapshot.position = max(position, self.snapshot.position)
                if engine.pinned:
                    engine.pinned = replace(engine.pinned, version=(version := version + 1))
                if engine.last_good:
                    engine.last_good = replace(engine.last_good, version=(version := version + 1))
                self._number_latest(version + 1)
        return False

    def catch_up(
        self,
        after: int,
        progress: Progress | None = None,
        retain: Callable[[Model], None] | None = None,
    ) -> int:
        """Apply the entries that follow ``after``, and give the number of the last.

        The calls and events that they gave stand. Each retained model is handed to ``retain`` at
        its place, and keeps its version even if this engine would count otherwise.
        """
        last, first = self.journal.last_seq(), after
        versions: dict[int, list[int]] = defaultdict(list)
        for retained in self.journal.versions():
            versions[retained.seq].append(retained.version)
        pinned = {at for _, at in rollbacks(self.journal)}
        places = sorted((at for at in {*versions, *pinned} if at >= after), reverse=True)

        def pass_places(until: int) -> None:
            while places and places[-1] <= until:
                for version in versions[at := places.pop()]:
                    self._number_latest(version)
                    if retain:
                        retain(self.engine.latest)
                if at in pinned:
                    self.pinnable[at] = self.engine.latest

        self._recall_groups()
        for logged in self.journal.entries(after):
            pass_places(logged.seq - 1)
            self._replay(logged)
            if isinstance(logged.entry, Started):
                self._recall_groups()
            after = logged.seq
            if progress:
                progress(after - first, max(last, after) - first)
        pass_places(last)
        self.pinnable.clear()
        self.engine.learning.groups.recall({})
        return after

    def _recall_groups(self) -> None:
        """Issued calls and events bear the groups' numbers, so a replay must give the same."""
        reported = (event.evidence for event in self.journal.latest_events(LAST, "new_group"))
        self.engine.learning.groups.recall({each["group"]: each["positions"] for each in reported})

    def _replay(self, logged: Logged) -> None:
        """Apply a stored entry. One that the engine now fails on must not lock up the state."""
        try:
            if isinstance(logged.entry, Called):
                self._call_again(*self._stored(logged.entry.sample_id))
            else:
                self.apply(logged.entry)
            self.examine(logged.seq)
        except (*STORAGE_FAILURES, Damaged, DecodeError):
            raise
        except Exception:
            if isinstance(logged.entry, Started | Configured):
                raise
            log.exception("the engine failed on entry %d, and goes on without it", logged.seq)
        self.engine.take_events()

    def _label(self, entry: Labelled) -> bool:
        label, previous, engine = entry.label, entry.previous, self.engine
        if entry.effect in ("waiting", "superseded") or not (label or previous):
            return False
        sample, stored = self._stored(entry.sample_id)
        if sample.redundant:
            return False
        if label:
            self._widen(stored.seq)
        profile = self._profile(stored)
        if entry.effect in ("confirmed", "unchanged"):
            engine.confirm(profile, stored.record)
        elif previous:
            engine.relabel(profile, stored.record, previous, label, relearn=False)
        elif label:
            engine.learn(profile, stored.record, label)
            return engine.is_doubtful(stored.record)
        return False

    def _configure(self, entry: Configured) -> None:
        engine, settings = self.engine, make_settings(entry.settings)
        if entry.genes:
            self.snapshot.genes_are_fixed, engine.frozen = True, False
            engine.widen(self.index.lacks(entry.genes) if engine.genes else entry.genes)
        engine.frozen = entry.frozen
        if settings != engine.settings:
            engine.configure(settings)

    def _widen(self, seq: int) -> None:
        engine = self.engine
        if self.snapshot.genes_are_fixed:
            return
        room = max(MAX_MODEL_GENES - len(engine.genes), 0)
        if more := self.index.lacks(self.journal.sent(seq)[0])[:room]:
            engine.widen(more)

    def _call_again(self, sample: StoredSample, stored: StoredProfile) -> None:
        if sample.is_standard:
            return
        # No later model may take a version that an issued call bears.
        self._number_latest(max(stored.record.call.model_version, self.engine.latest.version))
        self.call(stored.seq, stored.details, stored.record.position, repeated=sample.is_duplicate)

    def _number_latest(self, version: int) -> None:
        if self.engine.latest.version != version:
            self.engine.latest = replace(self.engine.latest, version=version)
            self._gatekeeper.examined = self.engine.latest

    def _stored(self, sample_id: str) -> tuple[StoredSample, StoredProfile]:
        sample = self.journal.sample(sample_id)
        if sample is None or sample.profile is None:
            raise Damaged(f"the journal has lost the sample {sample_id!r}: restore a backup")
        return sample, sample.profile

    def _profile(self, stored: StoredProfile) -> Profile:
        index = self.index
        # The engine saves work when it gets the very profile that it has just called.
        if self._last and self._last[0] == stored.seq:
            return self._last[1]
        return stored.details.profile(self.journal.values(stored.seq, index))


def pretrained_of(journal: Queries) -> ModelFile | None:
    """The model file that the stream started from, if it did."""
    for logged in journal.changes("start"):
        if isinstance(logged.entry, Started) and logged.entry.pretrained:
            return _model_file(logged.entry.pretrained)
    return None


def _model_file(data: bytes) -> ModelFile:
    try:
        return ModelFile(data, "the journal's pretrained model")
    except InputError as error:
        raise Damaged("the journal's pretrained model is damaged: restore a backup") from error


def rollbacks(journal: Queries) -> list[tuple[int, int]]:
    """The entry of each rollback, and the entry after which its model was the latest."""
    return [
        (logged.seq, logged.entry.at)
        for logged in journal.changes("rollback")
        if isinstance(logged.entry, Pinned) and logged.entry.version is not None
    ]
