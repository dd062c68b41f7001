"""Policies from a regressor or a classifier that follows scikit-learn's conventions."""

import copy
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from crm import _validation as validate
from crm._learning.tuning import TAU
from crm._objects.foreign import accepts, is_model
from crm._objects.inputs import Inputs
from crm._objects.log import Log
from crm._objects.mixture import greedy
from crm._objects.policy import ArrayPolicy
from crm._validation import Dense, Floats, Indices, Matrix
from crm.estimators import truncated_ratios

# Many estimators cannot fit fewer rows of one kind, as with five neighbours or five folds.
_LEAST_ROWS = 5
# Some estimators refuse a sparse matrix, so a narrow one is made dense.
_NARROW = 1000


@runtime_checkable
class Estimator(Protocol):
    def fit(self, x: Any, y: Any, /, **options: Any) -> Any: ...

    def predict(self, x: Any, /) -> Any: ...


@runtime_checkable
class _Clonable(Protocol):
    def __sklearn_clone__(self) -> Estimator: ...


@dataclass(frozen=True, eq=False)
class RegressionPolicy(ArrayPolicy):
    """The direct method. The key None holds the one model that action features need."""

    models: dict[int | None, Estimator]
    n_actions: int

    def _distribution(self, inputs: Inputs) -> Floats:
        predictions = self.predictions(inputs)
        return greedy(predictions, inputs.choices(predictions.shape))

    def predictions(self, inputs: Inputs) -> Floats:
        """Each action's predicted reward, or minus infinity if it has no model."""
        if None in self.models:
            phi = np.asarray(inputs.features_for(shared=True))
            every = [_joined(inputs, phi[:, action]) for action in range(phi.shape[1])]
            return np.column_stack([_predicted(self.models[None], x) for x in every])
        x = _contexts(inputs)
        predictions = np.full((x.shape[0], self.n_actions), -np.inf)
        for action, model in self.models.items():
            predictions[:, action] = _predicted(model, x)
        return predictions


@dataclass(frozen=True, eq=False)
class ClassifierPolicy(ArrayPolicy):
    """The likeliest available action among ``classes``. One class, or none, needs no model.

    The model knows each class by its position in ``classes``.
    """

    model: Estimator | None
    classes: Indices
    n_actions: int

    def _distribution(self, inputs: Inputs) -> Floats:
        x = _contexts(inputs)
        scores = np.full((x.shape[0], self.n_actions), -np.inf)
        if is_model(self.model):
            scores[:, self.classes] = validate.numbers("learner", self.model.predict_proba(x))
        elif self.model is not None:
            positions = np.arange(len(self.classes))
            scores[:, self.classes] = _predicted(self.model, x)[:, None] == positions
        else:
            scores[:, self.classes] = 0
        return greedy(scores, inputs.choices(scores.shape))


def policy_from(estimator: Estimator, log: Log) -> RegressionPolicy | ClassifierPolicy:
    kind = _kind_of(estimator)
    if kind == "regressor":
        return _regression(estimator, log)
    if kind != "classifier":
        raise ValueError(f"learner must be a regressor or a classifier; got a {kind}")
    if log.action_features is not None:
        raise ValueError("with action_features, learner must be a regressor or a function")
    return _classification(estimator, log)


def _kind_of(estimator: Estimator) -> str:
    # scikit-learn 1.6 replaced an attribute by tags. Any other object is judged by its methods.
    if hasattr(estimator, "__sklearn_tags__"):
        kind = estimator.__sklearn_tags__().estimator_type
    else:
        kind = getattr(estimator, "_estimator_type", None)
    if kind:
        return str(kind)
    return "classifier" if is_model(estimator) else "regressor"


def _regression(estimator: Estimator, log: Log) -> RegressionPolicy:
    inputs = log._inputs
    rewards = log.unit_rewards
    models: dict[int | None, Estimator] = {}
    if log.action_features is not None:
        x = _joined(inputs, log.action_features[np.arange(len(log)), log.actions])
        models[None] = _fitted(estimator, x, rewards)
    else:
        for action in _frequent(log.actions).tolist():
            rows = np.flatnonzero(log.actions == action)
            models[action] = _fitted(estimator, _contexts(inputs[rows]), rewards[rows])
    return RegressionPolicy(models=models, n_actions=log.n_actions)


