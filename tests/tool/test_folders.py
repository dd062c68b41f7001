"""Folders as Spark, Hive, pandas and the versioned table formats write them."""

import gzip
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


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("_delta_log/00000000000000000010.checkpoint.parquet", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark Structured Streaming"),
    ],
)
def test_every_part_of_a_versioned_table_is_refused(command, record, name):
    written(Path("table", record), "{}")
    written(Path("table/data/part.parquet"), TABLE.to_parquet())
    for named in (".", "table", "table/*", "table/data", "table/data/part.parquet"):
        assert name in command(f"evaluate {named} --uniform 2", fails=True)


def test_a_spark_job_that_has_not_committed_is_refused(tmp_path):
    written(tmp_path / "day=1/part-0.csv", "x\na\n")
    written(tmp_path / "day=1/_started_12", "")
    for table in (tmp_path, tmp_path / "*/*", tmp_path / "day=1/part-0.csv"):
        with pytest.raises(ValueError, match="has _started_12 but no _committed_12"):
            column(table, "x")
    written(tmp_path / "day=1/_committed_12", "{}")
    assert column(tmp_path, "x") == ["a"]


def test_the_attempts_of_a_spark_job_are_never_read(tmp_path):
    written(tmp_path / "part-0.csv", "x\na\nb\n")
    written(tmp_path / "_temporary/0/attempt_1/part-0.csv", "x\na\n")
    assert column(tmp_path, "x") == ["a", "b"]
    for pattern in ("*", "**/*.csv"):
        with pytest.raises(ValueError, match="_temporary.*has not finished"):
            column(tmp_path / pattern, "x")


def test_a_hive_folder_may_start_with_an_underscore(tmp_path):
    for folder in ("_day=1", "_day=2", "_logs"):
        written(tmp_path / folder / "part", "x\na\n")
    assert column(tmp_path, "_day") == ["1", "2"]


def test_identical_files_are_refused_unless_they_have_no_rows(tmp_path):
    rows = "x\n" + "a\n" * 50_000
    contents = [rows + "b\n", rows + "c\n", "x\n", "x\n", "", ""]
    for number, content in enumerate(contents):
        written(tmp_path / f"{number}.csv", content)
    assert len(column(tmp_path, "x")) == 100_002
    written(tmp_path / "copy.csv", rows + "c\n")
    with pytest.raises(ValueError, match=r"1\.csv and .*copy\.csv have the same content"):
        column(tmp_path, "x")


@pytest.mark.parametrize("target", ["link", "."])
@pytest.mark.parametrize("pattern", ["", "*", "link"])
def test_a_loop_of_links_is_named(tmp_path, target, pattern):
    written(tmp_path / "part", "x\na\n")
    (tmp_path / "link").symlink_to(target)
    with pytest.raises(ValueError, match="link.*loop"):
        column(tmp_path / pattern, "x")
