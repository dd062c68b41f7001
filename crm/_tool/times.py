"""Read a column of times or sequence numbers, to put the rows in order or to measure them."""

import contextlib
import re
from collections.abc import Mapping
from itertools import product
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.engines import duckdb, pa, pc
from crm._validation import Bools, Floats, Indices

# These SQL expressions read a cell, and give null if they cannot. DuckDB would take BST for
# Bangladesh's time, so the first lets a zone's name through only if it is like Europe/London.
_ISO_SHAPE = r"\d{4}[-/][-/\d\sT:.]+( [A-Za-z]+/[-+/\w]+)?"
_ISO_SQL = f"if(regexp_full_match(cell, '{_ISO_SHAPE}'), try_cast(cell as timestamptz), null)"
# Here all punctuation but a colon becomes one space, so that few formats are needed. The mark
# before a fraction of a second is first set apart, so that no other number is taken for one.
_MARKED_FRACTION_SQL = r"regexp_replace(cell, '(:\d\d)[.,](\d)', '\1_\2')"
_SPACED_SQL = rf"regexp_replace({_MARKED_FRACTION_SQL}, '[-./,\s]+', ' ', 'g')"
_FORMATS_SQL = f"try_strptime({_SPACED_SQL}, $formats)::timestamptz"
# The key says which part of a date comes first.
_DATE_FORMATS = {"day": "%d %m %Y", "month": "%m %d %Y", "year": "%Y %m %d"}
_NAMED_MONTH_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S_%n", " %I:%M %p", " %I:%M:%S %p")

_UP_TO_ZONE = r"[^:]*\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_ZONE_NAME = r"[A-Za-z]{3,5}"
_OFFSET = r"(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
# Beside an offset, a name such as the one in -0500 EST adds nothing.
_WITH_OFFSET = rf"^(?P<local>{_UP_TO_ZONE}) ?(?i:Z|UTC|GMT)? ?(?:{_OFFSET}(?: {_ZONE_NAME})?)?$"
_WITH_ZONE_NAME = rf"^({_UP_TO_ZONE}) ({_ZONE_NAME})$"

_SAMPLE_CELLS = 100
_MICROSECONDS_PER_SECOND = 1e6
_SECONDS_PER_UNIT = {"hours": 3600, "minutes": 60}
_HINT = "Write times like 2026-03-01 14:30:00, or give sequence numbers."


def read_times(read: list[Batch], column: str) -> Floats:
    """Numbers that rise with time. A date such as 01/02/2026 is read if its order is beyond doubt.

    Rounding may make two close times equal, which is safe because no cut falls between those.
    """
    parts = [_complete_readings(batch, column) for batch in read]
    shared = [way for way in parts[0] if all(way in part for part in parts)]
    if not shared:
        _refuse(read, column)
    for way in ("iso", "number"):
        if way in shared:
            return np.concatenate([part[way] for part in parts])

    # Only the order of the rows matters, so two readings agree if they rank the rows alike.
    ranks = {way: _ranks(np.concatenate([part[way] for part in parts])) for way in shared}
    first = _check_agreement(ranks, text=_text(read, column), column=column, at_stake="the order")
    return ranks[first].astype(float)


def readings(batch: Batch, column: str) -> dict[str, Floats]:
    """Values that rise with time, for each way of reading the column that fits all of its cells.

    The ways are "number", "iso", and "day", "month" or "year" first, which give microseconds since
    1970. ISO 8601 fits those three too, so a way fits a table if it fits each of its batches.
    """
    found = _complete_readings(batch, column)
    if not found:
        _refuse([batch], column)
    return found


def without_zone_names(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, pattern=_WITH_ZONE_NAME, replacement=r"\1")


def zone_hint(cell: object) -> str:
    """What to say of a cell that was not read, if its zone may be the cause."""
    named = re.match(_WITH_ZONE_NAME, str(cell).strip())
    if named is None or named[2].upper() in ("UTC", "GMT"):
        return ""
    return (
        f"A short name such as {named[2]} may stand for several time zones, so write an offset "
        "such as +01:00, or use UTC. "
    )


def seconds(array: pa.Array, column: str, first: str | None) -> Floats:
    """Seconds since 1970, or NaN. With no ``first``, only ISO 8601 and typed times are read."""
    return _microseconds(cells.text(array, column), first) / _MICROSECONDS_PER_SECOND


def what_comes_first(array: pa.Array, column: str) -> str:
    """Whichever of "day", "month" and "year" lets :func:`seconds` read the most cells."""
    text = cells.text(array, column)
    dates = _date_readings(text)
    n_read = {first: np.isfinite(times).sum() for first, times in dates.items()}
    most = max(n_read.values())
    best = {first: times for first, times in dates.items() if n_read[first] == most}
    return _check_agreement(best, text=text, column=column, at_stake="the date")


