"""Encode the numbers and categories of a table as the contexts that a policy takes."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr, ndtri

from crm._tool.names import Labels, respellings
from crm._validation import Bools, Floats, Indices, Matrix

NUMERIC_HINT = " If the column holds categories, learn with --categorical."
_UNKNOWN_ENDING = "that the policy's encoding lacks. The other features decide there."

# A value is far out beyond this many typical distances. For a normal column, that is 6.7 sigma.
_FAR = 10
# A column has a long tail if more than this share of its values is far out.
_LONG_TAIL_SHARE = 0.01
# These quantiles are evenly spaced in normal scores, so the tails keep their order too.
_KNOT_QUANTILES = ndtr(np.linspace(-4, 4, num=33))

_MOST_CODES = 5
# A value that is too rare to learn an indicator for is left to be clipped.
_LEAST_ROWS_OF_CODE = 3
_RAREST_CODE_ONE_IN = 1000
# A value's gap is compared with the gaps of this many values round it, its own among them.
_GAP_WINDOW = 11

# The difference of any two values within this size is finite.
_LARGEST = 1e300
# Below these shares of a column's size, a distance or a spread is only rounding.
_NEGLIGIBLE_DISTANCE = 1e-12
_NEGLIGIBLE_SPREAD = 1e-14
# Contexts with more columns than this for each feature are mostly zeros, and are kept sparse.
_DENSE_COLUMNS_PER_FEATURE = 4


@dataclass(frozen=True)
class NumericTransform:
    """What a numeric column needs before it is scaled, so that a few odd cells cannot flatten it.

    Values are clipped to the ``knots``, and mapped to their ``scores`` if there are any.
    Each of the ``codes`` has an indicator in place of a value. None stands for an empty cell.
    The names of these fields are keys in policy files.
    """

    knots: list[float]
    scores: list[float] | None
    codes: list[float | None]

    @classmethod
    def fitted(cls, values: Floats) -> Self:
        """An empty cell is NaN, and at least one cell must be filled."""
        is_empty = np.isnan(values)
        sentinels = _sentinels(values[~is_empty])
        codes: list[float | None] = list(sentinels)
        if is_empty.any():
            codes.insert(0, None)

        is_coded = is_empty | np.isin(values, sentinels)
        ordinary = values[~is_coded].clip(-_LARGEST, _LARGEST)
        median = float(np.median(ordinary))
        # Rows at the median are left out, or a rare flag or amount would have no spread at all.
        distances = np.abs(ordinary - median)
        distances = distances[distances > _NEGLIGIBLE_DISTANCE * abs(median)]
        if len(distances) > 0:
            typical_distance = float(np.median(distances))
        else:
            typical_distance = abs(median) or 1.0

        reach = _FAR * typical_distance
        has_long_tail = np.sum(distances > reach) > _LONG_TAIL_SHARE * len(distances)
        if has_long_tail:
            knots, scores = _normal_scores(ordinary)
            return cls(knots=knots, scores=scores, codes=codes)
        return cls(knots=[median - reach, median + reach], scores=None, codes=codes)

    def apply(self, values: Floats) -> Floats:
        """The clipped values or their scores, with NaN for an empty cell and for a code."""
        is_code = np.isin(values, np.array(self.codes, dtype=float))
        values = np.where(is_code, np.nan, values)
        if self.scores is None:
            return values.clip(self.knots[0], self.knots[-1])
        return np.interp(values, xp=self.knots, fp=self.scores)

    def indicators(self, values: Floats) -> list[Bools]:
        """For each code, the rows that have it."""
        return [np.isnan(values) if code is None else values == code for code in self.codes]


@dataclass(frozen=True)
class FeatureEncoder:
    """For each numeric column its centre and scale, and for each other column its categories.

    A context holds a constant, then each number with its indicators, and then the categories,
    one-hot. The names of these fields are keys in policy files.
    """

    scales: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]
    # A policy from a file of version 1 has no transforms, and takes its numbers as they are.
    shapes: dict[str, NumericTransform] = field(default_factory=dict)
    # These numeric columns hold times, and each is read in the spelling that it was learned with.
    times: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fitted(
        cls, values: dict[str, Floats], labels: dict[str, Labels], times: dict[str, str], on: Bools
    ) -> Self:
        """Fit to the numeric ``values`` and the ``labels``, in only the rows that ``on`` marks."""
        transforms = {}
        scales = {}
        for name, column in values.items():
            seen = column[on]
            transforms[name] = NumericTransform.fitted(seen)
            scales[name] = _centre_and_scale(transforms[name].apply(seen))
        categories = {}
        for name, (names, indices) in labels.items():
            categories[name] = sorted(names[index] for index in np.unique(indices[on]))
        return cls(scales=scales, categories=categories, shapes=transforms, times=times)

    @property
    def names(self) -> list[str]:
        return [*self.scales, *self.categories]

    @property
    def hints(self) -> dict[str, str]:
        """The columns to read as numbers, each with a hint for a bad cell."""
        return {name: NUMERIC_HINT for name in self.scales if name not in self.times}

    @property
    def width(self) -> int:
        """The number of columns in the contexts, the constant among them."""
        return 1 + sum(self._widths.values())

    @property
    def columns(self) -> dict[str, Indices]:
        """Where each feature lies in the contexts."""
        columns = {}
        # The constant comes first.
        start = 1
        for name, width in self._widths.items():
            columns[name] = np.arange(start, start + width)
            start += width
        return columns

    def contexts(self, n: int, values: dict[str, Floats], labels: dict[str, Labels]) -> Matrix:
        """Encode ``n`` rows. What the encoder lacks is all zeros, so the other features decide."""
        numeric = self._numeric_contexts(n, values)
        if not self.categories:
            return numeric
        parts = [sparse.csr_array(numeric)]
        for name, known in self.categories.items():
            parts.append(_one_hot(labels[name], known))
        contexts = sparse.hstack(parts, format="csr")
        if self.width <= _DENSE_COLUMNS_PER_FEATURE * len(self.names):
            return contexts.toarray()
        return contexts

    def unknown(self, values: dict[str, Floats], labels: dict[str, Labels]) -> dict[str, int]:
        """The rows that have something which the encoder lacks, counted by what to say of them."""
        counts = {}
        for name, known in self.categories.items():
            sentences = [f"column {name!r} has a category {_UNKNOWN_ENDING}"]
            sentences += respellings(name, labels=labels[name].names, known=known)
            is_unknown = labels[name].positions_in(known) < 0
            counts[" ".join(sentences)] = int(is_unknown.sum())
        for name in self.scales:
            knows_empty = name in self.shapes and None in self.shapes[name].codes
            if not knows_empty:
                sentence = f"column {name!r} has an empty cell, a case {_UNKNOWN_ENDING}"
                counts[sentence] = int(np.isnan(values[name]).sum())
        return counts

    @property
    def _widths(self) -> dict[str, int]:
        widths = dict.fromkeys(self.scales, 1)
        for name, transform in self.shapes.items():
            widths[name] = 1 + len(transform.codes)
        for name, known in self.categories.items():
            widths[name] = len(known)
        return widths

    def _numeric_contexts(self, n: int, values: dict[str, Floats]) -> Floats:
        columns: list[NDArray[Any]] = [np.ones(n)]
        for name, (centre, scale) in self.scales.items():
            column = values[name]
            indicators = []
            if name in self.shapes:
                indicators = self.shapes[name].indicators(column)
                column = self.shapes[name].apply(column)
            with np.errstate(over="ignore"):
                standardized = (column - centre) / scale
            columns.append(np.where(np.isnan(column), 0, standardized))
            columns += indicators
        return np.column_stack(columns)


def unknown_warnings(counts: dict[str, int], n: int, least_share: float = 0) -> list[str]:
    """Warn of each count from ``FeatureEncoder.unknown`` that exceeds this share of the rows."""
    return [
        f"In {count:,} of {n:,} rows, {text}"
        for text, count in counts.items()
        if count > least_share * n
    ]


def _sentinels(values: Floats) -> list[float]:
    """Values that recur far from any other, such as -9999, or the zeros among large amounts."""
    # Only learning needs this, and it would slow the start of every command.
    from scipy.ndimage import median_filter

    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.diff(distinct.clip(-_LARGEST, _LARGEST), prepend=-np.inf, append=np.inf)
    nearest_gaps = np.minimum(gaps[:-1], gaps[1:])
    # The values in a long tail are far apart too, but so are their neighbours.
    typical_gaps = median_filter(nearest_gaps, size=_GAP_WINDOW, mode="mirror")
    is_apart = nearest_gaps > _FAR * typical_gaps
    is_common = counts >= max(_LEAST_ROWS_OF_CODE, len(values) / _RAREST_CODE_ONE_IN)
    found = np.flatnonzero(is_apart & is_common)
    commonest_first = found[np.argsort(-counts[found], kind="stable")]
    return sorted(distinct[commonest_first[:_MOST_CODES]].tolist())


def _normal_scores(values: Floats) -> tuple[list[float], list[float]]:
    """Some of the values as knots, and for each the normal quantile at its rank."""
    ordered = np.sort(values)
    quantiles = np.quantile(ordered, _KNOT_QUANTILES, method="nearest")
    knots = np.unique([ordered[0], *quantiles, ordered[-1]])
    # Tied values share their middle rank, which also keeps the first and last scores finite.
    n_below = ordered.searchsorted(knots, side="left")
    n_up_to = ordered.searchsorted(knots, side="right")
    ranks = (n_below + n_up_to) / 2
    scores = ndtri(ranks / len(ordered))
    return knots.tolist(), scores.tolist()


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    """The mean and the standard deviation. A constant column is scaled by its size instead."""
    values = values[~np.isnan(values)]
    # The values are divided by the largest, because their squares could overflow.
    size = float(np.abs(values).max()) or 1.0
    relative = values / size
    centre = float(np.mean(relative)) * size
    spread = float(np.std(relative))
    if spread > _NEGLIGIBLE_SPREAD:
        return centre, spread * size
    return centre, size


def _one_hot(labels: Labels, known: list[str]) -> sparse.csr_array:
    """The (rows, known) matrix of each row's category. Any other category is all zeros."""
    positions = labels.positions_in(known)
    rows = np.flatnonzero(positions >= 0)
    columns = positions[rows]
    ones = np.ones(len(rows))
    return sparse.csr_array((ones, (rows, columns)), shape=(len(positions), len(known)))
