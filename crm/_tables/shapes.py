"""What a numeric column needs before it is scaled, so that a few odd cells cannot flatten it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from crm._validation import Bools, Floats

# A value is far out beyond this many typical distances. For a normal column, that is 6.7 sigma.
_FAR = 10
_LONG_TAIL, _MOST_CODES = 0.01, 5
# These quantiles are evenly spaced in normal scores, so the tails keep their order too.
_SHARES = ndtr(np.linspace(-4, 4, 33))


@dataclass(frozen=True)
class Shape:
    """Values are clipped to the ``knots``, and mapped to their ``scores`` if there are any.

    Each of the ``codes`` has an indicator in place of a value. None stands for an empty cell.
    """

    knots: list[float]
    scores: list[float] | None
    codes: list[float | None]

    @classmethod
    def fitted(cls, values: Floats) -> Self:
        """An empty cell is NaN, and at least one cell must be filled."""
        empty = np.isnan(values)
        codes = _codes(values[~empty])
        # The difference of any two of these is finite.
        rest = values[~(empty | np.isin(values, codes))].clip(-1e300, 1e300)
        middle = float(np.median(rest))
        # Rows at the median are left out, or a rare flag or amount would have no spread at all.
        distances = np.abs(rest - middle)
        distances = distances[distances > 1e-12 * abs(middle)]
        reach = _FAR * float(np.median(distances) if len(distances) else abs(middle) or 1)
        shape = cls([middle - reach, middle + reach], None, [*[None] * bool(empty.any()), *codes])
        if np.sum(distances > reach) <= _LONG_TAIL * len(distances):
            return shape
        rest.sort()
        knots = np.unique([rest[0], *np.quantile(rest, _SHARES, method="nearest"), rest[-1]])
        ranks = (rest.searchsorted(knots, "left") + rest.searchsorted(knots, "right")) / 2
        return replace(shape, knots=knots.tolist(), scores=ndtri(ranks / len(rest)).tolist())

    def tamed(self, values: Floats) -> Floats:
        """NaN for an empty cell and for a code."""
        values = np.where(np.isin(values, np.array(self.codes, float)), np.nan, values)
        if self.scores is None:
            return values.clip(self.knots[0], self.knots[-1])
        return np.interp(values, self.knots, self.scores)

    def indicators(self, values: Floats) -> list[Bools]:
        return [np.isnan(values) if code is None else values == code for code in self.codes]


def _codes(values: Floats) -> list[float]:
    """Values that recur far from any other, such as -9999, or the zeros among large amounts."""
    # Only learning needs this, and it would slow the start of every command.
    from scipy.ndimage import median_filter

    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.diff(distinct.clip(-1e300, 1e300), prepend=-np.inf, append=np.inf)
    nearest = np.minimum(gaps[:-1], gaps[1:])
    # The values in a long tail are far apart too, but so are their neighbours.
    apart = nearest > _FAR * median_filter(nearest, size=11, mode="mirror")
    # A value that is too rare to learn an indicator for is left to be clipped.
    found = np.flatnonzero(apart & (counts >= max(3, len(values) / 1000)))
    return sorted(distinct[found[np.argsort(-counts[found], kind="stable")[:_MOST_CODES]]].tolist())
