"""Fit on earlier rows, and score on the rows that follow. Every certificate rests on that rule.

A learner and a reward model are handed the earlier rows and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._evaluation.scores import Scorer, Weights
from crm._evaluation.summary import ByAction, Play, overlap
from crm._evaluation.totals import Scores, scores_of
from crm._learning.default import RewardModel
from crm._objects.foreign import Model, checked_probabilities, is_model, output_on
from crm._objects.inputs import Inputs, restricted
from crm._objects.labels import action_names, logger_columns
from crm._objects.log import (
    FLOOR_HINT,
    FLOOR_ROUNDING,
    LEAST_PROPENSITY,
    Log,
    altered,
    independent_rows,
    inputs_of,
    subset,
    units_of,
)
from crm._objects.policies import Policy, SoftmaxPolicy
from crm._objects.progress import report_progress
from crm._objects.splits import Split
from crm._validation import Floats, Indices
from crm.estimators import capped_predictions, doubly_robust_scores

Learned = TypeVar("Learned", bound=Policy)
Learner: TypeAlias = Callable[[Log], Learned]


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


def protocol_for(
    log: Log, logger: Model | ArrayLike | None, delta: float, explore: float
) -> Protocol:
    validate.within("propensities", log.propensities, f"[{LEAST_PROPENSITY}, 1]")
    scorer = replace(Scorer.of(units_of(log), log.min_propensity), explore=explore)
    if logger is None:
        return Protocol(log, None, scorer)
    probabilities = _reproduced(log, logger)
    # The logging policy's figures are free of the log's rounding, and it may know more actions.
    propensities = probabilities[np.arange(len(log)), log.actions]
    exact = altered(log, log.actions, propensities=propensities, n_actions=probabilities.shape[1])
    # With this shift, a typical bet risks a twentieth of the wealth on one row.
    shift = float(0.05 * np.sqrt(len(independent_rows(log)) / (2 * -np.log(min(delta, 0.5)))))
    return Protocol(exact, probabilities, replace(scorer, shift=shift))


def _reproduced(log: Log, logger: Model | ArrayLike) -> Floats:
    output = output_on(logger, log) if is_model(logger) else logger
    probabilities = checked_probabilities("logger", cast(ArrayLike, output), len(log))
    probabilities = probabilities[:, logger_columns(log, logger, output, probabilities.shape[1])]
    if is_model(logger) and log.available is not None:
        probabilities = restricted(probabilities, inputs_of(log).choices(probabilities.shape))
    own = probabilities[np.arange(len(log)), log.actions]
    wrong = np.flatnonzero(np.abs(own - log.propensities) > 1e-4 * log.propensities)
    if len(wrong):
        raise ValueError(
            f"logger does not reproduce the log's propensities in {len(wrong):,} rows: it gives "
            f"{own[wrong[0]]:.6g} at index {wrong[0]}, where the log has "
            f"{log.propensities[wrong[0]]:.6g}. Pass the policy that wrote the log, or none. "
            "One that was fitted to this log would void the certificate."
        )
    if log.available is not None:
        if log.available.shape != probabilities.shape or probabilities[~log.available].any():
            raise ValueError("logger must give no probability to an action that is not available")
    if log.min_propensity:
        enough = probabilities >= FLOOR_ROUNDING * log.min_propensity
        enough |= ~inputs_of(log).choices(enough.shape)
        validate.require("logger", probabilities, enough, "be at least min_propensity", FLOOR_HINT)
    # Weights that were fitted to the log would carry the logged actions into a prior.
    if isinstance(logger, SoftmaxPolicy) and logger.weights.any() and own.min() > 0.999:
        raise ValueError(
            "logger cannot be confirmed, because every propensity is about 1 and any close fit "
            "to the logged actions would reproduce that. Pass no logger."
        )
    rows = independent_rows(log)
    if _logged_entries_stand_out(probabilities[rows], log.actions[rows]):
        raise ValueError(
            "logger cannot have written this log: the logged action stands out in its rows. Was it "
            "fitted to the log, or filled in around each propensity? Every probability must be the "
            "true one. If you have only the propensities, pass no logger. If they were fitted too, "
            "no guarantee holds."
        )
    return probabilities


def _logged_entries_stand_out(probabilities: Floats, actions: Indices) -> bool:
    """Does some mark of an entry occur at the logged action more or less often than it should?

    The marks are an entry's size, and whether it differs from the other positive ones.
    """
    taken = np.arange(len(actions)), actions
    positive = probabilities > 0
    others = np.maximum(positive.sum(axis=1, keepdims=True) - 1, 1)
    squares = np.sum(probabilities**2, axis=1, keepdims=True) - probabilities**2
    # The other positive entries are equal just when their sum of squares is the least possible.
    alone = squares - (1 - probabilities) ** 2 / others < 1e-9
    for mark in (probabilities, alone):
        mean = np.sum(probabilities * mark, axis=1)
        variance = np.sum(probabilities * (mark - mean[:, None]) ** 2)
        # By Bernstein's inequality, true probabilities fail this with a chance below 1e-6.
        if abs(np.sum(mark[taken] - mean)) > np.sqrt(2 * 16 * variance) + 16:
            return True
    return False


# Rounding may differ with the size of a batch, and so break a rare tie the other way. So one
# row of a block may change, and this share of the others.
_TOLERANCE = 1e-4


def check_unchanged(blocks: Sequence[Block[Policy]], inputs: Inputs) -> None:
    """After the last fit, each policy must still give what was scored, in smaller batches too."""
    for block in blocks:
        halves = [rows for rows in np.array_split(block.rows, 2) if len(rows)]
        if not halves:
            continue
        again = np.vstack([block.policy.distribution(inputs[rows]) for rows in halves])
        if np.abs(again - block.probabilities).sum() / 2 > 1 + _TOLERANCE * len(again):
            raise ValueError(
                "learner returned a policy whose probabilities changed after it was scored, so no "
                "certificate would be for it. Fit a new model on each call, and let predict_proba "
                "depend on nothing but its own row: no random draw, and no statistic of the batch."
            )
