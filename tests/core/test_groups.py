"""Rows that belong together, such as those of one user, count as one observation."""

import numpy as np
import pytest

import crm

N = 90
ACTIONS, REWARDS, X = np.arange(N) % 3, 1.0 * (np.arange(N) % 5 == 0), np.arange(N)[:, None] % 2
FIRST, SECOND = np.eye(3)[[0] * N], np.eye(3)[[1] * N]


def always(action, log):
    return np.eye(log.n_actions)[np.full(len(log), action)]


def test_groups_stop_the_false_verdicts_on_returning_users():
    verdicts = {"ignored": [], "given": []}
    for rng in map(np.random.default_rng, range(20)):
        # Each user likes one of two actions, so on new users neither is better.
        users, actions = np.repeat(np.arange(40), 200), rng.integers(2, size=8000)
        liked = actions == rng.integers(2, size=40)[users]
        rewards = rng.random(8000) < np.where(liked, 0.6, 0.1)
        for name, groups in (("ignored", None), ("given", users)):
            log = crm.Log(actions=actions, propensities=0.5, rewards=rewards, groups=groups)
            verdicts[name].append(crm.evaluate(log, always(1, log)).verdict)
    assert verdicts["given"].count("undecided") == 20
    assert verdicts["ignored"].count("undecided") < 14


def test_with_groups_the_mean_is_that_of_the_mean_user():
    users = np.r_[np.zeros(900), np.arange(1, 100)]
    log = crm.Log(actions=[0] * 999, propensities=1, rewards=users == 0, groups=users)
    report = crm.evaluate(log, always(0, log))
    assert (report.n, report.groups) == (999, 100)
    assert (report.logged_mean, report.snips) == pytest.approx((0.01, 0.01))
    assert report.upper < 0.1 and "for the mean group" in repr(report)


def log(**changes):
    columns = {"actions": ACTIONS, "propensities": 1 / 3, "rewards": REWARDS, "contexts": X}
    return crm.Log(**columns | changes)


def test_anytime_is_refused_with_groups():
    with pytest.raises(ValueError, match="anytime cannot be combined with groups"):
        crm.evaluate(log(groups=range(N)), FIRST, anytime=True)


def test_learning_from_a_few_groups_says_why_it_shows_nothing():
    many = {"actions": np.tile(ACTIONS, 9), "rewards": np.tile(REWARDS, 9)}
    result = crm.learn_certified(
        log(**many, contexts=np.tile(X, (9, 1)), groups=np.arange(810) % 2)
    )
    assert result.lower < 0.05 and any("group" in text for text in result.warnings)
