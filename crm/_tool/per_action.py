"""A probability for each action, as a number or a column: --propensity a=0.06 b=0.94."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from crm import _validation as validate
from crm._tool.batches import Batch, Faults
from crm._tool.names import Labels, label, listing
from crm._validation import Floats

# Probabilities that were rounded to two decimals may each be off by this much.
_ROUNDING = 0.005


@dataclass(frozen=True)
class PerAction:
    """With one entry, the log must have two actions, and the other has what is left."""

    option: str
    labels: tuple[str, ...]
    values: tuple[float | str, ...]

    @classmethod
    def checked(cls, option: str, given: Mapping[Hashable, str | float]) -> Self:
        labels = tuple(map(label, given))
        if not labels or "" in labels or len(set(labels)) < len(labels):
            raise ValueError(f"{option} must name each action once, as in a=0.06 b=0.94")
        values: list[float | str] = []
        for value in given.values():
            number = number_in(value) if isinstance(value, str) else value
            values.append(value if number is None else validate.scalar(option, number, "[0, 1]"))
        total = sum(value for value in values if not isinstance(value, str))
        if total > 1 + _ROUNDING * len(values):
            raise ValueError(f"{option} must sum to at most 1 over the actions; got {total:.6g}")
        return cls(option=option, labels=labels, values=tuple(values))

    @property
    def columns(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    @property
    def slack(self) -> float:
        """How far rounding may take a row's probabilities from a sum of 1."""
        return _ROUNDING * len(self.values)

    @property
    def description(self) -> str:
        parts = []
        for action, value in zip(self.labels, self.values, strict=True):
            source = f"column {value!r}" if isinstance(value, str) else f"{value:.6g}"
            parts.append(f"{source} for action {action!r}")
        if len(parts) == 1:
            parts.append("the rest for the other action")
        return ", ".join(parts)

    def matrix(self, batch: Batch, numbers: dict[str, Floats], faults: Faults) -> Floats:
        """A column for each entry."""
        columns = []
        for value in self.values:
            if isinstance(value, str):
                column = numbers[value]
                faults.note(batch, value, (column < 0) | (column > 1), "lie in [0, 1]", "")
                columns.append(column)
            else:
                columns.append(np.full(len(batch), value))
        matrix = np.column_stack(columns)
        if self.columns:
            too_much = matrix.sum(axis=1) > 1 + self.slack
            rule = f"sum to at most 1 with the rest of {self.option}"
            faults.note(batch, self.columns[0], too_much, rule, "")
        return matrix

    def of_logged(self, matrix: Floats, actions: Labels) -> Floats:
        """Each row's probability of its own action. An action with no entry has none."""
        entries = actions.positions_in(self.labels)
        others = 1 - matrix[:, 0] if len(self.labels) == 1 else 0.0
        return np.where(entries < 0, others, matrix[np.arange(len(entries)), entries])

    def check_actions(self, logged: Sequence[str]) -> None:
        if len(self.labels) == 1 and len(set(logged) | set(self.labels)) > 2:
            raise ValueError(
                f"{self.option} names only the action {self.labels[0]!r}, which is enough if the "
                f"log has that and one other. Its actions are {listing(logged, 10)}."
            )


def number_in(text: str) -> float | None:
    """It may be a fraction, such as 1/3."""
    try:
        return float(Fraction(text))
    except (ArithmeticError, ValueError):
        return None
