r"""How far a regularized fit moves when its sample changes.

The fit minimizes the mean of a convex loss with Lipschitz constant ``lipschitz``
(:math:`\beta`), plus ``penalty`` (:math:`\lambda`) times the squared norm of *all* its weights.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Numbers

__all__ = ["radius", "sensitivity"]


def sensitivity(*, lipschitz: ArrayLike, penalty: ArrayLike, n: ArrayLike) -> Numbers:
    r"""One changed row moves the fit at most :math:`\beta / (\lambda n)`: :prf:ref:`ls-lemma-5`.

    >>> print(crm.stability.sensitivity(lipschitz=2, penalty=0.1, n=1000))
    0.02
    """
    lipschitz, penalty, n = validate.broadcastable(
        lipschitz=validate.within("lipschitz", lipschitz, "[0, inf)"),
        penalty=validate.within("penalty", penalty, "(0, inf)"),
        n=validate.whole("n", n),
    )
    return lipschitz / (penalty * n)


def radius(*, lipschitz: ArrayLike, penalty: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Numbers:
    r"""With probability :math:`1 - \delta` the fit is this close to its mean.

    .. math:: \frac\beta\lambda \sqrt{\frac{2 \ln(2/\delta)}{n}}

    The rows must be independent. See :prf:ref:`ls-lemma-4` and :prf:ref:`ls-lemma-6`.

    >>> print(crm.stability.radius(lipschitz=2, penalty=1, n=1000, delta=0.05).round(3))
    0.172
    """
    validate.shapes_fit(**locals())
    n = validate.whole("n", n)
    delta = validate.within("delta", delta, "(0, 1)")
    step = sensitivity(lipschitz=lipschitz, penalty=penalty, n=n)
    distance: Numbers = step * np.sqrt(n) * np.sqrt(2 * (np.log(2) - np.log(delta)))
    return distance
