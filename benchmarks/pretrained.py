"""Model files: the bundled one on scanb, streams that start from one, their privacy and speed.

Usage: python -m benchmarks.pretrained SHARED [bundled] [streams] [privacy] [speed]
"""

import io
import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import msgspec
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.platforms import part
from benchmarks.streams import (
    Stream,
    called,
    cohort,
    copy_of,
    feed,
    hits,
    print_table,
    share,
    trained,
)
from oncodrift.engine.fddes import Engine
from oncodrift.pretrained.exporting import History, export_model
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.pretrained.schema import About, Linear
from oncodrift.profiles.cohort import Sample

BREAST = "breast-intrinsic"
PAIRS = (
    ("tcga", "scanb"),
    ("ball_stjude:mRNA", "ball_stjude:total_RNA"),
    ("crc_cptac", "crc_tcga"),
    ("crc_cptac", "crc_nanostring"),
    ("aml_3studies:-mile", "aml_3studies:mile"),
    ("breast_3platforms:vdx_u133a", "breast_3platforms:expo_u133plus2"),
)
REFERENCES = (
    ("scanb", 40),
    ("ball_stjude", 145),
    ("tcga", 500),
    ("metabric", 40),
    ("metabric", 1300),
)
SHARED_FACTORS, ROUNDS = 20, 3
Rows = Iterator[list[object]]


def command(*arguments: object) -> str:
    line = [sys.executable, "-m", "oncodrift", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout


def exported(engine: Engine, stream: Stream) -> ModelFile:
    """Of an engine from ``trained``, which took the stream in this order."""
    sources = enumerate(stream.shuffled(0).sources, 1)
    samples = {position: Sample(str(position), source) for position, source in sources}
    return export_model(History(engine, samples), About(), cross_validate=False)


def bundled(shared: Path) -> Rows:
    folder, labels = shared / "cohorts" / "scanb", cohort(shared, "scanb").labels
    with TemporaryDirectory() as out:
        unlabelled = Path(out, "scanb.parquet")
        cohort(shared, "scanb").to_frame().to_parquet(unlabelled)
        ways = {"Alone": command("classify", unlabelled, "--pretrained", BREAST)}
        for name, arguments in {
            "Unlabelled stream, in the file's order": [unlabelled],
            "Unlabelled stream, shuffled": [unlabelled, "--shuffle"],
            "Labelled stream, shuffled": [folder, "--shuffle"],
        }.items():
            command("replay", *arguments, "--pretrained", BREAST, "--out", out)
            ways[name] = Path(out, "predictions.csv").read_text()
    for name, text in ways.items():
        calls = pd.read_csv(io.StringIO(text), index_col="sample_id")
        right, sure = calls["top"] == labels[calls.index], calls["status"] == "called"
        yield [name, right.mean(), sure.mean(), right[sure].mean()]


def streams(shared: Path) -> Rows:
    """Both have only the classes that the file has, and only those are sent."""
    figures = []
    for known, new in PAIRS:
        reference = part(shared, known)
        model = exported(real := trained(reference), reference).model
        if len(model.classes) < len(real.classes):
            real = trained(reference[np.isin(reference.labels, model.classes)])
        stream = part(shared, new, real.genes).sent_by("new")
        stream, row = stream[np.isin(stream.labels, model.classes)].shuffled(0), []
        for labels in (0, None):
            engines = copy_of(real), Engine.start_from(model, real.settings)
            both = [feed(engine, stream, labels) for engine in engines]
            row += [share(hits(calls, stream)) for calls in both]
            row.append(" / ".join(f"{called(calls).mean():.2f}" for calls in both))
        figures.append([figure for figure in row if isinstance(figure, float)])
        yield [f"{known} to {new}", len(stream), *row]
    means = np.mean(figures, axis=0).tolist()
    yield ["Mean", None, *means[:2], None, *means[2:], None]


def privacy(shared: Path) -> Rows:
    """The observer has a patient's profile and subtype, and asks whether the model learned them."""
    for name, size in REFERENCES:
        whole = part(shared, name).sent_by("lab").shuffled(1)
        file = exported(trained(whole[:size]), whole[:size])
        population, classes = file.contents.population, file.contents.classes
        others = np.arange(len(whole)) >= size
        kept = np.isin(whole.labels, classes)
        whole, member, public = (
            whole[kept],
            ~others[kept],
            (others & (others.cumsum() % 2 == 0))[kept],
        )
        codes = np.array([classes.index(label) for label in whole.labels])
        own = np.nan_to_num((whole.scores() - population.centre) / population.spread)
        own -= population.subtypes[codes]
        own /= np.linalg.norm(own, axis=1, keepdims=True)

        # With the file alone: a learned patient lies closer to what its rows can express.
        linear = file.contents.classifier
        assert isinstance(linear, Linear)
        weights = np.zeros((len(classes), len(population.centre)))
        weights[:, linear.genes] = linear.weights.mean(axis=0)
        rows = np.vstack([population.subtypes, population.factors, weights * population.spread])
        nearest = np.abs(own @ (rows / np.linalg.norm(rows, axis=1, keepdims=True)).T).max(axis=1)

        # With other patients too: what those share is taken out, which leaves each one's own noise.
        common = np.linalg.svd(own[public], full_matrices=False)[2][:SHARED_FACTORS]
        apart = own - own @ common.T @ common
        tests = [explained(own, rows), explained(apart, rows - rows @ common.T @ common)]
        tests.append(leaning(apart, codes, public))
        aucs = [
            auc_within_classes(test[~public], member[~public], codes[~public]) for test in tests
        ]
        highest = (
            f"{nearest[who].max():.2f} / {tests[0][who].max():.2f}" for who in (member, ~member)
        )
        yield [name, int(member.sum()), len(population.centre), aucs[0], max(aucs[1:]), *highest]


def explained(deviations: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The share of each deviation's squared length that the best blend of the rows has."""
    _, sizes, basis = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True), False)
    inside = np.square(deviations @ basis[sizes > 1e-4].T).sum(axis=1)
    return inside / np.square(deviations).sum(axis=1)


