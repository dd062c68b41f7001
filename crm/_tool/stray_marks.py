"""Catch what a CSV reader lets through: a stray quotation mark, or a stray separator."""

import re
from dataclasses import dataclass

from crm._tool.engines import pa, pc

# Lines with no numbers pass for rows by their separators alone, if they have this many in all.
_CONVINCING_SEPARATORS = 4
# Dates and amounts of money count as numbers too, but a cell with a lone quotation mark does not.
_NUMBER = re.compile(r'("?)[^\w"]*\d(?:\d|[^\w"])*\1')


@dataclass
class StrayMarkCheck:
    """It looks at the lines of each block. A stray separator can be judged only at the end."""

    source: str
    separator: str
    n_fields: int
    # These two go by lines with no quotation mark, since only there does every separator count.
    first_long_line: int | None = None
    has_exact_line: bool = False

    def add_block(self, block: str, lines_above: int, rows_read: int) -> None:
        lines = _lines(block)
        n_filled = pc.greater(pc.binary_length(lines), 0).true_count
        if n_filled > rows_read:
            lines = _lines(self._without_long_values(block, lines_above))
        n_fields = pc.count_substring(lines, self.separator).to_numpy() + 1
        is_filled = pc.binary_length(lines).to_numpy() > 0
        is_unquoted = pc.find_substring(lines, '"').to_numpy() < 0

        is_long = is_unquoted & (n_fields > self.n_fields)
        if self.first_long_line is None and is_long.any():
            self.first_long_line = lines_above + int(is_long.argmax()) + 1

        is_exact = is_filled & is_unquoted & (n_fields == self.n_fields)
        if is_exact.any():
            self.has_exact_line = True

    def conclude(self) -> None:
        # Some programs end every row with a separator, so a long line is a fault only if others
        # are not long.
        if self.first_long_line is not None and self.has_exact_line:
            raise ValueError(
                f"{self.source}: line {self.first_long_line} has more fields than the header's "
                f"{self.n_fields}. Is there a separator in a value that lacks quotes?"
            )

    def _without_long_values(self, block: str, lines_above: int) -> str:
        """Refuse a quoted value that swallows rows, and empty any other that spans lines."""

        def emptied(value: re.Match[str]) -> str:
            n_breaks = value[0].count("\n")
            if n_breaks > 0 and self._are_rows(_lines_around(value)):
                first = lines_above + block.count("\n", 0, value.start()) + 1
                raise ValueError(
                    f"{self.source}: lines {first} to {first + n_breaks} look like rows, but a "
                    "quotation mark in the first and one in the last make them one row. Remove "
                    "the stray marks, or save the file again with its text in quotation marks."
                )
            return '"' + "\n" * n_breaks + '"'

        return re.sub(self._quoted_value, emptied, block)

    @property
    def _quoted_value(self) -> str:
        """As for DuckDB, a quotation mark opens a value only at a field's start or one space in."""
        return rf'(?<![^{self.separator}\n]) ?"(?:[^"]++|" *")*+"'

    def _are_rows(self, lines: list[str]) -> bool:
        """Prose may have as many separators as a row, but seldom has numbers where a row does."""
        split = [self._cells(line) for line in lines if line]
        rows = [cells for cells in split if len(cells) >= self.n_fields]
        if len(rows) <= 1:
            return False
        with_numbers = [positions for positions in map(_positions_of_numbers, rows) if positions]
        if with_numbers:
            first, *others = with_numbers
            return any(len(first & other) > len(first) / 2 for other in others)
        n_separators = len(rows) * (self.n_fields - 1)
        return len(rows) == len(split) and n_separators >= _CONVINCING_SEPARATORS

    def _cells(self, line: str) -> list[str]:
        """The line's cells if it stood alone, and a quotation mark with no partner were text."""
        closed = re.sub(
            self._quoted_value, lambda value: value[0].replace(self.separator, ""), line
        )
        return closed.split(self.separator)


def _lines(block: str) -> pa.Array:
    return pc.split_pattern(pa.array([block], type=pa.large_string()), "\n").flatten()


def _lines_around(value: re.Match[str]) -> list[str]:
    block = value.string
    start = block.rfind("\n", 0, value.start()) + 1
    end = block.find("\n", value.end())
    if end < 0:
        end = len(block)
    return block[start:end].split("\n")


def _positions_of_numbers(cells: list[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if _NUMBER.fullmatch(cell)}
