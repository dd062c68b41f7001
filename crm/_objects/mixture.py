"""The policy that comes with a certificate: a mixture of the policies that were scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crm import _validation as validate
from crm._objects.gaussian import win_probabilities
from crm._objects.inputs import Inputs, linear_scores, restricted, squared_lengths
from crm._objects.log import Log
from crm._objects.policies import ArrayPolicy, Certificate, MixedLogitPolicy, Policy
from crm._objects.results import Guarantee
from crm._validation import Bools, Floats, Indices, Matrix, MatrixLike


@dataclass(frozen=True, eq=False)
class ArgmaxPolicy(ArrayPolicy):
    """Of all ``n_actions``, take the one among ``actions`` with the highest score x . weights.

    With a ``mean`` it is a Gaussian policy, which first adds M . x / |x| to each action's score,
    where M is drawn from N(mean, I) for each action. One vector of weights is for action features,
    and scores any number of actions.
    """

    n_actions: int
    actions: Indices
    weights: Floats
    mean: Floats | None = None

    def __post_init__(self) -> None:
        # A certificate is for these very numbers.
        for array in (self.actions, self.weights, self.mean):
            if array is not None:
                array.flags.writeable = False

    @property
    def shared(self) -> bool:
        return self.weights.ndim == 1

    def distribution(self, inputs: Inputs) -> Floats:
        scores = self.scores(inputs)
        if self.mean is None:
            return greedy(scores, inputs.choices(scores.shape))
        x, columns = inputs.features_for(self.shared), slice(None) if self.shared else self.actions
        scores[:, columns] += linear_scores(x, self.mean) * inverse_lengths(x)
        scores[~(available := inputs.choices(scores.shape))] = -np.inf
        chosen = np.zeros(scores.shape)
        chosen[:, columns] = win_probabilities(np.nan_to_num(scores[:, columns]))
        # In a row where none of its actions is available, this leaves it to play uniformly.
        return restricted(chosen, available)

    def scores(self, inputs: Inputs) -> Floats:
        """The linear scores, with minus infinity for an action that is not among ``actions``."""
        own = linear_scores(inputs.features_for(self.shared), self.weights)
        if self.shared or np.array_equal(self.actions, np.arange(self.n_actions)):
            return own
        scores = np.full((len(own), self.n_actions), -np.inf)
        scores[:, self.actions] = own
        return scores

    def probabilities(self, contexts: MatrixLike) -> Floats:
        """One column for each of ``actions``."""
        return self.predict_proba(contexts)[:, self.actions]


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(ArrayPolicy):
    """Follow a stage chosen in proportion to ``sizes``, or with chance ``explore`` any action."""

    stages: Sequence[Policy]
    sizes: list[int]
    n_actions: int
    explore: float
    guarantee: Guarantee

    @cached_property
    def certificate(self) -> Certificate:
        return Certificate(policy=self, **vars(self.guarantee))

    def distribution(self, inputs: Inputs) -> Floats:
        pairs = zip(self.stages, self.sizes, strict=True)
        total = sum(size * stage.distribution(inputs) for stage, size in pairs)
        return with_exploration(np.asarray(total) / sum(self.sizes), inputs, self.explore)

    def __repr__(self) -> str:
        first, kind = self.stages[0], "learned policies:"
        size = f"{self.n_actions} actions"
        if isinstance(first, ArgmaxPolicy):
            kind = "greedy policies:" if first.mean is None else "Gaussian policies:"
            shared, features = first.shared, len(first.weights)
            size = f"{features} action features" if shared else f"{features} features, {size}"
        return f"<mixture of {len(self.stages)} {kind} {size}, explore {self.explore:g}>"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class CertifiedMixedLogit(MixedLogitPolicy):
    """A mixed logit among ``actions``, which with chance ``explore`` takes any action."""

    actions: Indices
    explore: float
    guarantee: Guarantee

    def __init__(
        self,
        mean: Floats,
        variance: float,
        actions: Indices,
        explore: float,
        guarantee: Guarantee,
        **options: Any,
    ) -> None:
        super().__init__(mean, variance, **options)
        vars(self).update(actions=validate.frozen(actions), explore=explore, guarantee=guarantee)

    @cached_property
    def certificate(self) -> Certificate:
        return Certificate(policy=self, **vars(self.guarantee))

    def distribution(self, inputs: Inputs) -> Floats:
        among = inputs
        if self.mean.ndim > 1:
            shape = len(inputs), self.mean.shape[1]
            among = replace(inputs, available=inputs.choices(shape, self.actions))
        return with_exploration(super().distribution(among), inputs, self.explore)


def argmax_among(log: Log, actions: Indices, weights: Floats) -> ArgmaxPolicy:
    """From weights for all the log's actions, the policy that chooses among only these."""
    return ArgmaxPolicy(
        log.n_actions, actions, weights[:, actions] if weights.ndim > 1 else weights
    )


def greedy(scores: Floats, available: Bools) -> Floats:
    """The available action with the highest score, or any of them if none has a finite score."""
    scores = np.where(available, scores, -np.inf)
    top = scores.max(axis=1, keepdims=True)
    # Ties go to the first action, even if rounding differs with the size of the batch.
    best = (scores >= top - 1e-9 * (1 + np.abs(top))).argmax(axis=1)
    chosen = np.asarray(best[:, None] == np.arange(scores.shape[1]), dtype=float)
    unscored = np.flatnonzero(np.isneginf(top))
    chosen[unscored] = available[unscored] / available[unscored].sum(axis=1, keepdims=True)
    return chosen


def with_exploration(probabilities: Floats, inputs: Inputs, explore: float) -> Floats:
    available = inputs.choices(probabilities.shape)
    uniform = available * (explore / available.sum(axis=1, keepdims=True))
    return np.asarray(np.minimum((1 - explore) * probabilities + uniform, 1))


def inverse_lengths(x: Matrix) -> Floats:
    """1 / |x| for each feature vector, and 0 where that is too small or too large to compute."""
    squares = squared_lengths(x)
    return np.asarray(1 / np.sqrt(np.where(squares > 1e-280, squares, np.inf)))
