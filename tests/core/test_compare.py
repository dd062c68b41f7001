"""What a comparison refuses, and what it makes of odd logs."""

import numpy as np
import pandas as pd
import pytest

import crm

N = 90
ACTIONS, REWARDS, X = np.arange(N) % 3, 1.0 * (np.arange(N) % 5 == 0), np.arange(N)[:, None] % 2
FIRST, SECOND = np.eye(3)[[0] * N], np.eye(3)[[1] * N]
TABLE = pd.DataFrame({"action": ACTIONS, "reward": REWARDS, "x": X[:, 0], "user": range(N)})
TABLE = TABLE.assign(propensity=1 / 3, step=range(N), q=0.2)
MODEL = dict.fromkeys(range(3), "q")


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


def test_anytime_is_refused_with_groups():
    with pytest.raises(ValueError, match="anytime cannot be combined with groups"):
        crm.evaluate(log(groups=range(N)), FIRST, anytime=True)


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
    with pytest.raises(ValueError, match="baseline was trained on rows of this log"):
        crm.learn_certified(log(), baseline=trained)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"min_propensity": 0.34}, "'propensity' must be at least min_propensity"),
        ({"min_propensity": 0.3, "propensity": 0.25}, "propensity must be at least min_propensity"),
        ({"min_propensity": 0.4, "propensity": 0.4}, "for each other action"),
        ({"min_propensity": "a third"}, "min_propensity must be a number"),
        ({"propensity": 2}, "propensity must lie in"),
        ({"group": "user", "time": "step"}, "groups cannot be combined with a time order"),
        ({"group": "action"}, "group must name a column of its own"),
        ({"baseline": 7}, "'7' is not an action of the log"),
        ({"baseline": 1, "baseline_action": "x"}, "and not both"),
        ({"plot": "gain.jpg"}, "plot must name a file that ends in"),
        ({"plot": "no such folder/gain.png"}, "in a folder that exists"),
    ],
)
def test_every_table_function_refuses(options, words):
    for function, own in [
        (crm.evaluate_table, {"always": 0}),
        (crm.compare_table, {}),
        (crm.learn_table, {"features": ["x"]}),
    ]:
        with pytest.raises(ValueError, match=words):
            function(TABLE, **own, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"anytime": True}, "anytime needs the same candidates at every look"),
        ({"always": [0], "anytime": True, "group": "user"}, "anytime cannot be combined"),
        ({"reward_model": ["q"]}, "reward_model must map each action to a column"),
        ({"reward_model": {0: "q", 1: "q"}}, "must name a declared action"),
        ({"reward_model": MODEL, "actions": range(4)}, "a column for each of the actions"),
        ({"reward_model": MODEL | {2: "absent"}}, "has no column 'absent'"),
        ({"reward_model": MODEL, "target": ["q"]}, "probability of every action"),
    ],
)
def test_compare_table_refuses(options, words):
    with pytest.raises(ValueError, match=words):
        crm.compare_table(TABLE, **options)


@pytest.mark.parametrize("missing", [None, np.nan, " "])
def test_a_row_of_a_table_must_name_its_group(missing):
    table = TABLE.assign(user=[missing] + ["u"] * 89)
    with pytest.raises(ValueError, match="'user' must name a group"):
        crm.evaluate_table(table, always=0, group="user")
    with pytest.raises(ValueError, match="'user' must name a group"):
        crm.learn_table(table, features=["x"], group="user")


def test_a_column_with_no_name_may_hold_the_groups():
    # That is the header which pandas gives to an index, such as one of users.
    table = TABLE.assign(**{"": np.arange(N) // 2})
    assert crm.evaluate_table(table, always=0, group="").groups == 45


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


def test_learning_from_a_few_groups_says_why_it_shows_nothing():
    many = {"actions": np.tile(ACTIONS, 9), "rewards": np.tile(REWARDS, 9)}
    result = crm.learn_certified(
        log(**many, contexts=np.tile(X, (9, 1)), groups=np.arange(810) % 2)
    )
    assert result.lower < 0.05 and any("group" in text for text in result.warnings)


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


def test_an_action_that_the_log_never_shows_is_ranked_last_and_undecided():
    reports = crm.compare_table(TABLE, actions=[3, 0, 1, 2], baseline=0)
    unseen = reports["3"]
    assert list(reports)[-1] == "3" and unseen.verdict == "undecided"
    assert (unseen.lower, unseen.upper, unseen.snips) == (0, 1, None)
