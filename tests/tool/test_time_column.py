"""The column that puts the rows of a table in time order."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import crm
from support.shop import shop_log

SHOP = pd.DataFrame(shop_log(600)).assign(step=range(600))
TIMES = pd.Series(pd.Timestamp("2025-12-20") + pd.to_timedelta(SHOP.step * 211, "min"))
OPTIONS = {"features": ["device", "basket"], "value_range": (0, 20)}
LEARN = "learn log.csv --range 0 20 --out p.npz --features device basket --time step --json"


@pytest.fixture(scope="module")
def by_step():
    """The certificate that every other way of writing the times must give."""
    return crm.learn_table(SHOP, **OPTIONS, time="step")


@pytest.mark.parametrize("fault", ["none", "sorted within each day", "daily cycle", "new visitors"])
def test_rows_that_drift_in_time_order_get_no_guarantee(fault):
    rng, n = np.random.default_rng(0), 4000
    step = np.arange(n)
    clicks = rng.random(n) < (np.where(step < 1200, 0.1, 0.5) if fault == "daily cycle" else 0.3)
    if fault == "sorted within each day":
        clicks = clicks[np.lexsort((clicks, step // 1000))]
    x = rng.normal(size=n) + (fault == "new visitors") * (step > 2000)
    columns = {"action": rng.integers(2, size=n), "reward": clicks, "propensity": 0.5}
    frame = pd.DataFrame(columns | {"step": step, "x": x}).sample(frac=1, random_state=0)
    result = crm.learn_table(frame, features=["x"], time="step", progress=False)
    if fault == "none":
        assert result.withdrawn is None
    elif fault == "new visitors":
        assert "features drift with time" in result.withdrawn
    else:
        assert "outcomes changed over time" in result.withdrawn


def test_the_assumption_is_always_listed():
    assert "did not learn" in str(crm.learn_table(SHOP, **OPTIONS).assumptions)
    assert "time order" in str(crm.learn_table(SHOP, **OPTIONS, time="step").assumptions)


def test_the_encoder_sees_only_the_earliest_rows():
    altered = SHOP.copy()
    altered.loc[180:, ["device", "basket"]] = "watch", 10**6
    first, second = (crm.learn_table(t[::-1], **OPTIONS, time="step") for t in (SHOP, altered))
    assert first.policy.encoder == second.policy.encoder
    assert np.array_equal(*(result.policy.mixture.stages[0].weights for result in (first, second)))


def test_rows_sorted_by_outcome_within_a_day_do_not_lift_the_bound():
    rng = np.random.default_rng(0)
    columns = {"day": rng.integers(2, size=8000), "reward": rng.integers(2, size=8000)}
    table = pd.DataFrame(columns).assign(action="a", propensity=1, x=1)
    result = crm.learn_table(table.sort_values(["day", "reward"]), features="x", time="day")
    assert 0.45 < result.lower < 0.5


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M", "%Y.%m.%d %H:%M"),
        *("%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d-%b-%Y %H:%M"),
        *("%B %d, %Y %I:%M:%S %p", "%Y%m%d%H%M", "%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S.%f"),
    ],
)
def test_any_spelling_and_any_row_order_give_the_same_certificate(command, spelling, by_step):
    expected = by_step.to_dict()
    SHOP.assign(step=TIMES.dt.strftime(spelling)).sample(frac=1, random_state=0).to_csv("log.csv")
    found = json.loads(command(LEARN))
    assert [found[k] for k in ("lower", "gain_lower")] == pytest.approx(
        [expected[k] for k in ("lower", "gain_lower")]
    )


def test_typed_times_and_time_zones(by_step):
    expected = by_step.lower
    aware = TIMES.dt.tz_localize("UTC")
    zones = [t.tz_convert("Asia/Tokyo" if i % 2 else "UTC").isoformat() for i, t in aware.items()]
    frames = [SHOP.assign(step=t) for t in (TIMES, aware.dt.tz_convert("Asia/Tokyo"), zones)]
    for frame in (*frames, pl.from_pandas(frames[0]), SHOP.assign(step=TIMES - TIMES[0])):
        assert crm.learn_table(frame, **OPTIONS, time="step").lower == pytest.approx(expected)


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (["01/02/2026", "02/01/2026"] * 300, "ambiguous: in '01/02/2026' the day or the month"),
        (["2026-01-01"] * 599 + [""], "row 600 of log.csv has an empty cell"),
        (["2026-01-01"] * 599 + ["soon"], "row 600 of log.csv has 'soon'"),
        ([*range(599), "x"], "row 600 of log.csv has 'x'"),
        (["14:30"] * 600, "like 2026-03-01 14:30:00"),
        ([7] * 600, "same in every row"),
    ],
)
def test_a_bad_time_names_its_cause(command, times, words):
    SHOP.assign(step=times).to_csv("log.csv")
    assert words in command(LEARN, fails=True)


def test_the_time_column_is_checked(command):
    SHOP.to_csv("log.csv")
    assert "of its own" in command(LEARN.replace("step", "reward"), fails=True)
    assert "both the time and a feature" in command(LEARN.replace("step", "basket"), fails=True)
    plain = "evaluate log.csv --range 0 20 --uniform 3"
    assert command(f"{plain} --time step") == command(plain)
    assert "no column 'when'" in command(f"{plain} --time when", fails=True)
    with pytest.raises(ValueError, match="time_ordered"):
        crm.Log(actions=[0], propensities=[1], rewards=[0], time_ordered="step")
