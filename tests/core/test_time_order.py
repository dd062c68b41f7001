"""Logs that were written by a policy which learns, and the splits that follow time."""

from dataclasses import replace

import numpy as np
import pytest

import crm
from crm._objects.splits import CUTS, Splitter, validation_split
from support.adaptive import AdaptiveWorld, epsilon_greedy
from support.stress import adaptive_worlds, worlds

WORLD = AdaptiveWorld(epsilon_greedy, np.full((300, 5), 0.1), 40)


def warns_of_change(result):
    return any("time_ordered=True" in warning for warning in result.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_time_order_mends_the_false_certificate_of_a_shuffle(seed):
    log, _ = WORLD.log(np.random.default_rng(seed))
    shuffled = crm.learn_certified(replace(log, time_ordered=False), progress=False)
    assert shuffled.lower > 0.1 and warns_of_change(shuffled)
    for method in CUTS:
        result = crm.learn_certified(log, method, progress=False)
        assert 0.05 < result.lower < 0.1 and result.gain_lower < 0 and result.warnings == []


def test_a_change_is_noticed_in_a_shuffled_file_and_where_no_context_repeats():
    log, _ = adaptive_worlds()["Thompson sampling"].log(rng := np.random.default_rng(0), False)
    columns = {name: getattr(log, name) for name in ("actions", "propensities", "rewards")}
    rows = rng.permutation(len(log))
    mixed = crm.Log(contexts=log.contexts[rows], **{k: v[rows] for k, v in columns.items()})
    continuous = crm.Log(contexts=rng.normal(size=(len(log), 2)), **columns)
    assert all(warns_of_change(crm.learn_certified(x, "holdout")) for x in (mixed, continuous))


@pytest.mark.parametrize("name", worlds())
def test_a_fixed_policy_gets_no_such_warning(name):
    log = worlds()[name].log(np.random.default_rng(0))
    assert not warns_of_change(crm.learn_certified(log, "holdout"))


@pytest.mark.parametrize("method", CUTS)
def test_every_split_follows_time_and_keeps_equal_times_together(method):
    times = np.random.default_rng(0).integers(7, size=500)
    for earlier, following in Splitter.by_time(times).splits(method):
        assert times[earlier].max() < times[following].min()
        assert np.all(np.diff(times[earlier]) >= 0)


def test_penalties_are_tuned_on_the_latest_rows():
    log = crm.Log(actions=[0] * 10, propensities=[1] * 10, rewards=[0] * 10, time_ordered=True)
    assert validation_split(log, np.random.default_rng(0)).following.tolist() == [8, 9]
