"""Check the arguments of a certified fit, and run its method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._certificates import london_sandler, pac_bayes
from crm._certificates.behaviour import context_columns
from crm._certificates.guarantee import Bounds, certify, held_out_bounds, posterior_bounds
from crm._certificates.logger import block_scorer
from crm._certificates.protocol import BlockScorer, ScoredPolicies, check_unchanged
from crm._evaluation import diagnostics
from crm._evaluation.api import Target, identity_of, probabilities_on
from crm._evaluation.report import policy_warnings
from crm._evaluation.scores import Scoring, known_floor
from crm._learning.api import prior_mean_of
from crm._learning.default import LinearLearner, best_single_action, fit_reward_model
from crm._learning.own import LearnerLike, UserLearner
from crm._learning.posterior import checked_norm
from crm._objects import wording
from crm._objects.fingerprint import Fingerprint
from crm._objects.foreign import Model
from crm._objects.log import Log, checked_log
from crm._objects.mixture import Mixture
from crm._objects.policy import Certificate, Policy
from crm._objects.progress import progress_line
from crm._objects.softmax import SoftmaxPolicy
from crm._objects.splits import Splitter
from crm._validation import Floats, Indices

METHODS = ("sequential", "holdout", "pac-bayes", "london-sandler")
# These score each policy only on rows that it never saw.
_HELD_OUT = ("sequential", "holdout")


def learn_certified(
    log: Log,
    method: str = "sequential",
    logger: Model | ArrayLike | None = None,
    *,
    delta: float = 0.05,
    explore: float = 0.0,
    seed: int = 0,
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
    settings = Settings(
        method=validate.one_of("method", method, METHODS),
        delta=validate.scalar("delta", delta, "(0, 1)"),
        explore=validate.scalar("explore", explore, "[0, 1]"),
        seed=validate.count("seed", seed, "[0, inf)"),
        logger=logger,
        learner=learner,
        feature_norm=feature_norm,
        baseline=baseline,
    )
    _check_method(checked_log(log), settings)
    with progress_line(method, progress):
        return certified_policy(log, Splitter.of(log, settings.seed), settings)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of :func:`learn_certified`, and what only a table can add to them."""

    method: str
    delta: float
    explore: float
    seed: int
    logger: Model | ArrayLike | None = None
    learner: LearnerLike | None = None
    feature_norm: float | None = None
    baseline: Target | None = None
    baseline_name: str = "the baseline"
    # The columns of each named feature. If there are no features, the contexts are all ones.
    features: Mapping[str, Indices] | None = None
    # What was noticed while the log was read.
    warnings: list[str] = field(default_factory=list)


def _check_method(log: Log, settings: Settings) -> None:
    method = settings.method
    if method not in _HELD_OUT:
        needs = "needs the method sequential or holdout"
        if settings.learner is not None:
            raise ValueError(f"learner {needs}; {method} has its own")
        if settings.baseline is not None:
            raise ValueError(f"baseline {needs}; {method} has no proof for it")
        if log.groups is not None:
            raise ValueError(f"groups {needs}; {method} has no proof for it")
    if (settings.feature_norm is None) == (method == "london-sandler"):
        raise ValueError(
            "feature_norm is for the method london-sandler, which needs it: give a bound on the "
            "length of every possible feature vector"
        )


def certified_policy(log: Log, splitter: Splitter, settings: Settings) -> Certificate:
    warnings = diagnostics.learning_warnings(log)
    if splitter.follows_time:
        warnings += diagnostics.drift_warnings(log, splitter.order)
    scorer = _scorer(log, splitter, settings)
    fingerprint = Fingerprint.of(log)

    assumptions = []
    baseline_name = wording.LOGGER
    if scorer.baseline is not None:
        baseline_name = settings.baseline_name
        assumptions.append("a baseline that was not fitted to this log or chosen with it")
        taken = log._logged_actions
        warnings += policy_warnings("baseline", scorer.baseline.totals, taken=taken, n=len(log))
    if settings.learner is None:
        warnings += diagnostics.unread_context_warnings(log)
    else:
        assumptions.append("a learner that uses no rows but those it is handed")

    policy, bounds = _learn_and_bound(scorer, splitter, settings, fingerprint)
    return certify(
        policy._with(_fingerprint=fingerprint),
        bounds,
        log=log,
        scorer=scorer,
        method=settings.method,
        delta=settings.delta,
        baseline=baseline_name,
        features=_features_to_describe(log, settings),
        assumptions=assumptions,
        warnings=warnings + settings.warnings,
    )


