import numpy as np
from scipy.stats import false_discovery_control, norm

from oncodrift.stats.significance import false_discovery_rates, normal_cdf, two_sided_p


def test_false_discovery_rates_agree_with_scipy_and_skip_untested_genes():
    p = np.random.default_rng(0).random(60) ** 3
    rates = false_discovery_rates(np.append(np.nan, p))
    np.testing.assert_allclose(rates, np.append(np.nan, false_discovery_control(p)))


def test_genes_picked_from_many_are_adjusted_for_all_of_them():
    p = np.array([1e-4, 0.002, 0.3])
    expected = false_discovery_control(np.append(p, np.ones(97)))[:3]
    np.testing.assert_allclose(false_discovery_rates(p, searched=100), expected)


def test_normal_tails_agree_with_scipy_far_out():
    z = np.linspace(-30, 8, 60).reshape(6, 10)
    np.testing.assert_allclose(normal_cdf(z), norm.cdf(z), rtol=1e-12)
    np.testing.assert_allclose(two_sided_p(z), 2 * norm.sf(np.abs(z)), rtol=1e-12)
