"""The anytime interval against the confidence sequence of vw-estimators, as one log grows."""

from itertools import pairwise

import numpy as np
from estimators.bandits import cs
from runner import Record, run, timed

import crm

ROWS = 1_000_000
# For each case: the logger, the target and the actions' mean rewards.
CASES = {
    "mild weights": ([0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4], [0.2, 0.4, 0.6, 0.8]),
    "heavy weights": ([0.99, 0.01], [0.5, 0.5], [0.3, 0.7]),
    "rare clicks": ([0.4, 0.3, 0.2, 0.1], [0.25] * 4, [0.002, 0.004, 0.004, 0.006]),
    "same policy": ([0.5, 0.5], [0.5, 0.5], [0.4, 0.6]),
}
LENGTHS = (100, 1000, 10_000, 100_000, ROWS)


def columns(case: str) -> tuple[np.ndarray, ...]:
    """The actions, their probabilities under the logger and under the target, and the rewards."""
    logger, target, means = map(np.array, CASES[case])
    rng = np.random.default_rng(0)
    actions = rng.choice(len(logger), ROWS, p=logger)
    return actions, logger[actions], target[actions], 1.0 * (rng.random(ROWS) < means[actions])


def measure(case: str) -> Record:
    actions, p, pi, r = columns(case)
    rows, interval = list(zip(p.tolist(), r.tolist(), pi.tolist(), strict=True)), cs.Interval()
    logger, target, means = map(np.array, CASES[case])

    def ours(n: int, floor: float | None) -> list[float]:
        log = crm.Log(actions=actions[:n], propensities=p[:n], rewards=r[:n], min_propensity=floor)
        report = crm.evaluate(log, pi[:n], anytime=True)
        return [report.lower, report.upper]

    def theirs(start: int, end: int) -> list[float]:
        for row in rows[start:end]:
            interval.add_example(*row)
        return interval.get(alpha=0.05)

    def described(ends: list[float], seconds: float) -> Record:
        return {"lower": ends[0], "width": ends[1] - ends[0], "seconds": seconds}

    looks, spent = [], 0.0
    for start, n in pairwise((0, *LENGTHS)):
        # Their time is that of all the rows so far, because ours reads them all at each look.
        ends, seconds = timed(theirs, start, n)
        look: Record = {"rows": n, "vw": (vw := described(ends, spent := spent + seconds))}
        for name, floor in (("crm", None), ("crm_floor", logger.min())):
            own = described(*min((timed(ours, n, floor) for _ in range(3)), key=lambda t: t[1]))
            ratios = {
                "width_ratio": own["width"] / vw["width"],
                "time_ratio": own["seconds"] / spent,
            }
            look[name] = own | ratios
        looks.append(look)
    return {"truth": target @ means, "looks": looks}


if __name__ == "__main__":
    run("anytime", measure, [{"case": case} for case in CASES], workers=1)
