"""From a method's scores to its bounds, and from those to the certificate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from crm import betting
from crm._certificates.behaviour import behaviour_of
from crm._certificates.protocol import BlockScorer, ScoredPolicies
from crm._certificates.single_actions import gain_over_single_actions
from crm._evaluation import guards, intervals
from crm._evaluation.diagnostics import certificate_warnings, support_warnings
from crm._evaluation.gain import CONTRADICTION, Gain, two_sided_gain
from crm._evaluation.report import floor_warnings
from crm._evaluation.summary import PropensityTotals
from crm._evaluation.totals import ScoreTotals
from crm._objects import wording
from crm._objects.log import Log
from crm._objects.policy import Certificate, Policy
from crm._validation import Indices


@dataclass(frozen=True, kw_only=True)
class Bounds:
    """What a method proved."""

    # These two are for rewards in [0, 1], before any exploration is mixed in.
    estimate: float
    least_value: float
    gain: Gain
    terms: dict[str, float]
    withdrawn: str | None
    warnings: list[str]
    assumptions: list[str] = field(default_factory=list)
    gain_over_constant: float | None = None
    best_action: str | None = None


def posterior_bounds(scorer: BlockScorer, scored: ScoredPolicies, *, delta: float) -> Bounds:
    """For posteriors that were trained on the scored rows: :prf:ref:`certificate`."""
    totals = scored.totals
    nats = scored.kl + scored.choices
    unguarded = intervals.least_value(scorer.scoring, totals, delta=delta, kl=nats)
    check = checked_weights(scorer, totals, nats=nats, least_value=unguarded)
    scoring = guards.guarded(scorer.scoring, discount=check.discount)
    value = intervals.least_value(scoring, totals, delta=delta, kl=nats) - scored.quadrature_error
    gain = intervals.least_gain(scoring, totals, delta=delta, kl=nats) - scored.quadrature_error
    return Bounds(
        estimate=intervals.estimated_value(scoring, totals),
        least_value=max(value, 0.0),
        gain=Gain(lower=max(gain, -1.0) * scorer.log._units.span),
        terms={"rows": totals.n, "kl": scored.kl, "choices": scored.choices},
        withdrawn=check.withdrawn,
        warnings=check.warnings,
    )


def held_out_bounds(
    scorer: BlockScorer, scored: ScoredPolicies, *, delta: float, single_action: str | None = None
) -> Bounds:
    """For policies that never saw the rows that scored them: :prf:ref:`learned-comparison`.

    ``single_action`` is the label of the policy's one action, if it reads no features.
    """
    assert scored.rows is not None
    log = scorer.log
    totals = scored.totals
    guards.check_floor(scorer.scoring, totals, log._option_names)
    unguarded = intervals.least_value(scorer.scoring, totals, delta=delta)
    check = checked_weights(scorer, totals, nats=0, least_value=unguarded)
    unseen = 0.0
    if scorer.baseline is not None:
        unseen = scorer.baseline.totals.unseen_share(log._logged_actions, n=len(log))
    scoring = guards.guarded(scorer.scoring, discount=check.discount, unseen=unseen)
    gain = two_sided_gain(scoring, totals, delta=delta, rows=len(log), units=log._units)

    warnings = list(check.warnings)
    if gain.ends_crossed:
        warnings.append(CONTRADICTION)
    warnings += floor_warnings(
        scoring,
        totals,
        least_propensity=log.propensities.min(),
        delta=delta,
        options=log._option_names,
    )

    gain_over_constant = None
    best_action = single_action
    # With action features, a column is only a place in a list, and may hold any action.
    if single_action is None and log.action_features is None:
        paired = guards.guarded(replace(scoring, against_logger=False), discount=check.discount)
        rivals = gain_over_single_actions(scorer, paired, scored.rows, delta=delta)
        gain_over_constant = rivals.least_gain * log._units.span
        best_action = str(log._action_set.names[rivals.best])

    return Bounds(
        estimate=intervals.estimated_value(scoring, totals),
        least_value=intervals.least_value(scoring, totals, delta=delta),
        gain=gain,
        terms={"rows": len(scored.rows.rows), "kl": scored.kl, "choices": scored.choices},
        withdrawn=check.withdrawn,
        warnings=warnings,
        gain_over_constant=gain_over_constant,
        best_action=best_action,
    )


def checked_weights(
    scorer: BlockScorer, totals: ScoreTotals, *, nats: float, least_value: float
) -> guards.WeightCheck:
    """The test of an evaluation's weights, and the further ones that a learned policy needs."""
    log = scorer.log
    check = guards.check_weights(totals, PropensityTotals.of(log.propensities), kl=nats)
    if check.discount * least_value >= 1 or scorer.action_revealed:
        return guards.IMPOSSIBLE
    support = support_warnings(log, weights=betting.KNOTS, counts=totals.histograms["weight"])
    return check._replace(warnings=check.warnings + support)


