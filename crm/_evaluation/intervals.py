"""The four bounds behind every report and certificate, for rewards in [0, 1].

An upper bound on a quantity is a lower bound on its negative. So each of the four splits its stake
among some scores (:prf:ref:`several-scores`): one that needs no floor and, under a floor, one for
each centre, with the shift in the table of :prf:ref:`known-floor`.
"""

import numpy as np

from crm import betting
from crm._evaluation.scores import REWARD_MODEL, Centre, Scoring
from crm._evaluation.totals import ScoreTotals
from crm.betting import Score


def least_value(scoring: Scoring, totals: ScoreTotals, *, delta: float, kl: float = 0) -> float:
    """The lower end of :prf:ref:`betting-interval`, before any other play is mixed in.

    ``kl`` is the divergence, in nats, of a posterior that was trained on the scored rows.
    """
    bound = _bound(scoring, scores_for_value(scoring, totals), delta=delta, kl=kl)
    return scoring.discount * max(bound, 0.0)


def scores_for_value(scoring: Scoring, totals: ScoreTotals) -> list[Score]:
    """To bound G: the score w r with no shift, or a capped score with its own, and v with D."""
    scores = [_floor_free(scoring, totals, "value", shift=scoring.capped_shift)]
    for centre, share in scoring.centres.items():
        centred = Score.of_signed(
            totals.histograms["value", centre],
            depth=_depth_below_zero(scoring, centre),
            excess=max(_value_lead(totals, centre), 0),
            share=share,
        )
        scores.append(centred)
    return scores


def greatest_value(scoring: Scoring, totals: ScoreTotals, *, delta: float) -> float:
    """The upper end of :prf:ref:`betting-interval`."""
    bound = _bound(scoring, scores_for_minus_value(scoring, totals), delta=delta)
    least_shortfall = max(1 + bound, 0.0)
    return 1 - scoring.discount * least_shortfall


def scores_for_minus_value(scoring: Scoring, totals: ScoreTotals) -> list[Score]:
    """To bound -G: the score w (1 - r) with the shift 1, and -v with 1 + U."""
    scores = [_floor_free(scoring, totals, "shortfall", shift=1)]
    for centre, share in scoring.centres.items():
        centred = Score.of_signed(
            # Swapping the two histograms changes the sign of every term.
            np.flipud(totals.histograms["value", centre]),
            depth=1 + _height_above_one(scoring, centre),
            excess=max(-_value_lead(totals, centre), 0),
            share=share,
        )
        scores.append(centred)
    return scores


def least_gain(scoring: Scoring, totals: ScoreTotals, *, delta: float, kl: float = 0) -> float:
    """The lower end of :prf:ref:`paired-gain`. Any other play counts as the reward 0."""
    bound = _bound(scoring, scores_for_gain(scoring, totals), delta=delta, kl=kl)
    if scoring.against_logger:
        bound -= (1 - scoring.discount) * max(estimated_value(scoring, totals), 0)
    return float(np.clip(bound, -1, 1))


def scores_for_gain(scoring: Scoring, totals: ScoreTotals) -> list[Score]:
    """To bound the gain: the score y with the shift 1, and kappa v - v^b with w_*.

    Against the logging policy, y is built on any capped score (:prf:ref:`certificate-gain`), and
    kappa v - r needs only the shift max(D, 1).
    """
    shift = 1.0
    if scoring.against_logger:
        shift += scoring.kept * scoring.capped_shift
    scores = [_floor_free(scoring, totals, "gain", shift=shift)]
    for centre, share in scoring.centres.items():
        if scoring.against_logger:
            depth = max(_depth_below_zero(scoring, centre), 1)
        else:
            depth = _greatest_weight(scoring)
        centred = Score.of_signed(
            totals.histograms["gain", centre],
            depth=depth,
            excess=max(_gain_lead(scoring, totals, centre), 0),
            share=share,
        )
        scores.append(centred)
    return scores


def greatest_gain(scoring: Scoring, totals: ScoreTotals, *, delta: float) -> float:
    """The upper end of :prf:ref:`paired-gain`. Any other play counts as the reward 1."""
    bound = _bound(scoring, scores_for_minus_gain(scoring, totals), delta=delta)
    least_loss = float(np.clip(1 + bound, 0, 2))
    return 1 - scoring.discount * least_loss


def scores_for_minus_gain(scoring: Scoring, totals: ScoreTotals) -> list[Score]:
    """To bound minus the gain: the score y' with the shift 1, and v^b - kappa v with w_*.

    Against the logging policy, r - kappa v needs only max(U, 1). The shift that is subtracted from
    the bound has the share of exploration added: :prf:ref:`learned-comparison`.
    """
    scores = [_floor_free(scoring, totals, "loss", shift=1)]
    for centre, share in scoring.centres.items():
        if scoring.against_logger:
            depth = max(_height_above_one(scoring, centre), 1)
        else:
            depth = _greatest_weight(scoring)
        centred = Score.of_signed(
            np.flipud(totals.histograms["gain", centre]),
            depth=depth,
            excess=scoring.explore + max(-_gain_lead(scoring, totals, centre), 0),
            share=share,
        )
        scores.append(centred)
    return scores


def estimated_value(scoring: Scoring, totals: ScoreTotals) -> float:
    """The average of the score from which the least value starts, less its shift."""
    total = totals.histograms["value"] @ betting.KNOTS
    return float(total / max(totals.n, 1)) - scoring.capped_shift


def _bound(scoring: Scoring, scores: list[Score], *, delta: float, kl: float = 0) -> float:
    nats = kl + scoring.forfeit
    bound = betting.split_stake_bound(scores, delta=delta, kl=nats, anytime=scoring.anytime)
    return bound - scoring.slack


def _floor_free(scoring: Scoring, totals: ScoreTotals, name: str, *, shift: float) -> Score:
    return Score.of(totals.histograms[name], shift=shift, share=scoring.floor_free_share)


def _greatest_weight(scoring: Scoring) -> float:
    assert scoring.floor is not None
    return scoring.floor.greatest_weight


def _depth_below_zero(scoring: Scoring, centre: Centre) -> float:
    """The D of :prf:ref:`centred-scores`."""
    return centre.most * (_greatest_weight(scoring) - 1)


def _height_above_one(scoring: Scoring, centre: Centre) -> float:
    """The U of :prf:ref:`centred-scores`."""
    return (1 - centre.least) * (_greatest_weight(scoring) - 1)


def _value_lead(totals: ScoreTotals, centre: Centre, whose: str = "") -> float:
    """How far a centred score's average lies above its self-normalised form.

    No score is credited with this, or rounded propensities would let a far centre win the bets.
    """
    if not totals.sums.get(f"{whose}weight"):
        return 0.0
    weight = totals.mean(f"{whose}weight")
    if centre == REWARD_MODEL:
        error = totals.mean(f"{whose}error")
    else:
        error = totals.mean(f"{whose}weighted") - centre.least * weight
    return (1 - 1 / weight) * error


def _gain_lead(scoring: Scoring, totals: ScoreTotals, centre: Centre) -> float:
    own = _value_lead(totals, centre)
    return scoring.kept * own - _value_lead(totals, centre, whose="baseline ")
