"""crm.learn_certified: validity, the accounting behind it, and bad input."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import binom

import crm
from crm._certificates.logger import block_scorer
from crm._evaluation.scores import Scoring
from crm._learning.default import LinearLearner, fit_reward_model
from crm._objects.splits import CUTS, Splitter
from support.digits import digits
from support.many_actions import many_actions
from support.results import results
from support.stress import CERTIFIERS, failures, settings, worlds

HARD = [(w, c) for w, c in settings() if w in worlds() and w != "pure noise" and c != "leaky"]
WORLD = worlds()["no full support"]
LOG = WORLD.log(np.random.default_rng(0))


def too_often(outcome, logs, delta):
    worst = max(outcome["reward_failures"], outcome["gain_failures"])
    return binom.sf(worst - 1, logs, delta) < 1e-3


def changed(log, **columns):
    names = "actions", "propensities", "rewards", "contexts", "available", "non_adaptive"
    return crm.Log(**{name: getattr(log, name) for name in names} | columns)


# This simulation looks for a learner that has seen the rows which score it. A wrong delta is too
# small a mistake for it, and is the subject of test_failure_probabilities.py.
@pytest.mark.slow
@pytest.mark.parametrize("certifier", CERTIFIERS)
def test_only_the_leaky_certificate_finds_a_signal_in_noise(certifier):
    assert too_often(failures("pure noise", certifier, 25, 0.1), 25, 0.1) == (certifier == "leaky")


@pytest.mark.slow
@pytest.mark.parametrize(("world", "certifier"), HARD)
def test_a_hard_world_gets_no_false_certificate(world, certifier):
    outcome = failures(world, certifier, 8, 0.001)
    assert outcome["reward_failures"] == outcome["gain_failures"] == 0


def test_the_stored_benchmark_has_every_world_and_method():
    """This guards the figures that the book quotes. It says nothing of today's code."""
    runs = results("validity")["runs"]
    assert {(run["world"], run["certifier"]) for run in runs} == set(settings())
    caught = {run["certifier"] for run in runs if too_often(run, run["logs"], run["delta"])}
    assert caught == {"leaky", "shuffled"}


@pytest.mark.parametrize("logger_known", [False, True])
@pytest.mark.parametrize("method", CUTS)
def test_a_block_is_prepared_from_earlier_rows_alone(method, logger_known):
    splitter = Splitter.shuffled(len(LOG), 0)
    logger = WORLD.logger if logger_known else None
    scorer = block_scorer(LOG, logger=logger, scoring=Scoring(), delta=0.05)

    def blocks(source):
        learner = LinearLearner(logger_known=logger_known, seed=0)
        return list(source.blocks(splitter.splits(method), learner, fit_reward_model))

    for index, block in enumerate(blocks(scorer)):
        # Spoil this block and all later ones, except one row whose scores are then compared.
        later = splitter.order[int(CUTS[method][index] * len(LOG)) :]
        spoilt = np.isin(np.arange(len(LOG)), np.setdiff1d(later, block.rows[:1]))
        other = changed(
            LOG,
            contexts=np.where(spoilt[:, None], 1e3, LOG.contexts),
            actions=np.where(spoilt, 1, LOG.actions),
            rewards=np.where(spoilt, 1 - LOG.rewards, LOG.rewards),
            propensities=np.where(spoilt, 0.9, LOG.propensities),
        )
        twin = blocks(replace(scorer, log=other))[index]
        assert np.array_equal(twin.policy.weights, block.policy.weights)
        assert twin.action_scores[0] == pytest.approx(block.action_scores[0], abs=1e-12)


def test_an_action_first_seen_later_does_not_reach_the_earlier_fit():
    plain = worlds()["tiny propensities"].log(np.random.default_rng(0))
    actions = plain.actions.copy()
    actions[Splitter.shuffled(len(plain), 0).order[-1]] = 7
    before, after = (
        crm.learn_certified(log).policy
        for log in (plain, replace(plain, actions=actions, n_actions=None))
    )
    assert np.array_equal(
        before.predict_proba(plain.contexts), after.predict_proba(plain.contexts)[:, :3]
    )


@pytest.mark.parametrize("method", CUTS)
def test_it_learns_the_digits_and_the_terms_add_up(method):
    trial = digits(5000)
    result = crm.learn_certified(trial.log, method, trial.logger, explore=0.1, progress=False)
    chances = result.policy.predict_proba(trial.images)
    assert 0.7 < result.lower < trial.reward(chances)
    assert 0 < result.gain_lower < trial.reward(chances) - trial.rewards(trial.logger)[0]
    assert result.estimate - result.terms["margin"] - result.terms["explore"] == pytest.approx(
        result.lower
    )
    assert chances.min() >= 0.01 and chances.sum(axis=1) == pytest.approx(1)
    assert (result.terms["rows"] == 5000) == (method == "pac-bayes")
    assert not result.vacuous and result.policy.certificate is result