def _complete_readings(batch: Batch, column: str) -> dict[str, Floats]:
    array = batch.columns[column]
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return _iso_readings(_typed_microseconds(array))
    if cells.is_numeric(array.type):
        return _number_readings(batch, column)
    text = cells.text(array, column)
    # No number looks like this, and so most times skip the attempt to read them as numbers.
    if cells.matches(text[:1], r"^\d{4}[-/]").all():
        found = _iso_readings(_microseconds(text, first=None))
    else:
        found = _number_readings(batch, column)
    if found:
        return found
    # Parsing is slowest where it fails, so a sample first rules out the orders that it can.
    sample = text[:: 1 + len(text) // _SAMPLE_CELLS]
    orders = [first for first, times in _date_readings(sample).items() if _is_complete(times)]
    dates = {first: _microseconds(text, first) for first in orders}
    return {first: times for first, times in dates.items() if _is_complete(times)}


def _iso_readings(times: Floats) -> dict[str, Floats]:
    if not _is_complete(times):
        return {}
    return dict.fromkeys(["iso", *_DATE_FORMATS], times)


def _number_readings(batch: Batch, column: str) -> dict[str, Floats]:
    faults = Faults()
    numbers = _sequence_numbers([batch], column, faults)
    return {} if faults.found else {"number": numbers}


def _is_complete(times: Floats) -> bool:
    return bool(np.isfinite(times).all())


def _refuse(read: list[Batch], column: str) -> NoReturn:
    """The message is about times or about numbers, whichever leaves fewer cells unread."""
    faults = Faults()
    numbers = _sequence_numbers(read, column, faults)
    dates = _date_readings(_text(read, column))
    unread = min(map(np.isnan, dates.values()), key=np.count_nonzero)
    if unread.sum() <= np.isnan(numbers).sum():
        faults = _time_faults(read, column, unread)
    faults.raise_if_any()
    raise ValueError(f"column {column!r} must hold times in one spelling. {_HINT}")


def _text(read: list[Batch], column: str) -> pa.Array:
    return pa.concat_arrays([cells.text(batch.columns[column], column) for batch in read])


def _sequence_numbers(read: list[Batch], column: str, faults: Faults) -> Floats:
    hints = {column: f" {_HINT}"}
    parts = [cells.numbers(batch, hints=hints, faults=faults)[column] for batch in read]
    return np.concatenate(parts)


def _time_faults(read: list[Batch], column: str, unread: Bools) -> Faults:
    faults = Faults()
    start = 0
    for batch in read:
        bad = unread[start : start + len(batch)]
        hint = zone_hint(batch.columns[column][int(bad.argmax())].as_py()) + _HINT
        faults.note(batch, column, bad=bad, rule="hold times in one spelling", hint=hint)
        start += len(batch)
    return faults


def _ranks(times: Floats) -> Indices:
    """Equal times have equal ranks."""
    _, ranks = np.unique(times, return_inverse=True)
    return ranks


def _check_agreement(
    readings: Mapping[str, NDArray[Any]], text: pa.Array, column: str, at_stake: str
) -> str:
    """The key of the first reading. It is an error if another reading differs from that one."""
    first, *others = readings
    # NaN differs even from itself, so a cell that is not read counts as zero.
    reference = np.nan_to_num(readings[first])
    for other in others:
        differs = np.nan_to_num(readings[other]) != reference
        if differs.any():
            cell = text[int(differs.argmax())].as_py()
            parts = " or the ".join(readings)
            raise ValueError(
                f"column {column!r} is ambiguous: in {cell!r} the {parts} may come first, and "
                f"that changes {at_stake}. {_HINT}"
            )
    return first


def _date_readings(text: pa.Array) -> dict[str, Floats]:
    """The times if the day comes first, if the month does, and if the year does."""
    return {first: _microseconds(text, first) for first in _DATE_FORMATS}


def _typed_microseconds(array: pa.Array) -> Floats:
    """A time with no zone counts as UTC."""
    ticks = array.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return np.asarray(ticks.to_numpy(zero_copy_only=False), dtype=float)


def _microseconds(text: pa.Array, first: str | None) -> Floats:
    """Microseconds or NaN, from ISO 8601 and from dates in this order or with a named month."""
    # Arrow is fast, but reads only strict ISO 8601, with an offset in every cell or in none.
    for kind in (pa.timestamp("us"), pa.timestamp("us", tz="UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            # Failing is slow, so the first cell is tried alone.
            text[:1].cast(kind)
            return _typed_microseconds(text.cast(kind))
    coded = pc.dictionary_encode(text)
    local, offsets = _split_offsets(coded.dictionary)
    distinct_times = _parsed_microseconds(local, first) - offsets * _MICROSECONDS_PER_SECOND
    indices: Indices = coded.indices.to_numpy()
    return distinct_times[indices]


def _split_offsets(text: pa.Array) -> tuple[pa.Array, Floats]:
    """Each cell without its offset from UTC, and that offset in seconds."""
    parts = pc.extract_regex(text, _WITH_OFFSET)
    offsets = np.zeros(len(text))
    for unit, seconds_per_unit in _SECONDS_PER_UNIT.items():
        digits = pc.utf8_lpad(pc.struct_field(parts, unit).fill_null(""), width=1, padding="0")
        offsets += digits.cast(pa.float64()).to_numpy() * seconds_per_unit
    is_behind = np.asarray(pc.equal(pc.struct_field(parts, "sign").fill_null(""), "-"))
    local = pc.coalesce(pc.struct_field(parts, "local"), text)
    return local, np.where(is_behind, -offsets, offsets)


def _parsed_microseconds(text: pa.Array, first: str | None) -> Floats:
    if first:
        time_sql = f"coalesce({_ISO_SQL}, {_FORMATS_SQL})"
        dates = (_DATE_FORMATS[first], *_NAMED_MONTH_FORMATS)
        parameters = {"formats": [date + clock for date, clock in product(dates, _CLOCK_FORMATS)]}
    else:
        time_sql = _ISO_SQL
        parameters = {}
    query = f"select coalesce(epoch_us({time_sql})::double, 'nan') as time from cells"
    with duckdb.connect() as engine:
        engine.execute("set timezone = 'UTC'")
        engine.register("cells", pa.table({"cell": text}))
        result = engine.execute(query, parameters).fetchnumpy()
    return np.asarray(result["time"])
