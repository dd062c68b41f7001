"""Time and peak memory of ``crm evaluate`` on Parquet logs of up to 100 million rows."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from runner import Record, run

GROUP, ACTIONS = 1_000_000, 20
# A fresh process reports on its child, so that this one's memory is not counted.
WATCH = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6))
sys.exit(status)
"""


def write_log(path: Path, rows: int) -> None:
    """Action k earns k / 20 on average, so a uniform policy earns 0.475."""
    rng, labels = np.random.default_rng(0), pa.array([f"item {k}" for k in range(ACTIONS)])
    schema = pa.schema({"action": pa.string(), "reward": pa.float64(), "propensity": pa.float64()})
    with parquet.ParquetWriter(path, schema) as writer:
        for _ in range(rows // GROUP):
            # The logger favours the odd actions, by an amount that differs in each row.
            odd_share = rng.uniform(0.5, 0.95, GROUP)
            odd = rng.random(GROUP) < odd_share
            actions = 2 * rng.integers(ACTIONS // 2, size=GROUP) + odd
            rewards = 1.0 * (rng.random(GROUP) < actions / ACTIONS)
            propensities = np.where(odd, odd_share, 1 - odd_share) / (ACTIONS // 2)
            writer.write_table(
                pa.table([labels.take(actions), rewards, propensities], schema=schema)
            )


def watched(*arguments: str | Path, check: bool = True) -> tuple[str, float, float]:
    """What Python prints with these arguments, its CPU seconds, and its peak megabytes."""
    command = [sys.executable, "-c", WATCH, sys.executable, *arguments]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=check).stdout
    printed, _, usage = output.rstrip().rpartition("\n")
    seconds, megabytes = map(float, usage.split())
    return printed, seconds, megabytes


def measure(rows: int) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder) / "log.parquet", rows)
        options = "--uniform", str(ACTIONS), "--json"
        report, seconds, megabytes = watched("-m", "crm", "evaluate", path, *options)
    ends = {end: json.loads(report)[end] for end in ("lower", "upper")}
    return {"seconds": seconds, "megabytes": megabytes} | ends


if __name__ == "__main__":
    run("big_log", measure, [{"rows": rows} for rows in (10**6, 10**7, 10**8)], workers=1)
