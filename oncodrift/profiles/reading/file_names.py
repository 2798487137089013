"""The names of cohorts and samples, from those of their files."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

EXTENSIONS = re.compile(
    r"(_series_matrix)?(\.(gz|bgz|csv|tsv|txt|tab|tabular|sf|gct|rcc|parquet|pq|xls[xm]?|ods|h5ad"
    r"|[bs]am|cram)){1,3}$",
    re.I,
)
TOOL_ENDINGS = re.compile(
    r"([._-]?(ReadsPerGene\.out|Aligned(\.\w+){0,3}\.out|rna_seq\.augmented_star_gene_counts)"
    r"|[._](sorted|(rsem\.)?(genes|isoforms)\.(normalized_)?results|htseq|counts?|featurecounts"
    r"|quant(\.genes)?|gene[._]abund(ances?)?)|[._]?((genes|isoforms)\.)?fpkm_tracking"
    r"|[._]?t_data\.ctab){1,4}$",
    re.I,
)
OTHER_ENDING = re.compile(r"\.[A-Za-z]\w*")
# Tools that write one folder for each sample give every file the same name.
NAMELESS = re.compile(
    r"|quant(\.genes)?|abundance|gene_abund(ances?)?|accepted_hits|expression", re.I
)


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
    return (folders[-1] if folders and NAMELESS.fullmatch(name) else name) or file


def sample_names(paths: Sequence[str]) -> list[str]:
    """Where the files' names repeat, their folders name the samples."""
    names = list(map(sample_name, paths))
    endings = {PurePosixPath(name).suffix for name in names}
    if (
        len(set(names)) > 1
        and len(endings) == 1
        and OTHER_ENDING.fullmatch(ending := endings.pop())
    ):
        untouched = all(path.removesuffix(".gz").endswith(ending) for path in paths)
        names = [name.removesuffix(ending) for name in names] if untouched else names
    folders = [PurePosixPath(path).parent.name for path in paths]
    return folders if len(set(names)) < len(set(folders)) == len(paths) else names
