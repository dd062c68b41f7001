"""What a numeric column needs before it is scaled, so that a few odd cells cannot flatten it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr, ndtri

from crm._tool.names import Labels, respellings
from crm._validation import Bools, Floats, Indices, Matrix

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


NUMERIC_HINT = " If the column holds categories, learn with --categorical."
_LACKED = "that the policy's encoding lacks. The other features decide there."


@dataclass(frozen=True)
class FeatureEncoder:
    """For each numeric column its centre and scale, and for each other column its categories."""

    scales: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]
    # A policy from a file of version 1 has no shapes, and takes its numbers as they are.
    shapes: dict[str, Shape] = field(default_factory=dict)
    # These numeric columns hold times, and each is read in the spelling that it was learned with.
    times: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fitted(
        cls, values: dict[str, Floats], labels: dict[str, Labels], times: dict[str, str], on: Bools
    ) -> Self:
        shapes = {name: Shape.fitted(column[on]) for name, column in values.items()}
        return cls(
            {c: _centre_and_scale(shape.tamed(values[c][on])) for c, shape in shapes.items()},
            {c: sorted(x.names[i] for i in np.unique(x.indices[on])) for c, x in labels.items()},
            shapes,
            times,
        )

    @property
    def names(self) -> list[str]:
        return [*self.scales, *self.categories]

    @property
    def hints(self) -> dict[str, str]:
        """The columns to read as numbers, each with a hint for a bad cell."""
        return {name: NUMERIC_HINT for name in self.scales if name not in self.times}

    @property
    def _widths(self) -> dict[str, int]:
        numeric = {name: 1 + len(shape.codes) for name, shape in self.shapes.items()}
        categorical = {name: len(known) for name, known in self.categories.items()}
        return dict.fromkeys(self.scales, 1) | numeric | categorical

    @property
    def width(self) -> int:
        return 1 + sum(self._widths.values())

    @property
    def columns(self) -> dict[str, Indices]:
        """Where each feature lies in the contexts."""
        pairs = zip(self._widths.items(), np.cumsum([1, *self._widths.values()]), strict=False)
        return {name: start + np.arange(width) for (name, width), start in pairs}

    def contexts(self, n: int, values: dict[str, Floats], labels: dict[str, Labels]) -> Matrix:
        """What the encoder lacks is all zeros, so the other features decide."""
        scaled: list[NDArray[Any]] = [np.ones(n)]
        for name, (centre, scale) in self.scales.items():
            shape, column = self.shapes.get(name), values[name]
            tamed = shape.tamed(column) if shape else column
            with np.errstate(over="ignore"):
                scaled.append(np.where(np.isnan(tamed), 0, (tamed - centre) / scale))
            scaled += shape.indicators(column) if shape else []
        numeric = np.column_stack(scaled)
        if not self.categories:
            return numeric
        parts = [sparse.csr_array(numeric)]
        for name, known in self.categories.items():
            places = labels[name].positions_in(known)
            rows = np.flatnonzero(places >= 0)
            parts.append(
                sparse.csr_array((np.ones(len(rows)), (rows, places[rows])), (n, len(known)))
            )
        whole = sparse.hstack(parts, "csr")
        return whole.toarray() if self.width <= 4 * len(self.names) else whole

    def unknown(self, values: dict[str, Floats], labels: dict[str, Labels]) -> dict[str, int]:
        """The rows that have something which the encoder lacks, counted by what to say of them."""
        counts = {}
        for name, known in self.categories.items():
            text = f"column {name!r} has a category {_LACKED}"
            text = " ".join([text, *respellings(name, labels[name].names, known)])
            counts[text] = int(np.sum(labels[name].positions_in(known) < 0))
        for name in self.scales:
            if name not in self.shapes or None not in self.shapes[name].codes:
                text = f"column {name!r} has an empty cell, a case {_LACKED}"
                counts[text] = int(np.isnan(values[name]).sum())
        return counts


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    size = float(np.abs(values).max()) or 1.0
    spread = float(np.std(values / size))
    return float(np.mean(values / size)) * size, (spread if spread > 1e-14 else 1.0) * size


def unknown_warnings(counts: dict[str, int], n: int, least_share: float = 0) -> list[str]:
    return [
        f"In {count:,} of {n:,} rows, {text}"
        for text, count in counts.items()
        if count > least_share * n
    ]
