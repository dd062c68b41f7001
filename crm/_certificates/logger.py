"""Take in the logging policy, once the log has been found to agree with it."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._certificates.protocol import BlockScorer
from crm._evaluation.scores import Scoring
from crm._objects.foreign import Model, checked_probabilities, is_model, logger_columns, output_on
from crm._objects.inputs import entries_at, restricted
from crm._objects.log import FLOOR_ROUNDING, LEAST_PROPENSITY, Log
from crm._objects.softmax import SoftmaxPolicy
from crm._objects.wording import floor_hint
from crm._validation import Floats, Indices

# True probabilities make the logged action stand out with a chance of at most exp(-_NATS) a side.
_NATS = 16


def block_scorer(
    log: Log, *, logger: Model | ArrayLike | None, scoring: Scoring, delta: float
) -> BlockScorer:
    validate.within("propensities", log.propensities, f"[{LEAST_PROPENSITY}, 1]")
    if logger is None:
        return BlockScorer(log=log, scoring=scoring)
    probabilities = _checked_logger(log, logger)
    # The logging policy's figures are free of the log's rounding, and it may know more actions.
    exact = log._altered(
        propensities=entries_at(probabilities, log.actions), n_actions=probabilities.shape[1]
    )
    # With this shift, a typical bet risks a twentieth of the wealth on one row.
    nats = -np.log(min(delta, 0.5))
    shift = float(0.05 * np.sqrt(len(log._independent_rows) / (2 * nats)))
    return BlockScorer(
        log=exact, scoring=replace(scoring, capped_shift=shift), logger=probabilities
    )


def _checked_logger(log: Log, logger: Model | ArrayLike) -> Floats:
    """Its probability of every action in every row, in the log's order."""
    output = output_on(logger, log, owner="logger") if is_model(logger) else logger
    probabilities = checked_probabilities("logger", cast(ArrayLike, output), rows=len(log))
    columns = logger_columns(log, logger, output, width=probabilities.shape[1])
    probabilities = probabilities[:, columns]
    if is_model(logger) and log.available is not None:
        probabilities = restricted(probabilities, log._inputs.choices(probabilities.shape))

    logged = entries_at(probabilities, log.actions)
    _check_propensities(log, logged)
    _check_design(log, probabilities)
    # Weights that were fitted to the log would carry the logged actions into a prior.
    if isinstance(logger, SoftmaxPolicy) and logger.weights.any() and logged.min() > 0.999:
        raise ValueError(
            "logger cannot be confirmed, because every propensity is about 1 and any close fit "
            "to the logged actions would reproduce that. Pass no logger."
        )
    rows = log._independent_rows
    if _logged_entries_stand_out(probabilities[rows], log.actions[rows]):
        raise ValueError(
            "logger cannot have written this log: the logged action stands out in its rows. Was it "
            "fitted to the log, or filled in around each propensity? Every probability must be the "
            "true one. If you have only the propensities, pass no logger. If they were fitted too, "
            "no guarantee holds."
        )
    return probabilities


def _check_propensities(log: Log, logged: Floats) -> None:
    wrong = np.flatnonzero(np.abs(logged - log.propensities) > 1e-4 * log.propensities)
    if len(wrong):
        first = wrong[0]
        raise ValueError(
            f"logger does not reproduce the log's propensities in {len(wrong):,} rows: it gives "
            f"{logged[first]:.6g} at index {first}, where the log has "
            f"{log.propensities[first]:.6g}. Pass the policy that wrote the log, or none. "
            "One that was fitted to this log would void the certificate."
        )


def _check_design(log: Log, probabilities: Floats) -> None:
    """It must keep to the available actions, and to any floor."""
    if log.available is not None:
        if log.available.shape != probabilities.shape or probabilities[~log.available].any():
            raise ValueError("logger must give no probability to an action that is not available")
    if log.min_propensity is not None:
        enough = probabilities >= FLOOR_ROUNDING * log.min_propensity
        enough |= ~log._inputs.choices(enough.shape)
        hint = floor_hint(log._option_names)
        validate.require("logger", probabilities, enough, "be at least min_propensity", hint)


def _logged_entries_stand_out(probabilities: Floats, actions: Indices) -> bool:
    """Does some mark of an entry occur at the logged action more or less often than it should?

    The marks are an entry's size, and whether it differs from the other positive ones.
    """
    taken = np.arange(len(actions)), actions
    positive = probabilities > 0
    others = np.maximum(positive.sum(axis=1, keepdims=True) - 1, 1)
    squares = np.sum(probabilities**2, axis=1, keepdims=True) - probabilities**2
    # The other positive entries are equal just when their sum of squares is the least possible.
    alone = squares - (1 - probabilities) ** 2 / others < 1e-9
    for mark in (probabilities, alone):
        mean = np.sum(probabilities * mark, axis=1)
        variance = np.sum(probabilities * (mark - mean[:, None]) ** 2)
        # This is Bernstein's inequality.
        if abs(np.sum(mark[taken] - mean)) > np.sqrt(2 * _NATS * variance) + _NATS:
            return True
    return False
