"""The members of the pool, and their weight in the vote."""

from oncodrift.engine.pool import MemberSummary
from oncodrift.engine.summary import Summary
from oncodrift.reports.page import Block, Cell, Fold, Section, Table, Text
from oncodrift.reports.style import percent


def member_section(summary: Summary) -> Section:
    living = [member for member in summary.members if member.retired is None]
    retired = [member for member in summary.members if member.retired is not None]
    share = max(1 - sum(member.weight for member in living), 0)
    text = "A member is a small tree, started whenever a window turns up new genes."
    if summary.settings.kb != "none":
        text += f" The knowledge base ({summary.settings.kb}) has {percent(share)} of the vote."
    if summary.settings.preset != "paper" and summary.settings.kb != "none":
        text += " A member gets weight only while it does better, as it can after a drift."
    blocks: list[Block] = [Text(text)]
    if living:
        note = "Accuracies are balanced. That at birth flatters: its window chose the genes."
        blocks.append(_member_table("In the pool", living, note))
    else:
        blocks.append(Text(f"There is none yet: the first starts after {summary.window} labels."))
    if retired:
        table = _member_table("The latest to retire", retired)
        blocks.append(Fold("members/retired", "Retired members", "", [table]))
    return Section("Members", blocks, "members")


def _member_table(caption: str, members: list[MemberSummary], note: str = "") -> Table:
    columns = [
        "Member",
        "Weight in the vote",
        "Accuracy",
        "At birth",
        "Born at sample",
        "Age in labels",
        "Genes",
    ]
    rows: list[list[Cell]] = [
        [
            m.number,
            percent(m.weight),
            percent(m.accuracy),
            percent(m.accuracy_at_birth),
            m.born,
            m.samples,
            ", ".join(m.genes),
        ]
        for m in reversed(members)
    ]
    if any(member.accuracy_before_source for member in members):
        columns.insert(4, "Before a new source")
        for row, member in zip(rows, reversed(members), strict=True):
            before = list(member.accuracy_before_source.items())[-3:]
            row.insert(4, ", ".join(f"{percent(share)} ({source})" for source, share in before))
    return Table(caption, columns, rows, note)
