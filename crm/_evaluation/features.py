"""The audit's tests of a log's features. They need the whole log in memory."""

from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from crm import betting
from crm._evaluation.significance import mean_exceeds_zero
from crm._objects.hashes import row_hashes
from crm._objects.inputs import linear_scores
from crm._objects.log import Log
from crm._objects.policy import Policy
from crm._objects.splits import Split
from crm._validation import Bools, Dense, Floats, Indices, Matrix, dense

# Propensities that were stored with few digits can raise a mean weight nearly this far.
_BEYOND_ROUNDING = 1.1
_SAMPLE_ROWS = 5000
# Guessing an action costs one number for each row, class and feature.
_MOST_PRODUCTS = 2e9
_CHUNK_ROWS = 4096
_LEAST_UNUSUAL_ROWS = 20
_GIVEN_AWAY_SHARE = 0.9
_TREND_ERRORS = 5
# To find where an action was never logged, so many rows are looked at, in so many columns.
_SUPPORT_ROWS = 2000
_SUPPORT_COLUMNS = 1000
_LEAST_SAMPLED_ROWS = 10
# An action that should have been logged so many times, and never was, is not on offer.
_LEAST_EXPECTED_ROWS = 30
_NEGLIGIBLE_PROBABILITY = 1e-3
# A file that is sorted by one flag can give an action or two a short life, and is no catalogue.
_LEAST_PASSING_ACTIONS = 3
_PASSING_SHARE = 0.1


class Gap(NamedTuple):
    """In this share of the rows, which one column marks out, the action was never logged."""

    action: int
    column: int
    share: float


def has_copies(log: Log, *, alarm: float) -> bool:
    """Do rows with one context share their action more often than the propensities allow?"""
    if log.available is None and log.action_features is None:
        hashes = row_hashes(log._inputs.flat_features())
    else:
        hashes = row_hashes(_projection(log)[:, None])
    order = np.random.default_rng(0).permutation(len(log))
    order = order[np.argsort(hashes[order], kind="stable")]
    first = order[:-1:2]
    second = order[1::2]
    # The logging policy may read more than these features, but a pair of rows still agrees with a
    # chance of at most the mean of their propensities.
    allowed = np.minimum(_BEYOND_ROUNDING * log.propensities[first], 1)
    excess = (log.actions[first] == log.actions[second]) - allowed
    excess = excess[hashes[first] == hashes[second]]
    return bool(mean_exceeds_zero(total=excess.sum(), squares=excess @ excess, alarm=alarm))


def features_trend(log: Log, time_order: Indices) -> bool:
    """Do the inputs rise or fall with time, by more than five standard errors?"""
    values = _projection(log)[time_order]
    trend = (values - values.mean()) * np.linspace(-1, 1, len(values))
    return bool(abs(trend.sum()) > _TREND_ERRORS * np.sqrt(trend @ trend) + 1e-6)


def actions_come_and_go(log: Log, order: Indices, *, alarm: float) -> bool:
    """Are many actions on offer only in one stretch of the rows, which is under half of them?

    Of m rows at random, all lie within a share s of the log with a chance of at most m s^(m - 1).
    By Markov's inequality, a tenth of the actions seldom do so together.
    """
    if log.available is None or log.action_features is not None:
        return False
    offered = log.available[order[np.isin(order, log._independent_rows)]]
    counts = offered.sum(axis=0)
    spans = 1 - (offered.argmax(axis=0) + offered[::-1].argmax(axis=0)) / len(offered)
    recurs = counts > 1
    chances = counts[recurs] * spans[recurs] ** (counts[recurs] - 1)
    passing = np.sum((spans[recurs] < 0.5) & (chances < alarm * _PASSING_SHARE))
    return bool(passing >= max(_LEAST_PASSING_ACTIONS, _PASSING_SHARE * recurs.sum()))


