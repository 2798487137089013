"""The scores and facts that a replay ends with, on the terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from rich.console import Console
from rich.table import Table

from oncodrift.engine.summary import Summary
from oncodrift.phrases import some
from oncodrift.reports.survival import headline_rows
from oncodrift.store.entries import StoredEvent

METRICS = {
    "accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "macro_f1": "Macro F1",
    "mcc": "MCC",
}  # fmt: skip
BASELINES = {
    "knowledge_base": "Knowledge base alone", "majority_class": "Majority class",
    "previous_label": "Previous label",
}  # fmt: skip


def show_summary(summary: Summary, events: Sequence[StoredEvent]) -> None:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    metrics = summary.metrics
    if metrics.labels:
        table = Table("", *METRICS.values(), title=f"{metrics.labels:,} calls scored")
        rows = {"oncodrift": msgspec.structs.asdict(metrics)}
        rows |= {BASELINES.get(name, name): scores for name, scores in summary.baselines.items()}
        if summary.settings.kb == "none":
            rows.pop(BASELINES["knowledge_base"], None)
        for name, scores in rows.items():
            table.add_row(name, *(f"{scores[metric]:.3f}" for metric in METRICS))
        console.print(table)
    facts = Table.grid(padding=(0, 2))
    for row in _facts(summary, events):
        facts.add_row(*row)
    console.print(facts)


def _facts(summary: Summary, events: Sequence[StoredEvent]) -> list[tuple[str, str]]:
    metrics, genes = summary.metrics, [entry.gene for entry in summary.panel]
    kinds = Counter(event.kind for event in events)
    facts = [("Status", _counted(summary.statuses)), ("Events", _counted(kinds))]
    if metrics.called_accuracy is not None:
        facts.insert(1, ("Right when called", f"{metrics.called_accuracy:.1%}"))
    facts.append(("Panel", f"{len(genes)} genes: {some(genes)}" if genes else "no genes yet"))
    if summary.survival.validation.patients:
        facts += [("Risk", summary.survival.design), *headline_rows(summary.survival.validation)]
    return facts


def _counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"
