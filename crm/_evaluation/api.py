"""Estimate and bound fixed policies, on a log that is held in arrays."""

from collections.abc import Mapping, Sized
from dataclasses import replace
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._evaluation.report import Named, Question
from crm._evaluation.summary import (
    ByAction,
    Play,
    Signs,
    Summariser,
    of_logged_actions,
    totals,
    training_signs,
    unit_predictions,
)
from crm._objects.foreign import Model, in_log_order, is_model, output_on
from crm._objects.inputs import restricted
from crm._objects.labels import action_names, logged_actions, match_target
from crm._objects.log import LEAST_PROPENSITY, Log, checked_log, inputs_of, outcomes_of, units_of
from crm._objects.policies import Policy
from crm._objects.results import Comparison, Report
from crm._validation import Floats

Target: TypeAlias = Model | ArrayLike


def evaluate(
    log: Log,
    target: Target,
    delta: float = 0.05,
    *,
    baseline: Target | None = None,
    reward_model: ArrayLike | None = None,
    anytime: bool = False,
) -> Report:
    """Estimate and bound the mean reward or cost of one candidate: :prf:ref:`betting-interval`.

    It also bounds the gain over a baseline, and gives a verdict: :prf:ref:`paired-gain`.

    The bounds hold for any number of rows, even if the logging policy never takes some action or
    (unless the log has groups) learns as it goes. They need true propensities, contexts and
    outcomes that are drawn independently, and a candidate that was chosen without this log.

    Args:
        log: The log.
        target: Any object with ``predict_proba``, a (rows, actions) matrix of its probabilities,
            or its probability of each logged action. A policy's labels, a classifier's
            ``classes_`` and a frame's column names are matched to the log's labels. Any other
            columns are matched by position. An object is restricted to the log's available
            actions, and a matrix must already be.
        delta: The chance that a guarantee may fail.
        baseline: The policy to beat, in any form that ``target`` takes. By default, it is the
            logging policy.
        reward_model: A (rows, actions) matrix of predicted outcomes, made without any of these
            rows, so not by cross-fitting. It gives a doubly robust estimate and, if the log has a
            ``min_propensity``, narrower bounds: :prf:ref:`known-floor`. Predictions are
            clipped to the log's range.
        anytime: Whether the bounds must hold at every length of a growing log at once, so that
            you may look every day and stop when you like: :prf:ref:`anytime-interval`.

    >>> report = crm.evaluate(log, np.full((len(log), 2), 0.5))
    >>> report.lower < 0.5 < report.upper, report.verdict
    (True, 'undecided')
    """
    return _reports(log, {None: target}, delta, baseline, reward_model, anytime)[0]


def compare(
    log: Log,
    targets: Mapping[str, Target],
    delta: float = 0.05,
    *,
    baseline: Target | None = None,
    reward_model: ArrayLike | None = None,
    anytime: bool = False,
) -> Comparison:
    """:func:`evaluate` several candidates, with bounds that hold together.

    With probability ``1 - delta`` no bound of any report fails, so you may pick a candidate after
    reading them: :prf:ref:`many-candidates`. ``targets`` maps each name to a target.

    >>> right = np.eye(2)[log.contexts.argmin(axis=1)]
    >>> reports = crm.compare(log, {"wrong": 1 - right, "right": right})
    >>> {name: report.verdict for name, report in reports.items()}
    {'right': 'better', 'wrong': 'worse'}
    """
    if not isinstance(targets, Mapping) or not targets:
        raise ValueError('targets must map at least one name to a target, as in {"new": policy}')
    named = cast(Mapping[str | None, Target], targets)
    reports = _reports(log, named, delta, baseline, reward_model, anytime, len(targets))
    return Comparison.ranked(dict(zip(targets, reports, strict=True)))


