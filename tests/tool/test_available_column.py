"""A column of available actions, and a learner of one's own, for tables and the command line."""

import io
import json
from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeRegressor

import crm
from crm._tool import evaluate, limits

LABELS = ["banner", "none", "voucher"]
RATES = {
    "member": {"voucher": 0.6, "banner": 0.2, "none": 0.1},
    "guest": {"banner": 0.2, "none": 0.1},
}
VISITORS = pd.DataFrame(
    {
        "tier": ["member", "guest", "member", "member"],
        "allowed": ["voucher|banner|none", "banner|none", "none|banner", "none|new"],
    }
)
# This is what the policy that explores 30% of the time gives them.
EXPLORING = [[0.1, 0.1, 0.8], [0.85, 0.15, 0], [0.85, 0.15, 0], [0, 1, 0]]


def eligible():
    """Three in four visitors are members, so the best policy earns 0.75 * 0.6 + 0.25 * 0.2."""
    rows = [
        (tier, "|".join(rates), action, 1 / len(rates), int(i < rate * size))
        for tier, size in (("member", 2000), ("guest", 1000))
        for rates in [RATES[tier]]
        for action, rate in rates.items()
        for i in range(size)
    ]
    frame = pd.DataFrame(rows, columns=["tier", "allowed", "action", "propensity", "reward"])
    return frame.sample(frac=1, random_state=0, ignore_index=True)


LOG = eligible()
SMALL = LOG[:60]


def learn_from(table=LOG, **options):
    return crm.learn_table(table, **{"features": ["tier"], "available": "allowed"} | options)


def uniform(table, k=3, **options):
    return crm.evaluate_table(table, uniform=k, **{"available": "allowed"} | options)


def figures(report):
    names = "n ips snips lower upper gain_lower effective_sample_size".split()
    return [getattr(report, name) for name in names]


def as_arrays(frame):
    tiers = [np.ones(len(frame)), frame.tier == "guest", frame.tier == "member"]
    return crm.Log(
        contexts=np.column_stack(tiers),
        actions=frame.action,
        action_labels=LABELS,
        propensities=frame.propensity,
        rewards=frame.reward,
        available=[[label in cell.split("|") for label in LABELS] for cell in frame.allowed],
    )


def with_cell(value, column="allowed", frame=SMALL):
    """The fifth row is changed."""
    return frame.assign(**{column: [*frame[column][:4], value, *frame[column][5:]]})


@pytest.fixture(scope="module")
def exploring():
    return learn_from(explore=0.3).policy


@pytest.fixture(scope="module")
def unrestricted():
    return learn_from(available=None, non_adaptive=True, explore=0.3).policy


def test_members_get_the_voucher_and_guests_the_banner(command):
    LOG.to_csv("log.csv")
    VISITORS[:2].to_csv("visitors.csv")
    VISITORS[["tier"]].to_csv("bare.csv")
    line = "learn log.csv --features tier --available allowed --out p.npz --json"
    learned = json.loads(command(line))
    assert 0.45 < learned["lower"] < 0.5 and learned["warnings"] == []
    predicted = pd.read_csv(io.StringIO(command("predict p.npz visitors.csv")))
    assert predicted.to_dict("list") == {"banner": [0, 1], "none": [0, 0], "voucher": [1, 0]}
    report = json.loads(command("evaluate log.csv --policy p.npz --json", withdrawn=True))
    assert report["ips"] == pytest.approx(0.5)
    assert "no column 'allowed'" in command("predict p.npz bare.csv", fails=True)
    printed = command("evaluate log.csv --uniform 3 --available allowed")
    assert "uniform over each row's available actions" in printed


def test_without_the_column_there_is_no_guarantee():
    withdrawn = learn_from(available=None, non_adaptive=True).withdrawn
    assert (
        "takes 'voucher' where the log never shows it" in withdrawn and "--available" in withdrawn
    )


@pytest.mark.parametrize("learner", [None, DecisionTreeRegressor(random_state=0)])
def test_learning_equals_the_arrays(learner):
    log, options = as_arrays(LOG[:900]), {"explore": 0.1, "seed": 2, "learner": learner}
    table, arrays = learn_from(LOG[:900], **options), crm.learn_certified(log, **options)
    # A table's features have names, and so have the options that an assumption mentions.
    spelt_apart = {"feature_importances": {}, "assumptions": []}
    assert replace(table, **spelt_apart).to_dict() == replace(arrays, **spelt_apart).to_dict()
    assert len(table.assumptions) == len(arrays.assumptions)
    expected = arrays.policy.predict_proba(log.contexts, log.available)
    assert np.array_equal(table.policy.predict_proba(LOG[:900]), expected)


