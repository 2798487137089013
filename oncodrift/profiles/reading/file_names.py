"""The names of cohorts and samples, from those of their files."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

EXTENSIONS = re.compile(
    r"(_series_matrix)?(\.(gz|bgz|csv|tsv|txt|tab|sf|gct|parquet|pq|xls[xm]?|ods|h5ad|[bs]am|cram)){1,3}$",
    re.I,
)
TOOL_ENDINGS = re.compile(
    r"([._-]?(ReadsPerGene\.out|Aligned(\.\w+){0,3}\.out|rna_seq\.augmented_star_gene_counts)"
    r"|[._](sorted|(genes|isoforms)\.results|htseq|counts?|featurecounts|quant(\.genes)?)){1,4}$",
    re.I,
)
# Tools that write one folder for each sample give every file the same name.
NAMELESS = ("", "quant", "quant.genes", "abundance", "accepted_hits", "expression")


def cohort_name(path: Path) -> str:
    name = path.resolve().name if path.is_dir() else EXTENSIONS.sub("", path.name)
    return path.absolute().parent.name if name.lower() == "expression" else name


def sample_name(path: str) -> str:
    """The sample that a file stands for.

    >>> sample_name("/runs/S1.genes.results"), sample_name("/runs/S2/quant.sf")
    ('S1', 'S2')
    """
    *folders, file = re.split(r"[/\\]", path)
    name = TOOL_ENDINGS.sub("", EXTENSIONS.sub("", file))
    return (folders[-1] if folders and name.lower() in NAMELESS else name) or file


def sample_names(paths: Sequence[str]) -> list[str]:
    """Where the files' names repeat, their folders name the samples."""
    names = list(map(sample_name, paths))
    folders = [PurePosixPath(path).parent.name for path in paths]
    return folders if len(set(names)) < len(set(folders)) == len(paths) else names
