import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crm import mixed_logit, stability
from crm.divergences import binary_kl

# The mean of r / max(p, tau) is (2 + 0 + 1) / 3 = 1.
LOG = {"rewards": [1, 0, 1], "propensities": [0.1, 0.5, 1], "tau": 0.5}
SHAPE = {"dim": 3, "feature_norm": 2, "prior_variance": 10}


def test_kl_by_hand():
    gaussians = {"distance": 2, "variance": 1, "prior_variance": math.e, "dim": 2}
    assert mixed_logit.kl(**gaussians) == pytest.approx(3 / math.e)
    assert mixed_logit.kl_bound(**gaussians) == pytest.approx(2 / math.e + 1)


@given(st.floats(0, 100), st.floats(1e-9, 1), st.integers(1, 10**4))
def test_kl_bound_wastes_at_most_half_the_dimension(distance, variance, dim):
    gaussians = {"distance": distance, "variance": variance, "prior_variance": 1, "dim": dim}
    assert -1e-9 <= mixed_logit.kl_bound(**gaussians) - mixed_logit.kl(**gaussians) <= dim / 2


def test_probability_bounds_by_hand_and_unclipped():
    pair = mixed_logit.probability_bounds(softmax=0.5, variance=math.log(2) / 2, feature_norm=2)
    assert pair == pytest.approx((0.25, 8))


def test_probability_bounds_survive_overflow():
    lower, upper = mixed_logit.probability_bounds(softmax=[0, 1], variance=1e6, feature_norm=1e3)
    assert lower.tolist() == [0, 0] and upper.tolist() == [0, math.inf]


def test_optimal_variance_by_hand():
    assert mixed_logit.optimal_variance(**LOG, **SHAPE) == pytest.approx(6 / (4 * 0.5 * 2))


@pytest.mark.parametrize(
    "change",
    [
        {"rewards": [0, 0, 0]},
        {"feature_norm": 0},
        {"dim": 99},
        {"rewards": [1], "propensities": [1]},
    ],
)
def test_optimal_variance_stops_at_the_prior(change):
    assert mixed_logit.optimal_variance(**LOG | SHAPE | change) == 10


@pytest.mark.parametrize("name", [*LOG, *SHAPE])
def test_optimal_variance_names_a_bad_argument(name):
    with pytest.raises(ValueError, match=f"^{name} must"):
        mixed_logit.optimal_variance(**LOG | SHAPE | {name: -1})


def test_stability_by_hand():
    fit = {"lipschitz": 1, "penalty": 0.5, "n": 100}
    assert stability.sensitivity(**fit) == pytest.approx(0.02)
    assert stability.radius(**fit, delta=2 * math.exp(-2)) == pytest.approx(0.4)


def test_binary_kl_at_the_ends():
    values = binary_kl([0, 1, 0, 1, 0.5, 0.5, 0], [0, 1, 1, 0, 0, 1, 0.5])
    assert values == pytest.approx([0, 0, np.inf, np.inf, np.inf, np.inf, math.log(2)])


@given(st.floats(1e-12, 0.99), st.floats(1e-5, 1e-2))
def test_binary_kl_is_accurate_for_close_coins(q, step):
    m = q * (1 - step)
    with mpmath.workdps(60):
        a, b = mpmath.mpf(q), mpmath.mpf(m)
        exact = a * mpmath.log(a / b) + (1 - a) * mpmath.log((1 - a) / (1 - b))
    assert binary_kl(q, m) == pytest.approx(float(exact), rel=1e-9, abs=0)
