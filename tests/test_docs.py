"""The docs' examples run as typed, and the reference names all that there is."""

import csv
import dataclasses
import json
import os
import pkgutil
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import typer

from oncodrift.cli.app import build_app
from oncodrift.engine.records import Call
from oncodrift.engine.settings import Settings
from oncodrift.profiles import reading
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.profile import Profile
from oncodrift.stream import messages
from oncodrift.stream.answers import COLUMNS
from oncodrift.stream.state import read_engine
from oncodrift.survival.model import RiskSettings
from tests import streams
from tests.services import Server, free_ports, need

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
COMMANDS = typer.main.get_command(build_app()).commands
FENCED = r"(?ms)^```(\w*)\n(.*?)^```"
OPTION = r"--[a-z][a-z-]*"


def section(page, anchor=""):
    """From a heading to the next of its rank or above. With no anchor, the whole page."""
    text = (DOCS / page).read_text()
    if not anchor:
        return text
    # A comment in an example is no heading.
    prose = re.sub(FENCED, lambda block: " " * len(block[0]), text)
    for heading in re.finditer(r"(?m)^(#+) (.*)", prose):
        if anchor == re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-"):
            end = re.compile(rf"(?m)^#{{1,{len(heading[1])}}} |\Z").search(prose, heading.end())
            return text[heading.start() : end.start()]
    raise AssertionError(f"{page} has no heading {anchor}")


def links(text):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text)


def examples(text, language):
    return "".join(code for found, code in re.findall(FENCED, text) if found == language)


def code_words(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", text))))


def run_as_typed(page, folder):
    need("curl")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PORT": str(free_ports())}
    command = ["bash", "-ec", examples(section(page), "sh")]
    # Into a file, since a service that a failed example leaves behind would hold a pipe open.
    with (folder / "printed").open("w") as out:
        shell = subprocess.Popen(command, stdout=out, cwd=folder, env=env, start_new_session=True)
    try:
        assert shell.wait(900) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return (folder / "printed").read_text()


def rows(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_the_tutorial_runs_as_typed(tmp_path):
    printed = run_as_typed("tutorial.md", tmp_path)
    assert '"samples":128' in printed
    calls, labels = rows(tmp_path / "calls.csv"), rows(tmp_path / "labels.csv")
    right = [call["top"] == row["label"] for call, row in zip(calls, labels[100:], strict=True)]
    assert sum(right) >= 21
    assert f"The first is {calls[0]['top']} {calls[0]['status']}" in printed


def test_the_examples_of_the_commands_run_as_typed(tmp_path):
    run_as_typed("commands.md", tmp_path)
    for name in ("demo", "replayed", "evaluated", "explained", "markers", "survival"):
        assert (tmp_path / name / "report.html").exists()
    for name, out in (("simulate", "cohort"), ("replay", "replayed"), ("explain", "explained")):
        named = re.findall(r"`(\w+\.[a-z]+)`", section("commands.md", name))
        assert set(named) == {file.name for file in (tmp_path / out).iterdir()}
    assert len(rows(tmp_path / "calls.csv")) == 80
    assert set(rows(tmp_path / "versions.csv")[0]) <= code_words(section("commands.md", "versions"))
    assert sum(read_engine(tmp_path / "restored").label_counts.values()) == 78


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_an_example_and_its_section_leads_to_every_option(name):
    own = section("commands.md", name)
    assert f"oncodrift {name} " in examples(own, "sh")
    linked = [section(page, anchor) for page, anchor in links(own) if page]
    named = set(re.findall(OPTION, "\n".join([own, *linked])))
    options = [p for p in COMMANDS[name].params if p.param_type_name == "option"]
    assert [p.opts for p in options if not named & {*p.opts, *p.secondary_opts}] == []


@pytest.mark.parametrize("page", ["commands.md", "settings.md"])
def test_the_reference_names_no_option_that_is_gone(page):
    real = {flag for c in COMMANDS.values() for p in c.params for flag in p.opts + p.secondary_opts}
    named = re.findall(OPTION, re.sub(FENCED, "", section(page)))
    assert set(named) - real <= {"--help", "--version"}


def test_every_column_of_a_call_is_explained():
    assert set(COLUMNS) <= code_words(section("commands.md", "the-columns-of-a-call"))


def test_the_example_settings_file_takes_effect(oncodrift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("settings.toml").write_text(examples(section("settings.md"), "toml"))
    cohort = streams.save(tmp_path / "lab", rows=range(12), label=["LumA", "Basal"] * 6)
    oncodrift("train", cohort, "--config", "settings.toml")
    settings = read_engine(Path("state")).settings
    assert (settings.level, len(settings.classes)) == (0.95, 5)
    assert (settings.risk.horizons, settings.risk.stratify) == ((24, 60), False)


def test_the_python_page_names_every_setting_field_and_parameter():
    page = section("python.md")
    found = [pkgutil.resolve_name(name) for name in re.findall(r"`(oncodrift\.[\w.]+)", page)]
    estimators = [each() for each in found if hasattr(each, "get_params")]
    assert len(estimators) == 4
    names = {name for estimator in estimators for name in estimator.get_params()}
    names |= {name for kind in (Settings, RiskSettings, Call) for name in kind.__struct_fields__}
    names |= {f.name for kind in (Cohort, Sample, Profile) for f in dataclasses.fields(kind)}
    assert names | set(reading.__all__) <= code_words(page)


def test_the_service_page_names_every_field_of_a_message():
    kinds = "ProfileMessage", "ClassifyRequest", "LabelMessage", "OutcomeMessage", "GeneList"
    fields = {name for kind in kinds for name in getattr(messages, kind).__struct_fields__}
    assert fields <= code_words(section("service.md", "messages"))


def test_a_service_takes_the_example_messages_as_written(tmp_path):
    text = section("service.md", "messages")
    with Server(tmp_path / "log", "--state", tmp_path / "state") as server:
        server.ready()
        answers = {}
        for line in examples(text, "").splitlines():
            kind, body = line.split(maxsplit=1)
            sent = server.http.post(f"/v1/{kind}s", json=json.loads(body))
            answers[kind] = sent.raise_for_status().json()
        assert answers["profile"]["status"] == "untrained"
        assert [answers[k]["effect"] for k in ("label", "outcome")] == ["corrected", "recorded"]
        scope = {"ids": ["ESR1", "PGR"], "values": np.array([8.0, 2.5])}
        exec(examples(text, "python").replace("http://127.0.0.1:8000", server.url), scope)
        scope["service"].close()
        assert scope["call"]["sample_id"] == "S2"
        server.reaches(samples=2, labels=1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in links(page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            assert section(linked, anchor)
