"""A table as people really save it gives the same answer as a clean one."""

import bz2
import gzip
import io
import lzma
import struct
import unicodedata
import zipfile

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import crm
from crm._tool.batches import Reading
from crm._tool.sources import batches
from support.shop import shop_log

CLEAN = """action,reward,propensity,new,note
café,1.125,0.5,café,"a, b"
007,-2,0.25,7,5" disk
NA,0.5,0.125,NA,
7,3,0.25,7,x
"""
FRAME = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False)
OPTIONS = {
    "target_action": "new",
    "value_range": (-2, 3),
    "action_labels": ["café", "007", "7", "NA"],
}
SEMICOLONS = FRAME.to_csv(sep=";", decimal=",", index=False)
LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compress_type=zipfile.ZIP_DEFLATED)
    return file.getvalue()


def written_by(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(sep="\t", index=False),
    "semicolons": SEMICOLONS,
    "quoted decimal commas": FRAME.to_csv(decimal=",", index=False),
    "index": FRAME.to_csv(),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": SEMICOLONS.replace("\n", "\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": 'sep=;\nAction, reward and "more\nExported;2024\n\n' + SEMICOLONS,
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "case and spaces": CLEAN.replace("action,reward", " Action,REWARD ").replace("5,", "5 , "),
    "spaces before quotes": CLEAN.replace(",7,x", ',   "7",x'),
    "trailing separators": FRAME.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "junk in an unused column": CLEAN.replace(",x", ',"\x00\x81\xff\n=1"'),
    "prose in an unused column": CLEAN.replace(",x", ',"a\nb, c, d, e, f\ng, h, i, j, k, l"'),
    "spark's escapes": CLEAN.replace(",x", r',"{\"a\":\"b\",\"c\":1}"'),
    "zip": zipped({"logs/": "", "logs/a.csv": CLEAN, "__MACOSX/logs/._a.csv": "x"}),
    "zipped parquet": zipped({"a": FRAME.to_parquet()}),
    "workbook": written_by(FRAME.to_excel),
    "zipped workbook": zipped({"a.xlsx": written_by(FRAME.to_excel)}),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstandard": b"".join(
        pa.compress(part.encode(), "zstd", True) for part in (CLEAN[:9], CLEAN[9:])
    ),
    "gzipped parquet": gzip.compress(FRAME.to_parquet()),
    "json lines": LINES,
    "mixed json": "\ufeff" + LINES.replace('"7"', "7").replace('"x"', '{"y": [1]}') + " \n",
    "gzipped json": gzip.compress(LINES.encode()),
    "parquet": FRAME.astype({"action": "category", "propensity": "float32"}).to_parquet(),
}


def saved(tmp_path, content):
    (path := tmp_path / "log [1]*").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return path


def assert_right(table):
    report = crm.evaluate_table(table, **OPTIONS)
    assert (report.n, report.ips, report.snips) == pytest.approx((4, 18.25 / 4, 18.25 / 14))


@pytest.mark.parametrize("way", SAVED)
def test_same_answer_from_a_file(tmp_path, way):
    assert_right(saved(tmp_path, SAVED[way]))


@pytest.mark.parametrize("encoding", ["cp1252", "cp850", "mac-roman"])
def test_a_named_encoding_gives_the_same_answer(tmp_path, encoding):
    (path := tmp_path / "log.csv").write_bytes(CLEAN.encode(encoding))
    report = crm.evaluate_table(path, encoding=encoding, **OPTIONS)
    assert report.to_dict() == crm.evaluate_table(FRAME, **OPTIONS).to_dict()
    with pytest.raises(ValueError, match=r"log\.csv is not UTF-8.*--encoding.*encoding=.*cp1252"):
        crm.evaluate_table(path, **OPTIONS)


@pytest.mark.parametrize("rows_above", [0, 20_000])
def test_a_polish_file_is_refused_until_its_encoding_is_named(tmp_path, rows_above):
    content = "city\n" + "Radom\n" * rows_above + "Łódź\n"
    path = saved(tmp_path, content.encode("cp1250"))
    with pytest.raises(ValueError, match=r"is not UTF-8.*--encoding.*cp1250"):
        list(batches(path, ["city"], Reading()))
    (batch,) = batches(path, ["city"], Reading(encoding="cp1250"))
    assert batch.columns["city"][-1].as_py() == "Łódź"


