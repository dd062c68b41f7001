"""Learn a mixed logit policy, and certify it with London and Sandler's Theorem 2.

The prior and the truncation level come from a grid that is fixed in advance, and a union bound
covers the choice. The bound holds for all posteriors, so no guarantee rests on the search.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from crm import betting, bounds, estimators, mixed_logit
from crm._certificates.guarantee import Bounds, checked_weights, described, guarantee_from
from crm._certificates.protocol import Protocol
from crm._evaluation.totals import Scores, Totals
from crm._learning.default import LinearLearner
from crm._learning.objective import Task
from crm._learning.posterior import minimise_objective
from crm._objects.fingerprint import Fingerprint
from crm._objects.log import Log, altered, column_labels, inputs_of, subset
from crm._objects.mixture import CertifiedMixedLogit
from crm._objects.policies import logits
from crm._objects.progress import report_progress
from crm._objects.splits import Splitter
from crm._validation import Floats, Indices
from crm.betting import histogram

# Each pair is the factor on the prior's mean, and its variance times the squared feature norm.
# A narrow prior suits many weights, which cannot afford to move. A wide one suits a few.
PRIORS = ((100.0, 1e-4), (10.0, 1e-3), (10.0, 10.0), (1.0, 100.0))
PRIOR_SHARE = 0.25
_LEVELS_PER_HALVING = 3
# The bound allows for the error of the computed probabilities, whatever the number of draws.
_DRAWS = 256
_ROUNDS = 3


class Centre(NamedTuple):
    """Weights that were fixed without the rows of ``log``, and the actions that they are for."""

    log: Log
    weights: Floats
    actions: Indices


@dataclass(frozen=True)
class Posterior:
    """A prior around a centre, and a posterior whose mean is ``move`` from the prior's."""

    centre: Centre
    feature_norm: float
    scale: float
    prior_variance: float
    move: Floats
    variance: float

    @property
    def mean(self) -> Floats:
        """With a column of zeros for each action that the centre lacks."""
        own = self.scale * self.centre.weights + self.move
        if own.ndim == 1:
            return own
        mean = np.zeros((len(own), self.centre.log.n_actions))
        mean[:, self.centre.actions] = own
        return mean

    @cached_property
    def logged_softmax(self) -> Floats:
        log = self.centre.log
        scores = logits(inputs_of(log), self.mean, self.centre.actions)
        return np.asarray(softmax(scores, axis=1)[np.arange(len(log)), log.actions])

    @property
    def gaussians(self) -> dict[str, float]:
        return {
            "distance": float(np.linalg.norm(self.move)),
            "variance": self.variance,
            "prior_variance": self.prior_variance,
            "dim": self.move.size,
        }

    @property
    def kl(self) -> float:
        return float(mixed_logit.kl_bound(**self.gaussians))

    @property
    def probability_error(self) -> float:
        return -math.expm1(-self.variance * self.feature_norm**2 / 2)

    def softmax_risk(self, taus: Floats) -> Floats:
        return self._risk(self.logged_softmax, taus)

    def risk_bound(self, taus: Floats, delta: float) -> Floats:
        """Theorem 2, with the allowance for the computed probabilities."""
        theorem = self._theorem(taus, delta, softmax_risk=self.softmax_risk(taus))
        return theorem + self.probability_error

    def best_case(self, taus: Floats, delta: float) -> float:
        """About the least bound that a policy could get from this prior, if it were perfect."""
        variances = self.prior_variance * 0.5 ** np.arange(30)[:, None]
        risk = np.maximum(self._risk(np.ones(len(self.centre.log)), taus), 0)
        return float(self._theorem(taus, delta, softmax_risk=risk, variance=variances).min())

    def _risk(self, target: Floats, taus: Floats) -> Floats:
        log = self.centre.log
        columns = {"rewards": log.unit_rewards, "propensities": log.propensities, "target": target}
        return np.array([estimators.truncated_ips_risk(**columns, tau=tau) for tau in taus])

    def _theorem(self, taus: Floats, delta: float, **arguments: ArrayLike) -> Floats:
        setting = {"feature_norm": self.feature_norm, "n": len(self.centre.log), "delta": delta}
        given = {**setting, **self.gaussians, **arguments}
        return np.asarray(bounds.london_sandler_mixed_logit(tau=taus, **given))


def truncation_levels(n: int, delta: float) -> Floats:
    """From just below 1, down to about where even a perfect policy's bound would be vacuous."""
    halvings = max(math.log2(n / (2 * math.log(n / delta))) / 2, 1)
    steps = np.arange(1, _LEVELS_PER_HALVING * halvings + 1)
    return np.asarray(2 ** (-steps / _LEVELS_PER_HALVING))


def centres(protocol: Protocol, logger_weights: Floats | None, seed: int) -> list[Centre]:
    """Two fits to the first rows of a shuffle, and the logging policy's weights if it has any."""
    log = protocol.log
    earlier, rows = Splitter.of(log, seed).split_at(PRIOR_SHARE)
    report_progress("fitting", f"learning priors from {len(earlier):,} of {len(log):,} rows")
    past, rest, found = subset(log, earlier), subset(log, rows), []
    # Truncation discounts rare actions, so the second fit learns from rewards discounted likewise.
    discount = np.minimum(past.propensities / np.median(past.propensities), 1)
    for rewards in (past.unit_rewards, discount * past.unit_rewards):
        lesson = altered(past, past.actions, rewards=rewards, costs=None, value_range=(0, 1))
        fit = LinearLearner(protocol.logger is not None, seed)(lesson)
        found.append(Centre(rest, fit.weights, fit.actions))
    if logger_weights is not None:
        found.append(Centre(log, logger_weights, np.arange(log.n_actions)))
    return found


