"""Times are read with their zones, a batch at a time."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from pyarrow import parquet

from crm._tool import times
from crm._tool.batches import Batch, Reading
from crm._tool.sources import batches

NOON = datetime(2026, 3, 13, 12, tzinfo=UTC).timestamp()
EVERY_ORDER = ["iso", "day", "month", "year"]


def batch_of(values):
    return Batch(source="log", start=0, columns={"t": pa.array(values)}, semicolons=False)


@pytest.mark.parametrize("day", ["2026-03-13", "13.03.2026", "Mar 13, 2026"])
@pytest.mark.parametrize(
    ("clock", "after_noon"),
    [
        ("12:00:00 -0500", 18000),
        ("12:00:00-05:00", 18000),
        ("12:00 -05", 18000),
        ("12:00:00.25 +0530", 0.25 - 19800),
        ("12:00:00,5", 0.5),
        ("12:00:00 -0500 EST", 18000),
        ("1:00 PM GMT+1", 0),
        ("12:00:00 UTC", 0),
        ("12:00:00 GMT", 0),
        ("12:00:00 Z", 0),
        ("12:00:00Z", 0),
    ],
)
def test_an_offset_is_read(day, clock, after_noon):
    found = times.readings(batch_of([f"{day} {clock}", f"{day} 12:00"]), "t")
    assert {tuple(read / 1e6 - NOON) for read in found.values()} == {(after_noon, 0)}


def test_a_full_zone_name_holds_for_its_own_cell():
    found = times.readings(batch_of(["2026-03-13 21:00:00 Asia/Tokyo", "2026-03-13 12:00:00"]), "t")
    assert (found["iso"] / 1e6).tolist() == [NOON, NOON]


@pytest.mark.parametrize("day", ["2026-03-13", "13.03.2026"])
@pytest.mark.parametrize(
    ("zone", "words"),
    [("BST", "BST may stand for"), ("CST", "CST may stand for"), ("0500", "Write times like")],
)
def test_an_ambiguous_zone_is_refused(day, zone, words):
    batch = batch_of([day, f"{day} 12:00:00 {zone}"])
    with pytest.raises(ValueError, match=f"row 2 of log.*{words}"):
        times.readings(batch, "t")
    with pytest.raises(ValueError, match=f"row 2 of log.*{words}"):
        times.read_times([batch], "t")


@pytest.mark.parametrize(
    ("values", "ways", "value"),
    [
        ([7], ["number"], 7),
        (["7,5"], ["number"], 7.5),
        ([datetime(2026, 3, 13, 12)], EVERY_ORDER, NOON * 1e6),
        (pa.array([int(NOON)], pa.timestamp("s", "Asia/Tokyo")), EVERY_ORDER, NOON * 1e6),
        ([date(1970, 1, 2)], EVERY_ORDER, 86400e6),
        (["2026-03-13T13:00:00+01:00"], EVERY_ORDER, NOON * 1e6),
        (["2026/03/13 12:00"], EVERY_ORDER, NOON * 1e6),
        (["13/03/2026 12:00", "2026-03-13 12:00"], ["day"], NOON * 1e6),
        (["2026-03-13 12:00", "03/13/2026 12:00"], ["month"], NOON * 1e6),
        (["01/01/1970"], ["day", "month"], 0),
    ],
)
def test_a_batch_has_each_reading_that_fits_it(values, ways, value):
    found = times.readings(batch_of(values), "t")
    assert {way: set(read) for way, read in found.items()} == dict.fromkeys(ways, {value})


@pytest.mark.parametrize("first", [7, "7", "2026-03-13", datetime(2026, 3, 13)])
def test_an_empty_time_is_refused(first):
    with pytest.raises(ValueError, match="row 2 of log has an empty cell"):
        times.readings(batch_of([first, None]), "t")


def test_batches_that_share_no_reading_are_refused():
    with pytest.raises(ValueError, match="must hold times in one spelling"):
        times.read_times([batch_of(["13/03/2026"]), batch_of(["03/13/2026"])], "t")


def test_the_last_date_survives_sparks_old_timestamps(tmp_path):
    last = datetime(9999, 12, 31)
    table = pa.table({"t": [last]})
    parquet.write_table(
        table, tmp_path / "log", use_deprecated_int96_timestamps=True, store_schema=False
    )
    (batch,) = batches(tmp_path / "log", ["t"], Reading())
    assert batch.columns["t"].to_pylist() == [last]
