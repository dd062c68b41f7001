"""CSV and JSON Lines are read in blocks, from a file or from a pipe."""

import gzip
import json
import subprocess
import sys
import tempfile

import pandas as pd
import pytest

from crm._tool import cells, text
from crm._tool.batches import Reading
from crm._tool.sources import batches

HEADER = "action,reward,propensity,note\n"


def column(table, name, **settings):
    """A column's label in each row."""
    read = [cells.labels(batch, name) for batch in batches(table, [name], Reading(**settings))]
    return [part.names[i] for part in read for i in part.indices]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_a_late_json_key_is_read_or_the_cause_is_named(tmp_path, monkeypatch):
    path = written(tmp_path / "log", '{"c": "text"}\n' * 504 + '{"x": "a", "c": {"y": 1}}\n')
    assert column(path, "x") == [""] * 504 + ["a"]
    assert column(path, "c.y") == [""] * 504 + ["1"]
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1400)
    with pytest.raises(ValueError, match="if only as null, in the first 201 lines"):
        column(path, "x")


@pytest.mark.slow
@pytest.mark.parametrize(
    "pack", [pd.DataFrame.to_parquet, lambda f: gzip.compress(f.to_csv().encode())]
)
def test_a_dash_reads_a_pipe(pack):
    frame = pd.DataFrame({"action": ["a", "b"], "reward": [1, 0], "propensity": 0.25})
    command = [sys.executable, "-m", "crm", "evaluate", "-", "--uniform", "2", "--json"]
    assert json.loads(subprocess.check_output(command, input=pack(frame)))["ips"] == 1


def test_reading_needs_no_temporary_folder(tmp_path, monkeypatch):
    """So a full one does no harm, and a run that is killed leaves no copy of the log."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    for content in ("x\na\n", '{"x": "a"}'):
        assert column(written(tmp_path / "log", content), "x") == ["a"]


@pytest.mark.parametrize("form", ["x,note\na,{}\nb,\n", '{{"x":"a","note":"{}"}}\n{{"x":"b"}}'])
def test_a_cell_of_20_megabytes_is_read(tmp_path, form):
    assert column(written(tmp_path / "log", form.format("z" * 20_000_000)), "x") == ["a", "b"]


def test_a_quotation_mark_that_never_closes_stops_the_run_early(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(text, "_LONGEST_VALUE", 100)
    path = written(tmp_path / "log", 'x,y\na,"open\n' + "b,c\n" * 500 + 'd,shut"\n')
    with pytest.raises(ValueError, match="line 2 has a quotation mark.*16 MB"):
        column(path, "x")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (HEADER + "a,1,1,\n" * 400 + "a,1\n", "line 402 has fewer fields"),
        (HEADER + "a,1,1,\n" * 400 + "a,1,1,,\n", "line 402 has more fields"),
        ('{"action": "a"}\n' * 400 + "{oops\n", "before line 40[12]"),
        ('{"action": "a"}\n' * 400 + "3\n", "line 401: Expected OBJECT"),
    ],
    ids=["short", "long", "json", "no object"],
)
def test_the_first_batch_comes_before_a_late_fault(tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)
    read = batches(written(tmp_path / "log", content), ["action"], Reading(), 150)
    assert next(read).columns["action"].to_pylist() == ["a"] * 150
    with pytest.raises(ValueError, match=words):
        list(read)


def test_a_block_never_ends_inside_a_value(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(text, "HEAD_LINES", 1)
    rows = '5" disk,"a\n""z\nb"\n "c,\nd" ,"e" "f\ng"\n\ufeffh,  "i\n' * 3
    path = written(tmp_path / "log", "x,y\n" + rows)
    assert column(path, "x") == ['5" disk', "c,\nd", "\ufeffh"] * 3
    assert column(path, "y") == ['a\n"z\nb', "e f\ng", '"i'] * 3


@pytest.mark.parametrize(
    "rows",
    [
        'a,1,0.5,"cheap\nb,0,0.5,27"\n',
        '"a, b",1,0.5,"cheap\nb,0,0.5,x\n\nc,,0.5,27"\n',
        '"a,1,0.5,x\nb,0,0.5,x\nc",1,0.5,x\n',
        'a,b,c,"cheap\nd,e,f,27"\n',
    ],
)
def test_stray_quotes_are_refused_even_beside_a_true_long_value(tmp_path, rows):
    path = written(tmp_path / "log", HEADER + 'a,1,0.5,"one\ntwo\nthree"\n' + rows)
    with pytest.raises(ValueError, match=r"lines 5 to \d look like rows"):
        column(path, "action")


@pytest.mark.parametrize("order", [["note", "x", "y"], ["x", "note", "y"], ["x", "y", "note"]])
def test_prose_over_several_lines_is_one_value(tmp_path, order):
    notes = ["Dear all,\nred, green, blue\nBye", "a, b, c\nd, e, f, g", "1 High St,\nLeeds, UK"]
    pd.DataFrame({"note": notes, "x": [1, 2, 3], "y": 0.5})[order].to_csv(
        tmp_path / "log", index=False
    )
    assert column(tmp_path / "log", "note") == notes


@pytest.mark.parametrize("block", [1, 2**22])
def test_a_backslash_escapes_a_quote_only_in_sparks_files(tmp_path, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(text, "HEAD_LINES", 1)
    spark = 'x,y\n"say \\"hi\\"",1\n"5\\"",2\n"\\"C:\\d\\"\nor \\\\",3\n'
    assert column(written(tmp_path / "log", spark), "x") == ['say "hi"', '5"', '"C:\\d"\nor \\']
    standard = 'x,y\n"C:\\",1\n"a\\""b",2\n'
    assert column(written(tmp_path / "log", standard), "x") == ["C:\\", 'a\\"b']