def certified_mixed_logit(
    log: Log,
    protocol: Protocol,
    logger_weights: Floats | None,
    feature_norm: float,
    delta: float,
    seed: int,
    notes: list[str],
) -> CertifiedMixedLogit:
    if log.time_ordered:
        raise ValueError(
            "london-sandler needs independent rows, so it cannot take a time-ordered log. "
            "Use the method sequential, holdout or pac-bayes."
        )
    if len(log) < 3:
        raise ValueError("log must have at least three rows for the method london-sandler")
    taus, candidates = truncation_levels(len(log), delta), centres(protocol, logger_weights, seed)
    settings = len(candidates) * len(PRIORS) * len(taus)
    posterior = _search(candidates, feature_norm, taus, delta / settings)
    risks, scored = posterior.risk_bound(taus, delta / settings), posterior.centre.log
    level = int(risks.argmin())
    estimate, least = 1 - posterior.softmax_risk(taus)[level], max(1 - risks[level], 0)

    # The gain spends half of delta on this policy, and half on the logging policy.
    at_half = max(1 - posterior.risk_bound(taus, delta / 2 / settings).min(), 0)
    logged_at_most = 1 - betting.lower_bound(1 - log.unit_rewards, delta=delta / 2)

    kl, choices = posterior.kl, math.log(settings)
    discount, weight_notes = _guarded(protocol, posterior, choices, least)
    notes = notes + weight_notes
    gain = (1 - protocol.scorer.explore) * discount * at_half - logged_at_most
    terms: dict[str, float] = posterior.gaussians | {
        "rows": len(scored),
        "kl": kl,
        "choices": choices,
        "theorem": 2,
        "settings": settings,
        "tau": float(taus[level]),
        "prior_scale": posterior.scale,
        "prior_rows": len(log) - len(scored),
        "feature_norm": feature_norm,
        "softmax_risk": float(1 - estimate),
        "risk_bound": float(risks[level]) - posterior.probability_error,
        "probability_error": posterior.probability_error,
    }
    found = Bounds(float(estimate), float(discount * least), float(gain))
    assumed = [f"no feature vector longer than {feature_norm:.6g}"]
    guarantee = guarantee_from(log, protocol, found, terms, "london-sandler", delta, notes, assumed)
    policy = partial(
        CertifiedMixedLogit,
        posterior.mean,
        posterior.variance,
        posterior.centre.actions,
        protocol.scorer.explore,
        draws=_DRAWS,
        action_labels=column_labels(log),
        fingerprint=Fingerprint.of(log),
    )
    return policy(described(guarantee, policy(guarantee), log))


def _guarded(
    protocol: Protocol, posterior: Posterior, choices: float, bound: float
) -> tuple[float, list[str]]:
    """The other methods' guard against false propensities. It can only lower the bound."""
    at_least = (1 - posterior.probability_error) * posterior.logged_softmax
    weights = at_least / posterior.centre.log.propensities
    scores = Scores(len(weights), Totals(weight=histogram(weights)))
    return checked_weights(protocol, scores, posterior.kl + choices, bound)


def _search(candidates: list[Centre], norm: float, taus: Floats, delta: float) -> Posterior:
    """Of the priors with one variance, train near the one whose own policy does best."""
    found: list[tuple[float, Posterior]] = []
    for scale, spread in PRIORS:
        variance = spread / norm**2
        priors = [Posterior(c, norm, scale, variance, 0 * c.weights, variance) for c in candidates]
        # A prior's noise says nothing about how well its posterior will do.
        quiet = [
            replace(each, variance=variance / 1e9, prior_variance=variance / 1e9) for each in priors
        ]
        risks = np.array([each.risk_bound(taus, delta) for each in quiet])
        centre, level = np.unravel_index(risks.argmin(), risks.shape)
        prior = priors[centre]
        found.append((prior.risk_bound(taus, delta).min(), prior))
        if prior.best_case(taus, delta) < min(1, *(risk for risk, _ in found)):
            found += _trained(prior, taus, int(level), delta)
    return min(found, key=lambda pair: pair[0])[1]


def _trained(
    prior: Posterior, taus: Floats, level: int, delta: float
) -> Iterator[tuple[float, Posterior]]:
    """First minimise the paper's objective, and then weight its divergence as the bound does."""
    log, actions = prior.centre.log, prior.centre.actions
    rows = np.flatnonzero(np.isin(log.actions, actions))
    if not len(rows):
        return
    known = log if len(rows) == len(log) else subset(log, rows)
    weight = 1.0
    for _ in range(_ROUNDS):
        tau = taus[level]
        report_progress("fitting", f"learning a posterior at tau {tau:.2g}")
        u = known.unit_rewards / np.maximum(known.propensities, tau) * len(rows) / len(log)
        task = Task.of(known, u, prior.scale * prior.centre.weights, False, among=actions)
        rate = 1 / (tau * (len(log) - 1))
        fit, variance = minimise_objective(
            task, prior.prior_variance, prior.feature_norm, weight * rate, tolerance=1e-3
        )
        posterior = replace(prior, move=fit.weights.T, variance=variance)
        level = int((risks := posterior.risk_bound(taus, delta)).argmin())
        yield risks[level], posterior
        tau, kl = taus[level], posterior.kl
        b = 2 * (kl + math.log(len(log) / delta)) / (tau * (len(log) - 1))
        height = 1 / tau - 1 + posterior.softmax_risk(taus)[level]
        root = math.sqrt(max(height, 1e-9) / b)
        weight = (2 + root) / (2 + 1 / root)
