"""The four ends of a report, written out from the book's formulas. It shares no code with ``crm``.

They are the least and the greatest value, and the least and the greatest gain.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from support.wealth import Array, rebuilt_mixture


def ends(report: Any) -> Array:
    return np.array([report.lower, report.upper, report.gain_lower, report.gain_upper])


@dataclass(frozen=True)
class Rebuild:
    """Some rows with rewards in [0, 1], and what is known of them."""

    actions: Any
    rewards: Array
    propensities: Array
    floor: float | None = None
    # The prediction that gets half of the stake: one number, or a (rows, actions) matrix.
    usual: Any = 0.0
    groups: Any = None
    # The length of log that the bets are chosen for, if it is not this one's.
    planned: int | None = None
    # With no floor, the share of the stake that is in play.
    stake: float = 1.0

    def ends(
        self,
        policy: Array,
        baseline: Array | None = None,
        deltas: tuple[float, float] = (0.025, 0.05),
        alpha: float = 0.0,
    ) -> Array:
        """Policies are (rows, actions) matrices. ``deltas`` are for an end of each interval."""
        r, w, kept = self.rewards, self._weights(policy), 1 - alpha
        w_b, shared = np.ones(len(r)), np.zeros(len(r))
        if baseline is not None:
            common = np.minimum(policy, baseline)
            w_b, shared = self._weights(baseline), common.sum(axis=1) - self._weights(common)
        floor_free = [
            (w * r, 0),
            (w * (1 - r), 1),
            (kept * (w * r + shared) + w_b * (1 - r), 1),
            (kept * (w * (1 - r) + shared) + w_b * r, 1),
        ]
        centred: list[list[tuple[Array, float, float, float]]] = [[], [], [], []]
        predictions = [(self.usual, 1 / 2), (0, 1 / 8), (1 / 2, 1 / 8), (1, 1 / 8)]
        for q, stake in predictions if self.floor else []:
            most = 1 / (0.9998 * (self.floor or 1))
            low, high = (0, 1) if np.ndim(q) else (q, q)
            below, above = high * (most - 1), (1 - low) * (most - 1)
            value, lead = self._doubly_robust(policy, q)
            rival, its_lead = (r, 0.0) if baseline is None else self._doubly_robust(baseline, q)
            gain, gain_lead = kept * value - rival, kept * lead - its_lead
            limits = (max(below, 1), max(above, 1)) if baseline is None else (most, most)
            parts = [(value, below, max(lead, 0)), (-value, 1 + above, max(-lead, 0))]
            parts += [(gain, limits[0], max(gain_lead, 0))]
            parts += [(-gain, limits[1], alpha + max(-gain_lead, 0))]
            for each, (term, depth, excess) in zip(centred, parts, strict=True):
                each.append((self._by_group(term), depth, excess, stake))
        rest, bounds = 1 / 8 if self.floor else self.stake, []
        for (z, shift), terms, delta in zip(floor_free, centred, np.repeat(deltas, 2), strict=True):
            scores = [(np.maximum(self._by_group(z), 0), shift, rest)]
            bounds.append(rebuilt_mixture(scores, terms, delta, self.planned))
        return np.asarray(np.clip(np.array(bounds) * [1, -1, 1, -1], [0, 0, -1, -1], 1))

    def _weights(self, policy: Array) -> Array:
        return np.asarray(policy[np.arange(len(policy)), self.actions] / self.propensities)

    def _doubly_robust(self, policy: Array, predictions: Any) -> tuple[Array, float]:
        """The scores, and how far their average lies above its self-normalized form."""
        q, w = np.broadcast_to(predictions, policy.shape), self._weights(policy)
        errors = w * (self.rewards - q[np.arange(len(q)), self.actions])
        mean_error, mean_weight = self._by_group(errors).mean(), self._by_group(w).mean()
        lead = mean_error - mean_error / mean_weight if mean_weight else 0
        return (policy * q).sum(axis=1) + errors, float(lead)

    def _by_group(self, term: Array) -> Array:
        if self.groups is None:
            return term
        return np.array([term[self.groups == group].mean() for group in np.unique(self.groups)])
