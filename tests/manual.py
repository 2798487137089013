"""Reading the pages of the manual, and running their examples."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from tests.services import Server, free_ports, need

DOCS = Path(__file__).parents[1] / "docs"
FENCED = r"(?ms)^```(\w*)\n(.*?)^```"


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


def run_as_typed(script, folder):
    need("curl")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PORT": str(free_ports())}
    command = ["bash", "-ec", script]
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


def send_example_messages(text, folder):
    with Server(folder / "log", "--state", folder / "state") as server:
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
