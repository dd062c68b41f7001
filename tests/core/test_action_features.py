"""One weight vector for all actions, which lets a policy choose among items it has never seen."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge

import crm
from crm._learning.api import METHODS

TRUTH, LOGGER = np.array([2.0, -2, 1]), crm.SoftmaxPolicy([0.3, 0, 0.3])
RNG = np.random.default_rng(0)
PHI, NEW_ITEMS = RNG.uniform(-1, 1, (4000, 4, 3)), RNG.uniform(-1, 1, (300, 9, 3))
ACTIONS, PROPENSITIES = LOGGER.sample(None, RNG, action_features=PHI)
REWARDS = RNG.random(4000) < expit(PHI[np.arange(4000), ACTIONS] @ TRUTH)
LOG = crm.Log(
    action_features=PHI,
    actions=ACTIONS,
    propensities=PROPENSITIES,
    rewards=REWARDS,
    non_adaptive=True,
)
CERTIFIERS = {
    "sequential": {},
    "holdout": {"method": "holdout"},
    "pac-bayes": {"method": "pac-bayes"},
    "london-sandler": {"method": "london-sandler", "feature_norm": np.sqrt(3)},
    "regressor": {"learner": Ridge()},
    "function": {"learner": lambda log: crm.learn(log, "ips-l2", penalty=1e-4)},
}


def value(policy, phi):
    return (policy.predict_proba(action_features=phi) * expit(phi @ TRUTH)).sum(axis=1).mean()


@pytest.mark.parametrize("method", METHODS)
def test_every_objective_finds_the_direction_of_the_true_weights(method):
    weights = crm.learn(LOG, method, LOGGER).weights
    assert weights @ TRUTH > 0.95 * np.linalg.norm(weights) * np.linalg.norm(TRUTH)


@pytest.mark.parametrize("method", ["ips-lpr", "wnll-l2"])
def test_a_vector_for_each_action_is_a_special_case(method):
    x, centre = np.c_[np.ones(4000), PHI[:, 0, 0]], RNG.normal(size=(2, 4))
    plain = replace(LOG, contexts=x, action_features=None)
    blocks = replace(LOG, action_features=np.einsum("ij,ab->iajb", x, np.eye(4)).reshape(-1, 4, 8))
    own = crm.learn(plain, method, crm.SoftmaxPolicy(centre), penalty=0.05)
    shared = crm.learn(blocks, method, crm.SoftmaxPolicy(centre.ravel()), penalty=0.05)
    assert shared.weights == pytest.approx(own.weights.ravel(), abs=5e-3)


@pytest.mark.parametrize("logger", [None, LOGGER], ids=["", "logger"])
@pytest.mark.parametrize("name", CERTIFIERS)
def test_a_certified_policy_chooses_well_among_more_and_unseen_items(name, logger, tmp_path):
    result = crm.learn_certified(LOG, logger=logger, explore=0.01, **CERTIFIERS[name])
    assert 0.4 < result.lower < value(result.policy, PHI) and result.warnings == []
    # London and Sandler's bound favours a policy near the logging policy, and not the best one.
    regret = expit(NEW_ITEMS @ TRUTH).max(axis=1).mean() - value(result.policy, NEW_ITEMS)
    assert regret < (0.15 if name == "london-sandler" else 0.05)
    offered = NEW_ITEMS[:, :, 0] < np.median(NEW_ITEMS[:, :, 0], axis=1, keepdims=True)
    chances = result.policy.predict_proba(None, offered, NEW_ITEMS)
    assert not chances[~offered].any() and chances.sum(axis=1) == pytest.approx(1)
    assert "trained on rows of this same log" in crm.evaluate(LOG, result.policy).withdrawn
    if name != "regressor":
        result.policy.save(tmp_path / "policy")
        again = crm.load_policy(tmp_path / "policy").predict_proba(None, offered, NEW_ITEMS)
        assert np.array_equal(again, chances)


def test_evaluate_reads_the_action_features():
    matrix = softmax(PHI @ TRUTH, axis=1)
    expected = crm.evaluate(LOG, matrix).ips
    assert crm.evaluate(LOG, crm.SoftmaxPolicy(TRUTH)).ips == pytest.approx(expected)


def test_contexts_beside_action_features_are_not_dropped_in_silence():
    log = replace(LOG, contexts=PHI[:, 0])
    assert "not contexts" in crm.learn_certified(log).warnings[0]
    assert crm.learn_certified(log, learner=Ridge()).warnings == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: replace(LOG, action_features=PHI[:, 0]), "shape"),
        (lambda: replace(LOG, action_features=PHI[:9]), "rows"),
        (lambda: replace(LOG, action_features=PHI[:, :3]), "3 actions"),
        (lambda: replace(LOG, action_features=np.where(PHI > 0.99, np.nan, PHI)), "finite"),
        (lambda: LOGGER.predict_proba(PHI[:, 0]), "action_features must be given"),
        (lambda: LOGGER.predict_proba(action_features=PHI[:, :, :2]), "2 features"),
        (lambda: crm.learn(LOG, logger=crm.SoftmaxPolicy(np.zeros((3, 4)))), "one vector"),
        (lambda: crm.learn_certified(LOG, learner=LogisticRegression()), "regressor"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
