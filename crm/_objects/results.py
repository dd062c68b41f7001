"""What an evaluation found, as fields and as the lines that people read."""

import copy
from dataclasses import dataclass, field, fields
from decimal import Decimal
from typing import Any, Self

from crm._objects.units import Units
from crm._objects.wording import Line, html_lines, html_table, plain_lines, plain_table, unbroken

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


@dataclass(frozen=True, repr=False, kw_only=True)
class Guarantee(Result):
    """A certificate without its policy. The policy keeps one, and so does its file."""

    estimate: float
    terms: dict[str, float]
    vacuous: bool
    method: str
    gain_over_constant_lower: float | None = None
    best_action: str | None = None
    action_shares: dict[str, float] = field(default_factory=dict)
    feature_importances: dict[str, float] = field(default_factory=dict)

    def findings(self) -> list[Line]:
        units, text, terms = self.units, self.units.text, self.terms
        end = f"least {text(self.lower, 'down')}"
        if units.costs:
            end = f"most {text(self.upper, 'up')}"
        guarantee = f"mean {units.name} at {end}, {self.confidence}"
        nats = [f"{terms[k]:.1f} for {k}" for k in ("confidence", "kl", "choices") if terms[k]]
        margin = f"{text(terms['margin'])} for chance (nats: {', '.join(nats).replace('kl', 'KL')})"
        if terms["explore"]:
            margin += f", {text(terms['explore'])} for exploring"
        return [
            ("Estimate", f"{text(self.estimate)} ({self.method}, on {terms['rows']:,} rows)"),
            *(self._theorem() if "theorem" in terms else []),
            ("Margin", margin),
            ("Guarantee", guarantee + " (vacuous)" * self.vacuous),
            *self._gain_lines("the learned policy"),
            *self._behaviour(),
        ]

    def _behaviour(self) -> list[Line]:
        lines, gain = [], self.gain_over_constant_lower
        if gain is not None and gain > 0:
            rivals = f"each of the log's {len(self.action_shares)} single actions"
            text = f"it helps: it beats {rivals}"
            if OFFERS in self.assumptions:
                # A fixed ranking of the actions could do this, with no personalising.
                text = f"it beats {rivals}, with uniform play where that one is not available,"
            margin = f"{self.units.text(gain, 'down')}, {self.confidence}"
            lines.append(("Tailoring", f"{text} by at least {margin}"))
        elif gain is not None and not self.withdrawn:
            simpler = f"always {self.best_action!r} may do as well"
            lines.append(("Tailoring", f"personalising has not been shown to help: {simpler}"))
        elif gain is None and self.best_action is not None:
            action = f"always {self.best_action!r}"
            if self.action_shares.get(self.best_action) == 1:
                return [("Action", f"{action}, which looks like the best single action")]
            lines.append(("Action", f"{action}, unless it is exploring or that is not available"))
        if self.action_shares:
            lines.append(("Takes", _largest(self.action_shares)))
        if any(self.feature_importances.values()):
            meaning = "the share of its decisions that change if that feature is shuffled"
            lines.append(("Reads", f"{_largest(self.feature_importances)} ({meaning})"))
        return lines

    def _theorem(self) -> list[Line]:
        """The parts of London and Sandler's bound. Its risks are for rewards rescaled to [0, 1]."""
        terms = self.terms
        centre = f"a fit to {terms['prior_rows']:,} other rows" if terms["prior_rows"] else ""
        lines = {
            "Theorem": "London and Sandler's Theorem {theorem} at tau {tau:.3g}, the best of "
            "{settings} settings that share delta",
            "Prior": "mean {prior_scale:g} times {centre}, variance {prior_variance:.3g}",
            "Posterior": "mean {distance:.3g} from the prior's, variance {variance:.3g}, "
            "{dim:,} weights",
            "Risk": "{softmax_risk:.4f} estimated for the softmax, at most {risk_bound:.4f} by "
            "the theorem, plus {probability_error:.2g} for the computed probabilities",
        }
        return [
            (label, line.format(**terms, centre=centre or "the logging policy's"))
            for label, line in lines.items()
        ]


def _largest(shares: dict[str, float], most: int = 6) -> str:
    names = sorted(shares, key=lambda name: -shares[name])
    listed = ", ".join(f"{name!r} {shares[name]:.0%}" for name in names[:most])
    return listed + f", and {len(names) - most} more" * (len(names) > most)


def is_baseline(report: Report) -> bool:
    """Its gain is then exactly zero, and an interval for that would only puzzle a reader."""
    return report.candidate == report.baseline


class Comparison(dict[str, Report]):
    """Each candidate's :class:`Report` by name, from the best estimate to the worst.

    Print it for a table. The order is only an estimate, unless the intervals do not overlap.
    """

    @classmethod
    def ranked(cls, reports: dict[str, Report]) -> Self:
        def rank(name: str) -> float:
            estimate, sign = reports[name].best_estimate, 1 if reports[name].units.costs else -1
            return float("inf") if estimate is None or reports[name].withdrawn else sign * estimate

        return cls({name: reports[name] for name in sorted(reports, key=rank)})

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Each report's ``to_dict``, in the same order. ``--json`` prints this."""
        return {str(name): report.to_dict() for name, report in self.items()}

    def __repr__(self) -> str:
        return f"{plain_table(self._table())}\n\n{plain_lines(self._lines())}"

    def _repr_html_(self) -> str:
        return html_table(self._table()) + html_lines(self._lines())

    def _table(self) -> list[list[str]]:
        mean = f"Mean {next(iter(self.values())).units.name}"
        rows = [["Candidate", "Estimate", mean, "Gain", "Verdict"]]
        for name, r in self.items():
            estimate = "none" if r.best_estimate is None else r.units.text(r.best_estimate)
            gain = [r.ends(r.gain_lower, r.gain_upper or 0, "to"), r.verdict]
            found = [
                r.ends(r.lower, r.upper, "to"),
                *(["", "baseline"] if is_baseline(r) else gain),
            ]
            rows.append([str(name), estimate, *(["none"] * 3 if r.withdrawn else found)])
        return rows

    def _lines(self) -> list[Line]:
        (name, first), *others = self.items()
        lines = [("Baseline", first.baseline), ("Guarantee", f"every interval, {first.confidence}")]
        if others:
            clear = not any(each.withdrawn for each in self.values()) and all(
                first.upper < each.lower if first.units.costs else first.lower > each.upper
                for _, each in others
            )
            shown = "is better than every other" if clear else "is not shown to beat every other"
            lines.append(("Ranking", f"{name!r} has the best estimate, and {shown} candidate"))
        whose: dict[str, list[str]] = {}
        for name, report in self.items():
            for text in report.warnings:
                whose.setdefault(text, []).append(repr(name))
        warnings = [
            text if len(names) == len(self) else f"For {', '.join(names)}: {text}"
            for text, names in whose.items()
        ]
        return first.framed(lines, warnings)
