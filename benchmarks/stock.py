"""RanBALL from scikit-learn's own parts."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.random_projection import SparseRandomProjection
from sklearn.svm import SVC

MEMBERS, DIMENSIONS = 30, 1200


def stock_member(svm: BaseEstimator, seed: int = 0) -> Pipeline:
    projection = SparseRandomProjection(DIMENSIONS, dense_output=True, random_state=seed)
    return make_pipeline(projection, svm)


def svc() -> SVC:
    return SVC(kernel="linear", probability=True, random_state=0)


class StockRanBALL(ClassifierMixin, BaseEstimator):
    def fit(self, values: np.ndarray, labels: np.ndarray) -> "StockRanBALL":
        projected = values.shape[1] > DIMENSIONS
        members = [stock_member(svc(), seed) for seed in range(MEMBERS)] if projected else [svc()]
        self.members_ = [member.fit(values, labels) for member in members]
        self.classes_ = np.unique(labels)
        return self

    def predict(self, values: np.ndarray) -> np.ndarray:
        return self.classes_[sum(m.predict_proba(values) for m in self.members_).argmax(axis=1)]
