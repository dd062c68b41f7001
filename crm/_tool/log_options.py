"""The options with which every table function is told what its log holds."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypedDict

from crm._objects.wording import OptionNames

OPTION_NAMES = OptionNames(
    floor="--min-propensity (in Python, min_propensity=)",
    available="--available COL (in Python, available=)",
    groups="--group COL (in Python, group=)",
    time_order="--time COL (in Python, time=)",
)


class LogOptions(TypedDict, total=False):
    """The keyword arguments that say what a table's columns hold. All are optional.

    :func:`evaluate_table`, :func:`compare_table` and :func:`learn_table` each take them.

    Args:
        action: The column of logged actions, which are read as text. By default, ``"action"``.
        reward: The column of outcomes, if higher is better. By default, ``"reward"``.
        cost: The column of outcomes, if lower is better.
        propensity: The column with the logging policy's probability of the logged action, or one
            number for every row, such as ``"1/3"``. A column of that name wins. By default,
            ``"propensity"``.
        min_propensity: As for :class:`Log`. It too may be a fraction.
        value_range: The least and greatest outcome that is possible. By default, ``(0, 1)``.
        action_labels: Every action's label, if they are to be checked.
        available: The column that lists each row's available actions, as a list or as labels
            joined by ``|``. A policy chooses only among them, and a ``target_action`` must be one
            of them. A learned policy remembers the column's name, and reads it from every table
            that it is given.
        time: A column of times or sequence numbers. Give it if the logging policy may have learned
            from earlier rows, so that learning splits the rows by time: :prf:ref:`adaptive-logs`.
            An evaluation holds in any order of the rows, so there the column need only exist.
        group: A column of ids, such as users: see ``groups`` in :class:`Log`. An evaluation then
            keeps some sums for each group in memory.
        encoding: That of a text file, if it is not UTF-8 or UTF-16.
    """

    action: str
    reward: str | None
    cost: str | None
    propensity: str | float
    min_propensity: str | float | None
    value_range: tuple[float, float]
    action_labels: Iterable[Hashable] | None
    available: str | None
    time: str | None
    group: str | None
    encoding: str | None
