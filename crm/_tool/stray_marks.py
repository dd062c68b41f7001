"""Catch what a CSV reader lets through: a stray quotation mark, or a stray separator."""

from dataclasses import dataclass

from crm._tool.engines import pa, pc


@dataclass
class StrayMarkCheck:
    """It counts the separators in each line of a file, and judges them at the end."""

    separator: str
    n_fields: int
    # These lines have enough fields to be rows, but the reader took them for part of a value.
    swallowed_lines: int = 0
    # These two go by lines with no quotation mark, since only there does every separator count.
    first_long_line: int | None = None
    has_exact_line: bool = False

    def add_block(self, block: str, lines_above: int, rows_read: int) -> None:
        lines = pc.split_pattern(pa.array([block], type=pa.large_string()), "\n").flatten()
        n_fields = pc.count_substring(lines, self.separator).to_numpy() + 1
        is_filled = pc.binary_length(lines).to_numpy() > 0
        is_unquoted = pc.find_substring(lines, '"').to_numpy() < 0

        looks_like_row = is_filled & (n_fields >= self.n_fields)
        self.swallowed_lines += int(looks_like_row.sum()) - rows_read

        is_long = is_unquoted & (n_fields > self.n_fields)
        if self.first_long_line is None and is_long.any():
            self.first_long_line = lines_above + int(is_long.argmax()) + 1

        is_exact = is_filled & is_unquoted & (n_fields == self.n_fields)
        if is_exact.any():
            self.has_exact_line = True

    def conclude(self, source: str) -> list[str]:
        """Warn of a stray quotation mark, or refuse a stray separator."""
        if self.swallowed_lines > 0:
            return [
                f"In {source}, {self.swallowed_lines:,} lines that look like rows lie inside "
                "quotation marks, and were read as part of a value. Check for a stray quotation "
                "mark."
            ]
        # Some programs end every row with a separator, so a long line is a fault only if others
        # are not long.
        if self.first_long_line is not None and self.has_exact_line:
            raise ValueError(
                f"{source}: line {self.first_long_line} has more fields than the header's "
                f"{self.n_fields}. Is there a separator in a value that lacks quotes?"
            )
        return []
