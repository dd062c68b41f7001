"""The default learner, and the control variate's reward model. No bound needs them to be good."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import expit, softmax

from crm._learning.objective import Task
from crm._learning.optimiser import ROUGH, solve
from crm._learning.own import RegressionPolicy, known_actions
from crm._learning.reward_model import RewardFit, base_logit, fit_rewards, tune_rewards
from crm._learning.tuning import Choice, by_reward, choose
from crm._objects.foreign import AdaptedPolicy
from crm._objects.inputs import Inputs
from crm._objects.log import Log, inputs_of, subset
from crm._objects.mixture import ArgmaxPolicy, argmax_among
from crm._objects.policies import Policy
from crm._objects.progress import report_progress
from crm._objects.splits import validation_split
from crm._validation import Floats, Indices

# Truncation steadies the fits. No bound uses it.
_TAU = 0.01
# Tuning is slow, so it is repeated only when the rows have about doubled.
_RETUNE_GROWTH = 1.9
# Policy optimisation is slow beyond so many rows times actions. It is then tried only if the
# validation rows that agree with the reward model are enough to show a difference.
_MANY_SCORES, _ENOUGH_AGREEING = 200_000, 300
_PRIOR_ROWS = 10

# From some rows and the logging policy's probabilities there, to each action's predicted reward.
RewardModel: TypeAlias = Callable[[Inputs, Floats], Floats]


class LinearLearner:
    """Fit a reward model, then maximise IPS near it if that does better on validation rows.

    Call it on longer and longer logs. Each fit starts from the last one.
    """

    _rewards: RewardFit
    # The optimiser's penalty and last fit, or None if the reward model was chosen.
    _choice: Choice | None

    def __init__(self, logger_known: bool, seed: int) -> None:
        self._logger_known, self._rng = logger_known, np.random.default_rng([seed, 1])
        self._tuned_on, self._n_seen = 0, 0

    def __call__(self, log: Log) -> ArgmaxPolicy:
        actions = known_actions(log, self._logger_known)
        if len(log) >= _RETUNE_GROWTH * self._tuned_on or len(actions) > self._n_seen:
            self._tune(log, actions)
        report_progress("fitting")
        self._rewards = fit_rewards(log, self._rewards)
        if self._choice is None:
            return argmax_among(log, actions, self._rewards.weights)
        task = _centred_ips(log, actions, self._rewards.weights)
        penalty = self._choice.penalty * self._tuned_on / len(log)
        fit = solve(task.problem(np.arange(len(log))), penalty, self._choice.fit, ROUGH)
        self._choice = self._choice._replace(fit=fit)
        return ArgmaxPolicy(log.n_actions, actions, task.weights(fit))

    def _tune(self, log: Log, actions: Indices) -> None:
        self._tuned_on, self._n_seen = len(log), len(actions)
        split = validation_split(log, self._rng)
        self._rewards, self._choice = tune_rewards(log, split), None
        held = subset(log, split.following) if len(split.following) else log
        greedy = _weights(argmax_among(log, actions, self._rewards.weights), held)
        if len(log) * len(actions) > _MANY_SCORES and np.count_nonzero(greedy) < _ENOUGH_AGREEING:
            return
        task = _centred_ips(log, actions, self._rewards.weights)
        choice = choose(task, split, by_reward(log, _TAU))
        assert choice.fit is not None
        optimised = _weights(ArgmaxPolicy(log.n_actions, actions, task.weights(choice.fit)), held)
        gains = (optimised - greedy) * (held.unit_rewards - held.unit_rewards.mean())
        self._choice = choice if gains.mean() > 0 else None


def best_single_action(log: Log) -> ArgmaxPolicy:
    """Rank the actions by SNIPS. With no features, a reward model would be misled by whatever the
    logging policy knew. An action with few effective rows is drawn towards the mean reward.
    """
    actions, logged = np.unique(log.actions, return_inverse=True)
    weights, advantages = 1 / log.propensities, log.unit_rewards - log.unit_rewards.mean()
    total, squares = np.bincount(logged, weights), np.bincount(logged, weights**2)
    scores = (
        np.bincount(logged, weights * advantages) / total / (1 + _PRIOR_ROWS * squares / total**2)
    )
    return ArgmaxPolicy(log.n_actions, actions, scores[None])


def _centred_ips(log: Log, actions: Indices, centre: Floats) -> Task:
    """IPS of the rewards less their mean, with a penalty on the distance from ``centre``."""
    u = (log.unit_rewards - log.unit_rewards.mean()) / np.maximum(log.propensities, _TAU)
    own = argmax_among(log, actions, centre).weights
    return Task.of(log, u, own, logarithmic=False, among=actions)


def _weights(policy: Policy, log: Log) -> Floats:
    logged = policy.distribution(inputs_of(log))[np.arange(len(log)), log.actions]
    return np.asarray(logged / np.maximum(log.propensities, _TAU))


def fit_reward_model(log: Log, logger: Floats, policy: Policy) -> RewardModel:
    """Regress the reward on how strongly the fit and the logging policy favour the action."""
    base = base_logit(log.unit_rewards)

    def regressors(inputs: Inputs, logger: Floats) -> list[Floats]:
        return [np.ones_like(logger), logger, *_preferences(policy, inputs, base)]

    taken = np.arange(len(log)), log.actions
    design = np.column_stack([each[taken] for each in regressors(inputs_of(log), logger)])
    # The rows that matter are those where the policy would have taken the logged action.
    root = np.sqrt(design[:, 2] / np.maximum(log.propensities, _TAU))
    slopes = np.linalg.lstsq(design * root[:, None], log.unit_rewards * root, 1e-4)[0]
    return lambda *rows: np.clip(np.tensordot(slopes, regressors(*rows), 1), 0, 1)


def _preferences(policy: Policy, inputs: Inputs, base: float) -> list[Floats]:
    """The first is the policy's probabilities, or a softened form of them."""
    if isinstance(policy, ArgmaxPolicy):
        scores = policy.scores(inputs)
        return [softmax(scores, axis=1), softmax(scores / 4, axis=1), expit(base + scores)]
    probabilities = policy.distribution(inputs)
    if isinstance(policy, AdaptedPolicy) and isinstance(policy.model, RegressionPolicy):
        return [probabilities, np.clip(policy.model.predictions(inputs), 0, 1)]
    return [probabilities]
