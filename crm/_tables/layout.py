"""Where a text file's header is, where its rows end, and whether they fit that header."""

import contextlib
import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from crm._tables.engines import pa, pc
from crm._tables.names import key
from crm._tables.reading import Route, dotted

HEAD_LINES = 100
_SEPARATORS = ",;\t|"
# Without a limit, one stray quotation mark would pull the rest of a file into memory.
_LONGEST_VALUE = 2**24


def json_keys(
    head: list[str], rest: str, wanted: Sequence[str], source: str
) -> tuple[list[Route], str]:
    """The keys as the head spells them, and a note on how far they were looked for."""
    routes: dict[Route, None] = {}
    for number, line in enumerate(head, 1):
        try:
            routes |= dict.fromkeys(_keys(dict(json.loads(line.strip() or "{}"))))
        except (RecursionError, TypeError, ValueError):
            raise ValueError(f"{source}: line {number} is not one whole JSON object") from None
    known = {key(dotted(route)) for route in routes}
    if not rest or known >= set(map(key, wanted)):
        return list(routes), ""
    late: dict[Route, None] = {}
    for line in (lines := rest.removesuffix("\n").split("\n")):
        # DuckDB will name a line that is malformed.
        with contextlib.suppress(RecursionError, ValueError):
            late |= dict.fromkeys(_keys(json.loads(line)))
    note = f"A key must appear, if only as null, in the first {len(head) + len(lines):,} lines. "
    return [*routes, *(route for route in late if key(dotted(route)) not in known)], note


def _keys(value: Any) -> Iterator[Route]:
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield (name,)
        yield from ((name, *route) for route in _keys(inner))


def header(head: list[str], wanted: Sequence[str], source: str) -> tuple[int, str, list[str]]:
    """The first line that names the most wanted columns: its end, separator and fields."""
    keys, options = set(map(key, wanted)), []
    for line, separator in product(range(len(head)), _SEPARATORS):
        reader = csv.reader(islice(head, line, None), delimiter=separator, skipinitialspace=True)
        try:
            fields = next(reader)
        except csv.Error:
            continue
        named = len(keys & set(map(key, fields)))
        score = named, -line * bool(named), len(fields), -line
        options.append((score, line, line + reader.line_num, separator, fields))
    if not options or "\0" in head[0][:20]:
        raise ValueError(f"{source} is not CSV, TSV, JSON Lines or Parquet")
    _, start, end, separator, fields = max(options, key=lambda option: option[0])
    for number, above in enumerate(head[:start], 1):
        cells = [cell.strip('" \n') for cell in above.split(separator)]
        numbers = sum(bool(re.fullmatch(r"-?\d+([.,]\d+)?", cell)) for cell in cells)
        if len(cells) == len(fields) and numbers > 1:
            raise ValueError(
                f"{source}: line {number} looks like data, but is above the header. "
                "Move it below, or remove it."
            )
    return end, separator, fields


def rest_of_row(block: str, lines: Iterator[str], separator: str) -> str:
    """The further lines that a block needs, if it ends inside quotation marks."""
    # This follows DuckDB, for which a quotation mark opens a value only at the start of a field.
    end, quoted = rf"{separator}\n", r' ?"([^"]|" *")*'
    bare = rf'( |([^ "{end}]| [^"{end}])[^{end}]*)?'
    unclosed = rf'^(({quoted}" *|{bare})[{end}])*{quoted}$'
    more, size = [], 0
    inside = '"' in block and pc.match_substring_regex(block, unclosed).as_py()
    while inside and size < _LONGEST_VALUE and (line := next(lines, "")):
        more.append(line)
        size += len(line)
        inside = '"' not in line or pc.match_substring_regex(f'"{line}', unclosed).as_py()
    return "".join(more)


@dataclass
class Shapes:
    """Catch what a CSV reader lets through: a stray quotation mark, or a stray separator."""

    separator: str
    width: int
    swallowed: int = 0
    any_exact: bool = False
    first_long: int = 0

    def count(self, block: str, before: int, rows: int) -> None:
        lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()
        extra = pc.count_substring(lines, self.separator).to_numpy() + 1 - self.width
        full = (extra >= 0) & (pc.binary_length(lines).to_numpy() > 0)
        bare = full & (pc.find_substring(lines, '"').to_numpy() < 0)
        if not self.first_long and (long := bare & (extra > 0)).any():
            self.first_long = before + int(long.argmax()) + 1
        self.swallowed += int(full.sum()) - rows
        self.any_exact |= bool((bare & (extra == 0)).any())

    def check(self, source: str) -> list[str]:
        if (swallowed := self.swallowed) > 0:
            return [
                f"In {source}, {swallowed:,} lines that look like rows lie inside quotation marks, "
                "and were read as part of a value. Check for a stray quotation mark."
            ]
        if self.first_long and self.any_exact:
            raise ValueError(
                f"{source}: line {self.first_long} has more fields than the header's {self.width}. "
                "Is there a separator in a value that lacks quotes?"
            )
        return []
