"""Read the wanted columns of files or frames, a batch at a time."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crm._progress import report_progress
from crm._tables.engines import pa, parquet
from crm._tables.paths import files
from crm._tables.text import Reading, Stream, text_columns

BATCH_ROWS = 2**17


@dataclass(frozen=True)
class Batch:
    """Arrow arrays, under the names that were asked for, from row ``start`` of a source."""

    source: str
    start: int
    columns: dict[str, pa.Array]
    semicolons: bool

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def library(table: Any) -> str:
    """The library whose DataFrame this is, if it is one."""
    frames = [kind for kind in type(table).__mro__ if kind.__name__ == "DataFrame"]
    return frames[-1].__module__.partition(".")[0] if frames else ""


def batches(
    table: Any, wanted: Sequence[str], reading: Reading, rows: int = BATCH_ROWS
) -> Iterator[Batch]:
    wanted, total = list(dict.fromkeys(wanted)), 0
    sources: list[tuple[str, Iterator[dict[str, pa.Array]]]]
    if library(table) in ("pandas", "polars"):
        sources = [(reading.title, _frame_columns(table, wanted, rows, reading))]
    else:
        paths = files(table, reading.warnings)
        sources = [(str(path), _file_columns(path, wanted, rows, reading)) for path in paths]
    for source, pieces in sources:
        start, reading.semicolons = 0, False
        report_progress(f"reading {source}")
        for arrays in pieces:
            if size := len(next(iter(arrays.values()))):
                columns = {name: _in_one_unit(array) for name, array in arrays.items()}
                yield Batch(source, start, columns, reading.semicolons)
            start, total = start + size, total + size
            report_progress(f"read {total:,} rows")


def _in_one_unit(array: pa.Array) -> pa.Array:
    """Times mean the same however they were stored. Durations become seconds."""
    if pa.types.is_duration(array.type):
        return pa.array(array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False)
    return array


def _file_columns(
    path: Path, wanted: list[str], rows: int, reading: Reading
) -> Iterator[dict[str, pa.Array]]:
    try:
        with path.open("rb") as file:
            magic = file.peek(4)[:4]
            if magic == b"PAR1":
                yield from _parquet_columns(file, str(path), wanted, rows, reading)
            elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise ValueError(f"{path} is a workbook or a zip archive. Save the table as CSV.")
            else:
                stream = gzip.open(file) if magic[:2] == b"\x1f\x8b" else file
                yield from text_columns(stream, str(path), wanted, rows, reading)
    except (EOFError, LookupError, OSError, UnicodeError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"{path} cannot be read: {cause}") from None


def _parquet_columns(
    file: Stream, source: str, wanted: list[str], rows: int, reading: Reading
) -> Iterator[dict[str, pa.Array]]:
    reader = parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    found = reader.schema_arrow.names
    names = {name: found[i] for name, i in reading.locate(wanted, found, source).items()}
    for batch in reader.iter_batches(
        rows, columns=list(dict.fromkeys(names.values())), use_threads=False
    ):
        yield {name: batch[column] for name, column in names.items()}


def _frame_columns(
    frame: Any, wanted: list[str], rows: int, reading: Reading
) -> Iterator[dict[str, pa.Array]]:
    chosen = reading.locate(wanted, list(frame.columns), reading.title).items()
    for start in range(0, len(frame), rows):
        if library(frame) == "polars":
            yield {c: frame.to_series(i).slice(start, rows).rechunk().to_arrow() for c, i in chosen}
        else:
            yield {c: _from_pandas(frame.iloc[start : start + rows, i]) for c, i in chosen}


def _from_pandas(series: Any) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = None
    if array is None or "extension<" in str(array.type):
        # Mixed types, intervals and the like are read as their text, as they would be from a file.
        array = pa.array(series.astype(object).map(str, na_action="ignore"), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