@pytest.mark.parametrize("method", CUTS)
def test_costs_sparse_contexts_and_reruns_agree(method):
    plain = crm.learn_certified(LOG, method)
    assert crm.learn_certified(LOG, method).to_dict() == plain.to_dict()
    thin = crm.learn_certified(changed(LOG, contexts=sparse.csr_array(LOG.contexts)), method)
    assert thin.lower == pytest.approx(plain.lower, abs=1e-3)
    costs = changed(LOG, rewards=None, costs=8 - 4 * LOG.rewards, value_range=(4, 8))
    mirror = crm.learn_certified(costs, method)
    assert (mirror.lower, mirror.upper) == pytest.approx((4, 8 - 4 * plain.lower))
    assert "cost at most" in str(mirror)


@pytest.mark.parametrize("logger_known", [False, True])
@pytest.mark.parametrize("method", CUTS)
@pytest.mark.parametrize("n", [1, 2, 3, 40])
def test_a_log_with_nothing_to_show_is_vacuous(n, method, logger_known):
    log = crm.Log(
        actions=np.arange(n) % 2, rewards=[0] * n, propensities=[0.5] * n, contexts=np.zeros((n, 1))
    )
    result = crm.learn_certified(log, method, crm.SoftmaxPolicy([[0, 0]]) if logger_known else None)
    assert result.vacuous and result.lower == 0 and "vacuous" in str(result)
    assert result.policy.predict_proba([[0], [1e150]]).sum(axis=1) == pytest.approx(1)


def test_a_certified_policy_can_write_the_next_log():
    first = crm.learn_certified(LOG, explore=0.3).policy
    log = replace(WORLD, logger=first).log(np.random.default_rng(1))
    second = crm.learn_certified(log, logger=first)
    assert 0.3 < second.lower < WORLD.reward(second.policy)


def test_a_fitted_logger_is_refused():
    with pytest.raises(ValueError, match="logger does not reproduce"):
        crm.learn_certified(LOG, "pac-bayes", crm.learn(LOG, "wnll-l2", penalty=0.01))


def test_a_clone_of_a_deterministic_logger_is_refused():
    sure = changed(LOG, actions=LOG.contexts[:, 4], propensities=1, available=None)
    clone = crm.SoftmaxPolicy([[20, 0], [0, 0], [0, 0], [0, 0], [-20, 20]])
    with pytest.raises(ValueError, match="cannot be confirmed"):
        crm.learn_certified(sure, logger=clone)


@pytest.mark.parametrize("method", CUTS)
def test_a_feature_that_reveals_the_action_certifies_nothing(method):
    rng = np.random.default_rng(0)
    actions, rewards = rng.integers(3, size=5000), rng.random(5000) < 0.05
    log = crm.Log(
        actions=actions, rewards=rewards, propensities=[1 / 3] * 5000, contexts=np.eye(3)[actions]
    )
    result = crm.learn_certified(log, method, crm.SoftmaxPolicy(np.zeros((3, 3))))
    assert result.lower < 0.05 and result.gain_lower < 0
    assert "reveal the logged action" in result.withdrawn


def test_copied_rows_get_a_warning_and_repeated_contexts_do_not():
    log = replace(worlds()["pure noise"], n=400).log(np.random.default_rng(0))
    twice = changed(
        log,
        **{
            k: np.repeat(getattr(log, k), 2, axis=0)
            for k in ("actions", "propensities", "rewards", "contexts")
        },
    )
    assert ["copies" in str(crm.learn_certified(x, "holdout")) for x in (LOG, log, twice)] == [
        False,
        False,
        True,
    ]


def test_impossible_propensities_certify_nothing():
    result = crm.learn_certified(changed(LOG, propensities=LOG.propensities / 10))
    assert result.vacuous and "counts do not fit their propensities" in result.withdrawn


@pytest.mark.parametrize(
    "bad",
    [
        {"method": "best"},
        {"delta": 0},
        {"delta": 1},
        {"explore": 2},
        {"seed": -1},
        {"logger": "me"},
    ],
)
def test_bad_arguments(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        crm.learn_certified(LOG, **bad)


def test_the_default_learner_copes_with_many_actions():
    world = many_actions(0, rows=30_000, actions=40)
    best = world.mean_rewards.max(axis=1).mean()
    assert world.reward(crm.learn_certified(world.log).policy) > best - 0.12
