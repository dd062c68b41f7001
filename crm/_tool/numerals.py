"""Read numbers as people write them: with a decimal comma, a currency, a percent sign or groups."""

from typing import NamedTuple

from crm._tool.engines import pa, pc

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Arrow reads neither Booleans nor the typographic minus sign as numbers.
_RESPELT_NUMBERS = {"(?i)^(true|yes)$": "1", "(?i)^(false|no)$": "0", "^−": "-"}
_SPACE = r"[ \x{a0}\x{202f}]"
# Letters before a currency's symbol, as in US$ and R$, tell it from others with that symbol.
_CURRENCY = r"[A-Z]{0,2}\p{Sc}"
_UNIT = rf"{_CURRENCY}|%"
# Each pattern has a sign and an amount, in that order, which are all that is kept.
_WITH_UNIT = (
    rf"^([+−-]?){_CURRENCY}{_SPACE}?([\d.,][^%]*)$",
    rf"^{_CURRENCY}{_SPACE}?([+−-])([\d.,][^%]*)$",
    rf"^([+−-]?)([\d.,].*?){_SPACE}?(?:{_UNIT})$",
)
# Unlike a point or a comma, these marks between thousands are never decimal marks.
_GROUP_MARK = r"[ \x{a0}\x{202f}'’]"
_FIRST_GROUP = r"[1-9]\d{0,2}"
_FIRST_CELLS = 100


class Amounts(NamedTuple):
    """Each cell's number as text, and its unit. Without a unit in any cell, that is None."""

    digits: pa.Array
    units: pa.Array | None


def amounts(strings: pa.Array) -> Amounts:
    """Take off a currency or a percent sign, and any spaces or apostrophes between thousands."""
    if _count_matches(strings, r"[^\d.,eE+-]") == 0:
        return Amounts(digits=strings, units=None)
    units = pc.struct_field(pc.extract_regex(strings, f"(?P<unit>{_UNIT})"), "unit")
    if units.null_count == len(units):
        units = None
    else:
        # A cell with two units keeps them, and so stays unreadable.
        has_one_unit = pc.equal(pc.count_substring_regex(strings, _UNIT), 1)
        for pattern in _WITH_UNIT:
            without_unit = pc.replace_substring_regex(strings, pattern=pattern, replacement=r"\1\2")
            strings = pc.if_else(has_one_unit, without_unit, strings)
    for pattern, replacement in _RESPELT_NUMBERS.items():
        strings = pc.replace_substring_regex(strings, pattern=pattern, replacement=replacement)
    grouped = rf"^[+-]?{_FIRST_GROUP}({_GROUP_MARK}\d{{3}})+([.,]\d+)?$"
    return Amounts(digits=_without_mark(strings, mark=_GROUP_MARK, where=grouped), units=units)


def has_decimal_commas(texts: list[pa.Array], semicolons: bool) -> bool:
    """Without evidence, choose the mark under which an ambiguous number will be refused."""
    if any(pc.match_substring(strings, ",").true_count > 0 for strings in texts):
        n_commas = _count_decimals(texts, mark=",", other_mark=r"\.")
        return n_commas > _count_decimals(texts, mark=r"\.", other_mark=",")
    if semicolons:
        return _count_decimals(texts, mark=r"\.", other_mark=",") == 0
    return False


def floats(column: Amounts, decimal_comma: bool) -> pa.Array:
    """The numbers, with null for each cell that is not one."""
    if decimal_comma:
        strings = _without_thousands(column.digits, mark=",", other_mark=r"\.")
        # A point that is left is ambiguous or a mistake, and must make its cell unreadable.
        strings = pc.replace_substring(strings, pattern=".", replacement="?")
        strings = pc.replace_substring(strings, pattern=",", replacement=".")
    else:
        strings = _without_thousands(column.digits, mark=r"\.", other_mark=",")
    if column.units is not None:
        # Dividing by 100 would round a second time, and 0.7% would differ from 0.007.
        hundredths = pc.replace_substring_regex(strings, pattern=r"^(.+)$", replacement=r"\1e-2")
        is_percentage = pc.equal(column.units, "%").fill_null(False)
        strings = pc.if_else(is_percentage, hundredths, strings)
    values = plain_floats(strings)
    if values is None:
        is_number = pc.match_substring_regex(strings, _NUMBER)
        values = pc.if_else(is_number, strings, None).cast(pa.float64())
    return values


def plain_floats(strings: pa.Array) -> pa.Array | None:
    """The numbers if every cell is written as a program would write it, which is fast."""
    try:
        # Failing on every cell is slow, so a few are tried first.
        strings[:_FIRST_CELLS].cast(pa.float64())
        return strings.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _count_matches(strings: pa.Array, pattern: str) -> int:
    return int(pc.match_substring_regex(strings, pattern).true_count)


def _count_decimals(texts: list[pa.Array], mark: str, other_mark: str) -> int:
    """The mark in 1,234 or 1.234 could be either kind. Count where it can only be a decimal one."""
    below_one = rf"0?{mark}\d+"
    not_three_after = rf"\d+{mark}(\d\d?|\d{{4,}})"
    over_three_before = rf"\d{{4,}}{mark}\d+"
    with_exponent = rf"\d+{mark}\d+[eE].*"
    grouped = _surely_grouped(mark=mark, other_mark=other_mark)
    pattern = (
        rf"^[+-]?({below_one}|{not_three_after}|{over_three_before}|{with_exponent}|{grouped})$"
    )
    return sum(_count_matches(strings, pattern) for strings in texts)


def _surely_grouped(mark: str, other_mark: str) -> str:
    """The other mark can only part thousands if it comes twice, or before the decimal mark."""
    group = rf"({other_mark}\d{{3}})"
    return rf"{_FIRST_GROUP}({group}+{mark}\d+|{group}{{2,}})"


def _without_thousands(strings: pa.Array, mark: str, other_mark: str) -> pa.Array:
    """The comma of 1,234 goes only if the column also has a cell like 1,234.5 or 1,234,567."""
    surely_grouped = _surely_grouped(mark=mark, other_mark=other_mark)
    if _count_matches(strings, rf"^[+-]?{surely_grouped}$") == 0:
        return strings
    grouped = rf"^[+-]?{_FIRST_GROUP}({other_mark}\d{{3}})+({mark}\d+)?$"
    return _without_mark(strings, mark=other_mark, where=grouped)


def _without_mark(strings: pa.Array, mark: str, where: str) -> pa.Array:
    """Remove a mark from the cells that match the pattern ``where``."""
    removed = pc.replace_substring_regex(strings, pattern=mark, replacement="")
    return pc.if_else(pc.match_substring_regex(strings, where), removed, strings)
