"""The learners that come with no guarantee: eight settings of one objective, and a mixed logit."""

import warnings

import numpy as np

from crm import _validation as validate
from crm._evaluation.diagnostics import learning_warnings, support_warnings, unread_context_warnings
from crm._learning.objective import Task
from crm._learning.optimiser import solve
from crm._learning.posterior import checked_norm, minimise_objective
from crm._learning.tuning import Choice, Criterion, by_likelihood, by_reward, choose, warm_start
from crm._objects.fingerprint import Fingerprint
from crm._objects.labels import logger_columns
from crm._objects.log import LEAST_PROPENSITY, Log, column_labels, features_of, inputs_of
from crm._objects.policies import SoftmaxPolicy
from crm._objects.progress import progress_line, report_progress
from crm._objects.splits import validation_split
from crm._validation import Floats

_NOT_CONVERGED = "The fit did not converge. Try a larger penalty, or standardise the features."
# So many rows are enough to notice a mean weight that is clearly below 1.
_SAMPLE_ROWS = 5000
METHODS = ("ips-l2", "ips-lpr", "ips-llpr", "wnll-l2", "wnll-lpr", "wnll-llpr", "poem", "poem-l2")


def learn(
    log: Log,
    method: str = "wnll-lpr",
    logger: SoftmaxPolicy | None = None,
    penalty: float | None = None,
    variance_penalty: float | None = None,
    logger_penalty: float | None = None,
    tau: float = 0.01,
    seed: int = 0,
    *,
    progress: bool = True,
) -> SoftmaxPolicy:
    r"""Learn a softmax policy on the log's features, as given. It comes with no guarantee.

    It minimizes a mean loss plus ``penalty`` times :math:`\|W - W_0\|^2`. With
    :math:`u = r / \max(p, \tau)`, the loss is :math:`-u \pi` for the ``ips`` methods and
    :math:`-u \ln \pi` for the ``wnll`` methods (:prf:ref:`ls-proposition-2`). The ``poem``
    methods add ``variance_penalty`` times the standard error of IPS (:prf:ref:`ext-theorem-3-1`).

    Args:
        log: A log with contexts, or with action features.
        method: ``"ips-l2"`` and ``"wnll-l2"`` take :math:`W_0 = 0`. ``"ips-lpr"`` and
            ``"wnll-lpr"`` take those of ``logger``. ``"ips-llpr"`` and ``"wnll-llpr"`` fit
            :math:`W_0` to the logged actions (:prf:ref:`ls-theorem-3`). ``"poem-l2"`` takes
            :math:`W_0 = 0`, and ``"poem"`` has no penalty on the weights.
        logger: The policy that wrote the log. The ``lpr`` methods need it.
        penalty: The weight of the squared distance. None tunes it on a fifth of the log.
        variance_penalty: For the ``poem`` methods. None tunes it likewise.
        logger_penalty: For the fit of :math:`W_0` in the ``llpr`` methods. None tunes it.
        tau: The truncation.
        seed: Picks the validation rows. In a time-ordered log they are the last ones.
        progress: Whether a long fit reports on standard error.

    >>> crm.learn(log, "wnll-l2").predict_proba(np.eye(2)).argmax(axis=1)
    array([1, 0])
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    if method.endswith("-lpr") and logger is None:
        raise ValueError(f"{method} needs logger. Without one, use {method[:-3]}llpr")
    prior_mean = prior_mean_of(log, logger)
    notes = learning_warnings(log) + unread_context_warnings(log)
    tau = validate.scalar("tau", tau, "(0, 1)")
    rng = np.random.default_rng(validate.count("seed", seed, "[0, inf)"))

    def setting(name: str, value: float | None, used: bool) -> float | None:
        if value is not None and (value := validate.scalar(name, value, "[0, inf)")) and not used:
            notes.append(f"{name} is ignored, because {method} has no such term.")
        return value if used else 0.0

    penalty = setting("penalty", penalty, method != "poem")
    variance_penalty = setting("variance_penalty", variance_penalty, method.startswith("poem"))
    logger_penalty = setting("logger_penalty", logger_penalty, method.endswith("llpr"))

    def fit(task: Task, criterion: Criterion, weight: float | None, spread: float | None) -> Floats:
        if weight is None or spread is None:
            choice = choose(task, validation_split(log, rng), criterion, weight, spread)
        else:
            choice = Choice(None, weight, spread)
        problem = task.problem(np.arange(len(log)), choice.variance_penalty)
        start = choice.fit or warm_start(problem, task.u.mean(), choice.penalty)
        report_progress(f"fitting at penalty {choice.penalty:.1e}")
        final = solve(problem, choice.penalty, start)
        if not final.converged:
            notes.append(_NOT_CONVERGED)
        return task.weights(final)

    with progress_line(method, progress):
        if not method.endswith("-lpr"):
            prior_mean = np.zeros_like(prior_mean)
        if method.endswith("llpr"):
            imitation = Task.of(log, np.ones(len(log)), prior_mean, logarithmic=True)
            prior_mean = fit(imitation, by_likelihood, logger_penalty, 0.0)
        u = log.unit_rewards / np.maximum(log.propensities, tau)
        task = Task.of(log, u, prior_mean, logarithmic=method.startswith("wnll"))
        return _policy(fit(task, by_reward(log, tau), penalty, variance_penalty), log, notes)


def learn_mixed_logit(
    log: Log,
    *,
    prior_variance: float,
    feature_norm: float,
    logger: SoftmaxPolicy | None = None,
    tau: float = 0.01,
    progress: bool = True,
) -> tuple[SoftmaxPolicy, float]:
    r"""Minimize the objective of :prf:ref:`ls-proposition-1` in :math:`\mu` and :math:`\sigma^2`.

    Returns the softmax at the posterior mean, and the posterior variance. The prior mean is the
    weights of ``logger``, or zero. ``feature_norm`` must bound the length of every possible
    feature vector. The objective is not convex, so the result is a local minimum.

    The theorems cover ``MixedLogitPolicy(policy.weights, variance)``, and not the softmax. For
    that policy with its bound, use the method ``"london-sandler"`` of :func:`learn_certified`.

    >>> policy, variance = crm.learn_mixed_logit(log, prior_variance=1, feature_norm=1)
    >>> 0 < variance <= 1
    True
    """
    prior_mean = prior_mean_of(log, logger)
    notes = learning_warnings(log) + unread_context_warnings(log)
    tau = validate.scalar("tau", tau, "(0, 1)")
    prior = validate.scalar("prior_variance", prior_variance, "(0, inf)")
    norm = checked_norm(log, feature_norm)
    if len(log) < 2:
        raise ValueError("log must have at least two rows")
    u = log.unit_rewards / np.maximum(log.propensities, tau)
    task = Task.of(log, u, prior_mean, logarithmic=False)
    with progress_line("mixed logit", progress):
        fit, variance = minimise_objective(task, prior, norm, 1 / (tau * (len(log) - 1)))
    return _policy(task.weights(fit), log, notes + [_NOT_CONVERGED] * (not fit.converged)), variance


def prior_mean_of(log: Log, logger: SoftmaxPolicy | None) -> Floats:
    """The logger's weights, or zeros. The logger may know actions that the log never shows."""
    d, shared = features_of(log).shape[-1], log.action_features is not None
    if logger is None:
        return np.zeros(d if shared else (d, log.n_actions))
    if not isinstance(logger, SoftmaxPolicy):
        raise ValueError(f"logger must be a crm.SoftmaxPolicy; got {type(logger).__name__}")
    if shared != (logger.weights.ndim == 1):
        needed = "one vector, for action_features" if shared else "a matrix, for contexts"
        raise ValueError(f"logger's weights must be {needed}")
    if len(logger.weights) != d:
        raise ValueError(f"logger has {len(logger.weights)} features, but the log has {d}")
    if shared:
        return logger.weights
    return logger.weights[:, logger_columns(log, logger, None, logger.weights.shape[1])]


def _policy(weights: Floats, log: Log, notes: list[str]) -> SoftmaxPolicy:
    policy = SoftmaxPolicy(
        weights, action_labels=column_labels(log), fingerprint=Fingerprint.of(log)
    )
    rows = np.arange(0, len(log), 1 + len(log) // _SAMPLE_ROWS)
    logged = policy.distribution(inputs_of(log)[rows])[np.arange(len(rows)), log.actions[rows]]
    w = logged / np.maximum(log.propensities[rows], LEAST_PROPENSITY)
    for note in notes + support_warnings(log, w, np.ones(len(w))):
        warnings.warn(note, stacklevel=3)
    return policy
