"""A lab's checks on real cohorts, with planted duplicates, swaps and shifts.

    python -m benchmarks.identity SHARED [duplicates sex patients controls gate speed pages]

The constants were chosen on TUNED. The cohorts of OTHERS check them. Re-runs and control runs are
synthetic: a real profile's counts, drawn again.
"""

import logging
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import httpx
import numpy as np

import oncodrift
from benchmarks.streams import print_table
from oncodrift.arrays import Values
from oncodrift.checks import controls
from oncodrift.checks.sex import check_sex, stated_sex
from oncodrift.profiles.cohort import Cohort
from oncodrift.server.app import make_app
from oncodrift.server.running import serving
from oncodrift.server.service import open_service
from oncodrift.stats.scale import could_be_logs
from oncodrift.store.entries import Called, Details, StoredProfile
from oncodrift.store.journal import Journal, TransientJournal
from oncodrift.stream.checking import Checker, record_outside_stream
from oncodrift.stream.messages import Arrival, arrival_at
from oncodrift.stream.scoring import NO_MODEL

TUNED = ("ball_gse161501", "crc_cptac", "chiaretti", "crc_nanostring")
OTHERS = ("allsorts", "crc_tcga", "tcga_6types", "ball_stjude", "scanb", "ball_ross")
SCALED = ("metabric", "ovarian_15studies", "breast_3platforms", "aml_3studies", "yeoh")
"""These have no counts to draw again, so they show only false flags."""
RERUNS = ((1.0, 0.0), (0.25, 0.0), (0.5, 0.2))
"""The share of the depth, and the standard deviation in log2 of a new library's noise."""
SERIES, RUNS = 20, 25
PAGES = {
    "/v1/review": "/v1/review",
    "Review list": "/dashboard/views/samples",
    "Of a source": "/dashboard/views/samples?source=lab",
    "A run": "/dashboard/views/run?source=lab&run=run-9",
    "Runs": "/dashboard/views/runs",
    "A sample": "/dashboard/views/sample?id=S600",
}

Rows = Iterator[Sequence[object]]


@cache
def cohort(shared: Path, name: str) -> Cohort:
    options: dict[str, object] = {}
    if name == "chiaretti":
        options["gene_map"] = shared / "annotation" / "hgu95av2_probe_to_symbol.tsv"
    if name == "crc_nanostring":
        options["patient_column"] = "patient"
    return oncodrift.read_cohort(shared / "cohorts" / name, **options)


def counts_of(values: Values) -> np.ndarray:
    """Linear values, read as counts. FPKM, whose sum is small, gets ten million reads."""
    linear = values.astype(float)
    if could_be_logs(np.nanmax(values)):
        linear = 2**linear - (np.nanmin(values) == 0)
    linear = np.nan_to_num(linear).clip(0)
    return linear * (1e7 / linear.sum() if len(linear) > 5000 and linear.sum() < 1e6 else 1)


def rerun(counts: np.ndarray, depth: float, noise: float, rng: np.random.Generator) -> Values:
    return rng.poisson(counts * depth * 2 ** rng.normal(0, noise, len(counts))).astype(np.float32)


def originals_named(arrivals: Sequence[Arrival]) -> dict[str, str]:
    """Each sample that is flagged as a duplicate on arrival, with its original."""
    journal, found = TransientJournal(), {}
    checker = Checker(journal)
    for arrival in arrivals:
        seq = journal.append(Called(arrival.sample_id, arrival.details))
        sample = checker.identify(arrival, seq)
        sample.profile = StoredProfile(seq, arrival.details, record_outside_stream(NO_MODEL, seq))
        journal.save_sample(sample)
        if sample.is_duplicate and sample.copy_of:
            found[sample.sample_id] = sample.copy_of
    journal.close()
    return found


def duplicates(shared: Path) -> Rows:
    for name in (*TUNED, *OTHERS, *SCALED):
        data, rng = cohort(shared, name), np.random.default_rng(0)
        real = [arrival_at(data, row) for row in range(len(data))]
        false = originals_named(real)
        shares = []
        for kind in (None, *RERUNS)[: 1 if name in SCALED else None]:
            found = planted = 0
            while planted < 100:
                places = [(rng.random(), arrival) for arrival in real]
                for place, first in [places[row] for row in rng.permutation(len(real))[:40]]:
                    values = rerun(counts_of(first.values), *kind, rng) if kind else first.values
                    details = Details(source=first.details.source, patient_id=f"other {planted}")
                    again = Arrival(f"{first.sample_id} again", details, first.ids, values)
                    places.append((rng.uniform(place, 1), again))
                    planted += 1
                named = originals_named([each for _, each in sorted(places, key=lambda p: p[0])])
                found += sum(again == f"{first} again" for again, first in named.items())
            shares.append(found / planted)
        yield name, len(data), len(data.genes), len(false), *shares, *[None] * (4 - len(shares))


