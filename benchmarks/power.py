"""Rows to prove a gain with 80% power, as a multiple of the normal approximation's."""

from itertools import product

import numpy as np
from power_search import Trial, worlds
from runner import Record, run

# The logs that are written out, to check the search against the public function, stay this small.
MOST_ROWS, MOST_CELLS, CHECKS = 200_000, 2_000_000, 3


def measure(world: str, call: str, floor: bool, logs: int, delta: float) -> Record:
    trial = Trial(here := worlds()[world], call, floor, delta)
    rows, normal = trial.rows_needed(logs), here.normal_rows(delta)
    checked = min(rows, MOST_ROWS, MOST_CELLS // here.n_actions)
    public, counted = np.transpose([trial.both_ways(checked, seed) for seed in range(CHECKS)])
    return {
        "rows": rows,
        "normal_rows": round(normal),
        # The verdict is one-sided at delta, and so is the normal test that it is measured against.
        "ratio": rows / normal,
        "two_sided_ratio": rows / here.normal_rows(delta / 2),
        "checked_rows": checked,
        "checked_difference": np.abs(public - counted).max() / np.ptp(here.values),
    }


if __name__ == "__main__":
    jobs = [
        {"world": world, "call": call, "floor": floor, "logs": 1000, "delta": 0.05}
        for world, call, floor in product(worlds(), ("evaluate", "learn"), (True, False))
    ]
    run("power", measure, jobs, workers=1)
