import csv
import gzip
import io
import tempfile
from dataclasses import replace
from typing import get_args
from urllib.parse import parse_qsl

import numpy as np
import pytest

from oncodrift.server.dashboard import routes, upload
from oncodrift.server.dashboard.timeline import landmarks
from oncodrift.server.dashboard.views import ViewName
from tests.server.dashboard.live import as_csv, cohort_of, live

WHOLE = cohort_of(100)
COHORT = replace(
    WHOLE,
    samples=tuple(replace(s, label=None) if n >= 70 else s for n, s in enumerate(WHOLE.samples)),
)
IDS = [sample.sample_id for sample in COHORT.samples]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Eighty samples are held, the last ten of them with no label."""
    with live(tmp_path_factory.mktemp("state")) as site:
        site.send(COHORT, stop=80)
        yield site


def blocks(view):
    return view["sections"][0]["blocks"]


def listed(site, **query):
    return [row[0]["text"] for row in blocks(site.view("samples", **query))[0].get("rows", ())]


def classify(site, content, name="batch.csv", **query):
    return site.client.post("/dashboard/classify", params={"name": name, **query}, content=content)


def test_every_view_answers_before_any_sample(tmp_path):
    with live(tmp_path) as site:
        titles = {site.view(name)["health"]["title"] for name in get_args(ViewName)}
        assert titles == {"Waiting for the first sample"}
        assert "nothing has been learned" in classify(site, b"gene,S1\nA,1\n").json()["error"]


def test_the_overview_counts_samples_and_outstanding_labels(site):
    figures = {f["name"]: f["value"] for f in blocks(site.view("overview"))[1]["figures"]}
    assert (figures["Samples"], figures["Labels outstanding"], figures["Lag"]) == ("80", "10", "0")
    assert figures["Model version"] == str(site.service.model.version)


def test_paging_reaches_every_sample_once(site):
    seen, query = [], {}
    while query is not None:
        table, *links = blocks(site.view("samples", **query))
        seen += [row[0]["text"] for row in table["rows"]]
        older = [link["place"] for link in links if link["text"] == "Older samples"]
        query = dict(parse_qsl(older[0].partition("?")[2])) if older else None
    assert seen == IDS[:80][::-1]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"text": "n00004"}, IDS[39:49]),
        ({"text": "RUN-2"}, IDS[20:40]),
        ({"only": "unlabelled"}, IDS[70:80]),
        ({"text": "run-1", "only": "unlabelled"}, []),
        ({"text": "%"}, []),
        ({"text": "' OR 1 --"}, []),
    ],
)
def test_search_goes_by_part_of_an_id_or_by_a_whole_name(site, query, expected):
    assert listed(site, **query) == expected[::-1]


def test_disputed_samples_are_those_whose_label_differs(site):
    calls = [site.client.get(f"/v1/samples/{name}").json() for name in IDS[:70]]
    wrong = [call["sample_id"] for call in calls if call["top"] not in (None, call["label"])]
    assert listed(site, only="disputed") == wrong[::-1] != []


def test_a_runs_row_agrees_with_its_calls(site):
    calls = [site.client.get(f"/v1/samples/{name}").json() for name in IDS[60:80]]
    table = blocks(site.view("sources"))[-1]
    row = dict(zip(table["columns"], table["rows"][0], strict=True))
    right = np.mean([call["top"] == call["label"] for call in calls[:10]])
    unclassified = np.mean([call["status"] == "unclassified" for call in calls])
    assert (row["Run"]["text"], row["Samples"], row["Labelled"]) == ("run-4", 20, "50%")
    assert (row["Accuracy"], row["Unclassified"]) == (f"{right:.0%}", f"{unclassified:.0%}")
    assert 0.7 < float(row["Shift"]) < 1.5


def test_a_samples_page_has_the_call_that_was_issued(site):
    issued = site.client.get(f"/v1/samples/{IDS[30]}").json()
    _, figures, charts, *_ = blocks(site.view("sample", id=IDS[30]))
    chances, genes = charts["blocks"]
    assert {bar["name"]: bar["length"] for bar in chances["bars"]} == issued["probabilities"]
    assert figures["figures"][-1]["value"] == str(issued["model_version"])
    assert f"version {site.service.model.version}" in genes["note"]


def test_positions_are_traced_to_their_samples(site):
    with site.service.journal() as journal:
        found = landmarks(journal, [1, 41, 80, 81, 0])
    assert {at: text.split()[3] for at, text in found.items()} == {
        n: IDS[n - 1] for n in (1, 41, 80)
    }


def test_mixing_calls_into_the_map_is_an_option_and_is_marked(site):
    plain, mixed = (blocks(site.view("map", mixed=mixed))[0] for mixed in (False, True))
    assert sum(len(trace["x"]) for trace in plain["data"]) == 80
    assert "no evidence" in mixed["note"]
    assert "mixed" in mixed["title"]
    assert "mixed" not in plain["title"] + plain["note"]


def test_an_uploaded_sample_is_placed_among_its_subtype_and_the_map_stays(site):
    before = blocks(site.view("map"))[0]["data"]
    sections = classify(site, as_csv(WHOLE, slice(80, 100), IDS[80:]), place=True).json()
    *traces, stars = sections[0]["blocks"][-1]["data"]
    assert traces == before
    centres = {t["name"]: np.array([np.mean(t["x"]), np.mean(t["y"])]) for t in traces[:3]}
    nearest = [
        min(centres, key=lambda name: np.linalg.norm(centres[name] - point))
        for point in zip(stars["x"], stars["y"], strict=True)
    ]
    assert sum(a == b.label for a, b in zip(nearest, WHOLE.samples[80:], strict=True)) >= 16


def test_a_profile_with_too_few_genes_is_not_placed_on_the_map(site):
    content = b"\n".join(as_csv(WHOLE, [90, 91], ["P1", "P2"]).splitlines()[:20])
    chart = classify(site, content, place=True).json()[0]["blocks"][-1]
    assert "star" not in str(chart["data"])
    assert "2 samples" in chart["note"]


def test_a_frozen_model_is_said_to_be(tmp_path):
    with live(tmp_path, frozen=True) as site:
        assert "frozen" in site.view("overview")["health"]["reasons"][-1]


def test_an_upload_gives_the_calls_of_the_api_and_leaves_nothing(site, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    content = gzip.compress(as_csv(WHOLE, [90, 91], ["P1", "P2"]))
    download = classify(site, content, "batch.csv.gz", source="synthetic").json()[0]["blocks"][-1]
    row = next(csv.DictReader(io.StringIO(download["content"])))
    genes = dict(zip(WHOLE.genes, WHOLE.values[90].tolist(), strict=True))
    call = site.client.post("/v1/classify", json={"source": "synthetic", "genes": genes}).json()
    assert (row["top"], float(row["confidence"])) == (call["top"], call["confidence"])
    assert (site.service.status().samples, [*tmp_path.iterdir()]) == (80, [])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("../batch.csv", b"gene,P1\nGENE00001,1\n", "without a folder"),
        ("..", b"gene,P1\nGENE00001,1\n", "without a folder"),
        ("batch.csv", b"", "batch.csv"),
        ("batch.xlsx", b"PK\x03\x04 cut short", "batch.xlsx"),
        ("batch.csv", b"gene,P1\nESR1,1\nPGR,2\nERBB2,3\n", "ESR1"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause_and_no_path(site, name, content, cause):
    answer = classify(site, content, name)
    assert answer.status_code == 422
    assert cause in answer.json()["error"]
    assert tempfile.gettempdir() not in answer.text


def test_an_upload_past_a_limit_is_refused(site, monkeypatch):
    content = as_csv(WHOLE, [90, 91], ["P1", "P2"])
    monkeypatch.setattr(upload, "MOST_SAMPLES", 1)
    assert "limit of 1" in classify(site, content).json()["error"]
    monkeypatch.setattr(routes, "MOST_BYTES", 100)
    assert classify(site, content).status_code == 413


def test_an_erased_sample_leaves_the_list_and_the_map(tmp_path):
    with live(tmp_path) as site:
        site.send(COHORT, stop=25)
        assert IDS[20] in str(site.view("map"))
        site.client.delete(f"/v1/samples/{IDS[20]}").raise_for_status()
        assert IDS[20] not in str([site.view("map"), site.view("samples")])
        assert site.view("sample", id=IDS[20])["sample"] is None


def test_only_the_empty_page_is_open_without_the_token(tmp_path):
    with live(tmp_path, token="open-sesame") as site:
        assert "default-src 'none'" in site.client.get("/").headers["content-security-policy"]
        views = [site.client.get(f"/dashboard/views/{name}") for name in get_args(ViewName)]
        assert {answer.status_code for answer in [*views, classify(site, b"x")]} == {401}


def test_a_view_is_never_kept_by_a_browser(site):
    assert site.client.get("/dashboard/views/samples").headers["cache-control"] == "no-store"


def test_scripts_are_sent_once_and_nothing_else_is_served(site):
    headers = site.client.get("/dashboard/static/blocks.js").headers
    assert headers["cache-control"] == "no-cache"
    tag = headers["etag"]
    again = site.client.get("/dashboard/static/blocks.js", headers={"If-None-Match": tag})
    assert (again.status_code, again.content) == (304, b"")
    assert site.client.get("/dashboard/static/routes.py").status_code == 404
