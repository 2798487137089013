"""The statistics of markers and survival beside R, SciPy and lifelines, in processor time."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import figure, processor_time, ratio
from benchmarks.streams import cohort, print_table
from oncodrift.arrays import Ints, Values
from oncodrift.biomarkers.combat import combat
from oncodrift.biomarkers.differential import differential_expression
from oncodrift.biomarkers.moderated import against_the_rest, moderated_t
from oncodrift.biomarkers.posthoc import dunnett, games_howell
from oncodrift.biomarkers.tmm import tmm_factors
from oncodrift.biomarkers.voom import log_cpm, voom_precisions
from oncodrift.profiles.cohort import Cohort
from oncodrift.stats.class_moments import class_moments
from oncodrift.stats.linear import factor_design, weighted_contrast
from oncodrift.stats.omnibus import anova, kruskal_wallis
from oncodrift.survival.cohorts import training_set
from oncodrift.survival.model import RiskSettings
from oncodrift.survival.screen import screen_genes
from tests.planted import as_counts, planted

SIZES = [273, 250, 200, 180, 160, 140, 120, 110, 100, 90, 80, 70, 60, 50, 40, 32, 25, 20]
GENES, BATCHES = 20_000, 11
SCREENED, TIMED = 10_000, 20
Rows = Iterator[list[object]]


def compared(job: str, ours: float, peer: str, theirs: float, gap: float) -> list[object]:
    return [job, figure(ours), peer, figure(theirs), ratio(theirs, ours), f"{gap:.0e}"]


def run_r(
    folder: Path, logs: Values, counts: Values, codes: Ints, batches: Ints
) -> dict[str, float]:
    logs.tofile(folder / "logs")
    counts.tofile(folder / "counts")
    pd.DataFrame({"class": codes, "batch": batches}).to_csv(folder / "samples.csv")
    command = ["env", "OMP_NUM_THREADS=1", "Rscript", Path(__file__).with_suffix(".R"), folder]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {name: float(seconds) for name, seconds in map(str.split, lines.splitlines())}


def against_r(folder: Path, logs: Values, counts: Values, codes: Ints, batches: Ints) -> Rows:
    design, libraries = factor_design(codes), counts.sum(axis=1, dtype=float) * tmm_factors(counts)
    per_million, rest = log_cpm(counts, libraries), against_the_rest(np.bincount(codes), len(SIZES))
    precisions = voom_precisions(per_million, libraries, design)
    jobs = {
        "combat": ("ComBat", lambda: combat(logs, batches, codes)),
        "tmm": ("TMM", lambda: tmm_factors(counts)),
        "voom": ("voom", lambda: voom_precisions(log_cpm(counts, libraries), libraries, design)),
        "moderated": ("Moderated t, logs", lambda: differential_expression(logs, codes).t),
        "weighted": (
            "Moderated t, voom weights",
            lambda: moderated_t(weighted_contrast(per_million, precisions, design, rest)).statistic,
        ),
    }
    theirs = run_r(folder, logs, counts, codes, batches)
    for key, (name, work) in jobs.items():
        found, ours = processor_time(work)
        gap = np.abs(found.ravel() - np.fromfile(folder / key)).max()
        yield compared(name, ours, "R", theirs[key], gap)


def against_scipy(logs: Values, codes: Ints) -> Rows:
    """SciPy's loop runs over a few genes, and its time is scaled to all."""
    pairs = np.triu_indices(len(SIZES), 1)
    jobs = {
        "ANOVA": (
            500,
            lambda: anova(class_moments(logs, codes)).p,
            lambda g: stats.f_oneway(*g).pvalue,
        ),
        "Kruskal-Wallis": (
            500,
            lambda: kruskal_wallis(logs, codes).p,
            lambda g: stats.kruskal(*g).pvalue,
        ),
        "Dunnett": (
            2,
            lambda: dunnett(class_moments(logs, codes), 0).p[1:],
            lambda g: stats.dunnett(*g[1:], control=g[0], rng=0).pvalue,
        ),
        "Games-Howell": (
            1,
            lambda: games_howell(class_moments(logs, codes)).p,
            lambda g: stats.tukey_hsd(*g, equal_var=False).pvalue[pairs],
        ),
    }
    groups = [logs[codes == code, -500:].T.astype(float, order="C") for code in range(len(SIZES))]
    for name, (genes, work, test) in jobs.items():
        found, ours = processor_time(work)
        tests = (test([group[gene] for group in groups]) for gene in range(-genes, 0))
        expected, loop = processor_time(lambda tests=tests: list(tests))
        gap = np.abs(found[..., -genes:] - np.transpose(expected)).max()
        yield compared(name, ours, "SciPy loop, scaled", loop * GENES / genes, gap)


def against_lifelines(read: Cohort) -> list[object]:
    """A cohort with fewer than SCREENED genes repeats them."""
    patients = training_set(read, np.zeros(0, np.int64), RiskSettings())[1]
    values = patients.values.take(np.arange(SCREENED) % len(read.genes), axis=1)
    screen, ours = processor_time(lambda: screen_genes(values, patients.follow_up))
    table = pd.DataFrame({"time": patients.follow_up.time, "event": patients.follow_up.event})

    def fit(gene: int, **options: float) -> CoxPHFitter:
        frame = table.assign(gene=values[:, gene].astype(float))
        return CoxPHFitter().fit(frame, "time", "event", fit_options=options)

    theirs = processor_time(lambda: [fit(gene) for gene in range(TIMED)])[1] * SCREENED / TIMED
    converged = [fit(gene, precision=1e-10, r_precision=0).summary for gene in range(TIMED)]
    found = np.column_stack([screen.coefficient, screen.error, screen.p])[:TIMED]
    gap = np.abs(found - pd.concat(converged)[["coef", "se(coef)", "p"]].to_numpy()).max()
    return compared(f"Cox screen, {read.name}", ours, "lifelines loop, scaled", theirs, gap)


def rows(bench: Bench) -> Rows:
    logs, codes, _ = planted(SIZES, GENES, markers=50, effect=1)
    rng = np.random.default_rng(bench.seed)
    batches = rng.integers(BATCHES, size=len(codes))
    logs = 8 + (logs - 8) * rng.uniform(0.5, 1.2, GENES).astype(np.float32)
    logs += rng.normal(0, 0.3, (BATCHES, GENES)).astype(np.float32)[batches]
    if shutil.which("Rscript"):
        yield from against_r(bench.scratch, logs, as_counts(logs), codes, batches)
    yield from against_scipy(logs, codes)
    for name in ("metabric", "scanb"):
        yield against_lifelines(cohort(bench.shared, name))


def run(bench: Bench) -> None:
    columns = ["Step", "s", "Peer", "Peer, s", "Faster", "Largest difference"]
    with threadpool_limits(1):
        print_table("Statistics", columns, rows(bench))
