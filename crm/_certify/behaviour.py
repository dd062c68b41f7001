"""What a learned policy does in the log's rows. No guarantee rests on this description."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crm._guarantee import Guarantee
from crm._log import Log, inputs_of
from crm._policies import Policy
from crm._validation import Indices

# Each feature costs one more prediction of the sampled rows, so many features get fewer rows.
_SAMPLE_ROWS, _MOST_PREDICTIONS, _MOST_FEATURES = 2000, 20_000, 100


def described(
    guarantee: Guarantee, policy: Policy, log: Log, features: Mapping[str, Indices] | None = None
) -> Guarantee:
    """Add the actions' shares and the features' importance. A feature may span several columns."""
    if features is None and log.contexts is not None:
        numbered = map("column {}".format, range(log.contexts.shape[1]))
        header = getattr(log.context_frame, "columns", numbered)
        features = {str(name): np.array([j]) for j, name in enumerate(header)}
    # The probabilities of a Gaussian policy are slow to compute.
    slow = guarantee.method in ("pac-bayes", "london-sandler")
    if slow or not features or len(features) > _MOST_FEATURES or log.action_features is not None:
        features = {}
    rng, size = (
        np.random.default_rng(0),
        min(_SAMPLE_ROWS, _MOST_PREDICTIONS // (len(features) or 1)),
    )
    inputs = inputs_of(log)[rng.permutation(len(log))[:size]]
    usual, order, importances = policy.distribution(inputs), rng.permutation(len(inputs)), {}
    for name, columns in features.items():
        x: Any = inputs.contexts
        chosen = np.isin(np.arange(x.shape[1]), columns)
        mixed = x * ~chosen + x[order] * chosen
        mixed = mixed if isinstance(mixed, np.ndarray) else mixed.tocsr()
        changed = policy.distribution(replace(inputs, contexts=mixed))
        importances[name] = float(np.abs(changed - usual).sum(axis=1).mean() / 2)
    names = map(str, log.action_labels or range(usual.shape[1]))
    shares = dict(zip(names, usual.mean(axis=0).tolist(), strict=True))
    return replace(guarantee, action_shares=shares, feature_importances=importances)
