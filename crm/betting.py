"""The betting bound, on which every interval and certificate of the package rests."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Bools, Floats

__all__ = ["lower_bound"]


def lower_bound(terms: ArrayLike, *, delta: float) -> float:
    """With probability ``1 - delta``, the terms' mean is at least this: :prf:ref:`betting-bound`.

    The terms must be non-negative, and their number fixed in advance. They need no upper limit.
    If they depend on each other, the bound is on the average of their means given the earlier
    terms. It is tightest for terms whose standard deviation is about 1.

    >>> round(crm.betting.lower_bound([0, 1] * 500, delta=0.05), 3)
    0.452
    """
    (values,) = validate.columns(terms=validate.within("terms", terms, "[0, inf)"))
    if values.ndim != 1:
        raise ValueError(f"terms must have one value per row; got shape {values.shape}")
    return lower_mean(histogram(values), validate.scalar("delta", delta, "(0, 1)"))


# There are 64 knots to each doubling. They are moved down a little, so that the first is zero.
_PER_OCTAVE, _LOWEST, _HIGHEST = 64, -30, 40
_OFFSET, _CEILING = 2.0**_LOWEST, 2.0**_HIGHEST
_OCTAVES = np.arange(_LOWEST, _HIGHEST + 1)[:, None]
KNOTS = np.ldexp(1 + np.arange(_PER_OCTAVE) / _PER_OCTAVE, _OCTAVES).ravel() - _OFFSET
_SPARE_BITS = 52 - 6
_SPARE_MASK, _SPARE_UNIT = 2**_SPARE_BITS - 1, 2.0**-_SPARE_BITS
_FIRST_KNOT = int(np.float64(_OFFSET).view(np.int64)) >> _SPARE_BITS

# The stake is spread over a grid of bets, most of it near the best bet for a variance of 1/2.
_RUNGS = np.arange(-40, 61)
_STAKES = 1 / (16 + _RUNGS**2) / np.sum(1 / (16 + _RUNGS**2))
# Bets that must not change as a log grows are those for a log of this length.
_ANYTIME_ROWS = 100_000
_HALVINGS = 70
_SAFE_SIDE = 1 - 1e-10


def histogram(terms: Floats, weights: Floats | None = None, apart: Bools | None = None) -> Floats:
    """Split each term between the knots on either side of it, in the shares that keep its mean.

    With ``apart`` there are two histograms, and the second holds the terms that it marks.
    """
    # A float's leading bits, its exponent and six of its fraction, number the knot below it. The
    # remaining bits measure how far it lies toward the next knot.
    shifted = np.minimum(terms, _CEILING, dtype=np.float64)
    shifted += _OFFSET
    bits = shifted.view(np.int64)
    spare = (bits & _SPARE_MASK).astype(float)
    # Working in place makes a pass over a large log markedly faster.
    bits >>= _SPARE_BITS
    bits -= _FIRST_KNOT
    shape = (len(KNOTS),) if apart is None else (2, len(KNOTS))
    if apart is not None:
        bits += apart * np.int16(len(KNOTS))
    spare, size = spare if weights is None else spare * weights, math.prod(shape)
    moved = _SPARE_UNIT * np.bincount(bits, spare, size)
    counts: Floats = np.bincount(bits, weights, size) - moved
    counts[1:] += moved[:-1]
    return counts.reshape(shape)


def mixed_histogram(terms: Floats, probabilities: Floats) -> Floats:
    """Count each row's terms by their probabilities. Any probability left over counts at zero."""
    counts = histogram(terms.ravel(), probabilities.ravel())
    counts[0] += len(terms) - probabilities.sum()
    return counts


class Game(NamedTuple):
    """A share of the stake, on non-negative terms whose mean is at most the claim plus a shift."""

    terms: Floats
    counts: Floats
    shift: float
    stake: float

    @classmethod
    def of(cls, counts: Floats, shift: float = 0, stake: float = 1) -> Self:
        return cls(KNOTS[counts > 0], counts[counts > 0], shift, stake)

    @classmethod
    def of_signed(cls, counts: Floats, depth: float, excess: float, stake: float) -> Self:
        """For terms of at least ``-depth``, whose mean is at most the claim plus ``excess``."""
        # The shift is a knot, so that no term is split with a knot that lies below it.
        shift = KNOTS[np.searchsorted(KNOTS, depth)]
        terms = np.maximum(shift + np.array([KNOTS, -KNOTS]), 0)
        return cls(terms[counts > 0], counts[counts > 0], float(shift + excess), stake)

    @property
    def mean(self) -> float:
        return float(self.counts @ self.terms / self.counts.sum())


def log_wealth(games: Sequence[Game], delta: float, anytime: bool) -> Callable[[float], float]:
    """The logarithm of what the games win together, as a function of the claim."""
    n = round(games[0].counts.sum())
    bets = 2 * np.sqrt(-np.log(delta) / (_ANYTIME_ROWS if anytime else n) * 2.0**_RUNGS)
    winnings = np.array(
        [np.log(g.stake * _STAKES) + np.log1p(np.outer(bets, g.terms)) @ g.counts for g in games]
    )
    shifts = np.array([[game.shift] for game in games])
    return lambda claim: np.logaddexp.reduce(winnings - n * np.log1p(bets * (claim + shifts)), None)


def least_claim(games: Sequence[Game], delta: float, kl: float = 0, anytime: bool = False) -> float:
    """The greatest claim against which the games would have won exp(kl) / delta times the stake."""
    low = start = -min(game.shift for game in games)
    if not len(games[0].counts):
        return start
    wealth, high = log_wealth(games, delta, anytime), max(game.mean - game.shift for game in games)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if wealth(middle) > kl - np.log(delta) else (low, middle)
    return start + (low - start) * _SAFE_SIDE


def lower_mean(counts: Floats, delta: float, kl: float = 0) -> float:
    """The betting bound from one histogram."""
    return least_claim([Game.of(counts)], delta, kl)
