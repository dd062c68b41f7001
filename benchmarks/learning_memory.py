"""Time and peak memory of ``crm learn`` on CSV logs of several shapes, and on one far too large."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from big_log import watched
from pyarrow import csv
from runner import Record, run

SHAPES = [
    (1_000, 3, 2),
    (1_000_000, 3, 2),
    (3_000_000, 3, 2),
    (250_000, 3, 40),
    (100_000, 80, 2),
    (300_000, 80, 2),
    (20_000_000, 80, 1),
]


def write_log(path: Path, rows: int, actions: int, features: int) -> None:
    """The first feature decides whether the odd or the even actions earn more."""
    rng = np.random.default_rng(0)
    x = {f"x{j}": rng.normal(size=rows).round(4) for j in range(features)}
    taken = rng.integers(actions, size=rows)
    rewards = 1 * (rng.random(rows) < np.where((x["x0"] > 0) == (taken % 2 == 0), 0.7, 0.3))
    logged = {"action": taken, "reward": rewards, "propensity": np.full(rows, 1 / actions)}
    csv.write_csv(pa.table(x | logged), path)


def measure(rows: int, actions: int, features: int) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder) / "log.csv", rows, actions, features)
        out, names = Path(folder) / "policy.npz", [f"x{j}" for j in range(features)]
        command = "-m", "crm", "learn", path, "--out", out, "--features", *names
        # A refusal is measured too, and shows in the lack of a policy.
        _, seconds, megabytes = watched(*command, check=False)
        return {"seconds": seconds, "megabytes": megabytes, "learned": out.exists()}


if __name__ == "__main__":
    jobs = [dict(zip(("rows", "actions", "features"), each, strict=True)) for each in SHAPES]
    run("learning_memory", measure, jobs, workers=1)
