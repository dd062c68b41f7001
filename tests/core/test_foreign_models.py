"""Learners and policies from outside the package, and the logging policy as a matrix."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import crm

RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(3000, 2)), RNG.normal(size=(5000, 2))
LOGGER = crm.SoftmaxPolicy([[0.5, 0, -0.5], [0, 0, 0]])
ACTIONS, PROPENSITIES = LOGGER.sample(X, RNG)


def mean_rewards(x):
    """The best action depends on a product of the features, which no linear policy can see."""
    same = x[:, 0] * x[:, 1] > 0
    return np.c_[0.1 + 0.8 * same, 0.9 - 0.8 * same, np.full(len(x), 0.3)]


REWARDS = RNG.random(3000) < mean_rewards(X)[np.arange(3000), ACTIONS]
LOG = crm.Log(
    contexts=X, actions=ACTIONS, propensities=PROPENSITIES, rewards=REWARDS, non_adaptive=True
)
NAMES = np.array([*"cab"])[ACTIONS]
NAMED = replace(LOG, actions=NAMES, action_labels=[*"cab"])


class Rule:
    def __init__(self, function):
        self.function = function

    def predict_proba(self, contexts):
        return self.function(contexts)


BEST = Rule(lambda x: np.eye(3)[mean_rewards(x).argmax(axis=1)])


def value(policy):
    return (policy.predict_proba(FRESH) * mean_rewards(FRESH)).sum(axis=1).mean()


@pytest.mark.parametrize(
    "learner",
    [
        HistGradientBoostingRegressor(max_iter=15),
        DecisionTreeClassifier(min_samples_leaf=15, random_state=0),
        make_pipeline(StandardScaler(), KNeighborsClassifier(25)),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_a_non_linear_model_certifies_more_than_any_linear_policy_earns(learner):
    result = crm.learn_certified(
        replace(NAMED, actions=NAMES, contexts=sparse.csr_array(X)), learner=learner
    )
    assert value(crm.learn_certified(LOG).policy) < 0.65 < result.lower < value(result.policy)
    assert result.policy.action_labels == tuple("cab") and not hasattr(learner, "n_features_in_")


def test_a_classifier_needs_no_probabilities():
    log = replace(LOG, contexts=X[:, :1] * X[:, 1:])
    assert (
        crm.learn_certified(
            log, learner=make_pipeline(SGDClassifier(alpha=0.01, random_state=0))
        ).lower
        > 0.7
    )


@pytest.mark.parametrize("time_ordered", [False, True])
def test_a_function_is_handed_earlier_rows_in_the_logs_own_units(time_ordered):
    seen = []
    changes = {"rewards": None, "costs": 7 - 5.0 * REWARDS, "value_range": (2, 7)}
    log = replace(NAMED, actions=NAMES, time_ordered=time_ordered, **changes)
    result = crm.learn_certified(log, logger=LOGGER, learner=lambda past: seen.append(past) or BEST)
    order = np.arange(3000) if time_ordered else np.random.default_rng(0).permutation(3000)
    for past, size in zip(seen, (900, 1350, 1800, 2400), strict=True):
        rows = np.sort(order[:size])
        assert np.array_equal(past.contexts, X[rows]) and np.array_equal(
            past.costs, log.costs[rows]
        )
        assert np.array_equal(past.actions, ACTIONS[rows]) and past.action_labels == tuple("cab")
    assert 7 - 5 * 0.9 < result.upper < 7 - 5 * 0.8


def test_an_estimator_that_was_fitted_to_the_whole_log_starts_afresh():
    options = {"max_iter": 5, "warm_start": True, "random_state": 0}
    fresh, fitted = (HistGradientBoostingRegressor(**options) for _ in range(2))
    results = [crm.learn_certified(LOG, learner=e) for e in (fresh, fitted.fit(X, REWARDS))]
    assert results[0].lower == results[1].lower


def test_one_object_that_is_refitted_in_place_keeps_each_of_its_fits():
    def learner(model):
        return lambda log: (model or DecisionTreeClassifier(max_depth=4, random_state=0)).fit(
            log.contexts, log.actions, sample_weight=log.rewards
        )

    shared = DecisionTreeClassifier(max_depth=4, random_state=0)
    policies = [crm.learn_certified(LOG, learner=learner(m)).policy for m in (shared, None)]
    assert np.array_equal(*(policy.predict_proba(FRESH) for policy in policies))


class Wrapper:
    def __init__(self, model):
        self.model = model

    def fit(self, x, y):
        self.model.fit(x, y)

    def predict(self, x):
        return self.model.predict(x)


def test_an_estimator_from_another_library_is_copied():
    tree = DecisionTreeRegressor(max_depth=4, random_state=0)
    results = [crm.learn_certified(LOG, learner=each) for each in (tree, Wrapper(tree))]
    assert results[0].lower == results[1].lower
    assert results[1].policy.predict_proba(X[:0]).shape == (0, 3)


FITTED = DecisionTreeClassifier().fit(X, ACTIONS)
FROZEN = FrozenEstimator(FITTED)


class ClassesWithoutGaps:
    """Like XGBoost's classifier, it takes only the classes 0, 1, 2 and so on."""

    _estimator_type = "classifier"

    def fit(self, x, y):
        if set(y) != set(range(y.max() + 1)):
            raise ValueError("invalid classes")
        self.tree = DecisionTreeClassifier().fit(x, y)

    def predict(self, x):
        return self.tree.predict(x)


