"""CSV, TSV and JSON Lines: DuckDB parses a block at a time, in memory, and all as text."""

import codecs
import contextlib
import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from crm._objects.progress import report_progress
from crm._tool.batches import Route, Selection, dotted
from crm._tool.engines import duckdb, pa, pc
from crm._tool.names import key

BLOCK_CHARACTERS = 2**22


def _decoded(file: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    """With no encoding, read UTF-8 or UTF-16, and any invalid byte as Excel's Windows-1252.

    Users' files rely on exactly this, and no single library call reads them all. Do not extend it:
    every other file takes an explicit encoding.
    """

    def as_windows(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeDecodeError)
        return error.object[error.start : error.end].decode("cp1252", "replace"), error.end

    codecs.register_error("crm.windows", as_windows)
    errors = "strict" if encoding else "crm.windows"
    return io.TextIOWrapper(file, encoding or json.detect_encoding(file.peek(4)[:4]), errors)


def text_columns(file: io.BufferedReader, selection: Selection) -> Iterator[list[pa.Array]]:
    source, reading = selection.source, selection.reading
    text = _decoded(file, reading.encoding)
    head = [line.lstrip("\ufeff") for line in islice(text, HEAD_LINES)]
    rest = text.read(BLOCK_CHARACTERS) + text.readline()
    if not (start := "".join(head).lstrip()):
        if rest.strip():
            raise ValueError(f"{source} has no header in its first {len(head)} lines")
        return
    if re.match(r"\[\s*\{", start):
        raise ValueError(f"{source} is one JSON array. Save it as JSON Lines: one object a line.")
    line, separator, found = 0, "", list[str]()
    if start.startswith(("{", "//", "```json")):
        routes = selection.choose(*json_keys(head, rest, selection.wanted, source))
    else:
        line, separator, found = header(head, selection.wanted, source)
        routes = selection.choose([(name,) for name in found])
    reading.semicolons, shapes = separator == ";", Shapes(separator, len(found))
    blank = re.compile(rf'^(?:[ \t\xa0\x1a{separator}]|"")+$', re.MULTILINE)
    block = "".join(head[line:]) + rest
    with duckdb.connect(config={"threads": 1, "temp_directory": ""}) as engine:
        # In a notebook without widgets this is refused, and the bar is off already.
        with contextlib.suppress(duckdb.InvalidInputException):
            engine.execute("set enable_progress_bar = false")
        while block:
            block += rest_of_row(block, text, separator) if separator else ""
            kept, blanks = blank.subn("", block)
            if separator and blanks:
                reading.empty_rows += sum(separator in row for row in blank.findall(block))
            try:
                if separator:
                    table = _csv(engine, kept, separator, found, routes)
                    shapes.count(kept, line, len(table))
                else:
                    table = _json(engine, kept, routes)
            except duckdb.Error as error:
                raise ValueError(f"{source} cannot be read: {_plainly(error, line)}") from None
            yield from (batch.columns for batch in table.to_batches())
            line += block.count("\n")
            block = text.read(BLOCK_CHARACTERS) + text.readline()
            report_progress()
    reading.warnings += shapes.check(source)


def _csv(
    engine: duckdb.DuckDBPyConnection,
    block: str,
    separator: str,
    found: list[str],
    routes: list[Route],
) -> pa.Table:
    # DuckDB gives the start of a file a meaning of its own, so a line to skip stands there.
    data, columns = f"\n{block}".encode(), {f"c{i}": "VARCHAR" for i in range(len(found))}
    rows = engine.read_csv(
        io.BytesIO(data),
        columns=columns,
        sep=separator,
        skiprows=1,
        header=False,
        auto_detect=False,
        quotechar='"',
        escapechar='"',
        strict_mode=True,
        max_line_size=len(data) + 2**10,
        buffer_size=len(data) + 2**11,
    )
    return rows.project(", ".join(f"c{found.index(name)}" for (name,) in routes)).to_arrow_table()


def _json(engine: duckdb.DuckDBPyConnection, block: str, routes: list[Route]) -> pa.Table:
    data, columns = block.encode(), {route[0]: "VARCHAR" for route in routes}
    rows = engine.read_json(
        io.BytesIO(data),
        columns=columns,
        format="newline_delimited",
        records="true",
        maximum_object_size=len(data) + 2**10,
    )
    chosen = []
    for name, *keys in routes:
        cell = duckdb.SQLExpression(f"#{list(columns).index(name) + 1}")
        if keys:
            pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
            inner = duckdb.FunctionExpression(
                "json_extract_string", cell, duckdb.ConstantExpression(pointer)
            )
            # In some rows the column may hold plain text, and no object.
            cell = duckdb.CaseExpression(duckdb.FunctionExpression("json_valid", cell), inner)
        chosen.append(cell)
    return rows.select(*chosen).to_arrow_table()


def _plainly(error: Exception, before: int) -> str:
    """DuckDB counts lines from the start of a block, which has ``before`` lines above it."""
    message = re.sub(r' in file "[^"]*"', "", str(error))
    if found := re.search(r"CSV Error on Line: (\d+)", message):
        line = before + int(found[1]) - 1
        if sizes := re.search(r"Columns: (\d+) Found: (\d+)", message):
            comparison = "more" if int(sizes[2]) > int(sizes[1]) else "fewer"
            return (
                f"line {line} has {comparison} fields than the header's {sizes[1]}. Is the line "
                "cut short, or is there a separator in a value that lacks quotes?"
            )
        if "unterminated quote" in message:
            return (
                f"line {line} has a quotation mark that is not closed at the end of its field, "
                "or a value that runs over many lines and more than 16 MB."
            )
    message = re.sub(r"(?<=in line )\d+", lambda n: str(before + int(n[0])), message, count=1)
    if found := re.search(r"Malformed JSON.* in line (\d+)", message):
        return f"the JSON is malformed at or just before line {found[1]}."
    return message.partition("\n")[0].removeprefix("Invalid Input Error: ")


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
