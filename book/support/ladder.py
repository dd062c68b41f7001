"""The ladder of certificates: one log, with the causes of a vacuous bound removed in turn."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crm import (
    Log,
    MixedLogitPolicy,
    SoftmaxPolicy,
    betting,
    bounds,
    estimators,
    learn,
    learn_certified,
)
from crm._certificates.logger import block_scorer
from crm._certificates.pac_bayes import score_posteriors
from crm._evaluation.intervals import least_value
from crm._evaluation.scores import Scoring
from crm._objects.gaussian import ERROR
from crm._objects.mixture import ArgmaxPolicy
from crm._validation import Floats
from crm.betting import lower_mean, mixed_histogram
from support.protocol import Trial

DELTA, TAU = 0.05, 0.01
# The best of each grid is taken, so delta is divided by the grid's size.
PRIOR_SCALES = 2.0 ** np.arange(-6, 4)
TAUS = np.array([0.01, 0.03, 0.1, 0.3])
SHARP_PRIOR_TAUS = np.array([0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7])
# A posterior is free to be anything, so its scale costs nothing.
NARROWING = np.array([1, 0.99, 0.97, 0.9, 0.7, 0.5, 0.25, 0.1, 0.03])


RUNGS = (
    "London-Sandler, τ = 0.01",
    "Gaussian policy, best τ",
    "logarithmic smoothing",
    "London-Sandler, no learning",
    "London-Sandler in full",
    "trained on the bound",
    "priors block by block",
    "held-out bet",
    "sequential bet",
    "control variate",
)


class Rung(NamedTuple):
    certified: float
    true: float
    seconds: float = 0.0


def climb(trial: Trial, feature_norm: float, seed: int = 0) -> dict[str, Rung]:
    """Every rung from the bottom, then the baseline and the cost of one tuned fit."""
    start = time.process_time()
    policy = learn(trial.log, "ips-lpr", trial.logger, seed=seed, progress=False)
    tuned = Rung(0, trial.rewards(policy)[0], time.process_time() - start)
    rungs = {
        "London-Sandler, τ = 0.01": _small_truncation(trial, policy, feature_norm),
        **dict(_gaussian_rungs(trial, policy)),
        "London-Sandler, no learning": _sharp_prior(trial, feature_norm),
    }
    return rungs | upper_rungs(trial, feature_norm, seed) | {"one tuned fit": tuned}


def upper_rungs(trial: Trial, feature_norm: float, seed: int = 0) -> dict[str, Rung]:
    method = partial(_method, trial, seed)
    return {
        "London-Sandler in full": method("london-sandler", trial.logger, feature_norm),
        "trained on the bound": _one_prior(trial),
        "priors block by block": method("pac-bayes", trial.logger),
        "held-out bet": method("holdout", None),
        "sequential bet": method("sequential", None),
        "control variate": method("sequential", trial.logger),
        "logger's argmax": _baseline(trial),
        "logger": Rung(0, trial.rewards(trial.logger)[0]),
    }


def _one_prior(trial: Trial) -> Rung:
    """Train on the bound around the logger, with all rows in one block."""
    log, logger = trial.log, trial.logger
    scorer = block_scorer(log, logger=logger, scoring=Scoring(), delta=DELTA)
    prior = ArgmaxPolicy(log.n_actions, np.arange(log.n_actions), logger.weights)
    block = scorer.block(np.arange(len(log)), prior, predictions=0, known=prior.actions)
    scored = score_posteriors(scorer, [block])
    nats = scored.kl + scored.choices
    least = least_value(scorer.scoring, scored.totals, delta=DELTA, kl=nats) - ERROR
    return Rung(max(least, 0), trial.reward(scored.policies[0].predict_proba(trial.images)))


def _method(
    trial: Trial, seed: int, method: str, logger: SoftmaxPolicy | None, norm: float | None = None
) -> Rung:
    start = time.process_time()
    result = learn_certified(
        trial.log, method, logger, delta=DELTA, seed=seed, feature_norm=norm, progress=False
    )
    seconds = time.process_time() - start
    return Rung(result.lower, trial.reward(result.policy.predict_proba(trial.images)), seconds)


def _baseline(trial: Trial) -> Rung:
    log = trial.log
    agrees = trial.logger.predict_proba(log._features).argmax(axis=1) == log.actions
    terms = agrees * log.unit_rewards / log.propensities
    return Rung(betting.lower_bound(terms, delta=DELTA), trial.rewards(trial.logger)[1])


def _risk(log: Log, target: Floats, tau: float) -> float:
    columns = {"rewards": log.unit_rewards, "propensities": log.propensities, "target": target}
    return float(estimators.truncated_ips_risk(**columns, tau=tau))


def _small_truncation(trial: Trial, policy: SoftmaxPolicy, feature_norm: float) -> Rung:
    """Theorem 2 for weights that were learned without regard to it."""
    log, scale = trial.log, np.outer(NARROWING, PRIOR_SCALES)
    target = policy.predict_proba(log.contexts)[np.arange(len(log)), log.actions]
    risks = bounds.london_sandler_mixed_logit(
        softmax_risk=_risk(log, target, TAU),
        distance=np.linalg.norm(policy.weights - trial.logger.weights),
        variance=scale**2,
        prior_variance=PRIOR_SCALES**2,
        dim=policy.weights.size,
        feature_norm=feature_norm,
        n=len(log),
        delta=DELTA / len(PRIOR_SCALES),
        tau=TAU,
    )
    best = MixedLogitPolicy(policy.weights, scale.flat[np.argmin(risks)] ** 2, draws=256)
    return Rung(1 - float(np.min(risks)), trial.reward(best.predict_proba(trial.images)))


def _sharp_prior(trial: Trial, feature_norm: float) -> Rung:
    """Theorem 2 where the posterior is the prior, which is all but the logger's argmax."""
    log, variance = trial.log, (1e-3 / feature_norm) ** 2
    policy = SoftmaxPolicy(100 * trial.logger.weights)
    target = policy.predict_proba(log.contexts)[np.arange(len(log)), log.actions]
    risks = bounds.london_sandler_mixed_logit(
        softmax_risk=[_risk(log, target, tau) for tau in SHARP_PRIOR_TAUS],
        distance=0,
        variance=variance,
        prior_variance=variance,
        dim=policy.weights.size,
        feature_norm=feature_norm,
        n=len(log),
        delta=DELTA / len(SHARP_PRIOR_TAUS),
        tau=SHARP_PRIOR_TAUS,
    )
    # With so small a variance, the mixed logit policy is within 1e-6 of this softmax.
    return Rung(1 - float(risks.min()), trial.rewards(policy)[0])


