import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crm import bounds

BOUNDS = [
    bounds.london_sandler,
    bounds.london_sandler_any_tau,
    bounds.pinsker,
    bounds.kl_inverse,
    bounds.azuma,
    bounds.bernstein,
]
USUAL = {"empirical_risk": 0.2, "kl": 3.0, "n": 1000, "delta": 0.05, "tau": 0.1}
GAUSSIAN = {"variance": 0.5, "prior_variance": 1, "dim": 4, "feature_norm": 1}
MIXED = {"softmax_risk": 0.2, "distance": 2, "n": 1000, "delta": 0.05, "tau": 0.1} | GAUSSIAN


@st.composite
def cases(draw):
    tau = draw(st.floats(1e-6, 0.999))
    return {
        "tau": tau,
        "empirical_risk": 1 - draw(st.floats(0, 1)) / tau,
        "kl": draw(st.floats(0, 1e6)),
        "n": draw(st.integers(2, 10**10)),
        "delta": draw(st.floats(1e-12, 0.999)),
    }


def at_most(low, high):
    return low <= high + 1e-9 * max(1, abs(high))


def test_theorem_1_by_hand():
    # KL + ln(n / delta) = 25, so b = 50 / (0.5 * 100) = 1 and the root is sqrt(0.44 + 1) = 1.2.
    kl = 25 - math.log(101 / 0.5)
    value = bounds.london_sandler(empirical_risk=0.44, kl=kl, n=101, delta=0.5, tau=0.5)
    assert value == pytest.approx(0.44 + 1.2 + 1)


def test_theorem_4_by_hand():
    # KL + ln(2n / (delta tau)) = 50, so b = 200 / 50 = 4 and the root is sqrt(4 * 4).
    kl = 50 - math.log(808)
    value = bounds.london_sandler_any_tau(empirical_risk=1, kl=kl, n=101, delta=0.5, tau=0.5)
    assert value == pytest.approx(1 + 4 + 4)


def test_mcallester_by_hand():
    # b = 2 * 8 / 100 = 0.16, and sqrt(0.25 * 0.16) = 0.2.
    value = bounds.mcallester(empirical_loss=0.25, kl=8 - math.log(202), n=101, delta=0.5)
    assert value == pytest.approx(0.25 + 0.2 + 0.16)


def test_theorem_2_by_hand():
    # Half the reward survives the noise, and Gamma / 2 = 4 / (2 * 2 ln 2) as the variances agree.
    variance = 2 * math.log(2)
    value = bounds.london_sandler_mixed_logit(
        **MIXED | {"variance": variance, "prior_variance": variance}
    )
    expected = bounds.london_sandler(**USUAL | {"empirical_risk": 0.6, "kl": 1 / math.log(2)})
    assert value == pytest.approx(expected)


def test_theorem_3_by_hand():
    # ln(4 / delta) = 5, so the radius is (2 / 0.2) sqrt(10 / 1000) = 1.
    delta = 4 * math.exp(-5)
    value = bounds.london_sandler_learned_prior(
        **MIXED | {"delta": delta}, lipschitz=2, penalty=0.2
    )
    expected = bounds.london_sandler_mixed_logit(**MIXED | {"delta": delta / 2, "distance": 3})
    assert value == pytest.approx(expected)


