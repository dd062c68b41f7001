"""The two exact tests from which the audit is built. Both take arrays, and test each entry."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, logsumexp

from crm._validation import Bools

_BETS = 0.9 * 0.5 ** np.arange(18)


def mean_exceeds_zero(*, total: ArrayLike, squares: ArrayLike, alarm: float) -> Bools:
    """For terms of at least -1, from their sum and their sum of squares.

    Such a term x has ln(1 + b x) >= b x + (b + ln(1 - b)) x^2 for each bet b below 1. So these two
    sums bound the wealth of :prf:ref:`wealth-supermartingale` from below, and terms whose means are
    at most zero pass for positive with a chance of at most ``alarm``.
    """
    gains = np.multiply.outer(total, _BETS) + np.multiply.outer(squares, _BETS + np.log1p(-_BETS))
    return np.asarray(logsumexp(gains, axis=-1) - np.log(len(_BETS)) > -np.log(alarm))


def mean_weight_exceeds(
    limit: float, *, weights: ArrayLike, squares: ArrayLike, n: ArrayLike, alarm: float
) -> Bools:
    """From the sum of ``n`` weights, and their sum of squares."""
    scaled = np.divide(weights, limit)
    return mean_exceeds_zero(
        total=scaled - n, squares=np.divide(squares, limit**2) - 2 * scaled + n, alarm=alarm
    )


def count_is_implausible(
    count: ArrayLike, *, n: ArrayLike, least: ArrayLike, most: ArrayLike, alarm: float
) -> Bools:
    """Is a binomial count too low or too high for every probability between the two?"""
    hits = np.rint(count)
    misses = np.rint(n) - hits
    as_high = betainc(np.maximum(hits, 1), misses + 1, np.clip(most, 0, 1))
    as_low = betainc(np.maximum(misses, 1), hits + 1, 1 - np.clip(least, 0, 1))
    too_high = (hits > 0) & (as_high < alarm / 2)
    too_low = (misses > 0) & (as_low < alarm / 2)
    return np.asarray(too_high | too_low)
