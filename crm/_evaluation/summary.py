"""All that a report needs from some rows of a log, in a form that adds across the log's parts."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from crm._evaluation.scores import Scorer, Weights, binary_scores
from crm._evaluation.totals import Additive, GroupSums, Scores, Terms, Totals
from crm._objects.fingerprint import Fingerprint, row_hashes
from crm._objects.units import Units
from crm._validation import Floats, Indices, Matrix

# Chunks are small enough that the temporaries stay in the cache.
_CHUNK_ROWS = 2**15


class Least(float):
    """The least of some numbers. That of two parts of a log is the lesser of theirs."""

    def __add__(self, other: float) -> "Least":
        return Least(min(self, other))


@dataclass(frozen=True)
class Signs(Additive):
    """What the warnings need to know of a candidate or a baseline."""

    # Its total probability for each action.
    wanted: Totals = field(default_factory=Totals)
    # The sum of the rows' hashes, and how many of them its training log had.
    hashes: int = 0
    sightings: int = 0
    # The rows where its probability could be mistaken for one of two actions.
    like_actions: int = 0

    def unseen_share(self, taken: Collection[Hashable], n: int) -> float:
        return float(sum(total for action, total in self.wanted.items() if action not in taken) / n)


@dataclass(frozen=True)
class Summary(Additive):
    """With groups, the scores stay in ``by_group`` until the last row has been seen."""

    n: int = 0
    propensities: float = 0.0
    squared_propensities: float = 0.0
    least_propensity: Least = Least(1)
    scores: Scores = field(default_factory=Scores)
    by_group: GroupSums = field(default_factory=GroupSums)
    candidate: Signs = field(default_factory=Signs)
    baseline: Signs = field(default_factory=Signs)


class ByAction(NamedTuple):
    """A (rows, actions) matrix, with the action that each column stands for."""

    labels: Sequence[Hashable]
    matrix: Matrix

    def over(self, labels: Sequence[Hashable]) -> Matrix:
        """The columns for these actions, with zeros for any that it lacks."""
        position = {label: index for index, label in enumerate(self.labels)}
        pairs = [(position[label], j) for j, label in enumerate(labels) if label in position]
        old, new = np.array(pairs, np.intp).reshape(-1, 2).T
        choice = sparse.csr_array((np.ones(len(pairs)), (old, new)), (len(position), len(labels)))
        return cast(Matrix, self.matrix @ choice)


class Play(NamedTuple):
    """A policy's probability of each logged action and, if they are known, of every action."""

    logged: Floats
    whole: ByAction | None
    signs: Signs


def totals(actions: Iterable[Hashable], amounts: ArrayLike) -> Totals:
    return Totals(zip(actions, np.ravel(amounts).tolist(), strict=True))


def of_logged_actions(matrix: Floats, columns: Indices) -> Floats:
    """Each row's entry in its column, or 0 for column -1."""
    return np.where(columns < 0, 0, matrix[np.arange(len(columns)), columns])


def unit_predictions(
    units: Units, labels: Sequence[Hashable], outcomes: Floats, columns: Indices
) -> tuple[Floats, ByAction]:
    """Predicted outcomes as rewards in [0, 1]: those in each row's column, and all of them."""
    rewards = units.unit_rewards(np.clip(outcomes, units.low, units.high))
    return of_logged_actions(rewards, columns), ByAction(labels, rewards)


def training_signs(
    trained: Fingerprint | None, contexts: Matrix, outcomes: Floats, propensities: Floats
) -> Signs:
    if trained is None:
        return Signs()
    hashes = row_hashes(contexts, outcomes, propensities)
    return Signs(hashes=int(hashes.sum()), sightings=trained.sightings(hashes))


def overlap(first: ByAction | None, second: ByAction | None) -> Floats | None:
    """In each row, the probability that two policies have in common."""
    if first is None or second is None:
        return None
    lesser = sparse.csr_array(first.matrix).minimum(sparse.csr_array(second.over(first.labels)))
    return np.asarray(lesser.sum(axis=1))


