"""Read CSV, TSV and JSON Lines. DuckDB parses a block at a time, in memory, and all as text."""

import contextlib
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from crm._objects.progress import report_progress
from crm._tool.engines import duckdb, pa, pc
from crm._tool.headers import CsvHeader, compound_keys, csv_header, json_keys, repeated_header_error
from crm._tool.selection import Arrays, ColumnPath, Selection, top_level
from crm._tool.stray_marks import StrayMarkCheck

# The head of a file is searched for its header. The first block follows the head.
HEAD_LINES = 100
BLOCK_CHARACTERS = 2**22
# Without a limit, one stray quotation mark would pull the rest of a file into memory.
_LONGEST_VALUE = 2**24
# One line may fill a whole block, so DuckDB's limits are set this far above a block's size.
_SPARE_BYTES = 2**10
# A comment or a code fence is no valid JSON, but it shows that the file is meant to be JSON.
_JSON_STARTS = ("{", "//", "```json")
# A line of only these is blank. The last is DOS's end-of-file mark.
_BLANKS = " \t\n\xa0\x1a"

_ENCODING_HINT = (
    "Name the file's encoding with --encoding (in Python, encoding=). Excel's is cp1252 for "
    "western European files, and cp1250 for central European ones."
)
# A message shows this many bytes on each side of one that cannot be decoded.
_SHOWN_BYTES = 12


def text_columns(file: io.BufferedReader, selection: Selection) -> Iterator[Arrays]:
    """Unless an encoding is named, the text must be UTF-8 or UTF-16. No other is guessed at."""
    encoding = selection.reading.encoding or json.detect_encoding(file.peek(4)[:4])
    try:
        text = io.TextIOWrapper(file, encoding=encoding)
    except LookupError:
        raise ValueError(
            f"{selection.source} cannot be read: unknown encoding {encoding!r}. {_ENCODING_HINT}"
        ) from None
    try:
        yield from _columns(text, selection)
    except UnicodeError as error:
        raise _decoding_error(error, selection) from None


def _columns(text: TextIO, selection: Selection) -> Iterator[Arrays]:
    source = selection.source
    head = [line.lstrip("\ufeff") for line in islice(text, HEAD_LINES)]
    rest = _next_block(text)
    start = "".join(head).lstrip()
    if not start:
        if rest.strip():
            raise ValueError(f"{source} has no header in its first {len(head)} lines")
        return
    if re.match(r"\[\s*\{", start):
        raise ValueError(f"{source} is one JSON array. Save it as JSON Lines: one object a line.")
    if start.startswith(_JSON_STARTS):
        yield from _json_columns(text, head=head, rest=rest, selection=selection)
    else:
        yield from _csv_columns(text, head=head, rest=rest, selection=selection)


def _csv_columns(
    text: TextIO, head: list[str], rest: str, selection: Selection
) -> Iterator[Arrays]:
    source = selection.source
    reading = selection.reading
    # A wrong encoding may decode with no error, and show only in a header that makes no sense.
    note = f"It was read as {reading.encoding}; is --encoding right? " if reading.encoding else ""
    header = csv_header(head, wanted=selection.wanted, source=source, note=note)
    selection.choose(top_level(header.fields), note=note)
    separator = header.separator
    reading.semicolons = separator == ";"
    stray_marks = StrayMarkCheck(source=source, separator=separator, n_fields=len(header.fields))
    header_line = "".join(head[header.start : header.end]).removesuffix("\n")

    lines_above = header.end
    block = "".join(head[header.end :]) + rest
    with _engine() as engine:
        while block:
            block += _lines_to_a_filled_one(block, text)
            block += _rest_of_row(block, text, separator)
            if len(header.fields) > 1:
                _check_no_header(block, header_line, source=source, lines_above=lines_above)
            try:
                block, table = _csv_in_either_style(
                    engine, block, further_lines=text, header=header, selection=selection
                )
            except duckdb.Error as error:
                raise _parsing_error(error, source=source, lines_above=lines_above) from None
            stray_marks.add_block(block, lines_above=lines_above, rows_read=len(table))
            if len(header.fields) == 1 and not reading.keeps_empty_rows:
                # DuckDB takes an empty line for a row if the file has a single column.
                table = table.drop_null()
            for batch in table.to_batches():
                yield batch.columns
            lines_above += block.count("\n")
            block = _next_block(text)
            report_progress()
    stray_marks.conclude()


