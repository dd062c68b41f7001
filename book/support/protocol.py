"""Fashion-MNIST as a bandit: the protocol of every experiment in Part IV."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crm import Log, SoftmaxPolicy, learn
from crm._validation import Floats, Indices
from support import fashion_mnist

LOGGER_TRAIN, LOGGED = 1000, 59_000
WEAK = 50


@dataclass(frozen=True)
class Trial:
    """A logger, its log, and labelled images that give a policy's true reward."""

    images: NDArray[np.floating]
    labels: Indices
    logger: SoftmaxPolicy
    log: Log

    def reward(self, probabilities: Floats) -> float:
        """The mean reward of a policy, from its probabilities on ``images``."""
        return float(probabilities[np.arange(len(self.labels)), self.labels].mean())

    def rewards(self, policy: SoftmaxPolicy) -> tuple[float, float]:
        """The mean reward of a softmax policy, and of its argmax."""
        probabilities = policy.predict_proba(self.images)
        best_guess = probabilities.argmax(axis=1)
        return self.reward(probabilities), float(np.mean(best_guess == self.labels))


def classifier(images: NDArray[np.floating], labels: Indices, penalty: float) -> SoftmaxPolicy:
    """Logistic regression, which is wnll-l2 on a log where every guess was sure and right."""
    ones = np.ones(len(labels))
    log = Log(contexts=images, actions=labels, propensities=ones, rewards=ones, n_actions=10)
    with warnings.catch_warnings():
        # These rows are labels and not decisions, so their importance weights mean nothing.
        warnings.filterwarnings("ignore", "The policy's mean weight")
        return learn(log, "wnll-l2", penalty=penalty, progress=False)


def logged_guesses(
    logger: SoftmaxPolicy, images: NDArray[np.floating], labels: Indices, rng: np.random.Generator
) -> Log:
    actions, propensities = logger.sample(images, rng)
    return Log(
        contexts=images,
        actions=actions,
        propensities=propensities,
        rewards=actions == labels,
        n_actions=10,
        non_adaptive=True,
    )


def fashion_trial(seed: int, n_logger_train: int = LOGGER_TRAIN, rows: int = LOGGED) -> Trial:
    """Shuffle all 70,000 images, then split them into 1,000, 59,000 and 10,000."""
    pixels, classes = fashion_mnist.load()
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(classes))
    images, labels = np.ones((len(order), 785), np.float32), classes[order].astype(np.intp)
    np.divide(pixels[order], np.float32(255), out=images[:, :784])
    logger = classifier(images[:n_logger_train], labels[:n_logger_train], penalty=0.05)
    logged, test = slice(LOGGER_TRAIN, LOGGER_TRAIN + rows), slice(LOGGER_TRAIN + LOGGED, None)
    log = logged_guesses(logger, images[logged], labels[logged], rng)
    return Trial(images[test], labels[test], logger, log)
