"""The martingale bounds against 60-digit arithmetic, out to the edges of their ranges."""

import itertools

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import e, log, mpf, sqrt

from crm import bounds

powers = st.floats(0, 1)
cases = st.builds(
    lambda t, share, kl, n, d: {
        "empirical_risk": 1 - share / (0.999 * 10 ** (-6 * t)),
        "kl": kl,
        "n": round(10 ** (10 * n)),
        "delta": 0.9 * 10 ** (-12 * d),
        "tau": 0.999 * 10 ** (-6 * t),
    },
    powers,
    powers | powers.map(lambda x: 10 ** (-9 * x)) | powers.map(lambda x: 1 - 10 ** (-16 * x)),
    st.just(0) | powers.map(lambda x: 10 ** (9 * x - 3)),
    powers,
    powers,
)


def pinsker(risk, kl, n, delta, tau):
    return risk + sqrt((kl + log((n + 1) / delta)) / (2 * n)) / tau


def kl_inverse(risk, kl, n, delta, tau):
    q, budget = min(tau * (1 - risk), 1), (kl + log((n + 1) / delta)) / n
    low, high = mpf(0), q
    for _ in range(150 if q else 0):
        m = (low + high) / 2
        distance = q * log(q / m) + ((1 - q) * log((1 - q) / (1 - m)) if q < 1 else 0)
        low, high = (m, high) if distance > budget else (low, m)
    return 1 - high / tau


def azuma(risk, kl, n, delta, tau):
    c, base = mpf(1.2), log(2 / delta)
    j = next(j for j in itertools.count(1) if kl + base + j * log(2) <= c ** (2 * j) * base)
    return risk + (1 + c) / (2 * sqrt(2) * tau) * sqrt((kl + base + j * log(2)) / n)


def bernstein(risk, kl, n, delta, tau):
    c = mpf(1.1)
    v = max(1, mpmath.ceil(log((e - 2) * n / log(2 / delta)) / (2 * log(c))) + 1)
    price = kl + log(2 * v / delta)
    if price <= (e - 2) * n * tau:
        return risk + (1 + c) * sqrt((e - 2) * price / (n * tau))
    return risk + 2 * price / (n * tau)


@pytest.mark.parametrize("precise", [pinsker, kl_inverse, azuma, bernstein])
@given(case=cases)
def test_agrees_to_nine_digits(precise, case):
    with mpmath.workdps(60):
        exact = precise(*map(mpf, case.values()))
        value = float(getattr(bounds, precise.__name__)(**case))
        assert abs(value - exact) <= 1e-9 * max(1, abs(exact))
        assert precise is not kl_inverse or value >= exact


@pytest.mark.parametrize("bound", [bounds.azuma, bounds.bernstein])
def test_the_grid_ratio_must_exceed_one(bound):
    case = {"empirical_risk": 0, "kl": 1, "n": 100, "delta": 0.05, "tau": 0.5}
    assert 0 < bound(**case, c=1 + 1e-12) < float("inf")
    with pytest.raises(ValueError, match="^c must"):
        bound(**case, c=1)
