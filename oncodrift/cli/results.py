"""The four files of a replay."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import msgspec

from oncodrift import __version__
from oncodrift.engine.summary import Summary
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.reports.stream import write_stream_report
from oncodrift.store.entries import StoredEvent
from oncodrift.store.folder import FORMAT
from oncodrift.stream.answers import Answer, prediction_table

LIBRARIES = ("numpy", "scipy", "scikit-learn", "river", "lifelines")


def write_results(
    out: Path, summary: Summary, answers: Sequence[Answer], events: Sequence[StoredEvent]
) -> None:
    save_csv(out / "predictions.csv", *prediction_table(answers, summary.classes))
    lines = msgspec.json.Encoder().encode_lines([event.flat() for event in events])
    (out / "events.jsonl").write_bytes(lines)
    versions = {"oncodrift": __version__, "format": FORMAT, "python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    whole = msgspec.structs.asdict(summary) | {"versions": versions}
    (out / "summary.json").write_bytes(msgspec.json.format(msgspec.json.encode(whole)))
    write_stream_report(out / "report.html", summary, [event.plain() for event in events])
