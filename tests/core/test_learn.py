import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

import crm
from crm._learning import optimiser
from crm._learning.api import METHODS
from crm._learning.objective import Task
from crm._objects import progress
from support.checks import gradient

RNG = np.random.default_rng(0)
X = np.c_[RNG.normal(size=(1500, 5)), np.ones(1500)]
TRUTH = RNG.normal(size=(6, 3))
LABELS = (X @ TRUTH + RNG.gumbel(size=(1500, 3)) / 2).argmax(axis=1)
LOGGER = crm.SoftmaxPolicy(0.3 * TRUTH + 0.3 * RNG.normal(size=(6, 3)))
ACTIONS, PROPENSITIES = LOGGER.sample(X, RNG)
U = (ACTIONS == LABELS) / np.maximum(PROPENSITIES, 0.1)


def make_log(rows=slice(None), **changes):
    columns = {
        "actions": ACTIONS,
        "propensities": PROPENSITIES,
        "rewards": ACTIONS == LABELS,
        "contexts": X,
    }
    return crm.Log(**{name: column[rows] for name, column in columns.items()} | changes)


def reward(policy, contexts=X):
    return policy.predict_proba(contexts)[np.arange(len(X)), LABELS].mean()


def objective(weights, method, centre, penalty=0.01, variance_penalty=2.0):
    """Each method's objective, written straight from its definition."""
    log_pi = log_softmax(X @ weights, axis=1)[np.arange(len(X)), ACTIONS]
    terms = U * (log_pi if method.startswith("wnll") else np.exp(log_pi))
    value = -terms.mean() + (method != "poem") * penalty * np.sum((weights - centre) ** 2)
    return value + method.startswith("poem") * variance_penalty * np.sqrt(
        terms.var(ddof=1) / len(X)
    )


def logistic_regression(weights, penalty):
    model = LogisticRegression(C=1 / (2 * penalty * len(X)), fit_intercept=False, tol=1e-10)
    return model.fit(X, ACTIONS, sample_weight=weights).coef_.T


def centre_for(method):
    if method.endswith("llpr"):
        return logistic_regression(None, 0.02)
    return LOGGER.weights * method.endswith("lpr")