def test_a_bad_byte_is_shown_even_in_an_unused_column(tmp_path):
    path = saved(tmp_path, CLEAN.encode().replace(b",x", b",\x81"))
    with pytest.raises(ValueError, match=r"is not UTF-8.*0\.25,7,\\x81"):
        crm.evaluate_table(path, **OPTIONS)


@pytest.mark.parametrize(
    ("written_in", "named", "words"),
    [
        ("utf-8", "klingon", "unknown encoding 'klingon'"),
        ("utf-8", "ascii", "is not ascii text"),
        ("utf-8", "utf-16", "is not utf-16 text"),
        ("cp1252", "utf-8", "is not utf-8 text"),
        ("utf-16", "cp1252", "is not CSV.*read as cp1252"),
        ("utf-8-sig", "cp1252", "no column 'action'.*read as cp1252"),
    ],
)
def test_a_wrong_encoding_is_named(tmp_path, written_in, named, words):
    path = saved(tmp_path, CLEAN.encode(written_in))
    with pytest.raises(ValueError, match=f"{words}.*--encoding"):
        crm.evaluate_table(path, encoding=named, **OPTIONS)


def test_same_answer_from_frames():
    mixed = FRAME.assign(new=["café", 7, "NA", 7], note=[object()] * 4)
    polars = pl.from_pandas(FRAME)
    for frame in (FRAME, mixed, polars, polars.cast({"action": pl.Categorical})):
        assert_right(frame)
    assert_right(polars.with_columns(pl.Series("*", [object()] * 4)))
    assert_right(polars.lazy().filter(pl.col("propensity") > 0))
    assert_right(pa.concat_tables([pa.table(FRAME)[:1], pa.table(FRAME)[1:]]))
    with pytest.raises(ValueError, match="the frame cannot be read"):
        assert_right(polars.lazy().cast({"action": pl.Int8}))


def test_many_files_may_differ_in_format_and_order(tmp_path):
    FRAME[:1].to_csv(tmp_path / "a.csv.gz")
    FRAME[1:].iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")
    FRAME[:0].to_csv(tmp_path / "c.csv")
    assert_right(sorted(tmp_path.iterdir()))
    assert_right(tmp_path / "*.*")
    with pytest.raises(ValueError, match="more than one kind"):
        assert_right(tmp_path)


def test_a_folder_or_a_deep_pattern_is_read_in_counting_order(tmp_path):
    for row, name in enumerate(["a/b/part.2", "a/b/part.10", "a/part.1", "part.0"]):
        (path := tmp_path / f"{name}.csv").parent.mkdir(parents=True, exist_ok=True)
        FRAME[row : row + 1].to_csv(path)
    (tmp_path / "_SUCCESS").touch()
    for table in (tmp_path, tmp_path / "**" / "*.csv"):
        assert_right(table)
        with pytest.raises(ValueError, match=r"part\.2\.csv"):
            crm.evaluate_table(table, uniform=4, value_range=(0.25, 1))


def test_rows_swallowed_by_stray_quotes_are_refused(tmp_path):
    content = FRAME.assign(note=['"cheap', "b", 'big 27"', "d"]).to_csv(sep="\t", quoting=3)
    with pytest.raises(ValueError, match="lines 2 to 4 look like rows"):
        crm.evaluate_table(saved(tmp_path, content), **OPTIONS)


def test_a_lazy_frame_of_an_old_polars_gets_a_message(monkeypatch):
    monkeypatch.delattr(pl.LazyFrame, "collect_batches")
    with pytest.raises(ValueError, match=r"Upgrade Polars, or pass frame\.collect"):
        assert_right(pl.from_pandas(FRAME).lazy())


def test_a_changed_value_in_parquet_is_caught_by_its_checksum(tmp_path):
    content = FRAME.to_parquet(compression=None, write_page_checksum=True, write_statistics=False)
    assert_right(saved(tmp_path, content))
    changed = content.replace(struct.pack("<d", 1.125), struct.pack("<d", 2.125))
    with pytest.raises(ValueError, match="cannot be read.*checksum"):
        assert_right(saved(tmp_path, changed))


def test_typed_columns_mean_what_they_show():
    frame = pd.DataFrame({"action": [0.0, 1.0], "propensity": 0.5, "bin": pd.cut([1, 2], 2)})
    for unit in ("s", "ns"):
        waits = frame.assign(wait=pd.to_timedelta([2, 6], unit="s").as_unit(unit))
        result = crm.learn_table(
            waits, features="bin", cost="wait", value_range=(0, 9), action_labels=frame.action
        )
        assert (result.logged_mean, result.policy.action_labels) == (4, ("0", "1"))


