"""Signs in a log that learning from it will go badly, or that an assumption does not hold."""

from typing import cast

import numpy as np
from scipy import sparse

from crm._evaluation.totals import WEIGHTS, Scores
from crm._objects.fingerprint import row_hashes
from crm._objects.inputs import linear_scores
from crm._objects.log import Log, features_of, independent_rows, inputs_of
from crm._objects.results import IMPOSSIBLE_WEIGHTS
from crm._objects.splits import Split
from crm._validation import Floats, Indices, Matrix, dense
from crm.betting import KNOTS, histogram, lower_mean

# Weights may exceed 1 by this factor through floating-point rounding alone.
_ROUNDED_ONE = 1 + 1e-6
# Propensities that were stored with few digits can raise a mean weight nearly this far.
_BEYOND_ROUNDING = 1.1
_SAMPLE_ROWS = 5000


def learning_warnings(log: Log) -> list[str]:
    """What may keep any learner from doing well on this log."""
    x, found = features_of(log), []
    x = x.reshape(-1, x.shape[-1]) if isinstance(x, np.ndarray) else x
    sizes = np.maximum(dense(x.max(axis=0)), -dense(x.min(axis=0))).ravel().astype(float)
    if sizes.max() > 1e100:
        raise ValueError(f"contexts reach {sizes.max():.0e}, which is too large: rescale them")
    if not log.unit_rewards.any():
        found.append("Every outcome in the log is the worst possible, so nothing can be learned.")
    if sizes.any() and sizes.max() > 1e4 * sizes[sizes > 0].min():
        found.append(
            "The features differ in scale by more than 10,000 times, and one penalty treats "
            "them all alike. Consider standardizing them."
        )
    return found


def unread_context_warnings(log: Log) -> list[str]:
    if log.contexts is None or log.action_features is None:
        return []
    return [
        "The policy reads action_features, and not contexts. For it to depend on the context, "
        "include products of the context's features with the action's."
    ]


def support_warnings(log: Log, weights: Floats, counts: Floats) -> list[str]:
    """A policy's mean weight is the probability that it gives to actions that can be logged."""
    n = max(counts.sum(), 1)
    mean_weight, mean_square = counts @ weights / n, counts @ weights**2 / n
    # The weights of a few rows can all be 0, which would make their own spread look small.
    variance = max(mean_square - mean_weight**2, log.n_actions - 1)
    if (
        log.available is not None
        or n < 30
        or 1 - mean_weight <= max(0.05, 4 * np.sqrt(variance / n))
    ):
        return []
    return [
        f"The policy's mean weight is {mean_weight:.2g} and should be 1, so it takes actions that "
        "were never logged for such rows, or very seldom. If they were not on offer there, list "
        "each row's actions with --available COL (in Python, available=)."
    ]


def certificate_warnings(log: Log, n_actions: int) -> list[str]:
    """Reasons to doubt a certificate from this log, or to expect little of it."""
    found = []
    if log.groups is None and _has_copies(log):
        found.append(
            "Rows with the same features repeat their action far too often. If some rows are "
            "copies of others, the guarantee is not valid. Remove repeated event ids, and never "
            "rows that merely have equal values. If a user has several rows, give --group COL."
        )
    if not log.time_ordered and _logger_changed(log, np.sort(independent_rows(log))):
        found.append(
            "The propensities show that the logging policy changed, or that it used more than "
            "these features. If it learned from this log, the guarantee is not valid: give "
            "--time COL (in Python, time= for a table or time_ordered=True for a Log)."
        )
    if (rare := int(min((log.unit_rewards > 0).sum(), (log.unit_rewards < 1).sum()))) < 100:
        which = f"All but {rare}" if rare else "All"
        found.append(f"{which} outcomes are the same, so the log cannot show much.")
    if log.groups is not None and (groups := log.groups.max() + 1) < 30:
        found.append(f"Few groups ({groups}): the log cannot say much.")
    unseen = n_actions - len(np.unique(log.actions))
    if unseen > 0 and log.action_features is None:
        found.append(f"The log never shows {unseen} of the {n_actions} actions.")
    return found


def drift_warnings(log: Log, time_order: Indices) -> list[str]:
    """Splits in time order score only the later rows, which must be like the earlier ones."""
    # A logging policy that learns makes the outcomes rise with time, and that is no fault.
    outcomes_drift = _trends(log.unit_rewards[time_order]) and not _logger_changed(log, time_order)
    if not (outcomes_drift or _trends(_projection(log)[time_order])):
        return []
    return [
        "The features or the outcomes drift with time, or the rows were sorted by them. The "
        "guarantee rests on the later rows, and is not valid for future rows that differ from them."
    ]


