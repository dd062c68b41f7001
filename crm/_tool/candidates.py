"""The ways to describe a candidate or a baseline by a table's columns or by an option."""

from collections import Counter
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import sparse

from crm._evaluation.report import Named
from crm._evaluation.summary import ByAction, Play, Signs, of_logged_actions, totals, training_signs
from crm._tool.batches import Batch, Faults
from crm._tool.columns import LogColumns, Rows
from crm._tool.features import encoded
from crm._tool.names import Labels
from crm._tool.offers import Offers
from crm._tool.policy import TablePolicy
from crm._tool.predict import choices


@dataclass(frozen=True)
class Sight:
    """One batch as a candidate sees it, with the places to note what is wrong there."""

    batch: Batch
    rows: Rows
    columns: LogColumns
    faults: Faults
    unknown: Counter[str] = field(default_factory=Counter)
    # Whether the probabilities of all the actions are wanted, as for a baseline or a reward model.
    whole: bool = True


@dataclass(frozen=True)
class Candidate:
    """``name`` is what a comparison calls it."""

    name: str
    pattern: ClassVar[str]

    @property
    def named(self) -> Named:
        return Named(self.pattern.format(self.name))

    @property
    def reads(self) -> list[str]:
        return []

    @property
    def numbers(self) -> dict[str, str]:
        """The numeric columns among those that it reads, each with a hint for a bad cell."""
        return {}

    def play(self, sight: Sight) -> Play:
        raise NotImplementedError


class ProbabilityColumn(Candidate):
    pattern = "the policy in column {!r}"

    @property
    def reads(self) -> list[str]:
        return [self.name]

    @property
    def numbers(self) -> dict[str, str]:
        return {self.name: " For labels, use --target-action."}

    def play(self, sight: Sight) -> Play:
        probabilities = sight.rows.numbers[self.name]
        hint = "It must be the candidate's probability of the logged action."
        bad = (probabilities < 0) | (probabilities > 1)
        sight.faults.note(sight.batch, self.name, bad, "lie in [0, 1]", hint)
        binary = (
            set(sight.rows.actions.names) <= {"0", "1"} and np.isin(probabilities, (0, 1)).all()
        )
        return Play(probabilities, None, Signs(like_actions=len(sight.batch) * bool(binary)))


class ActionColumn(Candidate):
    pattern = "the rule in column {!r}"

    @property
    def reads(self) -> list[str]:
        return [self.name]

    def play(self, sight: Sight) -> Play:
        batch, (actions, *_), offers = sight.batch, sight.rows, sight.rows.offers
        chosen = sight.columns.actions(batch, self.name, sight.faults)
        if offers is not None:
            hint = f"Column {sight.columns.available!r} does not list it."
            sight.faults.note(
                batch, self.name, offers.lack(chosen), "name an available action", hint
            )
        agree = chosen.positions_in(actions.names) == actions.indices
        signs = Signs(totals(chosen.names, np.bincount(chosen.indices)))
        return Play(agree.astype(float), _one_hot(chosen) if sight.whole else None, signs)


@dataclass(frozen=True)
class Always(Candidate):
    """One action. Where that is not available, it takes any action that is."""

    available: str | None = None

    @property
    def named(self) -> Named:
        otherwise = " where available (or else any action that is)" * bool(self.available)
        return Named(f"always {self.name!r}{otherwise}")

    def play(self, sight: Sight) -> Play:
        (names, indices), offers = sight.rows.actions, sight.rows.offers
        agree = indices == (names.index(self.name) if self.name in names else -1)
        if offers is None:
            chosen = Labels([self.name], np.zeros(len(indices), np.intp))
            whole = _one_hot(chosen) if sight.whole else None
            return Play(agree.astype(float), whole, Signs(totals([self.name], len(indices))))
        listed, own = offers.listed, np.array([name == self.name for name in offers.names], bool)
        lacking = ~(listed @ own)
        kept = Offers(offers.names, sparse.csr_array(listed * own + listed * lacking[:, None]))
        play = _uniform_over(kept)
        return play._replace(logged=play.logged * (agree | lacking))


@dataclass(frozen=True)
class Uniform(Candidate):
    n_actions: int
    available: str | None

    @property
    def named(self) -> Named:
        if self.available is None:
            return Named(f"uniform over {self.n_actions} actions")
        return Named(f"uniform over each row's available actions in column {self.available!r}")

    def play(self, sight: Sight) -> Play:
        if sight.rows.offers is not None:
            return _uniform_over(sight.rows.offers)
        n, declared, whole = len(sight.batch), sight.columns.declared or (), None
        if declared and sight.whole:
            whole = ByAction(declared, np.full((n, len(declared)), 1 / self.n_actions))
        signs = Signs(totals(declared, [n / self.n_actions] * len(declared)))
        return Play(np.broadcast_to(1 / self.n_actions, n), whole, signs)


@dataclass(frozen=True)
class Learned(Candidate):
    policy: TablePolicy

    @property
    def named(self) -> Named:
        return Named(f"the policy {self.name!r}" if self.name else None, self.policy.fingerprint)

    @property
    def reads(self) -> list[str]:
        return self.policy.encoder.names

    @property
    def numbers(self) -> dict[str, str]:
        return self.policy.encoder.hints

    def play(self, sight: Sight) -> Play:
        batch, rows, policy, mask = sight.batch, sight.rows, self.policy, None
        if rows.offers is not None and sight.columns.available is not None:
            mask = choices(policy, batch, sight.columns.available, rows.offers, sight.faults)
        contexts = encoded(policy.encoder, batch, rows.numbers, sight.faults, sight.unknown)
        if sight.faults.found:
            return Play(np.zeros(len(batch)), None, Signs())
        probabilities = policy.mixture.predict_proba(contexts, mask)
        signs = training_signs(policy.fingerprint, contexts, rows.outcomes, rows.propensities)
        signs += Signs(totals(policy.labels, probabilities.sum(axis=0)))
        logged = of_logged_actions(probabilities, rows.actions.positions_in(policy.labels))
        return Play(logged, ByAction(policy.labels, probabilities), signs)


def _one_hot(chosen: Labels) -> ByAction:
    n = len(chosen.indices)
    entries = np.ones(n), chosen.indices, np.arange(n + 1)
    return ByAction(chosen.names, sparse.csr_array(entries, (n, len(chosen.names))))


def _uniform_over(offers: Offers) -> Play:
    """Its probability of each logged action, supposing that the row lists that action."""
    # A row with an empty list is a fault already, and must not divide by zero.
    shares = 1 / np.maximum(offers.listed.sum(axis=1), 1)
    matrix = sparse.csr_array(offers.listed * shares[:, None])
    signs = Signs(totals(offers.names, matrix.sum(axis=0)))
    return Play(shares, ByAction(offers.names, matrix), signs)
