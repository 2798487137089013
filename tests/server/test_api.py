import base64
import json
import socket
import threading

import msgspec
import pytest

from oncodrift.server import bodies, sample_routes
from oncodrift.server.service import open_service
from oncodrift.store.folder import Folder
from oncodrift.stream.messages import hash_genes
from oncodrift.stream.sending import parcels_of
from tests import streams
from tests.malformed import malformed
from tests.services import client_of, metrics_of, wait_for


@pytest.fixture
def http(tmp_path):
    with client_of(tmp_path / "state") as client:
        yield client


@pytest.fixture
def trained(http):
    http.post("/v1/profiles", json=[streams.labelled(row) for row in range(30)]).raise_for_status()
    return http


def post(http, parcel):
    headers = {"Content-Type": parcel.media}
    return http.post(f"/v1/{parcel.kind}", content=parcel.body, headers=headers)


@pytest.mark.parametrize("form", [(), ("--binary",)])
def test_publishing_gives_the_calls_and_the_model_of_a_replay(http, oncodrift, tmp_path, form):
    data, shared = streams.save(tmp_path / "lab"), ("--label-delay", 4, "--shuffle")
    oncodrift("replay", data, "--out", tmp_path, "--state", tmp_path / "r", "--window", 20, *shared)
    oncodrift("publish", data, "--url", http.base_url, *shared, *form)
    for row in streams.table((tmp_path / "predictions.csv").read_text()):
        record = http.get(f"/v1/samples/{row['sample_id']}").json()
        record |= {f"p_{name}": chance for name, chance in record["probabilities"].items()}
        record["flags"] = ";".join(record["issued_flags"])
        shown = {
            name: "" if record[name] is None else str(record[name]) for name in row.keys() & record
        }
        assert shown.items() <= row.items()
        assert len(shown) > 10
    assert (
        http.get("/v1/model").content
        == Folder(tmp_path / "r")
        .models.file(http.get("/v1/status").json()["model_version"])
        .read_bytes()
    )


def test_a_thousand_bad_messages_change_no_good_call(http, tmp_path):
    bad, answers = malformed(1000), []
    for place, parcel in enumerate(parcels_of(streams.messages())):
        answers.append(post(http, parcel).raise_for_status().json())
        for refused in (post(http, each) for each in bad[place::120]):
            assert (refused.status_code in (409, 422), list(refused.json())) == (True, ["error"])
    started, _ = streams.journalled(tmp_path / "state")
    expected = streams.undisturbed(started, streams.messages())[0]
    assert answers[::2] == json.loads(msgspec.json.encode(expected))
    http.post("/v1/labels", json={"sample_id": "last", "label": "A"})
    assert http.get("/v1/status").json()["rejected"] == 1000


def test_a_batch_is_answered_in_order_and_its_bad_messages_fall_alone(http):
    batch = [streams.profile(0), {"sample_id": "x"}, streams.profile(1), streams.profile(0)]
    batch.append(streams.profile(2, sample_id="SYN000001"))
    response = http.post("/v1/profiles", json=batch)
    assert response.status_code == 207
    assert [answer.get("code") for answer in response.json()] == [None, 422, None, None, 409]
    assert response.json()[0] == response.json()[3]
    assert http.post("/v1/labels", json=[]).json() == []


def test_classifying_changes_nothing_and_every_form_gives_the_same_call(trained):
    before, request = trained.get("/v1/status").json(), streams.profile(40, drivers=2)
    genes, floats = streams.cohort().genes, streams.cohort().values[40].tobytes()
    answer = trained.post("/v1/classify", json=request).json()
    digest = trained.post("/v1/gene-lists", json={"genes": genes}).json()["gene_list"]
    compact = request | {"genes": None, "gene_list": digest}
    packed = msgspec.msgpack.encode(compact | {"values": floats})
    forms = [
        {
            "json": request
            | {"genes": {g.lower(): v for g, v in reversed(request["genes"].items())}}
        },
        {"json": compact | {"values": base64.b64encode(floats).decode()}},
        {"content": packed, "headers": {"Content-Type": "application/msgpack"}},
        {"content": json.dumps(request, indent=2)},
    ]
    assert [trained.post("/v1/classify", **form).json() for form in forms] == [answer] * 4
    assert trained.post("/v1/classify", json=[streams.profile(41), request]).json()[1] == answer
    assert (digest, len(answer["drivers"])) == (hash_genes(genes), 2)
    assert trained.get("/v1/status").json()["changes"] == before["changes"]


