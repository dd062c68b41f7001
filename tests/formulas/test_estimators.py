import pytest
from hypothesis import given
from hypothesis import strategies as st

from crm import estimators

# The weights are 1, 4 and 5.
ROWS = {"rewards": [1, 0.5, 0], "propensities": [0.5, 0.1, 0.2], "target": [0.5, 0.4, 1]}
logs = st.lists(st.tuples(st.floats(0, 1), st.floats(1e-9, 1), st.floats(1e-9, 1)), min_size=1).map(
    lambda rows: dict(zip(ROWS, zip(*rows, strict=True), strict=True))
)


def test_by_hand():
    assert estimators.ips_risk(**ROWS) == pytest.approx(1 - 3 / 3)
    assert estimators.truncated_ips_risk(**ROWS, tau=0.4) == pytest.approx(1 - 1.5 / 3)
    assert estimators.self_normalised_risk(**ROWS) == pytest.approx(1 - 3 / 10)


@given(logs, st.floats(1e-6, 0.99))
def test_truncation_raises_the_estimate_into_its_range(log, tau):
    truncated = estimators.truncated_ips_risk(**log, tau=tau)
    assert max(estimators.ips_risk(**log), 1 - (1 + 1e-12) / tau) <= truncated <= 1


@given(logs)
def test_snips_is_a_weighted_average(log):
    reward = 1 - estimators.self_normalised_risk(**log)
    assert min(log["rewards"]) - 1e-12 <= reward <= max(log["rewards"]) + 1e-12


def test_no_rewards_means_risk_one():
    assert estimators.truncated_ips_risk(**ROWS | {"rewards": [0, 0, 0]}, tau=1e-6) == 1


def test_snips_refuses_zero_weight():
    with pytest.raises(ValueError, match="target"):
        estimators.self_normalised_risk(**ROWS | {"target": [0, 0, 0]})


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("value", [[0.5], [], 0.5, [0.5, 0.5, 50], [0.5, 0.5, float("nan")]])
def test_names_a_bad_column(name, value):
    with pytest.raises(ValueError, match=name):
        estimators.ips_risk(**ROWS | {name: value})


def test_truncation_does_not_hide_a_zero_propensity():
    with pytest.raises(ValueError, match="propensities.*index 1"):
        estimators.truncated_ips_risk(**ROWS | {"propensities": [1, 0, 1]}, tau=0.1)


ROW = {"actions": [1], "rewards": [1], "propensities": [0.5], "predictions": [[0.2, 0.4]]}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("actions", [2]),
        ("actions", [0, 1]),
        ("rewards", [2]),
        ("propensities", [0]),
        ("predictions", [0.2, 0.4]),
    ],
)
def test_doubly_robust_scores_name_a_bad_argument(name, value):
    with pytest.raises(ValueError, match=name):
        estimators.doubly_robust_scores(**ROW | {name: value})
