"""From a candidate's scores to what a report or a certificate says of its gain."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from crm._histogram import Game, least_claim, log_wealth
from crm._log import FLOOR_HINT, FLOOR_ROUNDING
from crm._scores import Scorer
from crm._totals import WEIGHTS, Scores
from crm._units import Units

CONTRADICTION = "The two bounds contradict each other, so neither is given."
_POWER = 0.8
# The factors on a log's length among which the estimate of the rows needed is found.
_GROWTH = [1.05**step for step in range(1, 513)]


def guarded(scorer: Scorer, scores: Scores, discount: float, unseen: float = 0.0) -> Scorer:
    """Allow for weights that look too large, and for a share of actions that the log never shows.

    Centred scores rest on a mean weight of exactly 1, so a log that rules that out is refused.
    """
    slack = 0.0
    if discount and (scorer.most_weight or not scorer.against_logger):
        slack = 2 * (1 / discount - 1)
    if scorer.most_weight:
        slack += unseen
        for name, whose in (("weight", "candidate"), ("baseline weight", "baseline")):
            if (counts := scores.histograms.get(name)) is not None:
                negated = Game.of_signed(np.array([0 * counts, counts]), scorer.most_weight, 0, 1)
                if -least_claim([negated], 1e-5) < FLOOR_ROUNDING:
                    raise ValueError(
                        f"the log contradicts min_propensity: it shows the {whose}'s actions too "
                        f"seldom, with a mean weight of {scores.mean(name):.3g} in place of 1. "
                        f"Rounded probabilities can do this, so store them in full. {FLOOR_HINT}"
                    )
    return replace(scorer, discount=discount, slack=slack)


def gain_fields(
    scorer: Scorer, scores: Scores, delta: float, rows: int, units: Units, notes: list[str]
) -> dict[str, Any]:
    """Both ends of the gain, its estimate, and the rows that it would take to decide."""
    least, most = scorer.gain_lower(scores, delta), scorer.gain_upper(scores, delta)
    if least > most:
        least, most = -1.0, 1.0
        notes += [CONTRADICTION] * (CONTRADICTION not in notes)
    estimate = _gain_estimate(scores, scorer.explore, least, most)
    needed = rows_needed(scorer, scores, estimate, delta, rows) if least <= 0 <= most else None
    return {
        "gain_lower": least * units.span,
        "gain_upper": most * units.span,
        "gain_estimate": estimate and estimate * units.span,
        "rows_needed": needed,
    }


def _gain_estimate(scores: Scores, explore: float, least: float, most: float) -> float | None:
    """The doubly robust estimate, unless the bounds rule it out, or else that of SNIPS."""
    sums = scores.sums
    if "modelled gain" in sums and least <= scores.mean("modelled gain") <= most:
        return scores.mean("modelled gain")
    if not (sums["weight"] and (baseline_weight := sums.get("baseline weight", scores.n))):
        return None
    rival = sums.get("baseline weighted", sums["reward"]) / baseline_weight
    return float((1 - explore) * sums["weighted"] / sums["weight"] - rival)


def rows_needed(
    scorer: Scorer, scores: Scores, gain: float | None, delta: float, rows: int
) -> int | None:
    """The length at which the verdict's own bets would decide four times in five.

    It takes ``gain`` for the truth, and the histograms for the distributions of the scores.
    """
    if gain is None or scorer.discount < 1:
        return None
    name, edge = ("gain", gain) if gain > 0 else ("loss", -gain - scorer.explore)
    if edge <= 0 or any(map(scores.strays, WEIGHTS)):
        return None
    games = scorer.games(scores, name)
    variance = min(game.counts @ (game.terms - game.mean) ** 2 for game in games) / scores.n

    def decides(growth: float) -> bool:
        unlucky = float(edge - ndtri(_POWER) * np.sqrt(variance / (growth * scores.n)))
        # The games' averages differ by chance, so each is given the same lead over the claim.
        grown = [
            game._replace(counts=growth * game.counts, shift=max(game.mean - unlucky, 0))
            for game in games
        ]
        return bool(log_wealth(grown, delta, scorer.anytime)(0) > -np.log(delta))

    first = bisect_left(_GROWTH, True, key=decides)
    if first == len(_GROWTH):
        return None
    needed = rows * _GROWTH[first]
    unit = 10 ** max(int(np.log10(needed)) - 1, 0)
    return int(np.ceil(needed / unit) * unit)


def floor_warnings(scorer: Scorer, scores: Scores, least_seen: float, delta: float) -> list[str]:
    """Would a floor at the least propensity in the log have halved the interval for the value?"""
    if scorer.most_weight or scorer.discount < 1 or scores.n < 30 or scores.strays("weight"):
        return []

    def spread(centre: float) -> float:
        """The standard deviation of weight times (reward - centre)."""
        square = scores.mean(("weighted", "weighted")) + centre**2 * scores.mean(("weight",) * 2)
        square -= 2 * centre * scores.mean(("weight", "weighted"))
        mean = scores.mean("weighted") - centre * scores.mean("weight")
        return float(np.sqrt(max(square - mean**2, 0)))

    # A margin is about a spread times the root of twice this rate. A floor adds a term of its own.
    rate, value = np.log(16 / delta) / scores.n, scores.sums["weighted"] / scores.sums["weight"]
    with_floor = 2 * spread(value) + np.sqrt(rate / 2) / least_seen
    if spread(0) + spread(1) < 2 * with_floor:
        return []
    return [
        "The bounds are wide because they allow for actions that were never logged. If by design "
        "every action had some least probability in every row, give it with --min-propensity "
        "(in Python, min_propensity=)."
    ]