class ProbabilitiesWithoutGaps(ClassesWithoutGaps):
    def predict_proba(self, x):
        return self.tree.predict_proba(x)


@pytest.mark.parametrize("learner", [ClassesWithoutGaps(), ProbabilitiesWithoutGaps()])
def test_a_classifier_is_handed_classes_without_gaps(learner):
    log = replace(LOG, rewards=ACTIONS == np.where(X[:, 0] > 0, 2, 0))
    policy = crm.learn_certified(log, learner=learner).policy
    assert policy.predict_proba([[1, 0], [-1, 0]]).tolist() == [[0, 0, 1], [1, 0, 0]]


def test_a_tree_takes_wide_sparse_contexts_with_long_indices():
    wide = sparse.csr_array(np.c_[X[:, 0] > 0, np.zeros((3000, 1000))])
    wide.indices = wide.indices.astype(np.int64)
    wide.indptr = wide.indptr.astype(np.int64)
    log = replace(LOG, contexts=wide, rewards=ACTIONS == np.where(X[:, 0] > 0, 2, 0))
    policy = crm.learn_certified(log, learner=DecisionTreeRegressor()).policy
    assert np.array_equal(policy.predict_proba(wide)[:, 2], X[:, 0] > 0)


def changes_later():
    calls = []
    return lambda log: calls.append(0) or Rule(lambda x: np.eye(3)[[len(calls) % 3] * len(x)])


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (changes_later(), "changed after it was scored"),
        (lambda _: Rule(lambda x: RNG.dirichlet([1, 1, 1], len(x))), "changed after"),
        (lambda _: Rule(lambda x: BEST.predict_proba(x - x.mean(axis=0))), "changed after"),
        (lambda _: crm.learn(LOG, "ips-l2", penalty=1), "whole log"),
        (Wrapper(DecisionTreeRegressor().fit(X, REWARDS)), "already fitted"),
        (FrozenEstimator(DecisionTreeClassifier().fit(X, ACTIONS)), "already fitted"),
        (make_pipeline(FROZEN), "already fitted"),
        (CalibratedClassifierCV(FROZEN), "already fitted"),
        (CalibratedClassifierCV(FITTED, cv="prefit"), "already fitted"),
        (GridSearchCV(CalibratedClassifierCV(), {"estimator": [FROZEN]}), "already fitted"),
        (KNeighborsClassifier(10**5), "could not be fitted"),
        (lambda _: None, "predict_proba"),
        (lambda _: Rule(lambda x: np.ones((len(x), 3))), "sum to 1"),
        (lambda _: Rule(lambda x: np.ones(len(x))), "matrix"),
        (lambda _: Rule(lambda x: np.full((len(x), 2), 0.5)), "2 actions"),
        (DecisionTreeRegressor, "instance"),
        (KMeans(), "regressor or a classifier"),
        (LOGGER, "crm.evaluate"),
    ],
)
def test_a_learner_that_cannot_be_certified_is_refused(learner, message):
    with pytest.raises(ValueError, match=message):
        crm.learn_certified(LOG, learner=learner)


def test_the_methods_with_a_posterior_take_no_learner():
    with pytest.raises(ValueError, match="sequential or holdout"):
        crm.learn_certified(LOG, "pac-bayes", learner=lambda _: BEST)


@pytest.mark.parametrize("learner", [DecisionTreeRegressor(), LogisticRegression()])
@pytest.mark.parametrize("n", [1, 2, 40])
def test_a_log_with_too_little_to_fit_is_vacuous(n, learner):
    log = crm.Log(contexts=X[:n], actions=ACTIONS[:n], propensities=[0.3] * n, rewards=[0] * n)
    result = crm.learn_certified(log, learner=learner)
    assert result.vacuous and result.policy.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_a_foreign_model_is_never_saved_and_the_packages_own_is(tmp_path):
    with pytest.raises(ValueError, match="never runs code"):
        crm.learn_certified(LOG, learner=lambda _: BEST).policy.save(tmp_path / "policy")
    assert list(tmp_path.iterdir()) == []
    result = crm.learn_certified(NAMED, learner=lambda log: crm.learn(log, "wnll-l2", penalty=0.1))
    result.policy.save(tmp_path / "policy")
    again = crm.load_policy(tmp_path / "policy")
    assert np.array_equal(again.predict_proba(X), result.policy.predict_proba(X))
    assert again.certificate.to_dict() == result.to_dict()