def _classification(estimator: Estimator, log: Log) -> ClassifierPolicy:
    """The accuracy, with each row weighted by reward over propensity, is the IPS estimate."""
    weights = truncated_ratios(log.unit_rewards, propensities=log.propensities, tau=TAU)
    rows = np.flatnonzero(weights)
    takes_weights = accepts(estimator.fit, "sample_weight")
    if len(rows) and not takes_weights:
        # Repeating each row in proportion to its weight has the same effect.
        totals = np.cumsum(weights[rows]) / weights[rows].mean()
        rows = np.repeat(rows, np.diff(np.rint(2 * totals), prepend=0).astype(int))
    classes = _frequent(log.actions[rows])
    if len(classes) < 2:
        return ClassifierPolicy(model=None, classes=classes, n_actions=log.n_actions)
    rows = rows[np.isin(log.actions[rows], classes)]
    options = {}
    if takes_weights:
        options["sample_weight"] = weights[rows] / weights[rows].mean()
    # Some classifiers, such as XGBoost's, need class numbers without gaps.
    positions = np.searchsorted(classes, log.actions[rows])
    model = _fitted(estimator, _contexts(log._inputs[rows]), positions, **options)
    return ClassifierPolicy(model=model, classes=classes, n_actions=log.n_actions)


def _frequent(actions: Indices) -> Indices:
    return np.flatnonzero(np.bincount(actions) >= _LEAST_ROWS)


def _fitted(estimator: Estimator, x: Matrix, y: Floats | Indices, **options: Floats) -> Estimator:
    """A clone forgets any earlier fit, which might have seen the rows that will score it."""
    if isinstance(estimator, _Clonable):
        clone = estimator.__sklearn_clone__()
        keeps_a_fit = False
    else:
        clone = copy.deepcopy(estimator)
        keeps_a_fit = clone is estimator or not _is_unfitted(clone, x)
    if keeps_a_fit or _holds_a_frozen_part(estimator):
        raise ValueError(
            "learner, or a part of it, is already fitted, and a copy of it would keep that fit, "
            "which may have seen the rows that will score it. Pass one that has never been fitted."
        )
    try:
        clone.fit(x, y, **options)
        clone.predict(x[:1])
    except (TypeError, ValueError) as error:
        raise ValueError(f"learner could not be fitted to {len(y):,} rows: {error}") from error
    return clone


def _holds_a_frozen_part(thing: object) -> bool:
    """Whether an estimator, or anything among its parameters, keeps its fit when it is cloned."""
    if isinstance(thing, type):
        return False
    if isinstance(thing, dict):
        return _holds_a_frozen_part(list(thing.values()))
    if isinstance(thing, list | tuple):
        return any(map(_holds_a_frozen_part, thing))
    if isinstance(thing, _Clonable):
        clone: object = thing.__sklearn_clone__()
        if clone is thing:
            return True
    if not hasattr(thing, "get_params"):
        return False
    # The recursion finds all that deep=True would, and also what lies in a search's grid.
    parameters = thing.get_params(deep=False)
    cv = parameters.get("cv")
    is_prefit = isinstance(cv, str) and cv == "prefit"
    return is_prefit or _holds_a_frozen_part(parameters)


def _is_unfitted(estimator: Estimator, x: Matrix) -> bool:
    try:
        estimator.predict(x[:1])
    except Exception:
        # Each library has its own error for this.
        return True
    return False


def _predicted(model: Estimator, x: Matrix) -> Floats:
    return validate.within("learner's predictions", np.ravel(model.predict(x)), "(-inf, inf)")


def _contexts(inputs: Inputs) -> Matrix:
    x = inputs.features_for(shared=False)
    if isinstance(x, np.ndarray) or x.shape[1] <= _NARROW:
        return validate.dense(x)
    if x.nnz > np.iinfo(np.int32).max:
        return x
    # scikit-learn's trees refuse indices of 64 bits.
    parts = x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return sparse.csr_array(parts, shape=x.shape)


def _joined(inputs: Inputs, phi: Matrix) -> Dense:
    parts = [phi] if inputs.contexts is None else [phi, inputs.contexts]
    return np.hstack([validate.dense(part) for part in parts])
