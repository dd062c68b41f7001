"""Find the columns that are named like ids, and hash their cells for the audit."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from crm._evaluation.ids import IdSample
from crm._evaluation.totals import Totals
from crm._objects.hashes import TEXT_BYTES, Hashes, byte_hashes
from crm._tool import cells
from crm._tool.batches import Batch
from crm._tool.engines import pa, pc
from crm._tool.names import key

# Items, stores and campaigns recur in independent rows, so their ids are in neither list.
_PEOPLE = """
    user usr visitor customer cust client member patient person subscriber account player student
    employee buyer shopper guest household contact recipient participant subject respondent viewer
    reader listener driver rider lead session visit cookie device browser anonymous distinct
""".split()
_EVENTS = """
    event row record request impression exposure decision auction transaction order click log
""".split()
_ID = r"(pseudo|hashed|hash)?(id|ids|uuid|guid|key|hash)"
_PERSON_ID = re.compile(rf"({'|'.join(_PEOPLE)}){_ID}|uid|userid|username")
_EVENT_ID = re.compile(rf"({'|'.join(_EVENTS)}){_ID}")
# Alone, such a word may also head a category, such as new or returning.
_BARE_PERSON = re.compile(r"user|visitor|customer|client|member|patient|person|session|email")
_BARE_EVENT = re.compile(r"id|uuid|guid")
_LEAST_DISTINCT_IF_BARE = 30


class IdKind(NamedTuple):
    is_personal: bool
    least_distinct: int = 1


def id_kind(column: str) -> IdKind | None:
    """It reads user_id, UserID, hashed_user_id and context.user.id alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)
    words = re.findall(r"[a-z]+", spaced.lower())
    endings = ["".join(words[start:]) for start in range(len(words))]
    if any(_PERSON_ID.fullmatch(ending) for ending in endings):
        return IdKind(is_personal=True)
    if any(_EVENT_ID.fullmatch(ending) for ending in endings):
        return IdKind(is_personal=False)
    whole = "".join(words)
    if _BARE_PERSON.fullmatch(whole):
        return IdKind(is_personal=True, least_distinct=_LEAST_DISTINCT_IF_BARE)
    if _BARE_EVENT.fullmatch(whole):
        return IdKind(is_personal=False)
    return None


def row_keys(batch: Batch, *, also: Collection[str], but: Collection[str]) -> dict[str, Hashes]:
    """The hashes of each column that is named like an id, or is among those ``also`` wanted."""
    keys = {}
    for column, array in batch.columns.items():
        is_id = id_kind(column) is not None and key(column) not in but
        if is_id or key(column) in also:
            keys[column] = _cell_hashes(array, column)
    return keys


def id_samples(keys: dict[str, Hashes], *, groups: Hashes | None, but: Collection[str]) -> Totals:
    """An empty cell is nobody's id."""
    samples = Totals()
    for column, hashes in keys.items():
        kind = id_kind(column)
        if kind is None or key(column) in but:
            continue
        filled = hashes != 0
        samples[column] = IdSample(
            is_personal=kind.is_personal,
            least_distinct=kind.least_distinct,
            ids=hashes[filled],
            groups=np.zeros(filled.sum(), np.uint64) if groups is None else groups[filled],
        )
    return samples


def _cell_hashes(array: pa.Array, column: str) -> Hashes:
    text = cells.text(array, column)
    if not pa.types.is_integer(array.type):
        text = pc.if_else(cells.is_empty(array, column), "", text)
        # A column of whole numbers with one empty cell is saved as 7.0 by pandas.
        if pc.any(pc.ends_with(text, ".0")).as_py():
            text = pc.replace_substring_regex(text, pattern=r"^(\d+)\.0$", replacement=r"\1")
    if pc.max(pc.binary_length(text)).as_py() > TEXT_BYTES:
        # Long ids, such as addresses, usually differ at their ends.
        text = pc.utf8_slice_codeunits(text, start=-TEXT_BYTES)
    width = max(pc.max(pc.binary_length(text)).as_py(), 1)
    padded = pc.ascii_rpad(text, width=width, padding="\0")
    data = np.frombuffer(padded.buffers()[2], dtype=f"S{width}", count=len(padded))
    return byte_hashes(data)