def test_labels_that_look_alike_get_a_warning():
    frame = pd.DataFrame({"action": ["1", "1.0"], "propensity": 0.5, "reward": 1})
    assert "'1' and '1.0'" in str(crm.evaluate_table(frame, uniform=2).warnings)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("1.125", '"1,125"'), "thousands separator"),
        (SEMICOLONS.replace("1,125", "1.125"), "here a comma"),
        (CLEAN.replace("1.125", "#DIV/0!"), r"Fill in such cells; no row is dropped for you\."),
        (CLEAN.replace("note", "reward"), "more than one column"),
        (CLEAN + CLEAN.replace("\n", ",more\n"), "line 6 has more fields"),
        (CLEAN.replace("NA,0.5,0.125,NA,", "NA,0,0.5,0.125,NA,"), "line 4 has more fields"),
        ("action;reward;propensity;new\n7;1.250;1;7\n", "thousands separator"),
        ("7,3,0.25,7,x\n" + CLEAN, "above the header"),
        (FRAME.to_json(orient="records"), "JSON Lines"),
        (LINES + "{oops\n", "line 5"),
        (LINES * 50 + "{oops\n", "malformed at or just before line 20"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        (SAVED["bzip2"][:-9], "cannot be read"),
        (SAVED["xz"][:-9], "cannot be read"),
        (SAVED["zstandard"][:-9], "cannot be read"),
        (FRAME.to_parquet()[:-9], "cannot be read"),
        (FRAME.assign(reward=[[1]] * 4).to_parquet(), "not numbers or text"),
        (b"PK\x03\x04", "cannot be read"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), r"zip archive of 2 files \('a.csv', 'b.csv'"),
        (zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
        (zipped({"xl/workbook.xml": "<"}), r"cannot be read as an \.xlsx workbook"),
        (b"\xd0\xcf\x11\xe0", r"\.xls workbook.*Save the table as CSV"),
        (written_by(FRAME.to_stata, version=114), "Stata"),
        (written_by(FRAME.to_stata, version=118), "Stata"),
        (CLEAN + CLEAN, "line 6 repeats the header"),
        (CLEAN + "\ufeff" + CLEAN, "line 6 repeats the header"),
        ("", "empty"),
    ],
    ids=lambda value: value if len(value) < 25 and isinstance(value, str) else "",
)
def test_the_message_names_the_cause(tmp_path, content, words):
    with pytest.raises(ValueError, match=words):
        crm.evaluate_table(saved(tmp_path, content), **OPTIONS)


@pytest.mark.parametrize("way", ["clean", "json lines", "parquet", "frame"])
def test_a_column_may_be_optional_or_have_a_hint(tmp_path, way):
    table = saved(tmp_path, SAVED[way]) if way in SAVED else FRAME
    reading = Reading(optional=frozenset({"1/3", "Reward"}), hints={"arm": "Use --action."})
    (batch,) = batches(table, ["1/3", "action", "Reward"], reading)
    assert (list(batch.columns), len(batch)) == (["action", "Reward"], 4)
    with pytest.raises(ValueError, match=r"no column 'arm'.*'note'\. Use --action\.$"):
        list(batches(table, ["arm"], reading))


@pytest.mark.slow
def test_a_cluster_gives_the_same_answer():
    frame, units = pd.DataFrame(shop_log(30_000)), {"value_range": (0, 20)}
    policy = crm.learn_table(frame, features=["device", "basket"], **units).policy
    workers = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        for target in ({"uniform": 3}, {"policy": policy}):
            here = crm.evaluate_table(frame, **target, **units).to_dict()
            there = crm.evaluate_table(dd.from_pandas(frame, 11), **target, **units).to_dict()
            assert all(
                there.pop(name) == here.pop(name) for name in ("warnings", "assumptions", "read_as")
            )
            assert there == pytest.approx(here)
        work = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(work) == 2 and min(work.values()) > 0
        frame.loc[[10_004, 29_000], "propensity"] = 0
        with pytest.raises(ValueError, match=r"row 5 of partition 1 .*2 bad rows"):
            crm.evaluate_table(dd.from_pandas(frame, 3), uniform=3, **units)
