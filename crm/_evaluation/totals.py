"""From each row's terms to totals that add across the parts of a log.

Arrays, tables, Dask partitions and certificates all come through here.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crm import betting
from crm._validation import Floats, Indices

# One number a row for each name. A centred score, which may be negative, is named by a pair of a
# word and its centre.
Terms: TypeAlias = dict[Hashable, Floats]

# These non-negative scores are bet on, so each gets a histogram.
_SCORES = ("value", "shortfall", "gain", "loss")
# The weights are both bet on and summed. Any other term is only summed.
WEIGHTS = ("weight", "baseline weight")
_PRODUCTS = {
    "squared weight": ("weight", "weight"),
    "squared baseline weight": ("baseline weight", "baseline weight"),
    "squared weighted": ("weighted", "weighted"),
    "weight times weighted": ("weight", "weighted"),
}


@dataclass(frozen=True)
class Additive:
    """A summary of some rows. Adding two, field by field, gives the summary of all their rows."""

    def __add__(self, other: Self) -> Self:
        names = [each.name for each in fields(self)]
        return type(self)(**{name: getattr(self, name) + getattr(other, name) for name in names})


class Totals(dict[Hashable, Any]):
    """Numbers or arrays by name. A name that one of two parts lacks counts as zero there."""

    def __add__(self, other: Totals) -> Totals:
        total = Totals(self)
        for name, amount in other.items():
            total[name] = self[name] + amount if name in self else amount
        return total


@dataclass(frozen=True)
class ScoreTotals(Additive):
    """The histograms and the sums of ``n`` independent terms of each kind."""

    n: int = 0
    histograms: Totals = field(default_factory=Totals)
    sums: Totals = field(default_factory=Totals)

    @classmethod
    def of(cls, terms: Terms, groups: Indices | None = None) -> Self:
        """With ``groups``, the rows must include the whole of each, which then counts as one."""
        if groups is not None:
            ids, members = np.unique(groups, return_inverse=True)
            terms = GroupSums.of(terms, Groups(ids=ids, members=members)).means()
        histograms = Totals()
        sums = Totals()
        for name, column in terms.items():
            if isinstance(name, tuple):
                histograms[name] = betting.histogram(np.abs(column), apart=column < 0)
            elif name in _SCORES:
                histograms[name] = betting.histogram(column)
            else:
                sums[name] = float(column.sum())
            if name in WEIGHTS:
                histograms[name] = betting.histogram(column)
        for name, (first, second) in _PRODUCTS.items():
            if first in terms and second in terms:
                sums[name] = float(terms[first] @ terms[second])
        return cls(n=len(column), histograms=histograms, sums=sums)

    def repeated(self, times: int) -> ScoreTotals:
        """The totals of so many copies of these rows."""
        return ScoreTotals(
            n=times * self.n,
            histograms=Totals((name, times * each) for name, each in self.histograms.items()),
            sums=Totals((name, times * each) for name, each in self.sums.items()),
        )

    def mean(self, name: str) -> float:
        if not self.n:
            return 0.0
        return float(self.sums[name] / self.n)


class Groups(NamedTuple):
    """The ids of some groups, and each row's position among them."""

    ids: NDArray[Any]
    members: Indices


class _GroupTable(NamedTuple):
    """A column for each id. The first row counts the group's rows, and the others sum its terms."""

    ids: NDArray[Any]
    sums: Floats


@dataclass(frozen=True)
class GroupSums:
    """Each group's number of rows and its sum of every term, in parts that may share groups."""

    names: tuple[Hashable, ...] = ()
    parts: tuple[_GroupTable, ...] = ()

    @classmethod
    def of(cls, terms: Terms, groups: Groups) -> Self:
        size = len(groups.ids)
        sums = [np.bincount(groups.members, minlength=size)]
        sums += [np.bincount(groups.members, column, size) for column in terms.values()]
        part = _GroupTable(ids=groups.ids, sums=np.array(sums, dtype=float))
        return cls(names=tuple(terms), parts=(part,))

    def __add__(self, other: GroupSums) -> GroupSums:
        total = GroupSums(names=self.names or other.names, parts=self.parts + other.parts)
        if total._is_worth_merging():
            return GroupSums(names=total.names, parts=(total._merged(),))
        return total

    def _is_worth_merging(self) -> bool:
        """Merging sorts the ids, so it waits until the new parts are as large as the old."""
        sizes = [len(part.ids) for part in self.parts]
        return len(sizes) > 1 and sum(sizes) >= 2 * sizes[0]

    def _merged(self) -> _GroupTable:
        every_id = np.concatenate([part.ids for part in self.parts])
        every_sum = np.hstack([part.sums for part in self.parts])
        # Asking for the index selects a stable sort. NumPy 2.4's other one can crash on text.
        ids, _, members = np.unique(every_id, return_index=True, return_inverse=True)
        return _GroupTable(ids=ids, sums=np.array([np.bincount(members, row) for row in every_sum]))

    def means(self) -> Terms:
        """One term for each group, which is the average over its rows: :prf:ref:`grouped-rows`."""
        sizes, *sums = self._merged().sums
        return {name: row / sizes for name, row in zip(self.names, sums, strict=True)}
