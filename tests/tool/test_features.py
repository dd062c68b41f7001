"""Features as they come: empty cells, sentinels, long tails, dates and times."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import crm
from crm._objects.splits import Splitter

N = 3000
RNG = np.random.default_rng(0)
X, U, COIN, LUCK = RNG.normal(size=N), *RNG.random((3, N))
TIME = pd.Series(pd.Timestamp("2026-03-01") + pd.to_timedelta(np.round(X * 1e6), "s"))
UNSCORED, SCORED = np.split(Splitter.shuffled(N, 0).order, [900])


def log_of(feature, a_is_best):
    """The better action earns 0.7, and the other 0.3."""
    took_a = COIN < 0.5
    reward = 1 * (LUCK < np.where(took_a == a_is_best, 0.7, 0.3))
    logged = {"action": np.where(took_a, "a", "b"), "propensity": 0.5, "reward": reward}
    return pd.DataFrame({"x": feature} | logged)


def learned(table):
    return crm.learn_table(table, features=["x"], progress=False).policy


def replaced(values, rows, value):
    changed = pd.Series(values).astype(object if isinstance(value, str) else values.dtype)
    changed[rows] = value
    return changed


CASES = {
    "clean": (X, X > 0),
    "sentinel in 1%": (np.where(U < 0.01, -9999, X), X > 0),
    "sentinel in 30%": (np.where(U < 0.3, -9999, X), (U < 0.3) | (X > 0)),
    "-1 among ages": (np.where(U < 0.3, -1, np.round(18 + 70 * U**3)), (U < 0.3) | (U > 0.8)),
    "one unscored outlier": (replaced(X, UNSCORED[0], 1e300), X > 0),
    "one scored outlier": (replaced(X, SCORED[0], -1e300), X > 0),
    "long tail": (np.exp(2 * X), X > 0),
    "top of a long tail": (np.exp(2 * X), X > 1.3),
    "rare flag": (1 * (U < 0.06), U < 0.06),
    "flag with a sentinel": (np.where(U > 0.9, -9999, 1 * (U < 0.1)), U < 0.1),
    "mostly zero": (np.where(U < 0.3, np.exp(2 * X + 5), 0), (U < 0.3) & (X > 0)),
    "typed time": (TIME.dt.tz_localize("Etc/GMT+5"), X > 0),
    "time as text": (TIME.astype(str), X > 0),
    "date or none": (TIME.dt.date.where(U > 0.3), (U <= 0.3) | (X > 0)),
    "last date as a sentinel": (TIME.astype(str).where(U > 0.3, "9999-12-31"), (U > 0.3) & (X > 0)),
    "time of day": (TIME.dt.time, TIME.dt.hour > 11),
}


@pytest.mark.parametrize("case", CASES)
def test_the_best_policy_is_nearly_found(case):
    policy = learned(table := log_of(*CASES[case]))
    chance_of_a = policy.predict_proba(table)[:, 0]
    value = 0.3 + 0.4 * np.where(CASES[case][1], chance_of_a, 1 - chance_of_a).mean()
    assert value > 0.685 and 0.6 < policy.certificate.lower < value


@pytest.mark.parametrize("values", [X, np.round(100 * U), 1 * (U < 0.02), np.ones(N)])
def test_a_plain_column_is_only_centred_and_scaled(values):
    encoder, seen = learned(log_of(values, X > 0)).encoder, values[UNSCORED]
    expected = np.column_stack([np.ones(N), (values - seen.mean()) / (seen.std() or 1)])
    assert encoder.contexts(N, {"x": values}, {}) == pytest.approx(expected, abs=1e-12)


def test_an_empty_cell_is_a_case_of_its_own(command):
    """Action a earns 0.6 and b 0.2 if the age is known, and the reverse if it is not."""
    blanks = ["", "NA", "NaN", "null", " n/a ", "None", "<NA>", "\\N", "-", "?"]
    rows = [
        (
            i,
            age or blanks[i % 10],
            action,
            0.5,
            int(i < (300 if (action == "a") == bool(age) else 100)),
        )
        for age in ("20", "60", "")
        for action in "ab"
        for i in range(500)
    ]
    table = pd.DataFrame(rows, columns=["number", "age", "action", "propensity", "reward"])
    table.to_csv("log.csv")
    assert 0.53 < json.loads(command("learn log.csv --features age --out p --json"))["lower"] < 0.6
    typed = table.assign(age=pd.to_numeric(table.age, errors="coerce").astype("Int64"))
    typed.to_parquet("log.parquet")
    typed.to_json("log.jsonl", orient="records", lines=True)
    for name in ("log.csv", "log.parquet", "log.jsonl"):
        chances = pd.read_csv(io.StringIO(command("predict p", name)))
        assert chances.a.tolist() == [1] * 2000 + [0] * 1000
        report = json.loads(command("evaluate --policy p --json", name, withdrawn=True))
        assert report["ips"] == pytest.approx(0.6) and "trained" in report["withdrawn"]
    assert "row 2001" in command("compare log.csv --policy p --target age", fails=True)


@pytest.mark.parametrize(
    ("spelling", "early", "late"),
    [
        ("%d.%m.%Y", "03.02.2026", "02.04.2026"),
        ("%m/%d/%Y %I:%M %p", "02/03/2026", "04/02/2026"),
    ],
)
def test_the_order_of_day_and_month_is_saved(spelling, early, late, tmp_path):
    learned(log_of(TIME.dt.strftime(spelling), X > 0)).save(tmp_path / "policy")
    dates = pd.DataFrame({"x": [early, late, "2026-02-03", "2 April 2026"]})
    assert crm.load_policy(tmp_path / "policy").predict_proba(dates)[:, 0].tolist() == [0, 1, 0, 1]


def test_the_order_of_day_and_month_is_never_guessed():
    firsts = TIME.dt.strftime("01.%m.%Y")
    with pytest.raises(ValueError, match="'x' is ambiguous.*the day or the month.*--categorical"):
        learned(log_of(replaced(firsts, SCORED, "31.03.2026"), X > 0))
    with pytest.raises(ValueError, match="must hold dates such as 31.03.2026"):
        learned(log_of(TIME.dt.strftime("%d.%m.%y"), X > 0))
    policy = learned(log_of(TIME.dt.strftime("%b %d, %Y"), X > 0))
    for cell in ("03/04/2026", "03.04.26", "soon", "17"):
        with pytest.raises(ValueError, match=f"must hold dates.*row 2 .*'{cell}'"):
            policy.predict_proba(pd.DataFrame({"x": ["2026-03-04", cell]}))


@pytest.mark.parametrize(
    ("unscored", "scored"),
    [
        (X, np.nan),
        (X, -9999),
        (np.exp(2 * X), 0),
        (np.where(U < 0.1, np.nan, X), 1),
        (np.full(N, np.nan), 1),
        (np.full(N, "NA"), "1"),
        (np.full(N, "soon"), "2026-03-01"),
        (np.where(U < 0.6, "low", "7"), "7"),
        (TIME.dt.strftime("%d.%m.%Y"), "2030-01-01"),
    ],
)
def test_no_scored_cell_changes_the_encoding(unscored, scored):
    columns = unscored, replaced(unscored, SCORED, scored)
    first, second = (learned(log_of(column, X > 0)) for column in columns)
    assert first.encoder == second.encoder
    assert np.array_equal(first.mixture.stages[0].weights, second.mixture.stages[0].weights)


@pytest.mark.parametrize(
    ("unscored", "scored"),
    [(X, "low"), (TIME.astype(str), "7"), (TIME.dt.strftime("%d/%m/%Y"), "03/31/2026")],
)
def test_scored_cells_of_another_kind_stop_the_run(unscored, scored):
    with pytest.raises(ValueError, match=rf"'{scored}' \(2100 bad rows"):
        learned(log_of(replaced(unscored, SCORED, scored), X > 0))


def test_a_category_in_two_spellings_gets_a_warning():
    log = pd.DataFrame({"device": ["phone"] * 100 + ["Phone"] * 100, "action": ["a", "b"] * 100})
    result = crm.learn_table(log.assign(reward=1), features=["device"], propensity=0.5)
    assert any("categories 'Phone' and 'phone'" in warning for warning in result.warnings)


def test_a_feature_of_yes_and_no_is_a_category():
    policy = learned(log_of(np.where(X > 0, "yes", "no"), X > 0))
    assert sorted(policy.encoder.categories["x"]) == ["no", "yes"]


def test_a_float32_feature_keeps_its_stored_value():
    """A saved policy finds its sentinel by equality."""
    values = np.where(U < 0.3, -999.9, X).astype(np.float32)
    narrow = learned(log_of(values, X > 0))
    assert narrow.encoder == learned(log_of(values.astype(float), X > 0)).encoder


def test_a_feature_with_an_ambiguous_zone_is_refused():
    with pytest.raises(ValueError, match="BST may stand for several time zones"):
        learned(log_of(TIME.astype(str) + " BST", X > 0))
