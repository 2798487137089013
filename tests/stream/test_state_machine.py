"""Whatever a lab does, in whatever order, its state opens and holds what it was told."""

import dataclasses
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from oncodrift.errors import InputError
from oncodrift.store.backups import restore_backup, write_backup
from oncodrift.store.browsing import list_sizes
from oncodrift.store.folder import Folder
from oncodrift.stream.messages import LabelMessage
from oncodrift.stream.refusals import Unknown
from oncodrift.stream.state import open_state
from tests.streams import feed, messages, same_model, start

ARRIVALS = messages(genes=40)[::2]
CLASSES = "subtype-1", "subtype-2", "subtype-3", "typo"
ROWS = st.integers(8, 17)


@dataclasses.dataclass
class Expected:
    """What the state should hold. ``calls`` has each sample's position and first answer."""

    calls: dict = dataclasses.field(default_factory=dict)
    labels: dict = dataclasses.field(default_factory=dict)
    issued: int = 0
    classes: tuple = ()
    level: float = 0.9
    frozen: bool = False
    pinned: bool = False

    def copy(self):
        return dataclasses.replace(self, calls=dict(self.calls), labels=dict(self.labels))

    def refuses(self, label):
        return label is not None and bool(self.classes) and label not in self.classes


class Lab(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root, self.stack = Path(tempfile.mkdtemp()), ExitStack()
        self.expected, self.backed_up, self.revision, self.folders = Expected(), None, 0, 0
        self.open(self.new_folder())
        start(self.state, {"window": 10})

    def teardown(self):
        try:
            self.restart("without a cache")
        finally:
            self.stack.close()
            shutil.rmtree(self.root)

    def new_folder(self):
        self.folders += 1
        return self.root / f"state-{self.folders}"

    def open(self, path):
        self.stack.close()
        self.state = self.stack.enter_context(open_state(path))

    @initialize(samples=st.sampled_from([0, 14]), genes=st.sampled_from([25, 40]))
    def learn_some(self, samples, genes):
        for row in range(samples):
            self.send(row, genes, labelled=True)

    @rule(row=ROWS, genes=st.sampled_from([5, 25, 40]), labelled=st.booleans())
    def send(self, row, genes, labelled):
        arrival, expected = ARRIVALS[row], self.expected
        name, label = arrival.sample_id, arrival.label if labelled else None
        if name in expected.calls:
            _, first, genes = expected.calls[name]
            label = None
        cut = {"ids": arrival.ids[:genes], "values": arrival.values[:genes]}
        arrival = dataclasses.replace(arrival, label=label, **cut)
        if expected.refuses(label):
            with pytest.raises(InputError, match="not one of the classes"):
                feed(self.state, [arrival])
            return
        answer = feed(self.state, [arrival])[0]
        self.state.save()
        if name in expected.calls:
            assert answer.probabilities == first.probabilities
            return
        expected.issued += 1
        expected.calls[name] = expected.issued, answer, genes
        if expected.refuses(expected.labels.get(name)):
            del expected.labels[name]
        expected.labels.setdefault(name, label)

    @rule(row=ROWS, label=st.sampled_from(CLASSES))
    def relabel(self, row, label):
        self.revision += 1
        message = LabelMessage(ARRIVALS[row].sample_id, label, self.revision)
        if self.expected.refuses(label):
            with pytest.raises(InputError, match="not one of the classes"):
                feed(self.state, [message])
        else:
            feed(self.state, [message])
            self.expected.labels[message.sample_id] = label

    @rule(row=ROWS)
    def withdraw(self, row):
        self.relabel(row, None)

    @rule()
    def pause(self):
        self.state.settle()

    @rule(row=ROWS, patience=st.sampled_from([None, 0]))
    def erase(self, row, patience):
        if (name := ARRIVALS[row].sample_id) not in self.expected.labels:
            with pytest.raises(Unknown):
                self.state.forget(name)
            return
        self.state.forget(name, patience=patience)
        self.expected.calls.pop(name, None)
        del self.expected.labels[name]

    @rule(age=st.none() | st.integers(0, 12))
    def pin(self, age):
        self.state.settle()
        versions = [None] if age is None else [v.version for v in self.state.journal.versions()]
        if versions:
            self.state.pin(version := versions[-1 - (age or 0) % len(versions)])
            self.expected.pinned = version is not None
            assert version in (None, self.state.folder.model().version)

    @rule(
        classes=st.sampled_from([(), CLASSES[:2], CLASSES[1:]]),
        level=st.sampled_from([0.8, 0.9]),
        frozen=st.booleans(),
    )
    def change_settings(self, classes, level, frozen):
        start(self.state, {"classes": classes, "level": level}, frozen=frozen)
        self.expected.classes, self.expected.level, self.expected.frozen = classes, level, frozen

    @rule(how=st.sampled_from(["cleanly", "after a crash", "without a cache"]))
    def restart(self, how):
        state, path = self.state, self.state.folder.path
        if how == "after a crash":
            self.open(shutil.copytree(path, self.new_folder()))
            return
        state.settle()
        self.stack.close()
        if how == "without a cache":
            for shelf in ("snapshots", "models"):
                shutil.rmtree(path / shelf)
        self.open(path)
        assert same_model(self.state.engine.latest, state.engine.latest)
        assert same_model(Folder(path).model(), state.engine.model)

    @rule()
    def back_up(self):
        write_backup(self.state.folder, self.root / "backup.zip")
        self.backed_up = self.expected.copy()

    @precondition(lambda self: self.backed_up)
    @rule()
    def restore(self):
        restore_backup(self.root / "backup.zip", Folder(path := self.new_folder()))
        self.open(path)
        self.expected = self.backed_up.copy()

    @invariant()
    def holds_what_it_was_told(self):
        expected, journal, engine = self.expected, self.state.journal, self.state.engine
        for name, label in expected.labels.items():
            sample = journal.sample(name)
            assert sample.label == label
            if name in expected.calls:
                (position, answer, _), record = expected.calls[name], sample.profile.record
                assert (record.position, record.call.top) == (position, answer.top)
                assert record.call.probabilities == answer.probabilities
        standing = Counter(filter(None, map(expected.labels.get, expected.calls)))
        totals = journal.totals()
        assert (totals.samples, totals.labelled) == (len(expected.calls), standing.total())
        assert totals.waiting == len(expected.labels) - len(expected.calls)
        assert sum(journal.calls_issued().values()) == expected.issued
        assert list_sizes(journal)["all"] == len(expected.calls)
        assert (engine.pinned is not None, engine.frozen) == (expected.pinned, expected.frozen)
        assert (engine.settings.classes, engine.settings.level) == (
            expected.classes,
            expected.level,
        )
        if not self.state.rebuilding:
            assert engine.label_counts == standing
            assert set(engine.classes) == set(standing)


TestLab = Lab.TestCase
TestLab.settings = settings(max_examples=20, stateful_step_count=25)
