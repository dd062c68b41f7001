"""Read the column that lists the actions which were available in each row."""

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
_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*+'"
_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_NUMBER = r"-?\d[\d.eE+-]*+"
_CONSTANT = r"[Tt]rue|[Ff]alse|null|None"
_ITEM = re.compile(rf"(?:np\.\w+\()?({_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|{_NUMBER}|{_CONSTANT})\)?")
_END_OF_ITEM = r"(?:[\s,]+|(?=\]))"
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern}){_END_OF_ITEM})*+\]")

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
        """The number of labels that each row lists."""
        return np.diff(self.listed.indptr).astype(np.intp)

    def mask(self, known: Sequence[str]) -> Bools:
        """The (rows, known) matrix of what is available. Any other label is left out."""
        rows, indices = self.listed.nonzero()
        items = Labels(names=self.names, indices=indices.astype(np.intp))
        columns = items.positions_in(known)
        is_known = columns >= 0
        mask = np.zeros((len(self.counts), len(known)), dtype=bool)
        mask[rows[is_known], columns[is_known]] = True
        return mask

    def lack(self, actions: Labels) -> Bools:
        """The rows whose action is not in their list. An empty cell is a fault of its own."""
        has_list = self.counts > 0
        has_action = actions.positions_in([""]) < 0
        lacking = has_list & has_action
        rows, indices = self.listed.nonzero()
        is_rows_action = indices == actions.positions_in(self.names)[rows]
        lacking[rows[is_rows_action]] = False
        return lacking


def read_offers(batch: Batch, column: str, faults: Faults) -> Offers:
    """The column may hold typed lists, or lists as text. A row that lists nothing is a fault."""
    array = batch.columns[column]
    if isinstance(array, _ARROW_LISTS):
        offers = _from_lists(array, column)
    else:
        offers = _from_text(array, column)
    bad = offers.counts == 0
    faults.note(batch, column, bad=bad, rule="list the available actions", hint=FORMAT_HINT)
    return offers


def _from_text(array: pa.Array, column: str) -> Offers:
    # Most logs repeat a few lists, so each distinct cell is split only once.
    distinct = cells.labels_of(array, column)
    lists = pa.array(map(_split, distinct.names), type=pa.large_list(pa.large_string()))
    offers = _from_lists(lists, column)
    return Offers(names=offers.names, listed=offers.listed[distinct.indices])


def _from_lists(lists: pa.Array, column: str) -> Offers:
    """A label counts once in a row, and an empty one, as after the last bar of a|b|, not at all."""
    items = cells.labels_of(pc.list_flatten(lists), column)
    names = [name for name in items.names if name]
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    rows = np.repeat(np.arange(len(lists)), lengths)
    columns = items.positions_in(names)
    is_filled = columns >= 0
    rows = rows[is_filled]
    columns = columns[is_filled]
    values = np.ones(len(rows), dtype=bool)
    listed = sparse.csr_array((values, (rows, columns)), shape=(len(lists), len(names)))
    return Offers(names=names, listed=listed)


def _split(cell: str) -> list[str]:
    if _LIST.fullmatch(cell):
        # A cell with an escape that no language accepts is not a printed list after all.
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
    try:
        return str(json.loads(item))
    except json.JSONDecodeError:
        return str(ast.literal_eval(item))
