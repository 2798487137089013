"""The alarms in plain words, each opening to its evidence."""

from collections.abc import Mapping, Sequence
from typing import Any

from oncodrift.engine.records import Event
from oncodrift.monitoring.accounts import changed_genes, source_name
from oncodrift.monitoring.incidents import Incident
from oncodrift.reports.page import Block, Chart, Columns, Fold, Section, Text
from oncodrift.reports.style import (
    ALARM,
    GREY,
    INK,
    PALE,
    axes,
    class_marker,
    named_cells,
    percent,
    short_names,
)

TITLES = {
    "accuracy_drop": "Accuracy fell",
    "feature_drift": "The informative genes changed",
    "source_shift": "A source's profiles shifted",
}
ADVICE = {
    "accuracy_drop": (
        "Check the latest labels, and whether the protocol, the pipeline or the definition of a "
        "subtype has changed. Review the calls made since the fall began."
    ),
    "feature_drift": (
        "Other genes now tell the subtypes apart. Check whether the assay, the patients or the way "
        "that labels are given has changed."
    ),
    "source_shift": (
        "Check this source for a new kit, instrument or pipeline version. The shift is in the "
        "profiles themselves, whatever their subtypes."
    ),
}
NO_GENE = "No gene passes a test of its own, so none is named. That takes more labelled samples."
SHOWN_ALARMS = 50
SIDES = ("before", "after")


def alarms_among(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.kind in TITLES]


def alarm_place(kind: str, position: int) -> str:
    return f"alarms/{kind}-{position}"


def alarm_title(kind: str, position: int) -> str:
    return f"{TITLES[kind]} at sample {position:,}"


def alarm_section(
    events: Sequence[Event],
    classes: Sequence[str],
    incidents: Sequence[Incident] = (),
    landmarks: Mapping[int, str] = {},
) -> Section:
    """The latest alarms, newest first. ``landmarks`` say which sample stands at a position."""
    alarms = alarms_among(events)
    owners = {alarm: incident for incident in incidents for alarm in incident.alarms}
    blocks: list[Block] = []
    for alarm in reversed(alarms[-SHOWN_ALARMS:]):
        key = alarm.kind, alarm.position
        owner, evidence = owners.get(key), _evidence(alarm, classes)
        account = _account(alarm, owner.usual if owner else None)
        if owner and owner.kind in ("labels", "no_calls"):
            what = "labels" if owner.kind == "labels" else "samples"
            account = f"The {what} from {source_name(owner.source)} explain this alarm."
            evidence = [Text("The other sources' accuracy held, so no gene is to blame.")]
        account = f"{account} {landmarks.get(alarm.position, '')}".strip()
        blocks.append(Fold(alarm_place(*key), alarm_title(*key), account, evidence))
    if not alarms:
        watched = "accuracy falls, the informative genes change, or a source's profiles shift"
        blocks.append(Text(f"No alarm has been raised. One is raised when {watched}."))
    elif len(alarms) > SHOWN_ALARMS:
        blocks.append(Text(f"These are the latest {SHOWN_ALARMS} alarms."))
    return Section("Alarms", blocks, "alarms")


def _account(alarm: Event, usual: float | None) -> str:
    """An alarm in a sentence.

    ``usual`` is the accuracy just before the change. The alarm's own reaches back to warm-up.
    """
    facts = alarm.evidence
    if alarm.kind == "accuracy_drop":
        return (
            f"The classifier was right on {percent(facts['after'])} of the {facts['samples']:,} "
            f"samples that led to the alarm, against {percent(usual or facts['before'])} before."
        )
    if alarm.kind == "source_shift":
        return (
            f"From sample {facts['since']:,}, genes from {source_name(facts['source'])} "
            f"moved by about {facts['size']:.1f} standard deviations."
        )
    return changed_genes(facts.get("gained", []), facts.get("lost", []))


def _evidence(alarm: Event, classes: Sequence[str]) -> list[Block]:
    facts = alarm.evidence
    blocks: list[Block] = [Text(ADVICE[alarm.kind])]
    if "change" in facts:
        blocks.append(_shift_chart(facts["change"]))
    if facts.get("relevance"):
        relevance = facts["relevance"]
        genes = sorted(relevance, key=lambda g: relevance[g]["before"] - relevance[g]["after"])
        charts = [
            _relevance_chart(genes, relevance),
            _expression_chart(genes, facts["expression"], classes),
        ]
        blocks.append(Columns(charts))
    elif "relevance" in facts:
        blocks.append(Text(NO_GENE))
    if "p_value" in facts:
        blocks.append(Text(f"Test for this change: p = {facts['p_value']:.2g}."))
    return blocks


def _gene_layout(x: str, genes: Sequence[str], row_height: int, **layout: Any) -> dict[str, Any]:
    rows = named_cells(short_names(genes)) | {"range": [len(genes) - 0.5, -0.5]}
    stripe = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    stripe |= {"fillcolor": "#f5f7f9", "line": {"width": 0}}
    stripes = [stripe | {"y0": row - 0.5, "y1": row + 0.5} for row in range(0, len(genes), 2)]
    layout["height"] = 90 + row_height * len(genes)
    return axes(x, "Gene", yaxis=rows, shapes=stripes, **layout)


def _relevance_chart(genes: Sequence[str], relevance: Mapping[str, Mapping[str, float]]) -> Chart:
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": side.capitalize(),
            "x": [round(relevance[gene][side], 3) for gene in genes],
            "marker": {"color": colour},
        }
        for side, colour in zip(SIDES, (PALE, INK), strict=True)
    ]
    layout = _gene_layout("Relevance", genes, 36, bargap=0.35)
    note = "Relevance is the share of a gene's variance that lies between subtypes."
    return Chart("Relevance, before and after", traces, layout, note, keyed=True)


def _expression_chart(
    genes: Sequence[str],
    expression: Mapping[str, Mapping[str, Mapping[str, float]]],
    classes: Sequence[str],
) -> Chart:
    traces = []
    for place, (name, short) in enumerate(zip(classes, short_names(classes), strict=True)):
        marker = class_marker(place)
        for side, offset, fill in zip(SIDES, (-0.2, 0.2), ("-open", ""), strict=True):
            means = [expression[gene][side].get(name) for gene in genes]
            if any(mean is not None for mean in means):
                trace = {"mode": "markers", "name": short, "legendgroup": str(place)}
                traces.append(
                    {
                        **trace,
                        "x": [mean and round(mean, 2) for mean in means],
                        "y": [row + offset for row in range(len(genes))],
                        "marker": marker | {"symbol": marker["symbol"] + fill, "size": 9},
                        "showlegend": side == "after",
                        "hovertemplate": f"%{{x}} {side}",
                    }
                )
    layout = _gene_layout("Mean expression, normalised", genes, 36)
    note = "Hollow marks are before, and filled marks after. Marks far apart tell subtypes apart."
    return Chart("Expression by subtype, before and after", traces, layout, note, keyed=True)


def _shift_chart(change: Mapping[str, float]) -> Chart:
    steps = [round(step, 2) for step in change.values()]
    colours = [ALARM if step > 0 else GREY for step in steps]
    trace = {"type": "bar", "orientation": "h", "x": steps, "marker": {"color": colours}}
    layout = _gene_layout("Change, in standard deviations", list(change), 24)
    return Chart("The genes that moved most", [trace], layout)
