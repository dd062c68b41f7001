"""Decide when two column names, or two labels, count as the same."""

import contextlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

import numpy as np

from crm._objects.labels import positions
from crm._validation import Indices

# A message shows no more than this of a name or a cell.
SHOWN_CHARACTERS = 40

# A label may be a typo of one that is this many times as common, and more than this similar.
_TYPO_RARITY = 500
_TYPO_SIMILARITY = 0.8
# Comparing all pairs would take too long, so only the rarest and the commonest labels are
# compared, and only by their first characters.
_COMPARED_LABELS = 100
_COMPARED_CHARACTERS = 100


class Labels(NamedTuple):
    """Distinct names in order of first appearance, and each row's index into them."""

    names: list[str]
    indices: Indices

    def positions_in(self, known: Sequence[str]) -> Indices:
        """Each row's position among the known names, or -1."""
        return positions(self.names, among=known)[self.indices]


def label(value: object) -> str:
    """A cell or a declared action as text. Numbers are spelt as Arrow spells a column of them."""
    if isinstance(value, np.float32):
        # Its text is the number that a user sees, and a direct conversion is not.
        value = float(str(value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # After two or more spaces, a CSV reader takes the quotes for part of the value.
    unquoted = re.sub(r'^ +"(.*)" *$', r"\1", str(value))
    return _normalized(unquoted)


def key(name: object) -> str:
    """What two spellings of one column's name have in common."""
    return _normalized(str(name)).casefold()


def _normalized(text: str) -> str:
    """The text without the differences that a reader cannot see."""
    trimmed = text.replace("\xa0", " ").strip()
    return unicodedata.normalize("NFC", trimmed)


def find_column(name: str, columns: Sequence[object], source: str, hint: str) -> int:
    """The position of the column with this name.

    An exact match wins. Otherwise letter case and outer spaces do not count.
    """
    exact = _normalized(name)
    matches = [i for i, column in enumerate(columns) if _normalized(str(column)) == exact]
    if not matches:
        matches = [i for i, column in enumerate(columns) if key(column) == key(name)]
    if not matches:
        message = f"{source} has no column {name!r}. Its columns are {listing(columns)}."
        raise ValueError(f"{message} {hint.strip()}".rstrip())
    if len(matches) > 1:
        spellings = listing([columns[i] for i in matches])
        raise ValueError(f"{source} has more than one column {name!r}: {spellings}. Rename one.")
    return matches[0]


def listing(names: Sequence[object], most: int = 30) -> str:
    """The first names in quotation marks, for a message."""
    shown = ", ".join(repr(str(name)[:SHOWN_CHARACTERS]) for name in names[:most])
    if len(names) > most:
        shown += ", ..."
    return shown


def lookalikes(
    labels: Sequence[str], counts: Mapping[str, float] | None = None, what: str = "The actions"
) -> list[str]:
    """Warn of one action in two spellings. With counts of rows, also of what may be a rare typo."""
    pair = _two_spellings(labels)
    if pair is None and counts:
        pair = _label_and_typo(labels, counts)
    if pair is None:
        return []
    one, other = pair
    return [f"{what} {one!r} and {other!r} count as different. Should they be one?"]


def respellings(column: str, labels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Warn of a label that a policy knows only in another spelling."""
    unknown = sorted(set(labels).difference(known))
    if not unknown:
        return []
    known_spellings = {_meaning(name): name for name in known}
    for name in unknown:
        spelling = known_spellings.get(_meaning(name))
        if spelling is not None:
            return [
                f"Column {column!r} has {name!r}, but the policy knows only {spelling!r}. "
                "A frame and its CSV spell numbers, Booleans and dates differently, so give the "
                "policy the kind of table that it was learned from, or change the spelling."
            ]
    return []


def _two_spellings(labels: Sequence[str]) -> tuple[str, str] | None:
    """The first two labels that mean the same."""
    first_spellings: dict[object, str] = {}
    for name in labels:
        first = first_spellings.setdefault(_meaning(name), name)
        if first != name:
            return first, name
    return None


def _label_and_typo(labels: Sequence[str], counts: Mapping[str, float]) -> tuple[str, str] | None:
    """A common label, and a rare one that is spelt almost like it."""
    seen = [name for name in labels if counts.get(name)]
    seen.sort(key=lambda name: counts[name])
    rarest = seen[:_COMPARED_LABELS]
    commonest = seen[-_COMPARED_LABELS:]
    for rare, common in product(rarest, commonest):
        if counts[common] >= _TYPO_RARITY * counts[rare] and _is_spelt_alike(rare, common):
            return common, rare
    return None


def _is_spelt_alike(one: str, other: str) -> bool:
    # Items 17 and 117 are no typos of each other.
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    matcher = SequenceMatcher(a=one[:_COMPARED_CHARACTERS], b=other[:_COMPARED_CHARACTERS])
    return matcher.ratio() > _TYPO_SIMILARITY


def _meaning(name: str) -> object:
    """What is left of a label without its case, stray punctuation, or a writer's habits."""
    if re.match(r"\d{4}-\d\d-\d\d", name):
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(name)
    has_point_or_exponent = re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e[+-]\d+)", name)
    if has_point_or_exponent:
        name = label(float(name))
    name = re.sub(r"\.0+$", "", name)
    name = name.casefold().rstrip(".,;:").strip("'\"")
    return " ".join(name.split())
