"""The score accumulator: from each row's terms to totals that add across the parts of a log.

Arrays, tables, Dask partitions and certificates all come through here.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crm._validation import Floats
from crm.betting import histogram

# One number a row for each name. A centred score, which may be negative, is named by a pair.
Terms: TypeAlias = dict[Hashable, Floats]

# These non-negative terms are bet on, and so are the weights. Any other plain name is only summed.
_BET_ON = {"value", "shortfall", "gain", "loss"}
WEIGHTS = ("weight", "baseline weight")
_PRODUCTS = [(name, name) for name in (*WEIGHTS, "weighted")]
_PRODUCTS += [("weight", "weighted")]


@dataclass(frozen=True)
class Additive:
    """A summary of some rows. Adding two, field by field, gives the summary of all their rows."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


class Totals(dict[Hashable, Any]):
    """Numbers or arrays by name. A name that one of two parts lacks counts as zero there."""

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self | other | {name: self[name] + other[name] for name in self if name in other}
        )

    def __neg__(self) -> "Totals":
        return Totals({name: -total for name, total in self.items()})


@dataclass(frozen=True)
class Scores(Additive):
    """The histograms and the sums of ``n`` independent terms of each kind."""

    n: int = 0
    histograms: Totals = field(default_factory=Totals)
    sums: Totals = field(default_factory=Totals)

    @classmethod
    def of(cls, terms: Terms) -> Self:
        histograms, sums = Totals(), Totals()
        for name, column in terms.items():
            if isinstance(name, tuple):
                histograms[name] = histogram(np.abs(column), apart=column < 0)
            elif name in (*_BET_ON, *WEIGHTS):
                histograms[name] = histogram(column)
            if isinstance(name, str) and name not in _BET_ON:
                sums[name] = float(column.sum())
        sums.update({(a, b): float(terms[a] @ terms[b]) for a, b in _PRODUCTS if a in terms})
        return cls(len(column), histograms, sums)

    def __neg__(self) -> Self:
        return type(self)(-self.n, -self.histograms, -self.sums)

    def mean(self, name: Hashable) -> float:
        return float(self.sums[name] / max(self.n, 1))

    def strays(self, name: str) -> bool:
        """Is the mean of these weights, if there are any, suspiciously far from 1?"""
        if name not in self.sums:
            return False
        error = np.sqrt(max(self.mean((name, name)) - self.mean(name) ** 2, 0) / max(self.n, 1))
        return bool(abs(self.mean(name) - 1) > min(max(0.05, 4 * error), 0.5))


@dataclass(frozen=True)
class GroupSums:
    """Each group's number of rows and its sum of every term, in parts that may share groups."""

    names: tuple[Hashable, ...] = ()
    parts: tuple[tuple[NDArray[Any], Floats], ...] = ()

    @classmethod
    def of(cls, terms: Terms, ids: NDArray[Any], members: NDArray[np.intp]) -> Self:
        """``members`` has each row's position in ``ids``."""
        sums = [np.bincount(members, column, len(ids)) for column in (None, *terms.values())]
        return cls(tuple(terms), ((ids, np.array(sums, dtype=float)),))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        total = GroupSums(self.names or other.names, self.parts + other.parts)
        return GroupSums(total.names, (total.merged(),)) if total.is_untidy() else total

    def is_untidy(self) -> bool:
        """Merging sorts the ids, so it waits until the new parts are as large as the old."""
        sizes = [len(ids) for ids, _ in self.parts]
        return len(sizes) > 1 and sum(sizes) >= 2 * sizes[0]

    def merged(self) -> tuple[NDArray[Any], Floats]:
        ids, sums = (np.concatenate(each, axis=-1) for each in zip(*self.parts, strict=True))
        ids, members = np.unique(ids, return_inverse=True)
        return ids, np.array([np.bincount(members, row) for row in sums])

    def scores(self) -> Scores:
        """One term for each group, which is the average over its rows."""
        sizes, *sums = self.merged()[1]
        return Scores.of({name: row / sizes for name, row in zip(self.names, sums, strict=True)})


def scores_of(terms: Terms, groups: NDArray[np.intp] | None) -> Scores:
    """For rows that include the whole of each of their groups."""
    if groups is None:
        return Scores.of(terms)
    return GroupSums.of(terms, *np.unique(groups, return_inverse=True)).scores()
