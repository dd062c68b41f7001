"""The largest log that can be learned from. A larger one is refused as soon as that shows."""

from collections.abc import Iterable, Iterator

from crm._tables import cells
from crm._tables.columns import LogColumns
from crm._tables.faults import Faults
from crm._tables.features import FeatureEncoder
from crm._tables.offers import read_offers
from crm._tables.sources import Batch

MAX_ACTIONS, MAX_WEIGHTS, MAX_CELLS = 1000, 500_000, 50_000_000


def within_limits(read: Iterable[Batch], columns: LogColumns, n_features: int) -> Iterator[Batch]:
    n, actions, hint = 0, set(columns.declared or ()), "Is the action column the right one?"
    if columns.available is not None:
        hint += f" Every label in column {columns.available!r} counts too."
    for batch in read:
        n += len(batch)
        # A label that is not declared, or is empty, is a fault and is reported with the others.
        if not columns.declared:
            actions.update(filter(None, cells.labels(batch, columns.action).names))
            if columns.available is not None:
                actions.update(read_offers(batch, columns.available, Faults()).names)
        _limit("the number of actions", len(actions), MAX_ACTIONS, hint)
        for what, width in (("actions", len(actions)), ("feature columns", n_features)):
            most = f"With {width:,} {what}, use at most {MAX_CELLS // max(width, 1):,} rows."
            _limit(f"rows × {what}", n * width, MAX_CELLS, most)
        _check_weights(1 + n_features, len(actions), "Use fewer features.")
        yield batch


def check_encoding(encoder: FeatureEncoder, n_actions: int) -> None:
    """Which rows the categories come from is known only when all have been read."""
    hint = "Use fewer features."
    if encoder.categories:
        widest = max(encoder.categories, key=lambda name: len(encoder.categories[name]))
        hint = f"Column {widest!r} alone has {len(encoder.categories[widest]):,} categories."
    _check_weights(encoder.width, n_actions, hint)


def _check_weights(width: int, n_actions: int, hint: str) -> None:
    _limit("features × actions, after encoding,", width * n_actions, MAX_WEIGHTS, hint)


def _limit(what: str, size: int, most: int, hint: str) -> None:
    if size > most:
        raise ValueError(f"{what} reaches {size:,}, and the limit for learning is {most:,}. {hint}")
