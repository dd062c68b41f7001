"""The mixed logit policy, and the method that certifies it with the paper's theorem."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

import crm
from crm._certificates import london_sandler
from crm._evaluation import audit
from crm._objects.mixture import ArgmaxPolicy
from crm._objects.splits import Split, Splitter
from support.examples import NEWSSTAND

RNG = np.random.default_rng(0)
LOG, LOGGER = NEWSSTAND.sample(3000, RNG), crm.SoftmaxPolicy(np.log(NEWSSTAND.logger))


def certify(log=LOG, logger=LOGGER, **options):
    return crm.learn_certified(log, "london-sandler", logger, **{"feature_norm": 1} | options)


@pytest.mark.parametrize("variance", [0, 1e-6, 0.3, 30])
def test_probabilities_agree_with_a_long_simulation_of_the_definition(variance):
    x, mean, phi = RNG.normal(size=(3, 2)), RNG.normal(size=(2, 4)), RNG.normal(size=(3, 4, 2))
    drawn = mean + np.sqrt(variance) * RNG.normal(size=(200_000, 2, 4))
    tolerance = min(variance, 0.015) + min(np.sqrt(variance), 1e-3) + 1e-10
    own = crm.MixedLogitPolicy(mean, variance).predict_proba(x)
    assert own == pytest.approx(softmax(x @ drawn, axis=2).mean(axis=0), abs=tolerance)
    shared = crm.MixedLogitPolicy(mean[:, 0], variance).predict_proba(action_features=phi)
    expected = softmax(phi @ drawn[:, :, 0].T, axis=1).mean(axis=2)
    assert shared == pytest.approx(expected, abs=tolerance)


def test_a_rows_probabilities_do_not_depend_on_its_batch_and_are_its_propensities():
    policy, x = crm.MixedLogitPolicy(RNG.normal(size=(2, 3)), 2), RNG.normal(size=(40, 2))
    whole = policy.predict_proba(sparse.csr_array(x))
    assert whole == pytest.approx(np.vstack([policy.predict_proba([row]) for row in x]), abs=1e-14)
    actions, propensities = policy.sample(x, RNG, available=np.tile([1, 0, 1], (40, 1)))
    restricted = policy.predict_proba(x, np.tile([1, 0, 1], (40, 1)))
    assert set(actions) == {0, 2} and np.array_equal(propensities, restricted[range(40), actions])


@pytest.mark.parametrize("bad", [{"variance": -1}, {"variance": [1, 2]}, {"draws": 0}, {"mean": 1}])
def test_a_bad_policy_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        crm.MixedLogitPolicy(**{"mean": [[0, 1]], "variance": 1} | bad)


@pytest.mark.parametrize("logger", [None, LOGGER, NEWSSTAND.logger[LOG.contexts.argmax(axis=1)]])
def test_the_result_is_a_mixed_logit_that_shows_its_theorem(logger):
    result = certify(logger=logger)
    true = 1 - NEWSSTAND.risk(result.policy.predict_proba(np.eye(2)))
    assert isinstance(result.policy, crm.MixedLogitPolicy) and result.policy.certificate is result
    assert 0.3 < result.lower < true and result.gain_lower < true - LOG.rewards.mean()
    assert (result.terms["prior_rows"] == 0) == (logger is LOGGER)
    assert "Theorem 2 at tau" in str(result) and "longer than 1" in result.assumptions[-1]


def test_a_centre_that_memorises_misleads_only_if_it_sees_the_scored_rows(monkeypatch):
    # Every policy earns one half, and each context occurs about twice.
    rng, n = np.random.default_rng(1), 20_000
    contexts = sparse.eye_array(n // 2, format="csr")[rng.integers(n // 2, size=n)]
    columns = {"actions": rng.integers(2, size=n), "rewards": rng.integers(2, size=n)}
    log = crm.Log(contexts=contexts, propensities=np.full(n, 0.5), **columns)

    def memorise(past):
        tallies = past.contexts.T @ (np.eye(2)[past.actions] * (2 * past.rewards[:, None] - 1))
        return ArgmaxPolicy(2, np.arange(2), tallies)

    monkeypatch.setattr(london_sandler, "LinearLearner", lambda **_: memorise)
    assert 0.35 < certify(log, None).lower < 0.5
    monkeypatch.setattr(Splitter, "split_at", lambda self, share: Split(self.order, self.order))
    assert certify(log, None).withdrawn
    monkeypatch.setattr(audit, "LOG_CHECKS", [])
    monkeypatch.setattr(audit, "POLICY_CHECKS", [])
    assert certify(log, None).lower > 0.5


def test_costs_mirror_rewards():
    mirror = certify(replace(LOG, rewards=None, costs=8 - 4 * LOG.rewards, value_range=(4, 8)))
    assert (mirror.lower, mirror.upper) == pytest.approx((4, 8 - 4 * certify().lower))


@pytest.mark.parametrize("n", [3, 4, 40])
def test_a_log_with_nothing_to_show_is_vacuous(n):
    log = crm.Log(
        contexts=np.zeros((n, 1)), actions=range(n), rewards=[0] * n, propensities=[0.02] * n
    )
    result = certify(log, None)
    assert result.vacuous and result.policy.predict_proba([[1]]).sum() == pytest.approx(1)


def test_impossible_propensities_certify_nothing():
    result = certify(replace(LOG, propensities=LOG.propensities / 10), None)
    assert result.vacuous and result.gain_lower < 0 and "do not fit" in result.withdrawn


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: certify(feature_norm=None), "feature_norm"),
        (lambda: certify(feature_norm=0.9), "at least 1"),
        (lambda: crm.learn_certified(LOG, feature_norm=1), "london-sandler"),
        (lambda: certify(replace(LOG, time_ordered=True)), "independent rows"),
        (lambda: certify(NEWSSTAND.sample(2, RNG)), "three rows"),
    ],
)
def test_what_the_theorem_does_not_cover_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
