"""Any table, in any form that is read, gives the answer of its arrays. Damage gives a refusal."""

import bz2
import csv
import gzip
import io
import json
import tempfile
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import crm
from crm._tool import cells, text
from crm._tool.batches import Faults, Reading
from crm._tool.sources import batches

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=40)
# The x at each end keeps a label clear of the spaces that reading removes.
LABELS = st.sampled_from(["007", "7", "NA", "1.0", "null"]) | st.text(
    "aé日 ,;\t|\"'\\%=/{", max_size=5
).map(lambda inside: f"x{inside}x")
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "action": LABELS,
            "reward": st.floats(-5, 5),
            "propensity": st.floats(0.01, 1),
            "new": st.floats(0, 1),
            "note": st.text('a ,;\t"\n', max_size=6),
        }
    ),
    min_size=1,
    max_size=8,
    # Equal rows could make two files identical, which is refused.
    unique_by=lambda row: (row["reward"], row["propensity"]),
)
PACKERS = st.sampled_from(
    [bytes, gzip.compress, bz2.compress, lambda b: pa.compress(b, "zstd", True)]
)


@st.composite
def contents(draw, rows):
    names, form = draw(st.permutations(list(rows[0]))), draw(st.sampled_from(",;\t|jp"))
    if form == "p":
        table, file = pa.Table.from_pylist(rows).select(names), io.BytesIO()
        parquet.write_table(table, file, row_group_size=draw(st.integers(1, 8)))
        return file.getvalue()
    end, lines = draw(st.sampled_from(["\n", "\r\n"])), io.StringIO()
    if form == "j":
        escape = draw(st.booleans())
        lines.writelines(json.dumps(row, ensure_ascii=escape) + end for row in rows)
    else:
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]))
        writer = csv.DictWriter(lines, names, delimiter=form, lineterminator=end, quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    return draw(PACKERS)(lines.getvalue().encode(encoding))


def stored(draw, rows, folder):
    form = draw(st.sampled_from(["file", "file", "parts", "hive", "frame"]))
    if form == "frame":
        return draw(
            st.sampled_from([pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.Table.from_pylist])
        )(rows)
    size = {"file": len(rows), "parts": 3, "hive": 1}[form]
    for start in range(0, len(rows), size):
        part, path = [dict(row) for row in rows[start : start + size]], folder / str(start)
        if form == "hive":
            path = path / f"action={quote(part[0].pop('action'), safe='')}" / "part"
            path.parent.mkdir(parents=True)
        path.write_bytes(draw(contents(part)))
    return folder


@SEEDED
@given(ROWS, st.data(), st.sampled_from([1, 2**22]), st.integers(1, 9))
def test_any_form_gives_the_answer_of_the_arrays(rows, data, block, size):
    arrays = {name: [row[name] for row in rows] for name in rows[0]}
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(text, "BLOCK_CHARACTERS", block),
        patch.object(text, "HEAD_LINES", 1 if block == 1 else 100),
    ):
        table = stored(data.draw, rows, Path(folder))
        read = list(
            batches(table, ["action", "reward"], Reading(labels=frozenset({"action"})), size)
        )
        report = crm.evaluate_table(table, target="new", value_range=(-5, 5))
    labels = [cells.labels(batch, "action") for batch in read]
    assert [part.names[i] for part in labels for i in part.indices] == arrays["action"]
    rewards = [cells.numbers(batch, {"reward": ""}, Faults())["reward"] for batch in read]
    weights = np.divide(arrays["new"], arrays["propensity"])
    assert report.n == len(rows)
    assert report.ips == pytest.approx(np.mean(weights * arrays["reward"]), abs=1e-9)
    np.testing.assert_array_equal(np.concatenate(rewards), arrays["reward"])


@SEEDED
@given(ROWS, st.data(), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_by_name(rows, data, junk):
    content = data.draw(contents(rows))
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.sampled_from([start, start + 1, len(content)]))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "damaged").write_bytes(content[:start] + junk + content[end:])
        try:
            report = crm.evaluate_table(path, target="new", value_range=(-5, 5))
        except ValueError as error:
            assert str(path) in str(error) or str(error) == "the log has no rows"
        else:
            assert 1 <= report.n <= len(rows) and np.isfinite(report.ips)
