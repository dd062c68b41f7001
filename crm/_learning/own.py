"""A learner that the user supplies: a function from a log to a policy, or an estimator."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from crm._learning.default import known_actions
from crm._learning.reductions import Estimator, policy_from
from crm._objects.fingerprint import Fingerprint
from crm._objects.foreign import Model, adapted, is_model
from crm._objects.log import Log
from crm._objects.policy import Policy

LearnerLike: TypeAlias = Callable[[Log], Model] | Estimator


@dataclass(frozen=True)
class UserLearner:
    learner: LearnerLike
    logger_known: bool
    whole_log: Fingerprint

    def __post_init__(self) -> None:
        if isinstance(self.learner, type) and isinstance(self.learner, Estimator):
            name = self.learner.__name__
            raise ValueError(f"learner must be an instance, as in {name}(), and not a class")
        if not (isinstance(self.learner, Estimator) or callable(self.learner)):
            raise ValueError(
                "learner must be a function from a log to a policy, or a scikit-learn regressor "
                f"or classifier; got {type(self.learner).__name__}. To judge a policy that is "
                "already fitted, use crm.evaluate."
            )

    def __call__(self, log: Log) -> Policy:
        known = known_actions(log, logger_known=self.logger_known)
        if isinstance(self.learner, Estimator):
            return adapted(policy_from(self.learner, log), log, known)
        model = self.learner(log)
        if not is_model(model):
            raise ValueError(
                f"learner must return an object with predict_proba; got {type(model).__name__}"
            )
        if isinstance(model, Policy):
            if model._fingerprint == self.whole_log and Fingerprint.of(log) != self.whole_log:
                raise ValueError(
                    "learner returned a policy that was trained on the whole log, which would "
                    "void the certificate. It must fit the log that it is handed."
                )
            # Each stage's sketch of its rows would only add to what the file tells of them.
            model = model._with(_fingerprint=None)
        else:
            # The learner may refit this very object next time. What cannot be copied is kept as
            # it is, and check_unchanged notices if it changes.
            with contextlib.suppress(TypeError, RuntimeError, copy.Error):
                model = copy.deepcopy(model)
        return adapted(model, log, known)
