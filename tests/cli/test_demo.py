import json
import os
import subprocess
import sys

import httpx

from oncodrift import DEMO, read_cohort
from tests.manual import rows


def test_the_demo_writes_its_report_and_exits(oncodrift, tmp_path):
    assert "Chiaretti" in oncodrift("demo", "--out", tmp_path).err
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert summary["samples"] == 128
    assert summary["metrics"]["balanced_accuracy"] > 0.7
    assert "Balanced accuracy over time" in (tmp_path / "report.html").read_text("utf-8")


def test_the_drift_demo_streams_into_the_dashboard_recovers_and_cleans_up(tmp_path):
    command = [sys.executable, "-m", "oncodrift", "demo", "--drift", "--rate", "10000"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            about, address, done = (demo.stderr.readline() for _ in range(3))
            assert "synthetic" in about
            url = address.split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert "Ctrl-C" in done
            view = httpx.get(f"{url}/dashboard/views/alarms", timeout=60, trust_env=False).json()
            verdict = httpx.get(f"{url}/v1/status", timeout=60, trust_env=False).json()["health"]
            assert [*tmp_path.iterdir()]
        finally:
            demo.terminate()
    alarms = [int(fold["title"].split()[-1]) for fold in view["sections"][1]["blocks"]]
    assert 400 < min(alarms) < 460
    assert (verdict["state"], len(view["sections"][0]["blocks"])) == ("healthy", 1)
    assert (demo.returncode, [*tmp_path.iterdir()]) == (0, [])


def test_the_demo_finds_a_withheld_subtype_as_a_group(oncodrift, tmp_path):
    said = oncodrift("demo", "--withhold", "t-all", "--out", tmp_path).err
    [group], members = (rows(tmp_path / name) for name in ("groups.csv", "group_members.csv"))
    labels = read_cohort(DEMO).labels[[member["sample_id"] for member in members]]
    assert (set(labels), len(labels) >= 20) == ({"T-ALL"}, True)
    assert "CD3D" in group["up"].split(";")
    assert "Group 1" in said
    assert "The genes that mark group 1" in (tmp_path / "report.html").read_text("utf-8")
