"""What a learned policy does in the log's rows. No guarantee rests on this description."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm._objects.log import Log
from crm._objects.policy import Policy
from crm._validation import Indices, Matrix

_SAMPLE_ROWS = 2000
_MOST_FEATURES = 100
# Each feature costs one more prediction of the sampled rows, so many features get fewer rows.
_MOST_PREDICTIONS = 20_000


class Behaviour(NamedTuple):
    action_shares: dict[str, float]
    feature_importances: dict[str, float]


def context_columns(log: Log) -> dict[str, Indices]:
    """Each column of the contexts as a feature of its own."""
    if log.contexts is None:
        return {}
    numbered = (f"column {index}" for index in range(log.contexts.shape[1]))
    header = getattr(log._context_frame, "columns", numbered)
    return {str(name): np.array([index]) for index, name in enumerate(header)}


def behaviour_of(policy: Policy, log: Log, *, features: Mapping[str, Indices]) -> Behaviour:
    """``features`` has the columns of each one whose importance is wanted."""
    if len(features) > _MOST_FEATURES:
        features = {}
    rng = np.random.default_rng(0)
    size = min(_SAMPLE_ROWS, _MOST_PREDICTIONS // max(len(features), 1))
    inputs = log._inputs[rng.permutation(len(log))[:size]]
    usual = policy._distribution(inputs)

    order = rng.permutation(len(inputs))
    importances = {}
    for name, columns in features.items():
        shuffled = replace(inputs, contexts=_shuffled(inputs.contexts, columns, order))
        change = np.abs(policy._distribution(shuffled) - usual).sum(axis=1) / 2
        importances[name] = float(change.mean())

    names = map(str, log.action_labels or range(usual.shape[1]))
    shares = dict(zip(names, usual.mean(axis=0).tolist(), strict=True))
    return Behaviour(action_shares=shares, feature_importances=importances)


def _shuffled(x: Any, columns: Indices, order: Indices) -> Matrix:
    """With the rows of these columns in another order. A sparse matrix stays sparse."""
    chosen = np.isin(np.arange(x.shape[1]), columns)
    mixed = x * ~chosen + x[order] * chosen
    shuffled: Matrix = mixed if isinstance(mixed, np.ndarray) else mixed.tocsr()
    return shuffled
