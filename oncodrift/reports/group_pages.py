"""Unnamed groups in words, with a heat map of their markers in their members."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from oncodrift.arrays import Floats
from oncodrift.engine.model import Model
from oncodrift.groups.members import GroupSummary
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.reports.page import Block, Cell, Chart, Figure, Figures, Fold, Section, Table, Text
from oncodrift.reports.style import axes, count_of, named_cells, short_names
from oncodrift.store.entries import StoredSample
from oncodrift.store.queries import Queries

MAPPED_MEMBERS = 60
LEVEL_RANGE = 4
BLUE_TO_RED = [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]]
MEMBER_COLUMNS = ("sample_id", "source", "run", "patient_id", "top", "status", "label")
NO_GROUP = (
    "No group waits for a name. One is raised when six or more samples are more like each other "
    "than like any known subtype."
)


class GroupEvidence(Struct, frozen=True):
    """A group with its members, and its markers' levels in standard deviations.

    ``levels`` are genes by the latest members, and ``class_levels`` genes by ``classes``.
    """

    summary: GroupSummary
    members: list[StoredSample]
    genes: list[str]
    levels: Floats
    classes: list[str]
    class_levels: Floats

    @classmethod
    def of(cls, group: GroupSummary, journal: Queries, model: Model) -> "GroupEvidence":
        members, fitted = journal.samples_at(group.positions), model.preprocessor.model
        index, markers = GeneIndex(model.genes), [*group.up, *group.down]
        # After a rollback, the model may be older than the group's genes.
        found = [(g, at) for g, at in zip(markers, index.locate(markers), strict=True) if at >= 0]
        if fitted is None or not found:
            return cls(group, members, [], np.empty((0, 0)), [], np.empty((0, 0)))
        genes, columns = [gene for gene, _ in found], [at for _, at in found]
        deviations, levels = np.sqrt(fitted.variance[columns]), []
        for member in members[-MAPPED_MEMBERS:]:
            assert member.profile is not None
            profile = member.profile.details.profile(journal.values(member.profile.seq, index))
            seen = model.preprocess(profile)
            levels.append(np.where(seen.measured, seen.features - fitted.centre, np.nan)[columns])
        means = fitted.subtypes[:, columns] * fitted.spread[columns]
        classes = [model.classes[code] for code in fitted.codes]
        own = np.array(levels).reshape(-1, len(genes))
        return cls(group, members, genes, (own / deviations).T, classes, (means / deviations).T)

    def member_rows(self) -> list[list[Cell]]:
        """Under ``MEMBER_COLUMNS``. The call is the one that was issued."""
        rows: list[list[Cell]] = []
        for member in self.members:
            assert member.profile is not None
            details, call = member.profile.details, member.profile.record.call
            top, status = (None, None) if member.profile.reference else (call.top, call.status)
            where = details.source, details.run, details.patient_id
            rows.append([member.sample_id, *where, top, status, member.label])
        return rows


def group_title(group: GroupSummary) -> str:
    return f"Group {group.group}" + (f", inside {group.inside}" if group.inside else "")


def group_brief(group: GroupSummary) -> str:
    brief = f"{count_of(len(group.positions), 'sample')} near {some([group.nearest])}"
    return f"{brief}, with raised {some(group.up)}" + "; it may be a batch" * group.may_be_batch


def group_account(group: GroupSummary) -> str:
    """What the group is, and whether it could be a batch."""
    samples = f"{count_of(len(group.positions), 'sample')} from {_sources(group)}"
    if group.inside:
        return f"{samples} are alike, and stand apart from the rest of {group.inside}."
    account = f"{samples} are more like each other than like any known subtype."
    if group.may_be_batch:
        return (
            f"{account} That source has sent nothing else since, so a change of protocol would "
            "look the same. Labels, or usual samples from that source, would tell."
        )
    why = (
        "They are from several sources"
        if len(group.sources) > 1
        else "Other samples came beside them"
    )
    return f"{account} {why}, so a change of protocol does not explain them."


def group_table(
    groups: Sequence[GroupSummary], title: Callable[[GroupSummary], Cell] = group_title
) -> Table:
    rows: list[list[Cell]] = [
        [
            title(group),
            len(group.positions),
            _sources(group),
            group.nearest,
            ", ".join([*group.up][:3]),
            ", ".join([*group.down][:3]),
            "yes" if group.may_be_batch else "no",
        ]
        for group in groups
    ]
    columns = ["Group", "Samples", "Sources", "Nearest subtype", "Raised", "Lowered"]
    return Table("Groups that wait for a name", [*columns, "May be a batch"], rows)


def group_blocks(evidence: GroupEvidence) -> list[Block]:
    """Its figures and its heat map."""
    group = evidence.summary
    runs = {(row[1], row[2]) for row in evidence.member_rows() if row[2]}
    figures = [
        Figure(
            "Samples", f"{len(group.positions):,}", f"in {count_of(len(runs), 'run')}" * bool(runs)
        ),
        Figure("Nearest subtype", group.nearest),
        Figure("Likeness", f"{group.likeness:.2f}", "unrelated samples have about 0"),
        Figure("Noticed", f"at sample {group.noticed_at:,}"),
    ]
    return [Figures(figures), *([_heat_map(evidence)] if evidence.genes else [])]


def groups_section(groups: Sequence[GroupEvidence]) -> Section:
    """For a report. Each group opens to its evidence."""
    if not groups:
        return Section("Groups", [Text(NO_GROUP)], "groups")
    blocks: list[Block] = [group_table([evidence.summary for evidence in groups])]
    columns = ["Sample", "Source", "Run", "Patient", "Likeliest when called", "Status", "Label"]
    for evidence in groups:
        group, members = evidence.summary, Table("Members", columns, evidence.member_rows())
        place, inside = f"groups/{group.group}", [*group_blocks(evidence), members]
        blocks.append(Fold(place, group_title(group), group_account(group), inside))
    return Section("Groups", blocks, "groups")


def _sources(group: GroupSummary) -> str:
    return some(source or "the unnamed source" for source in group.sources)


def _heat_map(evidence: GroupEvidence) -> Chart:
    """The members, then a gap, then the mean of each known subtype."""
    group, genes = evidence.summary, short_names(evidence.genes)
    members = [member.sample_id for member in evidence.members[-MAPPED_MEMBERS:]]
    names = [*short_names(members, 20), "", *short_names(evidence.classes, 20)]
    gap = np.full((len(genes), 1), np.nan)
    trace = {
        "type": "heatmap",
        "z": np.hstack([evidence.levels, gap, evidence.class_levels]).astype(float).round(2),
        "text": [[f"{gene} in {name}" for name in names] for gene in genes],
        "hovertemplate": "%{text}: %{z}<extra></extra>",
        "hoverongaps": False,
        "zmin": -LEVEL_RANGE,
        "zmax": LEVEL_RANGE,
        "colorscale": BLUE_TO_RED,
        "colorbar": {"title": {"text": "Level"}, "thickness": 12},
        "xgap": 1,
        "ygap": 1,
    }
    layout = axes(
        "Members, then the means of the known subtypes",
        "Gene",
        xaxis=named_cells(names) | {"tickangle": -90},
        yaxis=named_cells(genes) | {"autorange": "reversed"},
        height=190 + 19 * len(genes),
    )
    note = (
        "Levels are in standard deviations from the mean of the learned samples. The genes were "
        "chosen on these members, so the picture alone does not prove a subtype."
    )
    if len(evidence.members) > len(members):
        note += f" It has the latest {len(members)} members."
    title = f"The genes that mark group {group.group}"
    return Chart(title, [trace], layout, note, least_width=200 + 13 * len(names))
