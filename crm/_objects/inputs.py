"""What is known before a decision: contexts, the available actions, and the actions' features."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from crm import _validation as validate
from crm._validation import Bools, Dense, Floats, Indices, Matrix, MatrixLike

_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some rows, as a policy sees them. Each part has the shape that ``Log`` describes."""

    contexts: Matrix | None
    available: Bools | None = None
    action_features: Dense | None = None

    @classmethod
    def checked(
        cls,
        contexts: MatrixLike | None,
        available: ArrayLike | None = None,
        action_features: ArrayLike | None = None,
        labels: Sequence[Hashable] | None = None,
    ) -> Self:
        # One of SciPy's sparse formats is a dict too.
        if isinstance(contexts, Mapping) and not hasattr(contexts, "shape"):
            raise ValueError(
                "contexts must be a matrix, because a policy that was learned on arrays does not "
                "know the names of its columns. One from crm.learn_table takes a dict."
            )
        x = None if contexts is None else validate.matrix("contexts", contexts)
        mask = None if available is None else _availability(available, labels)
        phi = None if action_features is None else _feature_vectors(action_features)
        parts = {"contexts": x, "available": mask, "action_features": phi}
        rows = {name: part.shape[0] for name, part in parts.items() if part is not None}
        if len(set(rows.values())) > 1:
            lengths = ", ".join(f"{name} has {n}" for name, n in rows.items())
            raise ValueError(f"the numbers of rows differ: {lengths}")
        if mask is not None and phi is not None and mask.shape != phi.shape[:2]:
            widths = f"{mask.shape[1]} actions, but action_features has {phi.shape[1]}"
            raise ValueError(f"available has {widths}")
        return cls(x, mask, phi)

    def __len__(self) -> int:
        return int(self.features.shape[0])

    def __getitem__(self, rows: Indices | slice) -> "Inputs":
        return Inputs(
            None if self.contexts is None else self.contexts[rows],
            None if self.available is None else self.available[rows],
            None if self.action_features is None else self.action_features[rows],
        )

    @property
    def features(self) -> Matrix:
        """What the package's own learners read. Action features already include the context."""
        x = self.contexts if self.action_features is None else self.action_features
        if x is None:
            raise ValueError("contexts must be given, unless there are action_features")
        return x

    def features_for(self, shared: bool) -> Matrix:
        """Weights that all actions share apply to action features, and any others to contexts."""
        x = self.action_features if shared else self.contexts
        if x is None:
            name = "action_features" if shared else "contexts"
            raise ValueError(f"{name} must be given, because the policy reads them")
        return x

    def flat_features(self) -> Matrix:
        """One row of numbers for each decision, by which to recognise it."""
        if self.contexts is not None:
            return self.contexts
        return np.asarray(self.features).reshape(len(self), -1)

    def choices(self, shape: tuple[int, ...], known: Indices | None = None) -> Bools:
        """The available actions among those ``known``, or all of them in a row that has none."""
        available = np.ones(shape, dtype=bool) if self.available is None else self.available
        if available.shape != shape:
            raise ValueError(f"available has shape {available.shape}, but the policy needs {shape}")
        if known is None or len(known) == shape[1]:
            return available
        both = available & np.isin(np.arange(shape[1]), known)
        return np.where(both.any(axis=1, keepdims=True), both, available)


def restricted(probabilities: Floats, choices: Bools) -> Floats:
    """The probabilities given that the action is among the choices, or uniform if it never is."""
    kept = probabilities * choices
    kept = np.where(kept.any(axis=1, keepdims=True), kept, choices)
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def linear_scores(x: Matrix, weights: Floats) -> Floats:
    """The (rows, actions) matrix ``x @ weights`` in float64, without a float64 copy of all of x."""
    name = "action_features" if x.ndim == 3 else "contexts"
    if x.shape[-1] != len(weights):
        raise ValueError(f"{name} has {x.shape[-1]} features, but the policy has {len(weights)}")
    scores = np.empty((*x.shape[:-1], *weights.shape[1:]))
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(scores), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            scores[block] = np.asarray(x[block] @ weights)
    validate.require(name, scores, np.isfinite(scores), "give finite scores")
    return scores


def squared_lengths(x: Matrix) -> Floats:
    """Of each feature vector. The shape is (rows, 1), or (rows, actions) for action features."""
    with np.errstate(over="ignore"):
        if isinstance(x, np.ndarray):
            squares = np.einsum("...j,...j->...", x, x, dtype=float)
        else:
            squares = x.astype(np.float64).power(2).sum(axis=1)
    return np.asarray(squares if x.ndim == 3 else squares[:, None])


def _availability(available: ArrayLike, labels: Sequence[Hashable] | None) -> Bools:
    mask = np.asarray(available)
    if mask.dtype != bool:
        mask = validate.numbers("available", available)
        validate.require("available", mask, (mask == 0) | (mask == 1), "hold True or False")
    if mask.ndim != 2:
        raise ValueError(f"available must have shape (rows, actions); got {mask.shape}")
    header = [str(name) for name in getattr(available, "columns", ())]
    names = [str(name) for name in labels or range(len(header))]
    if header and sorted(header) == sorted(names):
        mask = mask[:, [header.index(name) for name in names]]
    elif labels and header not in ([], [str(index) for index in range(len(header))]):
        raise ValueError(f"available has the columns {header}, but the actions are {names}")
    if len(empty := np.flatnonzero(~mask.any(axis=1))):
        raise ValueError(f"available must allow an action in each row; row {empty[0]} has none")
    return validate.frozen(mask.astype(bool, copy=False))


def _feature_vectors(action_features: ArrayLike) -> Dense:
    is_single = getattr(action_features, "dtype", None) == np.float32
    phi = np.asarray(action_features)
    phi = phi if is_single else validate.numbers("action_features", action_features)
    if phi.ndim != 3 or 0 in phi.shape[1:]:
        shape = "shape (rows, actions, features)"
        raise ValueError(f"action_features must have {shape}; got {phi.shape}")
    if phi.size and not np.isfinite([phi.min(), phi.max()]).all():
        rule = "be finite (use zeros for an action that is not available)"
        validate.require("action_features", phi, np.isfinite(phi), rule)
    return phi