def test_evaluate_takes_any_object_and_matches_a_classifiers_classes():
    assert crm.evaluate(LOG, BEST).to_dict() == crm.evaluate(LOG, BEST.predict_proba(X)).to_dict()
    # These classes skip an action, and as text they sort in another order than the log's.
    indices = 2 * (FRESH[:, 0] > 0)
    expected = crm.evaluate(LOG, np.eye(3)[2 * (X[:, 0] > 0)]).ips
    for log, classes in [(LOG, indices), (NAMED, np.array([*"cab"])[indices])]:
        model = DecisionTreeClassifier().fit(np.sign(FRESH), classes)
        assert crm.evaluate(log, model).ips == pytest.approx(expected)
    numbered = replace(LOG, actions=2 - ACTIONS, action_labels=[2, 1, 0])
    with pytest.raises(ValueError, match="labels or indices"):
        crm.evaluate(numbered, DecisionTreeClassifier().fit(FRESH, indices))
    with pytest.raises(ValueError, match="do not match"):
        crm.evaluate(LOG, model)


def test_doubtful_classes_are_refused():
    model = DecisionTreeClassifier(max_depth=1)
    with pytest.raises(ValueError, match="labels or indices"):
        crm.evaluate(NAMED, model.fit(X, ACTIONS))
    with pytest.raises(ValueError, match="predicts no action"):
        crm.evaluate(NAMED, model.fit(X, REWARDS))
    with pytest.raises(ValueError, match="have predict_proba"):
        crm.evaluate(NAMED, DecisionTreeRegressor().fit(X, REWARDS))


def test_a_learners_classes_are_the_indices_that_it_was_handed():
    def learner(log):
        tree = DecisionTreeClassifier(max_depth=4, random_state=0)
        return tree.fit(log.contexts, log.actions, sample_weight=log.rewards)

    numbered = replace(LOG, actions=2 - ACTIONS, action_labels=[2, 1, 0])
    assert len({crm.learn_certified(log, learner=learner).lower for log in (LOG, numbered)}) == 1


def test_a_model_that_was_fitted_to_a_frame_gets_its_own_columns():
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = DecisionTreeClassifier().fit(frame, 1 * (X[:, 0] > 0))
    expected = crm.evaluate(LOG, np.eye(3)[1 * (X[:, 0] > 0)]).ips
    assert crm.evaluate(replace(LOG, contexts=frame[["b", "a"]]), model).ips == expected
    with pytest.raises(ValueError, match="no column 'b'"):
        crm.evaluate(replace(LOG, contexts=frame[["a"]]), model)


def test_a_propensity_model_that_was_fitted_to_the_log_is_refused():
    forest = RandomForestClassifier(10, min_samples_leaf=5, random_state=0).fit(X, ACTIONS)
    log = replace(LOG, propensities=forest.predict_proba(X)[np.arange(3000), ACTIONS])
    with pytest.raises(ValueError, match="fitted to the log"):
        crm.learn_certified(log, logger=forest)


def test_the_loggers_matrix_works_on_other_features():
    matrix, other = LOGGER.predict_proba(X), replace(LOG, contexts=X[:, :1] * X[:, 1:])
    assert crm.learn_certified(LOG, logger=matrix).to_dict() == (
        crm.learn_certified(LOG, logger=LOGGER).to_dict()
    )
    with_it, without = (crm.learn_certified(other, logger=given) for given in (matrix, None))
    assert with_it.terms["margin"] < 0.8 * without.terms["margin"]
    frame = pd.DataFrame(matrix, columns=[*"cab"])[[*"abc"]]
    lowers = [crm.learn_certified(NAMED, logger=given).lower for given in (frame, matrix)]
    assert lowers[0] == pytest.approx(lowers[1])


def test_a_matrix_that_was_filled_in_around_the_propensity_is_refused():
    p = PROPENSITIES[:, None]
    filled = np.where(np.eye(3, dtype=bool)[ACTIONS], p, (1 - p) / 2)
    for matrix, message in [
        (filled, "filled in"),
        (np.full((3000, 3), 1 / 3), "does not reproduce"),
        (filled[:9], "3000 rows"),
        (PROPENSITIES, "matrix"),
    ]:
        with pytest.raises(ValueError, match=message):
            crm.learn_certified(LOG, logger=matrix)
