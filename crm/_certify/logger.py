"""Take in the logging policy, once the log has been found to agree with it."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._certify.protocol import Protocol
from crm._foreign import Model, checked_probabilities, is_model, output_on
from crm._inputs import restricted
from crm._log import (
    FLOOR_HINT,
    FLOOR_ROUNDING,
    LEAST_PROPENSITY,
    Log,
    altered,
    independent_rows,
    inputs_of,
    units_of,
)
from crm._matching import logger_columns
from crm._policies import SoftmaxPolicy
from crm._scores import Scorer
from crm._validation import Floats, Indices


def protocol_for(
    log: Log, logger: Model | ArrayLike | None, delta: float, explore: float
) -> Protocol:
    validate.within("propensities", log.propensities, f"[{LEAST_PROPENSITY}, 1]")
    scorer = replace(Scorer.of(units_of(log), log.min_propensity), explore=explore)
    if logger is None:
        return Protocol(log, None, scorer)
    probabilities = _reproduced(log, logger)
    # The logging policy's figures are free of the log's rounding, and it may know more actions.
    propensities = probabilities[np.arange(len(log)), log.actions]
    exact = altered(log, log.actions, propensities=propensities, n_actions=probabilities.shape[1])
    # With this shift, a typical bet risks a twentieth of the wealth on one row.
    shift = float(0.05 * np.sqrt(len(independent_rows(log)) / (2 * -np.log(min(delta, 0.5)))))
    return Protocol(exact, probabilities, replace(scorer, shift=shift))


def _reproduced(log: Log, logger: Model | ArrayLike) -> Floats:
    output = output_on(logger, log) if is_model(logger) else logger
    probabilities = checked_probabilities("logger", cast(ArrayLike, output), len(log))
    probabilities = probabilities[:, logger_columns(log, logger, output, probabilities.shape[1])]
    if is_model(logger) and log.available is not None:
        probabilities = restricted(probabilities, inputs_of(log).choices(probabilities.shape))
    own = probabilities[np.arange(len(log)), log.actions]
    wrong = np.flatnonzero(np.abs(own - log.propensities) > 1e-4 * log.propensities)
    if len(wrong):
        raise ValueError(
            f"logger does not reproduce the log's propensities in {len(wrong):,} rows: it gives "
            f"{own[wrong[0]]:.6g} at index {wrong[0]}, where the log has "
            f"{log.propensities[wrong[0]]:.6g}. Pass the policy that wrote the log, or none. "
            "One that was fitted to this log would void the certificate."
        )
    if log.available is not None:
        if log.available.shape != probabilities.shape or probabilities[~log.available].any():
            raise ValueError("logger must give no probability to an action that is not available")
    if log.min_propensity:
        enough = probabilities >= FLOOR_ROUNDING * log.min_propensity
        enough |= ~inputs_of(log).choices(enough.shape)
        validate.require("logger", probabilities, enough, "be at least min_propensity", FLOOR_HINT)
    # Weights that were fitted to the log would carry the logged actions into a prior.
    if isinstance(logger, SoftmaxPolicy) and logger.weights.any() and own.min() > 0.999:
        raise ValueError(
            "logger cannot be confirmed, because every propensity is about 1 and any close fit "
            "to the logged actions would reproduce that. Pass no logger."
        )
    rows = independent_rows(log)
    if _logged_entries_stand_out(probabilities[rows], log.actions[rows]):
        raise ValueError(
            "logger cannot have written this log: the logged action stands out in its rows. Was it "
            "fitted to the log, or filled in around each propensity? Every probability must be the "
            "true one. If you have only the propensities, pass no logger. If they were fitted too, "
            "no guarantee holds."
        )
    return probabilities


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
        # By Bernstein's inequality, true probabilities fail this with a chance below 1e-6.
        if abs(np.sum(mark[taken] - mean)) > np.sqrt(2 * 16 * variance) + 16:
            return True
    return False
