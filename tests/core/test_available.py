"""Actions that differ by row: no policy takes one that is not on offer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import crm
from crm._learning.api import METHODS

# Guests are never offered the voucher, which would look best if the members' rows were believed.
OFFERED = np.array([[True, True, True], [True, True, False]])
REWARDS = np.array([[0.2, 0.3, 0.8], [0.4, 0.2, 0.0]])
LOGGER = OFFERED / OFFERED.sum(axis=1, keepdims=True)
BANDIT = crm.FiniteBandit(context_probabilities=[0.5, 0.5], mean_rewards=REWARDS, logger=LOGGER)
TIERS = np.array([[1.0, 0], [1, 1]])
DRAWN = BANDIT.sample(4000, np.random.default_rng(0))
TIER = DRAWN.contexts.argmax(axis=1)
BLIND = replace(DRAWN, contexts=TIERS[TIER])
LOG = replace(BLIND, available=OFFERED[TIER])
CERTIFIERS = {
    "sequential": {},
    "holdout": {"method": "holdout"},
    "pac-bayes": {"method": "pac-bayes"},
    "london-sandler": {"method": "london-sandler", "feature_norm": 1.5},
    "regressor": {"learner": Ridge()},
    "classifier": {"learner": LogisticRegression()},
    "function": {"learner": lambda log: crm.learn(log, "ips-l2", penalty=1e-4)},
}


@pytest.mark.parametrize("logger", [None, LOGGER[TIER]], ids=["", "logger"])
@pytest.mark.parametrize("name", CERTIFIERS)
def test_a_certified_policy_keeps_to_the_offer_while_it_explores(name, logger):
    result = crm.learn_certified(LOG, logger=logger, explore=0.06, **CERTIFIERS[name])
    chances = result.policy.predict_proba(TIERS, OFFERED)
    assert chances[1, 2] == 0 and chances.sum(axis=1) == pytest.approx(1)
    assert np.all(chances >= 0.06 * LOGGER - 1e-12) and list(chances.argmax(axis=1)) == [2, 0]
    assert 0.2 < result.lower < 1 - BANDIT.risk(chances) and result.warnings == []
    actions, p = result.policy.sample(LOG.contexts, np.random.default_rng(0), LOG.available)
    assert OFFERED[TIER, actions].all() and p == pytest.approx(chances[TIER, actions])


@pytest.mark.parametrize("name", CERTIFIERS)
def test_an_action_that_training_never_showed_is_taken_if_it_is_the_only_one(name):
    log = replace(LOG, available=np.c_[LOG.available, np.zeros(4000, bool)], n_actions=4)
    policy = crm.learn_certified(log, **CERTIFIERS[name]).policy
    chances = policy.predict_proba(TIERS, [[0, 0, 0, 1], [1, 1, 1, 1]])
    assert chances[0] == pytest.approx([0, 0, 0, 1]) and chances[1, 3] == 0


@pytest.mark.parametrize("method", METHODS)
def test_learn_compares_an_action_only_with_those_on_offer(method):
    policy = crm.learn(LOG, method, crm.SoftmaxPolicy(np.zeros((2, 3))))
    chances = policy.predict_proba(TIERS, OFFERED)
    assert chances[1, 2] == 0 and list(chances.argmax(axis=1)) == [2, 0]


def test_the_convex_loss_gives_probabilities_in_proportion_to_the_rewards_on_offer():
    chances = crm.learn(LOG, "wnll-l2", penalty=1e-9).predict_proba(TIERS, OFFERED)
    totals = np.zeros((2, 3))
    np.add.at(totals, (TIER, LOG.actions), LOG.rewards)
    assert chances == pytest.approx(totals / totals.sum(axis=1, keepdims=True), abs=1e-4)


def test_without_the_offer_a_policy_that_strays_is_not_certified():
    withdrawn = crm.learn_certified(BLIND, learner=Ridge()).withdrawn
    assert "where the log never shows it" in withdrawn and "available" in withdrawn
    with pytest.warns(UserWarning, match="never logged for such rows"):
        crm.learn(BLIND, "ips-l2", penalty=1)


def test_evaluate_restricts_a_policy_and_refuses_a_matrix_that_strays():
    uniform = crm.SoftmaxPolicy(np.zeros((2, 3)))
    assert crm.evaluate(LOG, uniform).ips == pytest.approx(LOG.rewards.mean())
    assert crm.evaluate(LOG, LOGGER[TIER]).ips == pytest.approx(LOG.rewards.mean())
    with pytest.raises(ValueError, match="unavailable"):
        crm.evaluate(LOG, np.full((4000, 3), 1 / 3))
    with pytest.raises(ValueError, match="logger"):
        crm.learn_certified(LOG, logger=np.where(OFFERED, LOGGER, 1e-6)[TIER])


def test_the_offer_follows_labels_that_are_in_another_order():
    log = replace(LOG, actions=np.array([*"abc"])[LOG.actions], action_labels=[*"abc"])
    weights = np.array([[0.0, 1, 9], [2, 0, 0]])
    straight = crm.SoftmaxPolicy(weights, action_labels=[*"abc"])
    turned = crm.SoftmaxPolicy(weights[:, [2, 0, 1]], action_labels=[*"cab"])
    assert crm.evaluate(log, turned).ips == pytest.approx(crm.evaluate(log, straight).ips)
    lowers = [crm.learn_certified(log, learner=lambda _, p=p: p).lower for p in (straight, turned)]
    assert lowers[0] == pytest.approx(lowers[1])

    class Foreign:
        classes_ = turned.action_labels
        predict_proba = staticmethod(turned.predict_proba)

    assert crm.evaluate(log, Foreign()).ips == pytest.approx(crm.evaluate(log, straight).ips)


def test_a_frame_of_offers_is_matched_by_name():
    frame = pd.DataFrame(OFFERED[TIER], columns=[*"abc"])[[*"cab"]]
    log = replace(
        LOG, actions=np.array([*"abc"])[LOG.actions], action_labels=[*"abc"], available=frame
    )
    policy = crm.SoftmaxPolicy(np.zeros((2, 3)), action_labels=[*"abc"])
    assert np.array_equal(log.available, LOG.available)
    assert np.array_equal(policy.predict_proba(LOG.contexts, frame), LOGGER[TIER])
    with pytest.raises(ValueError, match="the actions are"):
        policy.predict_proba(LOG.contexts, frame.rename(columns={"a": "z"}))


@pytest.mark.parametrize(
    ("available", "message"),
    [
        (~OFFERED[TIER] | [True, False, False], "actions must be available"),
        (OFFERED[TIER] & [False, False, True], "has none"),
        (OFFERED, "rows"),
        (OFFERED[0], "shape"),
        (OFFERED[TIER] / 2, "True or False"),
        (np.ones((4000, 4)), "4 actions"),
    ],
)
def test_a_bad_offer_is_refused(available, message):
    with pytest.raises(ValueError, match=message):
        replace(LOG, available=available)


def test_a_policy_refuses_an_offer_of_another_width():
    with pytest.raises(ValueError, match="available"):
        crm.learn_certified(LOG).policy.predict_proba(TIERS, np.ones((2, 4)))


@pytest.mark.parametrize(
    "options",
    [{}, {"explore": 0.9}, {"logger": "matrix"}, {"logger": "matrix", "method": "pac-bayes"}],
)
def test_items_that_are_never_offered_again_earn_no_credit(options):
    rows = np.arange(300)
    offered = np.c_[np.ones(300, bool), np.eye(300, dtype=bool)]
    takes_item = np.random.default_rng(0).random(300) < 0.5
    log = crm.Log(
        contexts=np.ones((300, 1)),
        available=offered,
        actions=np.where(takes_item, rows + 1, 0),
        propensities=0.5,
        rewards=takes_item,
        min_propensity=0.5,
    )
    if "logger" in options:
        options = options | {"logger": offered / 2}
    result = crm.learn_certified(log, **options)
    assert result.withdrawn is None and result.lower == 0