@pytest.mark.parametrize("bound", BOUNDS)
class TestEveryBound:
    @given(case=cases())
    def test_is_finite_and_above_the_estimate(self, bound, case):
        assert case["empirical_risk"] <= bound(**case) < math.inf

    @given(case=cases(), share=st.floats(0, 1))
    def test_rises_with_the_estimate(self, bound, case, share):
        risk = case["empirical_risk"] + share * (1 - case["empirical_risk"])
        assert at_most(bound(**case), bound(**case | {"empirical_risk": risk}))

    def test_tends_to_the_estimate(self, bound):
        assert bound(**USUAL | {"n": 1e18}) == pytest.approx(0.2, abs=1e-6)

    @pytest.mark.parametrize("risk", [1 - 1e6, 0, 1])
    def test_edges(self, bound, risk):
        edge = USUAL | {"empirical_risk": risk, "tau": 1e-6, "n": 1e10}
        assert np.isfinite(bound(**edge | {"kl": 0}))
        assert bound(**edge | {"kl": math.inf}) == (1 if bound is bounds.kl_inverse else math.inf)

    def test_broadcasts(self, bound):
        grid = bound(**USUAL | {"kl": [[0], [3]], "n": [10, 100, 1000]})
        assert grid.shape == (2, 3)
        assert grid[1, 2] == pytest.approx(bound(**USUAL))
        assert isinstance(bound(**USUAL), float)

    @pytest.mark.parametrize(
        ("name", "value"),
        [(name, bad) for name in USUAL for bad in (math.nan, None, "1", 1j)]
        + [("empirical_risk", 1.1), ("empirical_risk", -9.1), ("kl", -1), ("kl", [1, -1])]
        + [("n", 0), ("n", 2.5), ("n", math.inf), ("delta", 0), ("delta", 1)]
        + [("tau", 0), ("tau", 1)],
    )
    def test_names_a_bad_argument(self, bound, name, value):
        with pytest.raises(ValueError, match=f"^{name} must"):
            bound(**USUAL | {name: value})

    def test_names_shapes_that_clash(self, bound):
        with pytest.raises(ValueError, match=r"kl \(2,\), n \(3,\)"):
            bound(**USUAL | {"kl": [1, 2], "n": [1, 2, 3]})


# Bernstein drops where it changes case, and Azuma's grid moves with delta.
@pytest.mark.parametrize("bound", BOUNDS[:5])
@given(case=cases(), extra=st.floats(0, 1e3))
def test_rises_with_kl(bound, case, extra):
    assert at_most(bound(**case), bound(**case | {"kl": case["kl"] + extra}))


@pytest.mark.parametrize("bound", BOUNDS[:4])
@given(case=cases())
def test_rises_with_the_confidence(bound, case):
    assert at_most(bound(**case), bound(**case | {"delta": case["delta"] / 2}))


@given(cases())
def test_the_kl_inverse_is_below_its_relaxations(case):
    least = min(1, bounds.pinsker(**case), bounds.london_sandler(**case))
    assert at_most(bounds.kl_inverse(**case), least)


@pytest.mark.parametrize("risk", [-9, 0.2])
def test_one_row_gives_no_bound(risk):
    assert bounds.london_sandler(**USUAL | {"n": 1, "empirical_risk": risk}) == math.inf
    assert bounds.london_sandler_any_tau(**USUAL | {"n": 1, "empirical_risk": risk}) == math.inf


@given(cases())
def test_choosing_tau_costs_something(case):
    assert bounds.london_sandler(**case) < bounds.london_sandler_any_tau(**case)


@pytest.mark.parametrize(
    ("name", "value"),
    [("softmax_risk", 2), ("distance", -1), ("variance", 1.5), ("variance", 0), ("dim", 0.5)]
    + [("lipschitz", -1), ("penalty", 0), ("delta", 1.5), ("feature_norm", math.inf)],
)
def test_theorem_3_names_a_bad_argument(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        bounds.london_sandler_learned_prior(**MIXED | {"lipschitz": 2, "penalty": 1, name: value})


def test_forgives_rounding_in_computed_arguments():
    assert bounds.london_sandler(**USUAL | {"kl": -1e-17}) == bounds.london_sandler(
        **USUAL | {"kl": 0}
    )
    wide = MIXED | {"prior_variance": 2}
    assert bounds.london_sandler_mixed_logit(
        **wide | {"variance": math.sqrt(2) ** 2}
    ) == bounds.london_sandler_mixed_logit(**wide | {"variance": 2})


def test_a_bound_built_on_another_names_its_own_arguments():
    with pytest.raises(ValueError, match=r"distance \(2,\), n \(3,\)"):
        bounds.london_sandler_mixed_logit(**MIXED | {"distance": [1, 2], "n": [10, 20, 30]})
