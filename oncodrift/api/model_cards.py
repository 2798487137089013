"""A model file's card, as text and as tables."""

import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from oncodrift.api import arguments
from oncodrift.api.results import frame_of
from oncodrift.evaluation.metrics import confusion_metrics
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.pretrained.schema import FORMAT, Linear
from oncodrift.reports.style import percent

if TYPE_CHECKING:
    import pandas as pd

WIDTH, INDENT = 100, 14
CLASS_COLUMNS = ("class", "patients", "top_sensitivity", "called_share", "ppv")


class ModelCard:
    """What a model file says of itself. ``print`` shows it as ``oncodrift models`` does.

    Attributes
    ----------
    name, description, data, platform, licence : str
        What its author wrote.
    caveats : tuple of str
        Its author's warnings.
    left_out : tuple of str
        What the state had, and the file has not.
    hash : str
        The SHA-256 of the file.

    Examples
    --------
    >>> import oncodrift
    >>> card = oncodrift.load("breast-intrinsic").card
    >>> int(card.classes["patients"].sum()), len(card.hash)
    (769, 64)
    """

    def __init__(self, file: ModelFile) -> None:
        if not isinstance(file, ModelFile):
            raise arguments.refuse("a card", "taken from oncodrift.load or oncodrift.export", file)
        self._contents, self._bytes = file.contents, len(file.data)
        card, about = file.contents.card, file.contents.card.about
        self.name, self.description, self.data = about.name, about.description, about.data
        self.platform, self.licence, self.caveats = about.platform, about.licence, about.caveats
        self.left_out, self.hash = card.left_out, file.hash

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """Each ``class`` with its ``patients``, and how it did in cross-validation."""
        return frame_of(CLASS_COLUMNS, self._class_rows(), CLASS_COLUMNS[2:])

    @cached_property
    def held_out(self) -> dict[str, float]:
        """The scores of its cross-validation by patient, named as in `Calls.scores`."""
        if (held_out := self._contents.card.held_out) is None:
            return {}
        top, called = np.array(held_out.top), np.array(held_out.called)
        scores = {"labels": int(top.sum()), **confusion_metrics(top)}
        scores["called_share"] = float(called.sum() / top.sum())
        if called.any():
            scores["called_accuracy"] = float(called.trace() / called.sum())
        return scores

    def __repr__(self) -> str:
        return f"<ModelCard {_plain(self.name)}: SHA-256 {self.hash[:12]}...>"

    def __str__(self) -> str:
        lines = [f"{_plain(self.name)}\n"]
        for heading, text in self._facts():
            for paragraph in filter(None, text.splitlines()):
                lines += textwrap.wrap(
                    _plain(paragraph),
                    WIDTH,
                    initial_indent=heading.ljust(INDENT),
                    subsequent_indent=" " * INDENT,
                    break_on_hyphens=False,
                )
                heading = ""
        rows = [("Class", "Patients", "Most probable", "Called", "Its calls right")]
        for name, patients, found, called, ppv in self._class_rows():
            rows.append((_plain(name), f"{patients:,}", *map(percent, (found, called, ppv))))  # type: ignore[arg-type]
        width = max(INDENT - 2, *(len(row[0]) for row in rows))
        lines.append("")
        for name, *cells in rows:
            aligned = (
                cell.rjust(len(title)) for cell, title in zip(cells, rows[0][1:], strict=True)
            )
            lines.append("  ".join([name.ljust(width), *aligned]))
        return "\n".join(lines)

    def _facts(self) -> Iterator[tuple[str, str]]:
        contents, card = self._contents, self._contents.card
        yield "Description", self.description
        yield "Data", self.data or "Not stated"
        units = f"units: {contents.units or 'not known'}"
        yield (
            "Platform",
            f"{self.platform or 'Not stated'} ({len(contents.genes):,} genes; {units})",
        )
        yield "Sources", ", ".join(dict.fromkeys(source.name for source in contents.sources))
        method = "nearest centroid"
        if isinstance(classifier := contents.classifier, Linear):
            method = "RanBALL" if classifier.raw_genes is None else "SVM on class-enhanced genes"
        yield "Method", f"{method}; calls aim to be {percent(contents.confidence.level)} right"
        yield "Held out", self._held_out_text()
        yield from (("Left out", part) for part in self.left_out)
        yield from (("Caveat", caveat) for caveat in self.caveats)
        yield "Licence", self.licence or "Not stated"
        yield "Started from", card.started_from or ""
        versions = f"model {contents.version}, oncodrift {card.oncodrift}, file format {FORMAT}"
        yield "Versions", f"{versions}; {self._bytes / 1e6:.2f} MB"
        yield "SHA-256", self.hash

    def _held_out_text(self) -> str:
        scores, held_out = self.held_out, self._contents.card.held_out
        if held_out is None:
            return "Not measured"
        text = (
            f"{held_out.folds}-fold cross-validation by patient, on {scores['labels']:,} samples: "
            f"accuracy {scores['accuracy']:.3f}, balanced {scores['balanced_accuracy']:.3f}; "
            f"{scores['called_share']:.1%} called"
        )
        right = scores.get("called_accuracy")
        return text if right is None else f"{text}, {right:.1%} of them right"

    def _class_rows(self) -> Iterator[tuple[str, int, float | None, float | None, float | None]]:
        card, classes = self._contents.card, self._contents.classes
        for code, (name, patients) in enumerate(zip(classes, card.patients, strict=True)):
            if card.held_out is None:
                yield name, patients, None, None, None
                continue
            top, called = card.held_out.top[code], card.held_out.called
            samples, calls = sum(top), sum(row[code] for row in called)
            found, given = _share(top[code], samples), _share(sum(called[code]), samples)
            yield name, patients, found, given, _share(called[code][code], calls)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _plain(text: str) -> str:
    """A stranger wrote the card, and a control character in it could command the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
