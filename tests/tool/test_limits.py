"""A log that is too large is refused early, and a lack of memory gets a message."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import crm
from crm._tool import learn, limits, sources, text

ROWS = np.arange(sources.BATCH_ROWS)


@pytest.mark.parametrize(
    ("actions", "options", "words", "needed"),
    [
        (80, {}, "With 80 actions, use at most 625,000 rows", 5),
        (1001, {}, "number of actions reaches 1,001", 1),
        (2, {"action_labels": range(400)}, "With 400 actions, use at most 125,000 rows", 1),
        (2, {"available": "offers"}, "With 202 actions", 2),
        (2, {"features": [f"x{j}" for j in range(100)]}, "With 100 feature columns", 4),
    ],
)
def test_a_huge_log_is_refused_in_its_first_batches(actions, options, words, needed, monkeypatch):
    ones = pa.array(np.ones(len(ROWS)))
    part = {"action": ROWS % actions, "offers": 2 + ROWS % 200, "reward": ones, "propensity": ones}
    table = pa.concat_tables([pa.table(part | {f"x{j}": ones for j in range(100)})] * 160)
    read = []

    def counted(*arguments):
        for batch in sources.batches(*arguments):
            read.append(batch)
            yield batch

    monkeypatch.setattr(learn, "batches", counted)
    with pytest.raises(ValueError, match=words):
        crm.learn_table(table, **options)
    assert len(table) > 20_000_000 and len(read) == needed


def test_a_log_at_the_limit_is_learned_from(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 40)
    table = pd.DataFrame({"action": ROWS[:21] % 2, "reward": 1, "propensity": 0.5})
    assert crm.learn_table(table[:20]).n == 20
    with pytest.raises(ValueError, match="reaches 42.*at most 20 rows"):
        crm.learn_table(table)


@pytest.mark.parametrize("error", [MemoryError, pa.ArrowMemoryError, duckdb.OutOfMemoryException])
@pytest.mark.parametrize(("module", "step"), [(text, "_csv"), (learn, "certified_policy")])
def test_a_lack_of_memory_is_named(command, monkeypatch, tmp_path, error, module, step):
    def exhausted(*arguments):
        raise error("malloc failed")

    monkeypatch.setattr(module, step, exhausted)
    (tmp_path / "log.csv").write_text("action,reward,propensity\na,1,1\n")
    assert "not enough memory" in command("learn log.csv --out policy", fails=True)
    assert not (tmp_path / "policy").exists()
