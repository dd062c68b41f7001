"""Read one sheet of an Excel workbook, a row at a time, and all as text."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice, repeat
from typing import Any, BinaryIO, NamedTuple

from crm._tool.engines import load_workbook, pa
from crm._tool.headers import check_title, repeated_header_error
from crm._tool.names import key, label
from crm._tool.selection import Arrays, Selection, top_level
from crm._tool.text import HEAD_LINES

# Rows are held as Python objects until there are this many.
_ROWS_AT_ONCE = 4096


class _Header(NamedTuple):
    """A row of a sheet that may be the header, with the rows above it."""

    sheet: Any
    fields: list[str]
    above: list[list[str]]


def workbook_columns(file: BinaryIO, selection: Selection) -> Iterator[Arrays]:
    """A formula gives the value that was saved with it."""
    with _library_call(selection.source):
        workbook = load_workbook(file)
        header = max(
            _possible_headers(workbook), key=lambda each: _merit(each, selection), default=None
        )
    if header is None:
        return
    check_title(header.above, n_fields=len(header.fields), source=selection.source)
    note = f"These are in the sheet {header.sheet.title!r}, and no sheet fits better. "
    paths = selection.choose(top_level(header.fields), note=note)
    positions = [header.fields.index(field) for (field,) in paths]
    rows = _rows_below(header, positions, selection)
    while True:
        some_rows = list(islice(rows, _ROWS_AT_ONCE))
        if not some_rows:
            return
        yield [pa.array(column, type=pa.string()) for column in zip(*some_rows, strict=True)]


@contextlib.contextmanager
def _library_call(source: str) -> Iterator[None]:
    """openpyxl warns of styles that it ignores, and has no one error for a damaged file."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            yield
        except (AttributeError, LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
            raise ValueError(
                f"{source} cannot be read as an .xlsx workbook: {error}. Save the table as CSV."
            ) from None


def _possible_headers(workbook: Any) -> Iterator[_Header]:
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Some programs record a wrong size for a sheet, which would cut its rows short.
        sheet.reset_dimensions()
        head = [list(map(_as_text, row)) for row in islice(sheet.values, HEAD_LINES)]
        for number, fields in enumerate(head):
            if any(fields):
                yield _Header(sheet=sheet, fields=fields, above=head[:number])


def _merit(header: _Header, selection: Selection) -> tuple[int, int]:
    """Of the rows with the greatest merit, the first in the first sheet is the header."""
    required = {key(name) for name in selection.wanted if name not in selection.reading.optional}
    n_found = len(required.intersection(map(key, header.fields)))
    if n_found > 0:
        return n_found, 0
    # With no name to go by, a wide row is more likely to be the header than a title above it.
    return 0, sum(map(bool, header.fields))


def _rows_below(header: _Header, positions: list[int], selection: Selection) -> Iterator[list[str]]:
    """The cells at these positions. Empty rows at the end are only formatting, and never count."""
    empty_row = [""] * len(positions)
    n_empty = 0
    first = len(header.above) + 1
    rows = islice(_values(header.sheet, selection.source), first, None)
    for number, row in enumerate(rows, start=first + 1):
        if not any(_as_text(cell).strip() for cell in row):
            n_empty += 1
            continue
        if _repeats(row, header.fields):
            raise repeated_header_error(selection.source, place=f"row {number}")
        if selection.reading.keeps_empty_rows:
            yield from repeat(empty_row, n_empty)
        n_empty = 0
        yield [_as_text(row[position]) if position < len(row) else "" for position in positions]


def _values(sheet: Any, source: str) -> Iterator[Sequence[object]]:
    """The sheet is parsed only as its rows are asked for, so any of them may be damaged."""
    rows = sheet.values
    while True:
        with _library_call(source):
            row = next(rows, None)
        if row is None:
            return
        yield row


def _repeats(row: Sequence[object], fields: list[str]) -> bool:
    if len(fields) == 1 or len(row) != len(fields):
        return False
    return all(_as_text(cell) == field for cell, field in zip(row, fields, strict=True))


def _as_text(cell: object) -> str:
    """A value is spelt as it would be in a frame, whatever format the sheet shows it in."""
    if cell is None:
        return ""
    if isinstance(cell, timedelta):
        return label(cell.total_seconds())
    if isinstance(cell, bool | float):
        return label(cell)
    # A workbook has no type for a date alone.
    if isinstance(cell, datetime) and cell.time() == time.min:
        return str(cell.date())
    return str(cell)
