"""Evaluate candidates in one pass over a table, in parts that add."""

import operator
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from crm import _validation as validate
from crm._evaluation.report import Question
from crm._evaluation.summary import Summariser, Summary, totals, unit_predictions
from crm._evaluation.totals import Totals
from crm._objects.log import FLOOR_HINT, floor_faults
from crm._objects.policies import Policy
from crm._objects.results import Report
from crm._tool.batches import Batch, Fault, Faults, Reading, describe
from crm._tool.candidates import (
    ActionColumn,
    Always,
    Candidate,
    Learned,
    ProbabilityColumn,
    Sight,
    Uniform,
)
from crm._tool.columns import LogColumns
from crm._tool.encoder import unknown_warnings
from crm._tool.features import zero_filled
from crm._tool.names import key, label, listing, lookalikes
from crm._tool.policy import table_policy
from crm._tool.predict import batch_rows
from crm._tool.sources import BATCH_ROWS, batches, library

MAX_LABELS, MAX_CANDIDATES = 100_000, 200
# No action has this label. In a comparison of every action, it stands for those not yet met.
_ANY_OTHER = ""


@dataclass(frozen=True)
class Scan:
    """What one pass has found so far."""

    summaries: dict[str, Summary] = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)
    # The number of rows with each action, and the source and row at which it first appears.
    taken: Totals = field(default_factory=Totals)
    firsts: dict[str, tuple[str, int]] = field(default_factory=dict)
    unknown: Totals = field(default_factory=Totals)
    warnings: list[str] = field(default_factory=list)

    def __add__(self, other: Self) -> Self:
        names = self.summaries | other.summaries
        summaries = {name: self.summary(name) + other.summary(name) for name in names}
        taken = self.taken + other.taken
        if max([len(taken), *(len(s.candidate.wanted) for s in summaries.values())]) > MAX_LABELS:
            raise ValueError(
                f"there are more than {MAX_LABELS:,} distinct actions, which is the limit. Is the "
                "action column the right one? If so, give the target as a column of probabilities."
            )
        _check_count(len(names) - (_ANY_OTHER in names))
        firsts = self.firsts | {a: at for a, at in other.firsts.items() if a not in self.firsts}
        unknown = self.unknown + other.unknown
        faults, warnings = self.faults + other.faults, self.warnings + other.warnings
        return type(self)(summaries, faults, taken, firsts, unknown, warnings)

    def summary(self, name: str) -> Summary:
        return self.summaries.get(name) or self.summaries.get(_ANY_OTHER) or Summary()