def _scorer(log: Log, splitter: Splitter, settings: Settings) -> BlockScorer:
    floor = log.min_propensity if settings.method in _HELD_OUT else None
    scoring = Scoring(
        floor=known_floor(floor, units=log._units),
        explore=settings.explore,
        against_logger=settings.baseline is None,
    )
    scorer = block_scorer(log, logger=settings.logger, scoring=scoring, delta=settings.delta)
    revealed = diagnostics.features_reveal_action(scorer.log, splitter.split_at(0.5))
    baseline = None
    if settings.baseline is not None:
        baseline = probabilities_on(log, settings.baseline, owner="baseline")
        fingerprint = identity_of(settings.baseline).fingerprint
        if baseline.totals.is_training_log(fingerprint, n=len(log)):
            raise ValueError(
                "baseline was trained on rows of this log, so it cannot be judged on them"
            )
    return replace(scorer, baseline=baseline, action_revealed=revealed)


def _learn_and_bound(
    scorer: BlockScorer, splitter: Splitter, settings: Settings, fingerprint: Fingerprint
) -> tuple[Policy, Bounds]:
    log = scorer.log
    if settings.feature_norm is not None:
        return london_sandler.learn_and_bound(
            scorer,
            logger_weights=_logger_weights(log, settings.logger),
            feature_norm=checked_norm(log, settings.feature_norm),
            delta=settings.delta,
            seed=settings.seed,
        )

    scored = _scored_policies(scorer, splitter, settings, fingerprint)
    policy = Mixture(
        stages=scored.policies,
        sizes=scored.sizes,
        n_actions=log.n_actions,
        explore=settings.explore,
        action_labels=log._column_labels,
    )
    if scored.rows is None:
        return policy, posterior_bounds(scorer, scored, delta=settings.delta)
    single_action = None
    if settings.features == {} and settings.learner is None:
        action = int(scored.policies[0].predict_proba([[1.0]]).argmax())
        single_action = str(log._action_set.names[action])
    bounds = held_out_bounds(scorer, scored, delta=settings.delta, single_action=single_action)
    return policy, bounds


def _scored_policies(
    scorer: BlockScorer, splitter: Splitter, settings: Settings, fingerprint: Fingerprint
) -> ScoredPolicies:
    """The methods that bet learn one policy for each block."""
    splits = splitter.splits(settings.method)
    logger_known = settings.logger is not None
    if settings.learner is not None:
        own = UserLearner(
            learner=settings.learner, logger_known=logger_known, whole_log=fingerprint
        )
        own_blocks = list(scorer.blocks(splits, own, fit_reward_model))
        check_unchanged(own_blocks, scorer.log._inputs)
        return scorer.score_in_sequence(own_blocks)
    if settings.features == {}:
        return scorer.score_in_sequence(scorer.blocks(splits, best_single_action, fit_reward_model))

    learner = LinearLearner(logger_known=logger_known, seed=settings.seed)
    blocks = scorer.blocks(splits, learner, fit_reward_model)
    if settings.method != "pac-bayes" or len(scorer.log) == 1:
        return scorer.score_in_sequence(blocks)
    logger_weights = _logger_weights(scorer.log, settings.logger)
    every_block = [pac_bayes.first_block(scorer, splitter, logger_weights), *blocks]
    return pac_bayes.score_posteriors(scorer, [each for each in every_block if len(each.rows)])


def _features_to_describe(log: Log, settings: Settings) -> Mapping[str, Indices]:
    if settings.method not in _HELD_OUT:
        # The probabilities of these methods' policies are too slow to compute for each feature.
        return {}
    return context_columns(log) if settings.features is None else settings.features


def _logger_weights(log: Log, logger: object) -> Floats | None:
    """The logging policy's weights, if it has any for the features that the learners read."""
    shared = log.action_features is not None
    if isinstance(logger, SoftmaxPolicy) and (logger.weights.ndim == 1) == shared:
        return prior_mean_of(log, logger)
    return None
