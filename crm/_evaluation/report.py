"""From the summary of a whole log to a report, with its assumptions and warnings."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from crm import _validation as validate
from crm import betting
from crm._evaluation import guards, intervals
from crm._evaluation.gain import CONTRADICTION, two_sided_gain
from crm._evaluation.scores import Scoring, known_floor
from crm._evaluation.summary import PolicyTotals, Summary
from crm._evaluation.totals import WEIGHTS, ScoreTotals
from crm._objects import wording
from crm._objects.fingerprint import Fingerprint
from crm._objects.results import Report
from crm._objects.units import Units
from crm._objects.wording import OptionNames
from crm._validation import Floats

_FEW_ROWS = 30
_MOST_NAMES = 5


class PolicyIdentity(NamedTuple):
    """How a report describes a policy, and how it would recognise the policy's training log."""

    description: str | None = None
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True, kw_only=True)
class Question:
    """What is asked of a log."""

    units: Units
    delta: float
    floor: float | None
    # With none, the baseline is the logging policy.
    baseline: PolicyIdentity | None
    modelled: bool
    anytime: bool
    grouped: bool
    # The number of candidates, if all their bounds must hold together.
    n_candidates: int | None
    options: OptionNames = field(default_factory=OptionNames)

    def __post_init__(self) -> None:
        if validate.flag("anytime", self.anytime) and self.grouped:
            raise ValueError(
                "anytime cannot be combined with groups: a new row changes its group's earlier "
                "score, and no guarantee is proved there"
            )

    @property
    def scoring(self) -> Scoring:
        return Scoring(
            floor=known_floor(self.floor, units=self.units, modelled=self.modelled),
            against_logger=self.baseline is None,
            anytime=bool(self.anytime),
        )

    def report(
        self,
        summary: Summary,
        *,
        candidate: PolicyIdentity,
        taken: Collection[Hashable],
        unseen: float = 0,
    ) -> Report:
        """``taken`` holds the logged actions. ``unseen`` is a share of others that lack labels."""
        units = self.units
        totals = ScoreTotals.of(summary.by_group.means()) if self.grouped else summary.scores
        guards.check_floor(self.scoring, totals, self.options)
        check = guards.check_weights(totals, summary.propensities)
        unseen += summary.candidate.unseen_share(taken, n=summary.n)
        unseen += summary.baseline.unseen_share(taken, n=summary.n)
        scoring = guards.guarded(self.scoring, discount=check.discount, unseen=unseen)

        warnings = check.warnings + self._warnings(scoring, totals, summary, taken)
        withdrawn = check.withdrawn
        if self._trained_here(summary, candidate):
            withdrawn = wording.TRAINED_HERE
            warnings.insert(0, withdrawn)

        value_delta, gain_delta = self._delta_for_each_end()
        least = intervals.least_value(scoring, totals, delta=value_delta)
        most = intervals.greatest_value(scoring, totals, delta=value_delta)
        ends_crossed = least > most
        if ends_crossed:
            least = 0.0
            most = 1.0
            scoring = replace(scoring, discount=0.0)
        gain = two_sided_gain(scoring, totals, delta=gain_delta, rows=summary.n, units=units)
        assert gain.upper is not None
        if ends_crossed or gain.ends_crossed:
            warnings.append(CONTRADICTION)

        lower, upper = units.interval(least, most)
        return Report(
            n=summary.n,
            groups=totals.n if self.grouped else None,
            logged_mean=totals.mean("outcome"),
            ips=totals.mean("weighted outcome"),
            snips=_snips(totals, units),
            doubly_robust=units.value(totals.mean("modelled")) if self.modelled else None,
            effective_sample_size=_effective_sample_size(totals),
            lower=lower,
            upper=upper,
            gain_lower=gain.lower,
            gain_upper=gain.upper,
            gain_estimate=gain.estimate,
            rows_needed=gain.rows_needed,
            withdrawn=withdrawn,
            delta=self.delta,
            assumptions=self._assumptions(),
            warnings=warnings,
            units=units,
            candidate=candidate.description,
            baseline=self._baseline_name,
            anytime=bool(self.anytime),
            n_candidates=self.n_candidates,
        )

    def _delta_for_each_end(self) -> tuple[float, float]:
        """For an end of the value's interval, and for an end of the gain's."""
        if self.n_candidates is None:
            return self.delta / 2, self.delta
        # Each of the four ends of each candidate gets an equal share: :prf:ref:`many-candidates`.
        share = self.delta / (4 * self.n_candidates)
        return share, share

    @property
    def _baseline_name(self) -> str:
        if self.baseline is None:
            return wording.LOGGER
        return self.baseline.description or "the baseline"

    def _trained_here(self, summary: Summary, candidate: PolicyIdentity) -> bool:
        if summary.candidate.is_training_log(candidate.fingerprint, n=summary.n):
            return True
        if self.baseline is None:
            return False
        return summary.baseline.is_training_log(self.baseline.fingerprint, n=summary.n)

    def _assumptions(self) -> list[str]:
        found = [wording.GROUPED if self.grouped else wording.DRAWN_INDEPENDENTLY]
        found.append("true propensities")
        found += wording.floor_assumptions(self.floor)
        found.append(f"every possible {self.units.name} in the range")
        if self.n_candidates is not None:
            found.append("a list of candidates, and a baseline, that were fixed without this log")
        elif self.baseline is None:
            found.append("a candidate that was not fitted to this log or chosen with it")
        else:
            found.append("a candidate and baseline not fitted to this log or chosen with it")
        if self.modelled:
            found.append("a reward model made without these rows")
        if self.anytime:
            found.append(
                "the same options and reward model at every look, and rows only added, in order"
            )
        else:
            found.append("one look, at a number of rows that was fixed in advance")
        return found

    def _warnings(
        self, scoring: Scoring, totals: ScoreTotals, summary: Summary, taken: Collection[Hashable]
    ) -> list[str]:
        found = policy_warnings("candidate", summary.candidate, taken=taken, n=summary.n)
        found += policy_warnings("baseline", summary.baseline, taken=taken, n=summary.n)
        if not totals.sums["weight"]:
            found.append(
                "The log cannot answer: the candidate never takes an action that was logged."
            )
            return found
        found += _weight_warnings(totals)
        found += self._size_warnings(totals)
        if self.modelled and self.floor is None:
            found.append(
                "The reward model is used for the estimate alone. It narrows the bounds only if "
                f"every action had a known least probability, given with {self.options.floor}."
            )
        else:
            found += floor_warnings(
                scoring,
                totals,
                least_propensity=summary.propensities.least,
                delta=self.delta,
                options=self.options,
            )
        return found

    def _size_warnings(self, totals: ScoreTotals) -> list[str]:
        noun = "groups" if self.grouped else "rows"
        effective = _effective_sample_size(totals)
        if effective < max(_FEW_ROWS, totals.n / 100):
            return [f"Few effective {noun} ({effective:,.0f}): the log cannot say much."]
        rare = min(_effective_rows(totals.histograms[name]) for name in ("value", "shortfall"))
        if rare >= _FEW_ROWS:
            return []
        return [
            f"Nearly all outcomes are at one end of the range, and the rest count as only "
            f"{rare:.0f} effective {noun}: the log cannot show a small change in {self.units.name}."
        ]


