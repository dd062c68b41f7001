"""A validated log of bandit feedback."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crm import _validation as validate
from crm._objects.inputs import Inputs
from crm._objects.units import Units
from crm._validation import Bools, Dense, Floats, Indices, Matrix, MatrixLike

# Bounds refuse a smaller propensity, because the square of its weight could overflow.
LEAST_PROPENSITY = 1e-100
# A propensity may be this share of its floor, because 1/3 is often stored as 0.3333.
FLOOR_ROUNDING = 0.9998
FLOOR_HINT = (
    "The floor must be a probability that every available action had in every row, by design. If "
    "the actions on offer differ by row, list them with --available COL (in Python, available=)."
)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Log:
    """One row per decision: the action, its propensity, and what came of it.

    Args:
        actions: Integers from 0 to ``n_actions - 1``, or members of ``action_labels``.
            The attribute of the same name always holds the integers.
        propensities: The probability, in (0, 1], with which the logging policy chose it. One
            number stands for every row.
        rewards: The outcomes, if higher is better.
        costs: The outcomes, if lower is better. Give rewards or costs, not both.
        contexts: A (rows, features) matrix, dense or SciPy sparse. It is not copied.
        n_actions: How many actions exist. By default, as many as the labels or the log show.
        action_labels: The actions' names, in the order of a policy's columns.
        value_range: The least and greatest outcome that is *possible*, known in advance.
        time_ordered: Whether the rows are in the order of the decisions. Set it if the logging
            policy may have learned from earlier rows, so that every split follows time:
            :prf:ref:`adaptive-logs`. Any two rows may be split, so sorting by day is not enough.
            If only the day is known, use :func:`learn_table` with ``time``.
        available: A (rows, actions) matrix of Booleans, if the actions on offer differ by row.
            Pass the same to a policy's ``predict_proba``, and it chooses only among them.
            A frame's columns are matched to ``action_labels``.
        action_features: A (rows, actions, features) array, with a feature vector for each action
            in each context. The package's learners then fit one weight vector for all actions, and
            do not read ``contexts``. Such a policy can choose among actions that it has never
            seen. See :prf:ref:`action-features`. It is not copied.
        min_propensity: A probability that every available action had in every row, known from
            the design of the logging policy and not read off the log. It narrows the bounds, most
            of all for rare outcomes: :prf:ref:`known-floor`.
        groups: An id for each row, such as its user. Groups must be independent, and the rows of
            one need not be. Every guarantee is then for the mean group, however many rows each
            has: :prf:ref:`grouped-rows`. The attribute numbers the groups from 0.

    >>> crm.Log(actions=[0, 1], propensities=[0.8, 0.2], rewards=[1, 0])
    Log(2 rows, 2 actions, no features, rewards in [0, 1])
    """

    actions: Indices
    propensities: Floats
    rewards: Floats | None
    costs: Floats | None
    contexts: Matrix | None
    n_actions: int
    action_labels: tuple[Hashable, ...] | None
    value_range: tuple[float, float]
    time_ordered: bool
    available: Bools | None
    action_features: Dense | None
    min_propensity: float | None
    groups: Indices | None
    # The contexts as they were given, if that was a frame. Only a foreign model reads them.
    context_frame: Any = field(init=False)

    def __init__(
        self,
        *,
        actions: ArrayLike,
        propensities: ArrayLike,
        rewards: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        contexts: MatrixLike | None = None,
        n_actions: int | None = None,
        action_labels: Iterable[Hashable] | None = None,
        value_range: tuple[float, float] = (0, 1),
        time_ordered: bool = False,
        available: ArrayLike | None = None,
        action_features: ArrayLike | None = None,
        min_propensity: float | None = None,
        groups: ArrayLike | None = None,
    ) -> None:
        if not isinstance(time_ordered, bool | np.bool_):
            raise ValueError(f"time_ordered must be True or False; got {time_ordered!r}")
        if (rewards is None) == (costs is None):
            raise ValueError("give exactly one of rewards and costs")
        name, given = ("rewards", rewards) if costs is None else ("costs", costs)
        assert given is not None
        low, high = validate.value_range(value_range)
        values = validate.numbers(name, given)
        in_range = (values >= low) & (values <= high)
        validate.require(name, values, in_range, f"lie in value_range [{low:g}, {high:g}]")
        labels = None if action_labels is None else validate.labels(action_labels)
        inputs = Inputs.checked(contexts, available, action_features, labels)
        by_action = {"available": inputs.available, "action_features": inputs.action_features}
        widths = [part.shape[1] for part in by_action.values() if part is not None]
        if widths and n_actions is None and labels is None:
            n_actions = widths[0]
        indices, total = _action_indices(actions, labels, n_actions)
        probabilities = validate.within("propensities", propensities, "(0, 1]")
        if not probabilities.ndim:
            probabilities = np.broadcast_to(probabilities, indices.shape)
        columns = {"actions": indices, "propensities": probabilities, name: values}
        if groups is not None:
            refuse_ordered_groups(time_ordered)
            columns["groups"] = groups = _group_numbers(groups)
        for column, array in columns.items():
            if array.ndim != 1:
                raise ValueError(f"{column} must have one value per row; got shape {array.shape}")
        validate.columns(**columns)
        for column, part in ({"contexts": inputs.contexts} | by_action).items():
            if part is not None and (rows := part.shape[0]) != len(indices):
                raise ValueError(f"{column} has {rows} rows, but actions has {len(indices)}")
            if part is not None and column in by_action and part.shape[1] != total:
                raise ValueError(f"{column} has {part.shape[1]} actions, but the log has {total}")
        if inputs.available is not None:
            offered = inputs.available[np.arange(len(indices)), indices.astype(np.intp)]
            validate.require("actions", np.asarray(actions), offered, "be available in their rows")
        if (floor := checked_floor(min_propensity)) is not None:
            offers = total if inputs.available is None else inputs.available.sum(axis=1)
            for rule, bad in floor_faults(probabilities, floor, offers).items():
                validate.require("propensities", probabilities, ~bad, rule, FLOOR_HINT)
        vars(self).update(
            actions=validate.frozen(indices.astype(np.intp)),
            propensities=validate.frozen(probabilities),
            rewards=validate.frozen(values) if costs is None else None,
            costs=None if costs is None else validate.frozen(values),
            contexts=inputs.contexts,
            context_frame=contexts if getattr(contexts, "columns", None) is not None else None,
            **by_action,
            n_actions=total,
            action_labels=labels,
            value_range=(low, high),
            time_ordered=bool(time_ordered),
            min_propensity=floor,
            groups=None if groups is None else validate.frozen(np.asarray(groups)),
        )

    @property
    def unit_rewards(self) -> Floats:
        """The outcomes rescaled to [0, 1], so that higher is better."""
        return units_of(self).unit_rewards(outcomes_of(self))

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        features = "no" if self.contexts is None else self.contexts.shape[1]
        if self.action_features is not None:
            features = f"{self.action_features.shape[2]} action"
        outcome = "rewards" if self.costs is None else "costs"
        low, high = self.value_range
        return (
            f"Log({len(self):,} rows, {self.n_actions} actions, {features} features, "
            f"{outcome} in [{low:g}, {high:g}]{', in time order' * self.time_ordered})"
        )


def checked_log(log: Log) -> Log:
    if not isinstance(log, Log):
        raise ValueError(f"log must be a crm.Log; got {type(log).__name__}")
    return log


def checked_floor(min_propensity: float | None) -> float | None:
    # A smaller floor would allow weights beyond a histogram's last knot.
    if min_propensity is None:
        return None
    return validate.scalar("min_propensity", min_propensity, "[1e-9, 1]")


def floor_faults(propensities: Floats, floor: float, offers: int | Indices) -> dict[str, Bools]:
    """The rows that contradict a floor, by rule, given the number of actions on offer."""
    return {
        f"be at least min_propensity, {floor:.6g}": propensities < FLOOR_ROUNDING * floor,
        # The slack is for a propensity such as 2/3 that was stored as 0.67.
        f"leave min_propensity, {floor:.6g}, for each other action": (
            propensities + (offers - 1) * floor > 1.01
        ),
    }


def refuse_ordered_groups(time_ordered: object) -> None:
    if time_ordered:
        raise ValueError(
            "groups cannot be combined with a time order: a logging policy that learns from one "
            "group's rows makes the other groups depend on them, and no guarantee is proved there"
        )


def independent_rows(log: Log) -> Indices:
    """Every row, or the first of each group. Tests of a log's honesty use only these."""
    return np.arange(len(log)) if log.groups is None else np.unique(log.groups, True)[1]


