"""What a report or a certificate says of the gain: its ends, its estimate and the rows it needs."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from crm import betting
from crm._evaluation import intervals
from crm._evaluation.guards import weights_stray
from crm._evaluation.scores import Scoring
from crm._evaluation.totals import WEIGHTS, ScoreTotals
from crm._objects.units import Units

CONTRADICTION = "The two bounds contradict each other, so neither is given."
_POWER = 0.8
# The factors on a log's length among which the estimate of the rows needed is found.
_GROWTH = [1.05**step for step in range(1, 513)]


class Gain(NamedTuple):
    """In the user's units. If the ends crossed, one has failed, and they say nothing."""

    lower: float
    upper: float | None = None
    estimate: float | None = None
    rows_needed: int | None = None
    ends_crossed: bool = False


def two_sided_gain(
    scoring: Scoring, totals: ScoreTotals, *, delta: float, rows: int, units: Units
) -> Gain:
    least = intervals.least_gain(scoring, totals, delta=delta)
    most = intervals.greatest_gain(scoring, totals, delta=delta)
    ends_crossed = least > most
    if ends_crossed:
        least = -1.0
        most = 1.0
    estimate = _estimate(scoring, totals, least=least, most=most)
    needed = None
    if estimate is not None and least <= 0 <= most:
        needed = _rows_needed(scoring, totals, gain=estimate, delta=delta, rows=rows)
    return Gain(
        lower=least * units.span,
        upper=most * units.span,
        estimate=None if estimate is None else estimate * units.span,
        rows_needed=needed,
        ends_crossed=ends_crossed,
    )


def _estimate(scoring: Scoring, totals: ScoreTotals, *, least: float, most: float) -> float | None:
    """The doubly robust estimate, unless the bounds rule it out, or else that of SNIPS."""
    sums = totals.sums
    if "modelled gain" in sums and least <= totals.mean("modelled gain") <= most:
        return totals.mean("modelled gain")
    baseline_weight = sums.get("baseline weight", totals.n)
    if not sums["weight"] or not baseline_weight:
        return None
    baseline_value = sums.get("baseline weighted", sums["reward"]) / baseline_weight
    return float(scoring.kept * sums["weighted"] / sums["weight"] - baseline_value)


def _rows_needed(
    scoring: Scoring, totals: ScoreTotals, *, gain: float, delta: float, rows: int
) -> int | None:
    """The length at which the verdict's own bets would decide four times in five.

    It takes ``gain`` for the truth, and the histograms for the distributions of the scores.
    """
    if gain > 0:
        scores = intervals.scores_for_gain(scoring, totals)
        distance = gain
    else:
        scores = intervals.scores_for_minus_gain(scoring, totals)
        distance = -gain - scoring.explore
    is_suspect = scoring.discount < 1 or any(weights_stray(totals, name) for name in WEIGHTS)
    if distance <= 0 or is_suspect:
        return None
    variance = min(each.counts @ (each.values - each.mean) ** 2 for each in scores) / totals.n

    def decides(growth: float) -> bool:
        n = round(growth * totals.n)
        unlucky = float(distance - ndtri(_POWER) * np.sqrt(variance / n))
        # The scores' averages differ by chance, so each is given the same lead over the claim.
        grown = [
            each._replace(counts=n / totals.n * each.counts, shift=max(each.mean - unlucky, 0))
            for each in scores
        ]
        wealth = betting.log_wealth(grown, delta=delta, anytime=scoring.anytime)
        return bool(wealth(0) > -np.log(delta))

    first = bisect_left(_GROWTH, True, key=decides)
    if first == len(_GROWTH):
        return None
    return _rounded_up_to_two_digits(rows * _GROWTH[first])


def _rounded_up_to_two_digits(number: float) -> int:
    unit = 10 ** max(int(np.log10(number)) - 1, 0)
    return int(np.ceil(number / unit) * unit)