@dataclass(frozen=True)
class TableEvaluation:
    """With no candidates, every action that the log shows is one."""

    columns: LogColumns
    question: Question
    candidates: dict[str, Candidate]
    baseline: Candidate | None
    # For each action, the column with a reward model's predictions.
    model: dict[str, str]

    @property
    def _policies(self) -> list[Candidate]:
        return [*self.candidates.values(), *filter(None, [self.baseline])]

    @property
    def _names(self) -> list[str]:
        own = [name for policy in self._policies for name in policy.reads]
        return self.columns.every_name + own + list(self.model.values())

    def run(self, table: Any, encoding: str | None) -> dict[str, Report]:
        _check_count(len(self.candidates))
        if library(table).startswith("dask"):
            return self._reports(self._scan_partitions(table))
        return self._reports(self._scan_table(table, self.columns.reading(encoding)))

    def _scan_partitions(self, frame: Any) -> Scan:
        import dask.bag

        def scan(partition: Any, index: int) -> list[Scan]:
            reading = replace(self.columns.reading(None), title=f"partition {index} of the frame")
            return [self._scan_table(partition, reading)]

        found = list(frame.columns)
        # A name such as context.device may stand for a value that is nested in a column.
        keys, roots = set(map(key, found)), {name: name.partition(".")[0] for name in self._names}
        names = [r if key(n) not in keys and key(r) in keys else n for n, r in roots.items()]
        places = self.columns.reading(None).locate(names, found, "the frame").values()
        needed = [found[i] for i in sorted(set(places))]
        scans = [dask.delayed(scan)(part, i) for i, part in enumerate(frame[needed].to_delayed())]
        scheduler = dask.base.get_scheduler(collections=[frame])
        total: Scan = dask.bag.from_delayed(scans).fold(operator.add).compute(scheduler=scheduler)
        return total

    def _scan_table(self, table: Any, reading: Reading) -> Scan:
        # Columns of labels are read faster, but a feature must keep its own type.
        rules = {each.name for each in self._policies if isinstance(each, ActionColumn)}
        learned = [each for each in self._policies if isinstance(each, Learned)]
        reading.labels |= rules.difference(*(each.reads for each in learned))
        sizes = [batch_rows(each.policy) for each in learned]
        size = min([2 * BATCH_ROWS, 2**22 // max(len(self.columns.declared or ()), 1) + 1, *sizes])
        # Once a large block has been freed, the C library keeps each batch's memory for the next,
        # and no longer returns it to the system. That saves a sixth of the time.
        np.empty(2**21)
        total = sum(map(self._scan, batches(table, self._names, reading, size)), Scan())
        return replace(total, warnings=reading.warnings)

    def _scan(self, batch: Batch) -> Scan:
        faults, hints = Faults(), dict.fromkeys(self.model.values(), "")
        hints |= {name: hint for policy in self._policies for name, hint in policy.numbers.items()}
        # A feature may have empty cells, unless its column also serves as something else.
        strict = [name for p in self._policies if not isinstance(p, Learned) for name in p.reads]
        features = hints.keys() - {*strict, *self.columns.every_name, *self.model.values()}
        rows = self.columns.read(zero_filled(batch, features), hints, faults)
        sight = Sight(batch, rows, self.columns, faults, whole=bool(self.baseline or self.model))
        names, indices = rows.actions
        found = Scan(faults=faults)
        if not (self.candidates and all(type(p) is ProbabilityColumn for p in self._policies)):
            found.taken.update(totals(names, np.bincount(indices)))
            # Names are numbered as they first appear, so the running maximum finds each.
            early = indices[: np.argmax(indices == len(names) - 1) + 1]
            starts = np.searchsorted(np.maximum.accumulate(early), np.arange(len(names)))
            for name, start in zip(names, starts.tolist(), strict=True):
                found.firsts[name] = batch.source, batch.start + start + 1
        rival, candidates = self.baseline.play(sight) if self.baseline else None, self.candidates
        if not candidates:
            met = [*names, *(rows.offers.names if rows.offers else ())]
            met += map(str, rival.signs.wanted) if rival else ()
            _check_count(len(set(met)))
            candidates = {name: Always(name) for name in (_ANY_OTHER, *met)}
        model = groups = None
        if self.model:
            predicted = np.column_stack([rows.numbers[column] for column in self.model.values()])
            labels = list(self.model)
            logged = rows.actions.positions_in(labels)
            model = unit_predictions(self.columns.units, labels, predicted, logged)
        if rows.groups is not None:
            groups = np.array(rows.groups.names, np.dtypes.StringDType()), rows.groups.indices
        observed = self.columns.units, rows.outcomes, rows.propensities
        several = len(candidates) > 1
        summarise = Summariser(self.question.scorer, *observed, rival, model, groups, several)
        for name, candidate in candidates.items():
            found.unknown[name] = Counter()
            play = candidate.play(replace(sight, unknown=found.unknown[name]))
            if not faults.found:
                found.summaries[name] = summarise(play)
        return found

    def _reports(self, scan: Scan) -> dict[str, Report]:
        scan.faults.raise_if_any()
        if not scan.summaries:
            raise ValueError("the log has no rows")
        for policy in self._policies:
            self._check(policy, scan)
        question, reports = self.question, {}
        if (floor := question.floor) and self.columns.available is None:
            # Each batch was checked against its own actions, which may be only some of them.
            least = np.array([next(iter(scan.summaries.values())).least_propensity])
            for rule, bad in floor_faults(least, floor, len(scan.taken)).items():
                validate.require("propensity", least[0], ~bad[0], rule, FLOOR_HINT)
        seen = list(scan.firsts)
        shared = scan.warnings + lookalikes(seen, {name: scan.taken[name] for name in seen})
        candidates = self.candidates or {
            name: Always(name, self.columns.available) for name in sorted(scan.firsts)
        }
        if question.together is not None:
            question = replace(question, together=len(candidates))
        for name, candidate in candidates.items():
            summary = scan.summary(name)
            # What the stand-in took, before this action was met, was this action.
            summary.candidate.wanted.pop(_ANY_OTHER, None)
            # Where the candidate's actions have labels, the report names the unseen ones itself.
            unseen, actions = 0, 1
            if isinstance(candidate, Uniform) and not summary.candidate.wanted:
                unseen, actions = candidate.n_actions - len(seen), candidate.n_actions
            report = question.report(summary, candidate.named, scan.taken, unseen / actions)
            if unseen:
                share = f"{unseen} of the candidate's {actions} actions"
                report.warnings.append(f"The log never shows {share}.")
            if not self.candidates:
                report.assumptions.append("a log that shows every action (or give --actions)")
            reports[name] = report
            unknown = scan.unknown.get(name, Counter())
            report.warnings.extend(unknown_warnings(unknown, summary.n, least_share=0.1))
            report.warnings.extend(shared)
        return reports

    def _check(self, policy: Candidate, scan: Scan) -> None:
        seen = list(scan.firsts)
        if isinstance(policy, Uniform) and (extra := seen[policy.n_actions :]):
            hint = f"The log has {len(seen)} distinct actions; is --uniform right?"
            hint = " ".join([hint, *lookalikes(seen)])
            count = sum(scan.taken[label] for label in extra)
            fault = Fault(*scan.firsts[extra[0]], extra[0], hint, count)
            rule = f"name at most {policy.n_actions} actions"
            raise ValueError(describe(self.columns.action, rule, fault))
        check_label(policy, self.columns.declared or seen)


def check_label(policy: Candidate | None, actions: Sequence[str]) -> None:
    if isinstance(policy, Always) and policy.name not in actions:
        raise ValueError(
            f"{policy.name!r} is not an action of the log. Its actions are {listing(actions, 10)}."
        )


def _check_count(candidates: int) -> None:
    if candidates > MAX_CANDIDATES:
        raise ValueError(
            f"there are more than {MAX_CANDIDATES} candidates, which is the limit. Name those that "
            "you want, as with --always LABEL."
        )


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
