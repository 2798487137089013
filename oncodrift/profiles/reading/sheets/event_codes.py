"""Which values of a sample sheet's column mean that the event happened."""

import re
from collections.abc import Sequence

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.sheet import UNKNOWN, SampleSheet
from oncodrift.profiles.reading.tables.headings import heading_words

OF_NO_EVENT = re.compile(r"cens|cnsr|alive|living|surviv(ed|or|ing)|free$")
CODES = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
}
"""These answer the question that the heading asks."""
WORDS = {
    **dict.fromkeys(("event", "dead", "deceased", "died", "death", "uncensored"), True),
    **dict.fromkeys(("censored", "alive", "living"), False),
}
"""These mean the same under any heading."""


def _spelling(cell: str) -> list[str]:
    """The ways to read a cell: ``1:DECEASED`` is itself, "deceased" and "1", and 1.0 is "1"."""
    text = re.sub(r"(?<=^\d)[.,]0+$", "", cell.casefold())
    code, colon, word = map(str.strip, text.partition(":"))
    return [text, word, code] if colon else [text]


def read_events(
    sheet: SampleSheet, heading: str, sample_ids: Sequence[str], options: ReadOptions
) -> tuple[list[bool | None], list[str]]:
    """Whether each sample had the event, and the values that were read as it."""
    cells = ["" if cell.casefold() in UNKNOWN else cell for cell in sheet.cells(heading)]
    values = sorted(set(cells) - {""})
    if options.event_value is not None:
        meanings = _stated_events(values, str(options.event_value), heading)
    else:
        meanings = {}
        for value in values:
            meaning = _usual_event(value, heading, values)
            if meaning is None:
                raise InputError(
                    f"the event of {some([sample_ids[cells.index(value)]])} must be 1 or 0, yes or "
                    f"no, or dead or alive; or --event-value says which of {some(values, 8)} in "
                    f"column {heading} is the event"
                )
            meanings[value] = meaning
    events = [meanings.get(cell) for cell in cells]
    if options.event_value is None:
        _check_against_vital_status(sheet, heading, events)
    return events, [value for value in values if meanings[value]]


def _stated_events(values: list[str], stated: str, heading: str) -> dict[str, bool]:
    wanted = {_spelling(part.strip())[0] for part in (stated, *stated.split(","))}
    # A DataFrame's True and a file's 1 are the same answer.
    wanted |= {
        code for code in ("true", "false", "1", "0") if CODES[code] in map(CODES.get, wanted)
    }
    meanings = {value: not wanted.isdisjoint(_spelling(value)) for value in values}
    known_word = not wanted.isdisjoint(CODES | WORDS)
    if values and not any(meanings.values()) and (len(values) > 1 or not known_word):
        raise InputError(
            f"column {heading} never holds the --event-value {some([stated])}, "
            f"only {some(values, 8)}"
        )
    return meanings


def _usual_event(value: str, heading: str, values: list[str]) -> bool | None:
    spellings = _spelling(value)
    if word := next((spelling for spelling in spellings if spelling in WORDS), None):
        return WORDS[word]
    if OF_NO_EVENT.search(heading_words(heading)):
        raise InputError(
            f"the heading {heading} says that the column may mark those without the event; "
            f"--event-value says which of {some(values, 8)} is the event"
        )
    return CODES.get(spellings[-1])


def _check_against_vital_status(
    sheet: SampleSheet, heading: str, events: list[bool | None]
) -> None:
    """Refuse if another column says that the events are just the living."""
    for name, cells in sheet.columns.items():
        said = {
            (event, WORDS[word])
            for event, cell in set(zip(events, cells, strict=True))
            if event is not None and (word := cell.casefold().partition(" ")[0]) in WORDS
        }
        if said == {(True, False), (False, True)}:
            raise InputError(
                f"column {name} says that the samples with an event in column {heading} are the "
                "living; --event-value says which value is the event"
            )
