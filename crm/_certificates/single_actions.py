"""Compare a learned policy with each policy that always takes one action."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crm._certificates.protocol import BlockScorer, ScoredRows
from crm._evaluation.intervals import least_gain
from crm._evaluation.scores import Scoring, Weights, paired_gain_terms, value_terms
from crm._evaluation.totals import ScoreTotals


class SingleActions(NamedTuple):
    """The least gain over any of them, and of those that are not beaten the one that looks best."""

    least_gain: float
    best: int


def gain_over_single_actions(
    scorer: BlockScorer, scoring: Scoring, scored: ScoredRows, *, delta: float
) -> SingleActions:
    """Each bound has all of ``delta``, as only one has to hold: :prf:ref:`best-single-action`."""
    rewards = scorer.log.unit_rewards[scored.rows]
    groups = scorer.groups_of(scored.rows)
    own = value_terms(scoring, rewards, scored.weights)
    own_totals = ScoreTotals.of({name: own[name] for name in ("weight", "weighted")}, groups)
    own_sums = ScoreTotals(sums=own_totals.sums)

    bounds = []
    estimates = []
    for rival in _single_actions(scorer, scored):
        if not rival.values.any():
            # Of an action that these rows never show, nothing is claimed.
            bounds.append(-1.0)
            estimates.append(-np.inf)
            continue
        terms = paired_gain_terms(scoring, rewards, own, rival)
        # Only the lower end is wanted, and only centred scores need the mean weight.
        del terms["loss"]
        if scoring.floor is None:
            del terms["baseline weight"]
        totals = ScoreTotals.of(terms, groups) + own_sums
        bounds.append(least_gain(scoring, totals, delta=delta))
        estimates.append(rival.values @ rewards / rival.values.sum())
    best = max(range(len(bounds)), key=lambda action: (bounds[action] <= 0, estimates[action]))
    return SingleActions(least_gain=min(bounds), best=best)


def _single_actions(scorer: BlockScorer, scored: ScoredRows) -> Iterator[Weights]:
    """Where its action is not available, such a policy takes any action that is."""
    available = scorer.log._inputs[scored.rows].choices(scored.probabilities.shape)
    actions = scorer.log.actions[scored.rows]
    uniform = 1 / available.sum(axis=1)
    shared_with_uniform = np.minimum(scored.probabilities, uniform[:, None]).sum(axis=1)
    for action, offered in enumerate(available.T):
        logged = np.where(offered, actions == action, uniform)
        shared = np.where(offered, scored.probabilities[:, action], shared_with_uniform)
        yield scorer.weights(scored.rows, logged, shared=shared)
