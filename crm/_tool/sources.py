"""Read the wanted columns of any table, a batch at a time.

Reading starts here. ``paths`` finds the files, ``text``, ``workbooks`` and ``typed`` read one
source each, and ``cells`` then turns the arrays of a batch into numbers and labels.
"""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from crm._objects.progress import report_progress
from crm._tool import paths, typed
from crm._tool.batches import Batch, Reading
from crm._tool.engines import pa
from crm._tool.names import listing
from crm._tool.selection import Arrays, Selection
from crm._tool.text import text_columns
from crm._tool.workbooks import workbook_columns

BATCH_ROWS = 2**17

_STANDARD_INPUT = 0
# A file's first bytes show its format, whatever its name is.
_PARQUET_START = b"PAR1"
_ZIP_START = b"PK\x03\x04"
# An .xlsx workbook is a zip archive that has this member.
_WORKBOOK_MEMBER = "xl/workbook.xml"
_UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an .xls workbook, or a workbook with a password",
    rb"(?s)PK\x03\x04.{26}mimetype": "an OpenDocument file, such as .ods",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": "a Stata file",
}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
# The libraries raise these for a file that is damaged or cannot be opened.
_READ_ERRORS = (
    EOFError,
    LookupError,
    OSError,
    UnicodeError,
    lzma.LZMAError,
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)


def batches(
    table: Any, wanted: Sequence[str], reading: Reading, rows: int = BATCH_ROWS
) -> Iterator[Batch]:
    """The wanted columns of a frame or of files, in batches of at most so many ``rows``."""
    total = 0
    selections = []
    for selection, pieces in _sources(table, wanted=list(wanted), reading=reading, rows=rows):
        selections.append(selection)
        report_progress(f"reading {selection.source}")
        for batch in _source_batches(selection, pieces):
            yield batch
            total += len(batch)
            report_progress(f"read {total:,} rows")
    # Spark writes an empty file for a part with no rows, so one is no fault among others.
    if not any(selection.to_read for selection in selections):
        raise ValueError(f"{selections[0].source} is empty")


def library(table: Any) -> str:
    """The library whose DataFrame this is, if it is one."""
    # A subclass may come from anywhere, so the search starts at the base classes.
    for ancestor in reversed(type(table).__mro__):
        if ancestor.__name__ in ("DataFrame", "LazyFrame"):
            return ancestor.__module__.partition(".")[0]
    return ""


def _sources(
    table: Any, wanted: list[str], reading: Reading, rows: int
) -> Iterator[tuple[Selection, Iterator[Arrays]]]:
    """The frame or each of the files, with a reader of its rows that has not started yet."""
    selection = Selection(source=reading.title, wanted=wanted, reading=reading)
    if library(table) == "pandas":
        yield selection, typed.pandas_columns(table, selection, rows)
    elif library(table) == "polars":
        pieces = typed.polars_columns(table, selection, rows)
        yield selection, _regrouped(pieces, rows)
    elif isinstance(table, pa.Table | pa.RecordBatch):
        pieces = typed.arrow_columns(pa.table(table), selection)
        yield selection, _regrouped(pieces, rows)
    else:
        files = paths.files(table)
        copies = paths.copies(files)
        for path in files:
            selection = Selection(
                source="standard input" if paths.is_piped(path) else str(path),
                wanted=wanted,
                reading=reading,
                folder_columns=paths.folder_columns(path),
            )
            pieces = _file_columns(path, selection, rows)
            if path in copies:
                pieces = _refusing_rows(pieces, path=path, copy=copies[path])
            yield selection, _regrouped(pieces, rows)


def _source_batches(selection: Selection, pieces: Iterator[Arrays]) -> Iterator[Batch]:
    # The reader of a CSV file sets this again when it has seen the header.
    selection.reading.semicolons = False
    start = 0
    try:
        for arrays in pieces:
            size = len(arrays[0])
            plain_arrays = [typed.plain(array) for array in arrays]
            yield Batch(
                source=selection.source,
                start=start,
                columns=selection.by_name(plain_arrays),
                semicolons=selection.reading.semicolons,
            )
            start += size
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"{selection.source} cannot be read: {cause}") from None


