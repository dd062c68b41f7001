"""The scores of a candidate and a baseline, and the bounds that betting on them gives.

Rewards lie in [0, 1] here. The upper end of an interval comes from a lower bound on one minus the
quantity: the shortfall for a value, and the loss for a gain.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from crm._evaluation.totals import Scores, Terms, Totals
from crm._objects.log import FLOOR_ROUNDING
from crm._objects.units import Units
from crm._validation import Bools, Floats, Indices
from crm.betting import KNOTS, Game, histogram, least_claim, mixed_histogram

_AT_ZERO, _AT_ONE = histogram(np.zeros(1)), histogram(np.ones(1))


class Weights(NamedTuple):
    """A policy's importance weights in some rows."""

    own: Floats
    # A reward model's prediction for the policy as a whole, and for the logged action.
    predicted: Floats | None = None
    predicted_logged: Floats | None = None
    # For a baseline, the probability that it has in common with the candidate in each row.
    overlap: Floats | None = None

    def at(self, rows: Indices | slice) -> "Weights":
        return Weights(self.own[rows], *(None if x is None else x[rows] for x in self[1:]))

    def error(self, rewards: Floats, centre: float | None) -> Floats:
        """The weighted error of a constant prediction or, with None, of the model's."""
        prediction = self.predicted_logged if centre is None else centre
        assert prediction is not None
        return self.own * (rewards - prediction)

    def centred(self, rewards: Floats, centre: float | None) -> Floats:
        """The doubly robust score for that prediction."""
        prediction = self.predicted if centre is None else centre
        assert prediction is not None
        return prediction + self.error(rewards, centre)


@dataclass(frozen=True)
class Scorer:
    """Scores a policy that is to be mixed with a share ``explore`` of any other play.

    A bound's ``kl`` is the divergence, in nats, of a posterior that was trained on the scored rows.
    """

    # This was added to a certificate's capped doubly robust scores, to keep them non-negative.
    shift: float = 0.0
    explore: float = 0.0
    against_logger: bool = True
    anytime: bool = False
    # With a known floor: the greatest possible weight, and the centre that gets half of the stake.
    most_weight: float | None = None
    usual: float | None = None
    # Guards set these. A discount below 1 allows for weights that look too large, and 0 withdraws
    # the bounds. The slack widens every end.
    discount: float = 1.0
    slack: float = 0.0

    @classmethod
    def of(cls, units: Units, floor: float | None, modelled: bool = False) -> Self:
        # Most outcomes are usually zero in the user's own units: no click, no cost, no profit.
        zero = float(np.clip(units.unit_rewards(np.zeros(())), 0, 1))
        most_weight = floor and 1 / (FLOOR_ROUNDING * floor)
        return cls(most_weight=most_weight, usual=None if modelled else zero)

    @property
    def centres(self) -> dict[float | None, float]:
        """The share of the stake on each centre. The rest is on the score that needs no floor."""
        if self.most_weight is None:
            return {}
        stakes: dict[float | None, float] = dict.fromkeys((0.0, 0.5, 1.0), 1 / 8)
        return stakes | {self.usual: stakes.get(self.usual, 0) + 1 / 2}

    def terms(
        self,
        rewards: Floats,
        candidate: Weights,
        baseline: Weights | None = None,
        values: Floats | None = None,
    ) -> Terms:
        """``values`` are shifted scores to bet on in place of weight times reward."""
        weighted = candidate.own * rewards
        terms: Terms = {"weight": candidate.own, "weighted": weighted, "reward": rewards}
        terms["value"] = weighted if values is None else values
        terms["shortfall"] = candidate.own - weighted
        terms |= {("value", c): candidate.centred(rewards, c) for c in self.centres}
        if None in self.centres:
            terms["error"] = candidate.error(rewards, None)
        return terms | self.gain_terms(terms, rewards, baseline)

    def gain_terms(self, own: Terms, rewards: Floats, baseline: Weights | None) -> Terms:
        """From the candidate's own terms, those that compare it with a baseline row by row."""
        kept, earned, missed = 1 - self.explore, own["value"], own["shortfall"]
        if baseline is None:
            plain: Terms = {"gain": kept * earned + (1 - rewards), "loss": kept * missed + rewards}
            return plain | {("gain", c): kept * own["value", c] - rewards for c in self.centres}
        common: Floats | float = 0.0
        if baseline.overlap is not None:
            common = baseline.overlap - np.minimum(own["weight"], baseline.own)
        # The maximum only removes rounding.
        terms: Terms = {
            "gain": np.maximum(kept * (own["weighted"] + common) + baseline.own * (1 - rewards), 0),
            "loss": np.maximum(kept * (missed + common) + baseline.own * rewards, 0),
        }
        terms |= {"baseline weight": baseline.own, "baseline weighted": baseline.own * rewards}
        if None in self.centres:
            terms["baseline error"] = baseline.error(rewards, None)
        for c in self.centres:
            terms["gain", c] = kept * own["value", c] - baseline.centred(rewards, c)
        return terms

    def posterior_scores(
        self, rewards: Floats, weights: Floats, values: Floats, probabilities: Floats
    ) -> Scores:
        """With one score for each row and action, which counts by a posterior's probability."""
        gain = self.gain_terms({"value": values, "shortfall": weights}, rewards, None)["gain"]
        terms = {"value": values, "gain": gain, "weight": weights}
        counts = {name: mixed_histogram(each, probabilities) for name, each in terms.items()}
        return Scores(len(rewards), Totals(counts))

    def games(self, scores: Scores, name: str) -> list[Game]:
        """The bets against a claim on the value, the shortfall, the gain or the loss."""
        kept = 1 - self.explore
        shifts = {"value": self.shift, "gain": 1 + kept * self.shift * self.against_logger}
        rest = 1 - sum(self.centres.values())
        games = [Game.of(scores.histograms[name], shifts.get(name, 0), rest)]
        for centre, stake in self.centres.items():
            kind, lead = "value", _lead(scores, "", centre)
            if name in ("gain", "loss"):
                kind, lead = "gain", kept * lead - _lead(scores, "baseline ", centre)
            counts = scores.histograms[kind, centre]
            # A bet on an upper end is a bet on the same terms with their sign changed.
            counts, lead = (counts, lead) if name == kind else (counts[::-1], -lead)
            excess = {"shortfall": -1, "loss": -kept}.get(name, 0) + max(lead, 0)
            games.append(Game.of_signed(counts, self._depths(centre)[name], excess, stake))
        return games

    def _depths(self, centre: float | None) -> dict[str, float]:
        """How far below zero each centred term can lie."""
        assert self.most_weight is not None
        least, most = (0, 1) if centre is None else (centre, centre)
        below, above = most * (self.most_weight - 1), (1 - least) * (self.most_weight - 1)
        gain, loss = (
            (max(below, 1), max(above, 1)) if self.against_logger else [self.most_weight] * 2
        )
        return {"value": below, "shortfall": 1 + above, "gain": gain, "loss": loss}

    def _bound(self, scores: Scores, name: str, delta: float, kl: float = 0) -> float:
        return least_claim(self.games(scores, name), delta, kl, self.anytime) - self.slack

    def estimate(self, scores: Scores) -> float:
        return float(scores.histograms["value"] @ KNOTS / max(scores.n, 1)) - self.shift

    def value_lower(self, scores: Scores, delta: float, kl: float = 0) -> float:
        """A bound on the policy's mean reward, before any other play is mixed in."""
        return self.discount * max(self._bound(scores, "value", delta, kl), 0.0)

    def value_upper(self, scores: Scores, delta: float) -> float:
        return 1 - self.discount * max(self._bound(scores, "shortfall", delta), 0.0)

    def gain_lower(self, scores: Scores, delta: float, kl: float = 0) -> float:
        """A bound on the gain over the baseline, with the other play counted as reward 0."""
        if not self.discount:
            return -1.0
        gain = self._bound(scores, "gain", delta, kl)
        if self.against_logger:
            gain -= (1 - self.discount) * max(self.estimate(scores), 0)
        return float(np.clip(gain, -1, 1))

    def gain_upper(self, scores: Scores, delta: float) -> float:
        """The other end, with the other play counted as reward 1."""
        return 1 - self.discount * float(np.clip(self._bound(scores, "loss", delta), 0, 2))


