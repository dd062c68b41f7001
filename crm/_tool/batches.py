"""The settings of one pass over a table, and which columns of each source it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crm._tool.engines import pa
from crm._tool.names import key, positions


@dataclass(frozen=True)
class Batch:
    """Arrow arrays, under the names that were asked for, from row ``start`` of a source."""

    source: str
    start: int
    columns: dict[str, pa.Array]
    semicolons: bool

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


# A column's name, and then the keys that lead to a value which is nested in it.
Route: TypeAlias = tuple[Any, ...]


@dataclass
class Reading:
    """The settings of one pass over a table, and what the pass noticed."""

    encoding: str | None = None
    # This is what messages call a frame.
    title: str = "the frame"
    warnings: list[str] = field(default_factory=list)
    # Rows of bare separators are skipped, but whoever reads the predictions may count them.
    empty_rows: int = 0
    # Semicolons in the file at hand make a number such as 1.250 ambiguous.
    semicolons: bool = False
    # A table may lack these wanted columns, and its batches then lack them too.
    optional: frozenset[str] = frozenset()
    # For a wanted column, a sentence to add to the message that the table lacks it.
    hints: dict[str, str] = field(default_factory=dict)
    # Parquet gives these columns as dictionaries, which is faster. No feature may be among them,
    # because a dictionary is taken to be categorical.
    labels: frozenset[str] = frozenset()

    def locate(
        self, wanted: Sequence[str], found: Sequence[object], source: str, note: str = ""
    ) -> dict[str, int]:
        """The position of each wanted column among those that were found."""
        absent = {name for name in self.optional if key(name) not in map(key, found)}
        return {
            name: positions([name], found, source, note + self.hints.get(name, ""))[0]
            for name in wanted
            if name not in absent
        }


@dataclass
class Selection:
    """A reader offers its columns to ``choose``, and then yields those that it is told to."""

    source: str
    wanted: list[str]
    reading: Reading
    # These are the columns that the names of a file's folders give.
    constants: dict[str, str] = field(default_factory=dict)
    chosen: dict[str, Route] = field(default_factory=dict)
    needed: list[Route] = field(default_factory=list)

    def choose(self, routes: list[Route], note: str = "") -> list[Route]:
        """A column hides a nested value of the same name, and either hides a folder's."""
        found = [route for route in routes if len(route) == 1]
        for others in (routes, [(name,) for name in self.constants]):
            taken = {key(dotted(route)) for route in found}
            found += [route for route in others if key(dotted(route)) not in taken]
        at = self.reading.locate(self.wanted, list(map(dotted, found)), self.source, note)
        self.chosen = {name: found[i] for name, i in at.items()}
        # A policy with no features wants no column, and then the first one counts the rows.
        if found and not self.chosen:
            self.chosen = {"": found[0]}
        # If the folders give all that is wanted, some column must still count the rows.
        self.needed = [r for r in dict.fromkeys(self.chosen.values()) if r in routes] or routes[:1]
        return self.needed

    def named(self, arrays: list[pa.Array]) -> dict[str, pa.Array]:
        read, size = dict(zip(self.needed, arrays, strict=True)), len(arrays[0])
        return {
            name: read[route] if route in read else pa.repeat(self.constants[route[0]], size)
            for name, route in self.chosen.items()
        }


def dotted(route: Route) -> str:
    return ".".join(map(str, route))


class Fault(NamedTuple):
    source: str
    row: int
    value: object
    hint: str
    rows: int


@dataclass
class Faults:
    """For each column and rule, the first bad row and the count. Those of two parts add."""

    found: dict[tuple[str, str], Fault] = field(default_factory=dict)

    def note(self, batch: Batch, column: str, bad: NDArray[np.bool_], rule: str, hint: str) -> None:
        if bad.any():
            first = int(bad.argmax())
            value = batch.columns[column][first].as_py()
            fault = Fault(batch.source, batch.start + first + 1, value, hint, int(bad.sum()))
            self.merge((column, rule), fault)

    def __add__(self, other: Self) -> Self:
        total = type(self)(dict(self.found))
        for rule, fault in other.found.items():
            total.merge(rule, fault)
        return total

    def merge(self, rule: tuple[str, str], fault: Fault) -> None:
        first = self.found.get(rule)
        self.found[rule] = first._replace(rows=first.rows + fault.rows) if first else fault

    def raise_if_any(self) -> None:
        lines = [describe(column, rule, fault) for (column, rule), fault in self.found.items()]
        if lines:
            raise ValueError("\n".join(lines[:5] + ["And more."] * (len(lines) > 5)))


def describe(column: str, rule: str, fault: Fault) -> str:
    cell = str(fault.value)
    shown = "an empty cell" if fault.value in (None, "") else repr(cell[:40])
    # A list that is cut short must not look as if it lacked its last labels.
    shown += "..." * (len(cell) > 40)
    return (
        f"column {column!r} must {rule}, but row {fault.row} of {fault.source} has {shown} "
        f"({fault.rows} bad row{'s' * (fault.rows > 1)} in all). {fault.hint}"
    )
