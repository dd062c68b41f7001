"""Exact failure probabilities on logs so short that the bounds are nearly sharp.

A simulation of ordinary logs would pass even with a far too large delta. Each test here also runs
its method at the wrong delta of 0.9, and requires that mistake to be caught.
"""

from itertools import product

import numpy as np
import pytest

import crm
from crm._objects.splits import CUTS

DELTA, WRONG_DELTA, ROWS = 0.1, 0.9, 2
FLIPS = np.array(list(product([0, 1], repeat=ROWS)))
CONTEXTS = np.ones((ROWS, 1))


def probabilities(bias):
    return np.where(FLIPS, bias, 1 - bias).prod(axis=1)


def one_action_log(rewards):
    """Every policy's value is the bias of the coin that gives the rewards."""
    return crm.Log(actions=[0] * ROWS, propensities=[1] * ROWS, rewards=rewards, contexts=CONTEXTS)


def two_action_log(actions, bias):
    """Action 0 always earns 1. Action 1 earns 0, and is taken with probability ``bias``."""
    propensities = np.where(actions, bias, 1 - bias)
    return crm.Log(
        actions=actions,
        n_actions=2,
        propensities=propensities,
        rewards=1 - actions,
        contexts=CONTEXTS,
    )


def worst_failure(lowers, uppers):
    """Over all biases. The worst is just outside one of the intervals."""
    biases = np.clip([*(lowers - 1e-9), *(uppers + 1e-9)], 0, 1)
    return max(probabilities(bias) @ ((bias < lowers) | (bias > uppers)) for bias in biases)


def true_delta(method):
    """The PAC-Bayes certificate has more slack, so only a larger mistake shows in two rows."""
    return DELTA / 10 if method == "pac-bayes" else DELTA


def allowance(certificate):
    """The share of delta that a union bound gives to the one prior that the method chose."""
    return true_delta(certificate.method) * np.exp(-certificate.terms["choices"])


@pytest.mark.parametrize("logger", [None, crm.SoftmaxPolicy([[0.0]])], ids=["unknown", "known"])
@pytest.mark.parametrize("method", CUTS)
def test_a_certified_value(method, logger):
    def failure_over_allowance(delta):
        found = [crm.learn_certified(one_action_log(r), method, logger, delta=delta) for r in FLIPS]
        lowers = np.array([each.lower for each in found])
        return worst_failure(lowers, np.ones(len(found))) / allowance(found[0])

    assert failure_over_allowance(true_delta(method)) <= 1 < failure_over_allowance(WRONG_DELTA)


def test_an_evaluated_interval():
    def failure(delta):
        reports = [crm.evaluate(one_action_log(r), np.ones(ROWS), delta=delta) for r in FLIPS]
        return worst_failure(*np.array([(each.lower, each.upper) for each in reports]).T)

    # With two rows, only one end can fail for a given bias, so the half of delta is the limit.
    assert failure(DELTA) <= DELTA / 2 < DELTA < failure(WRONG_DELTA)


@pytest.mark.parametrize("method", [*CUTS, "evaluate"])
def test_a_gain(method):
    def claim(log, delta):
        """The gain that is claimed, the policy's value, and the failure probability allowed."""
        if method == "evaluate":
            return crm.evaluate(log, [[0.0, 1.0]] * ROWS, delta=delta).gain_lower, 0, DELTA
        found = crm.learn_certified(log, method, delta=delta)
        return found.gain_lower, found.policy.predict_proba([[1]])[0, 0], allowance(found)

    def failure_over_allowance(delta, bias):
        gains, values, allowed = np.transpose(
            [claim(two_action_log(a, bias), delta) for a in FLIPS]
        )
        return probabilities(bias) @ (gains > values - (1 - bias)) / allowed[0]

    def worst(delta):
        # The true gain of action 1 is bias - 1, so the worst bias is just below what is claimed.
        sharpest = 1 + claim(two_action_log(FLIPS[-1], 0.99), delta)[0] - 1e-9
        return max(failure_over_allowance(delta, bias) for bias in (sharpest, 0.1, 0.5, 0.9))

    assert worst(true_delta(method)) <= 1 < worst(WRONG_DELTA)
