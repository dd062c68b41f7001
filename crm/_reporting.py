"""From the summaries of a whole log to reports, with their assumptions and warnings."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crm._diagnostics import weight_discount
from crm._fingerprint import Fingerprint
from crm._histogram import KNOTS
from crm._results import GROUPED, LOGGER, TRAINED_HERE, Report, floor_assumptions
from crm._scores import Scorer
from crm._summary import Signs, Summary
from crm._totals import Scores
from crm._units import Units
from crm._validation import Floats
from crm._verdict import CONTRADICTION, floor_warnings, gain_fields, guarded

_FEW_ROWS = 30


class Named(NamedTuple):
    """How a report describes a policy, and how it would recognise the policy's training log."""

    description: str | None = None
    trained: Fingerprint | None = None


@dataclass(frozen=True)
class Question:
    """What is asked of a log. ``together`` counts the candidates whose bounds must all hold."""

    units: Units
    delta: float
    floor: float | None = None
    baseline: Named | None = None
    modelled: bool = False
    anytime: bool = False
    grouped: bool = False
    together: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.anytime, bool | np.bool_):
            raise ValueError(f"anytime must be True or False; got {self.anytime!r}")
        if self.anytime and self.grouped:
            raise ValueError(
                "anytime cannot be combined with groups: a new row changes its group's earlier "
                "score, and no guarantee is proved there"
            )

    @property
    def scorer(self) -> Scorer:
        scorer = Scorer.of(self.units, self.floor, self.modelled)
        return replace(scorer, against_logger=self.baseline is None, anytime=bool(self.anytime))

    def report(
        self, summary: Summary, candidate: Named, taken: Collection[Hashable], unseen: float = 0
    ) -> Report:
        """``taken`` holds the logged actions. ``unseen`` is a share of others that lack labels."""
        scores, units = summary.by_group.scores() if self.grouped else summary.scores, self.units
        n, sums = summary.n, scores.sums
        moments = summary.propensities / n, summary.squared_propensities / n
        discount, notes = weight_discount(scores, 0, *moments)
        policies = {"candidate": summary.candidate, "baseline": summary.baseline}
        unseen += sum(signs.unseen_share(taken, n) for signs in policies.values())
        scorer = guarded(self.scorer, scores, discount, unseen)

        # Each of the four ends of each candidate gets an equal share, if they must hold together.
        each_end = self.delta / (4 * self.together if self.together else 2)
        each_gain = each_end if self.together else self.delta
        least, most = scorer.value_lower(scores, each_end), scorer.value_upper(scores, each_end)
        weights, squares = sums["weight"], sums["weight", "weight"]
        effective = weights**2 / squares if squares else 0.0
        notes += [text for pair in policies.items() for text in sign_warnings(*pair, taken, n)]
        notes += self._warnings(scorer, scores, effective, summary.least_propensity)
        if self._trained_here(summary, candidate):
            notes.insert(0, TRAINED_HERE)
        if least > most:
            least, most, scorer = 0.0, 1.0, replace(scorer, discount=0.0)
            notes.append(CONTRADICTION)
        lower, upper = units.interval(least, most)
        weighted = sums["weighted outcome"]
        return Report(
            n=n,
            logged_mean=scores.mean("outcome"),
            ips=scores.mean("weighted outcome"),
            snips=float(np.clip(weighted / weights, units.low, units.high)) if weights else None,
            doubly_robust=units.value(scores.mean("modelled")) if self.modelled else None,
            lower=lower,
            upper=upper,
            **gain_fields(scorer, scores, each_gain, n, units, notes),
            effective_sample_size=float(effective),
            delta=self.delta,
            assumptions=self._assumptions(),
            warnings=notes,
            units=units,
            candidate=candidate.description,
            baseline=(self.baseline.description or "the baseline") if self.baseline else LOGGER,
            groups=scores.n if self.grouped else None,
            anytime=bool(self.anytime),
            n_candidates=self.together,
        )

    def _trained_here(self, summary: Summary, candidate: Named) -> bool:
        pairs = (candidate, summary.candidate), (self.baseline or Named(), summary.baseline)
        return any(
            policy.trained and policy.trained.recognises(summary.n, signs.hashes, signs.sightings)
            for policy, signs in pairs
        )

    def _assumptions(self) -> list[str]:
        rows = "contexts and outcomes drawn independently, from the same source as future ones"
        fixed = "a candidate that was" if self.baseline is None else "a candidate and baseline"
        fixed += " not fitted to this log or chosen with it"
        if self.together:
            fixed = "a list of candidates, and a baseline, that were fixed without this log"
        return [
            GROUPED if self.grouped else rows,
            "true propensities",
            *floor_assumptions(self.floor),
            f"every possible {self.units.name} in the range",
            fixed,
            *["a reward model made without these rows"] * self.modelled,
            "the same options and reward model at every look, and rows only added, in order"
            if self.anytime
            else "one look, at a number of rows that was fixed in advance",
        ]

    def _warnings(
        self, scorer: Scorer, scores: Scores, effective: float, least: float
    ) -> list[str]:
        if not scores.sums["weight"]:
            return ["The log cannot answer: the candidate never takes an action that was logged."]
        found, noun = [], "groups" if self.grouped else "rows"
        for name, whose in (("weight", "candidate"), ("baseline weight", "baseline")):
            if scores.strays(name):
                found.append(
                    f"The mean {name} is {scores.mean(name):.3g} and should be 1. Either the "
                    f"probabilities are wrong, or the logging policy seldom takes the {whose}'s "
                    "actions."
                )
        rare = min(_effective_rows(scores.histograms[name]) for name in ("value", "shortfall"))
        if effective < max(_FEW_ROWS, scores.n / 100):
            found.append(f"Few effective {noun} ({effective:,.0f}): the log cannot say much.")
        elif rare < _FEW_ROWS:
            found.append(
                f"Nearly all outcomes are at one end of the range, and the rest count as only "
                f"{rare:.0f} effective {noun}: the log cannot show a small change in "
                f"{self.units.name}."
            )
        if self.modelled and self.floor is None:
            return found + [
                "The reward model is used for the estimate alone. It narrows the bounds only if "
                "every action had a known least probability: --min-propensity (min_propensity=)."
            ]
        return found + floor_warnings(scorer, scores, least, self.delta)


def sign_warnings(whose: str, signs: Signs, taken: Collection[Hashable], n: int) -> list[str]:
    found = []
    if (share := signs.unseen_share(taken, n)) >= 1e-6:
        unseen = [action for action, total in signs.wanted.items() if total and action not in taken]
        names = ", ".join(sorted(map(repr, unseen))[:5]) + ", ..." * (len(unseen) > 5)
        found.append(
            f"{100 * share:.3g}% of the {whose}'s actions are never seen in the log: {names}."
        )
    if signs.like_actions == n:
        found.append(
            f"The {whose.replace('candidate', 'target')}'s zeros and ones were read as its "
            "probabilities of the logged actions. If they are the actions that it takes, these "
            "figures are wrong."
        )
    return found


def _effective_rows(counts: Floats) -> float:
    squares = counts @ KNOTS**2
    return float((counts @ KNOTS) ** 2 / squares) if squares > 0 else 0.0
