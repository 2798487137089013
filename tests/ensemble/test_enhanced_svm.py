import numpy as np

from oncodrift.ensemble.enhanced_svm.estimator import enhanced_ranking
from tests.planted import planted


def test_each_class_takes_its_turn_in_the_ranking():
    logs, codes, truth = planted([80, 40, 20], markers=5)
    logs += 3 * truth[0] * (codes == 0)[:, None]
    owners = np.abs(truth).argmax(axis=0)[enhanced_ranking(logs, codes)[:15]]
    assert (np.sort(owners.reshape(5, 3)) == [0, 1, 2]).all()


def test_a_gene_shared_by_two_classes_is_not_class_enhanced():
    logs, codes, _ = planted([40] * 4, markers=20)
    logs[codes < 2, 200] += 6
    assert 200 not in enhanced_ranking(logs, codes)
