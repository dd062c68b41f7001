"""From the summaries of a whole log to reports, with their assumptions and warnings."""

from bisect import bisect_left
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from crm._evaluation.diagnostics import weight_discount
from crm._evaluation.scores import Scorer
from crm._evaluation.summary import Signs, Summary
from crm._evaluation.totals import WEIGHTS, Scores
from crm._objects.fingerprint import Fingerprint
from crm._objects.log import FLOOR_HINT, FLOOR_ROUNDING
from crm._objects.results import GROUPED, LOGGER, TRAINED_HERE, Report, floor_assumptions
from crm._objects.units import Units
from crm._validation import Floats
from crm.betting import KNOTS, Game, least_claim, log_wealth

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


CONTRADICTION = "The two bounds contradict each other, so neither is given."
_POWER = 0.8
# The factors on a log's length among which the estimate of the rows needed is found.
_GROWTH = [1.05**step for step in range(1, 513)]


def guarded(scorer: Scorer, scores: Scores, discount: float, unseen: float = 0.0) -> Scorer:
    """Allow for weights that look too large, and for a share of actions that the log never shows.

    Centred scores rest on a mean weight of exactly 1, so a log that rules that out is refused.
    """
    slack = 0.0
    if discount and (scorer.most_weight or not scorer.against_logger):
        slack = 2 * (1 / discount - 1)
    if scorer.most_weight:
        slack += unseen
        for name, whose in (("weight", "candidate"), ("baseline weight", "baseline")):
            if (counts := scores.histograms.get(name)) is not None:
                negated = Game.of_signed(np.array([0 * counts, counts]), scorer.most_weight, 0, 1)
                if -least_claim([negated], 1e-5) < FLOOR_ROUNDING:
                    raise ValueError(
                        f"the log contradicts min_propensity: it shows the {whose}'s actions too "
                        f"seldom, with a mean weight of {scores.mean(name):.3g} in place of 1. "
                        f"Rounded probabilities can do this, so store them in full. {FLOOR_HINT}"
                    )
    return replace(scorer, discount=discount, slack=slack)


def gain_fields(
    scorer: Scorer, scores: Scores, delta: float, rows: int, units: Units, notes: list[str]
) -> dict[str, Any]:
    """Both ends of the gain, its estimate, and the rows that it would take to decide."""
    least, most = scorer.gain_lower(scores, delta), scorer.gain_upper(scores, delta)
    if least > most:
        least, most = -1.0, 1.0
        notes += [CONTRADICTION] * (CONTRADICTION not in notes)
    estimate = _gain_estimate(scores, scorer.explore, least, most)
    needed = rows_needed(scorer, scores, estimate, delta, rows) if least <= 0 <= most else None
    return {
        "gain_lower": least * units.span,
        "gain_upper": most * units.span,
        "gain_estimate": estimate and estimate * units.span,
        "rows_needed": needed,
    }


def _gain_estimate(scores: Scores, explore: float, least: float, most: float) -> float | None:
    """The doubly robust estimate, unless the bounds rule it out, or else that of SNIPS."""
    sums = scores.sums
    if "modelled gain" in sums and least <= scores.mean("modelled gain") <= most:
        return scores.mean("modelled gain")
    if not (sums["weight"] and (baseline_weight := sums.get("baseline weight", scores.n))):
        return None
    rival = sums.get("baseline weighted", sums["reward"]) / baseline_weight
    return float((1 - explore) * sums["weighted"] / sums["weight"] - rival)


def rows_needed(
    scorer: Scorer, scores: Scores, gain: float | None, delta: float, rows: int
) -> int | None:
    """The length at which the verdict's own bets would decide four times in five.

    It takes ``gain`` for the truth, and the histograms for the distributions of the scores.
    """
    if gain is None or scorer.discount < 1:
        return None
    name, edge = ("gain", gain) if gain > 0 else ("loss", -gain - scorer.explore)
    if edge <= 0 or any(map(scores.strays, WEIGHTS)):
        return None
    games = scorer.games(scores, name)
    variance = min(game.counts @ (game.terms - game.mean) ** 2 for game in games) / scores.n

    def decides(growth: float) -> bool:
        unlucky = float(edge - ndtri(_POWER) * np.sqrt(variance / (growth * scores.n)))
        # The games' averages differ by chance, so each is given the same lead over the claim.
        grown = [
            game._replace(counts=growth * game.counts, shift=max(game.mean - unlucky, 0))
            for game in games
        ]
        return bool(log_wealth(grown, delta, scorer.anytime)(0) > -np.log(delta))

    first = bisect_left(_GROWTH, True, key=decides)
    if first == len(_GROWTH):
        return None
    needed = rows * _GROWTH[first]
    unit = 10 ** max(int(np.log10(needed)) - 1, 0)
    return int(np.ceil(needed / unit) * unit)


def floor_warnings(scorer: Scorer, scores: Scores, least_seen: float, delta: float) -> list[str]:
    """Would a floor at the least propensity in the log have halved the interval for the value?"""
    if scorer.most_weight or scorer.discount < 1 or scores.n < 30 or scores.strays("weight"):
        return []

    def spread(centre: float) -> float:
        """The standard deviation of weight times (reward - centre)."""
        square = scores.mean(("weighted", "weighted")) + centre**2 * scores.mean(("weight",) * 2)
        square -= 2 * centre * scores.mean(("weight", "weighted"))
        mean = scores.mean("weighted") - centre * scores.mean("weight")
        return float(np.sqrt(max(square - mean**2, 0)))

    # A margin is about a spread times the root of twice this rate. A floor adds a term of its own.
    rate, value = np.log(16 / delta) / scores.n, scores.sums["weighted"] / scores.sums["weight"]
    with_floor = 2 * spread(value) + np.sqrt(rate / 2) / least_seen
    if spread(0) + spread(1) < 2 * with_floor:
        return []
    return [
        "The bounds are wide because they allow for actions that were never logged. If by design "
        "every action had some least probability in every row, give it with --min-propensity "
        "(in Python, min_propensity=)."
    ]
