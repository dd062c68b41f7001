"""CSV, TSV and JSON Lines: DuckDB parses a block at a time, in memory, and all as text."""

import codecs
import contextlib
import io
import json
import re
from collections.abc import Iterator
from itertools import islice

from crm._progress import report_progress
from crm._tables import layout
from crm._tables.engines import duckdb, pa
from crm._tables.reading import Route, Selection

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
    head = [line.lstrip("\ufeff") for line in islice(text, layout.HEAD_LINES)]
    rest = text.read(BLOCK_CHARACTERS) + text.readline()
    if not (start := "".join(head).lstrip()):
        if rest.strip():
            raise ValueError(f"{source} has no header in its first {len(head)} lines")
        return
    if re.match(r"\[\s*\{", start):
        raise ValueError(f"{source} is one JSON array. Save it as JSON Lines: one object a line.")
    line, separator, found = 0, "", list[str]()
    if start.startswith(("{", "//", "```json")):
        routes = selection.choose(*layout.json_keys(head, rest, selection.wanted, source))
    else:
        line, separator, found = layout.header(head, selection.wanted, source)
        routes = selection.choose([(name,) for name in found])
    reading.semicolons, shapes = separator == ";", layout.Shapes(separator, len(found))
    blank = re.compile(rf'^(?:[ \t\xa0\x1a{separator}]|"")+$', re.MULTILINE)
    block = "".join(head[line:]) + rest
    with duckdb.connect(config={"threads": 1, "temp_directory": ""}) as engine:
        # In a notebook without widgets this is refused, and the bar is off already.
        with contextlib.suppress(duckdb.InvalidInputException):
            engine.execute("set enable_progress_bar = false")
        while block:
            block += layout.rest_of_row(block, text, separator) if separator else ""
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
