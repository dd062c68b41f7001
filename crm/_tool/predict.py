"""A learned policy's probabilities for the rows of a table, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crm._tool import cells
from crm._tool.batches import Batch, Faults, Reading
from crm._tool.encoder import unknown_warnings
from crm._tool.engines import pa
from crm._tool.features import encoded, zero_filled
from crm._tool.names import listing
from crm._tool.offers import FORMAT_HINT, Offers, read_offers
from crm._tool.policy import TablePolicy
from crm._tool.sources import BATCH_ROWS, batches
from crm._validation import Bools, Floats


def predictions(
    policy: TablePolicy, table: Any, reading: Reading, keep: Sequence[str] = ()
) -> Iterator[tuple[Batch, Floats]]:
    """Bad values raise only at the end, when they have all been counted."""
    faults, unknown, n = Faults(), Counter[str](), 0
    encoder, column, mask = policy.encoder, policy.available, None
    wanted = [*encoder.names, *([] if column is None else [column]), *keep]
    if isinstance(table, Mapping):
        table, reading.title = _one_row(table), "the dict"
    for batch in batches(table, wanted, reading, batch_rows(policy)):
        numbers = cells.numbers(zero_filled(batch, encoder.hints), encoder.hints, faults)
        contexts, n = encoded(encoder, batch, numbers, faults, unknown), n + len(batch)
        if column is not None:
            mask = choices(policy, batch, column, read_offers(batch, column, faults), faults)
        if not faults.found:
            yield batch, policy.mixture.predict_proba(contexts, mask)
    faults.raise_if_any()
    reading.warnings += unknown_warnings(unknown, n)
    if reading.empty_rows:
        reading.warnings.append(
            f"Rows with only empty cells get no prediction: {reading.empty_rows:,} skipped."
        )


def _one_row(row: Mapping[Any, Any]) -> pa.Table:
    def cell(value: Any) -> pa.Array:
        try:
            return pa.array([value], from_pandas=True)
        except (pa.ArrowException, OverflowError):
            return pa.array([str(value)])

    return pa.table({str(name): cell(value) for name, value in row.items()} or {"": [None]})


def choices(
    policy: TablePolicy, batch: Batch, column: str, offers: Offers, faults: Faults
) -> Bools:
    """Which of the policy's actions each row lists. Labels that it does not know are ignored."""
    mask = offers.mask(policy.labels)
    bad = ~mask.any(axis=1) & (offers.counts > 0)
    hint = f"Its actions are {listing(policy.labels, 10)}. {FORMAT_HINT}"
    faults.note(batch, column, bad, "list an action that the policy knows", hint)
    return mask


def batch_rows(policy: TablePolicy) -> int:
    """Few enough to keep a batch's probabilities within a few tens of megabytes."""
    return min(BATCH_ROWS, 2**22 // (policy.mixture.n_actions + len(policy.encoder.names)) + 1)
