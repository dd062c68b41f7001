"""Turn the cells of a column into text, labels or numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm._tool.batches import Batch, Faults
from crm._tool.engines import pa, pc
from crm._tool.names import Labels, label
from crm._validation import Bools, Floats

# These are the ways in which programs and people write that a cell has no value.
_EMPTY = r"(?i)^(|-|\?|na|<na>|#?n/a|nan|nat|null|none|\\n)$"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# What a person would call a number, even if it is not written so that it can be read.
_NUMERAL = r"(?i)^([-+−($€£]*[\d.,' \x{a0}\x{202f}]*\d[.,]?(e[+-]?\d+)?[ %)$€£-]*|true|false)$"
# Arrow reads neither Booleans nor the typographic minus sign as numbers.
_RESPELT_NUMBERS = {"(?i)^true$": "1", "(?i)^false$": "0", "^−": "-"}
# These rows usually show every label, which saves a search of the rest.
_FIRST_ROWS = 4096


def text(array: pa.Array, column: str) -> pa.Array:
    """Each cell as text, without outer spaces. A missing value is the empty text."""
    return pc.utf8_trim_whitespace(_untrimmed_text(array, column))


def matches(strings: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(strings, pattern))


def is_empty(array: pa.Array, column: str) -> Bools:
    """Which cells have no value, or a text such as NA that stands for none."""
    if pa.types.is_primitive(array.type) or pa.types.is_decimal(array.type):
        return np.asarray(array.is_null(nan_is_null=True))
    return matches(text(array, column), _EMPTY)


def labels(batch: Batch, column: str) -> Labels:
    """The column as text. An empty cell is the empty name."""
    return labels_of(batch.columns[column], column)


def labels_of(array: pa.Array, column: str) -> Labels:
    """Only the distinct values are spelt out, since a log has many rows and few labels."""
    if pa.types.is_dictionary(array.type) and array.null_count == 0:
        used = _used_entries(array)
    else:
        if not (pa.types.is_integer(array.type) or pa.types.is_string(array.type)):
            array = _untrimmed_text(array, column)
        array = pc.dictionary_encode(array, null_encoding="encode")
        used = np.arange(len(array.dictionary))
    spellings = _untrimmed_text(array.dictionary.take(used), column).to_pylist()
    # Entries that differ only in their spaces, say, become one label.
    positions: dict[str, int] = {}
    label_of_entry = np.zeros(len(array.dictionary), dtype=np.intp)
    label_of_entry[used] = [positions.setdefault(label(each), len(positions)) for each in spellings]
    entries = array.indices.to_numpy().astype(np.intp)
    return Labels(names=list(positions), indices=label_of_entry[entries])


def numbers(batch: Batch, hints: dict[str, str], faults: Faults) -> dict[str, Floats]:
    """The columns named in ``hints``, with NaN for each cell that is noted as a fault.

    The columns are read together, because any of them may settle the decimal mark for all.
    """
    texts = {}
    for column in hints:
        if not _is_numeric(batch.columns[column].type):
            texts[column] = text(batch.columns[column], column)
    decimal_comma = _has_decimal_commas(list(texts.values()), semicolons=batch.semicolons)

    parsed = {}
    for column, column_hint in hints.items():
        array = batch.columns[column]
        if column in texts:
            array = _readable_numbers(texts[column], decimal_comma=decimal_comma)
        values = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        finite = np.isfinite(values)
        if not finite.all():
            bad = ~finite
            first_bad = batch.columns[column][int(bad.argmax())].as_py()
            hint = _number_hint(str(first_bad), decimal_comma=decimal_comma) + column_hint
            faults.note(batch, column, bad=bad, rule="hold finite numbers", hint=hint)
            values = np.where(bad, np.nan, values)
        parsed[column] = values
    return parsed


def numeric_evidence(filled: pa.Array, column: str) -> int:
    """How many more of these cells look like numbers than look like words. None may be empty."""
    if _is_numeric(filled.type):
        return len(filled)
    if pa.types.is_dictionary(filled.type):
        return -len(filled)
    n_numerals = _count_matches(text(filled, column), _NUMERAL)
    n_words = len(filled) - n_numerals
    return n_numerals - n_words


def _untrimmed_text(array: pa.Array, column: str) -> pa.Array:
    try:
        if pa.types.is_dictionary(array.type):
            array = array.dictionary.cast(pa.large_string()).take(array.indices)
        if pa.types.is_floating(array.type):
            array = pc.if_else(pc.is_nan(array), None, array)
        return array.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:
        raise ValueError(f"column {column!r} holds {array.type}, not numbers or text") from None


def _used_entries(array: pa.DictionaryArray) -> NDArray[np.integer[Any]]:
    """The entries of a dictionary in order of first appearance.

    A stored dictionary may have any order, and entries that no row uses.
    """
    used = pc.unique(array.indices[:_FIRST_ROWS])
    if len(used) < len(array.dictionary):
        used = pc.unique(array.indices)
    return np.asarray(used)


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or pa.types.is_decimal(kind)
        or pa.types.is_boolean(kind)
    )


def _count_matches(strings: pa.Array, pattern: str) -> int:
    return int(pc.match_substring_regex(strings, pattern).true_count)


def _has_decimal_commas(texts: list[pa.Array], semicolons: bool) -> bool:
    """Without evidence, choose the mark under which an ambiguous number will be refused."""
    if any(pc.match_substring(strings, ",").true_count > 0 for strings in texts):
        return _count_decimals(texts, mark=",") > _count_decimals(texts, mark=r"\.")
    if semicolons:
        return _count_decimals(texts, mark=r"\.") == 0
    return False


def _count_decimals(texts: list[pa.Array], mark: str) -> int:
    """The mark in 1,234 or 1.234 could be either kind. Count where it can only be a decimal one."""
    below_one = rf"0?{mark}\d+"
    not_three_after = rf"\d+{mark}(\d\d?|\d{{4,}})"
    over_three_before = rf"\d{{4,}}{mark}\d+"
    with_exponent = rf"\d+{mark}\d+[eE].*"
    pattern = rf"^[+-]?({below_one}|{not_three_after}|{over_three_before}|{with_exponent})$"
    return sum(_count_matches(strings, pattern) for strings in texts)


def _readable_numbers(strings: pa.Array, decimal_comma: bool) -> pa.Array:
    """An array that Arrow can cast to floats, with null for each cell that is not a number."""
    if decimal_comma:
        # A point is then a thousands separator or a mistake, and must make its cell unreadable.
        strings = pc.replace_substring(strings, pattern=".", replacement="?")
        strings = pc.replace_substring(strings, pattern=",", replacement=".")
    try:
        return strings.cast(pa.float64())
    except pa.ArrowInvalid:
        for pattern, replacement in _RESPELT_NUMBERS.items():
            strings = pc.replace_substring_regex(strings, pattern=pattern, replacement=replacement)
        is_number = pc.match_substring_regex(strings, _NUMBER)
        return pc.if_else(is_number, strings, None)


def _number_hint(cell: str, decimal_comma: bool) -> str:
    # A spreadsheet's error, such as #DIV/0!, is no misspelt number.
    if cell.startswith("#") or not any(character.isdigit() for character in cell):
        return "Fill in or remove such rows; none is dropped for you."
    if decimal_comma:
        mark = "comma"
        example = "-1234,5"
    else:
        mark = "point"
        example = "-1234.5"
    return (
        f"Write numbers like {example}: no unit, no thousands separator, and one decimal mark "
        f"throughout (here a {mark})."
    )
