"""What a report or a certificate tells its reader."""

import numpy as np
import pandas as pd
import pytest

import crm
from support.examples import NEWSSTAND

LOG = NEWSSTAND.sample(500, np.random.default_rng(0))


def test_a_report_lists_its_assumptions():
    report = crm.evaluate(LOG, LOG.propensities)
    assert (
        "chosen without this log" in report.assumptions[-2]
        and "one look" in report.assumptions[-1]
        and "Assumes:" in str(report)
    )


def test_the_advice_on_copies_is_about_event_ids():
    names, rows = ("actions", "propensities", "rewards"), np.repeat(np.arange(500), 2)
    contexts = np.random.default_rng(0).normal(size=(500, 1))
    twice = crm.Log(
        contexts=contexts[rows], non_adaptive=True, **{k: getattr(LOG, k)[rows] for k in names}
    )
    assert "one row for each event id" in crm.learn_certified(twice).withdrawn


def counted(columns, *cells):
    """Each cell has its columns' values, then its number of rows and how many were rewarded."""
    rows = [(*key, float(i < wins)) for *key, n, wins in cells for i in range(n)]
    return pd.DataFrame(rows, columns=[*columns, "reward"]).sample(frac=1, random_state=0)


def always(action, log):
    return np.eye(log.n_actions)[np.full(len(log), action)]


@pytest.mark.parametrize(("floor", "rates"), [(None, [0.3, 0.42]), (0.5, [0.02, 0.04])])
def test_a_log_of_the_length_needed_decides_about_four_times_in_five(floor, rates):
    def report(actions, rewards):
        log = crm.Log(actions=actions, propensities=0.5, rewards=rewards, min_propensity=floor)
        return crm.evaluate(log, always(1, log), baseline=always(0, log))

    pilot = counted(["action"], *[(a, 200, round(200 * rate)) for a, rate in enumerate(rates)])
    needed, rng = report(pilot.action, pilot.reward).rows_needed, np.random.default_rng(0)
    verdicts = [
        report(actions, rng.random(needed) < np.take(rates, actions)).verdict
        for actions in rng.integers(2, size=(60, needed))
    ]
    assert 0.65 <= verdicts.count("better") / 60 <= 0.93