def units_of(log: Log) -> Units:
    return Units(*log.value_range, costs=log.costs is not None)


def outcomes_of(log: Log) -> Floats:
    outcomes = log.rewards if log.costs is None else log.costs
    assert outcomes is not None
    return outcomes


def inputs_of(log: Log) -> Inputs:
    if checked_log(log).contexts is None and log.action_features is None:
        raise ValueError("log has no contexts to learn from; a column of ones will do for none")
    return Inputs(log.contexts, log.available, log.action_features)


def features_of(log: Log) -> Matrix:
    return inputs_of(log).features


def column_labels(log: Log) -> tuple[Hashable, ...] | None:
    """For a learned policy. With action features, its columns are whatever actions it is given."""
    return log.action_labels if log.action_features is None else None


def subset(log: Log, rows: Indices) -> Log:
    """These rows alone, in this order."""
    outcomes = {"rewards" if log.costs is None else "costs": outcomes_of(log)[rows]}
    columns = vars(inputs_of(log)[rows]) | outcomes
    columns["groups"] = None if log.groups is None else log.groups[rows]
    return altered(log, log.actions[rows], propensities=log.propensities[rows], **columns)


def altered(log: Log, actions: Indices, **changes: Any) -> Log:
    """A log with labels is made from the actions' names, although it keeps their indices."""
    names = None if log.action_labels is None else np.fromiter(log.action_labels, dtype=object)
    return replace(log, actions=actions if names is None else names[actions], **changes)


