"""The second step: what the rows and columns of a ``Grid`` mean, as a ``Matrix``.

A new format is a function from a grid to a matrix, or to None if the grid is not of that format.
It goes into the chain in ``interpret``.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from oncodrift.profiles.reading.formats.archives import archive_matrix
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.formats.pipelines import pipeline_matrix
from oncodrift.profiles.reading.formats.plain import plain_matrix
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.numbers import to_number


def interpret(grid: Grid, name: str, options: ReadOptions, listed: Collection[str]) -> Matrix:
    """``name`` is the sample's, if the table has one sample and does not name it."""
    matrix = (
        archive_matrix(grid)
        or pipeline_matrix(grid, name, options)
        or plain_matrix(grid, name, options, listed)
    )
    if matrix.genes_in == "rows" and (cells := grid.text_under("length", "gene_length")):
        lengths = np.array([to_number(cell, ".") for cell in cells], np.float32)
        return replace(matrix, lengths=np.where(lengths > 0, lengths, np.float32(np.nan)))
    return matrix
