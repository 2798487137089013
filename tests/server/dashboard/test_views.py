import csv
import gzip
import io
import json
import re
import tempfile
from collections import Counter
from dataclasses import replace
from typing import get_args
from urllib.parse import parse_qsl

import numpy as np
import pytest

from oncodrift.reports.stream import stream_sections
from oncodrift.server.dashboard import routes, sample_list, upload
from oncodrift.server.dashboard.addresses import ViewName
from oncodrift.server.dashboard.timeline import landmarks
from oncodrift.store.reasons import REASONS
from tests.reports.streamed import other_label
from tests.server.dashboard.live import as_csv, cohort_of, live, without_labels

WHOLE = cohort_of(100)
SWAPPED = (
    replace(s, label=other_label(s.label)) if n in (55, 59, 63, 67) else s
    for n, s in enumerate(WHOLE.samples)
)
COHORT = without_labels(replace(WHOLE, samples=tuple(SWAPPED)), 70)
IDS = [sample.sample_id for sample in COHORT.samples]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Eighty samples are held. Four have a wrong label, and the last ten have none."""
    with live(tmp_path_factory.mktemp("state")) as site:
        site.send(COHORT, stop=80)
        yield site


def blocks(view):
    return view["sections"][0]["blocks"]


def listed(site, **query):
    found = blocks(site.view("samples", **{"show": "all", **query}))
    return [row[0]["text"] for block in found for row in block.get("rows", ())]


def rows_of(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def exported(site, show):
    text = site.client.get("/dashboard/samples.csv", params={"show": show}).text
    return [*csv.DictReader(io.StringIO(text))]


def classify(site, content, name="batch.csv", **form):
    form["files"] = {"file": {"name": name, "size": len(content)}}
    query = {"form": json.dumps(form)}
    return site.client.post("/dashboard/classify", params=query, content=content)


def test_every_view_answers_before_any_sample(tmp_path):
    with live(tmp_path) as site:
        views = {name: site.view(name) for name in get_args(ViewName)}
        assert blocks(views["overview"])[0]["title"] == "Waiting for the first sample"
        assert "nothing has been learned" in classify(site, b"gene,S1\nA,1\n").json()["error"]


def test_no_two_scripts_of_the_page_declare_one_name():
    """They share a scope, where a second function silently replaces the first."""
    own = (path for name, path in routes.ASSETS.items() if re.fullmatch(r"\w+\.js", name))
    scripts = "\n".join(path.read_text() for path in own)
    names = Counter(re.findall(r"(?m)^(?:async )?(?:function|const|let|class) (\w+)", scripts))
    assert (len(names) > 50, max(names.values())) == (True, 1)


def test_the_overview_counts_samples_and_outstanding_labels(site):
    figures = {f["name"]: f["value"] for f in blocks(site.view("overview"))[1]["figures"]}
    assert (figures["Samples"], figures["Labels outstanding"], figures["Lag"]) == ("80", "10", "0")
    assert figures["Model version"] == str(site.service.model.version)


@pytest.mark.parametrize("show", ["all", "review", "unlabelled"])
def test_paging_reaches_every_sample_of_a_list_once(site, show, monkeypatch):
    monkeypatch.setattr(sample_list, "PAGE", 3)
    seen, query = [], {"show": show}
    while query is not None:
        _, table, *links = blocks(site.view("samples", **query))
        seen += [row[0]["text"] for row in table["rows"]]
        later = [link["place"] for link in links if link["text"] == "Next page"]
        query = dict(parse_qsl(later[0].partition("?")[2])) if later else None
    assert seen == [row["sample_id"] for row in exported(site, show)] != []
    assert show != "all" or seen == IDS[:80][::-1]


def test_the_counts_are_of_the_lists(site):
    sizes = {name: size for name, _, size in site.view("samples")["listing"]["lists"]}
    lists = {name: exported(site, name) for name in sizes}
    assert sizes == {name: len(rows) for name, rows in lists.items()}
    for reason in REASONS:
        assert lists[reason] == [row for row in lists["review"] if reason in row["reasons"]]
    assert sizes["review"] == sum(row["reasons"] != "" for row in lists["all"]) > 0


def test_unlabelled_samples_go_by_what_a_label_would_teach(site):
    with site.service.journal() as journal:
        rows = exported(site, "unlabelled")
        values = [journal.sample(row["sample_id"]).profile.record.value for row in rows]
    assert values == sorted(values, reverse=True)
    assert values[0] > values[-1]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"text": "n00004"}, IDS[39:49]),
        ({"text": "RUN-2"}, IDS[20:40]),
        ({"text": "run-1", "show": "unlabelled"}, []),
        ({"text": IDS[75], "show": "unlabelled"}, IDS[75:76]),
        ({"run": "run-2", "source": WHOLE.samples[0].source}, IDS[20:40]),
        ({"run": "run-2", "source": "another"}, []),
        ({"text": "%"}, []),
        ({"text": "SYN_"}, []),
        ({"text": "' OR 1 --"}, []),
    ],
)
def test_search_goes_by_part_of_an_id_or_by_a_whole_name(site, query, expected):
    assert listed(site, **query) == expected[::-1]


def test_a_runs_row_agrees_with_its_calls(site):
    calls = [site.client.get(f"/v1/samples/{name}").json() for name in IDS[60:80]]
    row = rows_of(blocks(site.view("runs"))[0])[0]
    right = np.mean([call["top"] == call["label"] for call in calls[:10]])
    unclassified = np.mean([call["status"] == "unclassified" for call in calls])
    assert (row["Run"]["text"], row["Samples"], row["Labels outstanding"]) == ("run-4", 20, 10)
    assert (row["Accuracy"], row["Unclassified"]) == (f"{right:.0%}", f"{unclassified:.0%}")
    assert 0.7 < float(row["Shift"]) < 1.5


def test_a_samples_page_has_the_call_that_was_issued(site):
    issued = site.client.get(f"/v1/samples/{IDS[30]}").json()
    parts = {block["type"]: block for block in blocks(site.view("sample", id=IDS[30]))}
    chances, genes = parts["columns"]["blocks"]
    assert {bar["name"]: bar["length"] for bar in chances["bars"]} == issued["probabilities"]
    assert parts["facts"]["facts"][0][1].startswith(f"Version {issued['model_version']}, SHA-256 ")
    retained = issued["model_version"] in site.service.folder.models.numbers()
    assert (f"version {site.service.model.version}" in genes["note"]) != retained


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
        assert "frozen" in site.view("overview")["sections"][0]["blocks"][0]["reasons"][-1]


def test_an_upload_gives_the_calls_of_the_api_and_leaves_nothing(site, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    content = gzip.compress(as_csv(WHOLE, [90, 91], ["P1", "P2"]))
    download = classify(site, content, "batch.csv.gz", options={"source": "synthetic"}).json()[0][
        "blocks"
    ][0]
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
        assert IDS[20] not in str([site.view("map"), site.view("samples", show="all")])
        assert site.view("sample", id=IDS[20])["sample"] is None


def test_only_the_empty_page_is_open_without_the_token(tmp_path):
    with live(tmp_path, token="open-sesame") as site:
        assert "default-src 'none'" in site.client.get("/").headers["content-security-policy"]
        views = [site.client.get(f"/dashboard/views/{name}") for name in get_args(ViewName)]
        others = [site.client.get("/dashboard/samples.csv"), site.client.post("/dashboard/review")]
        others.append(classify(site, b"x"))
        assert {answer.status_code for answer in [*views, *others]} == {401}
        assert site.client.get("/dashboard/pulse").json() is None


def test_a_view_is_never_kept_by_a_browser(site):
    assert site.client.get("/dashboard/views/samples").headers["cache-control"] == "no-store"


def test_scripts_are_sent_once_and_nothing_else_is_served(site):
    headers = site.client.get("/dashboard/static/blocks.js").headers
    assert headers["cache-control"] == "no-cache"
    tag = headers["etag"]
    again = site.client.get("/dashboard/static/blocks.js", headers={"If-None-Match": tag})
    assert (again.status_code, again.content) == (304, b"")
    assert site.client.get("/dashboard/static/routes.py").status_code == 404


def test_a_file_with_a_generic_name_is_not_called_upload_and_options_name_no_path(site):
    content = b"".join(as_csv(WHOLE, [90], ["x"]).replace(b",", b"\t").splitlines(True)[1:])
    assert classify(site, content, "counts.tsv").json()[1]["title"] == "Sample counts"
    assert classify(site, content, options={"gene_map": "map.csv"}).status_code == 422
    two = classify(site, as_csv(WHOLE, [90, 91], ["P1", "P2"]), sample_id="P")
    assert "leave the sample id empty" in two.json()["error"]


def from_lab_b(cohort, rows, **changes):
    sheet = [*cohort.samples]
    for row in rows:
        sheet[row] = replace(
            sheet[row], source="lab-b", **{k: f(sheet[row]) for k, f in changes.items()}
        )
    return replace(cohort, samples=tuple(sheet), values=cohort.values.copy())


def test_a_failing_lab_is_told_alike_everywhere_and_the_map_says_what_it_left_out(tmp_path):
    cohort = from_lab_b(WHOLE, range(70, 100))
    cohort.values[70:, 3:] = np.nan
    with live(tmp_path) as site:
        site.send(cohort)
        verdict = site.client.get("/v1/status").json()["health"]
        assert (verdict["state"], verdict["source"]) == ("no_calls", "lab-b")
        assert site.client.get("/dashboard/pulse").json() == verdict
        reported = stream_sections(site.service.summary(), [])[0].blocks[0]
        assert blocks(site.view("overview"))[0]["title"] == reported.title == verdict["title"]
        assert 'state="no_calls"' in site.client.get("/metrics").text
        chart = blocks(site.view("map", colour="source"))[0]
        assert "70 of the latest 100" in chart["note"]
        assert "30 from lab-b" in chart["note"]
        assert [trace["name"] for trace in chart["data"]] == ["synthetic"]
    with live(tmp_path) as site:
        assert site.client.get("/v1/status").json()["health"] == verdict, "after a restart"


def test_erasing_a_labs_mislabelled_samples_erases_their_incident(tmp_path):
    rows = range(100, 160, 3)
    cohort = from_lab_b(cohort_of(160), rows, label=lambda sample: other_label(sample.label))
    ids = [cohort.samples[row].sample_id for row in rows]
    with live(tmp_path) as site:
        states = []
        for start, stop in ((0, 10), (10, 100), (100, 160)):
            site.send(cohort, start, stop)
            states.append(site.service.status().health.state)
        site.service.loop.submit(lambda state: state.forget(*ids), alone=True).result()
        site.send(cohort, 0, 0)
        states.append(site.service.status().health.state)
        assert states == ["warming_up", "healthy", "labels", "healthy"]
        assert "lab-b" not in str([site.view(name) for name in ("overview", "sources", "alarms")])
