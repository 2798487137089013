"""The docs' examples run as typed, and the reference names all that there is."""

import dataclasses
import json
import pkgutil
import re
from pathlib import Path
from typing import get_args

import nbclient
import nbformat
import pytest
import typer

import oncodrift as package
from oncodrift.cli.app import build_app
from oncodrift.engine.records import Call, EventKind
from oncodrift.engine.settings import Settings
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.profile import Profile
from oncodrift.store.folder import Folder
from oncodrift.stream import messages
from oncodrift.survival.model import RiskSettings
from tests import streams
from tests.manual import (
    DOCS,
    FENCED,
    code_words,
    examples,
    links,
    rows,
    run_as_typed,
    section,
    send_example_messages,
)

PAGES = [DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
COMMANDS = typer.main.get_command(build_app()).commands
OPTION = r"--[a-z][a-z-]*"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_page_is_empty(page):
    title, *body = page.read_text().splitlines() or [""]
    assert title.startswith("# ")
    assert len(" ".join(body).split()) > 50


def test_the_changelog_has_this_version():
    assert f"\n## {package.__version__}" in section("../CHANGELOG.md")


def test_the_readmes_first_command_turns_counts_into_a_report(tmp_path):
    cohort = package.simulate(samples=3, pretrained="breast-intrinsic")
    cohort.to_frame().astype(int).T.to_csv(tmp_path / "counts.tsv", sep="\t")
    run_as_typed(re.search(FENCED, section("../README.md"))[2], tmp_path)
    assert len(rows(tmp_path / "calls.csv")) == 3
    assert "SYN000003" in (tmp_path / "report.html").read_text()


def test_the_readmes_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(examples(section("../README.md"), "python"), {})
    assert "called" in capsys.readouterr().out


def test_the_notebook_goes_from_a_cohort_to_calls_and_plots(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(DOCS / "notebook.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    nbclient.execute(notebook, cwd=tmp_path, timeout=900)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    pages = [data.get("text/html", "") for data in shown]
    assert any("<th>status</th>" in page and "<td>called</td>" in page for page in pages)
    assert any(page.startswith("<iframe") and "chart" in page for page in pages)
    assert any("application/vnd.plotly.v1+json" in data for data in shown)


def test_the_tutorials_python_needs_one_import():
    imports = re.findall(r"(?m)^(?:from|import) .*", examples(section("tutorial.md"), "sh"))
    assert set(imports) == {"import oncodrift"}


def test_the_tutorial_runs_as_typed(tmp_path):
    printed = run_as_typed(examples(section("tutorial.md"), "sh"), tmp_path)
    assert '"samples":40' in printed
    calls, labels = rows(tmp_path / "calls.csv"), rows(tmp_path / "labels.csv")
    right = [call["top"] == row["label"] for call, row in zip(calls, labels[:60], strict=True)]
    assert sum(right) >= 48
    assert f"The first is {calls[0]['top']} {calls[0]['status']}" in printed
    assert package.load(tmp_path / "b-all.oncodrift").hash in printed
    for name in ("validation", "checked", "replayed"):
        assert (tmp_path / name / "report.html").exists()


def test_a_labs_run_goes_as_typed(tmp_path):
    run_as_typed(examples(section("lab.md"), "sh"), tmp_path)
    record = json.loads((tmp_path / "S60.json").read_text())
    assert (record["issued_flags"], record["flags"]) == ([], ["control_failed"])
    listed = rows(tmp_path / "review.csv")
    assert (listed[0]["sample_id"], listed[0]["flags"]) == ("S61", "duplicate;control_failed")
    assert set(listed[0]) <= code_words(section("commands.md", "review"))
    assert "Wrong tube" in (tmp_path / "run-6.html").read_text()


def test_the_examples_of_the_commands_run_as_typed(tmp_path):
    run_as_typed(examples(section("commands.md"), "sh"), tmp_path)
    for name in ("demo", "replayed", "evaluated", "explained", "markers", "survival"):
        assert (tmp_path / name / "report.html").exists()
    for name, out in (
        ("simulate", "cohort"),
        ("replay", "replayed"),
        ("explain", "explained"),
        ("validate", "validated"),
    ):
        named = re.findall(r"`(\w+\.[a-z]+)`", section("commands.md", name))
        assert set(named) == {file.name for file in (tmp_path / out).iterdir()}
    assert len(rows(tmp_path / "calls.csv")) == 80
    assert set(rows(tmp_path / "versions.csv")[0]) <= code_words(section("commands.md", "versions"))
    assert sum(Folder(tmp_path / "restored").engine().label_counts.values()) == 78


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
    cohort = package.simulate(samples=60, genes=50)
    columns = package.train(cohort).classify(cohort[:1], genes=1).columns
    named = {re.sub("^p_.*", "p_SUBTYPE", re.sub(r"_\d+$", "_MONTHS", name)) for name in columns}
    assert named <= code_words(section("commands.md", "the-columns-of-a-call"))


def test_the_example_settings_file_takes_effect(oncodrift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("settings.toml").write_text(examples(section("settings.md"), "toml"))
    cohort = streams.save(tmp_path / "lab", rows=range(12), label=["LumA", "Basal"] * 6)
    oncodrift("train", cohort, "--config", "settings.toml")
    settings = Folder("state").engine().settings
    assert (settings.level, len(settings.classes)) == (0.95, 5)
    assert (settings.risk.horizons, settings.risk.stratify) == ((24, 60), False)


def test_the_python_page_names_every_setting_field_and_parameter():
    page = section("python.md")
    found = [pkgutil.resolve_name(name) for name in re.findall(r"`(oncodrift\.[\w.]+)", page)]
    estimators = [each() for each in found if hasattr(each, "get_params")]
    assert len(estimators) == 4
    names = {name for estimator in estimators for name in estimator.get_params()}
    names |= {name for kind in (Settings, RiskSettings, Call) for name in kind.__struct_fields__}
    names |= {
        f.name for kind in (Cohort, Sample, Profile) for f in dataclasses.fields(kind) if f.init
    }
    assert names | set(package.__all__) <= code_words(page)


def test_the_service_page_names_every_field_of_a_message():
    kinds = "ProfileMessage", "ClassifyRequest", "LabelMessage", "OutcomeMessage", "GeneList"
    fields = {name for kind in kinds for name in getattr(messages, kind).__struct_fields__}
    assert fields <= code_words(section("service.md", "messages"))


def test_the_service_page_names_every_field_of_a_decision_and_every_kind_of_event():
    fields = messages.ReviewMessage.__struct_fields__
    assert set(fields) <= code_words(section("service.md", "review"))
    assert set(get_args(EventKind)) <= code_words(section("service.md", "events"))


def test_a_service_takes_the_example_messages_as_written(tmp_path):
    text = section("service.md", "messages")
    send_example_messages(text, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in links(page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            assert section(linked, anchor)
