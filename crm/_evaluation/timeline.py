"""Sums by period, from one pass over rows that may come in any order, and tests of change on them.

A period is an interval whose length is a power of two. The length doubles whenever too many periods
have rows, so the parts of a log add to the same timeline however the log was cut.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from crm import betting
from crm._validation import Floats, Indices

# The names of the policies whose sums a timeline may hold. An action's name is a 1-tuple.
LOGGER = "the logging policy"
CANDIDATE = "the candidate"
BASELINE = "the baseline"

_MOST_PERIODS = 256
_EXPONENTS = range(-60, 1024)
# Beyond so many actions, only policies are followed through time.
MOST_TIMED_ARMS = 100
_PARTS = 8
_CUT_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8)
_LATEST_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_LEAST_EFFECTIVE_ROWS = 30
_CLEAR_RISE = 3


class Moments(NamedTuple):
    """For one policy, sums over some rows of its weight w and the reward r."""

    w: Floats
    ww: Floats
    wr: Floats
    wwr: Floats
    wwrr: Floats

    @property
    def value(self) -> Floats:
        """The estimate by SNIPS."""
        return self.wr / self.w

    def squared_errors(self, centre: Floats) -> Floats:
        return np.maximum(self.wwrr - 2 * centre * self.wwr + centre**2 * self.ww, 0)


class Periods(NamedTuple):
    """Period k runs from k to k + 1 times 2 ** exponent. ``members`` has each row's position."""

    exponent: int
    numbers: Floats
    members: Indices

    @classmethod
    def of(cls, times: Floats, *, least_exponent: int = _EXPONENTS[0]) -> Self:
        distinct, members = np.unique(times, return_inverse=True)

        def numbered(exponent: int) -> Floats:
            with np.errstate(over="ignore"):
                return np.floor(np.ldexp(distinct, -exponent))

        def are_few(exponent: int) -> bool:
            numbers = numbered(exponent)
            changes = np.count_nonzero(numbers[1:] != numbers[:-1])
            return bool(np.isfinite(numbers).all() and changes < _MOST_PERIODS)

        exponent = max(_EXPONENTS[bisect_left(_EXPONENTS, True, key=are_few)], least_exponent)
        numbers, merged = np.unique(numbered(exponent), return_inverse=True)
        return cls(exponent=exponent, numbers=numbers, members=merged[members])

    def moments(self, weights: Floats, rewards: Floats) -> Floats:
        """A (periods, moments) matrix."""
        return _moment_sums(self.members, weights, rewards, size=len(self.numbers))

    def moments_by_action(
        self, *, labels: Sequence[Hashable], actions: Indices, weights: Floats, rewards: Floats
    ) -> dict[Hashable, Floats]:
        """For each policy that always takes one action."""
        cells = actions * len(self.numbers) + self.members
        sums = _moment_sums(cells, weights, rewards, size=len(labels) * len(self.numbers))
        parts = np.split(sums, len(labels))
        return {(label,): part for label, part in zip(labels, parts, strict=True) if part.any()}


class Change(NamedTuple):
    """A quantity in [0, 1], or a difference of two, before and after a share of the rows."""

    share: float
    early: float
    late: float
    # By how many standard errors they differ.
    size: float