def _lead(scores: Scores, whose: str, centre: float | None) -> float:
    """How much of a centred score's mean would go if the weights were scaled to a mean of 1.

    No score is credited with this, or rounded propensities would let a far centre win the bets.
    """
    if not scores.sums.get(f"{whose}weight"):
        return 0.0
    weight = scores.mean(f"{whose}weight")
    if centre is None:
        return (1 - 1 / weight) * scores.mean(f"{whose}error")
    return (1 - 1 / weight) * (scores.mean(f"{whose}weighted") - centre * weight)


def binary_scores(weights: Floats, rewarded: Bools, worst: float, best: float) -> Scores:
    """A faster way to the scores against the logging policy, if there are only two outcomes.

    Each score is then the weight, 0 or 1, so one pass over the weights serves them all.
    """
    (lost, won), wins = histogram(weights, apart=rewarded), np.count_nonzero(rewarded)
    losses, weighted = len(weights) - wins, weights * rewarded
    plain = {"value": won + losses * _AT_ZERO, "shortfall": lost + wins * _AT_ZERO}
    paired = {"gain": won + losses * _AT_ONE, "loss": lost + wins * _AT_ONE}
    total, earned, square = weights.sum(), weighted.sum(), weighted @ weighted
    sums = Totals(weight=total, weighted=earned, reward=wins, outcome=wins * best + losses * worst)
    sums["weighted outcome"] = earned * best + (total - earned) * worst
    sums["weight", "weight"] = weights @ weights
    sums["weight", "weighted"] = sums["weighted", "weighted"] = square
    return Scores(len(weights), Totals(**plain, **paired, weight=won + lost), sums)
