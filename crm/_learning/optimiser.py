"""Preconditioned L-BFGS for a loss of linear scores.

Scores are linear in the weights. So an iteration reads the contexts just twice, for the gradient
and for the scores' change along the step, and the line search does not read them at all.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from crm._learning.objective import Evaluation, Fit, Problem
from crm._learning.preconditioner import Preconditioner
from crm._objects.progress import report_progress
from crm._validation import Dense, Floats

# The tolerance for a fit that is only a candidate or a starting point.
ROUGH = 1e-3
MAX_ITERATIONS = 400
_MEMORY = 30
# One step of a non-convex loss changes no score by more than this.
_LEAP = 20.0
_MOST_TRIALS = 25

# Pairs of a step and the change in the gradient that it caused.
_History = deque[tuple[Floats, Floats]]


class _Point(NamedTuple):
    weights: Floats
    scores: Dense
    loss: Evaluation
    value: float


def solve(
    problem: Problem, *, penalty: float, start: Fit | None, tolerance: float | None = None
) -> Fit:
    zeros = problem.zeros()
    if problem.x.shape[0] == 0:
        return Fit(weights=zeros, converged=True)
    if tolerance is None:
        is_cheap = problem.x.dtype == np.float64 and problem.loss.convex and penalty > 0
        tolerance = 1e-10 if is_cheap else 3e-5
    weights = zeros if start is None else start.weights
    return _minimise(problem, penalty=penalty, start=weights, tolerance=tolerance)


def _minimise(problem: Problem, *, penalty: float, start: Floats, tolerance: float) -> Fit:
    """Iterate until the value has all but stopped falling, relative to its size."""
    # The curvature changes fastest at first, and most of all from a cold start.
    refreshes = {0, 10, 30} | set(range(70, MAX_ITERATIONS, 60))
    scores: Dense
    if start.any():
        scores = problem.offset + problem.scores(start)
    else:
        scores = problem.offset
        refreshes.add(3)
    point = _visit(problem, penalty, weights=start, scores=scores)
    gradient = _gradient(problem, penalty, point)
    values = [point.value]
    history: _History = deque(maxlen=_MEMORY)

    for iteration in range(MAX_ITERATIONS):
        report_progress()
        if iteration in refreshes:
            precondition = problem.preconditioner(point.loss.curvature, penalty)
            history.clear()
        step = -_inverse_hessian_times(gradient, history, precondition)
        slope = float(np.vdot(gradient, step))
        found = None
        if slope < 0:
            found = _line_search(problem, penalty, origin=point, step=step, slope=slope)
        if found is None:
            # No step lowers the value. That is convergence only if the slope was nearly flat.
            is_flat = -slope <= max(tolerance, 1e-6) * abs(point.value) + 1e-15
            return Fit(weights=point.weights, converged=is_flat)

        moved = found.weights - point.weights
        new_gradient = _gradient(problem, penalty, found)
        if np.vdot(moved, new_gradient - gradient) > 1e-100:
            history.append((moved, new_gradient - gradient))
        point = found
        gradient = new_gradient
        values.append(point.value)
        # The longer a run has taken, the more iterations must pass without progress to end it.
        window = max(2, iteration // 8)
        if len(values) > window and values[-1 - window] - values[-1] <= tolerance * abs(values[-1]):
            return Fit(weights=point.weights, converged=True)
    return Fit(weights=point.weights, converged=False)


def _visit(problem: Problem, penalty: float, *, weights: Floats, scores: Dense) -> _Point:
    loss = problem.loss(scores)
    value = loss.value + penalty * float(np.vdot(weights, weights))
    return _Point(weights=weights, scores=scores, loss=loss, value=value)


def _gradient(problem: Problem, penalty: float, point: _Point) -> Floats:
    return np.asarray(problem.gradient(point.loss.gradient) + 2 * penalty * point.weights)


def _line_search(
    problem: Problem, penalty: float, *, origin: _Point, step: Floats, slope: float
) -> _Point | None:
    """A lower point along the step where most of the slope is gone, found by secants."""
    change = problem.scores(step)
    reach = max(float(np.abs(change).max()), 1e-30)
    # A long leap can saturate a softmax, and a non-convex loss is then flat for good.
    longest = np.inf if problem.loss.convex else _LEAP / reach
    size = min(1, 100 * _LEAP / reach, longest)
    best = None
    # The best size lies between these two.
    low = 0.0
    high = np.inf
    low_slope = slope
    for _ in range(_MOST_TRIALS):
        weights = origin.weights + size * step
        point = _visit(problem, penalty, weights=weights, scores=origin.scores + size * change)
        slope_here = float(
            np.vdot(point.loss.gradient, change) + 2 * penalty * np.vdot(weights, step)
        )
        is_lower = point.value < origin.value + 1e-4 * size * slope
        if is_lower:
            best = point
            if abs(slope_here) <= 0.3 * -slope or (slope_here < 0 and size >= longest):
                break
        if is_lower and slope_here < 0:
            further = np.inf
            if slope_here > low_slope:
                further = (size - low) * slope_here / (low_slope - slope_here)
            low = size
            low_slope = slope_here
            size = min(size + further, 4 * size, (size + high) / 2, longest)
        else:
            share = low_slope / (low_slope - slope_here) if slope_here > 0 else 0.5
            greatest_share = 0.9 if is_lower else 0.5
            high = size
            size = low + (size - low) * min(max(share, 0.1), greatest_share)
    return best


def _inverse_hessian_times(gradient: Floats, history: _History, solve: Preconditioner) -> Floats:
    """The two-loop recursion of Nocedal and Wright, around the preconditioner."""
    vector = gradient.copy()
    shares = []
    for step, change in reversed(history):
        shares.append(np.vdot(step, vector) / np.vdot(step, change))
        vector -= shares[-1] * change
    vector = solve(vector)
    if history:
        step, change = history[-1]
        vector *= np.vdot(step, change) / np.vdot(change, solve(change))
    for (step, change), share in zip(history, reversed(shares), strict=True):
        vector += (share - np.vdot(change, vector) / np.vdot(step, change)) * step
    return vector