def _json_columns(
    text: TextIO, head: list[str], rest: str, selection: Selection
) -> Iterator[Arrays]:
    source = selection.source
    offered, note = json_keys(head, rest=rest, wanted=selection.wanted, source=source)
    selection.choose(offered, note=note, compound=compound_keys(head))
    blank_line = _blank_line_pattern(separator="")

    lines_above = 0
    block = "".join(head) + rest
    with _engine() as engine:
        while block:
            try:
                table = _selected_json(engine, blank_line.sub("", block), selection)
            except duckdb.Error as error:
                raise _parsing_error(error, source=source, lines_above=lines_above) from None
            for batch in table.to_batches():
                yield batch.columns
            lines_above += block.count("\n")
            block = _next_block(text)
            report_progress()


def _next_block(text: TextIO) -> str:
    """A block ends at the end of a line."""
    return text.read(BLOCK_CHARACTERS) + text.readline()


def _blank_line_pattern(separator: str) -> re.Pattern[str]:
    """A line of nothing but spaces, separators, empty quotes, and DOS's end-of-file mark."""
    return re.compile(rf'^(?:[ \t\xa0\x1a{separator}]|"")+$', re.MULTILINE)


def _check_no_header(block: str, header_line: str, source: str, lines_above: int) -> None:
    # A plain search is much faster than a pattern, and nearly always settles the matter.
    if header_line not in block:
        return
    repeat = re.search(f"^\ufeff?{re.escape(header_line)}$", block, flags=re.MULTILINE)
    if repeat is not None:
        line = lines_above + block.count("\n", 0, repeat.start()) + 1
        raise repeated_header_error(source, place=f"line {line}")


def _lines_to_a_filled_one(block: str, lines: Iterator[str]) -> str:
    """The further lines that a block needs, so that only the last block ends in blank lines."""
    last_line = block[block.rfind("\n", 0, -1) + 1 :]
    if last_line.strip(_BLANKS):
        return ""
    further = []
    for line in lines:
        further.append(line)
        if line.strip(_BLANKS):
            break
    return "".join(further)


def _with_plain_blanks(block: str, header: CsvHeader, keeps_empty_rows: bool) -> str:
    """Blank lines are emptied and not removed, so that the others keep their numbers."""
    blank_line = _blank_line_pattern(header.separator)
    if not keeps_empty_rows:
        return blank_line.sub("", block)
    if len(header.fields) == 1:
        # Here an empty line is a row, except among those that end the file.
        filled = block.rstrip(_BLANKS)
        return blank_line.sub("", f"{filled}\n") if filled else ""
    empty_row = header.separator * (len(header.fields) - 1)
    return blank_line.sub(lambda line: empty_row if header.separator in line[0] else "", block)


def _rest_of_row(block: str, lines: Iterator[str], separator: str) -> str:
    """The further lines that a block needs, if it ends inside quotation marks."""
    if '"' not in block or not _ends_inside_quotes(block, separator):
        return ""
    further = []
    size = 0
    for line in lines:
        further.append(line)
        size += len(line)
        if size >= _LONGEST_VALUE:
            break
        # The mark in front stands for the one that is still open.
        if '"' in line and not _ends_inside_quotes(f'"{line}', separator):
            break
    return "".join(further)


def _ends_inside_quotes(rows: str, separator: str) -> bool:
    # This follows DuckDB, for which a quotation mark opens a value only at the start of a field,
    # or after one space there.
    ends = rf"{separator}\n"
    open_field = r' ?"([^"]|" *")*'
    quoted_field = rf'{open_field}" *'
    bare_field = rf'( |([^ "{ends}]| [^"{ends}])[^{ends}]*)?'
    whole_field = rf"({quoted_field}|{bare_field})[{ends}]"
    return bool(pc.match_substring_regex(rows, rf"^({whole_field})*{open_field}$").as_py())


