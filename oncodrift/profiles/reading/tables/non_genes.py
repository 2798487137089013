"""The names among genes that are none, such as ``PFI.time`` or ``Tumour size``."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress, count
from operator import not_

from oncodrift.profiles.genes import Kind, read_id
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    GENE_HEADING,
    LONGEST_HEADING,
    ROW_NUMBER_HEADING,
    SAMPLE_HEADING,
    heading_key,
    heading_words,
)
from oncodrift.profiles.reading.tables.measures import ANY_MEASURE

# What genes, probes and most samples look like: every part has a digit, or a number follows.
SERIAL_NAME = re.compile(
    r"ENS[A-Z]*\d{11}.*"
    r"|(?!(?i:her2|ki67|pam50|log2))[A-Za-z]*\d[A-Za-z\d]*([-._][A-Za-z]*\d[A-Za-z\d]*)*"
    r"|(?!(?i:[ct]pm|[fr]pkm|cov))[A-Za-z]{1,4}[-_]\d{3}[A-Za-z\d.]*|.+_[as]t|\S+(\|| \()\d+\)?"
)

CLINICAL_WORDS = re.compile(
    r"(os|pfs|pfi|dfs|dfi|dss|rfs|efs|dmfs|drfs|bcss|ttp|fu)(time|event|status|days|months)?"
    r"|surv(ival|ived|time)\w*|surv|follow\w*|time|futime|fustat|days?|weeks?|months?|years?|yrs|date"
    r"|events?|status|cens\w*|death|dead|died|deceased|alive|vital|relapsed?|recur\w*|progress\w*"
    r"|metasta\w*|outcome|response|responder|age|sex|gender|race|ethnicity|bmi|weight|height"
    r"|stage|grade|size|nodes?|lymph|npi|gleason|ecog|purity|ploidy|cellularity|tmb|msi|wbc|mrd"
    r"|\w*therapy|treat\w*|surgery|smok\w*|menopaus\w*|histolog\w*|diagnosis|risk|score|ihc"
    r"|mut|mutations?|label|class|subtype|pam50|cluster|group|cohort|batch|plate|run|source|rin"
)
# Pathologists' names for markers are aliases of these genes.
MARKERS = {"er": "ESR1", "pr": "PGR", "her2": "ERBB2", "ki67": "MKI67", "ki_67": "MKI67"}
PHRASE = re.compile(r"[A-Za-z]{5,}[ _.][\w .]+")
WORD = re.compile(r"[A-Za-z][a-z]{3,}")
# Rfam's families have words for names, and so do the sums that tools and spreadsheets append.
NOT_CLINICAL = re.compile(
    r"rna|srp|sno|vault|hammerhead|total|^(sum|mean|average|ambig|align)", re.I
)


@cache
def _keywords() -> re.Pattern[str]:
    """Every heading that means something here, in lower case."""
    patterns = GENE_HEADING, SAMPLE_HEADING, ROW_NUMBER_HEADING, ANNOTATION, CLINICAL_WORDS
    others = [*MARKERS, ANY_MEASURE, "id|identifier|name|accession|title"]
    return re.compile("|".join([*(pattern.pattern for pattern in patterns), *others]))


def unusual_names(names: Sequence[str]) -> list[int]:
    """The positions of the names that may be other than a gene or sample: few, even among 60,000.

    It goes by their form alone, since the table of genes is better loaded after a large file.
    """
    return _unusual_names(tuple(names)).copy()


@lru_cache(maxsize=4)
def _unusual_names(names: tuple[str, ...]) -> list[int]:
    """Several steps of reading ask about one list, and so does each table of a loop."""
    unnumbered = compress(count(), map(not_, map(SERIAL_NAME.fullmatch, names)))
    is_keyword = _keywords().fullmatch
    return [
        position
        for position in unnumbered
        if len(name := names[position]) <= LONGEST_HEADING
        and (not (name.isalpha() and name.isupper()) or is_keyword(name.lower()))
    ]


def clinical_names(names: Sequence[str], unusual: list[int], any_words: bool) -> list[int]:
    """The positions of the names among genes that are plainly clinical, such as ``PFI.time``.

    With ``any_words``, so is an unknown name in words, such as ``Tumour budding``.
    """
    in_capitals = 2 * sum(name.isupper() for name in names[-50:]) > len(names[-50:])

    def is_clinical(name: str) -> bool:
        key = heading_key(name)
        if key in MARKERS:
            return any(other.upper() == MARKERS[key] for other in names)
        if key == "efs":
            # This is a gene's symbol too.
            return any(heading_key(names[other]).startswith("efs_") for other in unusual)
        if CLINICAL_WORDS.fullmatch(key):
            # MUT is an old symbol, which many annotations still have.
            return key != "mut"
        in_words = any_words and (PHRASE.fullmatch(name) or (in_capitals and WORD.fullmatch(name)))
        clinical = any(map(CLINICAL_WORDS.fullmatch, heading_words(name).split("_"))) or (
            in_words and not NOT_CLINICAL.search(name)
        )
        return bool(clinical) and read_id(name)[1] in (Kind.PLAIN, Kind.AMBIGUOUS)

    return [position for position in unusual if is_clinical(names[position])]
