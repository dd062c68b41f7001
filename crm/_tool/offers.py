"""The column that lists the actions which were available in each row."""

import ast
import contextlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.engines import pa, pc
from crm._tool.names import Labels
from crm._validation import Bools, Indices

FORMAT_HINT = 'Join the labels with |, as in a|b, or write a list such as ["a", "b"].'

# These are the flat lists that JSON, Python and NumPy print, [np.int64(1)] among them. Python's own
# parser cannot be given a whole cell, because it would read NumPy's ['a' 'b'] as the one label ab.
_VALUE = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d[\d.eE+-]*+|[Tt]rue|[Ff]alse|null|None"""
_ITEM = re.compile(rf"(?:np\.\w+\()?({_VALUE})\)?")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:[\s,]+|(?=\])))*+\]")
_ARROW_LISTS = (
    pa.ListArray,
    pa.LargeListArray,
    pa.FixedSizeListArray,
    pa.ListViewArray,
    pa.LargeListViewArray,
)


class Offers(NamedTuple):
    """Distinct labels, and a Boolean (rows, labels) matrix of the rows that list each."""

    names: list[str]
    listed: sparse.csr_array

    @property
    def counts(self) -> Indices:
        return np.diff(self.listed.indptr).astype(np.intp)

    def mask(self, known: Sequence[str]) -> Bools:
        """The (rows, known) matrix of what is available. Any other label is left out."""
        rows, indices = self.listed.nonzero()
        columns = Labels(self.names, indices.astype(np.intp)).positions_in(known)
        mask = np.zeros((len(self.counts), len(known)), dtype=bool)
        mask[rows[columns >= 0], columns[columns >= 0]] = True
        return mask

    def lack(self, actions: Labels) -> Bools:
        """The rows whose action is not in their list. An empty cell is a fault of its own."""
        rows, indices = self.listed.nonzero()
        lacking = (self.counts > 0) & (actions.positions_in([""]) < 0)
        lacking[rows[indices == actions.positions_in(self.names)[rows]]] = False
        return lacking


def read_offers(batch: Batch, column: str, faults: Faults) -> Offers:
    array = batch.columns[column]
    if isinstance(array, _ARROW_LISTS):
        offers = _from_lists(array, column)
    else:
        # Most logs repeat a few lists, so each distinct cell is split only once.
        distinct = cells.labels(batch, column)
        lists = pa.array(map(_split, distinct.names), pa.large_list(pa.large_string()))
        names, listed = _from_lists(lists, column)
        offers = Offers(names, listed[distinct.indices])
    faults.note(batch, column, offers.counts == 0, "list the available actions", FORMAT_HINT)
    return offers


def _from_lists(lists: pa.Array, column: str) -> Offers:
    """A label counts once in a row, and an empty one, as after the last bar of a|b|, not at all."""
    items = cells.labels_of(pc.list_flatten(lists), column)
    names = [name for name in items.names if name]
    columns = items.positions_in(names)
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    rows, columns = rows[columns >= 0], columns[columns >= 0]
    entries = np.ones(len(rows), dtype=bool), (rows, columns)
    return Offers(names, sparse.csr_array(entries, (len(lists), len(names))))


def _split(cell: str) -> list[str]:
    if _LIST.fullmatch(cell):
        with contextlib.suppress(SyntaxError):
            return [_unquoted(item) for item in _ITEM.findall(cell)]
    return cell.split("|")


def _unquoted(item: str) -> str:
    """A number keeps its spelling, as it does in the action column of the same file."""
    if item[0] not in "'\"":
        return "" if item in ("null", "None") else item
    if "\\" not in item:
        return item[1:-1]
    # JSON and Python escape some characters differently.
    with contextlib.suppress(json.JSONDecodeError):
        return str(json.loads(item))
    return str(ast.literal_eval(item))
