"""Write a backup that later versions must open, and what its service said of it.

Run it once for each new format, with the code that writes that format:

    python -m scripts.build_state_fixture tests/store/fixtures

The samples are synthetic. The state has a reference, an erasure, changed settings, corrections, a
review, waiting messages, Kafka offsets, unsent answers, a pin, and entries after its snapshot.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient

from oncodrift.server.app import make_app
from oncodrift.server.service import open_service
from oncodrift.store.folder import FORMAT
from tests import streams

REFERENCE, SERVED, PINNED_AT = 20, 55, 40


def oncodrift(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "oncodrift", *map(str, arguments)], check=True)


def send(http: TestClient) -> None:
    def post(route: str, **message: object) -> None:
        http.post(f"/v1/{route}", json=message).raise_for_status()

    samples = streams.cohort().samples
    ids = [sample.sample_id for sample in samples]
    for row in range(REFERENCE, SERVED):
        details = {"run": f"run-{row // 10}", "patient_id": f"P{row}", "date": "2024-05-31"}
        post("profiles", **streams.profile(row, covariates={"age": 40 + row}, **details))
        if row % 7:
            post("labels", sample_id=ids[row], label=samples[row].label)
        post("outcomes", sample_id=ids[row], time=samples[row].time, event=samples[row].event)
        if row == 25:
            http.delete(f"/v1/samples/{ids[22]}").raise_for_status()
        if row == PINNED_AT:
            version = http.get("/v1/versions").json()[1]["version"]
            http.put(f"/v1/pin/{version}").raise_for_status()
    post("labels", sample_id=ids[23], label="mistyped", revision=1)
    post("labels", sample_id=ids[23], label=samples[23].label, revision=2)
    post("labels", sample_id=ids[24], label=None, revision=1)
    post("reviews", sample_id=ids[28], action="confirm", reviewer="AB", note="By IHC")
    post("labels", sample_id=ids[SERVED], label=samples[SERVED].label)
    post("outcomes", sample_id=ids[SERVED], time=12.5, event=True)
    post("gene-lists", genes=streams.cohort().genes)
    http.post("/v1/labels", json={"sample_id": "no-label"})


def describe(http: TestClient) -> dict[str, object]:
    ids = [sample.sample_id for sample in streams.cohort().samples[:SERVED]]
    samples = [http.get(f"/v1/samples/{name}") for name in ids]
    status = http.get("/v1/status").json()
    counted = ("samples", "labels", "waiting", "rejected", "model_version", "genes", "pinned")
    return {
        "status": {name: status[name] for name in counted},
        "samples": [response.json() for response in samples if response.is_success],
        "versions": http.get("/v1/versions").json(),
        "events": http.get("/v1/events?follow=false").text,
    }


def main(fixtures: Path) -> None:
    name = f"format-{FORMAT}-served"
    with tempfile.TemporaryDirectory() as scratch:
        state, reference = Path(scratch, "state"), Path(scratch, "reference")
        streams.save(reference, rows=range(REFERENCE))
        oncodrift("train", reference, "--state", state, "--window", 20)
        with open_service(state, {"level": 0.8}) as service:
            with TestClient(make_app(service, "token"), "http://127.0.0.1") as http:
                http.headers["Authorization"] = "Bearer token"
                send(http)
                service.loop.submit(lambda _: None, alone=True).result()
                found = describe(http)
            with closing(sqlite3.connect(state / "journal.sqlite")) as journal, journal:
                journal.execute("INSERT INTO offsets VALUES ('oncodrift.labels', 0, 41, 1700)")
            oncodrift("backup", "--state", state, fixtures / f"{name}.zip")
    (fixtures / f"{name}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
