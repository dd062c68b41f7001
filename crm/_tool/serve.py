"""Write a policy's probabilities, or the actions that it draws, as CSV."""

import csv
import json
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np

from crm._tool import cells
from crm._tool.batches import Reading
from crm._tool.draws import TableDigest, draw
from crm._tool.engines import pa
from crm._tool.names import key
from crm._tool.policy import TablePolicy
from crm._tool.predict import Prediction, predictions
from crm._validation import Floats

# A spreadsheet runs text that starts in one of these ways, unless it is a negative number.
_FORMULA = re.compile(r"(?!-(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\Z)[=+\-@\t\r\n]")
_DECIMAL = re.compile(r"[+-]?\d*\.\d*([eE][+-]?\d+)?")
_OTHER_SEPARATOR = re.compile(r"[;\t\r]")


class _Writer:
    def __init__(self, file: TextIO) -> None:
        self._plain = csv.writer(file, lineterminator="\n")
        self._quoting = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)

    def write(self, texts: Sequence[str], numbers: Sequence[float] = ()) -> None:
        # Quotes keep a cell whole, whichever separator the spreadsheet expects.
        writer = self._quoting if _OTHER_SEPARATOR.search("".join(texts)) else self._plain
        writer.writerow([*texts, *numbers])

    def write_rows(self, texts: Iterable[list[str]], numbers: Floats) -> None:
        """From columns of text, and a matrix with a row of numbers for each of their cells."""
        columns = list(texts)
        for row, values in enumerate(numbers.tolist()):
            self.write([column[row] for column in columns], values)


class _Part(NamedTuple):
    """One batch: the text of each kept column, and the policy's prediction."""

    kept: dict[str, list[str]]
    prediction: Prediction


def write_predictions(
    policy: TablePolicy,
    table: Any,
    *,
    reading: Reading,
    keep: Sequence[str],
    sample: bool,
    seed: int | None,
    file: TextIO,
) -> None:
    """With ``sample``, the rows are a log that lacks only its outcomes."""
    own = ["action", "propensity"] if sample else policy._labels
    _check_kept(keep, own=own)
    writer = _Writer(file)
    writer.write([_inert(name) for name in [*keep, *own]])

    parts = _parts(policy, table, reading=reading, keep=keep)
    if not sample:
        for part in parts:
            writer.write_rows(part.kept.values(), part.prediction.probabilities)
    elif seed is None:
        _write_draws(writer, parts, labels=policy._labels, rng=np.random.default_rng())
    else:
        _write_seeded_draws(writer, parts, policy=policy, seed=seed)


def _parts(
    policy: TablePolicy, table: Any, *, reading: Reading, keep: Sequence[str]
) -> Iterator[_Part]:
    for batch, prediction in predictions(
        table,
        reading,
        encoder=policy.encoder,
        mixture=policy.mixture,
        available=policy.available,
        keep=keep,
    ):
        kept = {}
        numbers = {key(name): values for name, values in prediction.numbers.items()}
        for name in keep:
            kept[name] = _kept(batch.columns[name], name, numbers=numbers.get(key(name)))
        yield _Part(kept=kept, prediction=prediction)


def _write_draws(
    writer: _Writer, parts: Iterable[_Part], *, labels: list[str], rng: np.random.Generator
) -> None:
    for part in parts:
        actions, propensities = draw(part.prediction, labels=labels, rng=rng)
        texts = [*part.kept.values(), [_inert(action) for action in actions]]
        writer.write_rows(texts, propensities[:, None])


def _write_seeded_draws(
    writer: _Writer, parts: Iterable[_Part], *, policy: TablePolicy, seed: int
) -> None:
    """The first draw depends on the last row, and a pipe is read only once, so the parts wait."""
    # What the policy reads is in the digest already, in a form that no file format changes.
    read = set(map(key, policy.encoder.names))
    if policy.available is not None:
        read.add(key(policy.available))

    digest = TableDigest()
    n_parts = 0
    with tempfile.TemporaryFile() as waiting:
        for part in parts:
            digest.add(part.prediction)
            for name, texts in part.kept.items():
                if key(name) not in read:
                    digest.add_column(key(name), texts)
            pickle.dump(part, waiting)
            n_parts += 1
        waiting.seek(0)
        stored = (pickle.load(waiting) for _ in range(n_parts))
        _write_draws(writer, stored, labels=policy._labels, rng=digest.generator(seed=seed))


def _check_kept(keep: Sequence[str], *, own: Sequence[str]) -> None:
    uses = Counter(map(key, keep))
    uses.update(set(map(key, own)))
    for name in keep:
        if uses[key(name)] > 1:
            raise ValueError(
                f"--keep would give the output two columns {name!r}. Leave it out, or rename it in "
                "the table."
            )


def _kept(array: pa.Array, column: str, *, numbers: Floats | None) -> list[str]:
    """``numbers`` is what the policy read in the column, if it read numbers there."""
    if pa.types.is_nested(array.type):
        as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return ["" if cell is None else as_json(cell) for cell in array.to_pylist()]
    if array.type in (pa.string(), pa.large_string()):
        texts = array.fill_null("").to_pylist()
    else:
        texts = cells.text(array, column).to_pylist()
    if numbers is not None:
        # A log may have only one decimal mark, and the propensities are written with a point.
        texts = list(map(_with_a_point, texts, numbers.tolist()))
    return [_inert(text) for text in texts]


def _with_a_point(text: str, number: float) -> str:
    if "," not in text and "." not in text:
        return text
    plain = text.replace(",", ".")
    if _DECIMAL.fullmatch(plain.strip()) and float(plain) == number:
        return plain
    return repr(number)


def _inert(text: str) -> str:
    """A space stops a formula, and is no part of the label or the number when it is read back."""
    return f" {text}" if _FORMULA.match(text) else text
