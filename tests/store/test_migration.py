"""A folder or a backup of format 1, as oncodrift 0.2.0 left it."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import sys
import warnings
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from oncodrift.cli.app import main
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.stream.refusals import Conflict
from oncodrift.stream.state import open_state
from tests import streams
from tests.store.fixtures import FIXTURES, assert_whole, rows, served, unpack

FILE_WRITES = "os.rename", "os.remove", "os.rmdir"
KILLS = int(os.environ.get("ONCODRIFT_TEST_KILLS", "4"))
"""How many of a command's writes it is killed before. Set it high to try them all."""


@pytest.fixture
def old(tmp_path):
    return unpack("format-1-served", tmp_path / "state")


def test_the_tables_that_kafka_relies_on_are_carried_over_as_they_are(old):
    tables = ("offsets", "outbox", "identity", "events", "rejections", "gene_lists", "counts")
    before = [rows(old, table) for table in tables]
    with reading(Folder(old)) as journal:
        assert sum(journal.calls_issued().values()) == 34
    for table, found in zip(tables, before, strict=True):
        assert found
        assert rows(old, table) == [pytest.approx(row) for row in found]
    assert json.loads((old / "state.json").read_text())["format"] == 2


def test_every_command_opens_it(oncodrift, old, tmp_path):
    lab, expected = streams.save(tmp_path / "lab", rows=range(56, 60)), served(1)

    def run(*arguments):
        state = shutil.copytree(old, tmp_path / f"for-{arguments[0]}")
        return oncodrift(*arguments, "--state", state), state

    found, state = run("classify", lab)
    calls = [(row["top"], row["model_version"]) for row in streams.table(found.out)]
    assert calls == [(sample.label, "41") for sample in streams.cohort().samples[56:]]
    assert_whole(state)
    listed = [int(row["version"]) for row in streams.table(run("versions")[0].out)]
    assert listed == [version["version"] for version in expected["versions"]]
    assert Folder(run("rollback", 54)[1]).model().version == 54
    assert Folder(run("forget", "SYN000030")[1]).engine().pinned
    with reading(Folder(run("replay", lab, "--out", tmp_path / "out")[1])) as journal:
        assert journal.totals().samples == 58


def test_a_backup_leaves_it_as_it_is_and_restores(oncodrift, old, tmp_path):
    before = (old / "journal.sqlite").read_bytes()
    oncodrift("backup", tmp_path / "b.zip", "--state", old)
    assert (old / "journal.sqlite").read_bytes() == before
    assert json.loads((old / "state.json").read_text())["format"] == 1
    oncodrift("restore", tmp_path / "b.zip", "--state", tmp_path / "copy")
    assert_whole(tmp_path / "copy")


def test_it_can_be_read_while_the_old_service_holds_it_and_is_not_touched(old):
    with closing(sqlite3.connect(old / "lock", isolation_level=None)) as lock:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        before = {file: file.read_bytes() for file in old.rglob("*.*")}
        assert_whole(old)
        assert {file: file.read_bytes() for file in old.rglob("*.*")} == before


def test_on_a_full_disk_it_can_be_read_and_stays_the_old_releases(old):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        assert Folder(old).model().version == 41
        with pytest.raises(OSError, match="journal"), open_state(old):
            pass
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert json.loads((old / "state.json").read_text())["format"] == 1
    assert_whole(old)


def wider(arrival, **changes):
    values = np.append(arrival.values, np.float32([1, 2]))
    return replace(arrival, ids=(*arrival.ids, "ESR1", "PGR"), values=values, **changes)


@pytest.mark.parametrize(
    ("name", "genes", "more"), [("format-1", 40, 2), ("format-1-served", 80, 0)]
)
def test_genes_that_a_first_profile_named_may_widen_and_others_stay_fixed(
    tmp_path, name, genes, more
):
    with open_state(unpack(name, tmp_path)) as state:
        streams.feed(state, [wider(streams.messages(genes=genes)[0], sample_id="new")])
        assert len(state.engine.genes) == genes + more


def test_a_profile_that_was_cut_to_the_model_is_known_again_when_it_is_sent_whole(old):
    first, second = streams.messages()[:4:2]
    with open_state(old) as state:
        issued = state.journal.sample(first.sample_id).profile.record.call
        assert streams.feed(state, [wider(first)])[0].probabilities == issued.probabilities
        with pytest.raises(Conflict):
            streams.feed(state, [wider(second, sample_id=first.sample_id)])


def run_until(write, *arguments):
    """Run a command in a child that is killed just before that write. Give how many it began."""
    counts, counted = os.pipe()
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        done = 0

        def step():
            nonlocal done
            if (done := done + 1) == write:
                os.kill(os.getpid(), signal.SIGKILL)
            os.write(counted, b".")

        def on_statement(text):
            if not text.lstrip().startswith(("SELECT", "INSERT INTO samples", "INSERT INTO vers")):
                step()

        def connect(*given, connect=sqlite3.connect, **options):
            (connection := connect(*given, **options)).set_trace_callback(on_statement)
            return connection

        sqlite3.connect = connect
        sys.addaudithook(lambda event, _: event in FILE_WRITES and step())
        try:
            main([str(argument) for argument in arguments])
        finally:
            os._exit(0)
    os.close(counted)
    with os.fdopen(counts, "rb") as pipe:
        writes = len(pipe.read())
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]) == bool(write)
    return writes


def spread_over(writes):
    assert writes > 20
    return np.unique(np.linspace(0, writes, KILLS + 2).round()[1:-1].clip(1)).astype(int).tolist()


@pytest.mark.parametrize("command", ["classify", "versions", "restore"])
def test_a_kill_at_any_write_loses_nothing(oncodrift, tmp_path, command):
    lab, backup = streams.save(tmp_path / "lab", rows=[59]), FIXTURES / "format-1-served.zip"
    arguments = {"classify": [lab], "versions": [], "restore": [backup]}[command]

    def attempt(write):
        state = tmp_path / f"killed-{write}"
        if command != "restore":
            unpack("format-1-served", state)
        writes = run_until(write, command, *arguments, "--state", state)
        if not (state / "state.json").exists():
            oncodrift("restore", backup, "--state", state)
        assert_whole(state)
        shutil.rmtree(state)
        return writes

    for write in spread_over(attempt(0)):
        attempt(write)


def test_an_erasure_that_is_killed_is_done_whole_or_not_at_all(tmp_path):
    Folder(original := unpack("format-1-served", tmp_path / "original")).model()

    def attempt(write):
        state = shutil.copytree(original, tmp_path / f"killed-{write}")
        writes = run_until(write, "forget", "SYN000030", "--state", state)
        with open_state(state) as held:
            labels, samples = sum(held.engine.label_counts.values()), held.journal.totals().samples
            stored = b"".join(file.read_bytes() for file in state.rglob("*.*"))
        assert (samples, labels, b"SYN000030" in stored) in {(54, 48, True), (53, 47, False)}
        return writes

    for write in spread_over(attempt(0)):
        attempt(write)
