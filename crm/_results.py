"""What an evaluation found, as fields and as the lines that people read."""

import copy
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

from crm._display import Line, html_lines, plain_lines, unbroken
from crm._units import Units

# A report with either of these warnings prints no guarantee and no verdict.
TRAINED_HERE = (
    "The policy was trained on rows of this same log, so these figures are not a valid "
    "certificate. Use the one that it was learned with, or a fresh log."
)
IMPOSSIBLE_WEIGHTS = (
    "No guarantee is given, because the mean weight is provably above 1. The propensities are "
    "suspect: rounding, such as 1/3 stored as 0.33, does this. So does a feature that reveals the "
    "action, or a policy that was fitted to the rows that score it."
)
LOGGER = "the logged policy"
GROUPED = (
    "independent groups, from the same source as future ones, in which no action changes the "
    "number of rows or another row's context, propensities or outcome; a logging policy that did "
    "not learn from this log"
)
OFFERS = "available actions that no earlier action changed, and that the policy is always told"


def floor_assumptions(floor: float | None) -> list[str]:
    text = "every available action had a probability of at least {:.6g} in every row, by design"
    return [] if floor is None else [text.format(floor), "policies that keep to those actions"]


@dataclass(frozen=True, repr=False, kw_only=True)
class Result:
    """What a report and a certificate have in common."""

    n: int
    logged_mean: float
    lower: float
    upper: float
    gain_lower: float
    delta: float
    assumptions: list[str]
    warnings: list[str]
    units: Units
    baseline: str = LOGGER
    gain_estimate: float | None = None
    gain_upper: float | None = None
    rows_needed: int | None = None
    groups: int | None = None

    @property
    def verdict(self) -> str:
        """``"better"`` or ``"worse"`` if a bound on the gain shows it, or else ``"undecided"``."""
        if self.withdrawn or self.gain_lower <= 0 <= (self.gain_upper or 0):
            return "undecided"
        return "better" if self.gain_lower > 0 else "worse"

    @property
    def withdrawn(self) -> bool:
        return TRAINED_HERE in self.warnings or IMPOSSIBLE_WEIGHTS in self.warnings

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, without any policy. ``--json`` prints this.

        >>> crm.evaluate(log, log.propensities).to_dict()["n"]
        2000
        """
        names = [f.name for f in fields(self) if f.name not in ("policy", "units")]
        return {name: copy.copy(getattr(self, name)) for name in [*names, "verdict"]}

    def __repr__(self) -> str:
        return plain_lines(self.framed(self.findings(), self.warnings))

    def _repr_html_(self) -> str:
        return html_lines(self.framed(self.findings(), self.warnings))

    def findings(self) -> list[Line]:
        raise NotImplementedError

    def framed(self, findings: list[Line], warnings: list[str]) -> list[Line]:
        """Some findings, between what was read and what must be kept in mind."""
        units, better = self.units, "lower" if self.units.costs else "higher"
        size = f"{self.n:,} row{'s' * (self.n != 1)}"
        log = (
            f"{size}, mean {units.name} {units.text(self.logged_mean)}"
            f" (range {units.low:g} to {units.high:g}; {better} is better)"
        )
        lines = [("Log", log)]
        if self.groups is not None:
            mean = "every mean and guarantee is for the mean group, however many rows each has"
            lines.append(("Groups", f"{self.groups:,}; {mean}"))
        lines += [*findings, ("Assumes", "; ".join(self.assumptions))]
        return lines + [("Warning", text) for text in warnings]

    @property
    def confidence(self) -> str:
        return f"with {(100 - 100 * Decimal(repr(self.delta))).normalize():f}% confidence"

    def ends(self, lower: float, upper: float, between: str) -> str:
        return f"{self.units.text(lower, 'down')} {between} {self.units.text(upper, 'up')}"

    def _gain_lines(self, subject: str) -> list[Line]:
        text, lines = self.units.text, []
        if self.withdrawn:
            return [("Verdict", "none")]
        if self.gain_upper is not None:
            about = "" if self.gain_estimate is None else f"about {text(self.gain_estimate)}; "
            ends = self.ends(self.gain_lower, self.gain_upper, "and at most")
            lines.append(("Gain", f"{about}at least {ends}, each {self.confidence}"))
        glued = unbroken if self.baseline == LOGGER else str
        beats = glued(f"it beats {self.baseline}")
        if self.verdict == "undecided":
            verdict = (
                f"the case for {subject} is undecided: this log {glued('cannot show that ')}{beats}"
            )
        elif self.verdict == "better":
            margin = glued(" by at least ") + text(self.gain_lower, "down")
            verdict = f"{subject} is better: {beats}{margin}"
        else:
            margin = text(-(self.gain_upper or 0), "down")
            verdict = f"{subject} is worse: it falls short of {self.baseline} by at least {margin}"
        if self.verdict != "undecided" and self.baseline == LOGGER:
            verdict += " (if that policy changed, this is its average over the scored rows"
            verdict += ", and today's may be better)" if self.verdict == "better" else ")"
        lines.append(("Verdict", verdict))
        if self.rows_needed is not None:
            needed = (
                f"an estimated {self.rows_needed:,} rows in a new log, to decide four times in "
                "five if the gain is as estimated. This is no guarantee."
            )
            lines.append(("Needs", needed))
        return lines


@dataclass(frozen=True, repr=False, kw_only=True)
class Report(Result):
    """What a log says of one candidate policy, in the log's own units. Print it to read it.

    Attributes:
        candidate: What was evaluated, if it has a name.
        baseline: What it was compared with.
        n: The number of rows.
        groups: The number of groups, or None. With groups, each mean is over the groups' means.
        logged_mean: The mean reward or cost in the log.
        ips: The mean of weight times outcome. It can leave the range.
        snips: The weighted mean of the outcomes, or None if every weight is zero.
        doubly_robust: The estimate that uses a reward model, or None if there was none.
        lower: The lower end of an interval that holds the candidate's true mean with probability
            ``1 - delta``.
        upper: Its upper end.
        gain_lower: With its own probability ``1 - delta``, the candidate improves on the baseline
            by at least this. Positive is better, for costs too. If the baseline is a logging
            policy that changed, the gain is over its average in the log, not its last version.
        gain_upper: With its own probability ``1 - delta``, the gain is at most this.
        gain_estimate: The doubly robust estimate of the gain, if there is one and the bounds allow
            it. Otherwise, the difference by SNIPS.
        rows_needed: If the verdict is undecided, an estimate of the length of a new log that would
            decide it four times in five. It is None if the log gives no sign that any would.
        effective_sample_size: The squared sum of the weights over their sum of squares.
        delta: The chance that a guarantee may fail.
        anytime: Whether the bounds hold at every length of the log at once.
        n_candidates: After :func:`compare`, the number of candidates whose bounds all hold
            together with probability ``1 - delta``. Otherwise None.
        assumptions: What must be true of the log and the candidate.
        warnings: Reasons why the log may not be able to answer.
    """

    ips: float
    snips: float | None
    effective_sample_size: float
    candidate: str | None = None
    doubly_robust: float | None = None
    anytime: bool = False
    n_candidates: int | None = None

    @property
    def best_estimate(self) -> float | None:
        """A poor reward model can put its estimate outside the interval."""
        plausible = (
            self.doubly_robust is not None and self.lower <= self.doubly_robust <= self.upper
        )
        return self.doubly_robust if plausible else self.snips

    @property
    def confidence(self) -> str:
        scope = " at every length of the log" * self.anytime
        return super().confidence + scope + " for all candidates at once" * bool(self.n_candidates)

    def findings(self) -> list[Line]:
        text, estimate = self.units.text, "none, because the candidate takes no logged action"
        if self.snips is not None:
            robust = "" if self.doubly_robust is None else f"{text(self.doubly_robust)} (DR), "
            estimate = (
                f"{robust}{text(self.snips)} (SNIPS), {text(self.ips)} (IPS), from "
                f"{self.effective_sample_size:,.0f} effective {'groups' if self.groups else 'rows'}"
            )
        ends = self.ends(self.lower, self.upper, "and")
        guarantee = f"mean {self.units.name} between {ends}, {self.confidence}"
        if TRAINED_HERE in self.warnings:
            guarantee = f"none (the interval would be between {ends})"
        if IMPOSSIBLE_WEIGHTS in self.warnings:
            guarantee = "none"
        lines = [("Candidate", self.candidate)] if self.candidate else []
        lines += [("Estimate", estimate), ("Guarantee", guarantee)]
        return lines + self._gain_lines(self.candidate or "the candidate")
