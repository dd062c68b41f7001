"""The image learner meets the conditions of a certificate, and descends the loss that it names."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

import crm
from support import convolution


@pytest.mark.parametrize("reward", [0, 1])
def test_the_gradient_is_that_of_the_rewards_likelihood(reward):
    def loss(logits):
        chance = softmax(logits)[2]
        return -np.log(chance if reward else 1 - chance)

    logits = np.array([0.3, -1.0, 0.8, 2.0])
    gradient = convolution.logit_gradient(logits[None], np.array([2]), np.array([reward]))
    assert gradient[0] == pytest.approx(approx_fprime(logits, loss), abs=1e-5)


def stripes(n, rng):
    """Noisy images whose stripes run across or down, and a log of guesses at which."""
    labels, actions = rng.integers(2, size=(2, n))
    across = np.indices((28, 28))[0] % 4 < 2
    images = 0.5 * np.array([across, across.T])[labels] + 0.5 * rng.random((n, 28, 28))
    log = crm.Log(
        contexts=images.reshape(n, -1),
        actions=actions,
        propensities=np.full(n, 0.5),
        rewards=actions == labels,
    )
    return log, labels


def test_a_policy_learns_stays_as_it_was_and_treats_rows_separately(monkeypatch):
    monkeypatch.setattr(convolution, "COMPONENTS", 16)
    rng, learner = np.random.default_rng(0), convolution.ConvolutionLearner()
    first = learner(stripes(300, rng)[0])
    later, labels = stripes(50, rng)
    before = first.predict_proba(later.contexts)
    assert np.array_equal(before.argmax(axis=1), labels)

    weights = first.hidden.copy(), first.output.copy()
    assert not np.array_equal(learner(later).output, weights[1])
    assert all(map(np.array_equal, weights, (first.hidden, first.output)))
    alone = np.vstack([first.predict_proba(row[None]) for row in later.contexts])
    assert alone == pytest.approx(before, abs=1e-4)
