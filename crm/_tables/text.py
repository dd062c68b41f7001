"""CSV, TSV and JSON Lines: find the header, and let DuckDB read a tidy copy, all as text."""

import codecs
import contextlib
import gzip
import io
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from crm._progress import report_progress
from crm._tables import layout
from crm._tables.engines import duckdb, pa
from crm._tables.names import key, positions

Stream: TypeAlias = io.BufferedReader | gzip.GzipFile

_HEAD_LINES = 100
_CSV = """from read_csv($path, columns = $columns, delim = $separator, skip = $skip,
    header = false, auto_detect = false, quote = '"', escape = '"', strict_mode = true,
    buffer_size = 33554432, max_line_size = 16777216)"""
_JSON = "from read_json($path, columns = $columns, format = 'newline_delimited')"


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

    def locate(self, wanted: Sequence[str], found: Sequence[object], source: str) -> dict[str, int]:
        """The position of each wanted column among those that were found."""
        absent = {name for name in self.optional if key(name) not in map(key, found)}
        return {
            name: positions([name], found, source, self.hints.get(name, ""))[0]
            for name in wanted
            if name not in absent
        }


def _decoded(file: Stream, encoding: str | None) -> io.TextIOWrapper:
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


def text_columns(
    file: Stream, source: str, wanted: Sequence[str], rows: int, reading: Reading
) -> Iterator[dict[str, pa.Array]]:
    """The wanted columns of a binary stream, as Arrow arrays of up to ``rows`` rows."""
    text = _decoded(file, reading.encoding)
    head = [line.lstrip("\ufeff") for line in islice(text, _HEAD_LINES)]
    start = "".join(head).lstrip()
    if not start:
        raise ValueError(f"{source} is empty")
    if re.match(r"\[\s*\{", start):
        raise ValueError(f"{source} is one JSON array. Save it as JSON Lines: one object a line.")
    options: dict[str, Any]
    if start.startswith(("{", "//", "```json")):
        found = layout.json_keys(head, source)
        names = {name: found[i] for name, i in reading.locate(wanted, found, source).items()}
        query, options, separator = _JSON, {"columns": dict.fromkeys(names.values(), "VARCHAR")}, ""
    else:
        skip, separator, found = layout.header(head, wanted, source)
        names = {name: f"c{i}" for name, i in reading.locate(wanted, found, source).items()}
        # Blank lines in place of the title and header keep DuckDB's line numbers true.
        head[:skip] = ["\n"] * skip
        columns = {f"c{i}": "VARCHAR" for i in range(len(found))}
        query, options = _CSV, {"columns": columns, "separator": separator, "skip": skip}
    reading.semicolons = separator == ";"
    blank = re.compile(rf'^(?:[ \t\xa0\x1a{separator}]|"")+$', re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        copy, block, total = Path(folder) / "table", "".join(head), 0
        with copy.open("w", encoding="utf-8", newline="\n") as tidy:
            while block:
                kept, blanks = blank.subn("", block)
                if separator and blanks:
                    reading.empty_rows += sum(separator in line for line in blank.findall(block))
                tidy.write(kept)
                block = text.read(2**22) + text.readline()
                report_progress()
        with duckdb.connect(config={"threads": 2, "temp_directory": folder}) as engine:
            # In a notebook without widgets this is refused, and the bar is off already.
            with contextlib.suppress(duckdb.InvalidInputException):
                engine.execute("set enable_progress_bar = false")
            try:
                relation = engine.sql(query, params=options | {"path": str(copy)})
                for batch in relation.to_arrow_reader(rows):
                    total += len(batch)
                    yield {name: batch[column] for name, column in names.items()}
            except (duckdb.Error, OSError) as error:
                raise ValueError(f"{source} cannot be read: {_plainly(error, copy)}") from None
        if separator:
            reading.warnings += layout.check_row_counts(copy, source, separator, len(found), total)


def _plainly(error: Exception, copy: Path) -> str:
    message = str(error).replace(f'"{copy}"', "")
    line = re.search(r"Line: (\d+)", message)
    if line and (sizes := re.search(r"Columns: (\d+) Found: (\d+)", message)):
        comparison = "more" if int(sizes[2]) > int(sizes[1]) else "fewer"
        return (
            f"line {line[1]} has {comparison} fields than the header's {sizes[1]}. Is the line "
            "cut short, or is there a separator in a value that lacks quotes?"
        )
    if line and "quote" in message.partition("Possible fixes")[0]:
        return f"line {line[1]} has a quotation mark that is not closed at the end of its field."
    if line := re.search(r"Malformed JSON.* in line (\d+)", message):
        return f"the JSON is malformed at or just before line {line[1]}."
    return message.partition("\n")[0].removeprefix("Invalid Input Error: ")
