"""Fit on earlier rows, and score on the rows that follow. Every certificate rests on that rule.

A learner and a reward model are handed the earlier rows and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from crm._inputs import Inputs
from crm._log import Log, inputs_of, subset
from crm._matching import action_names
from crm._policies import Policy
from crm._progress import report_progress
from crm._scores import Scorer, Weights, capped_predictions, doubly_robust_scores
from crm._splits import Split
from crm._summary import ByAction, Play, overlap
from crm._totals import Scores, scores_of
from crm._validation import Floats, Indices

Learned = TypeVar("Learned", bound=Policy)
Learner: TypeAlias = Callable[[Log], Learned]
# From some rows and the logging policy's probabilities there, to each action's predicted reward.
RewardModel: TypeAlias = Callable[[Inputs, Floats], Floats]


@dataclass(frozen=True)
class Block(Generic[Learned]):
    """Some rows, the policy fitted before them, and their shifted score for every action."""

    rows: Indices
    policy: Learned
    action_scores: Floats
    # The policy's probabilities in these rows, from before any later fit.
    probabilities: Floats


class ScoredRows(NamedTuple):
    """The rows that were bet on, and what the policy of each one's block does there."""

    rows: Indices
    probabilities: Floats
    weights: Weights


@dataclass(frozen=True)
class ScoredPolicies:
    """The policy of each block, the rows or groups that it met, and the scores of them all."""

    policies: Sequence[Policy]
    sizes: list[int]
    scores: Scores
    # These two allow, in nats, for what was chosen on the scored rows themselves.
    kl: float = 0.0
    choices: float = 0.0
    # The policies' computed probabilities may be wrong by this much in all.
    quadrature_error: float = 0.0
    # Posteriors have none, because they are scored action by action.
    rows: ScoredRows | None = None


@dataclass(frozen=True)
class Protocol:
    """A log, with the logging policy's probability of every action in every row if it is known."""

    log: Log
    logger: Floats | None
    scorer: Scorer
    # Whether the features were found to reveal the logged action, which voids any guarantee.
    action_revealed: bool = False
    baseline: Play | None = None

    def blocks(
        self,
        splits: Iterable[Split],
        learner: Learner[Learned],
        fit_reward_model: Callable[[Log, Floats, Learned], RewardModel],
    ) -> Iterator[Block[Learned]]:
        for earlier, rows in splits:
            report_progress("fitting", f"learning from {len(earlier):,} of {len(self.log):,} rows")
            past = subset(self.log, earlier)
            policy = learner(past)
            predictions: Floats | float = 0.0
            if self.logger is not None:
                reward_model = fit_reward_model(past, self.logger[earlier], policy)
                predictions = reward_model(inputs_of(self.log)[rows], self.logger[rows])
            yield self.block(rows, policy, predictions)

    def block(self, rows: Indices, policy: Learned, predictions: Floats | float) -> Block[Learned]:
        log, shift = self.log, self.scorer.shift
        capped = np.zeros((len(rows), log.n_actions))
        if self.logger is not None:
            capped = capped_predictions(predictions, self.logger[rows], shift)
        logged = log.actions[rows], log.unit_rewards[rows], log.propensities[rows]
        # The cap keeps a score at -shift or above, so the maximum only removes rounding.
        scores = np.maximum(doubly_robust_scores(*logged, capped) + shift, 0)
        return Block(rows, policy, scores, policy.distribution(inputs_of(log)[rows]))

    def score_in_sequence(self, blocks: Iterable[Block[Learned]]) -> ScoredPolicies:
        """Score each block with the very policy that was fitted before it."""
        log, policies, sizes, parts = self.log, [], [], []
        for block in blocks:
            values = np.einsum("ia,ia->i", block.probabilities, block.action_scores)
            parts.append((block.rows, block.probabilities, values))
            policies.append(block.policy)
            met = block.rows if log.groups is None else np.unique(log.groups[block.rows])
            sizes.append(max(len(met), 1))
        rows, probabilities, values = map(np.concatenate, zip(*parts, strict=True))
        propensities, rival = log.propensities[rows], None
        weights = Weights(probabilities[np.arange(len(rows)), log.actions[rows]] / propensities)
        if self.baseline is not None:
            logged, whole, _ = self.baseline
            there = whole and ByAction(whole.labels, whole.matrix[rows])
            shared = overlap(ByAction(action_names(log), probabilities), there)
            rival = Weights(logged[rows] / propensities, overlap=shared)
        terms = self.scorer.terms(log.unit_rewards[rows], weights, rival, values)
        scores = scores_of(terms, None if log.groups is None else log.groups[rows])
        return ScoredPolicies(
            policies, sizes, scores, rows=ScoredRows(rows, probabilities, weights)
        )


def known_actions(log: Log, logger_known: bool) -> Indices:
    """The log's list of actions may have been read off later rows, so a learner must not use it."""
    if logger_known or log.action_features is not None:
        return np.arange(log.n_actions)
    return np.unique(log.actions)
