import numpy as np

from oncodrift.engine.forgetting import forget_changed_genes


def test_only_changed_genes_of_subtypes_seen_since_are_forgotten():
    codes = np.concatenate([np.arange(300) % 3, np.arange(60) % 2])
    features = np.random.default_rng(0).normal(size=(360, 200)).astype(np.float32)
    features[:300, 0] += 4 * (codes[:300] == 0)
    features[300:, 1] += 4 * (codes[300:] == 1)
    before = features.copy()
    forget_changed_genes(features, codes, 300, np.ones(200, bool))
    assert np.flatnonzero((features != before).any(axis=0)).tolist() == [0, 1]
    assert abs(features[codes == 0, 0].mean()) < 0.5
    assert features[codes == 1, 1].mean() > 3.5
    assert (features[codes == 2] == before[codes == 2]).all()
