"""From a method's scores to its guarantee, in the user's units."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm._certify.protocol import Protocol, ScoredPolicies
from crm._certify.single_actions import gain_over_single_actions
from crm._diagnostics import certificate_warnings, support_warnings, weight_discount
from crm._guarantee import Guarantee
from crm._histogram import KNOTS
from crm._log import Log, outcomes_of, units_of
from crm._matching import action_names, logged_actions
from crm._results import GROUPED, IMPOSSIBLE_WEIGHTS, OFFERS, floor_assumptions
from crm._totals import Scores, scores_of
from crm._verdict import floor_warnings, gain_fields, guarded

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