def policy_warnings(
    whose: str, policy: PolicyTotals, *, taken: Collection[Hashable], n: int
) -> list[str]:
    found = []
    share = policy.unseen_share(taken, n=n)
    if share >= 1e-6:
        wanted = [action for action, total in policy.by_action.items() if total]
        unseen = sorted(repr(action) for action in wanted if action not in taken)
        names = ", ".join(unseen[:_MOST_NAMES])
        if len(unseen) > _MOST_NAMES:
            names += ", ..."
        found.append(
            f"{100 * share:.3g}% of the {whose}'s actions are never seen in the log: {names}."
        )
    if policy.rows_like_actions == n:
        argument = "target" if whose == "candidate" else whose
        found.append(
            f"The {argument}'s zeros and ones were read as its probabilities of the logged "
            "actions. If they are the actions that it takes, these figures are wrong."
        )
    return found


def floor_warnings(
    scoring: Scoring,
    totals: ScoreTotals,
    *,
    least_propensity: float,
    delta: float,
    options: OptionNames,
) -> list[str]:
    """Would a floor at the least propensity in the log have halved the interval for the value?"""
    if scoring.floor is not None or totals.n < _FEW_ROWS:
        return []
    if scoring.discount < 1 or guards.weights_stray(totals, "weight"):
        return []

    def spread(centre: float) -> float:
        """The standard deviation of weight times (reward - centre)."""
        square = totals.mean("squared weighted") + centre**2 * totals.mean("squared weight")
        square -= 2 * centre * totals.mean("weight times weighted")
        mean = totals.mean("weighted") - centre * totals.mean("weight")
        return float(np.sqrt(max(square - mean**2, 0)))

    # A margin is about a spread times the root of twice this rate. A floor adds a term of its own.
    rate = np.log(16 / delta) / totals.n
    value = totals.sums["weighted"] / totals.sums["weight"]
    with_floor = 2 * spread(value) + np.sqrt(rate / 2) / least_propensity
    if spread(0) + spread(1) < 2 * with_floor:
        return []
    return [
        "The bounds are wide because they allow for actions that were never logged. If by design "
        f"every action had some least probability in every row, give it with {options.floor}."
    ]


def _weight_warnings(totals: ScoreTotals) -> list[str]:
    return [
        f"The mean {name} is {totals.mean(name):.3g} and should be 1. Either the probabilities are "
        f"wrong, or the logging policy seldom takes the {whose}'s actions."
        for name, whose in zip(WEIGHTS, ("candidate", "baseline"), strict=True)
        if guards.weights_stray(totals, name)
    ]


def _snips(totals: ScoreTotals, units: Units) -> float | None:
    if not totals.sums["weight"]:
        return None
    estimate = totals.sums["weighted outcome"] / totals.sums["weight"]
    return float(np.clip(estimate, units.low, units.high))


def _effective_sample_size(totals: ScoreTotals) -> float:
    if not totals.sums["squared weight"]:
        return 0.0
    return float(totals.sums["weight"] ** 2 / totals.sums["squared weight"])


def _effective_rows(counts: Floats) -> float:
    squares = counts @ betting.KNOTS**2
    if squares <= 0:
        return 0.0
    return float((counts @ betting.KNOTS) ** 2 / squares)
