"""Classifying a file that was dropped on the dashboard. The service keeps nothing of it."""

import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort
from oncodrift.reports.page import Block, Download, Section, Text, render_report
from oncodrift.reports.sheet import file_sheets, model_facts, sheet_sections
from oncodrift.reports.spreadsheet import csv_text
from oncodrift.reports.style import count_of
from oncodrift.server.dashboard.live_map import LiveMap, Marked
from oncodrift.server.service import Service
from oncodrift.stream.answers import prediction_table
from oncodrift.stream.check_results import check_file
from oncodrift.stream.messages import Text as ShortText
from oncodrift.stream.messages import arrival_at
from oncodrift.stream.scoring import Scorer

MOST_BYTES = 256 * 2**20
MOST_SAMPLES = 2000
SHOWN_GENES = 10

FileRole = Literal["file", "gene_map", "lengths", "samples"]
# No option that names a path is here: a file is only ever one that was uploaded.
OptionName = Literal[
    "source",
    "genes_in",
    "units",
    "strand",
    "decimal",
    "repeated_genes",
    "worksheet",
    "layer",
    "id_column",
    "value_column",
    "drop_columns",
    "map_column",
    "sample_column",
    "label_column",
]


class UploadedFile(Struct, frozen=True):
    name: Annotated[str, Meta(max_length=255)]
    size: Annotated[int, Meta(ge=0)]


class Upload(Struct, frozen=True, forbid_unknown_fields=True):
    """The form's fields. The request's body is the bytes of the ``files``, one after another."""

    files: dict[FileRole, UploadedFile]
    options: dict[OptionName, ShortText] = {}
    sample_id: ShortText = ""
    place: bool = False


def classify_upload(
    upload: Upload, body: bytes, service: Service, live_map: LiveMap
) -> list[Section]:
    """The result of an upload: its downloads, a list and each sample's sheet.

    Every sample is called by one model, whatever is learned meanwhile.
    """
    if not (model := service.model).classes:
        raise InputError("nothing has been learned yet, so no file can be classified")
    cohort, scorer = _named(_read(upload, body, model), upload.sample_id.strip()), Scorer(model)
    if len(cohort.samples) > MOST_SAMPLES:
        raise InputError(
            f"the file has {len(cohort.samples):,} samples, past the dashboard's limit of "
            f"{MOST_SAMPLES:,}: use oncodrift classify"
        )
    arrivals = [arrival_at(cohort, row) for row in range(len(cohort.samples))]
    answers = [scorer.answer(arrival, SHOWN_GENES) for arrival in arrivals]
    with service.journal() as journal:
        checks, facts = check_file(arrivals, answers, journal), model_facts(model, journal=journal)
        sheets = file_sheets(arrivals, answers, checks, model, facts, journal)
    pages = sheet_sections(sheets, model.classes, "classify")
    name = upload.files["file"].name
    stem = re.sub(r"[^\w.-]+", "_", arrivals[0].sample_id if len(arrivals) == 1 else _stem(name))
    calls = csv_text(*prediction_table(answers, model.classes))
    report = render_report(f"Subtype calls for {name}", pages, paged=True)
    extras: list[Block] = [
        Download("Download the calls (CSV)", f"{stem}-calls.csv", calls),
        Download("Download the report (HTML)", f"{stem}-report.html", report),
        *(Text(f"Note: {note}") for note in cohort.notes),
    ]
    if upload.place:
        values = GeneIndex(model.genes).align(cohort.genes, cohort.values)
        marked = [
            Marked(arrival.sample_id, arrival.details.profile(row), answer.top)
            for arrival, row, answer in zip(arrivals, values, answers, strict=True)
        ]
        extras.append(live_map.chart(model.classes, marked))
    return [Section(f"From {name}", extras, printed=False), *pages]


def _stem(name: str) -> str:
    return name.lstrip(".").partition(".")[0] or "upload"


def _named(cohort: Cohort, sample_id: str) -> Cohort:
    if not sample_id:
        return cohort
    if len(cohort.samples) > 1:
        held = count_of(len(cohort.samples), "sample")
        raise InputError(f"the file has {held} with ids of their own: leave the sample id empty")
    return replace(cohort, samples=(replace(cohort.samples[0], sample_id=sample_id),))


def _read(upload: Upload, body: bytes, model: Model) -> Cohort:
    """The cohort in an upload.

    The readers go by a file's name, for its format and for a lone sample's id.
    """
    from oncodrift.profiles.reading import ReadOptions, read_cohort

    if "file" not in upload.files or sum(f.size for f in upload.files.values()) != len(body):
        raise InputError("the upload is incomplete: send it again")
    options: dict[str, Any] = {name: text for name, text in upload.options.items() if text}
    if "drop_columns" in options:
        options["drop_columns"] = [name.strip() for name in options["drop_columns"].split(",")]
    with tempfile.TemporaryDirectory(prefix="oncodrift-") as private:
        # A file with a generic name, such as quant.sf, takes its sample's id from its folder.
        paths = {
            role: Path(private, role, _stem(f.name), f.name) for role, f in upload.files.items()
        }
        try:
            _write(upload.files, body, paths)
            options |= {role: path for role, path in paths.items() if role != "file"}
            options |= {"model_genes": model.genes, "model_units": model.units}
            return read_cohort(paths["file"], ReadOptions(**options))
        except (InputError, OSError) as error:
            message = str(error)
            for path in paths.values():
                message = message.replace(f"{path.parent}{os.sep}", "")
            raise InputError(message) from None


def _write(
    files: Mapping[FileRole, UploadedFile], body: bytes, paths: Mapping[FileRole, Path]
) -> None:
    rest = memoryview(body)
    for role, file in files.items():
        if not re.fullmatch(r"(?!\.\.?$)[^/\\\x00-\x1f]+", file.name):
            raise InputError("name must be a file's name, without a folder")
        paths[role].parent.mkdir(parents=True)
        paths[role].write_bytes(rest[: file.size])
        rest = rest[file.size :]