@contextlib.contextmanager
def _engine() -> Iterator[duckdb.DuckDBPyConnection]:
    """DuckDB on one thread, with no folder in which it could leave a copy of the log."""
    with duckdb.connect(config={"threads": 1, "temp_directory": ""}) as engine:
        # In a notebook without widgets this is refused, and the bar is off already.
        with contextlib.suppress(duckdb.InvalidInputException):
            engine.execute("set enable_progress_bar = false")
        yield engine


def _csv_in_either_style(
    engine: duckdb.DuckDBPyConnection,
    block: str,
    further_lines: Iterator[str],
    header: CsvHeader,
    selection: Selection,
) -> tuple[str, pa.Table]:
    """The block as it was parsed, and its table.

    Spark escapes a quotation mark with a backslash, and not by doubling it. A standard value may
    end in a backslash too, so Spark's style is tried only on a block that is not standard CSV.
    """
    keeps_empty_rows = selection.reading.keeps_empty_rows
    kept = _with_plain_blanks(block, header, keeps_empty_rows=keeps_empty_rows)
    try:
        return kept, _csv(engine, kept, header, selection.to_read)
    except duckdb.Error:
        if '\\"' not in block:
            raise
        block = _with_doubled_quotes(block)
        block += _rest_of_row(block, map(_with_doubled_quotes, further_lines), header.separator)
        kept = _with_plain_blanks(block, header, keeps_empty_rows=keeps_empty_rows)
        with contextlib.suppress(duckdb.Error):
            return kept, _csv(engine, kept, header, selection.to_read)
        raise


def _with_doubled_quotes(rows: str) -> str:
    """Before a quotation mark, two backslashes stand for one, and an odd one escapes the mark."""

    def unescaped(backslashes_and_mark: re.Match[str]) -> str:
        n_pairs, n_odd = divmod(len(backslashes_and_mark[0]) - 1, 2)
        marks = '""' if n_odd else '"'
        return "\\" * n_pairs + marks

    return re.sub(r'(?<!\\)\\++"', unescaped, rows)


def _csv(
    engine: duckdb.DuckDBPyConnection, block: str, header: CsvHeader, paths: list[ColumnPath]
) -> pa.Table:
    """Parse a block of CSV, and keep the columns at these paths."""
    # DuckDB gives the start of a file a meaning of its own, so a line to skip stands there.
    data = f"\n{block}".encode()
    # A header's own names may be empty or repeated, so the columns are named by position.
    names = [f"c{position}" for position in range(len(header.fields))]
    longest_line = len(data) + _SPARE_BYTES
    rows = engine.read_csv(
        io.BytesIO(data),
        columns=dict.fromkeys(names, "VARCHAR"),
        sep=header.separator,
        skiprows=1,
        header=False,
        auto_detect=False,
        quotechar='"',
        escapechar='"',
        strict_mode=True,
        max_line_size=longest_line,
        buffer_size=longest_line + _SPARE_BYTES,
    )
    chosen = [names[header.fields.index(field)] for (field,) in paths]
    return rows.project(", ".join(chosen)).to_arrow_table()


def _selected_json(engine: duckdb.DuckDBPyConnection, block: str, selection: Selection) -> pa.Table:
    """DuckDB refuses a key that occurs twice, which is right only for one that was named."""
    try:
        return _json(engine, block, selection.to_read)
    except duckdb.Error:
        if not selection.also_chosen:
            raise
    named = [path for path in selection.to_read if path in selection.chosen.values()]
    if named:
        # This raises again if the fault lies in a named key, or in the JSON itself.
        _json(engine, block, named)
    lines = engine.from_arrow(pa.table({"line": [line for line in block.split("\n") if line]}))
    line = duckdb.ColumnExpression("line")
    values = [_nested_value(line, list(path)) for path in selection.to_read]
    return lines.select(*values).to_arrow_table()