@dataclass(frozen=True)
class Summariser:
    """Some rows of a log, ready to score any number of candidates. Outcomes are the user's own."""

    scorer: Scorer
    units: Units
    outcomes: Floats
    propensities: Floats
    baseline: Play | None = None
    # The reward model's predictions in [0, 1], for the logged actions and for all.
    model: tuple[Floats, ByAction] | None = None
    # The ids of some groups, and each row's position among them.
    groups: tuple[NDArray[Any], Indices] | None = None
    several: bool = False

    def __call__(self, candidate: Play) -> Summary:
        own, rival, p = self._weights(candidate), self._rival, self.propensities
        if rival is not None and self.baseline is not None:
            rival = rival._replace(overlap=overlap(candidate.whole, self.baseline.whole))
        scores, by_group = Scores(), GroupSums()
        if self.groups is None:
            scores = self._scores(own, rival)
        else:
            by_group = GroupSums.of(self._terms(own, rival, slice(None)), *self.groups)
        signs = candidate.signs, self.baseline.signs if self.baseline else Signs()
        return Summary(len(p), *self._propensity_sums, scores, by_group, *signs)

    @cached_property
    def _propensity_sums(self) -> tuple[float, float, Least]:
        p = self.propensities
        return float(p.sum()), float(p @ p), Least(p.min())

    @cached_property
    def _rival(self) -> Weights | None:
        return self.baseline and self._weights(self.baseline)

    @cached_property
    def _idle(self) -> tuple[Weights, Weights | None, Scores]:
        """A candidate that takes no logged action and none of the baseline's, and its scores."""
        nothing = np.zeros(len(self.outcomes))
        pair = Weights(nothing), self._rival and self._rival._replace(overlap=nothing)
        return *pair, self._in_chunks(*pair)

    def _weights(self, play: Play) -> Weights:
        weights = play.logged / self.propensities
        if self.model is None:
            return Weights(weights)
        if play.whole is None:
            raise ValueError(
                "reward_model needs each policy's probability of every action, and not only of "
                "the logged one"
            )
        logged, every = self.model
        predicted = (play.whole.matrix * every.over(play.whole.labels)).sum(axis=1)
        return Weights(weights, np.asarray(predicted, float), logged)

    def _scores(self, own: Weights, rival: Weights | None) -> Scores:
        # A deterministic candidate is idle in most rows, so several can share the work on those.
        if self.several and self.model is None:
            shared = None if rival is None else rival.overlap
            rows = np.flatnonzero(own.own > 0 if shared is None else own.own + shared > 0)
            mostly_idle = 3 * len(rows) < len(self.outcomes)
            if mostly_idle:
                idle, its_rival, everywhere = self._idle
                replaced = self._of_rows(idle, its_rival, rows)
                return everywhere + -replaced + self._of_rows(own, rival, rows)
        return self._in_chunks(own, rival)

    def _in_chunks(self, own: Weights, rival: Weights | None) -> Scores:
        chunks = (slice(i, i + _CHUNK_ROWS) for i in range(0, len(self.outcomes), _CHUNK_ROWS))
        return sum((self._of_rows(own, rival, rows) for rows in chunks), Scores())

    def _of_rows(self, own: Weights, rival: Weights | None, rows: Indices | slice) -> Scores:
        if rival is None and self.model is None and not self.scorer.centres:
            outcomes, weights = self.outcomes[rows], own.own[rows]
            worst, best = self.units.value(0), self.units.value(1)
            if np.all((rewarded := outcomes == best) | (outcomes == worst)):
                return binary_scores(weights, rewarded, worst, best)
        return Scores.of(self._terms(own, rival, rows))

    def _terms(self, own: Weights, rival: Weights | None, rows: Indices | slice) -> Terms:
        outcomes, own, rival = self.outcomes[rows], own.at(rows), rival and rival.at(rows)
        rewards = self.units.unit_rewards(outcomes)
        terms = self.scorer.terms(rewards, own, rival)
        # These keep the user's own units, in which rescaling would lose digits.
        terms |= {"outcome": outcomes, "weighted outcome": own.own * outcomes}
        if self.model is not None:
            terms["modelled"] = modelled = own.centred(rewards, None)
            terms["modelled gain"] = modelled - (rival.centred(rewards, None) if rival else rewards)
        return terms
