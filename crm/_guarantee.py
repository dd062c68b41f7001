"""What a certified fit found, as fields and as the lines that people read."""

from dataclasses import dataclass, field

from crm._display import Line
from crm._results import OFFERS, Result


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