def test_a_null_is_a_gene_that_was_not_measured(trained):
    genes = streams.profile(40)["genes"]
    kept = dict(list(genes.items())[8:])
    one, other = (
        trained.post("/v1/classify", json={"genes": given}).json()
        for given in (kept, dict.fromkeys(genes) | kept)
    )
    assert (one, one["coverage"]) == (other, 0.9)


def test_a_sample_shows_its_history_and_can_be_erased_whatever_its_id(trained):
    name, path = "lab/7 ä?%", "/v1/samples/lab%2F7%20%C3%A4%3F%25"
    trained.post("/v1/labels", json={"sample_id": f" {name} ", "label": "subtype-1"})
    assert "waits" in trained.get(path).json()["error"]
    trained.post("/v1/profiles", json=streams.profile(40, sample_id=name))
    trained.post("/v1/labels", json={"sample_id": name, "label": "subtype-2", "revision": 1})
    trained.post("/v1/outcomes", json={"sample_id": name, "time": 3, "event": 1})
    record = trained.get(path).json()
    assert (record["label"], record["time"], record["event"]) == ("subtype-2", 3, True)
    assert [each["entry"].get("effect") for each in record["history"]] == [
        "waiting",
        None,
        "joined",
        "corrected",
        "recorded",
    ]
    assert trained.delete(path).json()["samples"] == 30
    assert [trained.get(path).status_code, trained.delete(path).status_code] == [404, 404]


def test_a_pin_changes_the_calls_and_the_model_that_scorers_fetch(trained):
    trained.post("/v1/profiles", json=[streams.labelled(row) for row in range(30, 45)])
    tag = {"If-None-Match": trained.get("/v1/model").headers["ETag"]}
    assert trained.get("/v1/model", headers=tag).status_code == 304
    old = trained.get("/v1/versions").json()[0]["version"]
    assert trained.put(f"/v1/pin/{old}").json()["pinned"]
    assert trained.post("/v1/classify", json=streams.profile(50)).json()["model_version"] == old
    assert trained.get("/v1/model", headers=tag).status_code == 200
    assert trained.delete("/v1/pin").json()["model_version"] > old


def test_events_resume_after_the_last_id_and_new_ones_follow(trained):
    stored = trained.get("/v1/events", params={"follow": False}).text.count("data:")
    with trained.stream("GET", "/v1/events", headers={"Last-Event-ID": f"{stored - 1}"}) as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["id"] == stored
        trained.post("/v1/profiles", json=streams.profile(40, label="rare"))
        assert next(events) == {
            "id": stored + 1,
            "kind": "new_class",
            "position": 31,
            "label": "rare",
        }


def test_the_metrics_agree_with_the_answers(http):
    answers = http.post("/v1/profiles", json=[streams.labelled(row) for row in range(20)]).json()
    http.post("/v1/labels", content=b"{")

    wait_for(lambda: {("oncodrift_accuracy", "all")} < metrics_of(http).keys())
    found = metrics_of(http)
    assert found["oncodrift_accuracy", "all"] == sum(a["top"] == a["label"] for a in answers) / 20
    assert (found["oncodrift_samples",], found["oncodrift_rejected_total",]) == (20, 1)
    assert found["oncodrift_request_seconds_count", "/v1/profiles", "200"] == 1
    assert found["oncodrift_alarms_total", "feature_drift"] == 0


def test_the_status_and_the_metrics_give_one_verdict(http):
    def verdicts():
        health = http.get("/v1/status").json()["health"]
        exposed = [key[1:] for key in metrics_of(http) if key[0] == "oncodrift_health"]
        assert exposed == [(health["state"], health["tone"])]
        return health["state"]

    assert verdicts() == "waiting"
    http.post("/v1/profiles", json=[streams.labelled(row) for row in range(60)])
    assert verdicts() != "waiting"