def _refusing_rows(pieces: Iterator[Arrays], path: Path, copy: Path) -> Iterator[Arrays]:
    """Parts with no rows are often identical, and do no harm."""
    for arrays in pieces:
        if len(arrays[0]) > 0:
            raise ValueError(
                f"{path} and {copy} have the same content, so their rows would count twice. "
                "Leave one of them out."
            )
        yield arrays


def _file_columns(path: Path, selection: Selection, rows: int) -> Iterator[Arrays]:
    with _opened(path) as file, contextlib.ExitStack() as open_members:
        stream = _decompressed(file)
        _check_format(stream, selection.source)
        if stream.peek().startswith(_ZIP_START):
            stream = _seekable(stream, file)
            archive = zipfile.ZipFile(stream)
            if _WORKBOOK_MEMBER in archive.namelist():
                yield from workbook_columns(stream, selection)
                return
            stream = open_members.enter_context(_only_member(archive, selection.source))
            _check_format(stream, selection.source)
        if stream.peek().startswith(_PARQUET_START):
            yield from typed.parquet_columns(_seekable(stream, file), selection, rows)
        elif stream.peek().startswith(_ZIP_START):
            yield from workbook_columns(_seekable(stream, file), selection)
        else:
            yield from text_columns(stream, selection)


def _check_format(stream: Any, source: str) -> None:
    for start_pattern, what in _UNREAD_FORMATS.items():
        if re.match(start_pattern, stream.peek()):
            raise ValueError(f"{source} is {what}. Save the table as CSV or .xlsx.")


def _seekable(stream: Any, file: io.BufferedReader) -> Any:
    """Parquet and zip archives are read from their end, which a pipe reaches only once."""
    if stream is file and file.seekable():
        return file
    return io.BytesIO(stream.read())


def _only_member(archive: zipfile.ZipFile, source: str) -> Any:
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    # macOS adds a hidden file for each that it packs.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise ValueError(
            f"{source} is a zip archive of {len(names)} files ({listing(names, most=5)}), and not "
            "of one table. Unpack it, and name the files that you want."
        )
    try:
        member: Any = archive.open(names[0])
    except RuntimeError as error:
        # The member has a password, or is compressed in a way that Python lacks.
        raise ValueError(f"{source} cannot be read: {error}. Unpack it first.") from None
    return io.BufferedReader(member)


def _opened(path: Path) -> io.BufferedReader:
    if paths.is_piped(path):
        return open(_STANDARD_INPUT, "rb", closefd=False)
    return path.open("rb")


def _decompressed(file: io.BufferedReader) -> Any:
    """A stream of the file's content, which is the file itself if it is not compressed."""
    for start_pattern, decompressor in _DECOMPRESSORS.items():
        if re.match(start_pattern, file.peek()):
            return io.BufferedReader(decompressor(file))
    return file


def _regrouped(pieces: Iterator[Arrays], rows: int) -> Iterator[Arrays]:
    """Batches of equal size, so that no answer depends on how a table happens to be stored."""
    held: list[Arrays] = []
    lacking = rows
    for arrays in pieces:
        while len(arrays[0]) >= lacking:
            held.append([array[:lacking] for array in arrays])
            yield _concatenated(held)
            arrays = [array[lacking:] for array in arrays]
            held = []
            lacking = rows
        if len(arrays[0]) > 0:
            held.append(arrays)
            lacking -= len(arrays[0])
    if held:
        yield _concatenated(held)


def _concatenated(pieces: list[Arrays]) -> Arrays:
    # Concatenation copies, which a single piece does not need.
    if len(pieces) == 1:
        return pieces[0]
    return [pa.concat_arrays(column) for column in zip(*pieces, strict=True)]
