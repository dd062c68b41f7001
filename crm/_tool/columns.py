"""Which columns of a table are the log, and what they may hold."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from crm import _validation as validate
from crm._objects.log import (
    FLOOR_HINT,
    LEAST_PROPENSITY,
    checked_floor,
    floor_faults,
    refuse_ordered_groups,
)
from crm._objects.units import Units
from crm._tool import cells
from crm._tool.batches import Batch, Faults, Reading
from crm._tool.names import Labels, key, label, listing
from crm._tool.offers import FORMAT_HINT, Offers, read_offers
from crm._validation import Floats

_FLOAT_ID = re.compile(r"-?\d{1,40}(\.0+|(\.\d+)?e\+\d\d)")


class Rows(NamedTuple):
    actions: Labels
    outcomes: Floats
    propensities: Floats
    # This holds every numeric column, the two above among them.
    numbers: dict[str, Floats]
    offers: Offers | None
    groups: Labels | None


@dataclass(frozen=True)
class LogColumns:
    action: str
    outcome: str
    propensity: str
    units: Units
    declared: tuple[str, ...] | None
    time: str | None
    available: str | None
    floor: float | None
    group: str | None

    @classmethod
    def checked(
        cls,
        action: str,
        reward: str | None,
        cost: str | None,
        propensity: str | float,
        value_range: tuple[float, float],
        actions: Iterable[Hashable] | None,
        time: str | None,
        available: str | None,
        min_propensity: str | float | None,
        group: str | None,
    ) -> Self:
        if reward is not None and cost is not None:
            raise ValueError("name a reward or a cost, not both")
        value = next(str(name) for name in (cost, reward, "reward") if name is not None)
        if len({key(action), key(value), key(propensity)}) < 3:
            raise ValueError("action, reward or cost, and propensity must be different columns")
        if not isinstance(time, str | None) or key(time) in map(key, (action, value, propensity)):
            raise ValueError("time must name a column of its own, with times or sequence numbers")
        others = [key(name) for name in (action, value, propensity, time) if name is not None]
        if available is not None and (not isinstance(available, str) or key(available) in others):
            raise ValueError(
                "available must name a column of its own, which lists each row's available actions"
            )
        if group is not None:
            refuse_ordered_groups(time)
            if not isinstance(group, str) or key(group) in others:
                raise ValueError("group must name a column of its own, such as a user's id")
        if isinstance(min_propensity, str) and (min_propensity := _number(min_propensity)) is None:
            raise ValueError(f"min_propensity must be a number, such as 0.1 or 1/3. {FLOOR_HINT}")
        floor, declared = checked_floor(min_propensity), None
        if actions is not None:
            try:
                declared = tuple(map(label, validate.labels(actions)))
                validate.labels(declared)
            except ValueError:
                raise ValueError("actions must be a list of labels, with none twice") from None
        units = Units(*validate.value_range(value_range), costs=cost is not None)
        return cls(
            str(action), value, str(propensity), units, declared, time, available, floor, group
        )

    @property
    def names(self) -> list[str]:
        return [self.action, self.outcome, self.propensity]

    @property
    def every_name(self) -> list[str]:
        return self.names + [c for c in (self.time, self.available, self.group) if c is not None]

    def reading(self, encoding: str | None) -> Reading:
        """A propensity that is a number needs no column, but a column of that name wins."""
        hints = {
            self.action: "Name the column of logged actions with --action.",
            self.outcome: "Name the column of outcomes with --reward or --cost.",
            self.propensity: "Name that column with --propensity, or give one number such as 1/3.",
        }
        optional = frozenset([] if _number(self.propensity) is None else [self.propensity])
        return Reading(encoding, optional=optional, hints=hints, labels=frozenset([self.action]))

    def read(self, batch: Batch, more_numbers: dict[str, str], faults: Faults) -> Rows:
        hints = {
            c: "" for c in (self.outcome, self.propensity) if c in batch.columns
        } | more_numbers
        numbers, low, high = cells.numbers(batch, hints, faults), self.units.low, self.units.high
        if self.propensity not in numbers:
            constant = _number(self.propensity) or 0
            constant = validate.scalar("propensity", constant, f"[{LEAST_PROPENSITY}, 1]")
            numbers[self.propensity] = np.full(len(batch), constant)
        v, p = numbers[self.outcome], numbers[self.propensity]
        if (bad := (p < LEAST_PROPENSITY) | (p > 1)).any():
            faults.note(batch, self.propensity, bad, "lie in (0, 1]", _mistake(p[bad][0]))
        hint = (
            "Give the least and greatest possible values with --range LO HI (value_range in "
            "Python), or remove the row if it is a total."
        )
        faults.note(
            batch, self.outcome, (v < low) | (v > high), f"lie in [{low:g}, {high:g}]", hint
        )
        actions = self.actions(batch, self.action, faults)
        offers, groups = self._offers(batch, actions, faults), None
        if self.floor is not None:
            on_offer = len(self.declared or actions.names) if offers is None else offers.counts
            # A misspelt label counts as one more action, so the message shows them all.
            hint = f"The actions are {listing(self.declared or actions.names, 10)}. {FLOOR_HINT}"
            for rule, bad in floor_faults(p, self.floor, on_offer).items():
                if self.propensity in batch.columns:
                    faults.note(batch, self.propensity, bad, rule, hint)
                elif bad.any():
                    raise ValueError(f"propensity must {rule}; got {p[0]:.6g}. {hint}")
        if self.group is not None:
            groups = self.groups(batch)
            hint = "Give a row that belongs to no group an id of its own."
            faults.note(batch, self.group, groups.positions_in([""]) == 0, "name a group", hint)
        return Rows(actions, v, p, numbers, offers, groups)

    def groups(self, batch: Batch) -> Labels:
        """The ids 7 and 7.0 are one group, since counting it twice would narrow the bounds."""
        names, indices = cells.labels(batch, str(self.group))
        return Labels(
            [str(int(Decimal(n))) if _FLOAT_ID.fullmatch(n) else n for n in names], indices
        )

    def actions(self, batch: Batch, column: str, faults: Faults) -> Labels:
        labels = cells.labels(batch, column)
        empty = labels.positions_in([""]) == 0 if "" in labels.names else np.zeros(1, bool)
        hint = "If pandas read the file, keep_default_na=False keeps a label such as NA."
        hint = hint if "frame" in batch.source else "Fill in or remove such rows."
        faults.note(batch, column, empty, "name an action", hint)
        if self.declared:
            stray = (labels.positions_in(self.declared) < 0) & ~empty
            hint = f"The declared actions are {listing(self.declared, 10)}; see --actions."
            faults.note(batch, column, stray, "name a declared action", hint)
        return labels

    def _offers(self, batch: Batch, actions: Labels, faults: Faults) -> Offers | None:
        if self.available is None:
            return None
        offers = read_offers(batch, self.available, faults)
        if (bad := offers.lack(actions)).any():
            logged = actions.names[actions.indices[bad.argmax()]]
            hint = f"That row's action is {listing([logged])}. {FORMAT_HINT}"
            faults.note(batch, self.available, bad, "list the logged action", hint)
        declared = set(self.declared or ())
        if declared and (stray := [name for name in offers.names if name not in declared]):
            bad = offers.listed @ np.array([name not in declared for name in offers.names])
            hint = f"The declared actions lack {listing(stray, 10)}; see --actions."
            faults.note(batch, self.available, bad, "list only declared actions", hint)
        return offers


def _number(text: str) -> float | None:
    try:
        return float(Fraction(text))
    except (ArithmeticError, ValueError):
        return None


def _mistake(propensity: float) -> str:
    if propensity < 0:
        return "Are these log-probabilities? If so, take their exponential."
    if propensity > 1:
        return "Are these percentages or inverse propensities? If so, convert them."
    if propensity == 0:
        return "A logged action cannot have probability 0. Was it rounded, or never recorded?"
    return f"A propensity below {LEAST_PROPENSITY} is too small to compute with."
