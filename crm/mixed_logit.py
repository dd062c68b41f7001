r"""Mixed logit policies: a softmax whose weights are drawn from :math:`N(\mu, \sigma^2 I)`.

Throughout, ``variance`` is :math:`\sigma^2`, ``prior_variance`` is :math:`\sigma_0^2`,
``distance`` is :math:`\|\mu - \mu_0\|` and ``dim`` is the number :math:`d` of weights.
``feature_norm`` is a bound :math:`B` on the feature norm of *every* context and action.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Floats, Numbers
from crm.estimators import truncated_ratios

__all__ = ["kl", "kl_bound", "optimal_variance", "probability_bounds"]


def kl(
    *, distance: ArrayLike, variance: ArrayLike, prior_variance: ArrayLike, dim: ArrayLike
) -> Numbers:
    r"""The exact divergence of :prf:ref:`ls-lemma-1`, for any two positive variances.

    .. math:: \frac{\|\mu - \mu_0\|^2}{2\sigma_0^2}
        + \frac d2 \Big(\ln\frac{\sigma_0^2}{\sigma^2} + \frac{\sigma^2}{\sigma_0^2} - 1\Big)

    >>> print(crm.mixed_logit.kl(distance=1, variance=0.5, prior_variance=1, dim=4).round(3))
    0.886
    """
    distance, variance, prior, dim = _checked_gaussians(distance, variance, prior_variance, dim)
    log_ratio = np.log(variance) - np.log(prior)
    divergence: Numbers = distance**2 / prior / 2 + dim / 2 * (np.expm1(log_ratio) - log_ratio)
    return divergence


def kl_bound(
    *, distance: ArrayLike, variance: ArrayLike, prior_variance: ArrayLike, dim: ArrayLike
) -> Numbers:
    r"""The upper bound :math:`\Gamma/2` of :prf:ref:`ls-lemma-1`, for :math:`\sigma \le \sigma_0`.

    .. math:: \Gamma = \|\mu - \mu_0\|^2 / \sigma_0^2 + d \ln(\sigma_0^2 / \sigma^2)

    >>> print(crm.mixed_logit.kl_bound(distance=1, variance=0.5, prior_variance=1, dim=4).round(3))
    1.886
    """
    distance, variance, prior, dim = _checked_gaussians(distance, variance, prior_variance, dim)
    validate.require(
        "variance", variance, variance <= prior * (1 + 1e-12), "be at most prior_variance"
    )
    variance = np.minimum(variance, prior)
    divergence: Numbers = (distance**2 / prior + dim * (np.log(prior) - np.log(variance))) / 2
    return divergence


def probability_bounds(
    *, softmax: ArrayLike, variance: ArrayLike, feature_norm: ArrayLike
) -> tuple[Numbers, Numbers]:
    r"""Lower and upper bounds on an action's probability, from its ``softmax`` at the mean.

    .. math:: \varsigma_\mu e^{-\sigma^2 B^2 / 2} \le \pi_Q \le \varsigma_\mu e^{2 \sigma^2 B^2}

    A ``softmax`` that has underflowed to 0 is taken at its word, and gives (0, 0).
    Not clipped to [0, 1]. See :prf:ref:`ls-lemma-2-lower` and :prf:ref:`ls-lemma-2-upper`.

    >>> result = crm.mixed_logit.probability_bounds(softmax=0.4, variance=0.1, feature_norm=1)
    >>> print(np.round(result, 3))
    [0.38  0.489]
    """
    softmax, variance, norm = validate.broadcastable(
        softmax=validate.computed("softmax", softmax),
        variance=validate.within("variance", variance, "[0, inf)"),
        feature_norm=validate.within("feature_norm", feature_norm, "[0, inf)"),
    )
    with np.errstate(over="ignore"):
        spread = variance * norm * norm
        # A factor that overflows must not turn a probability of zero into NaN.
        growth = np.where(softmax > 0, np.exp(2 * spread), 0)
    return softmax * np.exp(-spread / 2), softmax * growth


def optimal_variance(
    *,
    rewards: ArrayLike,
    propensities: ArrayLike,
    tau: float,
    dim: ArrayLike,
    feature_norm: ArrayLike,
    prior_variance: ArrayLike,
) -> Numbers:
    r"""The variance that minimizes the convex surrogate: :prf:ref:`ls-variance`.

    .. math:: \sigma^2 = \min\Big(\sigma_0^2,\ \frac{2d}{B^2 \tau (n - 1) \bar u}\Big),
        \qquad \bar u = \frac1n \sum_i \frac{r_i}{\max(p_i, \tau)}

    Where the denominator is zero, as for a log with no rewards, it is :math:`\sigma_0^2`.

    >>> rows = {"rewards": np.ones(1001), "propensities": np.full(1001, 0.5), "tau": 0.1}
    >>> print(crm.mixed_logit.optimal_variance(**rows, dim=4, feature_norm=1, prior_variance=1))
    0.04
    """
    r, p = validate.columns(
        rewards=validate.within("rewards", rewards, "[0, 1]"),
        propensities=validate.within("propensities", propensities, "(0, 1]"),
    )
    tau = validate.scalar("tau", tau, "(0, 1)")
    mean_weight = np.mean(truncated_ratios(r, propensities=p, tau=tau), axis=-1)
    mean_weight, dim, norm, prior = validate.broadcastable(
        rewards=mean_weight,
        dim=validate.whole("dim", dim),
        feature_norm=validate.within("feature_norm", feature_norm, "[0, inf)"),
        prior_variance=validate.within("prior_variance", prior_variance, "(0, inf)"),
    )
    n = r.shape[-1]
    with np.errstate(divide="ignore", over="ignore"):
        variance: Numbers = np.minimum(prior, 2 * dim / (tau * (n - 1) * mean_weight * norm * norm))
        return variance


def _checked_gaussians(
    distance: ArrayLike, variance: ArrayLike, prior_variance: ArrayLike, dim: ArrayLike
) -> tuple[Floats, ...]:
    return validate.broadcastable(
        distance=validate.within("distance", distance, "[0, inf]"),
        variance=validate.within("variance", variance, "(0, inf)"),
        prior_variance=validate.within("prior_variance", prior_variance, "(0, inf)"),
        dim=validate.whole("dim", dim),
    )
