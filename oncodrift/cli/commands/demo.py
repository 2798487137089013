"""``oncodrift demo``: a cohort streamed into the live dashboard, with nothing to set up."""

import signal
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from oncodrift.cli.terminal import say
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.profiles.cohort import Cohort

SYNTHETIC_SAMPLES, DRIFT_AT, RUN_SIZE = 900, 400, 48
SECONDS = 45
"""The stream lasts about this long, so that there is time to open the page and watch."""


def demo(
    drift: Annotated[
        bool, Option("--drift", help="Stream a synthetic cohort that drifts, and see it recover.")
    ] = False,
    withhold: Annotated[
        str | None,
        Option(metavar="SUBTYPE", help="Send no label for a subtype, such as T-ALL: see it found."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(file_okay=False, help="Write the report and the calls to this folder, and exit."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: any that is free.")] = 0,
    rate: Annotated[
        float | None, Option(min=0.01, help=f"Samples a second. Default: all in {SECONDS} s.")
    ] = None,
) -> None:
    """Stream a real leukaemia cohort into the dashboard, and print its address."""
    from oncodrift.profiles.reading import DEMO, read_cohort

    cohort = _drifting_cohort() if drift else read_cohort(DEMO)
    size = len(cohort.samples)
    if drift:
        say(f"{size} synthetic samples. After sample {DRIFT_AT}, other genes mark the subtypes.")
    else:
        say(f"{size} adults with acute lymphoblastic leukaemia (Chiaretti et al., 2004).")
    if withhold is not None:
        cohort = _without_labels_of(withhold, cohort)
    if out:
        from oncodrift import replay
        from oncodrift.cli.commands.learning import finish_replay

        return finish_replay(replay(cohort), out)
    # A stop by either signal unwinds, so that the temporary state is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="oncodrift-") as state:
        return _show(cohort, Path(state), port, rate or size / SECONDS)


def _drifting_cohort() -> "Cohort":
    from oncodrift.profiles.synthetic import simulate

    cohort = simulate(SYNTHETIC_SAMPLES, genes=600, drift_at=DRIFT_AT).cohort
    samples = (replace(s, run=f"run-{n // RUN_SIZE + 1:02}") for n, s in enumerate(cohort.samples))
    return replace(cohort, samples=tuple(samples))


def _without_labels_of(subtype: str, cohort: "Cohort") -> "Cohort":
    from oncodrift.profiles.labels import class_key

    labels = sorted({sample.label for sample in cohort.samples if sample.label})
    withheld = next((label for label in labels if class_key(label) == class_key(subtype)), None)
    if withheld is None:
        raise InputError(f"--withhold takes one of {', '.join(labels)}, not {subtype!r}")
    count = sum(sample.label == withheld for sample in cohort.samples)
    say(f"The {count} samples of {withheld} come with no label, so the model never learns it.")
    samples = (replace(s, label=None) if s.label == withheld else s for s in cohort.samples)
    return replace(cohort, samples=tuple(samples))


def _show(cohort: "Cohort", state: Path, port: int, rate: float) -> None:
    from oncodrift.server.app import make_app
    from oncodrift.server.running import serving
    from oncodrift.server.service import open_service
    from oncodrift.stream.messages import Arrival
    from oncodrift.stream.replay import in_order, messages_of

    with (
        open_service(state, given={}, genes=cohort.genes) as service,
        serving(make_app(service, token=None), "127.0.0.1", port) as url,
    ):
        say(f"Open the dashboard at {url}")
        announced: set[int] = set()
        for message in messages_of(in_order([cohort])):
            due = time.monotonic() + isinstance(message, Arrival) / rate
            service.submit(message).result()
            for number in sorted({group.group for group in service.groups} - announced):
                announced.add(number)
                say(f"Group {number} may be a new subtype: name it at {url}/#groups?id={number}")
            time.sleep(max(due - time.monotonic(), 0))
        say("Every sample has been streamed. The dashboard stays up until you press Ctrl-C.")
        while True:
            time.sleep(3600)
