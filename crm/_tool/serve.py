"""Write a policy's probabilities, or the actions that it draws, as CSV."""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Final, TextIO

import numpy as np

from crm._objects.policies import draw_actions
from crm._tool import cells
from crm._tool.batches import Reading
from crm._tool.engines import pa
from crm._tool.names import key
from crm._tool.policy import TablePolicy
from crm._tool.predict import predictions

_FORMULA = re.compile(r"(?!-(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\Z)[=+\-@\t\r\n]")
_OTHER_SEPARATOR = re.compile(r"[;\t\r]")
_QUOTING: Final = csv.QUOTE_MINIMAL, csv.QUOTE_ALL


def write_predictions(
    policy: TablePolicy,
    table: Any,
    reading: Reading,
    keep: Sequence[str],
    rng: np.random.Generator | None,
    file: TextIO,
) -> None:
    """With ``rng``, the rows are a log that lacks only its outcomes."""
    own = [_heading(label) for label in policy.labels] if rng is None else ["action", "propensity"]
    if rng is None and own != policy.labels:
        reading.warnings.append(
            "Labels that a spreadsheet would run as formulas now begin with an apostrophe."
        )
    names = Counter([*map(key, keep), *set(map(key, own))])
    if twice := [name for name in keep if names[key(name)] > 1]:
        raise ValueError(
            f"--keep would give the output two columns {twice[0]!r}. Leave it out, or rename it in "
            "the table."
        )
    writers = [csv.writer(file, lineterminator="\n", quoting=q) for q in _QUOTING]

    def write(texts: Sequence[str], numbers: Sequence[float]) -> None:
        # Quotes keep a cell whole, whichever separator the spreadsheet expects.
        writers[bool(_OTHER_SEPARATOR.search("".join(texts)))].writerow([*texts, *numbers])

    write([*map(_inert, keep), *own], ())
    labels, numeric = list(map(_inert, policy.labels)), set(map(key, policy.encoder.hints))
    for batch, numbers in predictions(policy, table, reading, keep):
        texts = [_kept(batch.columns[name], name, key(name) in numeric) for name in keep]
        if rng is not None:
            actions, propensities = draw_actions(numbers, rng)
            texts.append([labels[action] for action in actions.tolist()])
            numbers = propensities[:, None]
        for *row, values in zip(*texts, numbers.tolist(), strict=True):
            write(row, values)


def _kept(array: pa.Array, column: str, numeric: bool) -> list[str]:
    if pa.types.is_nested(array.type):
        spelt = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return ["" if cell is None else spelt(cell) for cell in array.to_pylist()]
    is_text = array.type in (pa.string(), pa.large_string())
    texts = (array.fill_null("") if is_text else cells.text(array, column)).to_pylist()
    # A log may have only one decimal mark, and the propensities are written with a point.
    return [_inert(text.replace(",", ".") if numeric else text) for text in texts]


def _inert(text: str) -> str:
    """A space stops a formula, and is no part of the label or the number when it is read back."""
    return f" {text}" if _FORMULA.match(text) else text


def _heading(label: str) -> str:
    """An apostrophe stops a formula. One before another apostrophe keeps labels distinct."""
    is_formula = label.startswith(tuple("=+-@'")) and not re.fullmatch(r"-\d+(\.\d+)?", label)
    return f"'{label}" if is_formula else label
