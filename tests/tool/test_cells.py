"""Cells of every type give the right numbers, labels and times."""

import datetime
import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import parquet

import crm
from crm._tool import cells, times
from crm._tool.batches import Faults, Reading
from crm._tool.names import lookalikes, respellings
from crm._tool.sources import batches

TEXT, NUMBERS = pa.array(["2", "3", "2"]), pa.array([2, 3, 2])


def column(table, name, **settings):
    """A column's label in each row."""
    read = [cells.labels(batch, name) for batch in batches(table, [name], Reading(**settings))]
    return [part.names[i] for part in read for i in part.indices]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "array",
    [
        *(TEXT.cast(kind) for kind in (pa.string_view(), pa.binary_view(), pa.binary(1))),
        *(TEXT.cast(kind) for kind in (pa.large_string(), pa.large_binary(), pa.json_())),
        *(NUMBERS.cast(kind) for kind in (pa.uint8(), pa.float32(), pa.duration("s"))),
        pa.array(np.array([2, 3, 2], np.float16)),
        pa.array(map(Decimal, "232"), pa.decimal256(3, 0)),
        pc.run_end_encode(TEXT),
        TEXT.cast(pa.string_view()).dictionary_encode(),
    ],
    ids=lambda array: str(array.type)[:20],
)
def test_every_arrow_type_of_text_or_numbers_is_read(array):
    (batch,) = batches(pa.table({"x": array}), ["x"], Reading())
    assert cells.numbers(batch, {"x": ""}, Faults())["x"].tolist() == [2, 3, 2]
    assert cells.text(batch.columns["x"].filter([False, True, True]), "x").to_pylist() == ["3", "2"]


def test_views_and_uuids_in_parquet_are_features_like_any_text(tmp_path):
    ids = [uuid.UUID(int=2**127 + i) for i in (0, 1)] * 20
    log = {"action": ["a", "b"] * 20, "reward": [0, 1] * 20, "propensity": [0.5] * 40}
    plain = log | {"x": ["u", "v"] * 20, "kind": list(map(str, ids))}
    typed = {
        "x": pa.array(plain["x"], pa.string_view()),
        "kind": pa.array([i.bytes for i in ids], pa.uuid()),
    }
    parquet.write_table(pa.table(log | typed), path := tmp_path / "log")
    one, other = (crm.learn_table(t, features=["x", "kind"]) for t in (path, pd.DataFrame(plain)))
    assert one.to_dict() == other.to_dict()
    assert one.policy.encoder == other.policy.encoder


def test_labels_from_a_stored_dictionary_come_in_order_of_appearance(tmp_path):
    table = pa.table({"x": ["b", "a", " b", "c", None, "c", "a"], "n": range(7)})
    parquet.write_table(table, path := tmp_path / "log", row_group_size=3)
    read = list(batches(path, ["x", "n"], Reading(labels=frozenset("xn")), 2))
    assert all(pa.types.is_dictionary(batch.columns["x"].type) for batch in read)
    assert [cells.labels(b, "x").names for b in read] == [["b", "a"], ["b", "c"], ["", "c"], ["a"]]


@pytest.mark.parametrize("form", ["json", "parquet", "arrow", "pandas", "polars", "lazy"])
def test_a_dotted_name_reaches_a_nested_value(tmp_path, form):
    odd = 'it\'s "a/b" ~0.$*'
    rows = [
        {"c": {"device": "phone", "os": "inner", "geo": {odd: 7}}, "C.os": "outer", odd: 1},
        {"c": None, "C.os": "outer", odd: 2},
    ]
    arrow, path = pa.Table.from_pylist(rows), tmp_path / "log"
    parquet.write_table(arrow, path)
    table = {
        "json": written(tmp_path / "lines", "\n".join(map(json.dumps, rows))),
        "parquet": path,
        "arrow": arrow,
        "pandas": pd.DataFrame(rows),
        "polars": pl.DataFrame(rows),
        "lazy": pl.scan_parquet(path),
    }[form]
    assert column(table, "c.Device") == ["phone", ""]
    assert column(table, f"c.geo.{odd}") == ["7", ""]
    assert column(table, "c.os") == ["outer", "outer"]
    assert column(table, odd) == ["1", "2"]
    with pytest.raises(ValueError, match=r"no column 'c\.size'.*'c\.device'"):
        column(table, "c.size")


@pytest.mark.parametrize(
    "values",
    [
        [1.0, 2.5],
        [1e-7, 1],
        [True, False],
        pd.to_datetime(["2026-03-01", "2026-03-02"]),
        pd.to_datetime(["2026-03-01 14:30+01:00"]),
    ],
)
def test_a_frame_and_its_csv_are_known_to_spell_labels_differently(tmp_path, values):
    (frame := pd.DataFrame({"x": values})).to_csv(path := tmp_path / "log.csv")
    typed, saved = column(frame, "x"), column(path, "x")
    for seen, known in ((typed, saved), (saved, typed)):
        (warning,) = respellings("x", seen[:1], known)
        assert f"has {seen[0]!r}, but the policy knows only {known[0]!r}" in warning
    assert respellings("x", [*typed, "new"], typed) == []


def test_a_stray_mark_or_a_rare_typo_gets_a_warning():
    frame = pd.DataFrame({"action": ["coupon"] * 2000 + ["coupon."], "propensity": 1, "reward": 1})
    assert "'coupon' and 'coupon.'" in crm.evaluate_table(frame, uniform=2).warnings[-1]
    typo = {"none": 900, "coupon": 2000, "cuopon": 1}
    assert "'coupon' and 'cuopon'" in lookalikes(list(typo), typo)[0]
    apart = {"item 17": 2000, "item 117": 1, "offer a": 900, "offer b": 800, "A+": 9, "A": 9}
    assert lookalikes([*apart, "-1", "1", "007", "7", ".5", "5"], apart) == []


def test_dates_become_seconds_under_one_order():
    march = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC).timestamp()
    dotted = pa.array(["01.03.2026", "13.03.2026 00:01", None])
    assert times.what_comes_first(dotted, "day") == "day"
    np.testing.assert_array_equal(
        times.seconds(dotted, "day", "day") - march, [0, 12 * 86400 + 60, np.nan]
    )
    assert times.seconds(dotted, "day", "month")[0] == march - 57 * 86400
    assert times.seconds(pa.array([datetime.date(2026, 3, 1)]), "day", None) == [march]
    with pytest.raises(ValueError, match=r"in '01\.03\.2026' the day or the month may come first"):
        times.what_comes_first(dotted[:1], "day")
