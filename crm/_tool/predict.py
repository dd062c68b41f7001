"""A learned policy's probabilities for the rows of a table, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from crm._objects.mixture import Mixture
from crm._tool import cells
from crm._tool.batches import Batch, Faults, Reading
from crm._tool.encoder import FeatureEncoder, unknown_warnings
from crm._tool.engines import pa
from crm._tool.features import encoded, zero_filled
from crm._tool.names import listing
from crm._tool.offers import FORMAT_HINT, Offers, read_offers
from crm._tool.sources import BATCH_ROWS, batches
from crm._validation import Bools, Floats, Matrix


class Prediction(NamedTuple):
    """What a policy read in one batch, and what it made of that."""

    # Each numeric feature, by its column.
    numbers: Mapping[str, Floats]
    contexts: Matrix
    # Which of the policy's actions each row lists, if it reads such a column.
    offered: Bools | None
    probabilities: Floats
    # The sorted labels of each row that lists none of the policy's actions. It takes one of them
    # uniformly, and its probabilities above are all zero.
    new_actions: dict[int, list[str]]


def predictions(
    table: Any,
    reading: Reading,
    *,
    encoder: FeatureEncoder,
    mixture: Mixture,
    available: str | None,
    keep: Sequence[str] = (),
) -> Iterator[tuple[Batch, Prediction]]:
    """Bad values raise only at the end, when they have all been counted."""
    wanted = list(encoder.names)
    if available is not None:
        wanted.append(available)
    wanted += keep
    if isinstance(table, Mapping):
        table = _one_row(table)
        reading.title = "the dict"
    # Whoever reads the predictions matches them to the rows by their order.
    reading.keeps_empty_rows = True

    labels = [str(label) for label in mixture.action_labels or ()]
    faults = Faults()
    unknown = Counter[str]()
    n = 0
    n_with_new_actions = 0
    for batch in batches(table, wanted, reading, batch_rows(encoder, mixture)):
        n += len(batch)
        numbers = cells.numbers(zero_filled(batch, encoder.hints), encoder.hints, faults)
        contexts = encoded(encoder, batch, numbers=numbers, faults=faults, unknown=unknown)
        offers = None if available is None else read_offers(batch, available, faults)
        if not faults.found:
            prediction = _prediction(
                mixture, contexts, numbers=numbers, offers=offers, labels=labels
            )
            n_with_new_actions += len(prediction.new_actions)
            yield batch, prediction
    faults.raise_if_any()
    reading.warnings += unknown_warnings(unknown, n)
    if n_with_new_actions > 0:
        reading.warnings.append(
            f"In {n_with_new_actions:,} of {n:,} rows, column {available!r} lists none of the "
            f"policy's actions, which are {listing(labels, 10)}. Each of those has probability 0 "
            f"there, and a draw is uniform among the labels that the row lists. {FORMAT_HINT}"
        )


def _prediction(
    mixture: Mixture,
    contexts: Matrix,
    *,
    numbers: Mapping[str, Floats],
    offers: Offers | None,
    labels: Sequence[str],
) -> Prediction:
    if offers is None:
        probabilities = mixture.predict_proba(contexts)
        return Prediction(
            numbers=numbers,
            contexts=contexts,
            offered=None,
            probabilities=probabilities,
            new_actions={},
        )
    offered = offers.mask(labels)
    has_none = np.asarray(~offered.any(axis=1))
    # The mixture needs an action in every row, so these rows are given all and then cleared.
    probabilities = mixture.predict_proba(contexts, available=offered | has_none[:, None])
    probabilities[has_none] = 0

    new_actions = {}
    starts = offers.listed.indptr
    for row in np.flatnonzero(has_none).tolist():
        listed = offers.listed.indices[starts[row] : starts[row + 1]]
        new_actions[row] = sorted(offers.names[index] for index in listed)
    return Prediction(
        numbers=numbers,
        contexts=contexts,
        offered=offered,
        probabilities=probabilities,
        new_actions=new_actions,
    )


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
