"""A pass over a table may read columns that were not named, and keep rows that are empty."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from crm._tool import cells, text
from crm._tool.batches import Reading
from crm._tool.sources import batches

ROWS = [
    {"x_id": "a", "user_id": 7, "list_id": [1], "struct_id": {"y": 1}, "c": {"visit_id": "v"}},
    {"x_id": "b", "user_id": 8, "list_id": [2], "struct_id": {"y": 2}, "c": {"visit_id": "w"}},
]


def read(table, wanted, **settings):
    """Each column's label in each row."""
    found = {}
    for batch in batches(table, wanted, Reading(**settings)):
        for name in batch.columns:
            labels = cells.labels(batch, name)
            found.setdefault(name, []).extend(labels.names[i] for i in labels.indices)
    return found


def is_id(name):
    return name.lower().endswith("_id")


@pytest.mark.parametrize("form", ["json", "parquet", "arrow", "pandas", "polars", "lazy"])
def test_other_columns_are_read_unless_they_are_lists_or_structs(tmp_path, form):
    arrow = pa.Table.from_pylist(ROWS)
    parquet.write_table(arrow, tmp_path / "parquet")
    (tmp_path / "json").write_text("\n".join(map(json.dumps, ROWS)))
    frames = {
        "arrow": arrow,
        "pandas": pd.DataFrame(ROWS),
        "polars": pl.DataFrame(ROWS).with_columns(pl.Series("object_id", [object()] * 2)),
        "lazy": pl.LazyFrame(ROWS),
    }
    found = read(frames.get(form, tmp_path / form), ["X_ID"], also_wanted=is_id)
    assert found == {"X_ID": ["a", "b"], "user_id": ["7", "8"], "c.visit_id": ["v", "w"]}


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "arrow", "pandas"])
def test_of_other_columns_with_one_name_the_first_is_read(tmp_path, form):
    names = ["x", "user_id", "user_id", "USER_ID"]
    arrow = pa.table([["a"], ["b"], ["c"], ["d"]], names=names)
    parquet.write_table(arrow, tmp_path / "parquet")
    (tmp_path / "csv").write_text(",".join(names) + "\na,b,c,d\n")
    (tmp_path / "json").write_text('{"x": "a", "user_id": "b", "user_id": "c", "USER_ID": "d"}')
    frames = {"arrow": arrow, "pandas": pd.DataFrame([list("abcd")], columns=names)}
    found = read(frames.get(form, tmp_path / form), ["x"], also_wanted=is_id)
    assert found == {"x": ["a"], "user_id": ["b"]}


def test_another_column_of_bytes_that_are_no_text_is_left_out():
    table = pa.table({"x": ["a"], "raw_id": [b"\xff"], "text_id": [b"b"]})
    assert read(table, ["x"], also_wanted=is_id) == {"x": ["a"], "text_id": ["b"]}


@pytest.mark.parametrize("block", [1, 2**22])
@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ('x,y\n,\na,1\n\n  \n"",""\n,,,\nb,2\n , \n\n\n', ["", "a", "", "", "b", ""]),
        ("x\ty\na\t1\n\t\nb\t2\n\t\n", ["a", "", "b", ""]),
        ("x\n\na\n\n \n\nb\n\n \n\n", ["", "a", "", "", "", "b"]),
        ('x\r\na\r\n""\r\nb\r\n""\r\n\r\n', ["a", "", "b", ""]),
    ],
)
def test_rows_of_empty_cells_are_kept_on_request(tmp_path, monkeypatch, content, kept, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(text, "HEAD_LINES", 1)
    (tmp_path / "log").write_bytes(content.encode())
    assert read(tmp_path / "log", ["x"], keeps_empty_rows=True) == {"x": kept}
    assert read(tmp_path / "log", ["x"]) == {"x": ["a", "b"]}


def test_an_empty_json_object_is_a_row(tmp_path):
    (tmp_path / "log").write_text('{}\n{"x": "a"}\n\n{}\n\n')
    assert read(tmp_path / "log", ["x"], keeps_empty_rows=True) == {"x": ["", "a", ""]}
