"""Match the columns of a policy, or of a table of probabilities, to the actions of a log."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np

from crm._objects.log import Log
from crm._objects.policies import Policy
from crm._validation import Indices


class Match(NamedTuple):
    # The action that each column stands for, and for each of the log's actions its column or -1.
    labels: Sequence[Hashable]
    columns: Indices
    warnings: list[str]


def classes_of(model: object) -> list[Hashable] | None:
    """What a classifier's columns stand for, by scikit-learn's convention."""
    classes = getattr(model, "classes_", None)
    return None if classes is None else list(np.ravel(classes).tolist())


def action_names(log: Log) -> Sequence[Hashable]:
    return log.action_labels or range(log.n_actions)


def logged_actions(log: Log) -> set[Hashable]:
    return {action_names(log)[action] for action in np.unique(log.actions).tolist()}


def match_target(
    log: Log,
    target: object,
    output: object,
    width: int,
    indices: bool = False,
    name: str = "target",
) -> Match:
    """Match by label where both sides have labels, and otherwise by position.

    ``output`` holds the target's probabilities. It is the target itself, if that is a matrix.
    With ``indices``, classes that could be the log's labels or its indices are the latter.
    """
    names, notes = action_names(log), []
    labels: Sequence[Hashable] | None
    own: Sequence[Hashable] | None
    if own := classes_of(target):
        labels, in_doubt = _classified_actions(log, own, indices), False
        if list(labels) != own:
            notes.append(
                f"The classes {own} were taken as positions in the log's action_labels, and so as "
                f"{labels}. If they were numbered in another order, these figures are wrong."
            )
    elif isinstance(target, Policy):
        own = target.action_labels
        labels = own if log.action_labels else None
        # Only labels that could be mistaken for the log's indices leave any doubt.
        in_doubt = any(each != i and each in names for i, each in enumerate(own or ()))
    else:
        own = list(getattr(output, "columns", ()))
        labels = _named_actions(own, names, name)
        in_doubt = bool(log.action_labels) and own not in ([], list(range(width)))
    if labels is None:
        if width < log.n_actions or (log.action_labels and width > log.n_actions):
            raise ValueError(f"{name} has {width} actions, but the log has {log.n_actions}")
        labels = log.action_labels or range(width)
        if in_doubt and own:
            notes.append(
                f"The {name}'s columns were matched to the log's actions by position, because the "
                "log's action_labels do not name them. If that is wrong, so are these figures."
            )
    position = {label: index for index, label in enumerate(labels)}
    return Match(labels, np.array([position.get(each, -1) for each in names]), notes)


def logger_columns(log: Log, logger: object, output: object, width: int) -> Indices:
    """The logger's columns in the log's order. With no labels, it may know more actions."""
    labels = logger.action_labels if isinstance(logger, Policy) else None
    if width > log.n_actions and not log.action_labels:
        return np.arange(width)
    if width == log.n_actions:
        columns = match_target(log, logger, output, width).columns
        if columns.min() >= 0:
            return columns
    raise ValueError(
        f"logger must have the log's actions, but it has {labels or width} "
        f"and the log has {log.action_labels or log.n_actions}"
    )


def _classified_actions(log: Log, classes: list[Hashable], indices: bool) -> list[Hashable]:
    """A classifier may have been fitted to the actions' labels, or to their indices."""
    names = action_names(log)
    if isinstance(classes[0], bool) and not isinstance(names[0], bool):
        raise ValueError("the classes are True and False, so the model predicts no action")
    if not all(each in range(len(names)) for each in classes):
        if not any(each in names for each in classes):
            raise ValueError(f"the classes {classes} name none of the log's actions {list(names)}")
        return list(classes)
    by_index = [names[int(cast(float, each))] for each in classes]
    if not indices and by_index != classes and all(each in names for each in classes):
        raise ValueError(
            f"the classes {classes} could be labels or indices of the log's actions "
            f"{list(names)}. Use labels that are text, or none."
        )
    return by_index


def _named_actions(
    header: list[Hashable], names: Sequence[Hashable], owner: str
) -> list[Hashable] | None:
    """The actions that a frame's header names, if it names any.

    A header that was read from a file is text, so 1 matches "1". An exact match wins, and
    otherwise letter case and outer spaces do not count.
    """

    def spelling(name: Hashable) -> str:
        return str(name).strip().casefold()

    known = {spelling(name): name for name in names} | {str(name): name for name in names}
    labels = [known.get(str(name), known.get(spelling(name), name)) for name in header]
    shared = set(labels) & set(names)
    # The numbers from 0 are what pandas calls columns that were given no names.
    if not shared or (header == list(range(len(header))) and set(labels) != set(names)):
        return None
    if len(set(labels)) == len(labels) and len(shared) == min(len(labels), len(names)):
        return labels
    if len(labels) == len(names) and all(names[labels.index(name)] == name for name in shared):
        return None
    raise ValueError(
        f"{owner}'s columns {header} name only some of the log's actions {list(names)}. "
        "Rename them, or pass an array whose columns are in the log's order."
    )
