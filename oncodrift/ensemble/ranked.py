"""The normalisation of the classifiers whose papers start from values already normalised."""

from oncodrift.arrays import Values
from oncodrift.ensemble.median_ratio import FEWEST_GENES
from oncodrift.profiles.ranks import score_rows
from oncodrift.stats.gaps import without_gaps


def ranked(values: Values) -> tuple[Values, bool]:
    """Each profile's normal scores, with no gaps, and whether there were genes enough to rank."""
    ranks = values.shape[1] >= FEWEST_GENES
    return without_gaps(score_rows(values) if ranks else values), ranks
