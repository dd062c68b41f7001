"""Adapt any object with ``predict_proba`` to a policy, once, where it enters the package."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import NDArray

from crm import _validation as validate
from crm._objects.inputs import Inputs, restricted
from crm._objects.labels import classes_of, match_target
from crm._objects.log import Log, inputs_of
from crm._objects.policies import ArrayPolicy, Policy
from crm._validation import Floats, Indices


class Model(Protocol):
    def predict_proba(self, contexts: Any, /) -> Any: ...


def is_model(thing: object) -> TypeGuard[Model]:
    # The object must be asked, and not its class: an SVC has the method only in some settings.
    return callable(getattr(thing, "predict_proba", None))


@dataclass(frozen=True, eq=False)
class AdaptedPolicy(ArrayPolicy):
    """A model with its columns in a log's order, which chooses among the actions ``known``.

    ``columns`` has the model's column for each action, or -1. With action features both are None,
    and the model scores any number of actions.
    """

    model: Model
    columns: Indices | None
    known: Indices | None

    @classmethod
    def of(cls, model: Model, log: Log, known: Indices) -> "AdaptedPolicy":
        # A learner is handed the actions as indices, so that is what its whole numbers mean.
        output = output_of(model, inputs_of(log)[:1], _labelled_columns(model, log, True))
        width = checked_probabilities("the learner's policy", output, 1).shape[1]
        columns = match_target(log, model, output, width, indices=True).columns
        if log.action_features is not None and np.array_equal(columns, np.arange(width)):
            return cls(model, None, None)
        return cls(model, columns, known)

    def distribution(self, inputs: Inputs) -> Floats:
        if not len(inputs) and self.columns is not None:
            return np.empty((0, len(self.columns)))
        output = output_of(self.model, inputs, self.columns)
        own = checked_probabilities("the learner's policy", output, len(inputs))
        if self.columns is not None:
            own = in_log_order(own, self.columns)
        return restricted(own, inputs.choices(own.shape, self.known))


def in_log_order(probabilities: Floats, columns: Indices) -> Floats:
    """A model's column for each of the log's actions, or zeros where ``columns`` has -1."""
    return np.where(columns < 0, 0, probabilities[:, columns])


def output_on(model: Model, log: Log) -> Any:
    inputs, names = inputs_of(log), getattr(model, "feature_names_in_", None)
    if names is not None and log.context_frame is not None:
        # A model that was fitted to a frame is given a frame, with the columns in its own order.
        if missing := [name for name in names if name not in log.context_frame.columns]:
            raise ValueError(f"contexts has no column {missing[0]!r}, which the model reads")
        inputs = replace(inputs, contexts=log.context_frame[list(names)])
    return output_of(model, inputs, _labelled_columns(model, log, False))


def _own_labels(model: Model) -> Sequence[Hashable] | None:
    return model.action_labels if isinstance(model, Policy) else classes_of(model)


def _labelled_columns(model: Model, log: Log, indices: bool) -> Indices | None:
    labels = _own_labels(model)
    return match_target(log, model, None, len(labels), indices).columns if labels else None


def _in_own_order(inputs: Inputs, columns: Indices, width: int) -> Inputs:
    """A model's columns may be in another order than the log's, or be for other actions."""

    def moved(part: NDArray[Any]) -> NDArray[Any]:
        own = np.zeros((len(part), width, *part.shape[2:]), part.dtype)
        own[:, columns[columns >= 0]] = part[:, columns >= 0]
        return own

    if inputs.available is not None:
        offered = moved(inputs.available)
        inputs = replace(inputs, available=offered | ~offered.any(axis=1, keepdims=True))
    if inputs.action_features is not None:
        inputs = replace(inputs, action_features=moved(inputs.action_features))
    return inputs


def output_of(model: Model, inputs: Inputs, columns: Indices | None) -> Any:
    """A model is told of the available actions and their features only if it asks for them."""
    if columns is not None and (labels := _own_labels(model)):
        inputs = _in_own_order(inputs, columns, len(labels))
    if isinstance(model, Policy):
        return model.distribution(inputs)
    extras = {"available": inputs.available, "action_features": inputs.action_features}
    wanted = {
        name: part
        for name, part in extras.items()
        if part is not None and accepts(model.predict_proba, name)
    }
    if inputs.contexts is None and "action_features" not in wanted:
        raise ValueError(
            f"there are no contexts, and the predict_proba of {type(model).__name__} has no "
            "argument named action_features"
        )
    return model.predict_proba(inputs.contexts, **wanted)


def accepts(function: Callable[..., Any], name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except ValueError:
        # A compiled function may not reveal its arguments.
        return False


def checked_probabilities(name: str, output: Any, rows: int) -> Floats:
    probabilities = validate.numbers(name, output)
    if probabilities.ndim != 2 or len(probabilities) != rows:
        raise ValueError(
            f"{name} must give a (rows, actions) matrix of probabilities, but for {rows} rows it "
            f"gave shape {probabilities.shape}"
        )
    return validate.distributions(name, probabilities)