def features_reveal_action(log: Log, split: Split, *, alarm: float) -> bool:
    """Does a rule that guesses the logged action have a mean weight that is provably above 1?

    A learned policy may hide such a feature, by copying the logged action only where that pays. So
    the rule is tried in all the rows, and in those whose features suggest an unusual outcome.
    """
    if log.contexts is None:
        return False
    is_unusual = _has_unusual_outcome(log)
    kinds = [split.earlier[is_unusual[split.earlier] == kind] for kind in (False, True)]
    earlier = np.hstack([rows[-_SAMPLE_ROWS:] for rows in kinds])
    classes = 2 * log.actions[earlier] + is_unusual[earlier]
    affordable = int(_MOST_PRODUCTS / (len(np.unique(classes)) * log.contexts.shape[1]))
    rows = split.following[np.isin(split.following, log._independent_rows)]
    rows = rows[: max(affordable, _SAMPLE_ROWS)]
    if not len(rows):
        return False

    guesses = _nearest_mean(log.contexts, classes=classes, earlier=earlier, rows=rows)
    weights = (guesses // 2 == log.actions[rows]) / log.propensities[rows]
    # A guess reads only the features, so the mean weight is at most 1 in the rows of each guess.
    is_guessed_unusual = guesses % 2 == 1
    subsets = [weights, weights[is_guessed_unusual]]
    subsets += [weights[guesses == guess] for guess in np.unique(guesses[is_guessed_unusual])]
    for subset in subsets:
        if subset.sum() > _BEYOND_ROUNDING * len(subset):
            if betting.lower_bound(subset, delta=alarm / len(subsets)) > _BEYOND_ROUNDING:
                return True
    return False


def column_that_gives_away_the_outcome(log: Log) -> int | None:
    """One in which nearly every row with an unusual outcome lies beyond all the other rows."""
    is_unusual = _has_unusual_outcome(log)
    rows = log._independent_rows
    unusual = rows[is_unusual[rows]][:_SAMPLE_ROWS]
    usual = rows[~is_unusual[rows]]
    if log.contexts is None or min(len(unusual), len(usual)) < _LEAST_UNUSUAL_ROWS:
        return None
    least, most = _extremes(log.contexts, usual)
    beyond = np.zeros(log.contexts.shape[1])
    for chunk in _chunks(unusual, width=log.contexts.shape[1]):
        x = dense(log.contexts[chunk])
        beyond += np.sum((x < least) | (x > most), axis=0)
    column = int(beyond.argmax())
    return column if beyond[column] >= _GIVEN_AWAY_SHARE * len(unusual) else None


def gap_that_the_policy_enters(log: Log, policy: Policy) -> Gap | None:
    """Rows where it takes an action that was, by all signs, never on offer there.

    They lie beyond all of that action's logged rows in one column. And there are so many that the
    action would surely have been logged there, if it had even its least propensity.
    """
    if log.contexts is None or log.available is not None or log.action_features is not None:
        return None
    sample = np.random.default_rng(0).permutation(len(log))[:_SUPPORT_ROWS]
    probabilities = policy._distribution(log._inputs[sample])
    filled = np.ravel(cast(Any, log.contexts[sample] != 0).sum(axis=0))
    columns = np.sort(np.argsort(-filled, kind="stable")[:_SUPPORT_COLUMNS])
    x = dense(log.contexts[sample][:, columns])
    independent = len(log._independent_rows)

    order = np.argsort(log.actions, kind="stable")
    actions, starts = np.unique(log.actions[order], return_index=True)
    for action, rows in zip(actions.tolist(), np.split(order, starts[1:]), strict=True):
        expected_rows = independent * log.propensities[rows].min()
        if expected_rows < _LEAST_EXPECTED_ROWS:
            continue
        least, most = _extremes(log.contexts, rows)
        is_beyond = (x < least[columns]) | (x > most[columns])
        counts = is_beyond.sum(axis=0)
        is_gap = counts >= _LEAST_SAMPLED_ROWS
        is_gap &= counts / len(sample) * expected_rows >= _LEAST_EXPECTED_ROWS
        is_gap &= probabilities[:, action] @ is_beyond > _NEGLIGIBLE_PROBABILITY * counts
        if is_gap.any():
            widest = int(np.argmax(counts * is_gap))
            share = float(counts[widest] / len(sample))
            return Gap(action=action, column=int(columns[widest]), share=share)
    return None


def _has_unusual_outcome(log: Log) -> Bools:
    """The usual outcome is the one that most rows have. With none, it is the lower half."""
    median = np.median(log._outcomes)
    is_other = log._outcomes != median
    return np.asarray(is_other if is_other.mean() <= 0.5 else log._outcomes > median)


def _chunks(rows: Indices, *, width: int) -> list[Indices]:
    size = max(1, min(_CHUNK_ROWS, 2**22 // width))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _extremes(contexts: Matrix, rows: Indices) -> tuple[Dense, Dense]:
    """Each column's least and greatest value in these rows."""
    if not isinstance(contexts, np.ndarray):
        x = contexts[rows]
        return dense(x.min(axis=0)).ravel(), dense(x.max(axis=0)).ravel()
    least = np.full(contexts.shape[1], np.inf)
    most = -least
    for chunk in _chunks(rows, width=contexts.shape[1]):
        part = contexts[chunk]
        least = np.minimum(least, part.min(axis=0))
        most = np.maximum(most, part.max(axis=0))
    return least, most


def _nearest_mean(
    contexts: Matrix, *, classes: Indices, earlier: Indices, rows: Indices
) -> Indices:
    """For each row, the class whose mean in the earlier rows is nearest, given the spread."""
    x = contexts[earlier].astype(np.float64)
    seen, members, counts = np.unique(classes, return_inverse=True, return_counts=True)
    averaging = sparse.csr_array((1 / counts[members], (members, np.arange(len(members)))))
    means = dense(cast(Matrix, averaging @ x))
    squares = np.ravel((x * x).mean(axis=0))
    variances = np.maximum(squares - counts @ means**2 / len(members), 1e-9 * squares + 1e-100)
    slopes = means / variances
    offsets = np.sum(means * slopes, axis=1) / 2
    nearest = [
        np.argmax(np.asarray(contexts[chunk] @ slopes.T) - offsets, axis=1)
        for chunk in _chunks(rows, width=len(seen))
    ]
    return np.asarray(seen[np.hstack(nearest)])


def _projection(log: Log) -> Floats:
    """The inputs along a random direction, where only equal inputs give equal numbers."""
    rng = np.random.default_rng(0)
    total = np.zeros(len(log))
    for part in log._inputs.parts.values():
        x = cast(Matrix, part.reshape(len(log), -1) if isinstance(part, np.ndarray) else part)
        total += linear_scores(x, rng.normal(size=(x.shape[1], 1)))[:, 0]
    return total