def certify(
    policy: Policy,
    bounds: Bounds,
    *,
    log: Log,
    scorer: BlockScorer,
    method: str,
    delta: float,
    baseline: str,
    features: Mapping[str, Indices],
    assumptions: list[str],
    warnings: list[str],
) -> Certificate:
    """Every certificate is built here, in the user's units. ``log`` is as the user gave it."""
    units = log._units
    least = scorer.scoring.kept * bounds.least_value
    lower, upper = units.interval(least, 1)
    logged = ScoreTotals.of({"outcome": log._outcomes}, log.groups)
    terms = bounds.terms | {
        "confidence": float(-np.log(delta)),
        "margin": (bounds.estimate - bounds.least_value) * units.span,
        "explore": scorer.scoring.explore * bounds.least_value * units.span,
    }
    behaviour = behaviour_of(policy, log, features=features)
    doubts = certificate_warnings(log, n_actions=scorer.log.n_actions)
    certificate = Certificate(
        policy=policy,
        method=method,
        delta=delta,
        units=units,
        n=len(log),
        groups=None if log.groups is None else logged.n,
        logged_mean=logged.mean("outcome"),
        estimate=units.value(bounds.estimate),
        lower=lower,
        upper=upper,
        vacuous=least == 0,
        terms=terms,
        baseline=baseline,
        gain_lower=bounds.gain.lower,
        gain_upper=bounds.gain.upper,
        gain_estimate=bounds.gain.estimate,
        rows_needed=bounds.gain.rows_needed,
        gain_over_constant_lower=bounds.gain_over_constant,
        best_action=bounds.best_action,
        with_available=log.available is not None,
        action_shares=behaviour.action_shares,
        feature_importances=behaviour.feature_importances,
        withdrawn=bounds.withdrawn,
        assumptions=_assumptions(log, scorer) + assumptions + bounds.assumptions,
        warnings=warnings + bounds.warnings + doubts,
    )
    carried = policy._carrying(certificate).certificate
    assert carried is not None
    return carried


def _assumptions(log: Log, scorer: BlockScorer) -> list[str]:
    if log.groups is not None:
        found = [wording.GROUPED]
    elif log.time_ordered:
        found = ["the true time order of the decisions", wording.DRAWN_INDEPENDENTLY]
    else:
        remedy = f"if it did, give {log._option_names.time_order}"
        found = [
            "independent rows, from the same source as future ones",
            f"a logging policy that did not learn from this log ({remedy})",
        ]
    if scorer.logger is None:
        found.append("true propensities")
    else:
        found.append("true propensities, and the policy that wrote them")
    if scorer.scoring.floor is not None:
        found += wording.floor_assumptions(log.min_propensity)
    found.append("features known before the action")
    if log.available is not None:
        found.append(wording.OFFERS)
    found.append(f"every possible {log._units.name} in the range")
    found.append("no feature, setting or number of rows chosen by looking at this log")
    return found