def _gaussian_rungs(trial: Trial, policy: SoftmaxPolicy) -> Iterator[tuple[str, Rung]]:
    log, delta = trial.log, DELTA / len(PRIOR_SCALES)
    actions, shift = np.arange(log.n_actions), policy.weights - trial.logger.weights
    stages = [
        ArgmaxPolicy(len(actions), actions, 0 * shift, policy.weights / scale)
        for scale in PRIOR_SCALES
    ]
    kls = np.sum(shift**2) / (2 * PRIOR_SCALES**2)
    logged = np.arange(len(log)), log.actions
    targets = [np.maximum(s.predict_proba(log._features)[logged] - ERROR, 0) for s in stages]

    def truncated(target: Floats, kl: float) -> float:
        risks = [_risk(log, target, tau) for tau in TAUS]
        setting: dict[str, Any] = {"n": len(log), "delta": delta / len(TAUS), "tau": TAUS}
        return 1 - float(bounds.kl_inverse(empirical_risk=risks, kl=kl, **setting).min())

    def smoothed(target: Floats, kl: float) -> float:
        return lower_mean(
            mixed_histogram(log.unit_rewards / log.propensities, probabilities=target),
            delta=delta,
            kl=kl,
        )

    for name, rule in [("Gaussian policy, best τ", truncated), ("logarithmic smoothing", smoothed)]:
        values = [rule(target, kl) for target, kl in zip(targets, kls, strict=True)]
        best = stages[int(np.argmax(values))]
        yield name, Rung(max(values), trial.reward(best.predict_proba(trial.images)))
