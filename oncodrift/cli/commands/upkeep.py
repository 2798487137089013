"""Looking after a state: review, backup, restore, versions, rollback and forget."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import oncodrift
from oncodrift.cli.shared_options import Config, StateFolder
from oncodrift.cli.terminal import progress_bar, say


def review(
    state: StateFolder,
    reason: Annotated[
        str | None, Option(help="Only the samples with this reason; or unlabelled, or reviewed.")
    ] = None,
    only_source: Annotated[str | None, Option(help="Only this source's samples.")] = None,
    only_run: Annotated[str | None, Option(help="Only this run's samples.")] = None,
    limit: Annotated[int | None, Option(min=1, help="The most samples to list.")] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="First record the decisions in this table.")
    ] = None,
    config: Config = None,
) -> None:
    """List as CSV the samples that need a person, and record what was decided."""
    from oncodrift.api.reviewing import stored_review_rows
    from oncodrift.reports.review import REVIEW_COLUMNS
    from oncodrift.reports.spreadsheet import write_csv
    from oncodrift.reports.style import count_of

    if record:
        with progress_bar("Rebuilding") as progress:
            new = oncodrift.record_reviews(state, record, progress=progress)
        say(f"Recorded {count_of(new, 'new decision')}.")
    rows = stored_review_rows(state, reason, only_source, only_run, limit)
    write_csv(sys.stdout, REVIEW_COLUMNS, rows)


def backup(
    file: Annotated[Path, Argument(help="The zip file to write. It holds patient data.")],
    state: StateFolder,
    config: Config = None,
) -> None:
    """Copy a state as of one moment. It works while a service holds the folder."""
    say(f"{file} holds {oncodrift.backup(state, file):,} samples.")


def restore(
    file: Annotated[Path, Argument(help="A file from 'oncodrift backup'.")],
    state: Annotated[Path, Option(help="A new or empty folder.")],
    config: Config = None,
) -> None:
    """Check a backup and unpack it. It never overwrites a state."""
    from oncodrift.api.upkeep import serving_version

    with progress_bar("Catching up") as progress:
        samples = oncodrift.restore(file, state, progress=progress)
    say(f"{state} holds {samples:,} samples and model version {serving_version(state)}.")


def versions(state: StateFolder, config: Config = None) -> None:
    """List the retained models as CSV. It works while a service holds the folder."""
    from oncodrift.api.upkeep import VERSION_COLUMNS, version_rows
    from oncodrift.reports.spreadsheet import write_csv

    rows = (
        [version, created.isoformat("T", "seconds"), *counts, "yes" if serving else ""]
        for version, created, *counts, serving in version_rows(state)
    )
    write_csv(sys.stdout, VERSION_COLUMNS, rows)


def rollback(
    model_version: Annotated[
        str, Argument(metavar="VERSION", help="One from 'oncodrift versions', or 'latest'.")
    ],
    state: StateFolder,
    config: Config = None,
) -> None:
    """Make the calls with a retained model. Learning goes on, and issued calls stand."""
    asked: Any = int(model_version) if model_version.isdecimal() else model_version
    with progress_bar("Rebuilding") as progress:
        version = oncodrift.rollback(state, asked, progress=progress)
    until = ", the latest" if asked == "latest" else ", until 'oncodrift rollback latest'"
    say(f"Calls come from model version {version}{until}.")


def forget(
    sample_ids: Annotated[list[str], Argument(help="The samples to erase.")],
    state: StateFolder,
    config: Config = None,
) -> None:
    """Erase samples from the journal and the snapshots, and rebuild the model without them."""
    with progress_bar("Rebuilding") as progress:
        version = oncodrift.forget(state, sample_ids, progress=progress)
    say(
        f"Erased. Model version {version} was built without them. "
        "Backups and Kafka's topics keep their own copies."
    )
