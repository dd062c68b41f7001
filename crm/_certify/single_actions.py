"""Compare a learned policy with each policy that always takes one action."""

from collections.abc import Iterator

import numpy as np

from crm._certify.protocol import Protocol, ScoredRows
from crm._log import inputs_of
from crm._scores import Scorer, Weights
from crm._totals import Scores, scores_of


def gain_over_single_actions(
    protocol: Protocol, scorer: Scorer, scored: ScoredRows, delta: float
) -> tuple[float, int]:
    """The least of the bounds, and of the actions that are not beaten the one that looks best.

    Each bound has the whole of ``delta``, because only the one for the best action has to hold.
    """
    log, rows = protocol.log, scored.rows
    rewards, groups = log.unit_rewards[rows], None if log.groups is None else log.groups[rows]
    own, bounds, looks = scorer.terms(rewards, scored.weights), [], []
    own_sums = Scores(
        sums=scores_of({name: own[name] for name in ("weight", "weighted")}, groups).sums
    )
    for rival in _single_actions(protocol, scored):
        terms = scorer.gain_terms(own, rewards, rival)
        # Only the lower end is wanted, and only centred scores need the mean weights.
        unwanted = ["loss"] if scorer.centres else ["loss", "baseline weight"]
        terms = {name: column for name, column in terms.items() if name not in unwanted}
        # Of an action that these rows never show, nothing is claimed.
        shown = rival.own.any()
        bounds.append(
            scorer.gain_lower(scores_of(terms, groups) + own_sums, delta) if shown else -1.0
        )
        looks += [rival.own @ rewards / rival.own.sum() if shown else -1.0]
    best = max(range(len(bounds)), key=lambda action: (bounds[action] <= 0, looks[action]))
    return min(bounds), best


def _single_actions(protocol: Protocol, scored: ScoredRows) -> Iterator[Weights]:
    """Where its action is not available, such a policy takes any action that is."""
    log, rows, probabilities = protocol.log, scored.rows, scored.probabilities
    available = inputs_of(log)[rows].choices(probabilities.shape)
    actions, propensities, share = log.actions[rows], log.propensities[rows], 1 / available.sum(1)
    with_uniform = np.minimum(probabilities, share[:, None]).sum(axis=1)
    for action, offered in enumerate(available.T):
        logged = np.where(offered, actions == action, share)
        overlap = np.where(offered, probabilities[:, action], with_uniform)
        yield Weights(logged / propensities, overlap=overlap)
