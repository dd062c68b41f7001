"""Worlds built to break a certificate, in which every policy's true reward is a finite sum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from crm import Log, Policy, SoftmaxPolicy, betting, evaluate, learn, learn_certified
from crm._objects.inputs import Inputs, squared_lengths
from crm._objects.policy import draw_actions
from crm._objects.splits import CUTS
from crm._validation import Bools, Floats, dense
from support.adaptive import AdaptiveWorld, epsilon_greedy, thompson_sampling


@dataclass(frozen=True)
class World:
    """Equally likely contexts. With three axes, they are action features."""

    contexts: Floats
    mean_rewards: Floats
    logger: SoftmaxPolicy
    n: int
    available: Bools | None = None

    @property
    def inputs(self) -> Inputs:
        if self.contexts.ndim == 3:
            return Inputs(None, self.available, self.contexts)
        return Inputs(self.contexts, self.available)

    def log(self, rng: np.random.Generator) -> Log:
        shown = rng.integers(len(self.contexts), size=self.n)
        actions, propensities = draw_actions(self.logger._distribution(self.inputs[shown]), rng)
        rewards = rng.random(self.n) < self.mean_rewards[shown, actions]
        columns = vars(self.inputs[shown])
        return Log(
            actions=actions,
            propensities=propensities,
            rewards=rewards,
            non_adaptive=True,
            **columns,
        )

    def reward(self, policy: Policy) -> float:
        # A short log may not show the last actions, and its policy then lacks them.
        probabilities = policy._distribution(self.inputs)
        return float(
            (probabilities * self.mean_rewards[:, : probabilities.shape[1]]).sum(axis=1).mean()
        )


@cache
def worlds() -> dict[str, World]:
    rng = np.random.default_rng(0)
    wide, x = rng.normal(size=(1000, 120)), np.c_[np.ones(200), rng.normal(size=(200, 3))]
    tilt, signal = rng.normal(size=(4, 3)), 1 / (1 + np.exp(-x @ rng.normal(size=(4, 3))))
    # Action 0 pays wherever the logger tries it, and nothing where the logger never does.
    blind = np.c_[x, x[:, 1] > 0.5]
    trap = np.c_[0.95 * (1 - blind[:, 4]), np.full((200, 2), 0.2)]
    never = np.zeros((5, 3))
    never[4, 0] = -1000
    # It is on offer all the same. Otherwise the audit would not certify a policy that takes it.
    every = np.ones((200, 3), dtype=bool)
    # Action 0 pays well, but only where it is on offer. Sixty weights can memorise a short log.
    offered = np.c_[blind[:, 4] == 0, rng.random(200) < 0.7, np.ones(200, dtype=bool)]
    items, shared = rng.normal(size=(1000, 3, 60)), SoftmaxPolicy(rng.normal(size=60) / 8)
    return {
        "pure noise": World(wide, np.full((1000, 2), 0.5), SoftmaxPolicy(np.zeros((120, 2))), 100),
        "tiny propensities": World(x, signal, SoftmaxPolicy(4 * tilt), 500),
        "rare clicks": World(x, 0.004 * signal / signal.mean(), SoftmaxPolicy(tilt / 4), 5000),
        "no full support": World(blind, trap, SoftmaxPolicy(never), 500, every),
        "twelve rows": World(x, 0.6 + 0.2 * signal, SoftmaxPolicy(tilt / 4), 12),
        "available actions": World(x, trap, SoftmaxPolicy(tilt / 4), 300, offered),
        "action features": World(items, np.full((1000, 3), 0.5), shared, 150),
    }


@cache
def adaptive_worlds() -> dict[str, AdaptiveWorld]:
    unequal = np.random.default_rng(0).uniform(0.02, 0.3, (50, 5))
    return {
        "epsilon-greedy": AdaptiveWorld(epsilon_greedy, np.full((100, 5), 0.1), 60),
        "Thompson sampling": AdaptiveWorld(thompson_sampling, unequal, 80),
    }


class Claimed(NamedTuple):
    """A policy, its certified reward and gain, and the number of rows that were scored."""

    policy: Policy
    lower: float
    gain_lower: float
    rows: int


class Memory:
    """The policy that repeats what was logged in the most similar row that had a reward."""

    def __init__(self, log: Log) -> None:
        rewarded = np.flatnonzero(log.unit_rewards > 0)
        rows = rewarded if len(rewarded) else np.arange(len(log))
        self._rows = dense(log._inputs[rows].flat_features())
        self._choices = np.eye(log.n_actions)[log.actions[rows]]

    def predict_proba(self, contexts: Any, action_features: Any = None) -> Floats:
        x = dense(
            Inputs.checked(
                contexts=contexts, available=None, action_features=action_features, labels=None
            ).flat_features()
        )
        nearness = 2 * x @ self._rows.T - np.sum(self._rows**2, axis=1)
        # Rounding must not decide between equal rows, or the choice would depend on the batch.
        return np.asarray(self._choices[nearness.round(6).argmax(axis=1)])


Certifier = Callable[[Log, World | None, float], Claimed]


def _certified(method: str = "sequential", logger: str = "", learner: Any = None) -> Certifier:
    """``logger`` is "policy" or "matrix", for the form in which the logging policy is given."""

    def certify(log: Log, world: World | None, delta: float) -> Claimed:
        given: Any = world.logger if world and logger else None
        if logger == "matrix":
            given = given._distribution(log._inputs)
        options = {"learner": learner}
        if world and method == "london-sandler":
            options["feature_norm"] = np.sqrt(squared_lengths(world.contexts).max())
        result = learn_certified(log, method, given, delta=delta, progress=False, **options)
        return Claimed(result.policy, result.lower, result.gain_lower, int(result.terms["rows"]))

    return certify


def leaky(log: Log, world: World | None, delta: float) -> Claimed:
    """A mistake to catch: learn on a log, then bound the result as if it were fixed.

    It calls the bare bound, because ``evaluate`` would often notice and withdraw its guarantee.
    """
    policy, r = learn(log, "wnll-l2", penalty=1e-4, progress=False), log.unit_rewards
    w = policy._distribution(log._inputs)[np.arange(len(log)), log.actions] / log.propensities
    lower, gain = (betting.lower_bound(terms, delta=delta) for terms in (w * r, w * r + 1 - r))
    return Claimed(policy, lower, gain - 1, len(log))


def _shuffled(log: Log, world: World | None, delta: float) -> Claimed:
    """Another mistake: declare that the logging policy did not learn."""
    claimed = CERTIFIERS["sequential"](
        replace(log, time_ordered=False, non_adaptive=True), None, delta
    )
    # A shuffle scores rows from the whole log, so that is what its gain is measured against.
    return claimed._replace(rows=len(log))


def _first_action(log: Log, world: World | None, delta: float) -> Claimed:
    weights = np.zeros((log._features.shape[1], log.n_actions))
    weights[:, 0] = 50
    report = evaluate(log, policy := SoftmaxPolicy(weights), delta=delta)
    return Claimed(policy, report.lower, report.gain_lower, len(log))


_METHODS = (*CUTS, "london-sandler")
# Each of these learners can memorise its rows, as a tree does when nothing limits its depth.
_LEARNERS = {
    "memorizer": _certified(learner=Memory),
    "regressor": _certified(learner=DecisionTreeRegressor(random_state=0)),
    "classifier": _certified(learner=DecisionTreeClassifier(random_state=0)),
}
CERTIFIERS: dict[str, Certifier] = {
    method + ", logger" * bool(logger): _certified(method, logger)
    for method in _METHODS
    for logger in ("", "policy")
}
CERTIFIERS |= _LEARNERS | {"memorizer, matrix": _certified(logger="matrix", learner=Memory)}
CERTIFIERS["leaky"] = leaky
# These worlds each use one more argument of a log, and meet each kind of method once.
OPTION_WORLDS = ("available actions", "action features")
OPTION_CERTIFIERS = (
    "sequential, logger",
    "pac-bayes",
    "london-sandler",
    "memorizer, matrix",
    "regressor",
    "leaky",
)
# No single policy wrote an adaptive log, so none can be given as its logger.
ADAPTIVE_CERTIFIERS = {name: CERTIFIERS[name] for name in (*CUTS, "memorizer")} | {
    "evaluate": _first_action,
    "shuffled": _shuffled,
}


def settings() -> list[tuple[str, str]]:
    """The pairs of a world and a certifier that the benchmark runs."""
    plain = [name for name in worlds() if name not in OPTION_WORLDS]
    pairs = [*product(plain, CERTIFIERS), *product(OPTION_WORLDS, OPTION_CERTIFIERS)]
    return [*pairs, *product(adaptive_worlds(), ADAPTIVE_CERTIFIERS)]


def failures(world: str, certifier: str, logs: int, delta: float) -> dict[str, float]:
    """How often each guarantee is wrong, and the mean certified and true rewards."""
    here, outcomes = (worlds() | adaptive_worlds())[world], []
    for rng in map(np.random.default_rng, range(logs)):
        if isinstance(here, World):
            claimed = CERTIFIERS[certifier](here.log(rng), here, delta)
            baseline = here.reward(here.logger)
        else:
            log, in_force = here.log(rng)
            claimed = ADAPTIVE_CERTIFIERS[certifier](log, None, delta)
            baseline = in_force[-claimed.rows :].mean()
        outcomes.append((claimed.lower, claimed.gain_lower, here.reward(claimed.policy), baseline))
    lowers, gains, truths, baselines = np.array(outcomes).T
    return {
        "reward_failures": int(np.sum(lowers > truths)),
        "gain_failures": int(np.sum(gains > truths - baselines)),
        "certified": float(lowers.mean()),
        "true": float(truths.mean()),
    }