def test_only_a_learner_of_crm_policies_can_be_saved(tmp_path):
    path, weights = tmp_path / "p.npz", np.log([[1, 1, 2], [1, 1, 1], [1, 1, 1]])
    learn_from(LOG[:300], learner=lambda log: crm.SoftmaxPolicy(weights)).policy.save(path)
    predicted = crm.load_policy(path).predict_proba(VISITORS[:2])
    assert np.allclose(predicted, [[0.25, 0.25, 0.5], [0.5, 0.5, 0]])
    with pytest.raises(ValueError, match="models from outside crm"):
        learn_from(SMALL, learner=DecisionTreeRegressor()).policy.save(path)


def test_evaluating_equals_the_arrays(exploring, unrestricted):
    # In their own order, these rows would be recognised as the training log.
    frame = LOG[899::-1].assign(rule="banner", chance=0.25)
    log = as_arrays(frame)
    for candidate, target in [
        ({"uniform": 3}, log.available / log.available.sum(axis=1, keepdims=True)),
        ({"target_action": "rule"}, np.tile([1.0, 0, 0], (900, 1))),
        ({"target": "chance"}, frame.chance),
        ({"policy": exploring}, exploring.mixture),
        ({"policy": unrestricted}, unrestricted.mixture),
    ]:
        report = crm.evaluate_table(frame, available="allowed", **candidate)
        assert figures(report) == pytest.approx(figures(crm.evaluate(log, target)))


def test_batches_and_partitions_add_up(exploring, monkeypatch):
    frame = LOG[:300].sort_values("tier", ignore_index=True)
    lists = frame.assign(allowed=frame.allowed.str.split("|"))
    whole = figures(uniform(frame)), figures(crm.evaluate_table(frame, policy=exploring))
    monkeypatch.setattr(evaluate, "BATCH_ROWS", 50)
    for table in (lists, dd.from_pandas(lists, npartitions=5)):
        assert figures(uniform(table)) == pytest.approx(whole[0])
        assert figures(crm.evaluate_table(table, policy=exploring)) == pytest.approx(whole[1])


def test_an_unavailable_action_is_never_taken(exploring):
    assert np.allclose(exploring.predict_proba(VISITORS), EXPLORING)
    many = pd.concat([VISITORS] * 100)
    actions, _ = exploring.sample(many, np.random.default_rng(0))
    assert [set(actions[row::4]) for row in range(4)] == [
        set(cell.split("|")) - {"new"} for cell in VISITORS.allowed
    ]


def test_the_stored_policy_predicts_as_it_did():
    policy = crm.load_policy(Path(__file__).parents[1] / "policy_files" / "v2-available.npz")
    assert policy.available == "allowed" and list(policy.action_labels) == LABELS
    assert np.allclose(policy.predict_proba(VISITORS), EXPLORING)


def test_evaluating_reads_the_remembered_column_unless_another_is_named(exploring):
    renamed = SMALL.rename(columns={"allowed": "offers"})
    with pytest.raises(ValueError, match="no column 'allowed'"):
        crm.evaluate_table(renamed, policy=exploring)
    named = crm.evaluate_table(renamed.assign(allowed="x"), policy=exploring, available="offers")
    assert named == crm.evaluate_table(SMALL, policy=exploring)


def written(method, **options):
    def write(frame, path):
        getattr(frame, method)(path, **options)
        return path

    return write


FORMS = {
    "pandas": lambda frame, path: frame,
    "polars": lambda frame, path: pl.DataFrame({c: [*map(plain, frame[c])] for c in frame}),
    "csv": written("to_csv"),
    "bars": written("to_csv", sep="|"),
    "jsonl": written("to_json", orient="records", lines=True, double_precision=15),
    "parquet": written("to_parquet"),
}
CELLS = {
    "list": list,
    "array": np.array,
    "scalars": lambda labels: list(np.array(labels)),
    "joined": lambda labels: " | ".join(map(str, labels)),
    "json": json.dumps,
}


def plain(cell):
    return np.asarray(cell).tolist()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "labels", [["a, [b]", 'it\'s "ok"', "é\xa0/😀"], [7, -1, 30], ["007", "7", "None"]], ids=ascii
)
def test_every_way_to_write_the_lists_gives_one_result(form, labels, tmp_path):
    names, expected = dict(zip(LABELS, labels, strict=True)), figures(uniform(SMALL))
    for kind, cell in CELLS.items():
        allowed = [cell([names[name] for name in row.split("|")]) for row in SMALL.allowed]
        frame = SMALL.assign(action=SMALL.action.map(names), allowed=allowed)
        report = uniform(FORMS[form](frame, tmp_path / kind), action_labels=labels)
        assert figures(report) == pytest.approx(expected), kind


