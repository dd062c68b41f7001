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
_LEAP = 20.0

# Pairs of a step and the change in the gradient that it caused.
_History = deque[tuple[Floats, Floats]]


class _Point(NamedTuple):
    weights: Floats
    scores: Dense
    at: Evaluation
    value: float


def solve(
    problem: Problem, penalty: float, start: Fit | None, tolerance: float | None = None
) -> Fit:
    zeros = problem.zeros()
    if problem.x.shape[0] == 0:
        return Fit(zeros, True)
    if tolerance is None:
        cheap = problem.x.dtype == np.float64 and problem.loss.convex and penalty > 0
        tolerance = 1e-10 if cheap else 3e-5
    return _minimise(problem, penalty, start.weights if start else zeros, tolerance)


def _minimise(problem: Problem, penalty: float, start: Floats, tolerance: float) -> Fit:
    """Iterate until the value has all but stopped falling, relative to its size."""
    scores = problem.offset + problem.scores(start) if start.any() else problem.offset
    point = _visit(problem, penalty, start, scores)
    gradient, values = _gradient(problem, penalty, point), [point.value]
    history: _History = deque(maxlen=_MEMORY)
    # The curvature changes fastest at first, and most of all from a cold start.
    refreshes = {0, 10, 30, *range(70, MAX_ITERATIONS, 60)} | (set() if start.any() else {3})
    for iteration in range(MAX_ITERATIONS):
        report_progress()
        if iteration in refreshes:
            precondition = problem.preconditioner(point.at.curvature, penalty)
            history.clear()
        step = -_inverse_hessian_times(gradient, history, precondition)
        slope = float(np.vdot(gradient, step))
        found = _line_search(problem, penalty, point, step, slope) if slope < 0 else None
        if found is None:
            # No step lowers the value. That is convergence only if the slope was nearly flat.
            return Fit(point.weights, -slope <= max(tolerance, 1e-6) * abs(point.value) + 1e-15)
        moved, point = found.weights - point.weights, found
        previous, gradient = gradient, _gradient(problem, penalty, point)
        if np.vdot(moved, gradient - previous) > 1e-100:
            history.append((moved, gradient - previous))
        values.append(point.value)
        # The longer a run has taken, the more iterations must pass without progress to end it.
        window = max(2, iteration // 8)
        if len(values) > window and values[-1 - window] - values[-1] <= tolerance * abs(values[-1]):
            return Fit(point.weights, True)
    return Fit(point.weights, False)


def _visit(problem: Problem, penalty: float, weights: Floats, scores: Dense) -> _Point:
    at = problem.loss(scores)
    return _Point(weights, scores, at, at.value + penalty * float(np.vdot(weights, weights)))


def _gradient(problem: Problem, penalty: float, point: _Point) -> Floats:
    return np.asarray(problem.gradient(point.at.gradient) + 2 * penalty * point.weights)


def _line_search(
    problem: Problem, penalty: float, origin: _Point, step: Floats, slope: float
) -> _Point | None:
    """A lower point along the step where most of the slope is gone, found by secants."""
    change = problem.scores(step)
    reach = max(float(np.abs(change).max()), 1e-30)
    # A long leap can saturate a softmax, and a non-convex loss is then flat for good.
    longest = np.inf if problem.loss.convex else _LEAP / reach
    size, best = min(1, 100 * _LEAP / reach, longest), None
    low, high, low_slope = 0.0, np.inf, slope
    for _ in range(25):
        point = _visit(
            problem, penalty, origin.weights + size * step, origin.scores + size * change
        )
        here = float(
            np.vdot(point.at.gradient, change) + 2 * penalty * np.vdot(point.weights, step)
        )
        if lower := point.value < origin.value + 1e-4 * size * slope:
            best = point
            if abs(here) <= 0.3 * -slope or (here < 0 and size >= longest):
                break
        if lower and here < 0:
            further = (size - low) * here / (low_slope - here) if here > low_slope else np.inf
            low, low_slope = size, here
            size = min(size + further, 4 * size, (size + high) / 2, longest)
        else:
            share = low_slope / (low_slope - here) if here > 0 else 0.5
            high, size = size, low + (size - low) * min(max(share, 0.1), 0.9 if lower else 0.5)
    return best


def _inverse_hessian_times(gradient: Floats, history: _History, solve: Preconditioner) -> Floats:
    """The two-loop recursion of Nocedal and Wright, around the preconditioner."""
    vector, shares = gradient.copy(), []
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
