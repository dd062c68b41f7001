"""crm.betting on bad input. The chapter on betting checks its values."""

import numpy as np
import pytest

from crm import betting
from crm.betting import lower_bound


@pytest.mark.parametrize("terms", [[], [-1], [np.nan], [np.inf], [[1, 2]], 1, "ab", None])
def test_bad_terms(terms):
    with pytest.raises(ValueError, match="terms"):
        lower_bound(terms, delta=0.05)


@pytest.mark.parametrize("delta", [0, 1, [0.1, 0.2]])
def test_bad_delta(delta):
    with pytest.raises(ValueError, match="delta"):
        lower_bound([1], delta=delta)


def test_extreme_terms_stay_on_the_safe_side_and_are_not_changed():
    terms = np.array([-0.0, 5e-324, 1e300] * 100)
    assert 0 < lower_bound(terms, delta=0.05) < 2.0**40 and terms[2] == 1e300


COUNTS = betting.histogram([0, 1, 1])


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: betting.histogram([1, -1]), "terms"),
        (lambda: betting.histogram([1, np.nan]), "terms"),
        (lambda: betting.histogram([1, 2], weights=[1]), "weights"),
        (lambda: betting.histogram([1, 2], weights=[1, -1]), "weights"),
        (lambda: betting.histogram([1, 2], apart=[True]), "apart"),
        (lambda: betting.mixed_histogram([[1, 2]], probabilities=[0.5]), "probabilities"),
        (lambda: betting.mixed_histogram([[1, 2]], probabilities=[[0.6, 0.6]]), "at most 1"),
        (lambda: betting.lower_mean([0, 1, 1], delta=0.05), "counts"),
        (lambda: betting.lower_mean(-COUNTS, delta=0.05), "counts"),
        (lambda: betting.lower_mean(COUNTS / 2, delta=0.05), "whole number of rows"),
        (lambda: betting.lower_mean(COUNTS, delta=0.05, kl=-1), "kl"),
        (lambda: betting.split_stake_bound([], delta=0.05), "shares"),
        (lambda: betting.split_stake_bound([betting.Score.of(COUNTS)] * 2, delta=0.05), "shares"),
        (
            lambda: betting.split_stake_bound(
                [betting.Score.of(COUNTS * k, share=0.5) for k in (1, 2)], delta=0.05
            ),
            "same rows",
        ),
    ],
)
def test_a_histogram_that_would_void_the_bound_is_refused(call, name):
    with pytest.raises(ValueError, match=name):
        call()


def test_the_knots_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        betting.KNOTS[0] = 1
