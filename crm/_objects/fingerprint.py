"""Recognise the rows that trained a policy, without keeping them.

Each row is hashed to 64 bits. The sum of the hashes does not depend on their order, so it
recognises the whole log however it is shuffled. To recognise a part of the log, we also keep a few
hashes as witnesses. Where single rows often repeat, meeting one again proves nothing, so a witness
is then the hash of a run of consecutive rows.
"""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crm._objects.log import Log
from crm._validation import Floats, Matrix, dense

Hashes: TypeAlias = NDArray[np.uint64]

_MOST_COLUMNS = 32
_MOST_WITNESSES = 64
_RUN_LENGTHS = (1, 4, 16, 64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(contexts: Matrix, *columns: Floats) -> Hashes:
    """Policy files store these hashes, so the recipe must not change."""
    # At most 32 evenly spaced features are hashed, to keep it fast.
    step = math.ceil(contexts.shape[1] / _MOST_COLUMNS)
    some = contexts[:, ::step]
    hashes = np.zeros(contexts.shape[0], np.uint64)
    for column in (*columns, *dense(some).T):
        # Adding zero gives -0.0 the bits of 0.0.
        hashes += (column.astype(np.float64) + 0.0).view(np.uint64) + np.uint64(1)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(31)
            hashes *= _ODD
    return hashes


def _run_hashes(hashes: Hashes, length: int) -> Hashes:
    runs = np.zeros(max(len(hashes) - length + 1, 0), np.uint64)
    for start in range(length):
        runs = runs * _ODD + hashes[start : start + len(runs)]
    return runs


@dataclass(frozen=True)
class Fingerprint:
    """The sum of a log's row hashes, and witnesses that each cover ``run`` rows."""

    total: int
    run: int
    witnesses: list[int]
    # An estimate of the chance that a fresh run equals a given witness.
    chance: float

    @classmethod
    def of(cls, log: Log) -> Self:
        hashes = row_hashes(log._inputs.flat_features(), log._outcomes, log.propensities)
        total = int(hashes.sum())
        # Take the shortest runs of which at most one in a hundred repeats.
        for run in _RUN_LENGTHS:
            distinct, counts = np.unique(_run_hashes(hashes, run), return_counts=True)
            repeats = len(hashes) - run + 1 - len(distinct)
            if 0 <= repeats <= len(distinct) / 100 and len(distinct):
                witnesses = distinct[counts == 1][:_MOST_WITNESSES].tolist()
                chance = (1 + 2 * repeats) / len(distinct) ** 2
                return cls(total=total, run=run, witnesses=witnesses, chance=chance)
        return cls(total=total, run=1, witnesses=[], chance=0.0)

    def witnesses_in(self, hashes: Hashes) -> int:
        witnesses = np.array(self.witnesses, np.uint64)
        return int(np.isin(_run_hashes(hashes, self.run), witnesses).sum())

    def recognises(self, *, rows: int, total: int, witnesses: int) -> bool:
        by_chance = len(self.witnesses) * rows * self.chance
        return total % 2**64 == self.total or witnesses > 1 + 10 * by_chance
