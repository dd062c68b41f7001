"""Policies from a regressor or a classifier that follows scikit-learn's conventions."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from crm import _validation as validate
from crm._objects.fingerprint import Fingerprint
from crm._objects.foreign import AdaptedPolicy, Model, accepts, is_model
from crm._objects.inputs import Inputs
from crm._objects.log import Log, inputs_of
from crm._objects.mixture import greedy
from crm._objects.policies import ArrayPolicy, Policy
from crm._validation import Dense, Floats, Indices, Matrix

# Many estimators cannot fit fewer rows of one kind, as with five neighbours or five folds.
_LEAST_ROWS = 5
# Some estimators refuse a sparse matrix, so a narrow one is made dense.
_NARROW = 1000
_TAU = 0.01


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

    def distribution(self, inputs: Inputs) -> Floats:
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
    """The likeliest available action among ``classes``. One class, or none, needs no model."""

    model: Estimator | None
    classes: Indices
    n_actions: int

    def distribution(self, inputs: Inputs) -> Floats:
        x = _contexts(inputs)
        scores = np.full((x.shape[0], self.n_actions), -np.inf)
        if is_model(self.model):
            scores[:, self.classes] = validate.numbers("learner", self.model.predict_proba(x))
        elif self.model is not None:
            scores[:, self.classes] = _predicted(self.model, x)[:, None] == self.classes
        else:
            scores[:, self.classes] = 0
        return greedy(scores, inputs.choices(scores.shape))


def policy_from(estimator: Estimator, log: Log) -> RegressionPolicy | ClassifierPolicy:
    # scikit-learn 1.6 replaced an attribute by tags. Any other object is judged by its methods.
    tags = getattr(estimator, "__sklearn_tags__", None)
    kind = tags().estimator_type if tags else getattr(estimator, "_estimator_type", None)
    kind = kind or ("classifier" if is_model(estimator) else "regressor")
    if kind == "regressor":
        return _regression(estimator, log)
    if kind != "classifier":
        raise ValueError(f"learner must be a regressor or a classifier; got a {kind}")
    if log.action_features is not None:
        raise ValueError("with action_features, learner must be a regressor or a function")
    return _classification(estimator, log)


def _regression(estimator: Estimator, log: Log) -> RegressionPolicy:
    inputs, rewards = inputs_of(log), log.unit_rewards
    if log.action_features is not None:
        x = _joined(inputs, log.action_features[np.arange(len(log)), log.actions])
        return RegressionPolicy({None: _fitted(estimator, x, rewards)}, log.n_actions)
    models: dict[int | None, Estimator] = {}
    for action in _frequent(log.actions).tolist():
        rows = np.flatnonzero(log.actions == action)
        models[action] = _fitted(estimator, _contexts(inputs[rows]), rewards[rows])
    return RegressionPolicy(models, log.n_actions)


def _classification(estimator: Estimator, log: Log) -> ClassifierPolicy:
    """The accuracy, with each row weighted by reward over propensity, is the IPS estimate."""
    weights = log.unit_rewards / np.maximum(log.propensities, _TAU)
    rows, options = np.flatnonzero(weights), {}
    if len(rows) and not accepts(estimator.fit, "sample_weight"):
        # Repeating each row in proportion to its weight has the same effect.
        totals = np.cumsum(weights[rows]) / weights[rows].mean()
        rows = np.repeat(rows, np.diff(np.rint(2 * totals), prepend=0).astype(int))
    classes = _frequent(log.actions[rows])
    if len(classes) < 2:
        return ClassifierPolicy(None, classes, log.n_actions)
    rows = rows[np.isin(log.actions[rows], classes)]
    if accepts(estimator.fit, "sample_weight"):
        options["sample_weight"] = weights[rows] / weights[rows].mean()
    model = _fitted(estimator, _contexts(inputs_of(log)[rows]), log.actions[rows], **options)
    return ClassifierPolicy(model, classes, log.n_actions)


def _frequent(actions: Indices) -> Indices:
    return np.flatnonzero(np.bincount(actions) >= _LEAST_ROWS)


def _fitted(estimator: Estimator, x: Matrix, y: Floats | Indices, **options: Floats) -> Estimator:
    """A clone forgets any earlier fit, which might have seen the rows that will score it."""
    if isinstance(estimator, _Clonable):
        clone = estimator.__sklearn_clone__()
    else:
        clone = copy.deepcopy(estimator)
    if clone is estimator or not (isinstance(estimator, _Clonable) or _is_unfitted(clone, x)):
        raise ValueError(
            "learner is already fitted, and a copy of it would keep that fit, which may have seen "
            "the rows that will score it. Pass one that has never been fitted."
        )
    try:
        clone.fit(x, y, **options)
        clone.predict(x[:1])
    except (TypeError, ValueError) as error:
        raise ValueError(f"learner could not be fitted to {len(y):,} rows: {error}") from error
    return clone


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
    return validate.dense(x) if x.shape[1] <= _NARROW else x


def _joined(inputs: Inputs, phi: Matrix) -> Dense:
    parts = [phi] if inputs.contexts is None else [phi, inputs.contexts]
    return np.hstack([validate.dense(part) for part in parts])


LearnerLike: TypeAlias = Callable[[Log], Model] | Estimator


@dataclass(frozen=True)
class UserLearner:
    learner: LearnerLike
    logger_known: bool
    whole_log: Fingerprint

    def __post_init__(self) -> None:
        if isinstance(self.learner, type) and isinstance(self.learner, Estimator):
            name = self.learner.__name__
            raise ValueError(f"learner must be an instance, as in {name}(), and not a class")
        if not (isinstance(self.learner, Estimator) or callable(self.learner)):
            raise ValueError(
                "learner must be a function from a log to a policy, or a scikit-learn regressor "
                f"or classifier; got {type(self.learner).__name__}. To judge a policy that is "
                "already fitted, use crm.evaluate."
            )

    def __call__(self, log: Log) -> Policy:
        known = known_actions(log, self.logger_known)
        if isinstance(self.learner, Estimator):
            return AdaptedPolicy.of(policy_from(self.learner, log), log, known)
        model = self.learner(log)
        if not is_model(model):
            raise ValueError(
                f"learner must return an object with predict_proba; got {type(model).__name__}"
            )
        if isinstance(model, Policy):
            if model.fingerprint == self.whole_log != Fingerprint.of(log):
                raise ValueError(
                    "learner returned a policy that was trained on the whole log, which would "
                    "void the certificate. It must fit the log that it is handed."
                )
        else:
            # The learner may refit this very object next time. What cannot be copied is kept as
            # it is, and check_unchanged notices if it changes.
            with contextlib.suppress(TypeError, RuntimeError, copy.Error):
                model = copy.deepcopy(model)
        return AdaptedPolicy.of(model, log, known)


def known_actions(log: Log, logger_known: bool) -> Indices:
    """The log's list of actions may have been read off later rows, so a learner must not use it."""
    if logger_known or log.action_features is not None:
        return np.arange(log.n_actions)
    return np.unique(log.actions)
