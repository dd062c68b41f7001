"""Read a column of times or sequence numbers, to put the rows in order or to measure them."""

from typing import Any

import numpy as np

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.engines import duckdb, pa
from crm._validation import Floats

_ISO = r"if(regexp_matches(cell, '^\d{4}[-/]'), try_cast(cell as timestamptz), null)"
_SPELT_OUT = r"try_strptime(regexp_replace(cell, '[-./,\s]+', ' ', 'g'), $formats)::timestamptz"
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %n", " %I:%M %p", " %I:%M:%S %p")
_FIRST = {"day": "%d %m %Y", "month": "%m %d %Y", "year": "%Y %m %d"}
_HINT = "Write times like 2026-03-01 14:30:00, or give sequence numbers."


def read_times(read: list[Batch], column: str) -> Floats:
    """Numbers that rise with time. A date such as 01/02/2026 is read if its order is beyond doubt.

    Rounding may make two close times equal, which is safe because no cut falls between those.
    """
    text = pa.chunked_array([cells.text(batch.columns[column], column) for batch in read])
    if np.isfinite(times := _parse(text, None)).all():
        return times
    faults = Faults()
    numbers = np.concatenate(
        [cells.numbers(b, {column: " " + _HINT}, faults)[column] for b in read]
    )
    if not faults.found:
        return numbers
    readings = {first: _parse(text, first) for first in _FIRST}
    whole = {first: times for first, times in readings.items() if np.isfinite(times).all()}
    if not whole:
        missing = min(map(np.isnan, readings.values()), key=np.count_nonzero)
        if missing.sum() <= np.isnan(numbers).sum():
            faults, ends = Faults(), np.cumsum([len(batch) for batch in read])
            for batch, bad in zip(read, np.split(missing, ends[:-1]), strict=True):
                faults.note(batch, column, bad, "hold times in one spelling", _HINT)
        faults.raise_if_any()
    ranks = {first: np.unique(times, return_inverse=True)[1] for first, times in whole.items()}
    return ranks[_agreed(text, column, ranks, "the order")].astype(float)


def seconds(array: pa.Array, column: str, first: str | None) -> Floats:
    """Seconds since 1970, or NaN. With no ``first``, only ISO 8601 and typed times are read."""
    return _parse(cells.text(array, column), first) / 1e6


def what_comes_first(array: pa.Array, column: str) -> str:
    """Whichever of "day", "month" and "year" lets :func:`seconds` read the most cells."""
    text = cells.text(array, column)
    readings = {first: _parse(text, first) for first in _FIRST}
    most = max(np.isfinite(times).sum() for times in readings.values())
    best = {first: t for first, t in readings.items() if np.isfinite(t).sum() == most}
    return _agreed(text, column, best, "the date")


def _agreed(text: pa.Array, column: str, readings: dict[str, Any], what: str) -> str:
    one, *others = map(np.nan_to_num, readings.values())
    if differing := [row for other in others for row in np.flatnonzero(other != one)[:1]]:
        raise ValueError(
            f"column {column!r} is ambiguous: in {text[differing[0]].as_py()!r} the "
            f"{' or the '.join(readings)} may come first, and that changes {what}. {_HINT}"
        )
    return next(iter(readings))


def _parse(text: pa.Array, first: str | None) -> Floats:
    """Microseconds or NaN, from ISO 8601 and from dates in this order or with a named month."""
    time, formats = _ISO, {}
    if first:
        time, date = f"coalesce({_ISO}, {_SPELT_OUT})", _FIRST[first]
        formats = {"formats": [day + clock for day in (date, *_NAMED_MONTHS) for clock in _CLOCKS]}
    with duckdb.connect() as engine:
        engine.execute("set timezone = 'UTC'")
        engine.register("cells", pa.table({"cell": text}))
        query = f"select coalesce(epoch_us({time})::double, 'nan') as time from cells"
        return np.asarray(engine.execute(query, formats).fetchnumpy()["time"])
