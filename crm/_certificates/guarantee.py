"""From a method's scores to its guarantee, in the user's units."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm._certificates.protocol import Protocol, ScoredPolicies, ScoredRows
from crm._evaluation.diagnostics import certificate_warnings, support_warnings, weight_discount
from crm._evaluation.report import floor_warnings, gain_fields, guarded
from crm._evaluation.scores import Scorer, Weights
from crm._evaluation.totals import Scores, scores_of
from crm._objects.labels import action_names, logged_actions
from crm._objects.log import Log, inputs_of, outcomes_of, units_of
from crm._objects.policies import Policy
from crm._objects.results import GROUPED, IMPOSSIBLE_WEIGHTS, OFFERS, Guarantee, floor_assumptions
from crm._validation import Indices
from crm.betting import KNOTS

_SHUFFLED = (
    "independent rows, from the same source as future ones",
    "a logging policy that did not learn from this log (if it did, give --time)",
)
_IN_TIME_ORDER = (
    "the true time order of the decisions",
    "contexts and outcomes drawn independently, from the same source as future ones",
)


class Bounds(NamedTuple):
    """For rewards in [0, 1]. Only the gain allows for exploration yet."""

    estimate: float
    value: float
    gain: float


def betting_guarantee(
    log: Log,
    protocol: Protocol,
    scored: ScoredPolicies,
    method: str,
    delta: float,
    notes: list[str],
    assumptions: list[str],
) -> Guarantee:
    scores, nats = scored.scores, scored.kl + scored.choices
    bound = protocol.scorer.value_lower(scores, delta, nats)
    discount, weight_notes = checked_weights(protocol, scores, nats, bound)
    unseen = 0.0
    if protocol.baseline is not None:
        unseen = protocol.baseline.signs.unseen_share(logged_actions(log), len(log))
    scorer, notes = guarded(protocol.scorer, scores, discount, unseen), notes + weight_notes
    least = max(scorer.value_lower(scores, delta, nats) - scored.quadrature_error, 0.0)
    gain = max(scorer.gain_lower(scores, delta, nats) - scored.quadrature_error, -1.0)
    terms = {"rows": scores.n, "kl": scored.kl, "choices": scored.choices}
    paired: dict[str, Any] = {}
    if scored.rows is not None:
        terms["rows"], units = len(scored.rows.rows), units_of(log)
        paired = gain_fields(scorer, scores, delta, len(log), units, notes)
        notes += floor_warnings(scorer, scores, log.propensities.min(), delta)
    # With action features, a column is only a place in a list, and may hold any action.
    if scored.rows is not None and log.action_features is None:
        pairing = guarded(replace(scorer, against_logger=False), scores, discount)
        over_best, best = gain_over_single_actions(protocol, pairing, scored.rows, delta)
        paired["gain_over_constant_lower"] = over_best * units.span
        paired["best_action"] = str(action_names(protocol.log)[best])
    bounds = Bounds(scorer.estimate(scores), least, gain)
    guarantee = guarantee_from(log, protocol, bounds, terms, method, delta, notes, assumptions)
    return replace(guarantee, **paired)


def checked_weights(
    protocol: Protocol, scores: Scores, nats: float, bound: float
) -> tuple[float, list[str]]:
    """The discount for weights that look too large, and warnings of any that look wrong."""
    p = protocol.log.propensities
    discount, notes = weight_discount(scores, nats, p.mean(), float(p @ p) / len(p))
    if discount * bound >= 1 or protocol.action_revealed:
        return 0.0, [IMPOSSIBLE_WEIGHTS]
    notes += support_warnings(protocol.log, KNOTS, scores.histograms["weight"])
    return discount, notes


def guarantee_from(
    log: Log,
    protocol: Protocol,
    bounds: Bounds,
    terms: dict[str, float],
    method: str,
    delta: float,
    notes: list[str],
    assumptions: list[str],
) -> Guarantee:
    units, explore, (estimate, least, gain) = units_of(log), protocol.scorer.explore, bounds
    logger_known = protocol.logger is not None
    lower, upper = units.interval((1 - explore) * least, 1)
    logged = scores_of({"outcome": outcomes_of(log)}, log.groups)
    rows = _IN_TIME_ORDER if log.time_ordered else _SHUFFLED
    return Guarantee(
        lower=lower,
        upper=upper,
        gain_lower=gain * units.span,
        estimate=units.value(estimate),
        terms=terms
        | {
            "confidence": float(-np.log(delta)),
            "margin": (estimate - least) * units.span,
            "explore": explore * least * units.span,
        },
        vacuous=(1 - explore) * least == 0,
        logged_mean=logged.mean("outcome"),
        groups=None if log.groups is None else logged.n,
        n=len(log),
        method=method,
        delta=delta,
        assumptions=[
            *(rows if log.groups is None else [GROUPED]),
            "true propensities" + ", and the policy that wrote them" * logger_known,
            *floor_assumptions(protocol.scorer.most_weight and log.min_propensity),
            "features known before the action",
            *[OFFERS] * (log.available is not None),
            f"every possible {units.name} in the range",
            "no feature, setting or number of rows chosen by looking at this log",
            *assumptions,
        ],
        warnings=notes + certificate_warnings(log, protocol.log.n_actions),
        units=units,
    )


def gain_over_single_actions(
    protocol: Protocol, scorer: Scorer, scored: ScoredRows, delta: float
) -> tuple[float, int]:
    """The least of the bounds, and of the actions that are not beaten the one that looks best.

    Each bound has the whole of ``delta``, because only the one for the best action has to hold.
    """
    log, rows = protocol.log, scored.rows
    rewards, groups = log.unit_rewards[rows], None if log.groups is None else log.groups[rows]
    own, bounds, looks = scorer.terms(rewards, scored.weights), [], []
    own_sums = Scores(
        sums=scores_of({name: own[name] for name in ("weight", "weighted")}, groups).sums
    )
    for rival in _single_actions(protocol, scored):
        terms = scorer.gain_terms(own, rewards, rival)
        # Only the lower end is wanted, and only centred scores need the mean weights.
        unwanted = ["loss"] if scorer.centres else ["loss", "baseline weight"]
        terms = {name: column for name, column in terms.items() if name not in unwanted}
        # Of an action that these rows never show, nothing is claimed.
        shown = rival.own.any()
        bounds.append(
            scorer.gain_lower(scores_of(terms, groups) + own_sums, delta) if shown else -1.0
        )
        looks += [rival.own @ rewards / rival.own.sum() if shown else -1.0]
    best = max(range(len(bounds)), key=lambda action: (bounds[action] <= 0, looks[action]))
    return min(bounds), best


def _single_actions(protocol: Protocol, scored: ScoredRows) -> Iterator[Weights]:
    """Where its action is not available, such a policy takes any action that is."""
    log, rows, probabilities = protocol.log, scored.rows, scored.probabilities
    available = inputs_of(log)[rows].choices(probabilities.shape)
    actions, propensities, share = log.actions[rows], log.propensities[rows], 1 / available.sum(1)
    with_uniform = np.minimum(probabilities, share[:, None]).sum(axis=1)
    for action, offered in enumerate(available.T):
        logged = np.where(offered, actions == action, share)
        overlap = np.where(offered, probabilities[:, action], with_uniform)
        yield Weights(logged / propensities, overlap=overlap)


# Each feature costs one more prediction of the sampled rows, so many features get fewer rows.
_SAMPLE_ROWS, _MOST_PREDICTIONS, _MOST_FEATURES = 2000, 20_000, 100


def described(
    guarantee: Guarantee, policy: Policy, log: Log, features: Mapping[str, Indices] | None = None
) -> Guarantee:
    """Add the actions' shares and the features' importance. A feature may span several columns."""
    if features is None and log.contexts is not None:
        numbered = map("column {}".format, range(log.contexts.shape[1]))
        header = getattr(log.context_frame, "columns", numbered)
        features = {str(name): np.array([j]) for j, name in enumerate(header)}
    # The probabilities of a Gaussian policy are slow to compute.
    slow = guarantee.method in ("pac-bayes", "london-sandler")
    if slow or not features or len(features) > _MOST_FEATURES or log.action_features is not None:
        features = {}
    rng, size = (
        np.random.default_rng(0),
        min(_SAMPLE_ROWS, _MOST_PREDICTIONS // (len(features) or 1)),
    )
    inputs = inputs_of(log)[rng.permutation(len(log))[:size]]
    usual, order, importances = policy.distribution(inputs), rng.permutation(len(inputs)), {}
    for name, columns in features.items():
        x: Any = inputs.contexts
        chosen = np.isin(np.arange(x.shape[1]), columns)
        mixed = x * ~chosen + x[order] * chosen
        mixed = mixed if isinstance(mixed, np.ndarray) else mixed.tocsr()
        changed = policy.distribution(replace(inputs, contexts=mixed))
        importances[name] = float(np.abs(changed - usual).sum(axis=1).mean() / 2)
    names = map(str, log.action_labels or range(usual.shape[1]))
    shares = dict(zip(names, usual.mean(axis=0).tolist(), strict=True))
    return replace(guarantee, action_shares=shares, feature_importances=importances)
