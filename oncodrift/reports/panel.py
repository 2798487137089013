"""The genes that the stream has found."""

import numpy as np

from oncodrift.engine.summary import Summary
from oncodrift.profiles.panels import PANELS
from oncodrift.reports.page import Block, Cell, Chart, Columns, Download, Section, Table, Text
from oncodrift.reports.spreadsheet import csv_text
from oncodrift.reports.style import GREY, INK, SHADES, axes, count_of, named_cells, short_names

PANEL_NAMES = {
    "m3": "M3",
    "pam50": "PAM50",
    "oncotype-dx": "Oncotype DX",
    "endopredict": "EndoPredict",
}
SHOWN_GENES = 20


def gene_section(summary: Summary) -> Section:
    blocks: list[Block] = []
    if summary.relevance.genes:
        blocks += [_relevance_map(summary), Columns([_growth_chart(summary), _overlap(summary)])]
    else:
        blocks.append(Text(f"Genes are first selected after {summary.window} labels."))
    if summary.panel:
        download = f"Download the panel ({count_of(len(summary.panel), 'gene')}, CSV)"
        blocks += [_panel_table(summary), Download(download, "panel.csv", _panel_csv(summary))]
    return Section("Genes", blocks, "genes")


def _relevance_map(summary: Summary) -> Chart:
    found = summary.relevance
    relevance, windows = np.array(found.relevance), np.arange(len(found.positions))
    # Ordering by the window at the centre of a gene's weight shows a drift as a step.
    weights = relevance**2 + 1e-9
    order = np.argsort(weights @ windows / weights.sum(axis=1), kind="stable")
    genes = short_names([found.genes[row] for row in order])
    trace = {
        "type": "heatmap",
        "x": [f"{position:,}" for position in found.positions],
        "z": relevance[order],
        "colorscale": SHADES,
        "zmin": 0,
        "ygap": 1,
        "colorbar": {
            "title": {"text": "Relevance", "side": "right"},
            "thickness": 10,
            "len": 0.5,
            "outlinewidth": 0,
        },
        "hovertemplate": "%{y} at sample %{x}: %{z}<extra></extra>",
    }
    layout = axes(
        "Sample at which the window closed",
        "Gene",
        xaxis={"type": "category", "ticks": "", "showgrid": False, "nticks": 12},
        yaxis=named_cells(genes) | {"autorange": "reversed", "tickfont": {"size": 11}},
        height=100 + 14 * len(genes),
    )
    note = (
        "The genes selected most often and most lately. Dark means that a gene told the subtypes "
        "apart in that window. A band that stops or starts is a drift; speckle is chance."
    )
    return Chart("Relevance of each gene, window by window", [trace], layout, note)


def _published(summary: Summary, gene: str) -> list[str]:
    return [PANEL_NAMES[name] for name, genes in summary.panel_overlap.items() if gene in genes]


def _growth_chart(summary: Summary) -> Chart:
    published = {gene for genes in summary.panel_overlap.values() for gene in genes}
    arrivals = np.array([entry.discovered_at or 0 for entry in summary.panel])
    known = np.array([entry.gene in published for entry in summary.panel])
    x = np.unique([*arrivals, summary.position])
    traces = [
        {
            "name": name,
            "x": x,
            "y": np.searchsorted(np.sort(positions), x, side="right"),
            "mode": "lines",
            "line": {"shape": "hv", "color": colour, "dash": dash},
        }
        for name, positions, colour, dash in (
            ("The panel", arrivals, INK, "solid"),
            ("Also in a published panel", arrivals[known], GREY, "dot"),
        )
    ]
    layout = axes(
        "Samples seen",
        "Genes",
        xaxis={"tickformat": ",", "showgrid": False},
        yaxis={"rangemode": "tozero"},
        height=300,
    )
    note = "New genes turn up by chance even when nothing drifts, so growth is no alarm."
    return Chart("Growth of the panel", traces, layout, note, keyed=True)


def _overlap(summary: Summary) -> Table:
    rows = [
        [PANEL_NAMES[name], f"{len(genes)} of {len(PANELS[name])}", ", ".join(genes) or "none"]
        for name, genes in summary.panel_overlap.items()
    ]
    given = sum(entry.discovered_at is None for entry in summary.panel)
    note = "These are breast cancer panels, so expect no overlap for other cancers."
    if given:
        note += f" The panel started with {count_of(given, 'gene')}, which count here too."
    return Table("Against the published panels", ["Panel", "Shared", "Genes"], rows, note)


def _panel_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [
            entry.gene,
            entry.windows,
            entry.discovered_at or "given",
            ", ".join(entry.sources),
            ", ".join(_published(summary, entry.gene)),
        ]
        for entry in sorted(summary.panel, key=lambda entry: -entry.windows)[:SHOWN_GENES]
    ]
    columns = [
        "Gene",
        f"Windows, of {summary.windows:,}",
        "Found at sample",
        "Sources",
        "Published in",
    ]
    return Table("The genes selected most often", columns, rows)


def _panel_csv(summary: Summary) -> str:
    rows = (
        (
            g.gene,
            g.discovered_at,
            g.windows,
            "; ".join(g.sources),
            "; ".join(_published(summary, g.gene)),
        )
        for g in summary.panel
    )
    return csv_text(["gene", "discovered_at", "windows", "sources", "published_in"], rows)
