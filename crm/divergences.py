"""The divergence between two coins."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Floats, Numbers

__all__ = ["binary_kl"]


def binary_kl(q: ArrayLike, m: ArrayLike) -> Numbers:
    r""":math:`\mathrm{kl}(q \| m) = q \ln\frac qm + (1 - q) \ln\frac{1 - q}{1 - m}` on [0, 1].

    It takes :math:`0 \ln 0 = 0`, and is infinite where ``m`` rules out what ``q`` allows.
    See :prf:ref:`kl-dual`, :prf:ref:`pinsker`, :prf:ref:`kl-moment`, :prf:ref:`pac-bayes-kl` and
    :prf:ref:`ext-theorem-a-1`.

    >>> print(crm.divergences.binary_kl(0.1, 0.5).round(3))
    0.368
    """
    q, m = validate.broadcastable(q=validate.computed("q", q), m=validate.computed("m", m))
    return np.maximum(_log_ratio_term(q, m, q - m) + _log_ratio_term(1 - q, 1 - m, m - q), 0)


def _log_ratio_term(x: Floats, y: Floats, difference: Floats) -> Numbers:
    """x ln(x / y). The two terms of kl nearly cancel when x is near y, hence log1p."""
    with np.errstate(all="ignore"):
        near = np.abs(difference) < np.minimum(x, y)
        log_ratio = np.where(near, np.log1p(difference / y), np.log(x) - np.log(y))
        return np.where(x > 0, x * log_ratio, 0)
