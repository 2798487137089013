"""What the heading of a column says about it: that it holds ids, row numbers or annotation."""

import re
from collections.abc import Sequence

from oncodrift.profiles.genes import Kind, read_id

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
    r"|transcript_length_\w+|(study|project|cohort|dataset)(_?(id|name))?|entrez\w*"
    r"|label|source|time|event|run|date|subtype|class|batch|age|os_months"
)
PROBE = re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|[NX][MR]_\d+(\.\d+)?", re.I)
LONGEST_HEADING = 300
REAL_GENES = (Kind.SYMBOL, Kind.ENSEMBL, Kind.ENTREZ)


def heading_key(heading: str) -> str:
    """``Sample ID``, ``sample.id`` and ``sample_id`` are one heading."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def heading_words(heading: str) -> str:
    """Like ``heading_key``, but ``DaysToDeath`` is ``days_to_death`` too."""
    return heading_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", heading))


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
