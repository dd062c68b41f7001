"""Write a policy's probabilities, or the actions that it draws, as CSV."""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np

from crm._objects.policy import draw_actions
from crm._tool import cells
from crm._tool.batches import Reading
from crm._tool.engines import pa
from crm._tool.names import key
from crm._tool.policy import TablePolicy
from crm._tool.predict import predictions

# A spreadsheet runs text that starts in one of these ways, unless it is a negative number.
_FORMULA = re.compile(r"(?!-(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\Z)[=+\-@\t\r\n]")
_OTHER_SEPARATOR = re.compile(r"[;\t\r]")


class _Writer:
    def __init__(self, file: TextIO) -> None:
        self._plain = csv.writer(file, lineterminator="\n")
        self._quoting = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)

    def write(self, texts: Sequence[str], numbers: Sequence[float] = ()) -> None:
        # Quotes keep a cell whole, whichever separator the spreadsheet expects.
        writer = self._quoting if _OTHER_SEPARATOR.search("".join(texts)) else self._plain
        writer.writerow([*texts, *numbers])


def write_predictions(
    policy: TablePolicy,
    table: Any,
    *,
    reading: Reading,
    keep: Sequence[str],
    rng: np.random.Generator | None,
    file: TextIO,
) -> None:
    """With ``rng``, the rows are a log that lacks only its outcomes."""
    own = policy._labels if rng is None else ["action", "propensity"]
    _check_kept(keep, own=own)
    writer = _Writer(file)
    writer.write([_inert(name) for name in [*keep, *own]])

    labels = [_inert(label) for label in policy._labels]
    numeric = set(map(key, policy.encoder.hints))
    for batch, numbers in predictions(
        table,
        reading,
        encoder=policy.encoder,
        mixture=policy.mixture,
        available=policy.available,
        keep=keep,
    ):
        texts = [_kept(batch.columns[name], name, numeric=key(name) in numeric) for name in keep]
        if rng is not None:
            actions, propensities = draw_actions(numbers, rng)
            texts.append([labels[action] for action in actions.tolist()])
            numbers = propensities[:, None]
        for row, values in enumerate(numbers.tolist()):
            writer.write([column[row] for column in texts], values)


def _check_kept(keep: Sequence[str], *, own: Sequence[str]) -> None:
    uses = Counter(map(key, keep))
    uses.update(set(map(key, own)))
    for name in keep:
        if uses[key(name)] > 1:
            raise ValueError(
                f"--keep would give the output two columns {name!r}. Leave it out, or rename it in "
                "the table."
            )


def _kept(array: pa.Array, column: str, *, numeric: bool) -> list[str]:
    if pa.types.is_nested(array.type):
        as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return ["" if cell is None else as_json(cell) for cell in array.to_pylist()]
    if array.type in (pa.string(), pa.large_string()):
        texts = array.fill_null("").to_pylist()
    else:
        texts = cells.text(array, column).to_pylist()
    if numeric:
        # A log may have only one decimal mark, and the propensities are written with a point.
        texts = [text.replace(",", ".") for text in texts]
    return [_inert(text) for text in texts]


def _inert(text: str) -> str:
    """A space stops a formula, and is no part of the label or the number when it is read back."""
    return f" {text}" if _FORMULA.match(text) else text
