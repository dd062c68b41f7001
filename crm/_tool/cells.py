"""From the cells of a column to numbers or to labels."""

import numpy as np

from crm._tool.batches import Batch, Faults
from crm._tool.engines import pa, pc
from crm._tool.names import Labels, label
from crm._validation import Floats

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# The mark in 1,234 or 1.234 could be either kind. In these it can only be a decimal mark.
_DECIMAL = r"^[+-]?(0?{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d{{4,}}{0}\d+|\d+{0}\d+[eE].*)$"
# What a person would call a number, even if it is not written so that it can be read.
_NUMERAL = r"(?i)^([-+−($€£]*[\d.,' \x{a0}\x{202f}]*\d[.,]?(e[+-]?\d+)?[ %)$€£-]*|true|false)$"
_NO_VALUE = r"(?i)^(|-|\?|na|#?n/a|nan|null|none)$"
# These rows usually show every label, which saves a search of the rest.
_FIRST_ROWS = 4096


def labels(batch: Batch, column: str) -> Labels:
    """The column as text. An empty cell is the empty name."""
    return labels_of(batch.columns[column], column)


def labels_of(array: pa.Array, column: str) -> Labels:
    if pa.types.is_dictionary(array.type) and not array.null_count:
        # A stored dictionary may have any order, and entries that no row uses.
        used = pc.unique(array.indices[:_FIRST_ROWS]).to_numpy()
        if len(used) < len(array.dictionary):
            used = pc.unique(array.indices).to_numpy()
    else:
        hashable = pa.types.is_integer(array.type) or pa.types.is_string(array.type)
        array = pc.dictionary_encode(array if hashable else _untrimmed(array, column), "encode")
        used = np.arange(len(array.dictionary))
    spelt = _untrimmed(array.dictionary.take(used), column).to_pylist()
    names: dict[str, int] = {}
    merged = np.zeros(len(array.dictionary), np.intp)
    merged[used] = [names.setdefault(label(name), len(names)) for name in spelt]
    return Labels(list(names), merged[array.indices.to_numpy().astype(np.intp)])


def numbers(batch: Batch, hints: dict[str, str], faults: Faults) -> dict[str, Floats]:
    """The columns named in ``hints``, with NaN for each cell that is noted as a fault."""
    arrays = {column: batch.columns[column] for column in hints}
    texts = {c: text(a, c) for c, a in arrays.items() if not _is_numeric(a.type)}
    comma, parsed = _has_decimal_commas(list(texts.values()), batch.semicolons), {}
    for column, array in arrays.items():
        array = _parse(texts[column], comma) if column in texts else array
        values = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if not (finite := np.isfinite(values)).all():
            bad = ~finite
            hint = _hint(str(arrays[column][int(bad.argmax())].as_py()), comma) + hints[column]
            faults.note(batch, column, bad, "hold finite numbers", hint)
            values = np.where(bad, np.nan, values)
        parsed[column] = values
    return parsed


def numeric_evidence(array: pa.Array, column: str) -> int:
    """How many more of the cells look like numbers than look like words."""
    if _is_numeric(array.type):
        return len(array)
    if pa.types.is_dictionary(array.type):
        return -len(array)
    strings = text(array, column)
    return 2 * _count(strings, _NUMERAL) - (len(strings) - _count(strings, _NO_VALUE))


def _is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


def text(array: pa.Array, column: str) -> pa.Array:
    return pc.utf8_trim_whitespace(_untrimmed(array, column))


def _untrimmed(array: pa.Array, column: str) -> pa.Array:
    try:
        if pa.types.is_dictionary(array.type):
            array = array.dictionary.cast(pa.large_string()).take(array.indices)
        if pa.types.is_floating(array.type):
            array = pc.if_else(pc.is_nan(array), None, array)
        return array.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:
        raise ValueError(f"column {column!r} holds {array.type}, not numbers or text") from None


def _count(strings: pa.Array, pattern: str) -> int:
    return int(pc.match_substring_regex(strings, pattern).true_count)


def _has_decimal_commas(texts: list[pa.Array], semicolons: bool) -> bool:
    """Without evidence, choose the mark under which an ambiguous number will be refused."""
    any_comma = any(pc.match_substring(each, ",").true_count for each in texts)
    if not (any_comma or semicolons):
        return False
    commas, points = (sum(_count(t, _DECIMAL.format(m)) for t in texts) for m in (",", r"\."))
    return commas > points if any_comma else not points


def _parse(strings: pa.Array, comma: bool) -> pa.Array:
    if comma:
        strings = pc.replace_substring(pc.replace_substring(strings, ".", "?"), ",", ".")
    try:
        return strings.cast(pa.float64())
    except pa.ArrowInvalid:
        for pattern, plain in (("(?i)^true$", "1"), ("(?i)^false$", "0"), ("^−", "-")):
            strings = pc.replace_substring_regex(strings, pattern, plain)
        return pc.if_else(pc.match_substring_regex(strings, _NUMBER), strings, None)


def _hint(cell: str, comma: bool) -> str:
    # A spreadsheet's error, such as #DIV/0!, is no misspelt number.
    if cell.startswith("#") or not any(character.isdigit() for character in cell):
        return "Fill in or remove such rows; none is dropped for you."
    mark, example = ("comma", "-1234,5") if comma else ("point", "-1234.5")
    return (
        f"Write numbers like {example}: no unit, no thousands separator, and one decimal mark "
        f"throughout (here a {mark})."
    )
