"""The one rule for which spellings of a label are the same class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from oncodrift.profiles.cohort import Cohort

MISSING = frozenset(
    {"", "--", "---", "?", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"}
    | {"[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "'--"}
)
"""How spreadsheets, R, pandas, TCGA and GDC write an empty cell, in lower case."""

NO_CONTROL = frozenset({"no", "n", "false", "f", "0", "0.0", "-", "patient", "sample", "case"})

_DASHES = re.compile("[\u2010-\u2015\u2212]")
_SIGNED = re.compile(r"\+|-(?![\w ])|\S- ")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_]) ?[-_. ] ?(?=[^\W_])")


def clean_label(label: str | None) -> str | None:
    """The label without stray spaces, or None if it means unlabelled."""
    text = " ".join((label or "").split())
    return None if text.casefold() in MISSING else text


def control_name(cell: str | None) -> str | None:
    """The name of a control material, or None where the cell says that this is no control.

    >>> [control_name(cell) for cell in (" UHRR  lot 7", "No", "0.0", "NA")]
    ['UHRR lot 7', None, None, None]
    """
    name = clean_label(cell)
    return None if name is None or name.casefold() in NO_CONTROL else name


@lru_cache(4096)
def class_key(name: str) -> str:
    """What the spellings of a class share: case, and what stands between words, do not count.

    A sign does, and so does a break between digits.

    >>> {class_key(name) for name in ("Lum A", "lum-a", "LumA", "LUM_A", "Lum.A")}
    {'luma'}
    >>> [class_key(name) for name in ("ER+", "ER -", "ER-PR+", "type 1.2", "type 12")]
    ['er+', 'er-', 'er-pr+', 'type1.2', 'type12']
    """
    text = " ".join(_DASHES.sub("-", unicodedata.normalize("NFKC", name)).casefold().split())
    has_signs = _SIGNED.search(text) is not None

    def keep_if_it_counts(found: re.Match[str]) -> str:
        mark = found[0].strip() or "_"
        between_digits = text[found.start() - 1].isdigit() and text[found.end()].isdigit()
        return mark if between_digits or (has_signs and mark == "-") else ""

    return _BETWEEN_WORDS.sub(keep_if_it_counts, text).replace(" ", "")


def label_key(label: str | None, classes: Iterable[str] = ()) -> str | None:
    """The key of a label's class, or None for unlabelled. ``classes`` may claim a word like None.

    >>> label_key(" Lum A"), label_key("NA"), label_key("None", ["None", "Tumour"])
    ('luma', None, 'none')
    """
    key = class_key(label or "")
    return key if key and (clean_label(label) or key in map(class_key, classes)) else None


def unify_labels(cohorts: Sequence[Cohort], classes: Sequence[str] = ()) -> list[Cohort]:
    """Spell each class as it was first spelled, which needs no later sample.

    ``classes`` may claim a word like None, which would otherwise mean unlabelled.
    """
    spellings: dict[str | None, str | None] = {}

    def first_spelling(label: str | None) -> str | None:
        key = label_key(label, classes)
        return spellings.setdefault(key, key and " ".join((label or "").split()))

    return [
        replace(c, samples=tuple(replace(s, label=first_spelling(s.label)) for s in c.samples))
        for c in cohorts
    ]
