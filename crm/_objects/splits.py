"""The splitter: the one place that decides which rows a learner, encoder or reward model sees."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from crm._objects.log import Log
from crm._validation import Floats, Indices

# The shares of the log after which each method of certifying refits.
CUTS = {"sequential": (0.3, 0.45, 0.6, 0.8), "holdout": (0.65,), "pac-bayes": (0.25, 0.55)}
_VALIDATION_SHARE = 0.2


class Split(NamedTuple):
    """What is fitted on the ``earlier`` rows may be scored on the ``following`` ones."""

    earlier: Indices
    following: Indices


@dataclass(frozen=True)
class Splitter:
    """The order in which a log's rows are revealed, and the places where it may be cut."""

    order: Indices
    allowed_cuts: Indices
    follows_time: bool

    @classmethod
    def shuffled(cls, n: int, seed: int) -> Self:
        return cls(np.random.default_rng(seed).permutation(n), np.arange(n + 1), False)

    @classmethod
    def by_group(cls, groups: Indices, seed: int) -> Self:
        """Shuffle whole groups, which are numbered from 0, and cut only between them."""
        places = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
        ends = np.cumsum(np.bincount(places))
        return cls(np.argsort(places, kind="stable"), np.insert(ends, 0, 0), False)

    @classmethod
    def by_time(cls, times: Floats) -> Self:
        """Rows with equal times may be in any order, so no cut falls between them."""
        order = np.argsort(times, kind="stable")
        changes = 1 + np.flatnonzero(np.diff(times[order]))
        if len(times) > 1 and not len(changes):
            raise ValueError("time is the same in every row, so it cannot put them in order")
        return cls(order, changes if len(changes) else np.ones(1, np.intp), True)

    @classmethod
    def of(cls, log: Log, seed: int) -> Self:
        if log.groups is not None:
            return cls.by_group(log.groups, seed)
        n = len(log)
        return cls.by_time(np.arange(float(n))) if log.time_ordered else cls.shuffled(n, seed)

    def splits(self, method: str) -> list[Split]:
        """One split for each cut. In a log of one row, no row follows the cut."""
        n = len(self.order)
        cuts = sorted({self._cut(share) for share in CUTS[method]})
        return [self._split(start, end) for start, end in pairwise([*cuts, n])]

    def split_at(self, share: float) -> Split:
        return self._split(self._cut(share), len(self.order))

    def split_at_root(self, rows: int) -> Split:
        """Split the first ``rows`` rows after about the square root of their number."""
        return self._split(self._nearest(math.isqrt(rows)), rows)

    def _cut(self, share: float) -> int:
        if self.follows_time:
            return self._nearest(max(1, int(share * len(self.order))))
        # Groups are counted, and not their rows, so that no cut depends on a later group's size.
        return int(self.allowed_cuts[max(1, int(share * (len(self.allowed_cuts) - 1)))])

    def _nearest(self, cut: int) -> int:
        return int(self.allowed_cuts[np.abs(self.allowed_cuts - cut).argmin()])

    def _split(self, start: int, end: int) -> Split:
        parts = self.order[:start], self.order[start:end]
        # Where the order means nothing, sorted rows are faster to copy.
        return Split(*(parts if self.follows_time else map(np.sort, parts)))


def validation_split(log: Log, rng: np.random.Generator) -> Split:
    """Set a fifth of the rows aside, to choose among fits to the others."""
    order = np.arange(len(log))[::-1] if log.time_ordered else rng.permutation(len(log))
    held, train = np.split(order, [int(_VALIDATION_SHARE * len(log))])
    return Split(np.sort(train), np.sort(held))
