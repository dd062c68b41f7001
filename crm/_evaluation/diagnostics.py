"""Signs in a log that learning from it will go badly, or that an assumption does not hold."""

from typing import cast

import numpy as np
from scipy import sparse

from crm import betting
from crm._evaluation.guards import FALSE_ALARM
from crm._objects.fingerprint import row_hashes
from crm._objects.inputs import linear_scores
from crm._objects.log import Log
from crm._objects.splits import Split
from crm._validation import Floats, Indices, Matrix, dense

# Propensities that were stored with few digits can raise a mean weight nearly this far.
_BEYOND_ROUNDING = 1.1
_SAMPLE_ROWS = 5000
_FEW = 30
_FEW_RARE_OUTCOMES = 100


def learning_warnings(log: Log) -> list[str]:
    """What may keep any learner from doing well on this log."""
    x = log._features
    if isinstance(x, np.ndarray):
        x = x.reshape(-1, x.shape[-1])
    sizes = np.maximum(dense(x.max(axis=0)), -dense(x.min(axis=0))).ravel().astype(float)
    if sizes.max() > 1e100:
        raise ValueError(f"contexts reach {sizes.max():.0e}, which is too large: rescale them")
    found = []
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


def support_warnings(log: Log, *, weights: Floats, counts: Floats) -> list[str]:
    """A policy's mean weight is the probability that it gives to actions that can be logged."""
    n = counts.sum()
    if log.available is not None or n < _FEW:
        return []
    mean_weight = counts @ weights / n
    mean_square = counts @ weights**2 / n
    # The weights of a few rows can all be 0, which would make their own spread look small.
    variance = max(mean_square - mean_weight**2, log.n_actions - 1)
    if 1 - mean_weight <= max(0.05, 4 * np.sqrt(variance / n)):
        return []
    return [
        f"The policy's mean weight is {mean_weight:.2g} and should be 1, so it takes actions that "
        "were never logged for such rows, or very seldom. If they were not on offer there, list "
        f"each row's actions with {log._option_names.available}."
    ]


def certificate_warnings(log: Log, *, n_actions: int) -> list[str]:
    """Reasons to doubt a certificate from this log, or to expect little of it."""
    options = log._option_names
    found = []
    if log.groups is None and _has_copies(log):
        found.append(
            "Rows with the same features repeat their action far too often. If some rows are "
            "copies of others, the guarantee is not valid. Remove repeated event ids, and never "
            "rows that merely have equal values. If a user has several rows, give "
            f"{options.groups}."
        )
    if not log.time_ordered and _logger_changed(log, np.sort(log._independent_rows)):
        found.append(
            "The propensities show that the logging policy changed, or that it used more than "
            "these features. If it learned from this log, the guarantee is not valid: give "
            f"{options.time_order}."
        )
    rare = min(np.count_nonzero(log.unit_rewards > 0), np.count_nonzero(log.unit_rewards < 1))
    if rare < _FEW_RARE_OUTCOMES:
        which = f"All but {rare}" if rare else "All"
        found.append(f"{which} outcomes are the same, so the log cannot show much.")
    if log.groups is not None and log.groups.max() + 1 < _FEW:
        found.append(f"Few groups ({log.groups.max() + 1}): the log cannot say much.")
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


def features_reveal_action(log: Log, split: Split) -> bool:
    """Does a rule that guesses the logged action have a mean weight that is provably above 1?

    A learned policy may hide such a feature, by copying the logged action only where that pays.
    """
    rows = split.following[np.isin(split.following, log._independent_rows)][:_SAMPLE_ROWS]
    if log.contexts is None or not len(rows):
        return False
    earlier = split.earlier[-_SAMPLE_ROWS:]
    guesses = _nearest_mean(log.contexts[earlier], log.actions[earlier], log.contexts[rows])
    weights = (guesses == log.actions[rows]) / log.propensities[rows]
    return betting.lower_bound(weights, delta=FALSE_ALARM) > _BEYOND_ROUNDING


def _nearest_mean(x: Matrix, classes: Indices, new: Matrix) -> Indices:
    """For each new row, the class whose mean is nearest, in units of the spread within classes."""
    x = x.astype(np.float64)
    seen, members, counts = np.unique(classes, return_inverse=True, return_counts=True)
    averaging = sparse.csr_array((1 / counts[members], (members, np.arange(len(members)))))
    means = dense(cast(Matrix, averaging @ x))
    squares = np.ravel((x * x).mean(axis=0))
    variances = np.maximum(squares - counts @ means**2 / len(members), 1e-9 * squares + 1e-100)
    slopes = means / variances
    nearness = np.asarray(new @ slopes.T) - np.sum(means * slopes, axis=1) / 2
    return np.asarray(seen[nearness.argmax(axis=1)])


def _logger_changed(log: Log, time_order: Indices) -> bool:
    """Does an action's propensity differ in equal contexts, or else trend with time?"""
    projection = _projection(log)
    log_p = np.log(log.propensities)
    order = np.lexsort((projection, log.actions))
    repeated = (np.diff(projection[order]) == 0) & (np.diff(log.actions[order]) == 0)
    if np.any(np.abs(np.diff(log_p[order]))[repeated] > 0.01):
        return True
    if 2 * repeated.sum() > len(log):
        return False
    # Contexts seldom repeat. But a fixed policy's propensities do not depend on the row number.
    counts = np.maximum(np.bincount(log.actions), 1)
    usual = np.bincount(log.actions, weights=log_p) / counts
    return _trends((log_p - usual[log.actions])[time_order])


def _projection(log: Log) -> Floats:
    """The inputs along a random direction, where only equal inputs give equal numbers."""
    rng = np.random.default_rng(0)
    total = np.zeros(len(log))
    for part in log._inputs.parts.values():
        x = cast(Matrix, part.reshape(len(log), -1) if isinstance(part, np.ndarray) else part)
        total += linear_scores(x, rng.normal(size=(x.shape[1], 1)))[:, 0]
    return total


def _trends(values: Floats) -> bool:
    """Do the values rise or fall along the rows, by more than five standard errors?"""
    trend = (values - values.mean()) * np.linspace(-1, 1, len(values))
    return bool(abs(trend.sum()) > 5 * np.sqrt(trend @ trend) + 1e-6)


def _has_copies(log: Log) -> bool:
    """Do rows with one context share their action far more often than the propensities allow?"""
    if log.available is None and log.action_features is None:
        hashes = row_hashes(log._inputs.flat_features())
    else:
        hashes = row_hashes(_projection(log)[:, None])
    order = np.random.default_rng(0).permutation(len(log))
    order = order[np.argsort(hashes[order], kind="stable")]
    first = order[:-1:2]
    second = order[1::2]
    excess = (log.actions[first] == log.actions[second]) - log.propensities[first]
    excess = excess[hashes[first] == hashes[second]]
    return bool(excess.sum() > 5 * np.sqrt(excess @ excess))
