"""Cohorts into a learner, for ``train``, ``replay`` and ``demo``."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.terminal import progress_bar, say
from oncodrift.engine.model import Model
from oncodrift.profiles.alignment import shared_genes
from oncodrift.profiles.cohort import Cohort
from oncodrift.store.folder import MARKER, Folder
from oncodrift.store.packing import Damaged
from oncodrift.stream.configuring import configure
from oncodrift.stream.learner import Learner
from oncodrift.stream.replay import check_rows, in_order, learn_reference, replay
from oncodrift.stream.state import open_learner


def read_for(state: Path | None, inputs: InputOptions, paths: Sequence[Path]) -> list[Cohort]:
    """Read cohorts with a state's genes and units in mind. Bad files then make no state."""
    model = Model(genes=())
    if state and (folder := Folder(state)).path.exists():
        folder.check_usable()
        if (state / MARKER).exists() and folder.marker().serving is not None:
            with suppress(Damaged):  # Opening the state rebuilds it.
                model = folder.model()
    return inputs.read_all(paths, model.genes, model.units)


def prepare(learner: Learner, options: EngineOptions, cohorts: Sequence[Cohort]) -> None:
    """A new state takes the genes of --gene-list, or else those that the cohorts share."""
    genes = options.genes() or learner.engine.genes or shared_genes(cohorts)
    configure(learner, options.given(), genes)


def replay_into(
    out: Path,
    cohorts: Sequence[Cohort],
    options: EngineOptions,
    *,
    state: Path | None = None,
    reference: Sequence[Cohort] = (),
    label_delay: int = 0,
    shuffle: bool = False,
) -> None:
    """Replay the cohorts, write the results to ``out``, and show the closing table."""
    # train shares this module, and needs no reports.
    from oncodrift.cli.closing_table import show_summary
    from oncodrift.cli.results import write_results
    from oncodrift.engine.summary import summarise

    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Replaying") as progress, open_learner(state, progress) as learner:
        with learner.transaction():
            prepare(learner, options, [*reference, *cohorts])
            if reference:
                learn_reference(learner, reference, progress)
            rows = in_order(cohorts, learner.engine.settings.seed if shuffle else None)
            if held := check_rows(learner, rows):
                say(f"{held:,} samples are in the state already: their first calls stand.")
        learner.save()
        answers = replay(learner, rows, label_delay, progress)
        answers = [
            replace(answer, label=learner.engine.check_label(cohort.samples[row].label))
            for answer, (cohort, row) in zip(answers, rows, strict=True)
        ]
        summary, events = summarise(learner.engine), learner.journal.events()
    write_results(out, summary, answers, events)
    show_summary(summary, events)
    say(f"See {out / 'report.html'}")
