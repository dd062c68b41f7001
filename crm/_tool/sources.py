"""Read the wanted columns of files or frames, a batch at a time."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from crm._objects.progress import report_progress
from crm._tool import paths, typed
from crm._tool.batches import Batch, Reading, Selection
from crm._tool.engines import pa
from crm._tool.text import text_columns

BATCH_ROWS = 2**17

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = EOFError, LookupError, OSError, UnicodeError, lzma.LZMAError, zlib.error


def library(table: Any) -> str:
    """The library whose DataFrame this is, if it is one."""
    frames = [kind for kind in type(table).__mro__ if kind.__name__ in ("DataFrame", "LazyFrame")]
    return frames[-1].__module__.partition(".")[0] if frames else ""


def batches(
    table: Any, wanted: Sequence[str], reading: Reading, rows: int = BATCH_ROWS
) -> Iterator[Batch]:
    total, selections = 0, []
    for selection, pieces in _sources(table, list(wanted), reading, rows):
        start, reading.semicolons = 0, False
        selections.append(selection)
        report_progress(f"reading {selection.source}")
        try:
            for arrays in pieces:
                if size := len(arrays[0]):
                    columns = selection.named([typed.plain(array) for array in arrays])
                    yield Batch(selection.source, start, columns, reading.semicolons)
                start, total = start + size, total + size
                report_progress(f"read {total:,} rows")
        except (*_DAMAGE, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or error
            raise ValueError(f"{selection.source} cannot be read: {cause}") from None
    # Spark writes an empty file for a part with no rows, so one is no fault among others.
    if not any(selection.needed for selection in selections):
        raise ValueError(f"{selections[0].source} is empty")


def _sources(
    table: Any, wanted: list[str], reading: Reading, rows: int
) -> Iterator[tuple[Selection, Iterator[list[pa.Array]]]]:
    selection = Selection(reading.title, wanted, reading)
    if library(table) == "pandas":
        yield selection, typed.pandas_columns(table, selection, rows)
    elif library(table) == "polars":
        yield selection, _regrouped(typed.polars_columns(table, selection, rows), rows)
    elif isinstance(table, pa.Table | pa.RecordBatch):
        yield selection, _regrouped(typed.arrow_columns(pa.table(table), selection), rows)
    else:
        for path in paths.files(table, reading.warnings):
            source = "standard input" if paths.is_piped(path) else str(path)
            selection = Selection(source, wanted, reading, paths.folder_columns(path))
            yield selection, _regrouped(_file_columns(path, selection, rows), rows)


def _file_columns(path: Path, selection: Selection, rows: int) -> Iterator[list[pa.Array]]:
    with open(0, "rb", closefd=False) if paths.is_piped(path) else path.open("rb") as file:
        unpackers = [unpack for start, unpack in _UNPACKERS.items() if re.match(start, file.peek())]
        stream = unpackers[0](file) if unpackers else file
        magic = stream.peek(4)[:4]
        if magic == b"PAR1":
            # Parquet is read from its end, which a pipe reaches only once.
            whole = file if stream is file and file.seekable() else pa.BufferReader(stream.read())
            yield from typed.parquet_columns(whole, selection, rows)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(
                f"{selection.source} is a workbook, such as Excel's .xlsx, or a zip archive. "
                "Save the table as CSV."
            )
        else:
            yield from text_columns(stream, selection)


def _regrouped(pieces: Iterator[list[pa.Array]], rows: int) -> Iterator[list[pa.Array]]:
    """Batches of equal size, so that no answer depends on how a table happens to be stored."""
    held: list[list[pa.Array]] = []
    size = 0
    for arrays in pieces:
        while size + len(arrays[0]) >= rows:
            yield _joined([*held, [array[: rows - size] for array in arrays]])
            arrays, held, size = [array[rows - size :] for array in arrays], [], 0
        if len(arrays[0]):
            held, size = [*held, arrays], size + len(arrays[0])
    if held:
        yield _joined(held)


def _joined(pieces: list[list[pa.Array]]) -> list[pa.Array]:
    return [pa.concat_arrays(p) for p in zip(*pieces, strict=True)] if pieces[1:] else pieces[0]
