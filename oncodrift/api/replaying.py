"""Cohorts through the engine one sample at a time, as a service would meet them."""

import logging
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from oncodrift import __version__
from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.calls import calls_frame
from oncodrift.api.classifying import TrainedModel
from oncodrift.api.data import Data, several
from oncodrift.api.lab_checks import CheckTable
from oncodrift.api.labelling import Labels
from oncodrift.api.new_subtypes import Groups
from oncodrift.api.results import Result, SummaryDict, frame_of, write_json
from oncodrift.api.reviewing import review_frame
from oncodrift.api.training import Setup, warn_if_held
from oncodrift.engine.summary import Summary, summarise
from oncodrift.phrases import some
from oncodrift.reports.controls import latest_series
from oncodrift.reports.page import Section
from oncodrift.reports.review import REVIEW_COLUMNS, review_rows
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.reports.stream import stream_sections
from oncodrift.reports.style import count_of
from oncodrift.reports.survival import headline_rows
from oncodrift.store.browsing import in_review_order
from oncodrift.store.entries import StoredEvent, StoredSample
from oncodrift.store.folder import FORMAT
from oncodrift.stream import replay as feeding
from oncodrift.stream.answers import Answer, prediction_table
from oncodrift.stream.state import open_learner

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

LIBRARIES = ("numpy", "scipy", "scikit-learn", "river", "lifelines")
METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "mcc")