def sex(shared: Path) -> Rows:
    for name in (*TUNED, "crc_tcga", "ball_stjude"):
        data, as_stated, swapped = cohort(shared, name), Counter[str](), Counter[str]()
        for sample, values in zip(data.samples, data.values, strict=True):
            if stated := stated_sex(sample.covariates):
                given = check_sex(data.genes, values, sample.covariates, sample.units).outcome
                as_stated[given] += 1
                other = {"sex": "male" if stated == "female" else "female"}
                swapped[check_sex(data.genes, values, other, sample.units).outcome] += 1
        total = as_stated.total()
        yield name, total, as_stated["not_made"], as_stated["flagged"], swapped["flagged"] / total


def patients(shared: Path) -> Rows:
    """A model of the patients with one sample calls the pairs, as they are and mismatched."""
    data = cohort(shared, "crc_nanostring")
    sizes = Counter(sample.patient_id for sample in data.samples)
    paired = np.array([sizes[sample.patient_id] == 2 for sample in data.samples])
    model, pairs = oncodrift.train(data[~paired]), data[paired]
    ids = [sample.patient_id for sample in pairs.samples]
    for title, given in (("As they are", ids), ("Mismatched", ids[1:] + ids[:1])):
        labels: dict[str | None, set[str | None]] = {}
        for patient, sample in zip(given, pairs.samples, strict=True):
            labels.setdefault(patient, set()).add(sample.label)
        differ = np.array([len(labels[patient]) > 1 for patient in given])
        samples = (
            replace(s, patient_id=p, label=None) for s, p in zip(pairs.samples, given, strict=True)
        )
        checks = model.report(replace(pairs, samples=tuple(samples)), genes=0).checks
        outcomes = checks[checks["check"] == "patient"]["outcome"].to_numpy()
        for which, rows in (("agree", ~differ), ("differ", differ)):
            found = Counter(outcomes[rows])
            counts = (found[outcome] // 2 for outcome in ("flagged", "passed", "not_made"))
            yield title, which, int(rows.sum()) // 2, *counts


def control_series(shared: Path) -> Rows:
    """Depth varies between runs by about 30%, and so does the noise of the library."""
    for name in (*TUNED, "crc_tcga", "ball_stjude"):
        data, rng, tried = cohort(shared, name), np.random.default_rng(0), Counter[str]()
        failed = Counter[str]()

        def run(counts: np.ndarray, rng: np.random.Generator = rng) -> Values:
            return rerun(counts, rng.lognormal(0, 0.3), 0.1 * rng.lognormal(0, 0.3), rng)

        for _ in range(SERIES):
            material, other, *others = map(counts_of, data.values[rng.permutation(len(data))[:7]])
            baseline, recent = [run(material)], np.array(list(map(run, others)))
            for number in range(2, RUNS + 2):
                trials = {"good": material}
                if number in (2, 3, 4):
                    trials["swap"] = other
                if number in (6, 11, 21):
                    offsets = rng.normal(0, 1, len(material))
                    trials |= {"swap": other, "0.5": material * 2 ** (offsets / 2)}
                    trials["0.25"] = material * 2 ** (offsets / 4)
                earlier = np.array(baseline[: controls.BASELINE_RUNS])
                for kind, counts in trials.items():
                    found = controls.place(values := run(counts), earlier, recent)
                    assert found is not None
                    tried[kind] += 1
                    failed[kind] += found.failed
                    if kind == "good" and not found.failed:
                        baseline.append(values)
        shares = (failed[kind] / tried[kind] for kind in ("swap", "0.5", "0.25"))
        yield name, f"{failed['good']} of {tried['good']}", *shares


def gate(shared: Path) -> Rows:
    """70 train, 60 are locked and 60 test. In the rest, two classes may trade labels."""
    for name in ("ball_stjude", "crc_nanostring", "breast_3platforms"):
        data = cohort(shared, name)
        data = replace(data, samples=tuple(replace(s, patient_id=None) for s in data.samples))
        data = data[np.random.default_rng(0).permutation(len(data))]
        locked, test, reference, stream = data[:60], data[60:120], data[120:190], data[190:]
        one, two = data.labels.value_counts().index[:2]
        traded = stream.labels.replace({one: two, two: one}).to_dict()
        wrong = tuple(replace(s, label=traded[s.sample_id]) for s in stream.samples)
        for title, given in (("Right", stream), ("Traded", replace(stream, samples=wrong))):
            row: list[object] = [name, title]
            for cohort_or_none in (None, locked):
                started = time.process_time()
                result = oncodrift.replay(given, reference=reference, gate=cohort_or_none)
                seconds = time.process_time() - started
                row += [result.model.report(test, genes=0).scores["accuracy"], f"{seconds:.1f}"]
            yield *row, int((result.events["kind"] == "model_held").sum())


def speed(shared: Path) -> Rows:
    """The stored profiles are synthetic: real ones, mixed in pairs, with noise."""
    data, rng = cohort(shared, "crc_tcga"), np.random.default_rng(0)
    logs = np.log2(data.values + 1)
    noise = rng.normal(0, 0.7, 50 * len(data.genes)).astype(np.float32)
    details = Details(source="lab", covariates={"sex": "F"}, units="counts")

    def drawn() -> Values:
        one, two, start = *rng.integers(len(logs), size=2), rng.integers(49 * len(data.genes))
        return (logs[one] + logs[two]) / 2 + noise[start : start + len(data.genes)]

    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder) / "journal.sqlite")
        checker, seq = Checker(journal), 0
        for stored in (1000, 10_000, 100_000):
            with journal.transaction():
                for _ in range(stored - seq):
                    sketch = checker.sketcher(data.genes, drawn())
                    assert sketch is not None
                    journal.save_sketch(seq := seq + 1, "lab", 60.0, sketch.tobytes())
                checker.reset()
                started = time.process_time()
                index = checker.index
                loading, profiles = time.process_time() - started, [drawn() for _ in range(300)]
                started = time.process_time()
                for values in profiles:
                    checker.identify(Arrival("new", details, data.genes, values), seq := seq + 1)
                    check_sex(data.genes, values, details.covariates, details.units)
                each = (time.process_time() - started) / len(profiles)
            again = (values + rng.normal(0, 0.2, len(values)) for values in profiles)
            sketches = (checker.sketcher(data.genes, v.astype(np.float32)) for v in again)
            matches = [index.search(s, len(data.genes)).match for s in sketches if s is not None]
            found = np.mean(np.array(matches) == np.arange(seq - 299, seq + 1))
            yield f"{stored:,}", f"{1000 * each:.2f}", f"{loading:.2f}", float(found)
        journal.close()