def weight_discount(
    scores: Scores, kl: float, mean_propensity: float, mean_square: float
) -> tuple[float, list[str]]:
    """The factor that would undo weights which look too large, and a warning to go with it.

    True propensities give a mean weight of at most 1. The factor is 0 if that is ruled out.
    """
    n, excess = scores.n, 1.0
    for counts in (scores.histograms[name] for name in WEIGHTS if name in scores.histograms):
        if lower_mean(counts, 0.05, kl) > _ROUNDED_ONE:
            if lower_mean(counts, 1e-5, kl) > _ROUNDED_ONE:
                return 0.0, [IMPOSSIBLE_WEIGHTS]
            excess = max(excess, counts @ KNOTS / n)
    # If all of many rows have one propensity, it must be one over the number of actions.
    if n >= 30 and mean_square < mean_propensity**2 * (1 + 1e-9):
        total = round(1 / mean_propensity) * mean_propensity
        excess = 1 / total if total < 0.9995 else excess
    if excess == 1:
        return 1.0, []
    return float(1 / excess), [
        f"The weights look {100 * (excess - 1):.2g}% too large, as they do after rounding (1/3 "
        "stored as 0.33). The bounds allow for that much, but only true propensities guarantee it."
    ]


def features_reveal_action(log: Log, split: Split) -> bool:
    """Does a rule that guesses the logged action have a mean weight that is provably above 1?

    A learned policy may hide such a feature, by copying the logged action only where that pays.
    The rule takes the action whose mean context in the earlier rows is the nearest.
    """
    following = split.following[np.isin(split.following, independent_rows(log))]
    earlier, rows = split.earlier[-_SAMPLE_ROWS:], following[:_SAMPLE_ROWS]
    if log.contexts is None or not len(rows):
        return False
    x = log.contexts[earlier].astype(np.float64)
    seen, index, counts = np.unique(log.actions[earlier], return_inverse=True, return_counts=True)
    averaging = sparse.csr_array((1 / counts[index], (index, np.arange(len(index)))))
    means = dense(cast(Matrix, averaging @ x))
    squares = np.ravel((x * x).mean(axis=0))
    within = np.maximum(squares - counts @ means**2 / len(index), 1e-9 * squares + 1e-100)
    slopes = means / within
    nearness = np.asarray(log.contexts[rows] @ slopes.T) - np.sum(means * slopes, axis=1) / 2
    weights = (seen[nearness.argmax(axis=1)] == log.actions[rows]) / log.propensities[rows]
    return lower_mean(histogram(weights), 1e-5) > _BEYOND_ROUNDING


def _logger_changed(log: Log, time_order: Indices) -> bool:
    """Does an action's propensity differ in equal contexts, or else trend with time?"""
    projection, log_p = _projection(log), np.log(log.propensities)
    order = np.lexsort((projection, log.actions))
    repeated = (np.diff(projection[order]) == 0) & (np.diff(log.actions[order]) == 0)
    if np.any(np.abs(np.diff(log_p[order]))[repeated] > 0.01):
        return True
    if 2 * repeated.sum() > len(log):
        return False
    # Contexts seldom repeat. But a fixed policy's propensities do not depend on the row number.
    counts = np.maximum(np.bincount(log.actions), 1)
    surprise = log_p - (np.bincount(log.actions, log_p) / counts)[log.actions]
    return _trends(surprise[time_order])


def _projection(log: Log) -> Floats:
    """The inputs along a random direction, where only equal inputs give equal numbers."""
    rng, total = np.random.default_rng(0), np.zeros(len(log))
    for part in (log.contexts, log.available, log.action_features):
        if part is not None:
            x = cast(Matrix, part.reshape(len(log), -1) if isinstance(part, np.ndarray) else part)
            total += linear_scores(x, rng.normal(size=(x.shape[1], 1)))[:, 0]
    return total


def _trends(values: Floats) -> bool:
    """Do the values rise or fall along the rows, by more than five standard errors?"""
    trend = (values - values.mean()) * np.linspace(-1, 1, len(values))
    return bool(abs(trend.sum()) > 5 * np.sqrt(trend @ trend) + 1e-6)


def _has_copies(log: Log) -> bool:
    """Do rows with one context share their action far more often than the propensities allow?"""
    plain = log.available is None and log.action_features is None
    hashes = row_hashes(inputs_of(log).flat_features() if plain else _projection(log)[:, None])
    order = np.random.default_rng(0).permutation(len(log))
    order = order[np.argsort(hashes[order], kind="stable")]
    first, second = order[:-1:2], order[1::2]
    excess = (log.actions[first] == log.actions[second]) - log.propensities[first]
    excess = excess[hashes[first] == hashes[second]]
    return bool(excess.sum() > 5 * np.sqrt(excess @ excess))