@pytest.mark.parametrize(
    ("action", "cell"),
    [
        (1, [1.0, 2.0]),
        (True, [True, False]),
        (1, [1, "a"]),
        ("a", "a|b|a||"),
        ("a", ["a", None, " b", "b ", ""]),
        ("a", '["a", null, "b"]'),
        ("é", "e\u0301|b"),
        ("a|b", ["a|b", "c"]),
        ("[a]", "[a]|[b]"),
        ("1.50", "[1.50, 1.5]"),
    ],
)
def test_a_cell_with_two_labels(action, cell):
    frame = pd.DataFrame({"action": [action], "allowed": [cell], "propensity": 1, "reward": 1})
    assert uniform(frame, 2).ips == 0.5


@pytest.mark.parametrize("kind", [pa.list_view(pa.string()), pa.list_(pa.string(), 2)], ids=str)
def test_other_arrow_lists(kind):
    allowed = pd.arrays.ArrowExtensionArray(pa.array([["a", "b"]], kind))
    frame = pd.DataFrame({"action": "a", "allowed": allowed, "propensity": 1, "reward": 1})
    assert uniform(frame, 2).ips == 0.5


@pytest.mark.parametrize(
    ("cell", "rule"),
    [
        *[(cell, "list the available actions") for cell in (None, "", " | ", "[]")],
        *[(cell, "list the logged action") for cell in ("x", "banner,none,voucher", r"['\x']")],
    ],
)
def test_a_bad_cell_is_one_fault_with_its_row(cell, rule, exploring):
    for run in (learn_from, uniform):
        with pytest.raises(ValueError, match=rf"^column 'allowed' must {rule}, but row 5 .*$"):
            run(with_cell(cell))
    if rule == "list the available actions":
        with pytest.raises(ValueError, match="column 'allowed' must list .* row 5 "):
            exploring.predict_proba(with_cell(cell))
    else:
        with pytest.warns(UserWarning, match="In 1 of 60 rows, .* none of the policy's actions"):
            assert not exploring.predict_proba(with_cell(cell))[4].any()


@pytest.mark.parametrize("cell", [None, []])
def test_an_empty_list_is_a_fault(cell):
    lists = SMALL.assign(allowed=SMALL.allowed.str.split("|"))
    with pytest.raises(ValueError, match=r"list the available actions, but row 5 .*\(1 bad row "):
        uniform(with_cell(cell, frame=lists))
    with pytest.raises(ValueError, match=r"list the available actions, but row 1 .*\(60 bad rows"):
        uniform(SMALL.assign(allowed=[cell] * 60))


def test_other_faults(exploring):
    with pytest.raises(ValueError, match="only declared actions, but row 5 .* lack 'new'"):
        learn_from(with_cell("banner|none|voucher|new"), action_labels=LABELS)
    guest = SMALL.tier.tolist().index("guest") + 1
    with pytest.raises(ValueError, match=f"'rule' must name an available action, but row {guest} "):
        crm.evaluate_table(SMALL.assign(rule="voucher"), target_action="rule", available="allowed")
    with pytest.raises(ValueError, match=r"has '(x\|){20}'\.\.\. .* That row's action is '"):
        uniform(with_cell("x|" * 30))
    with pytest.raises(ValueError, match="not numbers or text"):
        uniform(SMALL.assign(allowed=[[["none"]]] * 60))


@pytest.mark.parametrize("column", ["stocked", None])
def test_policies_that_read_different_columns_are_compared_only_on_a_named_one(column):
    frame = LOG.assign(stocked=LOG.allowed)
    policies = {"old": learn_from(frame[:3000]).policy}
    policies["new"] = learn_from(frame[:3000], available=column, non_adaptive=True).policy
    with pytest.raises(ValueError, match="'old' reads 'allowed', 'new' reads .* --available"):
        crm.compare_table(frame[3000:], policy=policies)
    together = crm.compare_table(frame[3000:], policy=policies, available="allowed")
    for name, policy in policies.items():
        alone = crm.evaluate_table(frame[3000:], policy=policy, available="allowed")
        assert together[name].ips == pytest.approx(alone.ips)


def test_labels_that_are_only_listed_are_actions_too(monkeypatch):
    frame = SMALL.assign(allowed=SMALL.allowed + "|gift")
    assert learn_from(frame, non_adaptive=True).policy.action_labels == (
        "banner",
        "gift",
        "none",
        "voucher",
    )
    unseen = [note for note in uniform(frame, 4).warnings if "never" in note]
    assert len(unseen) == 1 and "'gift'" in unseen[0]
    monkeypatch.setattr(limits, "MAX_ACTIONS", 3)
    with pytest.raises(ValueError, match="actions reaches 4, .* column 'allowed' counts too"):
        learn_from(frame)


@pytest.mark.parametrize("name", ["Action", "reward", "propensity", "step", ["allowed"]])
def test_the_column_must_be_one_of_its_own(name):
    with pytest.raises(ValueError, match="available must name a column of its own"):
        uniform(SMALL.assign(step=1), available=name, time="step")


def test_the_column_cannot_be_a_feature():
    with pytest.raises(ValueError, match="both the available actions and a feature"):
        learn_from(features=["tier", "Allowed"])
