"""What the heading of a column says about it: ids, annotation, a measure, or a clinical fact."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from oncodrift.profiles.genes import Kind, known, read_id

_ID = r"(_?(ids?|names?|symbols?))*"
GENE_HEADING = re.compile(
    r"((ensembl|entrez|hugo|hgnc|ncbi|external)_?(gene)?|genes?|probe(_?set)?s?|features?|symbols?"
    rf"|transcript|target(?=_id)|tracking){_ID}|(id|hybridization|composite_element)_ref"
)
SAMPLE_HEADING = re.compile(rf"(samples?|patient|case|subject|specimen|barcode){_ID}")
ROW_NUMBER_HEADING = re.compile(
    r"|x|v1|\d|n|no|nr|num(ber)?|index|idx|(row|line|serial|sr?)_?(no|nr|num(ber)?|id|index)|row"
    r"|row_?names?|(unnamed|column|(index_)?level)_\d+"
)
NEUTRAL_HEADING = re.compile(r"|x|id|name|index|row_?names?|unnamed_0|index_level_0")
POSITION = re.compile(
    r"((gene|tx|transcript|exon|cds|chr|chrom|probe|genomic|feature)_?)?"
    r"(start|end|stop|strand|pos|position|locus)(_?(pos|position|site))?(_bp)?"
    r"|(gene_)?(chr|chrom|chromosome|contig|seqnames?|seqid)(_scaffold)?(_name)?|tss"
)
ANNOTATION = re.compile(
    rf"{POSITION.pattern}|description|transcript_id_s|(gene_)?(bio)?type|(code_?class|class_code)"
    r"|((gene|eff|effective|exon|exonic|tx|transcript|cds)_?)?(length|len|width)(_?k?bp?)?"
    r"|(gene_|percent_|pct_)?gc_?(content|percent|pct)|(num_|n_)?exons?(_?(count|number|num|rank))?"
    r"|(study|project|cohort|dataset)(_?(id|name))?|entrez\w*"
    r"|label|source|time|event|run|date|subtype|class|batch|age|os_months"
)
PROBE = re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|[NX][MR]_\d+(\.\d+)?", re.I)
REAL_GENES = (Kind.SYMBOL, Kind.ENSEMBL, Kind.ENTREZ)
SERIAL_NAME = re.compile(r"ENS[A-Z]*\d{11}.*|[A-Za-z]*[_-]?\d{3}[\d._-]*|.+_[as]t")

CLINICAL_WORDS = re.compile(
    r"(os|pfs|pfi|dfs|dfi|dss|rfs|efs|dmfs|drfs|bcss|ttp|ttr|fu)(time|event|status)?"
    r"|surv(ival|ived|time)\w*|surv|follow\w*|time|futime|fustat|days?|weeks?|months?|years?|yrs|date"
    r"|events?|status|cens\w*|death|dead|died|deceased|alive|vital|relapsed?|recur\w*|progress\w*"
    r"|metasta\w*|outcome|response|responder|age|sex|gender|race|ethnicity|bmi|weight|height"
    r"|stage|grade|size|nodes?|lymph|npi|gleason|ecog|purity|ploidy|cellularity|tmb|msi|wbc|mrd"
    r"|\w*therapy|treat\w*|surgery|smok\w*|menopaus\w*|histolog\w*|diagnosis|risk|score|ihc"
    r"|mut|mutations?|label|class|subtype|pam50|cluster|group|cohort|batch|plate|run|source|rin"
)
# Pathologists' names for markers are aliases of these genes.
MARKERS = {"er": "ESR1", "pr": "PGR", "her2": "ERBB2", "ki67": "MKI67", "ki_67": "MKI67"}
PHRASE = re.compile(r"[A-Za-z]{5,}([ _.]+\w+)+")
WORD = re.compile(r"[A-Za-z][a-z]{3,}")
# Rfam's families have words for names, and so do the sums that tools and spreadsheets append.
NOT_CLINICAL = re.compile(
    r"rna|srp|sno|vault|hammerhead|total|^(sum|mean|average|ambig|align)", re.I
)

MEASURES = {
    r"(raw_|read_|expected_|est_)?counts?|(num_)?reads": "counts",
    r"cpm": "cpm",
    r"tpm|scaled_estimate": "tpm",
    r"[fr]pkm": "fpkm",
    r"norm(ali[sz]ed)?_counts?|(avg_)?signal|intensity|value|expression|expr": None,
}
"""The headings of expression, with their units. Of several, the first is read."""
STATISTICS = (
    r"detection(_p)?(_val(ue)?s?|_score|_call)?|(adj_)?[pq]_val(ue)?s?|p_adj|fdr|conf_(lo|hi)"
    r"|(bead_|array_)?std_(err|dev)|bead_std|(avg_)?n_beads|narrays|m(in|ax)_signal|abs_call"
    r"|median_length_normalized|isopct|log_2?_(fc|fold_change)|base_mean|lfc_se"
)
BESIDE_A_MEASURE = r"status|call|flags?|cov|coverage|sd|se|length|transcript_id|barcode"
"""These may be part of a sample's name, so they count only beside that sample's values."""
TWO_ROWS = " :: "
"""Joins a sample's heading to the measure in the row below it."""


