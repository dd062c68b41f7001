"""Allowances that widen the bounds, for weights that are not quite what the theorems assume."""

from dataclasses import replace

import numpy as np

from crm._evaluation.scores import Scoring
from crm._evaluation.totals import ScoreTotals


def guarded(scoring: Scoring, *, rounding: float, unseen: float = 0.0) -> Scoring:
    """Allow for weights that may be ``rounding`` times too large, and for actions never logged.

    ``unseen`` is the probability that the candidate and the baseline give to those.
    """
    slack = 0.0
    if scoring.floor is not None or not scoring.against_logger:
        slack += 2 * (rounding - 1)
    if scoring.floor is not None:
        slack += unseen
    return replace(scoring, discount=1 / rounding, slack=slack)


def weights_fall_short(totals: ScoreTotals, name: str) -> bool:
    """Is the mean of these weights, if there are any, clearly below 1?"""
    if name not in totals.sums:
        return False
    mean = totals.mean(name)
    variance = max(totals.mean(f"squared {name}") - mean**2, 0)
    standard_error = np.sqrt(variance / max(totals.n, 1))
    return bool(1 - mean > np.clip(4 * standard_error, 0.05, 0.5))
