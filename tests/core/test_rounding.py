"""Logs and commands from which an honest user could once draw a wrong conclusion."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crm
from support.examples import NEWSSTAND

LOG = NEWSSTAND.sample(500, np.random.default_rng(0))
TABLE = pd.DataFrame({"action": ["a", "b"] * 50, "reward": [1, 0] * 50, "propensity": 0.5})


def noise(n, propensity, seed, mean=0.9, actions=3):
    rng = np.random.default_rng(seed)
    columns = {"actions": rng.integers(actions, size=n), "rewards": rng.random(n) < mean}
    return crm.Log(**columns, propensities=np.full(n, propensity), contexts=np.ones((n, 1)))


def test_a_mean_weight_that_is_provably_above_one_gets_no_verdict():
    report = crm.evaluate(noise(20_000, 0.33, 0, mean=0.25), np.full(20_000, 1 / 3))
    assert (report.lower, report.upper, report.gain_lower) == (0, 1, -1)
    assert "Verdict:   none" in str(report) and "rounding" in report.warnings[0]


@pytest.mark.parametrize("n", [300, 800, 1200, 3000, 30_000, 100_000])
def test_rounding_wins_no_verdict_at_any_size(n):
    for log in (noise(n, 0.33, seed) for seed in range(10)):
        for target in (np.full(n, 1 / 3), log.actions == 0):
            report = crm.evaluate(log, target)
            assert report.gain_lower <= 0 and "rounding" in report.warnings[0]


def test_rounding_is_noticed_when_the_propensities_vary():
    rounded = np.where(np.arange(2000) % 2, 0.33, 0.5)
    log = crm.Log(actions=[0] * 2000, rewards=[1] * 2000, propensities=rounded)
    report = crm.evaluate(log, np.where(rounded == 0.5, 0.5, 1 / 3))
    assert report.gain_lower <= 0 and "rounding" in report.warnings[0]


def test_a_certificate_allows_for_rounding():
    exact, rounded = (crm.learn_certified(noise(3000, p, 0)) for p in (1 / 3, 0.33))
    assert rounded.lower == pytest.approx(exact.lower, abs=1e-3) != rounded.estimate
    assert "rounding" in rounded.warnings[0] and exact.warnings == []


@pytest.mark.parametrize(("propensity", "actions"), [(1 / 3, 3), (0.333333, 3), (0.0125, 80)])
def test_true_propensities_are_left_alone(propensity, actions):
    log = noise(20_000, np.float32(propensity), 0, actions=actions)
    assert crm.evaluate(log, np.full(20_000, 1 / actions)).warnings == []


def test_a_verdict_is_about_the_average_logging_policy():
    # A uniform period earned 0.5, today's policy earns 0.95, and the candidate 0.85.
    actions = np.r_[[0, 1] * 1000, [0] * 1900, [1] * 100]
    propensities = np.r_[[0.5] * 2000, [0.95] * 1900, [0.05] * 100]
    log = crm.Log(actions=actions, propensities=propensities, rewards=actions == 0)
    report = crm.evaluate(log, np.tile([0.85, 0.15], (4000, 1)))
    assert 0 < report.gain_lower < 0.85 - (0.5 + 0.95) / 2
    assert "this is its average over the scored rows, and today's may be better" in " ".join(
        str(report).split()
    )


def test_a_report_lists_its_assumptions():
    report = crm.evaluate(LOG, LOG.propensities)
    assert (
        "not fitted to this log" in report.assumptions[-2]
        and "one look" in report.assumptions[-1]
        and "Assumes:" in str(report)
    )


def test_the_advice_on_copies_is_about_event_ids():
    names, rows = ("actions", "propensities", "rewards"), np.repeat(np.arange(500), 2)
    contexts = np.random.default_rng(0).normal(size=(500, 1))
    twice = crm.Log(contexts=contexts[rows], **{k: getattr(LOG, k)[rows] for k in names})
    assert "Remove repeated event ids" in crm.learn_certified(twice).warnings[0]


def test_a_report_names_its_candidate_and_a_repeated_option_gets_a_warning(command):
    TABLE.assign(first="a", second="b", chance=0.5).to_csv("log.csv")
    printed = command("evaluate log.csv --target-action first --target-action second")
    assert "Candidate: the rule in column 'second'" in printed
    assert "--target-action was given 2 times" in printed
    learned = command("learn log.csv --features first --features second --out p --seed 1 --seed 2")
    assert "--seed was given 2 times" in learned and "--features was" not in learned
    for option, name in [("--policy p", "in p"), ("--uniform 2", "2 a"), ("--target chance", "ch")]:
        found = json.loads(command(f"evaluate log.csv --json {option}"))
        assert name in found["candidate"] and "was given" not in str(found["warnings"])


def test_changing_a_copy_of_a_result_leaves_the_policy_alone(tmp_path):
    table = crm.learn_table(TABLE.assign(x=1), features="x")
    for result in (crm.learn_certified(LOG), table):
        assert replace(result, lower=0.999).policy.certificate is result
        result.to_dict()["warnings"].append("mine")
        result.policy.save(tmp_path / "policy")
        stored = crm.load_policy(tmp_path / "policy").certificate
        assert stored.lower == result.lower < 0.999 and "mine" not in stored.warnings


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_saving_keeps_the_permissions(tmp_path, mode):
    (path := tmp_path / "policy").touch()
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 12, 34)
    before = path.stat()
    crm.SoftmaxPolicy([[0, 1]]).save(path)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def commit(number, **actions):
    Path("table/_delta_log").mkdir(parents=True, exist_ok=True)
    lines = [json.dumps({kind: {"path": path}}) for kind, path in actions.items()]
    Path(f"table/_delta_log/{number:020}.json").write_text("\n".join(lines))


def test_superseded_files_of_a_delta_lake_table_are_never_counted(command):
    commit(0, add="old%20part.parquet")
    TABLE.to_parquet("table/old part.parquet")
    assert "Delta Lake" in command("evaluate table --uniform 2")
    commit(1, remove="old%20part.parquet", add="new.parquet")
    TABLE.to_parquet("table/new.parquet")
    for named in ("table", "table/*.parquet", "."):
        assert "its Delta Lake table" in command(f"evaluate {named} --uniform 2", fails=True)
    assert "100 rows" in command("evaluate table/new.parquet --uniform 2")


@pytest.mark.parametrize(
    ("record", "name"),
    [(".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_other_versioned_formats_are_named(command, record, name):
    for path in (Path("table", record), Path("table/data/part.parquet")):
        path.parent.mkdir(parents=True)
        TABLE.assign(x=1).to_parquet(path)
    assert name in command("evaluate table --uniform 2", fails=name == "Iceberg")
    assert name in command("evaluate table/data --uniform 2")
    assert name in command("learn table/data/*.parquet --features x --out p")