@public
def replay(
    data: "Data | Sequence[Data]",
    labels: Labels = None,
    *,
    reference: "Data | Sequence[Data] | None" = None,
    state: PathLike | None = None,
    pretrained: TrainedModel | PathLike | None = None,
    gate: "Data | Literal[False] | None" = None,
    label_delay: int = 0,
    shuffle: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> "Replay":
    """Call each sample from those before it, and then learn from its label.

    Parameters
    ----------
    data
        A file, folder, DataFrame, AnnData or cohort, as for `read_cohort`, or a list in order.
    labels
        The subtypes, as for `read_cohort`.
    reference
        Labelled cohorts to learn first, as `train` would. Their calls are not scored. They are
        read with the same labels and options, and come first in a list of labels.
    state
        A folder to go on from, and to keep what is learned in. Without it, nothing is written.
    pretrained
        A bundled model's name, a model file, or a model loaded from one, to start from.
    gate
        A labelled cohort to lock. From then on, a new model serves only once it passes that cohort
        and the controls. False takes the gate down.
    label_delay
        Reveal each label this many samples after its call, and the last ones at the end.
    shuffle
        Whether to shuffle the samples within each cohort.
    progress
        Called with the number of samples done, and their total.
    **options
        The input options and the engine's settings, as for `train`.

    Returns
    -------
    Replay
        With ``predictions``, ``events``, ``scores``, ``summary``, ``review``, ``groups``,
        ``checks`` and ``model``.

    Examples
    --------
    >>> import oncodrift
    >>> result = oncodrift.replay(oncodrift.simulate(samples=80, genes=200), label_delay=5)
    >>> len(result.predictions), result.summary.metrics.labels
    (80, 80)
    >>> result.events["kind"][0]
    'new_class'
    """
    label_delay = arguments.whole_number("label_delay", label_delay, 0)
    shuffle = arguments.flag("shuffle", shuffle)
    arguments.check_progress(progress)
    setup = Setup.of(state, options | {"labels": labels}, pretrained, gate)
    first = [] if reference is None else several(reference, "reference")
    cohorts = setup.read([*first, *several(data)], progress)
    references, stream = cohorts[: len(first)], cohorts[len(first) :]
    setup.rehearse(references, stream)
    with open_learner(setup.state, progress) as learner:
        with learner.transaction():
            setup.configure(learner)
            if references:
                feeding.learn_reference(learner, references, progress)
            rows = feeding.in_order(stream, learner.engine.settings.seed if shuffle else None)
            if held := feeding.check_rows(learner, rows):
                log.warning(f"{held:,} samples are in the state already: their first calls stand.")
        learner.save()
        answers = feeding.replay(learner, rows, label_delay, progress)
        engine = learner.engine
        answers = [
            msgspec.structs.replace(answer, label=engine.check_label(cohort.samples[row].label))
            for answer, (cohort, row) in zip(answers, rows, strict=True)
        ]
        model = TrainedModel(engine.model, setup.state, origin=setup.origin(learner))
        stored = [learner.journal.sample(c.samples[row].sample_id) for c, row in rows]
        review = in_review_order(s for s in stored if s and not s.is_standard)
        controls = latest_series(learner.journal)
        (checks := CheckTable.of_held(learner.journal, stored)).warn()
        setup.warn_of_unknown_names(engine)
        warn_if_held(learner)
        events, groups = learner.journal.events(), Groups(engine, learner.journal)
        return Replay(answers, events, summarise(engine), review, model, groups, checks, controls)


class Replay(Result):
    """The calls, events and scores of a stream, from `replay`.

    With a state, ``predictions`` and ``review`` are of this run, and the rest of the whole state.

    Attributes
    ----------
    model : TrainedModel
        The model at the end of the stream.
    groups : Groups
        The unnamed groups that are open at the end.
    """

    _title = "oncodrift stream report"

    def __init__(
        self,
        answers: Sequence[Answer],
        events: Sequence[StoredEvent],
        summary: Summary,
        review: Sequence[StoredSample],
        model: TrainedModel,
        groups: Groups,
        checks: CheckTable,
        controls: Sequence[Sequence[StoredSample]],
    ) -> None:
        self._answers, self._events, self._summary = answers, events, summary
        self._review, self._checks, self._controls = review, checks, controls
        self.model, self.groups = model, groups

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """A row for each sample, in the order of the stream, with the columns of a call."""
        return calls_frame(*prediction_table(self._answers, self._summary.classes))

    @cached_property
    def events(self) -> "pd.DataFrame":
        """Each event's ``kind``, its ``position`` in samples seen, and its ``evidence``."""
        rows = ((event.kind, event.position, event.evidence) for event in self._events)
        return frame_of(["kind", "position", "evidence"], rows)

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """The metrics of oncodrift and of each baseline. It is empty if no sample had a label."""
        return frame_of(["caller", *METRICS], self.score_rows()).set_index("caller")

    def score_rows(self) -> list[tuple[Any, ...]]:
        """The rows of ``scores``, each with its caller first. They need no pandas."""
        metrics = self._summary.metrics
        scores = {"oncodrift": msgspec.structs.asdict(metrics), **self._summary.baselines}
        if self._summary.settings.kb == "none":
            scores.pop("knowledge_base", None)
        rows = [(name, *(found[m] for m in METRICS)) for name, found in scores.items()]
        return rows if metrics.labels else []

    @cached_property
    def review(self) -> "pd.DataFrame":
        """The samples that need a person, as `review` lists them."""
        return review_frame(review_rows(self._review))

    @cached_property
    def checks(self) -> "pd.DataFrame":
        """For each ``sample_id``, each ``check`` with its ``outcome`` and ``reason``, at the end.

        So it has the flags that were raised after a call, which ``predictions`` lacks.
        """
        return self._checks.frame()

    @cached_property
    def summary(self) -> SummaryDict:
        """All of ``summary.json``: metrics, sources, members, panel, survival and settings."""
        return SummaryDict.of(self._whole_summary())

    def facts(self) -> list[tuple[str, str]]:
        """The named lines that the command ends with, beneath its table of scores."""
        summary = self._summary
        facts = []
        if overall := _overall_accuracy(summary):
            facts.append(("Accuracy, all samples", overall))
        facts.append(("Status", _counts(summary.statuses)))
        if (right := summary.metrics.called_accuracy) is not None:
            facts.append(("Right when called", f"{right:.1%}"))
        if summary.doubtful_labels:
            facts.append(("Doubtful labels", f"{summary.doubtful_labels:,}"))
        facts.append(("Events", _counts(Counter(event.kind for event in self._events))))
        facts += self.groups.facts()
        genes = [entry.gene for entry in summary.panel]
        facts.append(("Panel", f"{len(genes)} genes: {some(genes)}" if genes else "no genes yet"))
        if (risk := summary.survival).validation.patients:
            facts += [("Risk", risk.design), *headline_rows(risk.validation)]
        return facts

    def __repr__(self) -> str:
        called = sum(answer.status == "called" for answer in self._answers)
        parts = [count_of(len(self._answers), "sample"), f"{called:,} called"]
        if (metrics := self._summary.metrics).labels:
            parts.append(f"balanced accuracy {metrics.balanced_accuracy:.3f}")
        return f"<Replay: {', '.join(parts)}, {count_of(len(self._events), 'event')}>"

    def __str__(self) -> str:
        scores = [self.scores.round(3).rename_axis(None).to_string()] if len(self.scores) else []
        return "\n".join([*scores, *(f"{name}: {fact}" for name, fact in self.facts())])

    def _whole_summary(self) -> dict[str, Any]:
        versions = {"oncodrift": __version__, "format": FORMAT, "python": platform.python_version()}
        versions |= {name: version(name) for name in LIBRARIES}
        return msgspec.structs.asdict(self._summary) | {"versions": versions}

    def _make_sections(self) -> Sequence[Section]:
        events = [event.plain() for event in self._events]
        overview, *rest = stream_sections(self._summary, events, self._review, self._controls)
        return [overview, *(self.groups._sections if self.groups else ()), *rest]

    def _write_tables(self, folder: Path) -> None:
        calls = prediction_table(self._answers, self._summary.classes)
        save_csv(folder / "predictions.csv", *calls)
        lines = msgspec.json.Encoder().encode_lines([event.flat() for event in self._events])
        (folder / "events.jsonl").write_bytes(lines)
        write_json(folder / "summary.json", self._whole_summary())
        self.groups._write_tables(folder)
        save_csv(folder / "review.csv", REVIEW_COLUMNS, review_rows(self._review))
        self._checks.save(folder / "checks.csv")


def _overall_accuracy(summary: Summary) -> str | None:
    if (overall := summary.overall) is None or not summary.classes:
        return None
    unlabelled = sum(summary.statuses.values()) - summary.metrics.labels
    if not unlabelled:
        return f"{overall.value:.3f}, measured: every sample has a label"
    return (
        f"{overall.value:.3f} (95% interval {overall.low:.3f} to {overall.high:.3f}), estimated: "
        f"unlike the scores, it counts the {unlabelled:,} unlabelled, by their confidence"
    )


def _counts(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"
