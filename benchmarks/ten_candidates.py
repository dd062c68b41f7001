"""CPU time to compare ten candidates, against that to evaluate one of them."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from runner import Record, run, timed

import crm

LABELS = [f"item {k}" for k in range(10)]
RULES = [f"rule {k}" for k in range(10)]
REPEATS = 2

Calls = tuple[Callable[[], crm.Report], Callable[[], Any]]


def made_up(rows: int) -> tuple[np.ndarray, ...]:
    """The actions of a uniform logger, their rewards, and the actions of ten rules."""
    rng = np.random.default_rng(0)
    actions = rng.integers(10, size=rows)
    return actions, 1.0 * (rng.random(rows) < actions / 10), rng.integers(10, size=(10, rows))


def on_arrays(rows: int, candidates: str, floor: float | None) -> Calls:
    actions, rewards, rules = made_up(rows)
    log = crm.Log(actions=actions, rewards=rewards, propensities=0.1, min_propensity=floor)
    chosen = range(10) if candidates == "single actions" else rules
    # Each target is its probability of the logged action. That of a stochastic one is never 0.
    spread = 0.5 if candidates == "stochastic" else 0.0
    targets = {
        name: (1 - spread) * (actions == each) + spread / 10
        for name, each in zip(RULES, chosen, strict=True)
    }
    return partial(crm.evaluate, log, targets[RULES[0]]), partial(crm.compare, log, targets)


def on_file(path: Path, rows: int, candidates: str, floor: float | None) -> Calls:
    (actions, rewards, rules), labels = made_up(rows), pa.array(LABELS)
    columns = {"action": labels.take(actions), "reward": rewards, "propensity": np.full(rows, 0.1)}
    option, names = "always", LABELS
    if candidates == "action columns":
        option, names = "target_action", RULES
        columns |= dict(zip(RULES, map(labels.take, rules), strict=True))
    (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(pa.table(columns), path)
    shared = {"table": path, "min_propensity": floor, "progress": False}
    one = partial(crm.evaluate_table, **shared, **{option: names[0]})
    return one, partial(crm.compare_table, **shared, **{option: names})


def measure(source: str, candidates: str, floor: bool, rows: int) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        setting, path = (rows, candidates, 0.1 if floor else None), Path(folder) / f"log.{source}"
        calls = on_arrays(*setting) if source == "arrays" else on_file(path, *setting)
        # Rounds alternate the two, and the least time leaves out the first round's imports.
        rounds = [[timed(call) for call in calls] for _ in range(REPEATS)]
    (report, _), (reports, _) = rounds[0]
    assert len(reports) == 10 and np.isclose(reports[min(reports)].ips, report.ips)
    one, ten = np.min([[seconds for _, seconds in each] for each in rounds], axis=0)
    return {"one_seconds": one, "ten_seconds": ten, "ratio": ten / one}


if __name__ == "__main__":
    pairs = [*product(("parquet", "csv", "arrays"), ("single actions", "action columns"))]
    jobs = [
        {"source": source, "candidates": candidates, "floor": floor, "rows": 2_000_000}
        for source, candidates in [*pairs, ("arrays", "stochastic")]
        for floor in (False, True)
    ]
    run("ten_candidates", measure, jobs, workers=1)
