"""A learned policy's probabilities for the rows of a table, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crm._objects.mixture import Mixture
from crm._tool import cells
from crm._tool.batches import Batch, Faults, Reading
from crm._tool.encoder import FeatureEncoder, unknown_warnings
from crm._tool.engines import pa
from crm._tool.features import encoded, zero_filled
from crm._tool.names import listing
from crm._tool.offers import FORMAT_HINT, Offers, read_offers
from crm._tool.sources import BATCH_ROWS, batches
from crm._validation import Bools, Floats


def predictions(
    table: Any,
    reading: Reading,
    *,
    encoder: FeatureEncoder,
    mixture: Mixture,
    available: str | None,
    keep: Sequence[str] = (),
) -> Iterator[tuple[Batch, Floats]]:
    """Bad values raise only at the end, when they have all been counted."""
    wanted = list(encoder.names)
    if available is not None:
        wanted.append(available)
    wanted += keep
    if isinstance(table, Mapping):
        table = _one_row(table)
        reading.title = "the dict"

    labels = [str(label) for label in mixture.action_labels or ()]
    faults = Faults()
    unknown = Counter[str]()
    n = 0
    for batch in batches(table, wanted, reading, batch_rows(encoder, mixture)):
        n += len(batch)
        numbers = cells.numbers(zero_filled(batch, encoder.hints), encoder.hints, faults)
        contexts = encoded(encoder, batch, numbers=numbers, faults=faults, unknown=unknown)
        mask = None
        if available is not None:
            offers = read_offers(batch, available, faults)
            mask = offered_among(labels, offers, batch=batch, column=available, faults=faults)
        if not faults.found:
            yield batch, mixture.predict_proba(contexts, available=mask)
    faults.raise_if_any()
    reading.warnings += unknown_warnings(unknown, n)


def offered_among(
    labels: Sequence[str], offers: Offers, *, batch: Batch, column: str, faults: Faults
) -> Bools:
    """Which of a policy's actions each row lists. Labels that it does not know are ignored."""
    mask = offers.mask(labels)
    bad = ~mask.any(axis=1) & (offers.counts > 0)
    hint = f"Its actions are {listing(labels, 10)}. {FORMAT_HINT}"
    faults.note(batch, column, bad, "list an action that the policy knows", hint)
    return mask


def batch_rows(encoder: FeatureEncoder, mixture: Mixture) -> int:
    """Few enough to keep a batch's probabilities within a few tens of megabytes."""
    return min(BATCH_ROWS, 2**22 // (mixture.n_actions + len(encoder.names)) + 1)


def _one_row(row: Mapping[Any, Any]) -> pa.Table:
    if not row:
        # A policy with no features reads nothing, but a table needs a column to have a row.
        return pa.table({"": [None]})
    return pa.table({str(name): _one_cell(value) for name, value in row.items()})


def _one_cell(value: Any) -> pa.Array:
    try:
        return pa.array([value], from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([str(value)])
