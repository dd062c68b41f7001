"""The records of one pass over a table: its settings, its batches, and the faults in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from crm._tool.engines import pa
from crm._tool.names import SHOWN_CHARACTERS, find_column, key
from crm._validation import Bools

_MOST_FAULTS_SHOWN = 5
_ONE_UNIT = "have one unit throughout"


@dataclass
class Reading:
    """The settings of one pass over a table, and what the pass noticed."""

    encoding: str | None = None
    # This is what messages call a frame.
    title: str = "the frame"
    warnings: list[str] = field(default_factory=list)
    # Semicolons in the file at hand make a number such as 1.250 ambiguous.
    semicolons: bool = False
    # A table may lack these wanted columns, and its batches then lack them too.
    optional: frozenset[str] = frozenset()
    # For a wanted column, a sentence to add to the message that the table lacks it.
    hints: dict[str, str] = field(default_factory=dict)
    # Parquet gives these columns as dictionaries, which is faster. No feature may be among them,
    # because a dictionary is taken to be categorical.
    labels: frozenset[str] = frozenset()
    # Any other column whose dotted name this accepts is read too, under that name. It is never a
    # fault: a batch lacks it if the source does, or if its cells cannot be spelt as labels.
    also_wanted: Callable[[str], bool] | None = None
    # A row of empty cells is usually skipped, but whoever matches output to input needs them all.
    keeps_empty_rows: bool = False

    def locate(
        self, wanted: Sequence[str], found: Sequence[object], source: str, note: str = ""
    ) -> dict[str, int]:
        """The position of each wanted column among those that were found.

        The ``note`` joins the message about a column that is missing.
        """
        positions = {}
        for name in wanted:
            if name in self.optional and key(name) not in map(key, found):
                continue
            hint = note + self.hints.get(name, "")
            positions[name] = find_column(name, columns=found, source=source, hint=hint)
        return positions


@dataclass(frozen=True)
class Batch:
    """Arrow arrays, under the names that were asked for, from row ``start`` of a source."""

    source: str
    start: int
    columns: dict[str, pa.Array]
    semicolons: bool

    def __len__(self) -> int:
        first_column = next(iter(self.columns.values()))
        return len(first_column)


class Fault(NamedTuple):
    """The first ``row`` that breaks a rule, counted from 1, and the number of ``rows`` that do."""

    source: str
    row: int
    value: object
    hint: str
    rows: int


@dataclass
class Faults:
    """For each column and rule, the first bad row and the count. Those of two parts add."""

    found: dict[tuple[str, str], Fault] = field(default_factory=dict)
    # For each numeric column, the rows of each unit. A unit is a fault only beside another, which
    # may come in another batch.
    units: dict[tuple[str, str], Fault] = field(default_factory=dict)

    def note(self, batch: Batch, column: str, bad: Bools, rule: str, hint: str) -> None:
        """Record the ``bad`` rows, if any. The ``rule`` is what the column must do."""
        if bad.any():
            _record(self.found, (column, rule), _first_fault(batch, column, bad=bad, hint=hint))

    def note_unit(self, batch: Batch, column: str, rows: Bools, unit: str) -> None:
        """Record the ``rows`` that have a currency or a percent sign, or no unit if it is empty."""
        if rows.any():
            _record(self.units, (column, unit), _first_fault(batch, column, bad=rows, hint=""))
            self._note_mixed_units(column)

    def __add__(self, other: Self) -> Self:
        total = type(self)(found=dict(self.found), units=dict(self.units))
        for column_and_rule, fault in other.found.items():
            _record(total.found, column_and_rule, fault)
        for (column, unit), fault in other.units.items():
            _record(total.units, (column, unit), fault)
            total._note_mixed_units(column)
        return total

    def raise_if_any(self) -> None:
        if not self.found:
            return
        lines = [describe(column, rule, fault) for (column, rule), fault in self.found.items()]
        if len(lines) > _MOST_FAULTS_SHOWN:
            lines = [*lines[:_MOST_FAULTS_SHOWN], "And more."]
        raise ValueError("\n".join(lines))

    def _note_mixed_units(self, column: str) -> None:
        seen = {unit: fault for (name, unit), fault in self.units.items() if name == column}
        # Beside $20, a bare 5 can only be dollars. Beside 20%, it may be 5% or 500%.
        if "%" not in seen:
            seen.pop("", None)
        if len(seen) > 1:
            usual, unusual, *_ = sorted(seen.values(), key=lambda fault: fault.rows, reverse=True)
            hint = (
                f"Row {usual.row} of {usual.source} has {_shown(usual.value)}. Convert the column "
                "to one unit, or to plain numbers with no unit."
            )
            self.found[column, _ONE_UNIT] = unusual._replace(hint=hint)


def _first_fault(batch: Batch, column: str, bad: Bools, hint: str) -> Fault:
    first = int(bad.argmax())
    return Fault(
        source=batch.source,
        row=batch.start + first + 1,
        value=batch.columns[column][first].as_py(),
        hint=hint,
        rows=int(np.count_nonzero(bad)),
    )


def _record(faults: dict[tuple[str, str], Fault], kind: tuple[str, str], fault: Fault) -> None:
    earlier = faults.get(kind)
    if earlier is not None:
        fault = earlier._replace(rows=earlier.rows + fault.rows)
    faults[kind] = fault


def describe(column: str, rule: str, fault: Fault) -> str:
    """The message about one fault."""
    count = "1 bad row" if fault.rows == 1 else f"{fault.rows} bad rows"
    return (
        f"column {column!r} must {rule}, but row {fault.row} of {fault.source} has "
        f"{_shown(fault.value)} ({count} in all). {fault.hint}"
    )


def _shown(value: object) -> str:
    if value in (None, ""):
        return "an empty cell"
    cell = str(value)
    if len(cell) > SHOWN_CHARACTERS:
        # A list that is cut short must not look as if it lacked its last labels.
        return f"{cell[:SHOWN_CHARACTERS]!r}..."
    return repr(cell)