def _group_numbers(groups: ArrayLike) -> NDArray[Any]:
    # A list of text with a NaN in it would otherwise turn the NaN into text too.
    ids = np.asarray(groups, dtype=object if isinstance(groups, list) else None)
    try:
        validate.require("groups", ids, (ids == ids), "name a group")
        return np.unique(ids, return_inverse=True)[1].reshape(ids.shape)
    except TypeError:
        raise ValueError("groups must be all text or all numbers, with none missing") from None


def _action_indices(
    actions: ArrayLike, labels: tuple[Hashable, ...] | None, n_actions: int | None
) -> tuple[Floats, int]:
    total = None if n_actions is None else validate.count("n_actions", n_actions)
    if labels is None:
        try:
            indices = validate.numbers("actions", actions)
        except ValueError:
            raise ValueError("actions must be integers, unless action_labels is given") from None
        validate.whole("actions", indices, f"[0, {total or 2**31})")
        return indices, total or int(indices.max(initial=0)) + 1
    if total not in (None, len(labels)):
        raise ValueError(f"n_actions is {total}, but action_labels has {len(labels)} members")
    position = {label: index for index, label in enumerate(labels)}
    names = np.asarray(actions, dtype=object)
    found = [position.get(name, -1.0) if isinstance(name, Hashable) else -1 for name in names.flat]
    indices = np.reshape(found, names.shape)
    validate.require("actions", names, indices >= 0, "be members of action_labels")
    return indices, len(labels)
