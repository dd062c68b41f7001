"""The largest log that can be learned from. A larger one is refused as soon as that shows."""

from collections.abc import Iterable, Iterator

from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.columns import LogColumns
from crm._tool.encoder import FeatureEncoder
from crm._tool.offers import read_offers

MAX_ACTIONS = 1000
MAX_WEIGHTS = 500_000
MAX_CELLS = 50_000_000


def within_limits(
    read: Iterable[Batch], columns: LogColumns, *, n_features: int
) -> Iterator[Batch]:
    n = 0
    actions = set(columns.declared or ())
    hint = "Is the action column the right one?"
    if columns.available is not None:
        hint += f" Every label in column {columns.available!r} counts too."
    for batch in read:
        n += len(batch)
        # A label that is not declared, or is empty, is a fault and is reported with the others.
        if not columns.declared:
            actions.update(name for name in cells.labels(batch, columns.action).names if name)
            if columns.available is not None:
                actions.update(read_offers(batch, columns.available, Faults()).names)
        _limit("the number of actions", len(actions), most=MAX_ACTIONS, hint=hint)
        _check_cells("actions", rows=n, width=len(actions))
        _check_cells("feature columns", rows=n, width=n_features)
        _check_weights(width=1 + n_features, n_actions=len(actions), hint="Use fewer features.")
        yield batch


def check_encoding(encoder: FeatureEncoder, *, n_actions: int) -> None:
    """Which rows the categories come from is known only when all have been read."""
    hint = "Use fewer features."
    if encoder.categories:
        widest = max(encoder.categories, key=lambda name: len(encoder.categories[name]))
        hint = f"Column {widest!r} alone has {len(encoder.categories[widest]):,} categories."
    _check_weights(width=encoder.width, n_actions=n_actions, hint=hint)


def _check_cells(what: str, *, rows: int, width: int) -> None:
    hint = f"With {width:,} {what}, use at most {MAX_CELLS // max(width, 1):,} rows."
    _limit(f"rows × {what}", rows * width, most=MAX_CELLS, hint=hint)


def _check_weights(*, width: int, n_actions: int, hint: str) -> None:
    _limit("features × actions, after encoding,", width * n_actions, most=MAX_WEIGHTS, hint=hint)


def _limit(what: str, size: int, *, most: int, hint: str) -> None:
    if size > most:
        raise ValueError(f"{what} reaches {size:,}, and the limit for learning is {most:,}. {hint}")
