"""From the arguments of the table functions to candidates, a baseline and a question."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from crm import _validation as validate
from crm._policies import Policy
from crm._reporting import Question
from crm._tables.candidates import (
    ActionColumn,
    Always,
    Candidate,
    Learned,
    ProbabilityColumn,
    Uniform,
)
from crm._tables.columns import LogColumns
from crm._tables.evaluation import TableEvaluation
from crm._tables.names import key, label
from crm._tables.policy import table_policy


def evaluation_of(
    chosen: Mapping[str, list[Any]],
    policies: Mapping[str, Policy],
    columns: LogColumns,
    baseline: Hashable | None,
    baseline_action: str | None,
    reward_model: Mapping[Hashable, str] | None,
    anytime: bool,
    delta: float,
    together: bool = False,
) -> TableEvaluation:
    learned = [Learned(str(name), table_policy(policy)) for name, policy in policies.items()]
    model = _model_columns(reward_model)
    available = columns.available or _remembered_column(learned)
    # A reward model has a column for every action, and so declares them.
    declared = columns.declared or tuple(model) or None
    columns = replace(columns, available=available, declared=declared)
    if model and set(model) != set(columns.declared or ()):
        raise ValueError("reward_model must name a column for each of the actions, and no others")
    found = _candidates(chosen, columns) + learned
    found = found or [Always(name, columns.available) for name in columns.declared or ()]
    if anytime and not found:
        raise ValueError(
            "anytime needs the same candidates at every look, so name them or give --actions"
        )
    names = Counter(each.name for each in found)
    candidates = {c.name if names[c.name] == 1 else str(c.named.description): c for c in found}
    rival = baseline_of(baseline, baseline_action, columns)
    delta, flags = (
        validate.scalar("delta", delta, "(0, 1)"),
        (bool(model), anytime, columns.group is not None),
    )
    named, count = rival.named if rival else None, len(candidates) if together else None
    question = Question(columns.units, delta, columns.floor, named, *flags, count)
    return TableEvaluation(columns, question, candidates, rival, model)


def baseline_of(
    baseline: Hashable | None, column: str | None, columns: LogColumns
) -> Candidate | None:
    if column is None:
        return None if baseline is None else _always("baseline", baseline, columns)
    if baseline is not None or not isinstance(column, str):
        raise ValueError("give a label as baseline or a column as baseline_action, and not both")
    return ActionColumn(column)


def _remembered_column(learned: list[Learned]) -> str | None:
    """One column restricts every candidate, so it must be the one that each is served with."""
    columns = {each.name: each.policy.available for each in learned}
    if len({column and key(column) for column in columns.values()}) > 1:
        each = (f"{name!r} reads {repr(c) if c else 'none'}" for name, c in columns.items())
        raise ValueError(
            f"the policies read different columns of available actions: {', '.join(each)}. To "
            "restrict them all by one column, name it with --available (in Python, available=)."
        )
    return next(iter(columns.values()), None)


def _candidates(chosen: Mapping[str, list[Any]], columns: LogColumns) -> list[Candidate]:
    found: list[Candidate] = [_always("always", each, columns) for each in chosen.get("always", ())]
    for kind, make in (("target", ProbabilityColumn), ("target_action", ActionColumn)):
        if not all(isinstance(name, str) for name in chosen.get(kind, ())):
            raise ValueError("target and target_action must be the names of columns")
        found += map(make, chosen.get(kind, ()))
    for given in chosen.get("uniform", ()):
        count, declared = validate.count("uniform", given), columns.declared
        if declared and len(declared) != count:
            raise ValueError(f"uniform is {count}, but actions has {len(declared)} labels")
        found.append(Uniform("uniform", count, columns.available))
    return list(dict.fromkeys(found))


def _always(argument: str, action: Hashable, columns: LogColumns) -> Always:
    if isinstance(action, Policy) or not isinstance(action, Hashable) or not label(action):
        raise ValueError(f"{argument} must be the label of an action")
    return Always(label(action), columns.available)


def _model_columns(given: Mapping[Hashable, str] | None) -> dict[str, str]:
    if given is None:
        return {}
    if not (
        isinstance(given, Mapping) and given and all(isinstance(c, str) for c in given.values())
    ):
        raise ValueError('reward_model must map each action to a column, as in {"a": "model_a"}')
    return {label(action): column for action, column in given.items()}
