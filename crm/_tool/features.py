"""Read a feature's column as what it holds: numbers, times or categories."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.encoder import NUMERIC_HINT, FeatureEncoder
from crm._tool.engines import pa, pc
from crm._tool.times import seconds, what_comes_first, without_zone_names, zone_hint
from crm._validation import Bools, Floats, Indices, Matrix

# The spellings of a time, and what a message calls each. A date's is named by what comes first.
_SPELLINGS = {
    "year": "dates such as 2026-03-31",
    "day": "dates such as 31.03.2026 or 2026-03-31",
    "month": "dates such as 03/31/2026 or 2026-03-31",
    "clock": "times of day such as 14:30",
}
_CLOCK = r"(?i)^(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: [ap]m)?)$"
_DATE = r"^(\d{4}\W\d\d?\W\d|\w+\W+\w+\W+\d{4})"
_DATE_WITH_SHORT_YEAR = r"^\d\d\.\d\d\.\d\d( |$)"
_YEAR_FIRST_OR_NAMED_MONTH = r"^\d{4}|[A-Za-z]{3}.*\d{4}"
_SAMPLE_CELLS = 500


def kind_of(arrays: list[pa.Array], column: str) -> str:
    """What most filled cells hold: "number", "category", or one of the spellings of a time."""
    filled = [array.filter(~cells.is_empty(array, column)) for array in arrays]
    filled = [array for array in filled if len(array) > 0]
    if not filled or any(pa.types.is_dictionary(array.type) for array in filled):
        return "category"

    text = pa.concat_arrays([cells.text(_sample(array), column) for array in filled])
    sample = _sample(text)
    if _mostly(cells.matches(sample, _CLOCK)):
        return "clock"
    # These cannot be read, and would otherwise be refused as badly written numbers.
    if _mostly(cells.matches(sample, _DATE_WITH_SHORT_YEAR)):
        return "day"
    # A time whose zone cannot be read must be refused as a time, and not become a category.
    if _holds_dates(without_zone_names(sample), column):
        return _date_spelling(without_zone_names(_sample(pc.unique(text))), column)

    evidence = sum(cells.numeric_evidence(array, column) for array in filled)
    return "number" if evidence > 0 else "category"


def zero_filled(batch: Batch, columns: Iterable[str]) -> Batch:
    """With 0 in these columns' empty cells, so that reading them as numbers finds no fault there.

    They are read beside the log's other numbers, because those may settle the decimal mark. A
    typed feature keeps its stored value, and not the one that is shown, because a saved policy
    knows its sentinels by that value.
    """
    filled = dict(batch.columns)
    for column in columns:
        array = filled[column]
        is_empty = cells.is_empty(array, column)
        if not is_empty.any():
            if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
                filled[column] = array.cast(pa.float64(), safe=False)
            continue
        if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
            array = array.cast(pa.float64(), safe=False)
        else:
            array = cells.text(array, column)
        zero = pa.scalar(0).cast(array.type)
        filled[column] = pc.if_else(is_empty, zero, array)
    return replace(batch, columns=filled)


def measured(
    batch: Batch, column: str, spelling: str | None, numbers: dict[str, Floats], faults: Faults
) -> Floats:
    """A feature's seconds if it has a spelling, or else its numbers, with NaN for empty cells."""
    array = batch.columns[column]
    is_empty = cells.is_empty(array, column)
    if spelling is None:
        values = numbers[column]
    else:
        values = _seconds_in_spelling(array, column, spelling)
        bad = ~is_empty & ~np.isfinite(values)
        if bad.any():
            hint = zone_hint(array[int(bad.argmax())].as_py()) + NUMERIC_HINT.strip()
            faults.note(batch, column, bad=bad, rule=f"hold {_SPELLINGS[spelling]}", hint=hint)
    return np.where(is_empty, np.nan, values)


def encoded(
    encoder: FeatureEncoder,
    batch: Batch,
    numbers: dict[str, Floats],
    faults: Faults,
    unknown: Counter[str],
) -> Matrix:
    """The contexts of a batch. ``numbers`` are those of the batch when it is zero-filled.

    The rows that have something which the encoder lacks are added to ``unknown``.
    """
    values = {}
    for name in encoder.scales:
        spelling = encoder.times.get(name)
        values[name] = measured(batch, name, spelling=spelling, numbers=numbers, faults=faults)
    labels = {name: cells.labels(batch, name) for name in encoder.categories}
    unknown.update(encoder.unknown(values=values, labels=labels))
    return encoder.contexts(n=len(batch), values=values, labels=labels)


def _sample(array: pa.Array) -> pa.Array:
    """Evenly spaced cells, and no more than are needed to tell what a column holds."""
    step = 1 + len(array) // _SAMPLE_CELLS
    return array[::step]


def _mostly(flags: Bools) -> bool:
    return bool(flags.mean() > 0.5)


def _holds_dates(sample: pa.Array, column: str) -> bool:
    # Parsing is slow, so it is tried only on what has the look of a date.
    if not _mostly(cells.matches(sample, _DATE)):
        return False
    for first in ("day", "month", "year"):
        is_read = np.isfinite(seconds(sample, column, first=first))
        if _mostly(is_read):
            return True
    return False


def _date_spelling(dates: pa.Array, column: str) -> str:
    # Where no date shows an order, none is saved, so that 03/04/2026 is never guessed at later.
    if cells.matches(dates, _YEAR_FIRST_OR_NAMED_MONTH).all():
        return "year"
    try:
        return what_comes_first(dates, column)
    except ValueError as error:
        raise ValueError(
            f"{error} Only the rows that the encoding is fitted on can settle this.{NUMERIC_HINT}"
        ) from None


def _seconds_in_spelling(array: pa.Array, column: str, spelling: str) -> Floats:
    # Parsing is slow, so each distinct cell is parsed only once.
    coded = pc.dictionary_encode(cells.text(array, column))
    if spelling == "clock":
        distinct_seconds = _seconds_since_midnight(coded.dictionary, column)
    else:
        distinct_seconds = seconds(coded.dictionary, column, first=spelling)
    indices: Indices = coded.indices.to_numpy()
    return distinct_seconds[indices]


def _seconds_since_midnight(text: pa.Array, column: str) -> Floats:
    """A time of day is read as one on the first day of 1970. Any other cell is NaN."""
    dated = pc.replace_substring_regex(text, pattern=_CLOCK, replacement=r"1970-01-01 \1")
    only_clocks = pc.if_else(cells.matches(text, _CLOCK), dated, "")
    return seconds(only_clocks, column, first="year")