def fit(method, log=None, **options):
    fixed = {"tau": 0.1} | ({} if method == "poem" else {"penalty": 0.01})
    fixed |= {"variance_penalty": 2} if method.startswith("poem") else {}
    fixed |= {"logger_penalty": 0.02} if method.endswith("llpr") else {}
    return crm.learn(log or make_log(), method, LOGGER, **fixed | options)


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_gradient_matches_finite_differences(self, method):
        centre, penalty = centre_for(method), 0.01 * (method != "poem")
        task = Task(X, ACTIONS, U, centre, logarithmic=method.startswith("wnll"))
        problem = task.problem(np.arange(len(X)), 2.0 * method.startswith("poem"))
        shift = np.random.default_rng(1).normal(size=(3, 6))
        scores = problem.offset + problem.scores(shift)
        point = optimiser._visit(problem, penalty, weights=shift, scores=scores)
        assert point.value == pytest.approx(objective(centre + shift.T, method, centre))
        numeric = gradient(lambda w: objective(w, method, centre), centre + shift.T)
        assert optimiser._gradient(problem, penalty, point).T == pytest.approx(numeric, abs=1e-8)

    def test_the_policy_reports_the_penalties_that_reproduce_it(self, method, tmp_path):
        crm.learn(make_log(), method, LOGGER).save(tmp_path / "policy")
        tuned = crm.load_policy(tmp_path / "policy")
        names = ("penalty", "variance_penalty", "logger_penalty")
        penalties = {name: getattr(tuned, name) for name in names}
        used = [method != "poem", method.startswith("poem"), method.endswith("llpr")]
        assert [value is not None for value in penalties.values()] == used
        again = crm.learn(make_log(), method, LOGGER, **penalties)
        assert np.abs(again.predict_proba(X) - tuned.predict_proba(X)).mean() < 0.02

    def test_tuned_fit_beats_the_logger_and_repeats(self, method):
        first, second = (crm.learn(make_log(), method, LOGGER) for _ in range(2))
        assert reward(first) > reward(LOGGER) + 0.15
        assert np.array_equal(first.weights, second.weights)

    def test_no_rewards_warns_and_stays_at_the_centre(self, method):
        with pytest.warns(UserWarning, match="nothing can be learned"):
            policy = fit(method, make_log(rewards=np.zeros(len(X))), penalty=None)
        assert policy.weights == pytest.approx(centre_for(method), abs=1e-4)

    @pytest.mark.parametrize("rows", [1, 2, 7])
    @pytest.mark.filterwarnings("ignore::UserWarning")
    def test_a_tiny_log_gives_a_policy(self, method, rows):
        policy = crm.learn(make_log(slice(rows)), method, LOGGER)
        assert policy.predict_proba(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("method", [m for m in METHODS if m != "poem"])
def test_reaches_the_minimum_that_scipy_finds(method):
    centre = centre_for(method)
    best = minimize(lambda w: objective(w.reshape(6, 3), method, centre), centre.ravel()).fun
    assert objective(fit(method).weights, method, centre) == pytest.approx(best, rel=2e-5)


def test_wnll_l2_is_weighted_logistic_regression():
    assert fit("wnll-l2").weights == pytest.approx(logistic_regression(U, 0.01), abs=1e-4)


@pytest.mark.parametrize(
    "form", [np.float32, sparse.csr_matrix, sparse.csc_array, np.asfortranarray]
)
def test_the_form_of_the_contexts_does_not_matter(form):
    policy = fit("ips-lpr", make_log(contexts=form(X)))
    assert policy.weights == pytest.approx(fit("ips-lpr").weights, abs=1e-4)


def test_costs_are_minimised():
    log = make_log(rewards=None, costs=10.0 * (ACTIONS != LABELS), value_range=(0, 10))
    assert fit("ips-l2", log).weights == pytest.approx(fit("ips-l2").weights)


def test_an_action_never_taken_is_avoided():
    policy = crm.learn(make_log(n_actions=4), "ips-l2")
    assert policy.predict_proba(X)[:, 3].mean() < 0.01


def test_constant_and_repeated_features_do_no_harm():
    wide = np.c_[X, X, np.zeros(len(X)), np.full(len(X), 7)]
    assert reward(crm.learn(make_log(contexts=wide), "ips-l2"), wide) > reward(LOGGER) + 0.15
    assert not crm.learn(make_log(contexts=0 * X), "wnll-l2").weights.any()


@pytest.mark.parametrize("method", ["ips-l2", "wnll-l2"])
def test_tuning_follows_the_scale_of_the_features(method):
    usual = reward(crm.learn(make_log(), method))
    for scale in (1e-9, 1e9):
        scaled = crm.learn(make_log(contexts=X * scale), method)
        assert reward(scaled, X * scale) == pytest.approx(usual, abs=0.005)
    uneven = X * [1e8, 1, 1, 1, 1, 1]
    with pytest.warns(UserWarning, match="differ in scale"):
        assert reward(crm.learn(make_log(contexts=uneven), method), uneven) > usual - 0.02


def test_wide_sparse_contexts_stay_sparse():
    noise = sparse.random_array((len(X), 50_000), density=1e-4, rng=0)
    contexts = sparse.hstack([X, noise.sign()]).tocsr()
    tracemalloc.start()
    policy = crm.learn(make_log(contexts=contexts), "wnll-l2", penalty=0.01, tau=0.1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.2 * 8 * len(X) * 50_000
    assert reward(policy, contexts) >= reward(fit("wnll-l2"))


def test_an_unfinished_fit_warns(monkeypatch):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit("wnll-l2")
    monkeypatch.setattr(optimiser, "MAX_ITERATIONS", 2)
    with pytest.warns(UserWarning, match="did not converge"):
        fit("wnll-l2")


def test_a_long_fit_shows_progress_unless_told_not_to(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    fit("wnll-l2", progress=False)
    assert capsys.readouterr() == ("", "")
    fit("wnll-l2")
    assert "wnll-l2: fitting at penalty 1.0e-02" in capsys.readouterr().err


def test_a_penalty_that_the_method_lacks_is_pointed_out():
    with pytest.warns(UserWarning, match="variance_penalty is ignored"):
        fit("ips-l2", variance_penalty=1)


def test_the_default_method_depends_on_whether_there_is_a_logger():
    for logger, method in [(None, "wnll-llpr"), (LOGGER, "wnll-lpr")]:
        default = crm.learn(make_log(), logger=logger)
        assert np.array_equal(default.weights, crm.learn(make_log(), method, logger).weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "ips"}, "method must be one of"),
        ({"method": "wnll-lpr", "logger": None}, "needs logger"),
        ({"logger": LOGGER.weights}, "logger must be"),
        ({"logger": crm.SoftmaxPolicy(np.zeros((5, 3)))}, "logger has 5 features"),
        ({"log": make_log(contexts=None)}, "no contexts"),
        ({"log": make_log(contexts=X * 1e200)}, "too large"),
        ({"penalty": -1}, "penalty"),
        ({"tau": 0}, "tau"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_names_a_bad_argument(change, message):
    with pytest.raises(ValueError, match=message):
        crm.learn(**{"log": make_log(), "logger": LOGGER} | change)


@pytest.mark.parametrize("prior", [0.01, 5.0])
def test_the_joint_fit_minimises_proposition_1(prior):
    norm, rate = 6.0, 1 / (0.1 * (len(X) - 1))

    def joint(point):
        weights, variance = point[:-1].reshape(6, 3), np.exp(point[-1])
        shrunk = objective(weights, "ips-l2", 0, penalty=0) * np.exp(-variance * norm**2 / 2)
        return shrunk + rate * (np.sum((weights - LOGGER.weights) ** 2) / prior - 18 * point[-1])

    policy = crm.learn_mixed_logit(
        make_log(), prior_variance=prior, feature_norm=norm, logger=LOGGER, tau=0.1
    )
    limits = [(None, None)] * 18 + [(None, np.log(prior))]
    starts = [np.r_[LOGGER.weights.ravel(), np.log(s)] for s in (prior, 1e-3)]
    best = min(minimize(joint, start, bounds=limits, tol=1e-12).fun for start in starts)
    assert isinstance(policy, crm.MixedLogitPolicy)
    assert joint(np.r_[policy.mean.ravel(), np.log(policy.variance)]) == pytest.approx(
        best, abs=1e-5
    )


def test_the_joint_fit_refuses_a_norm_bound_that_the_log_breaks():
    with pytest.raises(ValueError, match="feature_norm must be at least"):
        crm.learn_mixed_logit(make_log(), prior_variance=1, feature_norm=1)
