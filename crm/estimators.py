r"""Estimates of a policy's risk (one minus its mean reward) from a log.

Each takes three columns: ``rewards`` :math:`r_i \in [0, 1]`, ``propensities``
:math:`p_i \in (0, 1]`, and ``target``, the policy's probability :math:`\pi_i` of the logged
action. The last axis counts rows. Other axes broadcast, to score many logs or policies at once.
So an array of shape (n, 1) is n logs of one row each.
"""

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Floats, Indices, Numbers

__all__ = ["ips_risk", "self_normalised_risk", "truncated_ips_risk"]


def ips_risk(*, rewards: ArrayLike, propensities: ArrayLike, target: ArrayLike) -> Numbers:
    r"""The inverse propensity score estimate :math:`1 - \frac1n \sum_i r_i \pi_i / p_i`.

    Unbiased if the logging policy can take every action that the target can:
    :prf:ref:`ips-unbiased`.

    >>> rows = {"rewards": [1, 0], "propensities": [0.5, 0.5], "target": [0.8, 0.2]}
    >>> print(crm.estimators.ips_risk(**rows).round(3))
    0.2
    """
    r, p, pi = _checked_columns(rewards, propensities, target)
    risk: Numbers = 1 - np.mean(r * pi / p, axis=-1)
    return risk


def truncated_ips_risk(
    *, rewards: ArrayLike, propensities: ArrayLike, target: ArrayLike, tau: float
) -> Numbers:
    r"""The truncated estimate :math:`\hat R_\tau = 1 - \frac1n \sum_i r_i \pi_i / \max(p_i, \tau)`.

    It lies in :math:`[1 - 1/\tau, 1]` and its mean is at least the true risk:
    :prf:ref:`truncation-bias`. It is a rescaled mean loss (:prf:ref:`ls-loss`), and its error
    is a martingale (:prf:ref:`ext-reduction`).

    >>> rows = {"rewards": [1, 0], "propensities": [0.5, 0.5], "target": [0.8, 0.2]}
    >>> print(crm.estimators.truncated_ips_risk(**rows, tau=0.8).round(3))
    0.5
    """
    r, p, pi = _checked_columns(rewards, propensities, target)
    tau = validate.scalar("tau", tau, "(0, 1)")
    risk: Numbers = 1 - np.mean(r * pi / np.maximum(p, tau), axis=-1)
    return risk


def self_normalised_risk(
    *, rewards: ArrayLike, propensities: ArrayLike, target: ArrayLike
) -> Numbers:
    r"""The estimate :math:`1 - \sum_i w_i r_i / \sum_i w_i`, with :math:`w_i = \pi_i / p_i`.

    It lies in [0, 1], but is biased and is not a mean over rows: :prf:ref:`ls-footnotes`.
    It needs at least one positive weight.

    >>> rows = {"rewards": [1, 0], "propensities": [0.5, 0.5], "target": [0.8, 0.2]}
    >>> print(crm.estimators.self_normalised_risk(**rows).round(3))
    0.2
    """
    r, p, pi = _checked_columns(rewards, propensities, target)
    weights = pi / p
    total = weights.sum(axis=-1)
    validate.require("target", total, total > 0, "give the log a positive total weight")
    risk: Numbers = 1 - np.sum(weights * r, axis=-1) / total
    return risk


def _checked_columns(
    rewards: ArrayLike, propensities: ArrayLike, target: ArrayLike
) -> tuple[Floats, ...]:
    p = validate.within("propensities", propensities, "(0, 1]")
    return validate.columns(
        rewards=validate.within("rewards", rewards, "[0, 1]"),
        # Below this a weight overflows, and zero times infinity is NaN.
        propensities=validate.within("propensities", p, "[1e-300, 1]"),
        target=validate.computed("target", target),
    )


def capped_predictions(predictions: Floats | float, logger: Floats, shift: float) -> Floats:
    """Predicted rewards, lowered so that no doubly robust score can fall below ``-shift``."""
    with np.errstate(divide="ignore"):
        return np.minimum(predictions, shift * logger / (1 - logger))


def doubly_robust_scores(
    actions: Indices, rewards: Floats, propensities: Floats, predictions: Floats
) -> Floats:
    """Each row's estimate of every action's reward: the prediction, corrected if it was taken."""
    scores, taken = predictions.copy(), (np.arange(len(actions)), actions)
    scores[taken] += (rewards - predictions[taken]) / propensities
    return scores
