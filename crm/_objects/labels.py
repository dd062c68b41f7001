"""Match the columns of a policy, or of a table of probabilities, to the actions of a log.

Labels match exactly. Where a side has no labels, columns match by position. All else is refused,
because figures that rest on a guess could be those of another policy.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crm._validation import Indices


def positions(labels: Iterable[Hashable], *, among: Sequence[Hashable]) -> Indices:
    """Each label's position among the others, or -1 if it is not there."""
    position = {label: index for index, label in enumerate(among)}
    return np.array([position.get(label, -1) for label in labels], dtype=np.intp)


class Actions(NamedTuple):
    """A log's actions. Without labels, they are known by their indices."""

    number: int
    labels: tuple[Hashable, ...] | None

    @property
    def names(self) -> Sequence[Hashable]:
        return self.labels or range(self.number)


def by_position(actions: Actions, width: int, owner: str) -> Sequence[Hashable]:
    """The action that each unlabelled column stands for.

    A log without labels may lack the last actions only because it never shows them.
    """
    if width < actions.number or (actions.labels and width > actions.number):
        raise ValueError(f"{owner} has {width} actions, but the log has {actions.number}")
    return actions.labels or range(width)


def by_label(actions: Actions, labels: Sequence[Hashable], owner: str) -> Sequence[Hashable]:
    """One side may have more actions than the other. If each does, they were spelt differently."""
    own = set(labels)
    logged = set(actions.names)
    if len(own) == len(labels) and (own <= logged or own >= logged):
        return labels
    raise ValueError(
        f"{owner} has the labels {list(labels)}, which do not match the log's actions "
        f"{list(actions.names)}. Spell them alike, or give the log every action in action_labels, "
        "or pass an array whose columns are in the log's order."
    )


def of_policy(actions: Actions, labels: Sequence[Hashable], owner: str) -> Sequence[Hashable]:
    """For a policy of this package. It samples indices, so a log of it may well have no labels."""
    if actions.labels:
        return by_label(actions, labels, owner)
    if any(label != index and label in actions.names for index, label in enumerate(labels)):
        raise ValueError(
            f"{owner} has the labels {list(labels)}, and the log's actions could be those or "
            "their positions. Give the log action_labels."
        )
    return by_position(actions, len(labels), owner)


def of_classifier(
    actions: Actions, classes: Sequence[Hashable], owner: str, *, fitted_to_indices: bool
) -> Sequence[Hashable]:
    """A learner is handed the actions as indices, so that is what its whole numbers mean."""
    names = actions.names
    if isinstance(classes[0], bool) and not isinstance(names[0], bool):
        raise ValueError("the classes are True and False, so the model predicts no action")
    indices = positions(classes, among=range(actions.number))
    if indices.min() >= 0:
        indexed = [names[index] for index in indices]
        if fitted_to_indices:
            return indexed
        if indexed != list(classes):
            raise ValueError(
                f"the classes {list(classes)} could be labels or indices of the log's actions "
                f"{list(names)}. Fit {owner} to labels that are text, or pass its probabilities "
                "as an array whose columns are in the log's order."
            )
    return by_label(actions, classes, owner)


def of_frame(actions: Actions, header: Sequence[Hashable], owner: str) -> Sequence[Hashable]:
    """A header that was read from a file is text, so the column "1" is the action 1."""
    names = actions.names
    found = positions(map(str, header), among=[str(name) for name in names])
    labels = [names[at] if at >= 0 else own for own, at in zip(header, found, strict=True)]
    # The numbers from 0 are what pandas calls columns that were given no names.
    unnamed = list(header) == list(range(len(header))) and set(labels) != set(names)
    if unnamed or (not actions.labels and found.max() < 0):
        return by_position(actions, len(header), owner)
    return by_label(actions, labels, owner)
