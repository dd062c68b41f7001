"""Actions are matched by label wherever both sides have labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import crm


def labelled(labels, seed=0, good=None):
    """The good action pays 0.9 and the other 0.1. The logger takes it 70% of the time."""
    rng, (good, bad) = np.random.default_rng(seed), good or sorted(labels)
    is_good = rng.random(3000) < 0.7
    return crm.Log(
        contexts=np.ones((3000, 1)),
        actions=np.where(is_good, good, bad),
        propensities=np.where(is_good, 0.7, 0.3),
        rewards=rng.random(3000) < np.where(is_good, 0.9, 0.1),
        action_labels=labels,
    )


LEARNERS = {
    "learn": lambda log: crm.learn(log, "wnll-l2"),
    "mixed logit": lambda log: crm.learn_mixed_logit(log, prior_variance=1, feature_norm=1),
    "certified": lambda log: crm.learn_certified(log).policy,
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learned_policy_keeps_its_labels(name, tmp_path):
    policy = LEARNERS[name](labelled(["a", "b"]))
    policy.save(tmp_path / "policy")
    truth = policy.predict_proba([[1]])[0] @ [0.9, 0.1]
    for each in (policy, crm.load_policy(tmp_path / "policy")):
        report = crm.evaluate(labelled(["b", "a"], seed=1), each)
        assert each.action_labels == ("a", "b") and truth > 0.7
        assert report.snips == pytest.approx(truth, abs=0.03)


def test_a_logger_is_matched_by_label():
    logger, log = (
        crm.SoftmaxPolicy(np.log([[0.7, 0.3]]), action_labels="a b".split()),
        labelled(["b", "a"]),
    )
    near = crm.learn(log, "ips-lpr", logger, penalty=1e6)
    assert near.predict_proba([[1]])[0] == pytest.approx([0.3, 0.7], abs=1e-4)
    assert crm.learn_certified(log, logger=logger).lower > 0.85
    with pytest.raises(ValueError, match="logger has the labels .* do not match"):
        crm.learn_certified(labelled(["a", "c"]), logger=logger)


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (["a", "b"], {"b": 0.0, "a": 1.0}),
        (["a", "b"], {"b": 0.0, "c": 0.0, "a": 1.0}),
        (["b", "a"], {"a": 1.0}),
        ([1, 2], {"2": 0.0, "1": 1.0}),
        ([1, 0], {0: 1.0, 1: 0.0}),
        (None, {1: 0.0, 0: 1.0}),
        # Here one side has no labels, so the columns count by position.
        ([1, 2], {0: 1.0, 1: 0.0}),
        (None, {"first": 1.0, "second": 0.0}),
    ],
)
def test_the_columns_of_a_frame(labels, columns):
    log = labelled(labels, good=None if labels else (0, 1))
    frames = [pd.DataFrame(columns, index=range(3000))]
    if all(isinstance(name, str) for name in columns):
        frames.append(pl.from_pandas(frames[0]))
    for report in (crm.evaluate(log, frame) for frame in frames):
        assert report.snips == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("header", [["B ", "A"], ["a", "other"], ["first", "second"], ["a", "a"]])
def test_a_header_that_is_not_the_logs_labels_is_refused(header):
    frame = pd.DataFrame(np.full((3000, 2), 0.5), columns=header)
    for call in (
        lambda log: crm.evaluate(log, frame),
        lambda log: crm.evaluate(log, frame.to_numpy(), baseline=frame),
        lambda log: crm.evaluate(log, frame.to_numpy(), reward_model=frame),
    ):
        with pytest.raises(ValueError, match="do not match the log's actions"):
            call(labelled(["a", "b"]))


def test_a_policy_whose_labels_leave_doubt_is_refused():
    reversed_policy = crm.SoftmaxPolicy([[0, 1]], action_labels=[1, 0])
    with pytest.raises(ValueError, match="could be those or their positions"):
        crm.evaluate(labelled(None, good=(0, 1)), reversed_policy)
    misspelt = crm.SoftmaxPolicy([[0, 1]], action_labels=["A", "b"])
    with pytest.raises(ValueError, match="do not match the log's actions"):
        crm.evaluate(labelled(["a", "b"]), misspelt)
    with pytest.raises(ValueError, match="3 members for 2 actions"):
        crm.SoftmaxPolicy([[0, 1]], action_labels=[1, 2, 3])
