"""How the stream has gone, for summary.json, the report and the dashboard. Its size is bounded."""

from msgspec import Struct

from oncodrift.engine.fddes import Engine
from oncodrift.engine.pool import MemberSummary, describe
from oncodrift.engine.settings import Settings
from oncodrift.errors import InputError
from oncodrift.evaluation.progressive import Point
from oncodrift.evaluation.tally import Scores, Tally
from oncodrift.groups.members import GroupSummary
from oncodrift.monitoring.verdict import Health, health_of
from oncodrift.profiles.panels import PANELS
from oncodrift.stats.intervals import Estimate
from oncodrift.survival.summary import RiskSummary

MAPPED_GENES = 40


class RecentEstimate(Struct, frozen=True):
    """Accuracy as confidences promise it, and its mean error over ``checks`` blocks of labels."""

    accuracy: float | None
    withheld: bool
    mean_error: float | None
    checks: int


class SourceSummary(Struct, frozen=True):
    """One source's figures.

    ``shifts`` are the positions from which its profiles were corrected afresh.
    """

    first_position: int
    shifts: list[int]
    metrics: Scores


class PanelGene(Struct, frozen=True):
    """A gene of the panel, and the windows that selected it.

    ``discovered_at`` is None for a gene of the starting panel.
    """

    gene: str
    discovered_at: int | None
    windows: int
    sources: dict[str, int]


class RelevanceMap(Struct, frozen=True):
    """Genes by windows, for the genes selected most often and most lately."""

    genes: list[str]
    positions: list[int]
    relevance: list[list[float]]


class Summary(Struct, frozen=True, kw_only=True):
    """The figures of a stream. ``position`` is past ``samples`` by those that were erased."""

    samples: int
    position: int
    statuses: dict[str, int]
    classes: list[str]
    model_version: int
    window: int
    windows: int
    during_alarm: bool
    metrics: Scores
    rolling: Scores
    baselines: dict[str, dict[str, float]]
    estimate: RecentEstimate
    overall: Estimate | None
    """The accuracy of all the calls, labelled or not. ``metrics`` has only the labelled ones."""
    doubtful_labels: int
    wrong_label_share: float
    """The share of recent labels that the calibration takes to be mistakes."""
    health: Health
    groups: list[GroupSummary]
    sources: dict[str, SourceSummary]
    members: list[MemberSummary]
    panel: list[PanelGene]
    panel_overlap: dict[str, list[str]]
    relevance: RelevanceMap
    curve: list[Point]
    survival: RiskSummary
    settings: Settings


def summarise(engine: Engine) -> Summary:
    """The figures of ``summary.json``.

    Parameters
    ----------
    engine
        It is left as it is.
    """
    if not isinstance(engine, Engine):
        raise InputError(f"expected an Engine, not {type(engine).__name__}")
    learning, validation, classes = engine.learning, engine.validation, engine.classes
    alarm, checks = learning.during_alarm, validation.estimate_checks
    metrics, panel = validation.total.scores(classes), _panel(engine)
    members = {entry.gene for entry in panel}
    return Summary(
        samples=engine.samples,
        position=learning.position,
        statuses=dict(validation.statuses),
        classes=classes,
        model_version=engine.model.version,
        window=learning.window,
        windows=learning.discovery.closed,
        during_alarm=alarm,
        metrics=metrics,
        rolling=validation.rolling().scores(classes),
        baselines=metrics.baselines,
        overall=validation.strata.accuracy(),
        doubtful_labels=len(learning.doubted()),
        wrong_label_share=engine.latest.calibration.wrong_share,
        health=health_of(engine.monitor, len(classes), frozen=engine.frozen),
        groups=engine.groups(),
        estimate=RecentEstimate(
            validation.estimate(alarm),
            alarm,
            validation.estimate_gaps / checks if checks else None,
            checks,
        ),
        sources={name: _source(engine, name) for name in engine.sources},
        members=_members(engine),
        panel=panel,
        panel_overlap={name: [g for g in genes if g in members] for name, genes in PANELS.items()},
        relevance=_relevance(engine),
        curve=[*validation.curve, validation.point(learning.position, alarm)],
        survival=engine.risk.summary(learning.genes),
        settings=engine.settings,
    )


def _source(engine: Engine, name: str) -> SourceSummary:
    shifts = [s.start for s in engine.learning.segments.all if s.source == name and s.shifted]
    tally = engine.validation.sources.get(name, Tally())
    return SourceSummary(engine.sources[name], shifts, tally.scores(engine.classes))


def _members(engine: Engine) -> list[MemberSummary]:
    pool, voters = engine.learning.pool, engine.latest.voters
    shares = {voter.member: voter.weight / sum(v.weight for v in voters) for voter in voters}
    living = [describe(m, engine.learning.genes, shares.get(m.number, 0.0)) for m in pool.members]
    return sorted(pool.retired + living, key=lambda member: member.number)


def _panel(engine: Engine) -> list[PanelGene]:
    discovery, panel = engine.learning.discovery, []
    for gene in dict.fromkeys(discovery.given + discovery.discovered):
        found = discovery.findings.get(gene)
        position = found.position if found and gene not in discovery.given else None
        windows, sources = (found.windows, dict(found.sources)) if found else (0, {})
        panel.append(PanelGene(engine.learning.genes[gene], position, windows, sources))
    return panel


def _relevance(engine: Engine) -> RelevanceMap:
    discovery = engine.learning.discovery
    windows, findings = discovery.windows, discovery.findings
    latest = windows[-1].genes.tolist() if windows else []
    often = sorted(findings, key=lambda gene: -findings[gene].windows)
    genes = sorted(list(dict.fromkeys(latest + often))[:MAPPED_GENES], key=list(findings).index)
    return RelevanceMap(
        [engine.learning.genes[gene] for gene in genes],
        [window.position for window in windows],
        [[round(float(window.relevance[gene]), 3) for window in windows] for gene in genes],
    )
