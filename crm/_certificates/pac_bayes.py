"""Train a Gaussian posterior for each block on the PAC-Bayes bound itself, and score it there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from crm._certificates.protocol import Block, Protocol, ScoredPolicies
from crm._evaluation.totals import Scores
from crm._learning.api import prior_mean_of
from crm._learning.objective import (
    Evaluation,
    softmax_and_log_normaliser,
    softmax_problem,
    working_copy,
)
from crm._learning.optimiser import solve
from crm._objects.gaussian import ERROR
from crm._objects.inputs import linear_scores
from crm._objects.log import features_of, inputs_of
from crm._objects.mixture import ArgmaxPolicy, argmax_among, inverse_lengths
from crm._objects.progress import report_progress
from crm._objects.splits import Splitter
from crm._validation import Dense, Floats

# A block's prior multiplies its weights by one of these. A union bound covers the choice.
_SHARPNESS = (2.0, 8.0, 32.0)
# Training tries the bets that suit a bound with this many nats. The bound does not rely on them.
_NATS = (10, 100)
# A softmax with this slope is close to the Gaussian policy, and far cheaper to train.
_SLOPE = 1.35


def first_block(
    protocol: Protocol, splitter: Splitter, weights: Floats | None
) -> Block[ArgmaxPolicy]:
    """The rows before the first cut, whose prior is centred on the logging policy or on zero."""
    log, rows = protocol.log, splitter.splits("pac-bayes")[0].earlier
    actions = np.arange(log.n_actions)
    if protocol.logger is None and log.action_features is None:
        # The log's list of actions may have been read off all its rows, and a prior must not
        # depend on those. So the first few rows supply the list, and are not scored.
        earlier, rows = splitter.split_at_root(len(rows))
        actions = np.unique(log.actions[earlier])
    centre = prior_mean_of(log, None) if weights is None else weights
    return protocol.block(rows, argmax_among(log, actions, centre), 0.0)


def score_posteriors(protocol: Protocol, blocks: Sequence[Block[ArgmaxPolicy]]) -> ScoredPolicies:
    log, sizes = protocol.log, [len(block.rows) for block in blocks]
    n, scores = sum(sizes), Scores()
    bets = [np.sqrt(2 * nats / n) for nats in _NATS]
    trained = [_train(protocol, block, bets, n) for block in blocks]
    # Keep the posteriors of the bet whose bound promises the most.
    promised = [
        (np.expm1(sum(each[k][0] for each in trained) - _NATS[0] / n) / bet, k)
        for k, bet in enumerate(bets)
    ]
    posteriors = [each[max(promised)[1]][1] for each in trained]
    for block, posterior in zip(blocks, posteriors, strict=True):
        rows, actions = block.rows, np.arange(log.n_actions)
        at_least = np.maximum(posterior.distribution(inputs_of(log)[rows]) - ERROR, 0)
        weights = (log.actions[rows, None] == actions) / log.propensities[rows, None]
        rewards = log.unit_rewards[rows, None]
        scores += protocol.scorer.posterior_scores(rewards, weights, block.action_scores, at_least)
    kl = sum(_divergence(each) for each in posteriors)
    choices = len(blocks) * math.log(len(_SHARPNESS))
    return ScoredPolicies(posteriors, sizes, scores, kl, choices, ERROR)


def _divergence(posterior: ArgmaxPolicy) -> float:
    assert posterior.mean is not None
    # Every action draws its own weights, even if they all share one mean.
    copies = posterior.n_actions if posterior.shared else 1
    return copies * float(np.sum(posterior.mean**2)) / 2


@dataclass(frozen=True)
class _LogWealthLoss:
    """Minus the expected logarithm of the wealth, from each action's share of it in each row."""

    log_growth: Dense
    convex = False

    def __call__(self, scores: Dense) -> Evaluation:
        pi, _ = softmax_and_log_normaliser(_SLOPE * scores)
        expected = (pi * self.log_growth).sum(axis=0)
        gradient = _SLOPE * pi * (expected - self.log_growth)
        return Evaluation(-float(expected.sum(dtype=float)), gradient, np.abs(gradient) * (1 - pi))


def _train(
    protocol: Protocol, block: Block[ArgmaxPolicy], bets: list[float], n: int
) -> list[tuple[float, ArgmaxPolicy]]:
    """For each bet, the best log-wealth less divergence (per row of the log), and its posterior."""
    log, prior = protocol.log, block.policy
    x = working_copy(features_of(log), block.rows)
    linear = linear_scores(x, prior.weights).T
    if log.available is not None:
        linear[~log.available[block.rows][:, prior.actions].T] = -1e300
    # Only differences matter, and a hopeless action must not overflow single precision.
    prior_scores = np.maximum(linear - linear.max(axis=0), -1e4).astype(x.dtype)
    scale = inverse_lengths(x).astype(x.dtype).reshape(*x.shape[:-1], 1)
    x = x * scale if isinstance(x, np.ndarray) else sparse.csr_array(x * scale)
    penalty = (log.n_actions if prior.shared else 1) / (2 * n)
    unshifted, best = block.action_scores[:, prior.actions].T - protocol.scorer.shift, []
    for bet in bets:
        # The floor matters only if the bet is too bold for the shift.
        log_growth = np.log1p(np.maximum(bet * unshifted, -0.9))
        loss, options = _LogWealthLoss((log_growth / n).astype(x.dtype)), []
        for sharpness in _SHARPNESS:
            report_progress(f"sharpness {sharpness:g}", "fitting the posteriors")
            problem = softmax_problem(x, sharpness * prior_scores, loss)
            mean = solve(problem, penalty, None, 3e-4).weights
            value = loss(problem.offset + problem.scores(mean)).value
            posterior = replace(prior, weights=sharpness * prior.weights, mean=mean.T)
            options.append((-value - _divergence(posterior) / n, posterior))
        best.append(max(options, key=lambda option: option[0]))
    return best