@dataclass(frozen=True)
class Timeline:
    """For each policy, a (periods, moments) matrix. The logging policy is always among them."""

    exponent: int
    numbers: Floats
    sums: dict[Hashable, Floats]

    def __add__(self, other: Timeline) -> Timeline:
        starts = [np.ldexp(each.numbers, each.exponent) for each in (self, other)]
        periods = Periods.of(np.hstack(starts), least_exponent=max(self.exponent, other.exponent))
        shape = len(periods.numbers), len(Moments._fields)
        sums = {name: np.zeros(shape) for name in self.sums | other.sums}
        places = np.split(periods.members, [len(self.numbers)])
        for part, members in zip((self, other), places, strict=True):
            for name, matrix in part.sums.items():
                np.add.at(sums[name], members, matrix)
        if len(sums) > 1 + MOST_TIMED_ARMS:
            sums = {LOGGER: sums[LOGGER]}
        return Timeline(exponent=periods.exponent, numbers=periods.numbers, sums=sums)

    def over(self, name: Hashable, windows: Sequence[slice]) -> Moments:
        """Each moment has an entry for each window of periods."""
        sums = np.array([self.sums[name][window].sum(axis=0) for window in windows])
        return Moments._make(sums.reshape(len(windows), len(Moments._fields)).T)

    def windows(self) -> list[slice]:
        """Each eighth of the rows, and all that come before or after the end of one."""
        cuts = self._cuts(np.arange(1, _PARTS) / _PARTS)
        inner = [slice(start, end) for start, end in zip(cuts, cuts[1:], strict=False)]
        return [slice(cut) for cut in cuts] + [slice(cut, None) for cut in cuts] + inner

    def share_before(self, period: int | None) -> float:
        rows = self.sums[LOGGER][:, 0]
        return float(rows[:period].sum() / rows.sum())

    def change_in(
        self, name: Hashable, *, less: Hashable | None = None, is_fixed: bool, alarm: float
    ) -> Change | None:
        """The clearest change in a policy's value, or in its gain over another, if there is one.

        Unless the propensities are fixed, some contexts may have dropped out of a policy's rows.
        The mean weight shows how many, and so much of a difference is forgiven.
        """
        cuts = self._cuts(_CUT_SHARES)
        if not cuts:
            return None
        sides = self._sides(name, cuts)
        if less is not None:
            sides = sides.minus(self._sides(less, cuts))
        distance = np.abs(sides.late - sides.early)
        if not is_fixed:
            distance -= sides.doubt
        sizes = np.nan_to_num(distance / np.sqrt(sides.variance + 1e-18))
        clearest = int(sizes.argmax())
        if sizes[clearest] <= -ndtri(alarm / (2 * len(cuts))):
            return None
        return Change(
            share=self.share_before(cuts[clearest]),
            early=float(sides.early[clearest]),
            late=float(sides.late[clearest]),
            size=float(sizes[clearest]),
        )

    def latest_rise(self, *, delta: float) -> LatestRows | None:
        """The shortest run of last rows that clearly earned more than those before, if any did."""
        shares = 1 - np.array(_LATEST_SHARES)
        cuts = self._cuts(shares)
        sides = self._sides(LOGGER, cuts)
        has_risen = sides.late - sides.early > _CLEAR_RISE * np.sqrt(sides.variance) + 1e-9
        if not has_risen.any():
            return None
        last = self.over(LOGGER, [slice(cuts[np.flatnonzero(has_risen)[-1]], None)])
        rows = round(last.w[0])
        earned = min(float(last.wr[0]), rows)
        # Counting each reward as a mix of 0 and 1 can only raise the upper bound.
        shortfalls = betting.histogram([0, 1], weights=[earned, rows - earned])
        most = 1 - betting.lower_mean(shortfalls, delta=delta / len(shares))
        average = float(self.over(LOGGER, [slice(None)]).value[0])
        return LatestRows(rows=rows, rise=earned / rows - average, greatest_value=most)

    def _cuts(self, shares: Sequence[float] | Floats) -> list[int]:
        """The places between periods that are nearest to these shares of the rows."""
        rows = self.sums[LOGGER][:, 0]
        reached = np.cumsum(rows)[:-1] / rows.sum()
        if not len(reached):
            return []
        return sorted({1 + int(np.abs(reached - share).argmin()) for share in shares})

    def _sides(self, name: Hashable, cuts: list[int]) -> _Sides:
        whole = self.over(name, [slice(None)])
        values = []
        variance = np.zeros(len(cuts))
        doubt = np.zeros(len(cuts))
        # A side with no weight has no value, and NaN then fails every comparison.
        with np.errstate(all="ignore"):
            pooled = whole.squared_errors(whole.value) / whole.ww
            for windows in ([slice(cut) for cut in cuts], [slice(cut, None) for cut in cuts]):
                side = self.over(name, windows)
                is_enough = side.w**2 / side.ww >= _LEAST_EFFECTIVE_ROWS
                values.append(np.where(is_enough, side.value, np.nan))
                # A side that happens to lack a rare outcome would look too precise by itself.
                errors = np.maximum(side.squared_errors(whole.value), pooled * side.ww)
                variance += errors / side.w**2
                doubt += 2 * np.sqrt(pooled) * np.abs(1 - side.w / self.over(LOGGER, windows).w)
        return _Sides(early=values[0], late=values[1], variance=variance, doubt=doubt)


class LatestRows(NamedTuple):
    """How far their mean reward lies above that of all the rows, and an upper bound on it."""

    rows: int
    rise: float
    greatest_value: float


class _Sides(NamedTuple):
    """For each cut, the estimates on either side, and the variance of their difference."""

    early: Floats
    late: Floats
    variance: Floats
    doubt: Floats

    def minus(self, other: _Sides) -> _Sides:
        return _Sides(
            early=self.early - other.early,
            late=self.late - other.late,
            variance=self.variance + other.variance,
            doubt=self.doubt + other.doubt,
        )


@dataclass(frozen=True)
class Timelines:
    """One for each way to read the times, since 01/02/2026 may have two. With no times, None."""

    by_reading: dict[str, Timeline] | None = None

    @classmethod
    def of(
        cls, periods: Mapping[str, Periods], *, rewards: Floats, weights: Mapping[str, Floats]
    ) -> Self:
        """``weights`` has those of each policy to follow, beside the logging policy."""
        if not periods:
            return cls()
        by_reading = {}
        for reading, each in periods.items():
            sums: dict[Hashable, Floats] = {LOGGER: each.moments(np.ones(len(rewards)), rewards)}
            sums.update({name: each.moments(own, rewards) for name, own in weights.items()})
            by_reading[reading] = Timeline(exponent=each.exponent, numbers=each.numbers, sums=sums)
        return cls(by_reading)

    def __add__(self, other: Timelines) -> Timelines:
        if self.by_reading is None:
            return other
        if other.by_reading is None:
            return self
        shared = [reading for reading in self.by_reading if reading in other.by_reading]
        if not shared:
            raise ValueError(
                "the times are spelt differently in different parts of the log. Write them all "
                "like 2026-03-01 14:30:00, or give sequence numbers."
            )
        return Timelines({each: self.by_reading[each] + other.by_reading[each] for each in shared})

    @property
    def each(self) -> list[Timeline]:
        return list((self.by_reading or {}).values())


def _moment_sums(cells: Indices, weights: Floats, rewards: Floats, *, size: int) -> Floats:
    weighted = weights * rewards
    terms = Moments(w=weights, ww=weights**2, wr=weighted, wwr=weights * weighted, wwrr=weighted**2)
    return np.column_stack([np.bincount(cells, weights=term, minlength=size) for term in terms])
