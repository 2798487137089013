"""A lab's checks for the commands: their table and warnings, and reading the gate's cohort."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from oncodrift.api.data import Data, read_one
from oncodrift.api.results import frame_of
from oncodrift.checks.outcomes import CheckResult
from oncodrift.checks.sex import NOT_STATED
from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.cohort import Cohort
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.reports.style import count_of
from oncodrift.store.entries import StoredSample
from oncodrift.store.folder import Folder
from oncodrift.store.queries import Queries, reading
from oncodrift.stream.answers import Answer
from oncodrift.stream.check_results import check_file, check_results
from oncodrift.stream.messages import Arrival

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

COLUMNS = ("sample_id", "check", "outcome", "reason")
LISTED = 10
GENE_OPTIONS = ("gene_map", "map_column", "lengths", "log_tpm", "source")
"""The input options that hold for the gate's cohort too. It has its own sample sheet."""


def journal_of(state: Path | None) -> AbstractContextManager[Queries | None]:
    """A view of a model's state, if it has one. Calls need only the model, so it may be gone."""
    if state is None or not Folder(state).journal.exists():
        return nullcontext()
    return reading(Folder(state))


class CheckTable:
    """The checks of some samples. ``results`` has them by sample id."""

    def __init__(self, results: Mapping[str, list[CheckResult]]) -> None:
        self.results = results

    @classmethod
    def of_held(cls, journal: Queries, samples: Iterable[StoredSample | None]) -> "CheckTable":
        return cls({each.sample_id: check_results(journal, each) for each in samples if each})

    @classmethod
    def of_file(
        cls, arrivals: Sequence[Arrival], answers: Sequence[Answer], state: Path | None
    ) -> "CheckTable":
        with journal_of(state) as journal:
            if state and journal is None:
                log.warning("%s has no journal: the samples are checked among themselves", state)
            return cls(check_file(arrivals, answers, journal))

    def frame(self) -> "pd.DataFrame":
        return frame_of(COLUMNS, self._rows())

    def save(self, file: Path) -> None:
        save_csv(file, COLUMNS, self._rows())

    def warn(self) -> None:
        """Name the failed controls, the flagged samples, and the checks that were not made."""
        failed_runs, flagged, unmade = defaultdict(list), [], Counter[str]()
        for sample_id, results in self.results.items():
            is_control = len(results) == 1
            for found in results:
                if is_control and found.outcome != "passed":
                    verdict = "failed" if found.outcome == "flagged" else "was not judged"
                    log.warning("The control %s %s: %s", sample_id, verdict, found.reason)
                elif found.outcome == "flagged" and found.check == "control":
                    failed_runs[found.reason].append(sample_id)
                elif found.outcome == "flagged":
                    flagged.append((sample_id, found.reason))
                elif found.outcome == "not_made" and found.check == "sex":
                    unmade[found.reason] += found.reason != NOT_STATED
        for reason, names in failed_runs.items():
            log.warning("Check %s (%s): %s", count_of(len(names), "sample"), some(names), reason)
        for sample_id, reason in flagged[:LISTED]:
            log.warning("Check %s: %s", sample_id, reason)
        if len(flagged) > LISTED:
            log.warning("... and %s", count_of(len(flagged) - LISTED, "more flag"))
        if count := unmade.total():
            reason = unmade.most_common(1)[0][0]
            log.warning(
                "The check of sex was not made for %s: %s", count_of(count, "sample"), reason
            )

    def _rows(self) -> Iterator[tuple[str, str, str, str]]:
        for sample_id, results in self.results.items():
            for found in results:
                yield sample_id, found.check, found.outcome, found.reason


def read_gate(
    gate: "Data | Literal[False] | None", options: Mapping[str, Any], model: Model
) -> Cohort | Literal[False] | None:
    """The cohort to lock. False takes the gate down, and None leaves it as it is."""
    if gate is None or gate is False:
        return gate
    if isinstance(gate, bool):
        raise InputError("gate must be a labelled cohort, or False")
    if isinstance(gate, str | Path) and str(gate).lower() == "none":
        return False
    shared = {} if isinstance(gate, Cohort) else {name: options.get(name) for name in GENE_OPTIONS}
    return read_one(gate, shared, model.genes, model.units)
