"""The files in docker/, checked by their own tools. test_broker.py runs the commands in them."""

import re
import subprocess
import sys

import pytest
import yaml

from tests.services import DOCKER, Server, compose_services, need, wait_for
from tests.tls import make_certificate


def promtool(*arguments):
    need("promtool")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_compose_opens_ports_on_loopback_only_and_the_image_is_not_root():
    services = compose_services()
    assert set(services) == {"kafka", "learner", "scorer", "publisher", "prometheus"}
    assert {p["host_ip"] for s in services.values() for p in s.get("ports", ())} == {"127.0.0.1"}
    recipe = (DOCKER / "Dockerfile").read_text()
    assert re.findall(r"^USER (\S+)", recipe, re.MULTILINE) == ["10001"]
    for copied in re.findall(r"^COPY ([^-].*) \S+$", recipe, re.MULTILINE):
        assert all((DOCKER.parent / name).exists() for name in copied.split())


@pytest.mark.parametrize("tls", [False, True])
def test_the_health_check_finds_the_service_on_any_port_and_behind_tls(tmp_path, tls):
    recipe = (DOCKER / "Dockerfile").read_text()
    assert re.search(r'^HEALTHCHECK .* CMD \["python", "/healthcheck.py"\]$', recipe, re.MULTILINE)
    (variable,) = re.findall(r"^ENV (\w+)=/dev/shm/", recipe, re.MULTILINE)
    env, options = {variable: str(tmp_path / "url")}, ["--state", tmp_path / "state"]
    if tls:
        need("openssl")
        certificate, key = make_certificate(tmp_path)
        options += "--tls-cert", certificate, "--tls-key", key

    def healthy():
        command = [sys.executable, DOCKER / "healthcheck.py"]
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    assert not healthy()
    with Server(tmp_path / "log", *options, env=env) as server:
        wait_for(lambda: server.check() or (tmp_path / "url").exists())
        wait_for(healthy)
    assert not healthy()


def check_alerts(folder, series, firing):
    """``firing`` has the names of the alerts that must fire at each minute, and no others may."""
    query = 'group by (alertname) (ALERTS{alertstate="firing"})'
    checks = [
        {
            "expr": query,
            "eval_time": f"{minute}m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names],
        }
        for minute, names in firing.items()
    ]
    series = {'up{job="learner"}': "1x60"} | series
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": checks,
    }
    file = folder / "test.yml"
    file.write_text(yaml.dump({"rule_files": [str(DOCKER / "alerts.yml")], "tests": [test]}))
    promtool("test", "rules", file)


def test_prometheus_accepts_its_settings_and_alerts_only_on_trouble(tmp_path):
    promtool("check", "config", "--syntax-only", DOCKER / "prometheus.yml")
    series = {
        'up{job="scorers"}': "1x60",
        'oncodrift_ready{job="learner"}': "1x30 0x30",
        'oncodrift_lag_messages{job="learner"}': "9000-300x30 0+300x30",
        'oncodrift_alarms_total{job="learner",kind="source_shift"}': "2x40 3x20",
        'oncodrift_model_version{job="learner"}': "1+1x60",
        'oncodrift_model_version{job="scorers"}': "0+1x30 30x30",
        'oncodrift_busy_seconds{job="learner"}': "0x40 0+60x20",
        'oncodrift_health{job="learner",state="accuracy_drop",tone="bad"}': "_x40 1x20",
        'oncodrift_last_gap_timestamp_seconds{job="learner"}': "0x40 2400x20",
        'oncodrift_expired_requests_total{job="scorers"}': "0x40 7x20",
    }
    later = [
        "LearnerStuck",
        "Unhealthy",
        "RecordsLost",
        "RequestsExpired",
        "NotReady",
        "FallingBehind",
        "Drift",
        "ScorerStale",
    ]
    check_alerts(tmp_path, series, {29: [], 60: later})


def test_scorers_whose_targets_vanish_raise_alerts(tmp_path):
    series = {
        'up{job="scorers",instance="one"}': "1x10 stale",
        'up{job="scorers",instance="two"}': "1x30 stale",
    }
    check_alerts(tmp_path, series, {9: [], 25: ["FewerScorers"], 40: ["Down"]})


def test_a_review_list_that_stays_long_or_flagged_for_a_day_raises_alerts(tmp_path):
    series = {
        'up{job="learner"}': "1x1600",
        'up{job="scorers"}': "1x1600",
        "oncodrift_review_list_length": "101x1500 100x100",
        'oncodrift_review_samples{reason="duplicate"}': "2x1500 0x100",
        'oncodrift_review_samples{reason="audit"}': "99x1600",
    }
    firing = {1400: [], 1450: ["ReviewListLong", "FlagsUnreviewed"], 1550: []}
    check_alerts(tmp_path, series, firing)
