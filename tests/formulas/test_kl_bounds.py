"""The two kl bounds, with 2 sqrt(n) or n + 1 as the bound on the moment."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crm import bounds

USUAL = {"empirical_risk": 0.2, "kl": 3.0, "n": 1000, "delta": 0.05, "tau": 0.1}
cases = st.builds(
    lambda tau, share, kl, n, delta: {
        "empirical_risk": 1 - share / tau,
        "kl": kl,
        "n": n,
        "delta": delta,
        "tau": tau,
    },
    st.floats(1e-6, 0.999),
    st.floats(0, 1),
    st.floats(0, 1e6),
    st.integers(1, 10**10),
    st.floats(1e-12, 0.999),
)


def test_pinsker_by_hand():
    # KL + ln(2 * 10 / 0.5) = 8, so the root is sqrt(8 / 200) = 0.2.
    case = {"empirical_risk": 0.1, "kl": 8 - math.log(40), "n": 100, "delta": 0.5, "tau": 0.5}
    assert bounds.pinsker(**case, moment_bound="sqrt") == pytest.approx(0.5)


def test_the_kl_inverse_by_hand():
    # At the lowest estimate kl(1 || m) = -ln m, so m ** 4 = delta / (2 * 2) = 1 / 256.
    case = {"empirical_risk": -1, "kl": 0, "n": 4, "delta": 1 / 64, "tau": 0.5}
    assert bounds.kl_inverse(**case, moment_bound="sqrt") == pytest.approx(0.5)


@given(cases)
def test_the_kl_inverse_is_rounded_upward(case):
    with mpmath.workdps(60):
        risk, kl, n, delta, tau = map(mpmath.mpf, case.values())
        q, level = min(tau * (1 - risk), 1), (kl + mpmath.log(2 * mpmath.sqrt(n) / delta)) / n
        low, high = mpmath.mpf(0), q
        for _ in range(150 if q else 0):
            m = (low + high) / 2
            tails = (1 - q) * mpmath.log((1 - q) / (1 - m)) if q < 1 else 0
            low, high = (m, high) if q * mpmath.log(q / m) + tails > level else (low, m)
        exact = 1 - high / tau
        error = float(bounds.kl_inverse(**case, moment_bound="sqrt")) - exact
        assert 0 <= error <= 1e-9 * max(1, abs(exact))


@pytest.mark.parametrize("bound", [bounds.pinsker, bounds.kl_inverse])
class TestBothBounds:
    def test_the_default_is_linear(self, bound):
        assert bound(**USUAL) == bound(**USUAL, moment_bound="linear")
        assert bound(**USUAL) > bound(**USUAL, moment_bound="sqrt")

    @given(case=cases)
    def test_sqrt_is_never_looser(self, bound, case):
        linear = bound(**case)
        assert bound(**case, moment_bound="sqrt") <= linear + 1e-9 * max(1, abs(linear))

    def test_they_agree_on_one_row(self, bound):
        case = USUAL | {"n": 1, "empirical_risk": -9}
        assert bound(**case, moment_bound="sqrt") == bound(**case)

    def test_broadcasts(self, bound):
        grid = bound(**USUAL | {"kl": [[0], [3]], "n": [10, 100, 1000]}, moment_bound="sqrt")
        assert grid.shape == (2, 3)
        assert grid[1, 2] == pytest.approx(bound(**USUAL, moment_bound="sqrt"))

    @pytest.mark.parametrize("value", ["Sqrt", "", None, True, 2, ["sqrt"], np.array(["sqrt"] * 2)])
    def test_names_a_bad_value(self, bound, value):
        with pytest.raises(ValueError, match=r"^moment_bound must be one of linear, sqrt"):
            bound(**USUAL, moment_bound=value)
