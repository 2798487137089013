"""Classifying files in Chromium."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.server.dashboard.live import as_csv, cohort_of, downloaded, held_back, live, visit

COHORT = cohort_of(100)
CARRYING = """([name, text]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], name));
    return transfer;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with live(tmp_path_factory.mktemp("state")) as site:
        site.send(COHORT, stop=80)
        yield site


def drop(page, name, content):
    transfer = page.evaluate_handle(CARRYING, [name, content.decode()])
    page.dispatch_event("#upload", "drop", {"dataTransfer": transfer})


def choose(page, field, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.locator(f"[name={field}]").set_input_files(file)


def test_a_second_file_is_refused_and_the_first_keeps_its_name_through_a_reload(page, site):
    visit(page, site, "classify")
    expect(page.locator("#upload")).to_be_visible()
    with held_back(page, "**/dashboard/classify?*") as next_request:
        drop(page, "first.csv", as_csv(COHORT, [90, 91], ["A1", "A2"]))
        drop(page, "second.csv", as_csv(COHORT, [92, 93], ["B1", "B2"]))
        expect(page.get_by_role("alert")).to_contain_text("second.csv was not classified")
        assert page.locator("[name=file]").input_value().endswith("first.csv")
        next_request().continue_()
    expect(page.locator("#upload output")).to_contain_text("Classified first.csv")
    page.reload()
    expect(page.get_by_role("heading", name="From first.csv")).to_be_visible()
    expect(page.get_by_role("button", name="Print")).to_be_visible()
    name, text = downloaded(page, "Download the calls")
    assert (name, [row[0] for row in csv.reader(io.StringIO(text))][1:]) == (
        "first-calls.csv",
        ["A1", "A2"],
    )
    name, text = downloaded(page, "Download the report")
    assert (name, "Sample A2" in text) == ("first-report.html", True)
    page.get_by_role("button", name="Clear").click()
    page.reload()
    expect(page.locator("#upload")).to_be_visible()
    expect(page.locator("#view")).to_be_empty()


def test_a_lone_sample_of_probes_gets_its_id_and_its_gene_map(page, site):
    visit(page, site, "classify")
    probes = [f"{1000 + n}_at" for n in range(len(COHORT.genes))]
    values = "".join(f"{p}\t{v}\n" for p, v in zip(probes, COHORT.values[90].tolist(), strict=True))
    genes = "".join(f"{p},{g}\n" for p, g in zip(probes, COHORT.genes, strict=True))
    choose(page, "file", "array.tsv", f"probe\tvalue\n{values}".encode())
    page.get_by_label("Sample id, for a file of one").fill("P 17")
    page.get_by_role("button", name="Classify").click()
    expect(page.locator("#upload output[data-tone=bad]")).to_contain_text("array.tsv was not")
    assert "422" in page.errors.pop()
    expect(page.get_by_label("Gene map (--gene-map)")).to_be_visible()
    choose(page, "gene_map", "probes.csv", f"probe,symbol\n{genes}".encode())
    page.get_by_label("--map-column").fill("symbol")
    page.get_by_role("button", name="Classify").click()
    expect(page.get_by_role("heading", name="Sample P 17")).to_be_visible()
    name, text = downloaded(page, "Download the calls")
    [row] = csv.DictReader(io.StringIO(text))
    assert (name, row["sample_id"], float(row["coverage"])) == ("P_17-calls.csv", "P 17", 1)
