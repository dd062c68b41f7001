"""The truth about the made-up shop of ``crm example``: what any policy really earns there."""

from typing import Any

import numpy as np

from crm._tool.example import OFFERS, PROFITS, sale_probabilities, shop_log
from crm._validation import Floats

__all__ = ["OFFERS", "everyone", "shop_log", "true_profit"]


def everyone() -> dict[str, Any]:
    """Each kind of visitor once. They are all equally likely."""
    return {"device": np.repeat(["phone", "laptop"], 95), "basket": np.tile(np.arange(5, 100), 2)}


def true_profit(probabilities: Floats) -> float:
    """From a policy's probabilities of ``OFFERS`` for ``everyone()``."""
    return float((probabilities * sale_probabilities(**everyone()) @ PROFITS).mean())
