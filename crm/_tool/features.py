"""Whether a feature holds numbers, times or categories, and which of its cells are empty."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.encoder import NUMERIC_HINT, FeatureEncoder
from crm._tool.engines import pa, pc
from crm._tool.times import seconds, what_comes_first
from crm._validation import Bools, Floats, Matrix

_EMPTY = r"(?i)^(|-|\?|na|<na>|#?n/a|nan|nat|null|none|\\n)$"
_CLOCK = r"(?i)^(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: [ap]m)?)$"
# Parsing is slow, so it is tried only on what has the look of a date.
_DATE = r"^(\d{4}\W\d\d?\W\d|\w+\W+\w+\W+\d{4})"
_SHORT_DATE = r"^\d\d\.\d\d\.\d\d( |$)"
_SPELLINGS = {
    "year": "dates such as 2026-03-31",
    "day": "dates such as 31.03.2026 or 2026-03-31",
    "month": "dates such as 03/31/2026 or 2026-03-31",
    "clock": "times of day such as 14:30",
}
_SAMPLE_CELLS = 500


def kind_of(arrays: list[pa.Array], column: str) -> str:
    """What most filled cells hold: "number", "category", or one of the spellings of a time."""
    filled = [kept for array in arrays if len(kept := array.filter(~empty(array, column)))]
    if not filled or any(pa.types.is_dictionary(array.type) for array in filled):
        return "category"
    text = pa.concat_arrays([cells.text(_some(array), column) for array in filled])
    if _matches(some := _some(text), _CLOCK).mean() > 0.5:
        return "clock"
    # These cannot be read, and would otherwise be refused as badly written numbers.
    if _matches(some, _SHORT_DATE).mean() > 0.5:
        return "day"
    readings = (np.isfinite(seconds(some, column, first)) for first in ("day", "month", "year"))
    if _matches(some, _DATE).mean() > 0.5 and any(read.mean() > 0.5 for read in readings):
        return _date_order(_some(pc.unique(text)), column)
    return "number" if sum(cells.numeric_evidence(a, column) for a in filled) > 0 else "category"


def _some(array: pa.Array) -> pa.Array:
    return array[:: 1 + len(array) // _SAMPLE_CELLS]


def _date_order(text: pa.Array, column: str) -> str:
    # Where no date shows an order, none is saved, so that 03/04/2026 is never guessed at later.
    if _matches(text, r"^\d{4}|[A-Za-z]{3}.*\d{4}").all():
        return "year"
    try:
        return what_comes_first(text, column)
    except ValueError as error:
        raise ValueError(
            f"{error} Only the rows that the encoding is fitted on can settle this.{NUMERIC_HINT}"
        ) from None


def empty(array: pa.Array, column: str) -> Bools:
    if pa.types.is_primitive(array.type) or pa.types.is_decimal(array.type):
        return np.asarray(array.is_null(nan_is_null=True))
    return _matches(cells.text(array, column), _EMPTY)


def zero_filled(batch: Batch, columns: Iterable[str]) -> Batch:
    """With 0 in these columns' empty cells, so that reading them as numbers finds no fault there.

    They are read beside the log's other numbers, because those may settle the decimal mark.
    """
    filled = dict(batch.columns)
    for column in columns:
        if (gaps := empty(array := filled[column], column)).any():
            typed = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
            array = array.cast(pa.float64(), safe=False) if typed else cells.text(array, column)
            filled[column] = pc.if_else(gaps, pa.scalar(0).cast(array.type), array)
    return replace(batch, columns=filled)


def measured(
    batch: Batch, column: str, spelling: str | None, numbers: dict[str, Floats], faults: Faults
) -> Floats:
    """A feature's seconds if it has a spelling, or else its numbers, with NaN for empty cells."""
    gaps = empty(batch.columns[column], column)
    if spelling is None:
        return np.where(gaps, np.nan, numbers[column])
    coded = pc.dictionary_encode(cells.text(batch.columns[column], column))
    text, first = coded.dictionary, spelling
    if spelling == "clock":
        dated = pc.replace_substring_regex(text, _CLOCK, r"1970-01-01 \1")
        text, first = pc.if_else(_matches(text, _CLOCK), dated, ""), "year"
    values = seconds(text, column, first)[coded.indices.to_numpy()]
    rule = f"hold {_SPELLINGS[spelling]}"
    faults.note(batch, column, ~(gaps | np.isfinite(values)), rule, NUMERIC_HINT.strip())
    return np.where(gaps, np.nan, values)


def encoded(
    encoder: FeatureEncoder,
    batch: Batch,
    numbers: dict[str, Floats],
    faults: Faults,
    unknown: Counter[str],
) -> Matrix:
    """The contexts of a batch. ``numbers`` are those of the batch when it is zero-filled."""
    values = {c: measured(batch, c, encoder.times.get(c), numbers, faults) for c in encoder.scales}
    labels = {name: cells.labels(batch, name) for name in encoder.categories}
    unknown.update(encoder.unknown(values, labels))
    return encoder.contexts(len(batch), values, labels)


def _matches(text: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(text, pattern))
