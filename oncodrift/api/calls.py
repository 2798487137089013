"""A model's calls on some samples, as tables, scores and a report."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike
from oncodrift.api.lab_checks import CheckTable, journal_of
from oncodrift.api.results import Result, frame_of
from oncodrift.engine.model import Model
from oncodrift.evaluation.metrics import confusion_metrics
from oncodrift.phrases import counted
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.labels import class_key
from oncodrift.reports.spreadsheet import save_csv, write_csv
from oncodrift.reports.style import count_of
from oncodrift.stream.answers import Answer, prediction_table
from oncodrift.stream.messages import Arrival

if TYPE_CHECKING:
    import pandas as pd

    from oncodrift.reports.page import Section


def calls_frame(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    numbers = [name for name in columns if name in ("confidence", "risk")]
    numbers += [name for name in columns if name.startswith(("p_", "survival_"))]
    return frame_of(columns, rows, numbers)


class Calls(Result):
    """A model's calls on some samples, from `TrainedModel.report`."""

    _title = "oncodrift subtype calls"
    _paged = True

    def __init__(
        self,
        model: Model,
        arrivals: Sequence[Arrival],
        answers: Sequence[Answer],
        state: Path | None = None,
        file: ModelFile | None = None,
        *,
        with_genes: bool,
    ) -> None:
        self._model, self._arrivals, self._answers = model, arrivals, answers
        self._state, self._file, self._with_genes = state, file, with_genes

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """A row for each sample, with the columns of a call."""
        return calls_frame(*self._table(self._with_genes))

    @cached_property
    def checks(self) -> "pd.DataFrame":
        """For each ``sample_id``, each ``check`` with its ``outcome`` and ``reason``.

        Duplicates, a patient's samples and controls are judged among all the samples. They are
        here and not in a call's ``flags``, since a call is the same alone or in any file.
        """
        return self._check_table.frame()

    @cached_property
    def _check_table(self) -> CheckTable:
        return CheckTable.of_file(self._arrivals, self._answers, self._state)

    @cached_property
    def drivers(self) -> "pd.DataFrame":
        """For each ``sample_id``, each ``gene`` with the ``log_odds`` that it gave to ``top``."""
        rows = (
            (answer.sample_id, answer.top, gene, odds)
            for answer in self._answers
            for gene, odds in (answer.drivers or {}).items()
        )
        return frame_of(["sample_id", "top", "gene", "log_odds"], rows, ["log_odds"])

    @cached_property
    def scores(self) -> dict[str, float]:
        """How the calls agree with the labels, if there are any.

        It has the number of ``labels``, the ``accuracy``, ``balanced_accuracy``, ``macro_f1`` and
        ``mcc`` of ``top``, the ``called_share``, and ``called_accuracy`` if any was called.
        """
        labelled = [answer for answer in self._answers if answer.label is not None]
        if not labelled:
            return {}
        pairs = [
            (class_key(answer.label or ""), class_key(answer.top or "")) for answer in labelled
        ]
        keys = dict.fromkeys(key for pair in pairs for key in pair if key)
        codes = {key: code for code, key in enumerate([*keys, ""])}
        confusion = np.zeros((len(keys), len(codes)), np.int64)
        for label, top in pairs:
            confusion[codes[label], codes[top]] += 1
        called = (answer.status == "called" for answer in labelled)
        hits = [label == top for label, top in compress(pairs, called)]
        scores = {"labels": len(labelled), **confusion_metrics(confusion)}
        scores["called_share"] = len(hits) / len(labelled)
        if hits:
            scores["called_accuracy"] = sum(hits) / len(hits)
        return scores

    def __repr__(self) -> str:
        return f"<Calls: {self._called()}>"

    def __str__(self) -> str:
        if not (scores := self.scores):
            return f"{self._called()}."
        line = (
            f"Against {count_of(int(scores['labels']), 'label')}: "
            f"accuracy {scores['accuracy']:.3f}, balanced "
            f"{scores['balanced_accuracy']:.3f}; {scores['called_share']:.1%} called"
        )
        if "called_accuracy" in scores:
            line += f", {scores['called_accuracy']:.1%} of them right"
        known = {"", *map(class_key, self._model.classes)}
        labels = dict.fromkeys(answer.label or "" for answer in self._answers)
        if unknown := [label for label in labels if class_key(label) not in known]:
            line += f". {counted('Classes that the model lacks, which count as wrong', unknown)}"
        return f"{line}."

    def _called(self) -> str:
        called = sum(answer.status == "called" for answer in self._answers)
        return f"{called:,} of {count_of(len(self._answers), 'sample')} called"

    def _table(self, genes: bool) -> tuple[Sequence[str], Iterable[Sequence[object]]]:
        return prediction_table(self._answers, self._model.classes, drivers=genes)

    def write_csv(self, file: IO[str], *, genes: bool = False) -> None:
        """Write the predictions as the command prints them, with no cell that is a formula.

        Parameters
        ----------
        file
            An open text file.
        genes
            Whether to add the column ``genes``.
        """
        if not hasattr(file, "write"):
            raise arguments.refuse("file", "an open text file", file)
        write_csv(file, *self._table(arguments.flag("genes", genes)))

    def write_checks(self, file: PathLike) -> None:
        """Write `checks` as CSV, with no cell that is a formula.

        Parameters
        ----------
        file
            The file's path. Its folder is made if need be.
        """
        path = arguments.path("file", file)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._check_table.save(path)

    def _make_sections(self) -> "Sequence[Section]":
        from oncodrift.reports.sheet import file_sheets, model_facts, sheet_sections

        model, checks = self._model, self._check_table.results
        with journal_of(self._state) as journal:
            facts = model_facts(model, self._file, journal)
            sheets = file_sheets(self._arrivals, self._answers, checks, model, facts, journal)
        return sheet_sections(sheets, model.classes)

    def _write_tables(self, folder: Path) -> None:
        save_csv(folder / "predictions.csv", *self._table(self._with_genes))
        self._check_table.save(folder / "checks.csv")
