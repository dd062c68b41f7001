"""The user's own units and sign."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

from crm._validation import Floats

_ROUNDINGS = {"down": ROUND_FLOOR, "up": ROUND_CEILING, "nearest": ROUND_HALF_EVEN}


@dataclass(frozen=True)
class Units:
    """Outcomes lie in [low, high]. Inside the package they are rewards in [0, 1]."""

    low: float
    high: float
    costs: bool

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def name(self) -> str:
        return "cost" if self.costs else "reward"

    def unit_rewards(self, outcomes: Floats) -> Floats:
        if self.costs:
            return (self.high - outcomes) / self.span
        return (outcomes - self.low) / self.span

    def value(self, unit_reward: float) -> float:
        """The outcome that a reward in [0, 1] stands for."""
        share = 1 - unit_reward if self.costs else unit_reward
        return float(self.low * (1 - share) + self.high * share)

    def interval(self, least: float, most: float) -> tuple[float, float]:
        ends = self.value(least), self.value(most)
        return min(ends), max(ends)

    def text(self, value: float, towards: Literal["down", "up", "nearest"] = "nearest") -> str:
        """Enough digits for the range, and for a click rate. Round a guarantee to its safe side."""
        exact = Decimal(repr(float(value)))
        # Places are powers of ten. Show five digits of the range and three of the value, but none
        # that is only the rounding error of either.
        range_place = Decimal(self.span).adjusted()
        value_place = exact.adjusted()
        wanted = min(range_place - 4, value_place - 2)
        last_place = max(wanted, range_place - 15, value_place - 16)

        context = Context(rounding=_ROUNDINGS[towards])
        rounded = exact.quantize(Decimal(1).scaleb(last_place), context=context).normalize(context)
        if rounded.is_zero():
            return "0"
        if rounded.adjusted() < 12:
            return f"{rounded:f}"
        return f"{rounded:g}"
