"""The betting bound, written out from the book's formulas. It shares no code with ``crm``.

The chapters use it to rebuild the bounds that the package reports.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq

Array = NDArray[np.float64]

# There are 64 knots to each doubling, moved down so that the first is zero.
KNOTS = np.array([2.0**i * (1 + j / 64) for i in range(-30, 41) for j in range(64)]) - 2.0**-30


def bet_grid(n: int, delta: float) -> tuple[Array, Array]:
    """The 101 bets for n rows, and their stakes."""
    k = np.arange(-40, 61)
    stakes = 1 / (16 + k**2)
    return 2 * np.sqrt(2.0**k * np.log(1 / delta) / n), stakes / stakes.sum()


def exact_bound(z: ArrayLike, delta: float, kl: float = 0, probabilities: Any = 1.0) -> float:
    """The claim at which the wealth equals exp(kl) / delta, or 0 if it is lower at every claim.

    ``z`` has one score for each row. With ``probabilities``, it has one for each row and action.
    """
    scores = np.asarray(z, dtype=float)
    return _root(scores, np.broadcast_to(probabilities, scores.shape), len(scores), delta, kl)


def rebuilt_bound(z: ArrayLike, delta: float, kl: float = 0, probabilities: Any = 1.0) -> float:
    """The same with the package's two precautions: the histogram, and a factor for rounding."""
    knots, shares = _split(z)
    return (1 - 1e-10) * _root(knots, shares * probabilities, len(knots[0]), delta, kl)


def rebuilt_mixture(
    scores: Sequence[tuple[Array, float, float]],
    terms: Sequence[tuple[Array, float, float, float]],
    delta: float,
    rows: int | None = None,
) -> float:
    """The bound from a stake that is split, with the package's precautions.

    Each of the ``scores`` comes with its shift and its stake. Each of the ``terms`` comes with how
    far below zero it can lie, how far its mean may exceed the claim, and its stake. The bets are
    those for a log of ``rows`` rows, or by default for this one.
    """
    games = [(*_split(z), shift, stake) for z, shift, stake in scores]
    for term, depth, excess, stake in terms:
        (sizes, shares), shift = _split(np.abs(term)), KNOTS[KNOTS >= depth][0]
        games.append((np.maximum(shift + np.sign(term) * sizes, 0), shares, shift + excess, stake))
    n, start = len(scores[0][0]), -min(game[2] for game in games)
    bets, stakes = bet_grid(rows or n, delta)
    winnings = [_winnings(knots, shares, bets) for knots, shares, _, _ in games]

    def surplus(claim: float) -> float:
        each_bet = [
            np.log(stake * stakes) + won - n * np.log1p(bets * (claim + shift))
            for won, (_, _, shift, stake) in zip(winnings, games, strict=True)
        ]
        return float(np.logaddexp.reduce(np.ravel(each_bet)) + np.log(delta))

    root = brentq(surplus, start, 1e3, xtol=1e-15) if surplus(start) > 0 else start
    return float(start + (1 - 1e-10) * (root - start))


def _split(z: ArrayLike) -> tuple[Array, Array]:
    """The knots on either side of each score, and the share of the score that each one gets."""
    scores = np.minimum(np.asarray(z, dtype=float), 2.0**40)
    above = np.searchsorted(KNOTS, scores, side="right")
    left, right = KNOTS[above - 1], KNOTS[above]
    share = (scores - left) / (right - left)
    return np.array([left, right]), np.array([1 - share, share])


def _winnings(scores: Array, shares: Array, bets: Array) -> Array:
    values, position = np.unique(scores.ravel(), return_inverse=True)
    return np.asarray(np.log1p(np.outer(bets, values)) @ np.bincount(position, shares.ravel()))


def _root(scores: Array, shares: Array, n: int, delta: float, kl: float) -> float:
    bets, stakes = bet_grid(n, delta)
    winnings = _winnings(scores, shares, bets)

    def excess(claim: float) -> float:
        each_bet = np.log(stakes) + winnings - n * np.log1p(bets * claim)
        return float(np.logaddexp.reduce(each_bet) - kl + np.log(delta))

    return float(brentq(excess, 0, scores.max(), xtol=1e-30, maxiter=500)) if excess(0) > 0 else 0.0
