"""Baselines, floors and groups on arrays: what is refused, and what comes of odd logs."""

import numpy as np
import pandas as pd
import pytest

import crm

N = 90
ACTIONS, REWARDS, X = np.arange(N) % 3, 1.0 * (np.arange(N) % 5 == 0), np.arange(N)[:, None] % 2
FIRST, SECOND = np.eye(3)[[0] * N], np.eye(3)[[1] * N]


def log(**changes):
    columns = {"actions": ACTIONS, "propensities": 1 / 3, "rewards": REWARDS, "contexts": X}
    return crm.Log(**columns | changes)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"min_propensity": 0.3, "propensities": [0.2] + [1 / 3] * 89}, "at least min_propensity"),
        ({"min_propensity": 0.4, "propensities": 0.4}, "for each other action"),
        ({"min_propensity": 1 / 3, "n_actions": 4}, "for each other action"),
        ({"min_propensity": 0}, "min_propensity must lie in"),
        ({"min_propensity": np.nan}, "min_propensity must"),
        ({"groups": range(N), "time_ordered": True}, "groups cannot be combined with a time"),
        ({"groups": range(N - 1)}, "groups"),
        ({"groups": [None] + ["u"] * 89}, "none missing"),
        ({"groups": [np.nan] + ["u"] * 89}, "name a group"),
        ({"groups": np.r_[np.nan, np.ones(89)]}, "name a group"),
        ({"groups": pd.Series([None] + ["u"] * 89, dtype="string")}, "none missing"),
    ],
)
def test_a_log_refuses(changes, words):
    with pytest.raises(ValueError, match=words):
        log(**changes)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"anytime": "yes"}, "anytime must be True or False"),
        ({"baseline": FIRST[1:]}, "baseline must have the log's 90 rows"),
        ({"baseline": 2 * FIRST}, "baseline must"),
        ({"reward_model": REWARDS}, "a column for each action"),
        ({"reward_model": FIRST[:, :2]}, "reward_model has 2 actions"),
        ({"reward_model": FIRST[1:]}, "reward_model must have the log's 90 rows"),
        ({"reward_model": FIRST * np.nan}, "reward_model must lie in"),
        ({"reward_model": type("Model", (), {"predict": None})()}, "and not a model"),
        ({"reward_model": FIRST, "baseline": np.full(N, 1 / 3)}, "probability of every action"),
    ],
)
def test_evaluate_and_compare_refuse(options, words):
    with pytest.raises(ValueError, match=words):
        crm.evaluate(log(), FIRST, **options)
    with pytest.raises(ValueError, match=words):
        crm.compare(log(), {"first": FIRST}, **options)


@pytest.mark.parametrize("targets", [{}, [FIRST]])
def test_compare_needs_named_targets(targets):
    with pytest.raises(ValueError, match="targets must map at least one name"):
        crm.compare(log(), targets)


def test_anytime_may_be_a_numpy_boolean():
    assert crm.evaluate(log(), FIRST, anytime=np.True_).anytime is True


@pytest.mark.parametrize(("method", "norm"), [("pac-bayes", None), ("london-sandler", 1)])
def test_a_method_with_no_proof_for_an_option_refuses_it(method, norm):
    with pytest.raises(ValueError, match="baseline needs the method sequential or holdout"):
        crm.learn_certified(log(), method, feature_norm=norm, baseline=FIRST)
    with pytest.raises(ValueError, match="groups needs the method sequential or holdout"):
        crm.learn_certified(log(groups=range(N)), method, feature_norm=norm)


def test_a_logger_below_the_floor_is_refused():
    logger = np.tile([0.5, 0.45, 0.05], (N, 1))
    logged = {"actions": ACTIONS % 2, "propensities": logger[0, ACTIONS % 2], "n_actions": 3}
    with pytest.raises(ValueError, match="logger must be at least min_propensity"):
        crm.learn_certified(log(**logged, min_propensity=0.1), logger=logger)


def test_a_baseline_that_was_trained_on_the_log_gets_no_verdict():
    trained = crm.learn_certified(log(), "holdout").policy
    assert crm.evaluate(log(), FIRST, baseline=trained).withdrawn
    with pytest.raises(ValueError, match="baseline was trained on rows of this same log"):
        crm.learn_certified(log(), baseline=trained)


@pytest.mark.parametrize("floor", [None, 1 / 3])
def test_one_row_or_one_group_decides_nothing(floor):
    row = log(actions=[0], rewards=[1], contexts=[[1]], n_actions=3, min_propensity=floor)
    group = log(rewards=ACTIONS == 0, groups=["u"] * N, min_propensity=floor)
    for each in (row, group):
        first, second = FIRST[: len(each)], SECOND[: len(each)]
        for result in (
            crm.evaluate(each, first, baseline=second, reward_model=first),
            crm.compare(each, {"first": first, "second": second})["first"],
            crm.learn_certified(each, baseline=second),
        ):
            assert result.verdict == "undecided" and result.lower < 0.05
            assert -1 <= result.gain_lower < -0.5 and 0.5 < result.gain_upper <= 1


@pytest.mark.parametrize("floor", [None, 1 / 3])
@pytest.mark.parametrize("outcome", [-1, 0, 0.3, 2])
def test_equal_outcomes_show_no_gain(outcome, floor):
    flat = log(rewards=[outcome] * N, value_range=(-1, 2), min_propensity=floor)
    report = crm.evaluate(flat, FIRST, baseline=SECOND)
    assert report.lower <= outcome <= report.upper and report.gain_lower < 0 < report.gain_upper
    assert report.gain_estimate == pytest.approx(0) and report.rows_needed is None


@pytest.mark.parametrize("floor", [None, 1 / 3])
def test_a_candidate_that_is_the_baseline_gains_nothing(floor):
    same = crm.evaluate(log(min_propensity=floor), FIRST, baseline=FIRST)
    assert -0.1 < same.gain_lower < 0 < same.gain_upper < 0.1
    assert (same.gain_estimate, same.rows_needed) == (0, None)
