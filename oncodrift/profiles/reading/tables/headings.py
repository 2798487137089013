"""What the heading of a column says about it."""

import re
from collections.abc import Sequence

from oncodrift.profiles.reading.options import ReadOptions

_ID = r"(_?(ids?|names?|symbols?))*"
GENE_HEADING = re.compile(
    r"((ensembl|entrez|hugo|hgnc|ncbi|external)_?(gene)?|genes?|probe(_?set)?s?|features?|symbols?"
    rf"|transcript|target(?=_id)|tracking){_ID}|id_ref|hybridization_ref"
)
SAMPLE_HEADING = re.compile(rf"(samples?|patient|case|subject|specimen|barcode){_ID}")
NEUTRAL_HEADING = re.compile(r"|x|id|name|index|row_?names?|unnamed_0|index_level_0")
ANNOTATION = re.compile(
    r"description|chr|chrom(osome)?|start|end|strand|(gene_|eff_|effective_?)?length|transcript_id_s"
    r"|(gene_)?(bio)?type|label|source|time|event|run|date|subtype|class|batch|age|os_months"
)


def heading_key(heading: str) -> str:
    """``Sample ID``, ``sample.id`` and ``sample_id`` are one heading."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def heads_ids(heading: str) -> bool:
    key = heading_key(heading)
    return any(p.fullmatch(key) for p in (GENE_HEADING, SAMPLE_HEADING, NEUTRAL_HEADING))


def described_columns(headings: Sequence[str], options: ReadOptions) -> set[int]:
    """The columns whose headings say that they hold no expression, even if they hold numbers."""
    chosen = {heading_key(name) for name in options.sheet_columns().values() if name}
    patterns = [GENE_HEADING.pattern, SAMPLE_HEADING.pattern, ANNOTATION.pattern]
    described = re.compile("|".join([*patterns, *map(re.escape, chosen)]))
    # Genes and samples mostly end in a digit, which spares a wide table most of the matching.
    found = {
        position
        for position, heading in enumerate(headings)
        if (chosen or not heading[-1:].isdigit()) and described.fullmatch(heading_key(heading))
    }
    # In a table of one sample, its values may be headed "sample".
    return {0} if len(found) == len(headings) == 2 else found