def _spelled(pattern: str) -> str:
    return pattern.replace("_", r"[\s._-]?")


_MEASURE = _spelled("|".join([STATISTICS, *MEASURES, BESIDE_A_MEASURE]))
# R and pandas number the headings that repeat.
_MEASURE_LAST = re.compile(
    rf"((?P<sample>.+?)[\s._:(-]+)??(?P<measure>{_MEASURE})\)?(?P<repeat>\.+\d+)?", re.I
)
_MEASURE_FIRST = re.compile(rf"(?P<measure>{_MEASURE})[\s._:-]+(?P<sample>.+)", re.I)


class Measure(NamedTuple):
    """A heading such as ``S1.TPM``, in its parts. Either may be empty."""

    sample: str
    name: str

    def is_one_of(self, pattern: str) -> bool:
        return re.fullmatch(_spelled(pattern), self.name, re.I) is not None

    @property
    def rank(self) -> int | None:
        """Its place in ``MEASURES``, or None if it is not known to be expression."""
        return next((at for at, pattern in enumerate(MEASURES) if self.is_one_of(pattern)), None)


def split_measure(heading: str, chosen: str | None = None) -> Measure:
    """The sample and the measure in a heading. ``chosen`` is a measure that the user named.

    >>> split_measure("P1.Detection Pval"), split_measure("P1")
    (Measure(sample='P1', name='Detection Pval'), Measure(sample='P1', name=''))
    """
    if TWO_ROWS in heading:
        return Measure(*heading.split(TWO_ROWS, 1))
    if chosen:
        name = _spelled(heading_key(chosen))
        for pattern in rf"(?:(.*?)[\W_]+)??{name}\W*", rf"{name}[\W_]+(.+)":
            if match := re.fullmatch(pattern, heading, re.I):
                return Measure(match[1] or "", chosen)
    match = _MEASURE_LAST.fullmatch(heading) or _MEASURE_FIRST.fullmatch(heading)
    return Measure(match["sample"] or "", match["measure"]) if match else Measure(heading, "")


def heading_key(heading: str) -> str:
    """``Sample ID``, ``sample.id`` and ``sample_id`` are one heading."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def heads_ids(heading: str) -> bool:
    """Whether a matrix's column of gene or sample ids is often headed so."""
    key = heading_key(heading)
    return any(p.fullmatch(key) for p in (GENE_HEADING, SAMPLE_HEADING, NEUTRAL_HEADING))


def names_an_id(heading: str) -> bool:
    """Whether a heading says that its column identifies something, as ``record_id`` does."""
    key = heading_key(heading)
    if ROW_NUMBER_HEADING.fullmatch(key):
        return False
    return bool(
        SAMPLE_HEADING.fullmatch(key)
        or re.search(r"(^|_)(id|identifier|name|barcode|accession|title)$", key)
        or re.fullmatch(r"(sample|patient|case|subject|specimen|record)_?(no|nr|num\w*|code)", key)
        or re.search(r"[a-z]I[Dd]$", heading)
    )


def names_a_gene(given: str) -> bool:
    """Whether this is surely a gene or probe. An alias or a bare number may well be a sample."""
    if given.isdigit():
        return False
    return bool(PROBE.fullmatch(given)) or read_id(given)[1] in REAL_GENES


def share_of_genes(ids: Sequence[str]) -> float:
    """The share of the ids that are surely genes or probes, judged from some hundreds of them."""
    spread = ids[:: max(1, len(ids) // 300)]
    return sum(map(names_a_gene, spread)) / max(1, len(spread))


def unusual_names(names: Sequence[str]) -> list[int]:
    """The positions of all but current symbols and serial names: few, even in a wide table."""
    symbols = known(Kind.SYMBOL)
    return [
        position
        for position, name in enumerate(names)
        if name.upper() not in symbols and not SERIAL_NAME.fullmatch(name)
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
        # MUT is an old symbol, which many annotations still have.
        if CLINICAL_WORDS.fullmatch(key) and key != "mut":
            return True
        in_words = any_words and (PHRASE.fullmatch(name) or (in_capitals and WORD.fullmatch(name)))
        clinical = any(map(CLINICAL_WORDS.fullmatch, key.split("_"))) or (
            in_words and not NOT_CLINICAL.search(name)
        )
        return bool(clinical) and read_id(name)[1] in (Kind.PLAIN, Kind.AMBIGUOUS)

    return [position for position in unusual if is_clinical(names[position])]
