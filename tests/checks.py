"""Assertions that several subjects share."""

import numpy as np
from scipy import stats


def assert_rejects_at_alpha(p_values, alpha=0.05):
    """Fail unless the share of p <= alpha is within the 99.9% binomial limits of alpha."""
    low, high = stats.binom.interval(0.999, len(p_values), alpha)
    assert low <= np.sum(np.asarray(p_values) <= alpha) <= high


def assert_plain_error(finished, *names):
    """Fail unless a command ended with one or two lines that hold these names, and no result."""
    assert finished.status == 2
    assert 1 <= len(finished.stderr.splitlines()) <= 2
    for name in names:
        assert name in finished.stderr
    assert not finished.folder.exists()


def correlated_noise(rng, n_rows, n_features):
    """Features that take half their variance from ten shared factors."""
    loadings = rng.standard_normal((10, n_features)) / np.sqrt(10)
    return rng.standard_normal((n_rows, n_features)) + rng.standard_normal((n_rows, 10)) @ loadings
