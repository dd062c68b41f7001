"""The options that the table functions share: what they refuse, and their odd cases."""

import numpy as np
import pandas as pd
import pytest

import crm

N = 90
ACTIONS, REWARDS, X = np.arange(N) % 3, 1.0 * (np.arange(N) % 5 == 0), np.arange(N)[:, None] % 2
TABLE = pd.DataFrame({"action": ACTIONS, "reward": REWARDS, "x": X[:, 0], "user": range(N)})
TABLE = TABLE.assign(propensity=1 / 3, step=range(N), q=0.2)
MODEL = dict.fromkeys(range(3), "q")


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


@pytest.mark.parametrize("function", [crm.compare_table, crm.learn_table])
def test_a_misspelt_option_is_refused(function):
    with pytest.raises(TypeError, match="unexpected keyword argument 'groups'"):
        function(TABLE, groups="user")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"anytime": True}, "anytime needs the same candidates at every look"),
        ({"always": [0], "anytime": True, "group": "user"}, "anytime cannot be combined"),
        ({"reward_model": ["q"]}, "reward_model must map each action to a column"),
        ({"reward_model": {0: "q", 1: "q"}}, "must name a declared action"),
        ({"reward_model": MODEL, "action_labels": range(4)}, "a column for each of the actions"),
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


def test_an_action_that_the_log_never_shows_is_ranked_last_and_undecided():
    reports = crm.compare_table(TABLE, action_labels=[3, 0, 1, 2], baseline=0)
    unseen = reports["3"]
    assert list(reports)[-1] == "3" and unseen.verdict == "undecided"
    assert (unseen.lower, unseen.upper, unseen.snips) == (0, 1, None)
