"""Encode the numbers and categories of a table as the contexts that a policy takes.

An encoding goes into the policy file, so it must tell nothing about one row. A value gets a name or
a weight of its own only if many rows share it, and a quantile is rounded until it could be that of
any of the rows near it.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr, ndtri

from crm._tool.names import Labels, lookalikes, respellings
from crm._validation import Bools, Floats, Indices, Matrix

NUMERIC_HINT = " If the column holds categories, learn with --categorical."
_UNKNOWN_ENDING = "that the policy's encoding lacks. The other features decide there."

# What fewer of the fitting rows have is rare, and is not stored.
_LEAST_ROWS = 10
# Learning warns of a column in which more than these shares of the rows are unknown, or rare.
_NOTABLE_UNKNOWN_SHARE = 0.1
_NOTABLE_RARE_SHARE = 0.5

# A value is far out beyond this many typical distances. For a normal column, that is 6.7 sigma.
_FAR = 10
# A column has a long tail if more than this share of its values is far out.
_LONG_TAIL_SHARE = 0.01
# These quantiles are evenly spaced in normal scores, so the tails keep their order too.
_KNOT_QUANTILES = ndtr(np.linspace(-4, 4, num=33))

_MOST_CODES = 5
# A value that is too rare to learn an indicator for is left to be clipped.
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
        if is_empty.sum() >= _LEAST_ROWS:
            codes.insert(0, None)

        is_coded = is_empty | np.isin(values, sentinels)
        ordinary = np.sort(values[~is_coded].clip(-_LARGEST, _LARGEST))
        median = float(np.median(ordinary))
        # Rows at the median are left out, or a rare flag or amount would have no spread at all.
        distances = np.abs(ordinary - median)
        distances = np.sort(distances[distances > _NEGLIGIBLE_DISTANCE * abs(median)])
        if len(distances) < _LEAST_ROWS:
            # The column's scale and its weight would be about these few rows, so it is held still.
            is_shared = np.sum(ordinary == median) >= _LEAST_ROWS
            constant = median if is_shared else 0.0
            return cls(knots=[constant, constant], scores=None, codes=codes)

        reach = _FAR * _rounded_at(distances, rank=len(distances) // 2)
        has_long_tail = np.sum(distances > reach) > _LONG_TAIL_SHARE * len(distances)
        if has_long_tail:
            knots, scores = _normal_scores(ordinary)
            return cls(knots=knots, scores=scores, codes=codes)
        middle = _rounded_at(ordinary, rank=len(ordinary) // 2)
        return cls(knots=[middle - reach, middle + reach], scores=None, codes=codes)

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
    # For a column with rare categories or rare empty cells, about what share of rows has them.
    rare_shares: dict[str, float] = field(default_factory=dict)
    # The policies in files of versions 1 and 2 were certified with exact spellings only.
    matches_spellings: bool = False

    @classmethod
    def fitted(
        cls,
        values: dict[str, Floats],
        labels: dict[str, Labels],
        times: dict[str, str],
        on: Bools,
        groups: Indices | None = None,
    ) -> Self:
        """Fit to the numeric ``values`` and the ``labels``, in only the rows that ``on`` marks.

        With each row's group, a category is rare unless many groups have it.
        """
        transforms = {}
        scales = {}
        rare_rows = {}
        for name, column in values.items():
            seen = column[on]
            transforms[name] = NumericTransform.fitted(seen)
            scales[name] = _centre_and_scale(transforms[name].apply(seen))
            if None not in transforms[name].codes:
                rare_rows[name] = int(np.isnan(seen).sum())

        categories = {}
        for name, (names, indices) in labels.items():
            counts = _category_counts(indices[on], None if groups is None else groups[on])
            is_common = counts >= _LEAST_ROWS
            categories[name] = sorted(names[index] for index in np.flatnonzero(is_common))
            rare_rows[name] = int(np.sum(~is_common[indices[on]]))

        rare_shares = {}
        for name, count in rare_rows.items():
            if count > 0:
                percent = math.ceil(100 * count / int(on.sum()))
                rare_shares[name] = percent / 100
        return cls(
            scales=scales,
            categories=categories,
            shapes=transforms,
            times=times,
            rare_shares=rare_shares,
            matches_spellings=True,
        )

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
            parts.append(_one_hot(self._positions(name, labels[name]), width=len(known)))
        contexts = sparse.hstack(parts, format="csr")
        if self.width <= _DENSE_COLUMNS_PER_FEATURE * len(self.names):
            return contexts.toarray()
        return contexts

    def unknown(
        self, values: dict[str, Floats], labels: dict[str, Labels], *, quotes_cells: bool = True
    ) -> dict[str, int]:
        """The rows that have something which the encoder lacks, counted by what to say of them.

        They do not count if there are about as many as had something rare when it was fitted.
        """
        counts = {}
        for name, known in self.categories.items():
            column = labels[name]
            is_unknown = self._positions(name, column) < 0
            count = self._count_if_unusual(name, is_unknown)
            sentences = [f"column {name!r} has a category {_UNKNOWN_ENDING}"]
            if quotes_cells and count > 0:
                strangers = [column.names[index] for index in np.unique(column.indices[is_unknown])]
                sentences += respellings(name, labels=strangers, known=known)
            counts[" ".join(sentences)] = count
        for name in self.scales:
            knows_empty = name in self.shapes and None in self.shapes[name].codes
            if not knows_empty:
                sentence = f"column {name!r} has an empty cell, a case {_UNKNOWN_ENDING}"
                counts[sentence] = self._count_if_unusual(name, np.isnan(values[name]))
        return counts

    def learning_warnings(
        self, n: int, values: dict[str, Floats], labels: dict[str, Labels]
    ) -> list[str]:
        """For the log of ``n`` rows. A certificate stores them, so they quote no rare category."""
        warnings = []
        for name, known in self.categories.items():
            warnings += lookalikes(known, what=f"In column {name!r}, the categories")
            if self.rare_shares.get(name, 0) > _NOTABLE_RARE_SHARE:
                warnings.append(
                    f"In most rows, column {name!r} has a category that is too rare to learn from. "
                    "The other features decide there."
                )
        unknown = self.unknown(values, labels, quotes_cells=False)
        return warnings + unknown_warnings(unknown, n, least_share=_NOTABLE_UNKNOWN_SHARE)

    def _positions(self, name: str, labels: Labels) -> Indices:
        """Each row's position among a column's categories, or -1."""
        known = self.categories[name]
        if self.matches_spellings:
            labels = Labels(names=_respelt(labels.names, known), indices=labels.indices)
        return labels.positions_in(known)

    def _count_if_unusual(self, name: str, is_unknown: Bools) -> int:
        expected = self.rare_shares.get(name, 0) * len(is_unknown)
        # The share is itself an estimate, so allow twice as many, and three standard deviations.
        usual = math.ceil(2 * expected + 3 * math.sqrt(expected))
        count = int(is_unknown.sum())
        return count if count > usual else 0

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


def plain_spelling(text: str) -> str:
    """The text without letter case or spaces, and a whole number without its point, as in 1.0."""
    plain = "".join(text.casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", plain)


def _respelt(names: list[str], known: list[str]) -> list[str]:
    """Each name as it is known, if exactly one known name has its plain spelling."""
    if set(names) <= set(known):
        return names
    spellings = [plain_spelling(name) for name in known]
    uses = Counter(spellings)
    pairs = zip(spellings, known, strict=True)
    known_as = {spelling: name for spelling, name in pairs if uses[spelling] == 1}
    return [known_as.get(plain_spelling(name), name) for name in names]


def _category_counts(indices: Indices, groups: Indices | None) -> Indices:
    """How many rows have each category, or how many groups."""
    if groups is not None:
        distinct_pairs = np.unique(np.column_stack([indices, groups]), axis=0)
        indices = distinct_pairs[:, 0]
    return np.bincount(indices)


def _sentinels(values: Floats) -> list[float]:
    """Values that recur far from any other, such as -9999, or the zeros among large amounts."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.diff(distinct.clip(-_LARGEST, _LARGEST), prepend=-np.inf, append=np.inf)
    nearest_gaps = np.minimum(gaps[:-1], gaps[1:])
    common = np.flatnonzero(counts >= max(_LEAST_ROWS, len(values) / _RAREST_CODE_ONE_IN))
    # The values in a long tail are far apart too, but so are their neighbours.
    mirrored = np.pad(nearest_gaps, _GAP_WINDOW // 2, mode="reflect")
    typical_gaps = np.median(sliding_window_view(mirrored, _GAP_WINDOW)[common], axis=1)
    found = common[nearest_gaps[common] > _FAR * typical_gaps]
    commonest_first = found[np.argsort(-counts[found], kind="stable")]
    return sorted(distinct[commonest_first[:_MOST_CODES]].tolist())


def _rounded_at(ordered: Floats, *, rank: int) -> float:
    """The value at a rank, with the fewest digits that keep it among the rows on either side."""
    value = float(ordered[rank])
    if value == 0:
        return 0.0
    low = ordered[max(rank - _LEAST_ROWS + 1, 0)]
    high = ordered[min(rank + _LEAST_ROWS - 1, len(ordered) - 1)]
    decimals = -math.floor(math.log10(abs(value)))
    while not low <= round(value, decimals) <= high:
        decimals += 1
    return round(value, decimals)


def _normal_scores(ordered: Floats) -> tuple[list[float], list[float]]:
    """Some rounded quantiles as knots, and for each the normal quantile at its rank."""
    last = len(ordered) - 1
    # The outermost knots leave enough rows beyond them that no row's extreme value shows.
    margin = min(_LEAST_ROWS - 1, last // 2)
    wanted = np.rint(last * np.r_[0, _KNOT_QUANTILES, 1]).clip(margin, last - margin)
    knots = np.unique([_rounded_at(ordered, rank=int(rank)) for rank in wanted])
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


def _one_hot(positions: Indices, *, width: int) -> sparse.csr_array:
    """The (rows, width) matrix of each row's category. The position -1 is all zeros."""
    # A learner may hand the contexts to scikit-learn's trees, which refuse indices of 64 bits.
    rows = np.flatnonzero(positions >= 0).astype(np.int32)
    columns = positions[rows].astype(np.int32)
    ones = np.ones(len(rows))
    return sparse.csr_array((ones, (rows, columns)), shape=(len(positions), width))
