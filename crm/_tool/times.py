"""Read a column of times or sequence numbers, to put the rows in order or to measure them."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.engines import duckdb, pa
from crm._validation import Bools, Floats, Indices

# These SQL expressions read a cell, and give null if they cannot. In the second, all punctuation
# but a colon becomes one space, so that few formats are needed.
_ISO_SQL = r"if(regexp_matches(cell, '^\d{4}[-/]'), try_cast(cell as timestamptz), null)"
_FORMATS_SQL = r"try_strptime(regexp_replace(cell, '[-./,\s]+', ' ', 'g'), $formats)::timestamptz"
# The key says which part of a date comes first.
_DATE_FORMATS = {"day": "%d %m %Y", "month": "%m %d %Y", "year": "%Y %m %d"}
_NAMED_MONTH_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %n", " %I:%M %p", " %I:%M:%S %p")
_MICROSECONDS_PER_SECOND = 1e6
_HINT = "Write times like 2026-03-01 14:30:00, or give sequence numbers."


def read_times(read: list[Batch], column: str) -> Floats:
    """Numbers that rise with time. A date such as 01/02/2026 is read if its order is beyond doubt.

    Rounding may make two close times equal, which is safe because no cut falls between those.
    """
    text = pa.chunked_array([cells.text(batch.columns[column], column) for batch in read])
    iso_times = _microseconds(text, first=None)
    if np.isfinite(iso_times).all():
        return iso_times

    faults = Faults()
    numbers = _sequence_numbers(read, column, faults)
    if not faults.found:
        return numbers

    readings = _readings(text)
    complete = {first: times for first, times in readings.items() if np.isfinite(times).all()}
    if not complete:
        # The message is about times or about numbers, whichever leaves fewer cells unread.
        unread = min(map(np.isnan, readings.values()), key=np.count_nonzero)
        if unread.sum() <= np.isnan(numbers).sum():
            faults = _time_faults(read, column, unread)
        faults.raise_if_any()

    # Only the order of the rows matters, so two readings agree if they rank the rows alike.
    ranks = {first: _ranks(times) for first, times in complete.items()}
    first = _check_agreement(ranks, text=text, column=column, at_stake="the order")
    return ranks[first].astype(float)


def seconds(array: pa.Array, column: str, first: str | None) -> Floats:
    """Seconds since 1970, or NaN. With no ``first``, only ISO 8601 and typed times are read."""
    return _microseconds(cells.text(array, column), first) / _MICROSECONDS_PER_SECOND


def what_comes_first(array: pa.Array, column: str) -> str:
    """Whichever of "day", "month" and "year" lets :func:`seconds` read the most cells."""
    text = cells.text(array, column)
    readings = _readings(text)
    n_read = {first: np.isfinite(times).sum() for first, times in readings.items()}
    most = max(n_read.values())
    best = {first: times for first, times in readings.items() if n_read[first] == most}
    return _check_agreement(best, text=text, column=column, at_stake="the date")


def _sequence_numbers(read: list[Batch], column: str, faults: Faults) -> Floats:
    hints = {column: f" {_HINT}"}
    parts = [cells.numbers(batch, hints=hints, faults=faults)[column] for batch in read]
    return np.concatenate(parts)


def _time_faults(read: list[Batch], column: str, unread: Bools) -> Faults:
    faults = Faults()
    start = 0
    for batch in read:
        bad = unread[start : start + len(batch)]
        faults.note(batch, column, bad=bad, rule="hold times in one spelling", hint=_HINT)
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


def _readings(text: pa.Array) -> dict[str, Floats]:
    """The times if the day comes first, if the month does, and if the year does."""
    return {first: _microseconds(text, first) for first in _DATE_FORMATS}


def _microseconds(text: pa.Array, first: str | None) -> Floats:
    """Microseconds or NaN, from ISO 8601 and from dates in this order or with a named month."""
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
