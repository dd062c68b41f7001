"""Column names and labels: when two of them count as the same."""

import contextlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

import numpy as np

from crm._validation import Indices


class Labels(NamedTuple):
    """Distinct names in order of first appearance, and each row's index into them."""

    names: list[str]
    indices: Indices

    def positions_in(self, known: Sequence[str]) -> Indices:
        """Each row's position among the known names, or -1."""
        position = {name: index for index, name in enumerate(known)}
        return np.array([position.get(name, -1) for name in self.names], np.intp)[self.indices]


def clean(text: str) -> str:
    """Without the differences that a reader cannot see."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").strip())


def label(value: object) -> str:
    """A cell or a declared action as text. Numbers are spelt as Arrow spells a column of them."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # After two or more spaces, a reader takes the quotes for part of the value.
    return clean(re.sub(r'^ +"(.*)" *$', r"\1", str(value)))


def lookalikes(
    labels: Sequence[str], counts: Mapping[str, float] | None = None, what: str = "The actions"
) -> list[str]:
    """Warn of one action in two spellings. With counts of rows, also of what may be a rare typo."""
    seen: dict[object, str] = {}
    twins = [(twin, n) for n in labels if (twin := seen.setdefault(_meaning(n), n)) != n]
    if counts and not twins:
        # Comparing all pairs would take too long, and items 17 and 117 are no typos of each other.
        ranked = sorted((name for name in labels if counts.get(name)), key=counts.__getitem__)
        twins = [
            (common, rare)
            for rare, common in product(ranked[:100], ranked[-100:])
            if counts[common] >= 500 * counts[rare]
            and re.findall(r"\d+", rare) == re.findall(r"\d+", common)
            and SequenceMatcher(None, rare[:100], common[:100]).ratio() > 0.8
        ]
    return [
        f"{what} {one!r} and {other!r} count as different. Should they be one?"
        for one, other in twins[:1]
    ]


def respellings(column: str, labels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Warn of a label that a policy knows only in another spelling."""
    if not (strange := sorted(set(labels).difference(known))):
        return []
    spelt = {_meaning(name): name for name in known}
    return [
        f"Column {column!r} has {name!r}, but the policy knows only {spelt[_meaning(name)]!r}. "
        "A frame and its CSV spell numbers, Booleans and dates differently, so give the policy "
        "the kind of table that it was learned from, or change the spelling."
        for name in strange
        if _meaning(name) in spelt
    ][:1]


def _meaning(name: str) -> object:
    """What is left of a label without its case, stray punctuation, or a writer's habits."""
    with contextlib.suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", name):
            return datetime.fromisoformat(name)
        if re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e[+-]\d+)", name):
            name = label(float(name))
    return " ".join(re.sub(r"\.0+$", "", name).casefold().rstrip(".,;:").strip("'\"").split())


def key(name: object) -> str:
    return clean(str(name)).casefold()


def listing(names: Sequence[object], most: int = 30) -> str:
    return ", ".join(repr(str(name)[:40]) for name in names[:most]) + ", ..." * (len(names) > most)


def positions(
    wanted: Sequence[str], found: Sequence[object], source: str, hint: str = ""
) -> list[int]:
    """An exact match wins. Otherwise letter case and outer spaces do not count."""
    chosen = []
    for name in wanted:
        exact = [i for i, other in enumerate(found) if clean(str(other)) == clean(name)]
        matches = exact or [i for i, other in enumerate(found) if key(other) == key(name)]
        if not matches:
            message = f"{source} has no column {name!r}. Its columns are {listing(found)}."
            raise ValueError(f"{message} {hint.strip()}".rstrip())
        if len(matches) > 1:
            twins = listing([found[i] for i in matches])
            raise ValueError(f"{source} has more than one column {name!r}: {twins}. Rename one.")
        chosen += matches
    return chosen