def _reports(
    log: Log,
    targets: Mapping[str | None, Target],
    delta: float,
    baseline: Target | None,
    reward_model: ArrayLike | None,
    anytime: bool,
    together: int | None = None,
) -> list[Report]:
    log, delta = checked_log(log), validate.scalar("delta", delta, "(0, 1)")
    validate.within("propensities", log.propensities, f"[{LEAST_PROPENSITY}, 1]")
    units, shared_notes = units_of(log), list[str]()
    rival = None if baseline is None else play_on(log, baseline, "baseline", shared_notes)
    model = None if reward_model is None else _predictions(log, reward_model, shared_notes)
    groups = None if log.groups is None else (np.arange(log.groups.max() + 1), log.groups)
    named = rival and _named(None, baseline)
    flags = model is not None, anytime, groups is not None
    question = Question(units, delta, log.min_propensity, named, *flags, together)
    rows = outcomes_of(log), log.propensities
    summarise = Summariser(question.scorer, units, *rows, rival, model, groups, len(targets) > 1)
    taken, reports = logged_actions(log), []
    for name, target in targets.items():
        notes, description = shared_notes.copy(), None if together is None else repr(name)
        play = play_on(log, target, f"target {description}" if together else "target", notes)
        report = question.report(summarise(play), _named(description, target), taken)
        reports.append(replace(report, warnings=report.warnings + notes))
    return reports


def _named(description: str | None, policy: object) -> Named:
    return Named(description, policy.fingerprint if isinstance(policy, Policy) else None)


def play_on(log: Log, policy: Target, name: str, notes: list[str]) -> Play:
    """What a policy does in the log's rows. Any doubts about its columns are added to the notes."""
    output, signs = policy, Signs()
    if is_model(policy):
        if log.contexts is None and log.action_features is None:
            raise ValueError(
                f"{name} is a policy, so log needs contexts; or use crm.evaluate_table"
            )
        output, contexts = output_on(policy, log), inputs_of(log).flat_features()
        trained = _named(None, policy).trained
        signs = training_signs(trained, contexts, outcomes_of(log), log.propensities)
    elif not isinstance(policy, Sized) and not np.isscalar(policy):
        kind = type(policy).__name__
        raise ValueError(f"{name} must be an array, or have predict_proba; got a {kind}")
    probabilities = _by_row(log, name, validate.computed(name, cast(ArrayLike, output)))
    if probabilities.ndim == 1:
        like_actions = np.asarray(policy).dtype.kind in "iu" and log.n_actions == 2
        return Play(probabilities, None, Signs(like_actions=len(log) * like_actions))
    width = validate.distributions(name, probabilities).shape[1]
    labels, columns, doubts = match_target(log, policy, output, width, name=name)
    notes += doubts
    if log.available is not None:
        own = in_log_order(probabilities, columns)
        if not is_model(policy):
            lost = 1 - (own * log.available).sum(axis=1)
            validate.require(name, lost, lost < 1e-4, "give no probability to unavailable actions")
        probabilities = restricted(own, log.available)
        labels, columns = action_names(log), np.arange(log.n_actions)
    signs += Signs(totals(labels, probabilities.sum(axis=0)))
    logged = of_logged_actions(probabilities, columns[log.actions])
    return Play(logged, ByAction(labels, probabilities), signs)


def _by_row(log: Log, name: str, array: Floats) -> Floats:
    # The Open Bandit Pipeline gives its matrices a third axis, for the positions in a list.
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.ndim not in (1, 2) or len(array) != len(log):
        raise ValueError(f"{name} must have the log's {len(log)} rows; got shape {array.shape}")
    return array


def _predictions(log: Log, given: ArrayLike, notes: list[str]) -> tuple[Floats, ByAction]:
    name = "reward_model"
    if hasattr(given, "predict"):
        raise ValueError(f"{name} must be a (rows, actions) matrix of predictions, and not a model")
    matrix = _by_row(log, name, validate.within(name, given, "(-inf, inf)"))
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have a column for each action; got shape {matrix.shape}")
    labels, columns, doubts = match_target(log, given, given, matrix.shape[1], name=name)
    notes += doubts
    return unit_predictions(units_of(log), labels, matrix, columns[log.actions])
