"""RanBALL as a scikit-learn estimator."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from sklearn.utils import check_random_state

from oncodrift.arrays import Ints, Values
from oncodrift.ensemble.estimator import LinearProfileClassifier, check_count, check_flag
from oncodrift.ensemble.predictor import Predictor
from oncodrift.ensemble.ranball.fit import Design, fit_ranball
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.ranks import score_rows
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.stats.gaps import without_gaps


class RanBALL(LinearProfileClassifier):
    """Linear SVMs on very sparse random projections, with their calibrated probabilities averaged.

    The defaults are the published method, which expects log expression. The stream's knowledge
    base is ``RanBALL(ranks=True, genes=2000)``, which takes any units.

    Parameters
    ----------
    members
        The number of projections, each with its own SVM.
    dimensions
        The size of a projection. None is made when there are no more genes than this.
    ranks
        Replace each profile by the normal scores of its genes' ranks.
    genes
        Keep this many genes, chosen and weighted by how much of their variance is between classes.
    copy
        If False, a fit may overwrite its ``X``, which saves that much memory.
    random_state
        The seed of the projections.

    Attributes
    ----------
    coef_
        Classes by genes: the members' mean log odds per unit, or per normal score with ``ranks``.

    Examples
    --------
    >>> import numpy as np
    >>> values = np.random.default_rng(0).normal(size=(40, 2000))
    >>> values[:20, :100] += 2
    >>> model = RanBALL(members=5).fit(values[::2], ["T-ALL"] * 10 + ["KMT2A"] * 10)
    >>> model.predict(values[[1, 39]]).tolist()
    ['T-ALL', 'KMT2A']
    >>> model.coef_.shape
    (1, 2000)
    """

    def __init__(
        self,
        *,
        members: int = 30,
        dimensions: int = 1200,
        ranks: bool = False,
        genes: int | None = None,
        copy: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.members = members
        self.dimensions = dimensions
        self.ranks = ranks
        self.genes = genes
        self.copy = copy
        self.random_state = random_state

    def _learn(self, values: Values, codes: Ints, samples: Sequence[Sample] | None) -> Predictor:
        design = Design(
            members=check_count("members", self.members),
            dimensions=check_count("dimensions", self.dimensions),
            genes=None if self.genes is None else check_count("genes", self.genes),
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )
        check_flag("ranks", self.ranks)
        check_flag("copy", self.copy)
        copy = self.copy or not values.flags.writeable
        if self.ranks:
            values = score_rows(values, copy=copy)
        values = without_gaps(values, copy=copy and not self.ranks)
        fitted = fit_ranball(values, codes, ClassMoments.fit(values, codes), design, calibrate=True)
        return replace(fitted, ranks=bool(self.ranks))
