"""Folders as Spark, Hive, pandas and the versioned table formats write them."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

import crm
from crm._tool import cells
from crm._tool.batches import Reading
from crm._tool.sources import batches

TABLE = pd.DataFrame({"action": ["a", "b"] * 50, "reward": [1, 0] * 50, "propensity": 0.5})


def column(table, name, **settings):
    """A column's label in each row."""
    read = [cells.labels(batch, name) for batch in batches(table, [name], Reading(**settings))]
    return [part.names[i] for part in read for i in part.indices]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_a_spark_folder_is_read_however_it_is_named(tmp_path):
    written(tmp_path / "part-0.csv", "")
    written(tmp_path / "part-1.csv", "x\na\nb\n")
    written(tmp_path / "part-2.csv", gzip.compress(b""))
    written(tmp_path / "part-3", "")
    written(tmp_path / "_SUCCESS", '{"committer": "magic"}')
    written(tmp_path / "_committed_12", '{"added": []}')
    for table in (tmp_path, tmp_path / "*", sorted(tmp_path.iterdir())):
        assert column(table, "x") == ["a", "b"]
    with pytest.raises(ValueError, match=r"part-0\.csv is empty"):
        column(tmp_path / "part-[02].csv", "x")


@pytest.mark.parametrize(
    "content",
    ["x\n1\n2\n", '{"x":1}\n{"x":2}', pd.DataFrame({"x": [1, 2]}).to_parquet()],
    ids=["csv", "json", "parquet"],
)
def test_hive_folders_give_columns(tmp_path, content):
    for cell in ("007", "__HIVE_DEFAULT_PARTITION__", "a%2Fb%3D%C3%A9+"):
        written(tmp_path / "x=9" / f"the%20arm={cell}" / "part", content)
    assert column(tmp_path, "The arm") == ["007", "007", "", "", "a/b=é+", "a/b=é+"]
    assert column(tmp_path, "x") == ["1", "2"] * 3


def test_a_log_that_pandas_partitions_gives_the_same_answer(tmp_path):
    frame = pd.DataFrame({"action": ["007", "7", "a b"], "reward": [1, 0, 1], "propensity": 0.25})
    frame.to_parquet(tmp_path, partition_cols=["action", "propensity"])
    report = crm.evaluate_table(tmp_path, uniform=3, action_labels=frame.action)
    assert (report.n, report.ips) == pytest.approx((3, 8 / 9))


def commit(number, **actions):
    Path("table/_delta_log").mkdir(parents=True, exist_ok=True)
    lines = [json.dumps({kind: {"path": path}}) for kind, path in actions.items()]
    Path(f"table/_delta_log/{number:020}.json").write_text("\n".join(lines))


def test_superseded_files_of_a_delta_lake_table_are_never_counted(command):
    commit(0, add="old%20part.parquet")
    TABLE.to_parquet("table/old part.parquet")
    assert "Delta Lake" in command("evaluate table --uniform 2")
    commit(1, remove="old%20part.parquet", add="new.parquet")
    TABLE.to_parquet("table/new.parquet")
    for named in ("table", "table/*.parquet", "."):
        assert "its Delta Lake table" in command(f"evaluate {named} --uniform 2", fails=True)
    assert "100 rows" in command("evaluate table/new.parquet --uniform 2")


@pytest.mark.parametrize(
    ("record", "name"),
    [(".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_other_versioned_formats_are_named(command, record, name):
    for path in (Path("table", record), Path("table/data/part.parquet")):
        path.parent.mkdir(parents=True)
        TABLE.assign(x=1).to_parquet(path)
    assert name in command("evaluate table --uniform 2", fails=name == "Iceberg")
    assert name in command("evaluate table/data --uniform 2")
    assert name in command("learn table/data/*.parquet --features x --out p")
