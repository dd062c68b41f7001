"""Column names and labels: when two of them count as the same."""

import re
import unicodedata
from collections.abc import Sequence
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
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # After two or more spaces, a reader takes the quotes for part of the value.
    return clean(re.sub(r'^ +"(.*)" *$', r"\1", str(value)))


def lookalikes(labels: Sequence[str]) -> list[str]:
    seen: dict[str, str] = {}
    for name in labels:
        if (twin := seen.setdefault(re.sub(r"\.0+$", "", name).casefold(), name)) != name:
            return [f"The actions {twin!r} and {name!r} count as different. Should they be one?"]
    return []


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