def pages(_: Path) -> Rows:
    """Synthetic profiles of 60 genes, in runs of 50. One run in ten has its control swapped."""
    data, rng = oncodrift.simulate(samples=50_101, genes=60), np.random.default_rng(0)

    def run(number: int) -> Iterator[Arrival]:
        details = Details(source="lab", run=f"run-{number}")
        for row in range(101 + 50 * number, 151 + 50 * number):
            yield Arrival(f"S{row}", details, data.genes, data.values[row])
        well = data.values[99 if number % 10 == 9 else 100] + rng.normal(0, 0.1, 60)
        details = Details(source="lab", run=details.run, control="pool")
        yield Arrival(f"C{number}", details, data.genes, well.astype(np.float32))

    with tempfile.TemporaryDirectory() as folder:
        oncodrift.train(data[:100], source="lab", state=folder)
        with (
            open_service(Path(folder), frozen=True) as service,
            serving(make_app(service, None), "127.0.0.1", 0) as url,
            httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
        ):

            def milliseconds(path: str) -> str:
                times = [client.get(path).raise_for_status().elapsed for _ in range(21)]
                return f"{1000 * sorted(times)[10].total_seconds():.0f}"

            for runs in (range(10), range(10, 1000)):
                for number in runs:
                    for answer in service.submit_all([*run(number)]):
                        answer.result()
                listed = client.get("/v1/review").json()["total"]
                yield f"{50 * runs.stop:,}", f"{listed:,}", *map(milliseconds, PAGES.values())


TABLES = {
    "duplicates": (
        duplicates,
        "Cohort|Samples|Genes|Flagged as given|Copies|Re-runs|At 1/4 depth|New library",
    ),
    "sex": (sex, "Cohort|Stated|Not made|Flagged as given|Swaps found"),
    "patients": (patients, "Pairs|Labels|Patients|Flagged|Passed|Not made"),
    "controls": (control_series, "Cohort|Good runs failed|Swaps|Shift of 0.5|Shift of 0.25"),
    "gate": (gate, "Cohort|Labels|Accuracy|CPU s|With the gate|CPU s|Holds"),
    "speed": (speed, "Stored|ms for a sample|s to load|Re-runs found"),
    "pages": (pages, "|".join(["Samples", "To review", *PAGES])),
}


def main(shared: Path, names: Sequence[str]) -> None:
    for name in names or TABLES:
        rows, columns = TABLES[name]
        print_table(name.capitalize(), columns.split("|"), rows(shared))


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Each planted fault would be reported.
    main(Path(sys.argv[1]), sys.argv[2:])
