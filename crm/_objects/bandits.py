"""Bandits small enough that every expectation is a finite sum."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._objects.log import Log
from crm._objects.policy import draw_actions
from crm._validation import Floats, Numbers, Seed


@dataclass(frozen=True, init=False, eq=False)
class FiniteBandit:
    """Finitely many contexts and actions, with rewards of 0 or 1.

    A policy for it is a (contexts, actions) table of probabilities, or a stack of such tables.

    Args:
        context_probabilities: How likely each context is.
        mean_rewards: The (contexts, actions) table of the chances of a reward.
        logger: The policy that writes the log.

    >>> coins = crm.FiniteBandit(
    ...     context_probabilities=[1], mean_rewards=[[0.8, 0.6]], logger=[[0.5, 0.5]]
    ... )
    >>> print(coins.risk([[0, 1]]), coins.truncated_risk([[0, 1]], tau=0.6))
    0.4 0.5
    >>> coins.sample(10, np.random.default_rng(0))
    Log(10 rows, 2 actions, 1 features, rewards in [0, 1])
    """

    context_probabilities: Floats
    mean_rewards: Floats
    logger: Floats

    def __init__(
        self, *, context_probabilities: ArrayLike, mean_rewards: ArrayLike, logger: ArrayLike
    ) -> None:
        probabilities = validate.distributions("context_probabilities", context_probabilities)
        rewards = validate.within("mean_rewards", mean_rewards, "[0, 1]")
        table = validate.distributions("logger", logger)
        if (
            rewards.ndim != 2
            or rewards.shape != table.shape
            or probabilities.shape != table.shape[:1]
        ):
            raise ValueError(
                f"mean_rewards {rewards.shape} and logger {table.shape} must be (contexts, actions)"
                f" tables with a row for each of context_probabilities {probabilities.shape}"
            )
        vars(self).update(
            context_probabilities=validate.frozen(probabilities),
            mean_rewards=validate.frozen(rewards),
            logger=validate.frozen(table),
        )

    def risk(self, policy: ArrayLike) -> Numbers:
        r"""The true risk :math:`R(\pi)`, which IPS estimates in :prf:ref:`ips-unbiased`."""
        return self._risk_under(policy, self.mean_rewards)

    def truncated_risk(self, policy: ArrayLike, *, tau: float) -> Numbers:
        r"""The mean :math:`R_\tau(\pi)` of the truncated estimate: :prf:ref:`truncation-bias`."""
        tau = validate.scalar("tau", tau, "(0, 1)")
        kept = self.logger / np.maximum(self.logger, tau)
        return self._risk_under(policy, kept * self.mean_rewards)

    def sample(self, n: int, rng: Seed) -> Log:
        """A log of ``n`` independent rows, with one-hot contexts. ``rng`` may be a seed."""
        n = validate.count("n", n)
        rng = validate.generator(rng)
        n_contexts, n_actions = self.logger.shape
        probabilities = self.context_probabilities / self.context_probabilities.sum()
        contexts = rng.choice(n_contexts, size=n, p=probabilities)
        actions, propensities = draw_actions(self.logger[contexts], rng)
        return Log(
            contexts=np.equal.outer(contexts, np.arange(n_contexts)),
            actions=actions,
            propensities=propensities,
            rewards=rng.random(n) < self.mean_rewards[contexts, actions],
            n_actions=n_actions,
            non_adaptive=True,
        )

    def _risk_under(self, policy: ArrayLike, rewards: Floats) -> Numbers:
        table = validate.distributions("policy", policy)
        if table.shape[-2:] != rewards.shape:
            raise ValueError(f"policy must end in shape {rewards.shape}; got {table.shape}")
        risk: Numbers = 1 - (table * rewards).sum(axis=-1) @ self.context_probabilities
        return risk
