"""Policies: rules that give each action a probability in each context."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from crm import _validation as validate
from crm._objects.fingerprint import Fingerprint
from crm._objects.inputs import Inputs, linear_scores, restricted, squared_lengths
from crm._objects.results import Guarantee
from crm._validation import Floats, Indices, Matrix, MatrixLike

Seed: TypeAlias = np.random.Generator | int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Policy(ABC):
    """What every policy can do. The package makes them; this class is not for extending."""

    #: The actions' names in the order of the columns, if it was learned from a log with labels.
    action_labels: tuple[Hashable, ...] | None = None
    # It recognises the rows that trained the policy, so that evaluating on them gives a warning.
    fingerprint: Fingerprint | None = None

    @property
    def certificate(self) -> "Certificate | None":
        """The :class:`~crm.Certificate` that it was learned with, or None."""
        return None

    @abstractmethod
    def predict_proba(
        self,
        contexts: Any = None,
        available: ArrayLike | None = None,
        action_features: ArrayLike | None = None,
    ) -> Floats:
        """The (rows, actions) matrix of action probabilities.

        The arguments are those of a :class:`~crm.Log`. An action that is not ``available`` gets
        probability 0. Without that argument, every action counts as available.

        >>> crm.SoftmaxPolicy([[0, 1]]).predict_proba([[2.0]]).round(2)
        array([[0.12, 0.88]])
        """

    def distribution(self, inputs: Inputs) -> Floats:
        """The same for inputs that are already checked. It is not public."""
        probabilities = self.predict_proba(inputs.contexts)
        return restricted(probabilities, inputs.choices(probabilities.shape))

    def sample(
        self,
        contexts: Any,
        rng: Seed,
        available: ArrayLike | None = None,
        action_features: ArrayLike | None = None,
    ) -> tuple[Indices, Floats]:
        """Draw one action per row. Returns the actions' indices and their propensities.

        A policy from :func:`~crm.learn_table` returns labels in place of indices. It also takes
        one row as a dict, and then returns arrays of length 1.

        ``rng`` is a generator, or an integer that seeds a new one. To serve many calls, pass them
        all one generator: a repeated seed repeats its draw, which makes the propensities false.

        >>> crm.SoftmaxPolicy([[0, 0]]).sample([[1.0]], 0)
        (array([1]), array([0.5]))
        """
        inputs = Inputs.checked(contexts, available, action_features, self.action_labels)
        return draw_actions(self.distribution(inputs), rng)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy and its certificate to a file. See :func:`~crm.load_policy`."""
        # The file's module knows every kind of policy, so it cannot be imported before them.
        from crm._tool.load import save_policy

        save_policy(self, path)


class ArrayPolicy(Policy):
    """A policy that reads arrays. It need only define its distribution on checked inputs."""

    def predict_proba(
        self,
        contexts: MatrixLike | None = None,
        available: ArrayLike | None = None,
        action_features: ArrayLike | None = None,
    ) -> Floats:
        return self.distribution(
            Inputs.checked(contexts, available, action_features, self.action_labels)
        )

    @abstractmethod
    def distribution(self, inputs: Inputs) -> Floats: ...


