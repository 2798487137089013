"""Which columns of a table are text and which are not read, by their headings and the options."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    GENE_HEADING,
    POSITION,
    ROW_NUMBER_HEADING,
    heading_key,
    names_an_id,
    share_of_genes,
)
from oncodrift.profiles.reading.tables.measures import (
    BESIDE_A_MEASURE,
    STATISTICS,
    TWO_ROWS,
    split_measure,
)
from oncodrift.profiles.reading.tables.non_genes import clinical_names, unusual_names

BESIDE_POSITIONS = ("reference", "from", "to", "score", "gc")
BESIDE_STATISTICS = ("stat", "logCPM", "LR", "t", "F")
WIDEST_OF_ONE_SAMPLE = 30
FEWEST_GENE_HEADINGS = 10
"""A few samples may be called C2, C3 and C5, which are genes too."""


def find_column(headings: Sequence[str], wanted: str, by_number: bool = True) -> int | None:
    """The column that a user means: by its heading in any case, or else by its number.

    GDC's ``demographic.vital_status`` is also found as ``vital_status``.
    """
    if wanted in headings:
        return headings.index(wanted)
    key, keys = heading_key(wanted), list(map(heading_key, headings))
    if key and key in keys:
        return keys.index(key)
    last_parts = [heading_key(heading.rpartition(".")[2]) for heading in headings]
    if "_" in key and last_parts.count(key) == 1:
        return last_parts.index(key)
    number = key.removeprefix("column_")
    if by_number and number.isdecimal() and 0 < int(number) <= len(headings):
        return int(number) - 1
    return None


def dropped_columns(headings: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns that ``--drop-column`` names, in any case and with ``*`` for any letters."""
    if not patterns:
        return []
    keys = {heading_key(pattern) for pattern in patterns if "*" not in pattern} - {""}
    wild = [pattern.casefold().replace("[", "[[]") for pattern in patterns if "*" in pattern]
    return [
        position
        for position, heading in enumerate(headings)
        if heading_key(heading or f"column {position + 1}") in keys
        or any(fnmatchcase(heading.casefold(), pattern) for pattern in wild)
    ]


def sort_columns(headings: Sequence[str], options: ReadOptions) -> tuple[set[int], set[int]]:
    """The columns that are text even if they hold numbers, and those that are not read at all."""
    unusual = unusual_names(headings)
    chosen = _chosen_columns(headings, options)
    text = chosen | _annotation(headings, unusual)
    if len(headings) > FEWEST_GENE_HEADINGS:
        clinical = clinical_names(headings, sorted(set(unusual) - text), any_words=True)
        text.update(clinical if clinical and share_of_genes(headings) > 0.3 else ())
    values = set(value_columns(headings, options))
    unread = _second_measures(headings, unusual, text) - chosen - values
    unread.update(dropped_columns(headings, options.dropped()))
    # In a table of one sample, its values may be headed "sample".
    if len(text) == len(headings) == 2:
        text = {0}
    return text - values - unread, unread


def value_columns(headings: Sequence[str], options: ReadOptions) -> list[int]:
    """The columns that ``--value-column`` names: one, or one for each sample."""
    if not (wanted := options.value_column):
        return []
    key = heading_key(wanted)
    found = [
        position
        for position, heading in enumerate(headings)
        if heading_key(split_measure(heading, wanted).name) == key
    ]
    whole = [position for position in found if heading_key(headings[position]) == key]
    if found and not wanted.isdecimal():
        return whole or found
    return [required_column(headings, wanted, "--value-column")]


def required_column(headings: Sequence[str], wanted: str, option: str) -> int:
    position = find_column(headings, wanted)
    if position is None:
        shown = some((heading or f"column {at}" for at, heading in enumerate(headings, 1)), 12)
        raise InputError(f"it has no column {some([wanted])} for {option}, only {shown}")
    return position


def _chosen_columns(headings: Sequence[str], options: ReadOptions) -> set[int]:
    keys = set(map(heading_key, options.sheet_headings()))
    chosen = (
        {at for at, name in enumerate(headings) if heading_key(name) in keys} if keys else set()
    )
    if options.id_column:
        chosen.add(required_column(headings, options.id_column, "--id-column"))
    return chosen


def _annotation(headings: Sequence[str], unusual: list[int]) -> set[int]:
    keys = {position: heading_key(headings[position]) for position in unusual}
    found = {
        position
        for position, key in keys.items()
        if GENE_HEADING.fullmatch(key)
        or ANNOTATION.fullmatch(key)
        or (names_an_id(headings[position]) and not any(map(str.isdigit, key)))
        or key in ("index", "unnamed_0", "level_0")
        or (position == 0 and len(key) > 1 and key != "v1" and ROW_NUMBER_HEADING.fullmatch(key))
    }
    # Elsewhere these may be a reference RNA, a patient's initials or a gene.
    if any(POSITION.fullmatch(keys[at]) or "length" in keys[at] for at in found):
        beside = [at for at, name in enumerate(headings) if name.casefold() in BESIDE_POSITIONS]
        found.update(beside if beside and share_of_genes(headings) < 0.3 else ())
    return found


def _second_measures(headings: Sequence[str], unusual: list[int], text: set[int]) -> set[int]:
    """Detection p-values, confidence limits and the like."""
    parts = {position: split_measure(headings[position]) for position in unusual}
    parts = {position: measure for position, measure in parts.items() if measure.name}
    if not parts:
        return set()
    with_values = {measure.sample for measure in parts.values() if measure.rank is not None}
    # In a wide table, CPM is no measure but a gene.
    if len(headings) > WIDEST_OF_ONE_SAMPLE:
        with_values.discard("")
    with_values.update(filter(None, headings))
    found = {
        position
        for position, measure in parts.items()
        if (position not in text or TWO_ROWS in headings[position])
        and (
            measure.is_one_of(STATISTICS)
            or (measure.is_one_of(BESIDE_A_MEASURE) and measure.sample in with_values)
        )
    }
    # The rest of a table of differential expression.
    if any(headings[position].casefold().startswith("log") for position in found):
        found.update(at for at, name in enumerate(headings) if name in BESIDE_STATISTICS)
    return found


def join_header_rows(upper: list[str], lower: list[str], options: ReadOptions) -> list[str] | None:
    """The headings of a header in two rows, of samples and their measures. None if it is not one.

    A sample's id may stand only above the first of its columns, as in a merged cell.
    """
    samples = [*upper, *[""] * len(lower)][: len(lower)]
    first = next((at for at, cell in enumerate(samples) if at and cell), len(samples))
    for position in range(first + 1, len(samples)):
        samples[position] = samples[position] or samples[position - 1]

    def are_measures(cells: list[str]) -> bool:
        named = [split_measure(cell, options.value_column) for cell in set(cells)]
        return any(measure.name and not measure.sample for measure in named)

    samples, measures = samples[first:], lower[first:]
    if are_measures(samples) and not are_measures(measures):
        samples, measures = measures, samples
    pairs = list(zip(samples, measures, strict=True))
    if not pairs or "" in samples or len(set(pairs)) < len(pairs) or are_measures(samples):
        return None
    if not are_measures(measures):
        if 2 * max(len(set(samples)), len(set(measures))) > len(pairs):
            return None
        raise InputError(
            f"its header has two rows, with {some(dict.fromkeys(measures))} under each sample; "
            "--value-column names the one to read"
        )
    return [lower[0] or upper[0], *lower[1:first], *map(TWO_ROWS.join, pairs)]
