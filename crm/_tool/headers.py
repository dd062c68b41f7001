"""Find out from the first lines of a text file which columns it has."""

import contextlib
import csv
import json
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice, product
from operator import getitem
from typing import Any, NamedTuple

from crm._tool.names import key
from crm._tool.selection import ColumnPath, dotted

_SEPARATORS = ",;\t|"
# A null character among the first few shows that a file is not text.
_CHECKED_FOR_NULL = 20


class CsvHeader(NamedTuple):
    """The header is ``lines[start:end]``, since a name in quotation marks may span lines."""

    start: int
    end: int
    separator: str
    fields: list[str]


def csv_header(head: list[str], wanted: Sequence[str], source: str, note: str) -> CsvHeader:
    """The first line of the ``head`` that names the most wanted columns.

    The ``note`` joins the message that the file is no table at all.
    """
    possible = list(_possible_headers(head))
    if not possible or "\0" in head[0][:_CHECKED_FOR_NULL]:
        message = f"{source} is not CSV, TSV, JSON Lines or Parquet"
        if note:
            message += f". {note.strip()}"
        raise ValueError(message)
    wanted_keys = {key(name) for name in wanted}
    header = max(possible, key=lambda header: _merit(header, wanted_keys))
    above = [line.split(header.separator) for line in head[: header.start]]
    check_title(above, n_fields=len(header.fields), source=source)
    return header


def check_title(above: list[list[str]], n_fields: int, source: str) -> None:
    """The lines above a header are skipped, so none of them may be a row."""
    for number, cells in enumerate(above, start=1):
        if _looks_like_data(cells, n_fields):
            raise ValueError(
                f"{source}: line {number} looks like data, but is above the header. "
                "Move it below, or remove it."
            )


def repeated_header_error(source: str, place: str) -> ValueError:
    return ValueError(
        f"{source}: {place} repeats the header, as when files are joined end to end. Remove the "
        "repeated header, or name the files one by one."
    )


def _possible_headers(head: list[str]) -> Iterator[CsvHeader]:
    """Each line, as it reads with each separator."""
    for start, separator in product(range(len(head)), _SEPARATORS):
        lines = islice(head, start, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            fields = next(reader)
        except csv.Error:
            continue
        end = start + reader.line_num
        yield CsvHeader(start=start, end=end, separator=separator, fields=fields)


def _merit(header: CsvHeader, wanted_keys: set[str]) -> tuple[int, int, int]:
    """A key by which the likeliest header is the greatest."""
    n_wanted = len(wanted_keys.intersection(map(key, header.fields)))
    earliness = -header.start
    width = len(header.fields)
    if n_wanted > 0:
        return n_wanted, earliness, width
    # With no name to go by, a wide line is more likely to be the header than a title above it.
    return n_wanted, width, earliness


def _looks_like_data(cells: list[str], n_fields: int) -> bool:
    numbers = [cell for cell in cells if re.fullmatch(r"-?\d+([.,]\d+)?", cell.strip('" \n'))]
    return len(cells) == n_fields and len(numbers) > 1


def json_keys(
    head: list[str], rest: str, wanted: Sequence[str], source: str
) -> tuple[list[ColumnPath], str]:
    """The keys as the ``head`` spells them, and a note on how far they were looked for.

    The ``rest`` of the first block is searched only if the head lacks a wanted key.
    """
    paths = _paths_in_head(head, source)
    head_keys = {key(dotted(path)) for path in paths}
    if not rest or all(key(name) in head_keys for name in wanted):
        return paths, ""
    lines = rest.removesuffix("\n").split("\n")
    paths += [path for path in _paths_below_head(lines) if key(dotted(path)) not in head_keys]
    note = f"A key must appear, if only as null, in the first {len(head) + len(lines):,} lines. "
    return paths, note


def compound_keys(head: list[str]) -> set[ColumnPath]:
    """The keys that hold a list or an object in some line of a ``head`` that is known to parse."""
    compound = set()
    for line in filter(str.strip, head):
        row = dict(json.loads(line.strip()))
        for path in _paths(row):
            if isinstance(reduce(getitem, path, row), dict | list):
                compound.add(path)
    return compound


def _paths_in_head(head: list[str], source: str) -> list[ColumnPath]:
    paths: dict[ColumnPath, None] = {}
    for number, line in enumerate(head, start=1):
        if not line.strip():
            continue
        try:
            # The conversion to a dict refuses a line such as 3, which is JSON but no object.
            row = dict(json.loads(line.strip()))
            paths |= dict.fromkeys(_paths(row))
        except (RecursionError, TypeError, ValueError):
            raise ValueError(f"{source}: line {number} is not one whole JSON object") from None
    return list(paths)


def _paths_below_head(lines: list[str]) -> list[ColumnPath]:
    paths: dict[ColumnPath, None] = {}
    for line in lines:
        # DuckDB will name a line that is malformed.
        with contextlib.suppress(RecursionError, ValueError):
            paths |= dict.fromkeys(_paths(json.loads(line)))
    return list(paths)


def _paths(value: Any) -> Iterator[ColumnPath]:
    """The path of each key of an object, and of everything that is nested in it."""
    if not isinstance(value, dict):
        return
    for name, inner_value in value.items():
        yield (name,)
        for inner in _paths(inner_value):
            yield (name, *inner)
