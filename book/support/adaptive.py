"""Logs that are written by a bandit algorithm, which learns from its own earlier rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crm import Log, Policy
from crm._objects.policy import draw_actions
from crm._validation import Floats

# From each (segment, action)'s rewards and rows so far, to the probabilities for the next round.
Algorithm = Callable[[Floats, Floats], Floats]


def epsilon_greedy(wins: Floats, pulls: Floats) -> Floats:
    """Play the best action so far, and any action a tenth of the time."""
    means = wins / np.maximum(pulls, 1)
    best = means == means.max(axis=1, keepdims=True)
    return np.asarray(0.9 * best / best.sum(axis=1, keepdims=True) + 0.1 / wins.shape[1])


def thompson_sampling(wins: Floats, pulls: Floats) -> Floats:
    """Play each action with the probability that it is best, under a Beta(1, 9) prior.

    The probabilities come from a grid over the mean reward. Actions are drawn from these very
    numbers, so the logged propensities are exact.
    """
    grid = np.linspace(0, 1, 101)[1::2, None, None]
    density = np.exp(wins * np.log(grid) + (8 + pulls - wins) * np.log1p(-grid))
    density /= density.sum(axis=0)
    below = np.maximum(density.cumsum(axis=0) - density / 2, 1e-300)
    best = (density / below * below.prod(axis=2, keepdims=True)).sum(axis=0)
    return np.asarray(best / best.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class AdaptiveWorld:
    """Equally likely segments of users, each with a bandit that is updated after every round."""

    algorithm: Algorithm
    mean_rewards: Floats
    rounds: int

    def log(self, rng: np.random.Generator, time_ordered: bool = True) -> tuple[Log, Floats]:
        """The log, and the true reward of the policy that was in force at each of its rows."""
        n_segments, n_actions = self.mean_rewards.shape
        wins, pulls = np.zeros((2, n_segments, n_actions))
        rounds, in_force = [], []
        for _ in range(self.rounds):
            policy, segments = (
                self.algorithm(wins, pulls),
                rng.integers(n_segments, size=n_segments),
            )
            actions, propensities = draw_actions(policy[segments], rng)
            rewards = rng.random(n_segments) < self.mean_rewards[segments, actions]
            np.add.at(wins, (segments, actions), rewards)
            np.add.at(pulls, (segments, actions), 1)
            rounds.append((segments, actions, propensities, rewards))
            in_force.append((policy * self.mean_rewards).sum(axis=1).mean())
        shown, actions, propensities, rewards = map(np.concatenate, zip(*rounds, strict=True))
        log = Log(
            contexts=sparse.eye_array(n_segments, format="csr")[shown],
            actions=actions,
            propensities=propensities,
            rewards=rewards,
            n_actions=n_actions,
            time_ordered=time_ordered,
        )
        return log, np.repeat(in_force, n_segments)

    def reward(self, policy: Policy) -> float:
        probabilities = policy.predict_proba(np.eye(len(self.mean_rewards)))
        return float((probabilities * self.mean_rewards).sum(axis=1).mean())
