import math

import numpy as np
from river.tree import HoeffdingAdaptiveTreeClassifier
from river.tree.splitter import GaussianSplitter

from oncodrift.ensemble.trees.member import Member
from oncodrift.ensemble.vote import best_members, earned_weight


class FlooredSplitter(GaussianSplitter):
    """The members' densities, for river's own leaves to use."""

    def cond_log_proba(self, att_val, target_val):
        mean, variance = 0, 1
        if seen := self._att_dist_per_class.get(target_val):
            mean, count = seen.mu, seen.n_samples
            variance = max((seen.sigma**2 * (count - 1) + 1) / count, 0.01)
        return -(math.log(variance) + (att_val - mean) ** 2 / variance) / 2


def stock_tree():
    return HoeffdingAdaptiveTreeClassifier(
        grace_period=100, delta=1e-5, leaf_prediction="nb", nb_threshold=10,
        splitter=FlooredSplitter(), seed=0,
    )  # fmt: skip


def member(genes=4):
    unit = {"centre": np.zeros(genes), "scale": np.ones(genes)}
    return Member(number=1, born=0, seed=0, genes=np.arange(genes), **unit)


def two_classes(rng, count):
    labels = rng.integers(2, size=count)
    return np.float32(rng.normal(size=(count, 4)) + 2 * labels[:, None] - 1), labels.tolist()


def test_one_sample_of_a_rare_class_does_not_take_the_tree_over():
    rng, tree = np.random.default_rng(0), member()
    for features, label in zip(*two_classes(rng, 80), strict=True):
        tree.learn(features, label)
    tree.learn(np.float32([3, -3, 3, -3]), 2)
    values, labels = two_classes(rng, 200)
    assert np.mean(tree.predictor(3).probabilities(values).argmax(axis=1) == labels) > 0.9


def test_the_arrays_predict_what_river_does_through_splits_and_alternate_subtrees():
    rng, tree, shapes = np.random.default_rng(1), member(), set()
    stock = stock_tree()
    for step in range(4000):
        features = rng.normal(size=4).round(3).astype(np.float32)
        label = int(features[0] > 0) + int(features[0] > 0 and features[1] > 0.5)
        tree.learn(features, label if step < 2500 else int(features[2] > 0))
        stock.learn_one(dict(enumerate(tree.rows[-1])), tree.labels[-1])
        if step % 40 == 5:
            probes, arrays = rng.normal(size=(5, 4)).astype(np.float32), tree.predictor(3)
            river = [stock.predict_proba_one(dict(enumerate(p))) for p in probes.tolist()]
            expected = [[chances.get(code, 0) for code in range(3)] for chances in river]
            np.testing.assert_allclose(arrays.probabilities(probes), expected, atol=1e-9)
            shapes.add(len(arrays.weights))
    assert max(shapes) > 3
    assert tree._tree.n_alternate_trees == stock.n_alternate_trees > 0


def test_a_leaf_that_finds_no_split_starts_its_densities_again_as_in_river():
    tree, stock = member(genes=1), stock_tree()
    for step in range(400):
        tree.learn(np.float32([3]), label := int(step == 150))
        stock.learn_one({0: 3.0}, label)
    assert 1 not in stock._root.splitters[0]._att_dist_per_class
    expected = [stock.predict_proba_one({0: 2.5})[code] for code in (0, 1)]
    np.testing.assert_allclose(tree.predictor(2).probabilities(np.float32([[2.5]]))[0], expected)


def test_a_member_earns_weight_only_by_beating_the_knowledge_base():
    rng, leader, follower = np.random.default_rng(2), member(), member()
    for features, label in zip(*two_classes(rng, 60), strict=True):
        leader.learn(features, label, rival_hit=bool(rng.random() < 0.5))
        follower.learn(rng.permutation(features) * 0, label, rival_hit=True)
    assert earned_weight(leader) > 1
    assert earned_weight(follower) == 0
    assert best_members([follower, leader], 1) == [leader]


def test_rows_that_waited_give_the_tree_and_the_record_of_rows_learned_at_once():
    values, labels = two_classes(np.random.default_rng(0), 300)
    prompt, late = member(), member()
    for position, (features, label) in enumerate(zip(values, labels, strict=True)):
        prompt.learn(features, label, position)
        late.add(features, label, position)
        if position == 200:
            prompt.correct(7, None), late.correct(7, None)
    assert late.learned < len(late.rows)
    assert late.accuracy == prompt.accuracy
    votes = [tree.predictor(2).probabilities(values) for tree in (prompt, late)]
    np.testing.assert_array_equal(*votes)
