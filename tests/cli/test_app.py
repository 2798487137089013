"""Help, and the mistakes of a first day."""

import subprocess
import sys

import pytest

from tests import streams


@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_help_describes_each_command_in_full(oncodrift, flag):
    listed = oncodrift(flag).out.partition("Commands:")[2]
    assert "what was left out." in " ".join(listed.split())
    assert "..." not in listed
    assert "--state" in oncodrift("train", flag).out


def test_help_loads_no_heavy_library():
    code = "import sys, oncodrift.cli.app as app; app.build_app(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "oncodrift.cli.commands.serve" in loaded
    assert not loaded & {"numpy", "msgspec", "pyarrow", "rich", "httpx", "fastapi", "kafka"}


def test_a_missing_file_is_named_in_plain_words(oncodrift, tmp_path):
    said = oncodrift("restore", tmp_path / "mondy.zip", "--state", tmp_path / "s", status=2).err
    assert said == f"oncodrift: {tmp_path / 'mondy.zip'}: No such file or directory\n"


@pytest.mark.parametrize("command", [("replay", "cohort"), ("demo",), ("simulate",)])
def test_a_file_given_for_the_output_folder_is_refused(oncodrift, tmp_path, command):
    (file := tmp_path / "calls.csv").touch()
    assert "is a file" in oncodrift(*command, "--out", file, status=2).err


def test_a_report_replaces_an_earlier_report_and_never_an_expression_file(oncodrift, tmp_path):
    data, state = streams.save(tmp_path / "lab", rows=range(12)), ("--state", tmp_path / "state")
    oncodrift("train", data, *state)
    for _ in range(2):
        oncodrift("classify", data, *state, "--report", tmp_path / "new/calls.html")
    assert "SYN000012" in (tmp_path / "new/calls.html").read_text()
    before = (file := data / "expression.csv").read_bytes()
    assert "not a report" in oncodrift("classify", *state, "--report", file, data, status=2).err
    assert file.read_bytes() == before
