"""The betting bound, on which every interval and certificate of the package rests.

The bound needs only a histogram of the scores: an array with one count for each of ``KNOTS``. The
histograms of two parts of a log add, so a log of any length can be read in one pass.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Bools, Floats

__all__ = [
    "KNOTS",
    "Score",
    "histogram",
    "log_wealth",
    "lower_bound",
    "lower_mean",
    "mixed_histogram",
    "split_stake_bound",
]

_KNOTS_PER_DOUBLING = 64
_LOWEST_POWER = -30
_HIGHEST_POWER = 40
_POWERS = np.arange(_LOWEST_POWER, _HIGHEST_POWER + 1)[:, None]
_FRACTIONS = 1 + np.arange(_KNOTS_PER_DOUBLING) / _KNOTS_PER_DOUBLING
_CEILING = 2.0**_HIGHEST_POWER
# The knots are moved down by this much, so that the first is zero.
_OFFSET = 2.0**_LOWEST_POWER

#: The knots of :prf:ref:`betting-histogram`. Each doubling has 64, from 0 to about :math:`2^{41}`.
KNOTS = np.ldexp(_FRACTIONS, _POWERS).ravel() - _OFFSET
KNOTS.flags.writeable = False

# A float's exponent and the first six of the 52 bits of its fraction number the knot below it. The
# spare bits measure how far it lies toward the next knot.
_SPARE_BITS = 52 - 6
_SPARE_MASK = 2**_SPARE_BITS - 1
_SPARE_UNIT = 2.0**-_SPARE_BITS
_FIRST_KNOT = int(np.float64(_OFFSET).view(np.int64)) >> _SPARE_BITS

# The stake is spread over a grid of bets, most of it near the best bet for a variance of 1/2.
_GRID = np.arange(-40, 61)
_STAKES = 1 / (16 + _GRID**2) / np.sum(1 / (16 + _GRID**2))
# Bets that must not change as a log grows are those for a log of this length.
_ANYTIME_ROWS = 100_000
_HALVINGS = 70
_SAFE_SIDE = 1 - 1e-10


def lower_bound(terms: ArrayLike, *, delta: float) -> float:
    """With probability ``1 - delta``, the terms' mean is at least this: :prf:ref:`betting-bound`.

    The terms must be non-negative, and their number fixed in advance. They need no upper limit.
    If they depend on each other, the bound is on the average of their means given the earlier
    terms. It is tightest for terms whose standard deviation is about 1.

    >>> round(crm.betting.lower_bound([0, 1] * 500, delta=0.05), 3)
    0.452
    """
    (values,) = validate.columns(terms=validate.within("terms", terms, "[0, inf)"))
    return lower_mean(histogram(values), delta=delta)


def histogram(
    terms: ArrayLike, *, weights: ArrayLike | None = None, apart: Bools | None = None
) -> Floats:
    """The counts of :prf:ref:`betting-histogram`, one for each of ``KNOTS``.

    Each term is split between the knots on either side of it, in the shares that keep its mean.

    Args:
        terms: Non-negative numbers, one for each row.
        weights: How much each term counts, if not once.
        apart: A Boolean for each term. The result is then a pair of histograms, of which the
            second holds the terms that are marked.

    >>> counts = crm.betting.histogram([0, 0.3, 2.7])
    >>> print(counts.sum(), (counts @ crm.betting.KNOTS).round(9))
    3.0 3.0
    """
    terms = validate.within("terms", terms, "[0, inf]")
    validate.one_per_row(terms=terms, weights=weights, apart=apart)
    shifted = np.minimum(terms, _CEILING)
    shifted += _OFFSET
    # Working in place makes a pass over a large log markedly faster.
    knot_below = shifted.view(np.int64)
    spare = (knot_below & _SPARE_MASK).astype(float)
    knot_below >>= _SPARE_BITS
    knot_below -= _FIRST_KNOT

    shape: tuple[int, ...] = (len(KNOTS),)
    if apart is not None:
        shape = (2, len(KNOTS))
        knot_below += np.asarray(apart, dtype=bool) * np.int16(len(KNOTS))
    if weights is not None:
        weights = validate.within("weights", weights, "[0, inf)")
        spare *= weights

    size = math.prod(shape)
    moved_up = _SPARE_UNIT * np.bincount(knot_below, weights=spare, minlength=size)
    counts: Floats = np.bincount(knot_below, weights=weights, minlength=size) - moved_up
    counts[1:] += moved_up[:-1]
    return counts.reshape(shape)


def mixed_histogram(terms: ArrayLike, *, probabilities: ArrayLike) -> Floats:
    """The histogram for a posterior, as :prf:ref:`log-smoothing` needs it.

    Both arguments are (rows, actions) matrices, or have only the logged action's entry in each row.
    Each term counts by the posterior's probability of its action, and whatever probability a row
    has left over counts at zero.

    >>> counts = crm.betting.mixed_histogram([[1, 2]], probabilities=[[0.25, 0.5]])
    >>> print(counts[0], counts.sum())
    0.25 1.0
    """
    terms = np.atleast_1d(validate.numbers("terms", terms))
    probabilities = validate.row_shares("probabilities", probabilities, shape=terms.shape)
    counts = histogram(terms.ravel(), weights=probabilities.ravel())
    counts[0] += len(terms) - probabilities.sum()
    return counts


def lower_mean(counts: ArrayLike, *, delta: float, kl: float = 0) -> float:
    """The betting bound from a histogram: :prf:ref:`betting-histogram`.

    For a :func:`mixed_histogram`, ``kl`` is the posterior's divergence from its prior:
    :prf:ref:`log-smoothing`.

    >>> counts = crm.betting.histogram([0] * 500) + crm.betting.histogram([1] * 500)
    >>> round(crm.betting.lower_mean(counts, delta=0.05), 3)
    0.452
    """
    return split_stake_bound([Score.of(counts)], delta=delta, kl=kl)


class Score(NamedTuple):
    """One of the scores of :prf:ref:`several-scores`, over all the rows of a log.

    Args:
        values: The non-negative values that it takes.
        counts: How many rows have each value.
        shift: Its mean is at most the quantity to be bounded plus this.
        share: Its share of the stake.
    """

    values: Floats
    counts: Floats
    shift: float
    share: float

    @classmethod
    def of(cls, counts: ArrayLike, *, shift: float = 0, share: float = 1) -> Self:
        """From a histogram of the score."""
        counts = validate.counts("counts", counts, shape=KNOTS.shape)
        seen = counts > 0
        return cls(values=KNOTS[seen], counts=counts[seen], shift=shift, share=share)

    @classmethod
    def of_signed(cls, counts: ArrayLike, *, depth: float, excess: float, share: float) -> Self:
        """From the histograms of a term's positive values and of the sizes of its negative ones.

        The term must be at least ``-depth``, and its mean at most the quantity plus ``excess``.
        """
        counts = validate.counts("counts", counts, shape=(2, len(KNOTS)))
        # The depth is rounded up to a knot, so that no term is split with a knot beyond it.
        added = KNOTS[np.searchsorted(KNOTS, depth)]
        values = np.maximum(added + np.array([KNOTS, -KNOTS]), 0)
        seen = counts > 0
        shift = float(added + excess)
        return cls(values=values[seen], counts=counts[seen], shift=shift, share=share)

    @property
    def mean(self) -> float:
        """The average of the score."""
        return float(self.counts @ self.values / self.counts.sum())


def log_wealth(
    scores: Sequence[Score], *, delta: float, anytime: bool = False
) -> Callable[[float], float]:
    r"""The function :math:`m \mapsto \ln W^*(m)` of :prf:ref:`several-scores`.

    The bets are chosen for ``delta`` and for the number of rows. With ``anytime`` they are the
    same for every number of rows, as :prf:ref:`anytime-interval` needs.

    >>> coins = crm.betting.Score.of(crm.betting.histogram([0, 1] * 500))
    >>> print(crm.betting.log_wealth([coins], delta=0.05)(0.4).round(1))
    17.5
    """
    delta = validate.scalar("delta", delta, "(0, 1)")
    n = _rows_of(scores)
    if not n:
        raise ValueError("the scores must count at least one row")
    planned_rows = _ANYTIME_ROWS if anytime else n
    bets = 2 * np.sqrt(-np.log(delta) / planned_rows * 2.0**_GRID)

    def log_numerators(score: Score) -> Floats:
        won = np.log1p(np.outer(bets, score.values)) @ score.counts
        return np.asarray(np.log(score.share * _STAKES) + won)

    numerators = np.array([log_numerators(score) for score in scores])
    shifts = np.array([[score.shift] for score in scores])

    def against(claim: float) -> float:
        denominators = n * np.log1p(bets * (claim + shifts))
        total: float = np.logaddexp.reduce(numerators - denominators, axis=None)
        return total

    return against


def split_stake_bound(
    scores: Sequence[Score], *, delta: float, kl: float = 0, anytime: bool = False
) -> float:
    r"""The bound :math:`\mathcal B_\delta^*` of :prf:ref:`several-scores`.

    It is the least claim against which the wealth is at most :math:`e^{\mathrm{KL}}/\delta`,
    rounded down. The scores must come from the same rows, and their shares must sum to 1.

    >>> coins = np.array([0, 1] * 500)
    >>> plain = crm.betting.Score.of(crm.betting.histogram(coins), share=0.5)
    >>> raised = crm.betting.Score.of(crm.betting.histogram(coins + 1), shift=1, share=0.5)
    >>> round(crm.betting.split_stake_bound([plain, raised], delta=0.05), 3)
    0.453
    """
    delta = validate.scalar("delta", delta, "(0, 1)")
    kl = validate.scalar("kl", kl, "[0, inf]")
    n = _rows_of(scores)
    least = -min(score.shift for score in scores)
    if not n:
        return least
    wealth = log_wealth(scores, delta=delta, anytime=anytime)
    threshold = kl - np.log(delta)
    low = least
    high = max(score.mean - score.shift for score in scores)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if wealth(middle) > threshold:
            low = middle
        else:
            high = middle
    return least + (low - least) * _SAFE_SIDE


def _rows_of(scores: Sequence[Score]) -> int:
    """The number of rows, once the scores are found to make up one stake on one log."""
    validate.shares("the scores' shares", [score.share for score in scores])
    return validate.common_count("the scores", [score.counts.sum() for score in scores])
