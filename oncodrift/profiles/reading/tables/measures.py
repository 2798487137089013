"""Headings that name a measure, such as ``TPM``, ``S1.AVG_Signal`` or ``Detection Pval``."""

import re
from functools import cache, lru_cache
from itertools import compress, count
from typing import NamedTuple

from oncodrift.profiles.reading.tables.headings import LONGEST_HEADING, heading_key

MEASURES = {
    r"(raw_|expected_|est_)?(read_)?counts?|(num_)?reads": "counts",
    r"cpm": "cpm",
    r"tpm|scaled_estimate": "tpm",
    r"[fr]pkm": "fpkm",
    r"norm(ali[sz]ed)?_(read_)?counts?|(avg_)?signal|intensity|value|expression|expr": None,
}
"""The headings of expression, with their units. Of several, the first is read."""
STATISTICS = (
    r"det_p|detection(_p)?(_val(ue)?s?|_score|_call)?|(adj_)?[pq]_val(ue)?s?|p_adj|fdr|conf_(lo|hi)"
    r"|(bead_|array_)?std_(err|dev)|bead_std|(avg_)?n_beads|narrays|m(in|ax)_signal|abs_call"
    r"|median_length_normalized|isopct|log_2?_(fc|fold_change)|base_mean|lfc_se|ave_expr"
)
BESIDE_A_MEASURE = r"status|call|flags?|cov|coverage|sd|se|length|transcript_id|barcode"
"""These may be part of a sample's name, so they count only beside that sample's values."""
TWO_ROWS = " :: "
"""Joins a sample's heading to the measure in the row below it."""


def _spelled(pattern: str) -> str:
    return pattern.replace("_", r"[\s._-]?")


ANY_MEASURE = _spelled("|".join([STATISTICS, *MEASURES, BESIDE_A_MEASURE]))


@cache
def _measure_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The measure after the sample, perhaps numbered as R and pandas do, and the measure first."""
    return (
        re.compile(rf"((?P<sample>.+?)[\s._:(-]+)??(?P<measure>{ANY_MEASURE})\)?(\.+\d+)?", re.I),
        re.compile(rf"(?P<measure>{ANY_MEASURE})[\s._:-]+(?P<sample>.+)", re.I),
    )


@lru_cache(256)
def _rank(name: str) -> int | None:
    fits = (re.fullmatch(_spelled(pattern), name, re.I) for pattern in MEASURES)
    return next(compress(count(), fits), None)


class Measure(NamedTuple):
    """A heading such as ``S1.TPM``, in its parts. Either may be empty."""

    sample: str
    name: str

    def is_one_of(self, pattern: str) -> bool:
        return re.fullmatch(_spelled(pattern), self.name, re.I) is not None

    @property
    def rank(self) -> int | None:
        """Its place in ``MEASURES``, or None if it is not known to be expression."""
        return _rank(self.name)


def split_measure(heading: str, chosen: str | None = None) -> Measure:
    """The sample and the measure in a heading. ``chosen`` is a measure that the user named.

    >>> split_measure("P1.Detection Pval"), split_measure("P1")
    (Measure(sample='P1', name='Detection Pval'), Measure(sample='P1', name=''))
    """
    if TWO_ROWS in heading:
        return Measure(*heading.split(TWO_ROWS, 1))
    if len(heading) > LONGEST_HEADING:
        return Measure(heading, "")
    if chosen:
        name = _spelled(heading_key(chosen))
        for pattern in rf"(?:(.*?)[\W_]+)??{name}\W*", rf"{name}[\W_]+(.+)":
            if match := re.fullmatch(pattern, heading, re.I):
                return Measure(match[1] or "", chosen)
    last, first = _measure_patterns()
    match = last.fullmatch(heading) or first.fullmatch(heading)
    return Measure(match["sample"] or "", match["measure"]) if match else Measure(heading, "")
