"""Bringing a journal of format 1, as oncodrift 0.2.0 wrote it, to the present format.

It is one transaction, so a kill leaves the journal in one format or the other. The journal's
``user_version`` says which. Old snapshots and models need nothing: their stamp is not current.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec.json import decode, encode

from oncodrift.store.issued import SAVE_SAMPLE, SampleRow, columns_of
from oncodrift.store.schema import FOR_QUERIES, NEW_IN_FORMAT_2
from oncodrift.store.state_files import FORMAT, InUse, StateFiles

CUT_TO_THE_MODEL = "format-1"
"""Stands for the gene ids of a profile of format 1, which kept only the model's genes."""

_CAUSES = {
    "nothing has been learned": "untrained",
    "only ": "few_genes",
    "the library may have failed": "failed_library",
    "the profile follows no known pattern": "noise",
    "the profile is unlike": "unlike",
    "this source differs": "unsettled_source",
    "most of the genes that tell": "telling_genes",
    "too few labelled": "few_labels",
    "it fits less well": "may_be_new",
    "both ": "two_fit",
    "no subtype fits": "none_fits",
}
"""How each of 0.2.0's reasons began. Any other was the centroid model's own."""


def connect(folder: StateFiles) -> sqlite3.Connection:
    """A connection to the journal as it is. It makes none where there is none."""
    # On a read-only disk SQLite cannot make the log's files, and has to be told not to try.
    still = not os.access(folder.path, os.W_OK) and not Path(f"{folder.journal}-wal").exists()
    address = f"{folder.journal.resolve().as_uri()}?{'immutable=1' if still else 'mode=rw'}"
    return sqlite3.connect(address, uri=True, isolation_level=None)


def upgrade(folder: StateFiles) -> None:
    """Migrate a folder whose lock is held, unless it is up to date."""
    # The marker goes first, so that the old release never meets the new journal.
    if (marker := folder.marker()).format < FORMAT:
        folder.serve(marker.serving)
    try:
        with closing(connect(folder)) as journal:
            if _is_format_1(journal):
                _migrate(journal)
    except sqlite3.OperationalError:  # The disk is full, and the journal is as it was.
        if marker.format < FORMAT:
            folder.serve(marker.serving, marker.format)
        raise


def connect_upgraded(folder: StateFiles) -> sqlite3.Connection:
    """A reader's connection, to a journal of the present format.

    If the folder may not be written now, that is a migrated copy in memory.
    """
    journal = connect(folder)
    try:
        if _is_format_1(journal):
            with folder.locked_by_reader():
                upgrade(folder)
    except (InUse, OSError, sqlite3.OperationalError):
        with closing(journal) as original:
            original.backup(journal := sqlite3.connect(":memory:", isolation_level=None))
        if _is_format_1(journal):
            _migrate(journal)
    except BaseException:
        journal.close()
        raise
    return journal


def _is_format_1(journal: sqlite3.Connection) -> bool:
    query = "SELECT user_version = 0 AND EXISTS (SELECT 1 FROM sqlite_master)"
    return bool(journal.execute(f"{query} FROM pragma_user_version").fetchone()[0])


def _migrate(journal: sqlite3.Connection) -> None:
    old_indexes = "".join(
        f"DROP INDEX IF EXISTS samples_by_{name};" for name in ("seq", "status", "label", "run")
    )
    triggers = "".join(f"DROP TRIGGER count_{name};" for name in ("new", "changed", "erased"))
    journal.executescript(
        f"""
        PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
        BEGIN IMMEDIATE;
        {old_indexes} {triggers}
        ALTER TABLE samples RENAME TO old_samples;
        ALTER TABLE profiles ADD COLUMN genes TEXT NOT NULL DEFAULT '{CUT_TO_THE_MODEL}';
        {NEW_IN_FORMAT_2}
        INSERT INTO calls_issued
            SELECT status, count(*) FROM old_samples WHERE reference = 0 GROUP BY status;
        DELETE FROM counts;
        {FOR_QUERIES}
        """
    )
    _move_genes(journal)
    journal.executemany(SAVE_SAMPLE, _samples(journal))
    journal.execute("DROP TABLE old_samples")
    journal.execute("COMMIT")


def _move_genes(journal: sqlite3.Connection) -> None:
    """Keep the state's genes as those of its profiles.

    Genes in the first entry came from --gene-list or from cohorts. Nothing tells which, so they
    stay fixed. A second start held those of a service's first profile, and they may now widen.
    """
    query = "SELECT seq, body FROM entries WHERE sample_id IS NULL AND kind = 'start' ORDER BY seq"
    for place, (seq, body) in enumerate(journal.execute(query).fetchall()):
        if genes := decode(body)["genes"]:
            row = CUT_TO_THE_MODEL, encode(genes)
            journal.execute("INSERT INTO sent_genes VALUES (?, ?)", row)
        if place:
            journal.execute("DELETE FROM entries WHERE seq = ?", (seq,))


def _samples(journal: sqlite3.Connection) -> Iterator[tuple[object, ...]]:
    for (body,) in journal.execute("SELECT body FROM old_samples ORDER BY rowid"):
        old = {"profile": None, "labelled": None, "outcome": None} | decode(body)
        if profile := old["profile"]:
            old["profile"] = profile["seq"], profile["details"], _issued(profile["record"])
        yield columns_of(msgspec.convert(old, SampleRow).sample())


def _issued(record: dict[str, Any]) -> dict[str, Any]:
    risk = record["risk"]
    return {
        **record["call"],
        **record["guesses"],
        **{name: record[name] for name in ("position", "reference", "distance")},
        "cause": _cause(record["call"]["reason"]),
        "clinical_risk": risk.get("clinical"),
        "combined_risk": risk.get("combined"),
        "known_until": risk.get("known_until"),
    }


def _cause(reason: str | None) -> str | None:
    if reason is None:
        return None
    return next((cause for start, cause in _CAUSES.items() if reason.startswith(start)), "method")
