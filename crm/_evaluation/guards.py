"""Tests of the importance weights, which widen the bounds, withdraw them or refuse the log."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crm import betting
from crm._evaluation.scores import Scoring
from crm._evaluation.summary import PropensityTotals
from crm._evaluation.totals import WEIGHTS, ScoreTotals
from crm._objects.log import FLOOR_ROUNDING
from crm._objects.wording import IMPOSSIBLE_WEIGHTS, OptionNames, floor_hint

# A test that withdraws a guarantee or refuses a log has this chance of doing so wrongly.
FALSE_ALARM = 1e-5
# Weights may exceed 1 by this factor through floating-point rounding alone.
_ROUNDED_ONE = 1 + 1e-6
# Weights that look too large at this level are allowed for.
_SUSPICION = 0.05
_MANY_ROWS = 30


class WeightCheck(NamedTuple):
    """The factor that would undo weights which look too large. It is 0 if they are impossible."""

    discount: float
    warnings: list[str]
    withdrawn: str | None = None


IMPOSSIBLE = WeightCheck(discount=0.0, warnings=[IMPOSSIBLE_WEIGHTS], withdrawn=IMPOSSIBLE_WEIGHTS)


def check_weights(
    totals: ScoreTotals, propensities: PropensityTotals, *, kl: float = 0
) -> WeightCheck:
    """True propensities give a mean weight of at most 1."""
    excess = 1.0
    for name in WEIGHTS:
        counts = totals.histograms.get(name)
        if counts is None or betting.lower_mean(counts, delta=_SUSPICION, kl=kl) <= _ROUNDED_ONE:
            continue
        if betting.lower_mean(counts, delta=FALSE_ALARM, kl=kl) > _ROUNDED_ONE:
            return IMPOSSIBLE
        excess = max(excess, counts @ betting.KNOTS / totals.n)

    # If all of many rows have one propensity, it must be one over the number of actions.
    mean = propensities.total / propensities.n
    mean_square = propensities.squares / propensities.n
    if totals.n >= _MANY_ROWS and mean_square < mean**2 * (1 + 1e-9):
        total_probability = round(1 / mean) * mean
        if total_probability < 0.9995:
            excess = 1 / total_probability

    if excess == 1:
        return WeightCheck(discount=1.0, warnings=[])
    warning = (
        f"The weights look {100 * (excess - 1):.2g}% too large, as they do after rounding (1/3 "
        "stored as 0.33). The bounds allow for that much, but only true propensities guarantee it."
    )
    return WeightCheck(discount=float(1 / excess), warnings=[warning])


def guarded(scoring: Scoring, *, discount: float, unseen: float = 0.0) -> Scoring:
    """Allow for weights that look too large, and for a share of actions that is never logged."""
    slack = 0.0
    if discount and (scoring.floor is not None or not scoring.against_logger):
        slack += 2 * (1 / discount - 1)
    if scoring.floor is not None:
        slack += unseen
    return replace(scoring, discount=discount, slack=slack)


def check_floor(scoring: Scoring, totals: ScoreTotals, options: OptionNames) -> None:
    """Centred scores rest on a mean weight of exactly 1, so refuse a log that rules that out."""
    if scoring.floor is None:
        return
    for name, whose in zip(WEIGHTS, ("candidate", "baseline"), strict=True):
        counts = totals.histograms.get(name)
        if counts is None:
            continue
        minus_weights = betting.Score.of_signed(
            np.array([np.zeros_like(counts), counts]),
            depth=scoring.floor.greatest_weight,
            excess=0,
            share=1,
        )
        greatest_mean = -betting.split_stake_bound([minus_weights], delta=FALSE_ALARM)
        if greatest_mean < FLOOR_ROUNDING:
            raise ValueError(
                f"the log contradicts min_propensity: it shows the {whose}'s actions too seldom, "
                f"with a mean weight of {totals.mean(name):.3g} in place of 1. Rounded "
                f"probabilities can do this, so store them in full. {floor_hint(options)}"
            )


def weights_stray(totals: ScoreTotals, name: str) -> bool:
    """Is the mean of these weights, if there are any, suspiciously far from 1?"""
    if name not in totals.sums:
        return False
    mean = totals.mean(name)
    variance = max(totals.mean(f"squared {name}") - mean**2, 0)
    standard_error = np.sqrt(variance / max(totals.n, 1))
    return bool(abs(mean - 1) > np.clip(4 * standard_error, 0.05, 0.5))
