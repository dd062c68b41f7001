"""crm.evaluate against the confidence sequence of vw-estimators, on a million rows."""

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


def columns(case: str) -> tuple[np.ndarray, ...]:
    """The actions, their probabilities under the logger and under the target, and the rewards."""
    logger, target, means = map(np.array, CASES[case])
    rng = np.random.default_rng(0)
    actions = rng.choice(len(logger), ROWS, p=logger)
    return actions, logger[actions], target[actions], 1.0 * (rng.random(ROWS) < means[actions])


def measure(case: str) -> Record:
    _, target, means = map(np.array, CASES[case])
    actions, p, pi, r = columns(case)
    rows = list(zip(p.tolist(), r.tolist(), pi.tolist(), strict=True))

    def ours() -> list[float]:
        report = crm.evaluate(crm.Log(actions=actions, propensities=p, rewards=r), pi)
        return [report.lower, report.upper]

    def theirs() -> list[float]:
        interval = cs.Interval()
        for row in rows:
            interval.add_example(*row)
        return interval.get(alpha=0.05)

    record: Record = {"truth": target @ means}
    for name, function in (("crm", ours), ("vw", theirs)):
        ends, seconds = min((timed(function) for _ in range(3)), key=lambda pair: pair[1])
        record[name] = {"lower": ends[0], "width": ends[1] - ends[0], "seconds": seconds}
    return record


if __name__ == "__main__":
    run("evaluation", measure, [{"case": case} for case in CASES], workers=1)