def leaning(deviations: np.ndarray, codes: np.ndarray, public: np.ndarray) -> np.ndarray:
    """Whether the file's class mean leans from the public one towards each patient."""
    scores = np.zeros(len(codes))
    for code in set(codes[public]):
        mean = deviations[public & (codes == code)].mean(axis=0)
        scores[codes == code] = (mean - deviations[codes == code]) @ mean
    return scores


def auc_within_classes(scores: np.ndarray, member: np.ndarray, codes: np.ndarray) -> float:
    wins = pairs = 0.0
    for code in set(codes[member]) & set(codes[~member]):
        inside, outside = (scores[(codes == code) & who] for who in (member, ~member))
        wins += stats.mannwhitneyu(inside, outside).statistic
        pairs += len(inside) * len(outside)
    return max(wins / pairs, 1 - wins / pairs)


def speed(shared: Path) -> Rows:
    """CPU time. tcga is the platform that the model knows."""
    with TemporaryDirectory() as out:
        cohort(shared, "scanb")[:1].to_frame().T.to_csv(one := Path(out, "one.csv"))
        for file in (one, shared / "formats" / "gdc_star_gene_counts.tsv"):
            spent = []
            for _ in range(3):
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                command("classify", file, "--pretrained", BREAST)
                spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
            yield [f"classify {file.name}, as a command", f"{np.median(spent):.2f} s"]
        with service(Path(out)) as (http, process):
            yield from answers(shared, http, process)


@contextmanager
def service(folder: Path) -> Iterator[tuple[httpx.Client, Path]]:
    """One that serves the bundled model, and its process's folder in /proc."""
    options = "--state", folder / "state", "--port", 0, "--url-file", (url := folder / "url")
    line = [sys.executable, "-m", "oncodrift", "serve", "--pretrained", BREAST, *map(str, options)]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not (url.exists() and url.read_text()):
                time.sleep(0.1)
            with httpx.Client(base_url=url.read_text().strip(), timeout=60) as http:
                yield http, Path(f"/proc/{server.pid}")
        finally:
            server.terminate()


def answers(shared: Path, http: httpx.Client, process: Path) -> Rows:
    """The platforms take turns, so that a busy machine slows them alike."""

    def seconds() -> float:
        ticks = (process / "stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def megabytes() -> float:
        return int((process / "statm").read_text().split()[1]) * resource.getpagesize() / 1e6

    def ask(body: bytes, kind: str = "json") -> None:
        headers = {"Content-Type": f"application/{kind}"}
        http.post("/v1/classify", content=body, headers=headers).raise_for_status()

    bodies = defaultdict(list)
    for name in ("tcga", "scanb", "breast_parker"):
        genes, values = cohort(shared, name).genes, cohort(shared, name).values[:100]
        digest = http.post("/v1/gene-lists", json={"genes": genes}).json()["gene_list"]
        for row in values:
            named = dict(zip(genes, row.astype(float).round(4).tolist(), strict=True))
            compact = {"source": name, "gene_list": digest, "values": row.astype("<f4").tobytes()}
            bodies[name, "json"].append(msgspec.json.encode({"source": name, "genes": named}))
            bodies[name, "msgpack"].append(msgspec.msgpack.encode(compact))
    spent: dict[tuple[str, str], float] = defaultdict(float)
    for (name, kind), own in [*bodies.items()] * ROUNDS:
        before = seconds()
        for body in own:
            ask(body, kind)
        spent[name, kind] += (seconds() - before) / (ROUNDS * len(own))
    for (name, kind), each in spent.items():
        yield [f"/v1/classify, {name}, {kind}", f"{1000 * each:.1f} ms"]
    scanb, rng = cohort(shared, "scanb"), np.random.default_rng(0)
    for panels in range(1, 601):
        genes = {scanb.genes[g]: float(scanb.values[0, g]) for g in rng.choice(10_000, 2000)}
        ask(msgspec.json.encode({"genes": genes}))
        if panels % 300 == 0:
            yield [f"Memory after {panels} different panels", f"{megabytes():.0f} MB"]


TABLES = {
    bundled: ["breast-intrinsic on scanb", "Accuracy", "Called", "Calls right"],
    streams: [
        *("Reference and stream", "Samples"),
        *("No labels: real", "file", "called"),
        *("Labels: real", "file", "called"),
    ],
    privacy: [
        *("Cohort", "Learned", "Genes", "AUC, file alone", "AUC, with other patients"),
        *("Likeness, learned", "Likeness, strangers"),
    ],
    speed: ["Job", "CPU time"],
}


def main(shared: Path, chosen: list[str]) -> None:
    for table, columns in TABLES.items():
        if table.__name__ in chosen or not chosen:
            print_table(table.__name__.title(), columns, table(shared))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
