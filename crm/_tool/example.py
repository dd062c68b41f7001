"""The log of a made-up shop, which gives each visitor an offer at random. The reward is profit."""

import csv
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crm._objects.policy import draw_actions
from crm._validation import Floats

OFFERS = ("coupon", "free shipping", "none")
# A sale earns this much under each offer.
PROFITS = np.array([14, 16, 20])
_LOGGER = [0.2, 0.2, 0.6]


def sale_probabilities(device: ArrayLike, basket: ArrayLike) -> Floats:
    """Phones respond to coupons, and small baskets on laptops to free shipping."""
    phone = np.asarray(device) == "phone"
    smallness = 1 - np.asarray(basket) / 100
    with_coupon = 0.2 + 0.35 * phone
    with_free_shipping = 0.2 + 0.5 * smallness * ~phone
    with_none = 0.35 - 0.2 * smallness
    return np.column_stack([with_coupon, with_free_shipping, with_none])


def shop_log(n: int, seed: int = 0) -> dict[str, NDArray[Any]]:
    rng = np.random.default_rng(seed)
    device = rng.choice(["phone", "laptop"], n)
    basket = rng.integers(5, 100, n)
    offers, propensities = draw_actions(np.tile(_LOGGER, (n, 1)), rng)
    sold = rng.random(n) < sale_probabilities(device, basket)[np.arange(n), offers]
    return {
        "device": device,
        "basket": basket,
        "action": np.array(OFFERS)[offers],
        "propensity": propensities,
        "reward": sold * PROFITS[offers],
    }


def write_shop_log() -> None:
    columns = shop_log(20_000)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