@dataclass(frozen=True, repr=False, kw_only=True)
class Certificate(Guarantee):
    """A policy and its guarantee, in the log's own units. Print it to read it.

    Attributes:
        policy: The policy that is covered, exactly as its ``predict_proba`` behaves.
        lower: With probability ``1 - delta``, its mean reward is at least this. For costs, it is
            only the least possible cost.
        upper: With probability ``1 - delta``, its mean cost is at most this. For rewards, it is
            only the greatest possible reward.
        gain_lower: With its own probability ``1 - delta``, the policy improves on the baseline by
            at least this. Positive is better, for costs too. If the baseline is a logging policy
            that changed, the gain is over its average in the scored rows, not its last version.
        gain_over_constant_lower: With its own probability ``1 - delta``, the policy improves on
            the best of the log's actions, taken always, by at least this. Declare any action that
            the log might not show. Unless it is positive, personalising has not been shown to
            help. It is None with action features. The methods ``"pac-bayes"`` and
            ``"london-sandler"`` leave it None too, with the next four entries.
        best_action: Among the single actions that the policy was not shown to beat, if there are
            any, the label of the one that looks best. If a table was learned from with no features,
            it is the action that the policy takes, and the entry above is None.
        gain_upper: As in a :class:`Report`, with exploration counted as the best outcome.
        gain_estimate: As in a :class:`Report`, with exploration counted as the worst outcome.
        rows_needed: As in a :class:`Report`, supposing that the policy gets no better.
        baseline: What the policy was compared with.
        groups: The number of groups, or None. With groups, each mean is over the groups' means.
        action_shares: Each action's mean probability, in a sample of the log's rows.
        feature_importances: For each feature, the share of decisions that change if it is
            shuffled. It is empty with action features, with over 100 features, and for the
            methods ``"pac-bayes"`` and ``"london-sandler"``.
        estimate: The estimate from which the bound starts. It can leave the range.
        terms: The parts of the bound. ``margin`` is the distance from the estimate to the
            bound on ``rows`` rows, where the logarithm of the wealth must reach ``confidence + kl
            + choices``. ``explore`` is what uniform play subtracts after that. The method
            ``"london-sandler"`` adds the ``theorem`` that it used, that theorem's arguments and its
            ``risk_bound``: see :prf:ref:`mixed-logit-certificate`.
        vacuous: Whether the guarantee is no better than the worst possible outcome.
        logged_mean: The mean reward or cost in the log.
        n: The number of rows in the log.
        method: The method that was used.
        delta: The chance that a guarantee may fail.
        assumptions: What must be true of the log. Nothing in the log can confirm it.
        warnings: Reasons to doubt the log, or to expect little from it.
    """

    policy: Policy


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SoftmaxPolicy(ArrayPolicy):
    r"""The policy :math:`\varsigma_W(a \mid x) \propto \exp(x \cdot W_a)` of :prf:ref:`gumbel-max`.

    Args:
        weights: A (features, actions) matrix for ``contexts``, or one vector that all actions
            share, for ``action_features``. No intercept or scaling is added.
        action_labels: The actions' names, in the order of the columns.
        fingerprint: The learners set this, to recognise the log that they learned from.
    """

    weights: Floats

    def __init__(
        self,
        weights: ArrayLike,
        *,
        action_labels: Iterable[Hashable] | None = None,
        fingerprint: Fingerprint | None = None,
    ) -> None:
        checked, labels = checked_weights("weights", weights, action_labels)
        vars(self).update(weights=checked, action_labels=labels, fingerprint=fingerprint)

    def distribution(self, inputs: Inputs) -> Floats:
        return softmax(logits(inputs, self.weights), axis=1)

    def __repr__(self) -> str:
        return f"SoftmaxPolicy({size_of(self.weights)})"


def checked_weights(
    name: str, weights: ArrayLike, action_labels: Iterable[Hashable] | None
) -> tuple[Floats, tuple[Hashable, ...] | None]:
    checked = validate.frozen(validate.numbers(name, weights))
    n_actions = validate.matrix(name, np.atleast_2d(checked) if checked.ndim else checked).shape[1]
    labels = None if action_labels is None else validate.labels(action_labels)
    if labels and checked.ndim == 1:
        raise ValueError(f"action_labels needs {name} to be a (features, actions) matrix")
    if labels and len(labels) != n_actions:
        raise ValueError(f"action_labels has {len(labels)} members for {n_actions} actions")
    return checked, labels


def size_of(weights: Floats) -> str:
    if weights.ndim == 1:
        return f"{len(weights)} action features"
    return "{} features, {} actions".format(*weights.shape)


def logits(inputs: Inputs, weights: Floats, known: Indices | None = None) -> Floats:
    """The linear scores, with minus infinity for each action that cannot be chosen."""
    scores = linear_scores(inputs.features_for(weights.ndim == 1), weights)
    if inputs.available is not None or known is not None:
        scores[~inputs.choices(scores.shape, known)] = -np.inf
    return scores


def draw_actions(probabilities: Floats, rng: Seed) -> tuple[Indices, Floats]:
    """One action from each row of probabilities, with the probability that it had."""
    if isinstance(rng, int | np.integer) and not isinstance(rng, bool) and rng >= 0:
        rng = np.random.default_rng(rng)
    if not isinstance(rng, np.random.Generator):
        raise ValueError(
            "rng must be a generator, such as numpy.random.default_rng(0), or a seed of 0 or more"
        )
    totals = probabilities.cumsum(axis=1)
    # Scaling by the last total keeps rounding from selecting an impossible action.
    levels = rng.random((len(totals), 1)) * totals[:, -1:]
    actions = (totals > levels).argmax(axis=1)
    return actions, probabilities[np.arange(len(actions)), actions]


