"""A policy that reads its contexts from named columns."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crm._objects.mixture import Mixture
from crm._objects.policies import Certificate, Policy, Seed, draw_actions
from crm._tool.encoder import FeatureEncoder
from crm._validation import Floats


@dataclass(frozen=True, eq=False, repr=False)
class TablePolicy(Policy):
    """Its contexts are a file, a frame or one row as a dict, and it samples labels."""

    encoder: FeatureEncoder
    mixture: Mixture
    # The column that lists each row's available actions, if it was learned with one.
    available: str | None = None

    @classmethod
    def of(cls, encoder: FeatureEncoder, mixture: Mixture, available: str | None = None) -> Self:
        labels, fingerprint = mixture.action_labels, mixture.fingerprint
        return cls(encoder, mixture, available, action_labels=labels, fingerprint=fingerprint)

    @cached_property
    def certificate(self) -> Certificate:
        return replace(self.mixture.certificate, policy=self)

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.action_labels or ()]

    def predict_proba(
        self, contexts: Any = None, available: Any = None, action_features: Any = None
    ) -> Floats:
        from crm._tool.batches import Reading
        from crm._tool.predict import predictions

        if available is not None:
            raise ValueError(
                "the policy reads the available actions from a column of the table, which is "
                "named by available= in crm.learn_table or crm.evaluate_table"
            )
        if action_features is not None or isinstance(contexts, np.ndarray | sparse.sparray):
            raise ValueError("the policy reads named columns, so use a table or crm.evaluate_table")
        reading = Reading()
        pieces = [piece for _, piece in predictions(self, contexts, reading)]
        for note in reading.warnings:
            warnings.warn(note, stacklevel=2)
        return np.vstack([np.empty((0, len(self.labels))), *pieces])

    def sample(
        self,
        contexts: Any,
        rng: Seed,
        available: Any = None,
        action_features: Any = None,
    ) -> tuple[NDArray[Any], Floats]:
        probabilities = self.predict_proba(contexts, available, action_features)
        actions, propensities = draw_actions(probabilities, rng)
        return np.array(self.labels)[actions], propensities

    def __repr__(self) -> str:
        numeric, categorical = list(self.encoder.scales), list(self.encoder.categories)
        available = "" if self.available is None else f", available={self.available!r}"
        return f"<policy over {len(self.labels)} actions: {numeric=}, {categorical=}{available}>"


def table_policy(policy: Policy) -> TablePolicy:
    if not isinstance(policy, Policy):
        raise ValueError("policy must be a certificate's .policy, or come from crm.load_policy")
    if not isinstance(policy, TablePolicy):
        raise ValueError(
            "policy must come from `crm learn` or crm.learn_table. One that was learned on "
            "arrays does not know the names of its columns."
        )
    return policy
