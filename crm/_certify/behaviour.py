"""What a learned policy does in the log's rows. No guarantee rests on this description."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crm._guarantee import Guarantee
from crm._log import Log, inputs_of
from crm._policies import Policy
from crm._validation import Indices

# Each feature costs one more prediction of the sampled rows.
_SAMPLE_ROWS, _MOST_FEATURES = 2000, 100


def described(
    guarantee: Guarantee, policy: Policy, log: Log, features: Mapping[str, Indices] | None = None
) -> Guarantee:
    """Add the actions' shares and the features' importance. A feature may span several columns."""
    rng = np.random.default_rng(0)
    inputs = inputs_of(log)[rng.permutation(len(log))[:_SAMPLE_ROWS]]
    usual, x, importances = policy.distribution(inputs), inputs.contexts, {}
    names = log.action_labels or range(usual.shape[1])
    shares = dict(zip(map(str, names), usual.mean(axis=0).tolist(), strict=True))
    if x is not None and log.action_features is None:
        if features is None:
            header = getattr(
                log.context_frame, "columns", map("column {}".format, range(x.shape[1]))
            )
            features = {str(name): np.array([j]) for j, name in enumerate(header)}
        others = x[rng.permutation(x.shape[0])]
        for name, columns in features.items() if len(features) <= _MOST_FEATURES else ():
            chosen = np.isin(np.arange(x.shape[1]), columns)
            mixed: Any = x * ~chosen + others * chosen
            mixed = mixed if isinstance(mixed, np.ndarray) else mixed.tocsr()
            changed = policy.distribution(replace(inputs, contexts=mixed))
            importances[name] = float(np.abs(changed - usual).sum(axis=1).mean() / 2)
    return replace(guarantee, action_shares=shares, feature_importances=importances)