_BLOCK_ENTRIES = 2**17


@dataclass(frozen=True, init=False, eq=False, repr=False)
class MixedLogitPolicy(ArrayPolicy):
    r"""A softmax whose weights are drawn from :math:`N(\mu, \sigma^2 I)` for each decision.

    Its probabilities have no closed form, so they are averaged over a fixed set of draws. By
    :prf:ref:`mixed-logit-error`, the total variation error in a row is never above
    :math:`1 - e^{-\sigma^2 B^2/2}`, where :math:`B` is that row's longest feature vector. On
    average over sets of draws it is also at most :math:`\sqrt{(K - 1)/(4 M)}`, for :math:`K`
    actions and :math:`M` draws. ``sample`` uses the computed probabilities, so the propensities
    that it returns are exact.

    Args:
        mean: :math:`\mu`, in either shape of :class:`SoftmaxPolicy`'s weights.
        variance: :math:`\sigma^2`, the variance of each weight.
        draws: :math:`M`. Each draw is used with both signs. The time is proportional to it.
        action_labels: The actions' names, in the order of the columns.
        fingerprint: The learners set this, to recognise the log that they learned from.

    >>> crm.MixedLogitPolicy([[0, 1]], variance=0.5).predict_proba([[2.0]]).round(2)
    array([[0.22, 0.78]])
    """

    mean: Floats
    variance: float
    draws: int

    def __init__(
        self,
        mean: ArrayLike,
        variance: float,
        *,
        draws: int = 4096,
        action_labels: Iterable[Hashable] | None = None,
        fingerprint: Fingerprint | None = None,
    ) -> None:
        checked, labels = checked_weights("mean", mean, action_labels)
        vars(self).update(
            mean=checked,
            variance=validate.scalar("variance", variance, "[0, 1e100)"),
            draws=validate.count("draws", draws, "[1, 1e7]"),
            action_labels=labels,
            fingerprint=fingerprint,
        )

    def distribution(self, inputs: Inputs) -> Floats:
        x = inputs.features_for(self.mean.ndim == 1)
        return mixed_logit_probabilities(logits(inputs, self.mean), x, self.variance, self.draws)

    def __repr__(self) -> str:
        return f"MixedLogitPolicy({size_of(self.mean)}, variance {self.variance:.3g})"


def mixed_logit_probabilities(scores: Floats, x: Matrix, variance: float, draws: int) -> Floats:
    """From the logits of the mean weights, and the features that gave them."""
    squares = squared_lengths(x)
    validate.require("the features", squares, squares < 1e200, "have lengths below 1e100")
    average = _average_softmax(scores, x, squares, variance, draws)
    # The true probabilities are at least this floor, so raising an estimate to it cannot hurt.
    share = np.exp(-variance * squares.max(axis=1, keepdims=True) / 2)
    floor = share * softmax(scores, axis=1)
    above = np.maximum(average - floor, 0)
    # In a row with no noise nothing is above the floor, and nothing is left to share out.
    total = np.maximum(above.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(floor + (1 - share) * above / total)


def _average_softmax(
    scores: Floats, x: Matrix, squares: Floats, variance: float, draws: int
) -> Floats:
    # With a vector for each action, the logits' noises are independent, so they are drawn directly.
    width = x.shape[2] if x.ndim == 3 else scores.shape[1]
    # NumPy has frozen this generator's stream, so a stored policy never changes.
    noise = np.sqrt(variance) * np.random.RandomState(0).standard_normal((draws, width)).T
    noise = np.ascontiguousarray(np.hstack([noise, -noise]))
    average = np.empty_like(scores)
    batch_rows = 1 + _BLOCK_ENTRIES // (draws * scores.shape[1])
    for start in range(0, len(scores), batch_rows):
        rows = slice(start, start + batch_rows)
        drawn = x[rows] @ noise if x.ndim == 3 else np.sqrt(squares[rows, :, None]) * noise
        average[rows] = softmax(scores[rows, :, None] + drawn, axis=1).mean(axis=2)
    return average