def test_a_learner_that_hangs_is_a_fault_until_it_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("oncodrift.server.service.STUCK_AFTER", 0.1)
    release = threading.Event()
    with open_service(tmp_path) as service:
        service.loop.submit(lambda _: release.wait(120))
        wait_for(lambda: "busy with one job" in service.status().health.cause)
        release.set()
        wait_for(lambda: service.status().health.state == "waiting")


def test_counters_only_rise_through_an_erasure_and_a_restart(tmp_path):
    def counters(http):
        wait_for(lambda: ("oncodrift_accuracy", "all") in metrics_of(http))
        stored = [f"oncodrift_{name}_total" for name in ("calls", "alarms", "rejected")]
        return {key: value for key, value in metrics_of(http).items() if key[0] in stored}

    with client_of(tmp_path) as http:
        http.post("/v1/profiles", json=streams.profile(1, sample_id="SYN000001", date="never"))
        http.post("/v1/profiles", json=[streams.labelled(row) for row in range(20)])
        before = counters(http)
        assert http.delete("/v1/samples/SYN000001").json()["samples"] == 19
    with client_of(tmp_path) as http:
        assert counters(http) == before
    assert sum(value for key, value in before.items() if "calls" in key[0]) == 20


def test_an_erasure_answers_with_the_new_model_unless_told_not_to_wait(trained, monkeypatch):
    monkeypatch.setattr(sample_routes, "FORGET_WITHIN", 0)
    before = trained.get("/v1/status").json()
    after = trained.delete("/v1/samples/SYN000001").json()
    assert (after["rebuilding"], after["model_version"] > before["model_version"]) == (False, True)
    assert trained.delete("/v1/samples/SYN000002?wait=false").json()["samples"] == 28
    wait_for(lambda: trained.get("/v1/status").json()["model_version"] > after["model_version"])


def test_input_past_a_limit_is_refused_with_the_limit(http, monkeypatch):
    many = {"sample_id": "S", "genes": {f"G{n}": 1 for n in range(100_001)}}
    for route, body, limit in (
        ("labels", json.dumps([1] * 1001), "1000 messages"),
        ("profiles", json.dumps(many), "100,000 genes"),
        ("labels", json.dumps({"padding": " " * 2**24}), "16 MiB"),
        ("labels", (b" " * 2**20 for _ in range(65)), "64 MiB"),
    ):
        response = http.post(f"/v1/{route}", content=body)
        assert (response.status_code, limit in response.text) == (413, True)
    with socket.create_connection((http.base_url.host, http.base_url.port)) as raw:
        raw.sendall(
            b"POST /v1/labels HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n"
        )
        assert raw.recv(12).endswith(b"413")
    monkeypatch.setattr(bodies, "MAX_IN_FLIGHT", 1000)
    busy = http.post("/v1/profiles", json=streams.profile(0))
    assert (busy.status_code, busy.headers["Retry-After"]) == (429, "1")
    assert http.post("/v1/labels", json={"sample_id": "S", "label": "A"}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "proxy.example", "Origin": "https://proxy.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(guarded, headers, status):
    headers = headers | {"Authorization": "Bearer right"}
    assert guarded.get("/v1/status", headers=headers).status_code == status


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with client_of(tmp_path_factory.mktemp("state"), "right", hosts=["proxy.example"]) as client:
        yield client


@pytest.mark.parametrize("given", [b"", b"Bearer wrong", b"Basic right", "Bearer é".encode()])
def test_with_a_token_only_health_and_documents_are_open(guarded, given):
    answered = {
        path
        for path, methods in guarded.get("/openapi.json").json()["paths"].items()
        for method in methods
        if guarded.request(method, path, headers={"Authorization": given}).status_code != 401
    }
    assert answered == {"/healthz", "/readyz"}
    assert "https://" not in guarded.get("/docs").raise_for_status().text


def test_publish_names_what_stopped_it(guarded, trained, oncodrift, tmp_path):
    data = streams.save(tmp_path / "lab", streams.cohort(seed=1), range(28, 33))
    assert "token" in oncodrift("publish", data, "--url", guarded.base_url, status=2).err
    assert "either" in oncodrift("publish", data, status=2).err
    said = oncodrift("publish", data, "--url", trained.base_url, status=2).err
    assert "2 samples were refused" in said
    assert trained.get("/v1/status").json()["samples"] == 33
    assert trained.get("/v1/samples/SYN000029").json()["time"] is None