def _json(engine: duckdb.DuckDBPyConnection, block: str, paths: list[ColumnPath]) -> pa.Table:
    """Parse a block of JSON Lines, and keep the values at these paths."""
    data = block.encode()
    columns = {path[0]: "VARCHAR" for path in paths}
    rows = engine.read_json(
        io.BytesIO(data),
        columns=columns,
        format="newline_delimited",
        records="true",
        maximum_object_size=len(data) + _SPARE_BYTES,
    )
    chosen = []
    for name, *inner_keys in paths:
        # A key may hold any character, so its column is named by its number, which starts at 1.
        number = list(columns).index(name) + 1
        cell = duckdb.SQLExpression(f"#{number}")
        if inner_keys:
            cell = _nested_value(cell, inner_keys)
        chosen.append(cell)
    return rows.select(*chosen).to_arrow_table()


def _nested_value(cell: duckdb.Expression, keys: list[str]) -> duckdb.Expression:
    # In a JSON Pointer, a slash comes before each key, and a key's own ~ and / are escaped.
    escaped = [key.replace("~", "~0").replace("/", "~1") for key in keys]
    pointer = duckdb.ConstantExpression("/" + "/".join(escaped))
    value = duckdb.FunctionExpression("json_extract_string", cell, pointer)
    # In some rows the column may hold plain text, and no object.
    is_json = duckdb.FunctionExpression("json_valid", cell)
    return duckdb.CaseExpression(is_json, value)


def _decoding_error(error: UnicodeError, selection: Selection) -> ValueError:
    expected = selection.reading.encoding or "UTF-8 or UTF-16"
    message = f"{selection.source} is not {expected} text"
    if isinstance(error, UnicodeDecodeError):
        # Text is decoded many lines at a time, so the line is not known, but its bytes are.
        first = max(error.start - _SHOWN_BYTES, 0)
        nearby = error.object[first : error.end + _SHOWN_BYTES]
        message += f": it holds {nearby!r}"
    return ValueError(f"{message}. {_ENCODING_HINT}")


def _parsing_error(error: duckdb.Error, source: str, lines_above: int) -> ValueError:
    """DuckDB counts lines from the start of a block, which has ``lines_above`` it in the file."""
    message = re.sub(r' in file "[^"]*"', "", str(error))
    cause = _csv_cause(message, lines_above)
    if cause is None:
        cause = _other_cause(message, lines_above)
    return ValueError(f"{source} cannot be read: {cause}")


def _csv_cause(message: str, lines_above: int) -> str | None:
    """The usual faults of a CSV file in plain words, or None for any other."""
    place = re.search(r"CSV Error on Line: (\d+)", message)
    if place is None:
        return None
    # DuckDB also counts the line that was put in front of the block.
    line = lines_above + int(place[1]) - 1
    widths = re.search(r"Columns: (\d+) Found: (\d+)", message)
    if widths is not None:
        expected, found = map(int, widths.groups())
        comparison = "more" if found > expected else "fewer"
        return (
            f"line {line} has {comparison} fields than the header's {expected}. Is the line "
            "cut short, or is there a separator in a value that lacks quotes?"
        )
    if "unterminated quote" in message:
        return (
            f"line {line} has a quotation mark that is not closed at the end of its field, "
            "or a value that runs over many lines and more than 16 MB."
        )
    return None


def _other_cause(message: str, lines_above: int) -> str:
    def line_in_file(line_in_block: re.Match[str]) -> str:
        return str(lines_above + int(line_in_block[0]))

    message = re.sub(r"(?<=in line )\d+", line_in_file, message, count=1)
    malformed = re.search(r"Malformed JSON.* in line (\d+)", message)
    if malformed is not None:
        return f"the JSON is malformed at or just before line {malformed[1]}."
    first_line = message.partition("\n")[0]
    return first_line.removeprefix("Invalid Input Error: ")
