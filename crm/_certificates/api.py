"""Check the arguments, run a method, and put its result in the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._certificates.guarantee import betting_guarantee, described
from crm._certificates.london_sandler import certified_mixed_logit
from crm._certificates.pac_bayes import first_block, score_posteriors
from crm._certificates.protocol import Protocol, check_unchanged, protocol_for
from crm._evaluation.api import Target, play_on
from crm._evaluation.diagnostics import (
    drift_warnings,
    features_reveal_action,
    learning_warnings,
    unread_context_warnings,
)
from crm._evaluation.report import sign_warnings
from crm._learning.api import prior_mean_of
from crm._learning.default import LinearLearner, best_single_action, fit_reward_model
from crm._learning.own import LearnerLike, UserLearner
from crm._learning.posterior import checked_norm
from crm._objects.fingerprint import Fingerprint
from crm._objects.foreign import Model
from crm._objects.labels import logged_actions
from crm._objects.log import Log, checked_log, column_labels, inputs_of
from crm._objects.mixture import Mixture
from crm._objects.policies import Certificate, Policy, SoftmaxPolicy
from crm._objects.progress import progress_line
from crm._objects.splits import CUTS, Splitter
from crm._validation import Floats, Indices

METHODS = (*CUTS, "london-sandler")
_PAIRED = ("sequential", "holdout")


def learn_certified(
    log: Log,
    method: str = "sequential",
    logger: Model | ArrayLike | None = None,
    delta: float = 0.05,
    explore: float = 0.0,
    seed: int = 0,
    *,
    learner: LearnerLike | None = None,
    feature_norm: float | None = None,
    baseline: Target | None = None,
    progress: bool = True,
) -> Certificate:
    """Learn a policy, with a bound on its mean reward or cost: :prf:ref:`certificate`.

    It also bounds the gain over the logging policy: :prf:ref:`certificate-gain`. The methods
    ``"sequential"`` and ``"holdout"`` bound the gain from both sides
    (:prf:ref:`learned-comparison`), and the gain over the best single action too
    (:prf:ref:`best-single-action`). Only they take a log's groups, or use its ``min_propensity``.

    The guarantee is for one call. To keep the best of m calls, give each ``delta / m``. If the
    logging policy learned from earlier rows, the log must be ``time_ordered``:
    :prf:ref:`adaptive-logs`.

    Args:
        log: A log with contexts or action features. Anything fitted to make them, such as a
            scaling, must have been fitted on other data.
        method: ``"sequential"`` refits four times, and tests each fit on the rows that follow.
            ``"holdout"`` fits once, so its policy is deterministic. ``"pac-bayes"`` also bets
            on the rows that it trains on, and returns a mixture of Gaussian policies.
            ``"london-sandler"`` returns a :class:`MixedLogitPolicy` with the bound of that
            paper: :prf:ref:`mixed-logit-certificate`. It needs independent rows.
        logger: The policy that wrote the log, or the (rows, actions) matrix of its probabilities.
            It tightens the bound, and is refused unless it reproduces the propensities. Every
            entry of a matrix must be true, and not only that of the logged action. A model that
            was fitted to the logged actions voids the guarantee, and cannot always be noticed.
        delta: The chance that a guarantee may fail.
        explore: The share of uniform play to mix in. The bound counts it as the worst outcome.
        seed: Shuffles the rows, unless the log is time-ordered.
        learner: For ``"sequential"`` and ``"holdout"``, a function from a :class:`Log` to any
            object with ``predict_proba``. It is handed only earlier rows: :prf:ref:`any-learner`.
            Or a scikit-learn estimator, which is cloned for each fit. A regressor predicts each
            action's reward, and a classifier is fitted to the logged actions, weighted by reward
            over propensity. Both are given arrays, with no column names. Without ``logger`` or
            action features, the policy is kept to actions that the earlier rows show. By default,
            it is :prf:ref:`alg-default-learner`.
        feature_norm: For ``"london-sandler"``, a bound on the length of every possible feature
            vector.
        baseline: For ``"sequential"`` and ``"holdout"``, a policy to beat in place of the logging
            policy, as for :func:`evaluate`. It must not have been fitted to this log.
        progress: Whether a long fit reports on standard error.

    >>> result = crm.learn_certified(log)
    >>> result.lower > 0.7 and result.gain_lower > 0.2
    True
    """
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    delta = validate.scalar("delta", delta, "(0, 1)")
    explore = validate.scalar("explore", explore, "[0, 1]")
    seed = validate.count("seed", seed, "[0, inf)")
    splitter = Splitter.of(checked_log(log), seed)
    if learner is not None and method not in _PAIRED:
        raise ValueError(f"learner needs the method sequential or holdout; {method} has its own")
    if method not in _PAIRED and (baseline is not None or log.groups is not None):
        what = "groups" if baseline is None else "baseline"
        raise ValueError(
            f"{what} needs the method sequential or holdout; {method} has no proof for it"
        )
    if (feature_norm is None) == (method == "london-sandler"):
        raise ValueError(
            "feature_norm is for the method london-sandler, which needs it: give a bound on the "
            "length of every possible feature vector"
        )
    settings = Settings(method, delta, explore, seed, logger, learner, baseline)
    with progress_line(method, progress):
        if feature_norm is None:
            return certified_policy(log, splitter, settings).certificate
        norm, protocol = checked_norm(log, feature_norm), _protocol(log, splitter, settings)
        notes = learning_warnings(log) + unread_context_warnings(log)
        weights = _logger_weights(log, logger)
        return certified_mixed_logit(log, protocol, weights, norm, delta, seed, notes).certificate


@dataclass(frozen=True)
class Settings:
    method: str
    delta: float
    explore: float
    seed: int
    logger: Model | ArrayLike | None = None
    learner: LearnerLike | None = None
    baseline: Target | None = None
    baseline_name: str = "the baseline"


def certified_policy(
    log: Log, splitter: Splitter, settings: Settings, features: Mapping[str, Indices] | None = None
) -> Mixture:
    """The methods that bet. Their policy is a mixture, with one stage for each block.

    ``features`` names the columns of the contexts, for the description of the policy. If it is
    empty, the contexts are a column of ones.
    """
    notes, fingerprint = learning_warnings(log), Fingerprint.of(log)
    notes += drift_warnings(log, splitter.order) if splitter.follows_time else []
    protocol, assumptions = _protocol(log, splitter, settings), []
    if settings.baseline is not None:
        protocol = _against(protocol, log, settings.baseline, notes)
        assumptions.append("a baseline that was not fitted to this log or chosen with it")
    splits, logger_known = splitter.splits(settings.method), settings.logger is not None
    if settings.learner is not None:
        assumptions.append("a learner that uses no rows but those it is handed")
        learner = UserLearner(settings.learner, logger_known, fingerprint)
        own_blocks = list(protocol.blocks(splits, learner, fit_reward_model))
        check_unchanged(own_blocks, inputs_of(log))
        scored = protocol.score_in_sequence(own_blocks)
    else:
        notes += unread_context_warnings(log)
        weights = _logger_weights(log, settings.logger)
        linear = (
            best_single_action if features == {} else LinearLearner(logger_known, settings.seed)
        )
        blocks = protocol.blocks(splits, linear, fit_reward_model)
        if settings.method == "pac-bayes" and len(log) > 1:
            every = [first_block(protocol, splitter, weights), *blocks]
            scored = score_posteriors(protocol, [block for block in every if len(block.rows)])
        else:
            scored = protocol.score_in_sequence(blocks)
    method, delta = settings.method, settings.delta
    guarantee = betting_guarantee(log, protocol, scored, method, delta, notes, assumptions)
    if settings.baseline is not None:
        guarantee = replace(guarantee, baseline=settings.baseline_name)
    policy = Mixture(
        scored.policies,
        scored.sizes,
        protocol.log.n_actions,
        settings.explore,
        guarantee,
        action_labels=column_labels(log),
        fingerprint=fingerprint,
    )
    return replace(policy, guarantee=described(guarantee, policy, log, features))


def _against(protocol: Protocol, log: Log, baseline: Target, notes: list[str]) -> Protocol:
    play = play_on(log, baseline, "baseline", notes)
    trained = baseline.fingerprint if isinstance(baseline, Policy) else None
    if trained and trained.recognises(len(log), play.signs.hashes, play.signs.sightings):
        raise ValueError("baseline was trained on rows of this log, so it cannot be judged on them")
    notes += sign_warnings("baseline", play.signs, logged_actions(log), len(log))
    return replace(protocol, baseline=play, scorer=replace(protocol.scorer, against_logger=False))


def _protocol(log: Log, splitter: Splitter, settings: Settings) -> Protocol:
    protocol = protocol_for(log, settings.logger, settings.delta, settings.explore)
    revealed = features_reveal_action(protocol.log, splitter.split_at(0.5))
    scorer = protocol.scorer
    if settings.method not in _PAIRED:
        scorer = replace(scorer, most_weight=None)
    return replace(protocol, scorer=scorer, action_revealed=revealed)


def _logger_weights(log: Log, logger: object) -> Floats | None:
    """The logging policy's weights, if it has any for the features that the learners read."""
    shared = log.action_features is not None
    if isinstance(logger, SoftmaxPolicy) and (logger.weights.ndim == 1) == shared:
        return prior_mean_of(log, logger)
    return None
