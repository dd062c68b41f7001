"""The chance that each score is the highest, once standard normal noise is added to all."""

import numpy as np
from scipy.special import ndtr

from crm._validation import Floats

# In each row the errors add up to less than this. The book proves a fifth of it; the rest is
# left for rounding.
ERROR = 1e-7
_REACH = 8
_BLOCK_ENTRIES = 2**16


def win_probabilities(scores: Floats) -> Floats:
    """Integrate over the winning total by the trapezoid rule. ``scores`` is (rows, actions)."""
    behind = scores.max(axis=1, keepdims=True) - scores
    totals = nodes(scores.shape[1])[:, None]
    probabilities = np.empty_like(behind)
    batch_rows = max(1, _BLOCK_ENTRIES // (len(totals) * scores.shape[1]))
    for start in range(0, len(behind), batch_rows):
        rows = slice(start, start + batch_rows)
        # Beyond three reaches the density is below 1e-50, and squaring could overflow.
        noise = np.minimum(behind[rows, None], 3 * _REACH) + totals
        below = ndtr(noise)
        density = np.exp(-(noise**2) / 2) / below * below.prod(axis=2, keepdims=True)
        probabilities[rows] = density.sum(axis=1)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def nodes(n_actions: int) -> Floats:
    """Totals, measured from the highest score."""
    steps = np.ceil(_REACH * np.sqrt(n_actions))
    return np.asarray(np.arange(-steps, steps + 1) / np.sqrt(n_actions))
