"""The private steps of ``crm`` that the chapters check against their proofs.

They are gathered here so that no chapter depends on the package's layout. They may change in any
release, so a reader's own program should not use them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from crm import Log, SoftmaxPolicy
from crm._certificates.london_sandler import PRIORS, truncation_levels
from crm._certificates.pac_bayes import _SHARPNESS as SHARPNESS
from crm._evaluation.scores import Scorer, Weights
from crm._evaluation.totals import Scores
from crm._learning.api import METHODS
from crm._learning.default import LinearLearner, fit_reward_model
from crm._objects.gaussian import nodes, win_probabilities
from crm._objects.log import inputs_of, subset
from crm._objects.mixture import ArgmaxPolicy
from crm._objects.splits import Splitter
from crm._validation import Floats, Indices
from crm.betting import KNOTS, histogram, lower_mean, mixed_histogram
from crm.estimators import capped_predictions, doubly_robust_scores

__all__ = [
    "KNOTS",
    "METHODS",
    "PRIORS",
    "SHARPNESS",
    "ArgmaxPolicy",
    "Scorer",
    "Scores",
    "Splitter",
    "Weights",
    "capped_predictions",
    "doubly_robust_scores",
    "fits_before",
    "histogram",
    "lower_mean",
    "mixed_histogram",
    "nodes",
    "truncation_levels",
    "win_probabilities",
]


def fits_before(
    log: Log, blocks: Sequence[Indices], logger: SoftmaxPolicy | None = None, seed: int = 0
) -> Iterator[tuple[ArgmaxPolicy, Floats]]:
    """For each block but the first: the package's fit to the blocks before it, and the uncapped
    predictions of its reward model in the block's own rows. Without a logger those are zero.
    """
    x, learner = inputs_of(log), LinearLearner(logger is not None, seed)
    for j, rows in enumerate(blocks[1:], 1):
        earlier = np.sort(np.concatenate(blocks[:j]))
        past = subset(log, earlier)
        fit, predictions = learner(past), np.zeros((len(rows), log.n_actions))
        if logger is not None:
            reward_model = fit_reward_model(past, logger.distribution(x[earlier]), fit)
            predictions = reward_model(x[rows], logger.distribution(x[rows]))
        yield fit, predictions
