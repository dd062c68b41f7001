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

    def unit_rewards(self, values: Floats) -> Floats:
        return (self.high - values if self.costs else values - self.low) / self.span

    def value(self, unit_reward: float) -> float:
        share = 1 - unit_reward if self.costs else unit_reward
        return float(self.low * (1 - share) + self.high * share)

    def interval(self, least: float, most: float) -> tuple[float, float]:
        ends = self.value(least), self.value(most)
        return min(ends), max(ends)

    def text(self, value: float, towards: Literal["down", "up", "nearest"] = "nearest") -> str:
        """Enough digits for the range, and for a click rate. Round a guarantee to its safe side."""
        exact, last_place = Decimal(repr(float(value))), Decimal(self.span).adjusted() - 4
        last_place = max(
            last_place - 11, min(last_place, exact.adjusted() - 2), exact.adjusted() - 16
        )
        step, context = Decimal(1).scaleb(last_place), Context(rounding=_ROUNDINGS[towards])
        rounded = context.plus(exact.quantize(step, context=context)).normalize(context)
        return f"{rounded or Decimal(0):{'f' if rounded.adjusted() < 12 else 'g'}}"
