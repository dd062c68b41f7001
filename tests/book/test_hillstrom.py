import gzip
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from execute import execute

from support import hillstrom

ROOT = Path(__file__).parents[2]
CHAPTER = ROOT / "book" / "real-experiment.ipynb"
CONTENT = b"segment,spend\nfirst,0\nsecond,12.5\n"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local stand-in for the published file, and an empty cache."""
    published = tmp_path / "published.csv"
    published.write_bytes(CONTENT)
    monkeypatch.setattr(hillstrom, "_URL", published.as_uri())
    monkeypatch.setattr(hillstrom, "_SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("CRM_HILLSTROM", raising=False)
    return published


def test_downloads_once_into_the_cache(mirror, tmp_path, capsys):
    assert hillstrom.find() is None
    hillstrom.main()
    mirror.unlink()
    hillstrom.main()
    kept = tmp_path / "cache" / "crm" / "hillstrom.csv"
    assert list(kept.parent.iterdir()) == [kept] and hillstrom.read() == CONTENT
    assert capsys.readouterr().out.count(str(kept)) == 2


@pytest.mark.parametrize("name, unpack", [("mine.csv", bytes), ("mine.csv.gz", gzip.decompress)])
def test_a_named_file_is_the_only_one_tried(mirror, tmp_path, monkeypatch, name, unpack):
    hillstrom.download()
    monkeypatch.setenv("CRM_HILLSTROM", str(tmp_path / name))
    with pytest.raises(FileNotFoundError, match=f"{name}.*make data"):
        hillstrom.read()
    assert hillstrom.download() == hillstrom.find() == tmp_path / name
    assert unpack((tmp_path / name).read_bytes()) == hillstrom.read() == CONTENT


@pytest.mark.parametrize(
    "content, message",
    [
        (CONTENT.replace(b"\n", b"\r\n"), "wrong checksum"),
        (gzip.compress(CONTENT[:-1], mtime=0), "wrong checksum"),
        (gzip.compress(CONTENT, mtime=0)[:-9], "damaged"),
        (gzip.compress(CONTENT, mtime=0)[:10] + b"\xff" * 20, "damaged"),
    ],
    ids=["saved again", "gzipped and changed", "cut short", "garbled"],
)
def test_another_file_is_refused_and_left_alone(mirror, tmp_path, monkeypatch, content, message):
    (tmp_path / "mine").write_bytes(content)
    monkeypatch.setenv("CRM_HILLSTROM", str(tmp_path / "mine"))
    with pytest.raises(SystemExit, match=message):
        hillstrom.main()
    assert (tmp_path / "mine").read_bytes() == content


def test_a_folder_is_refused(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("CRM_HILLSTROM", str(tmp_path))
    with pytest.raises(SystemExit, match="is a folder"):
        hillstrom.main()


def test_a_bad_download_is_not_kept(mirror, tmp_path):
    mirror.write_bytes(b"<html>Moved</html>")
    with pytest.raises(SystemExit, match="wrong checksum"):
        hillstrom.main()
    assert not (tmp_path / "cache").exists()


def test_a_failed_download_says_how_else_to_get_the_data(mirror):
    mirror.unlink()
    with pytest.raises(SystemExit, match="could not download.*CRM_HILLSTROM"):
        hillstrom.main()


def test_without_the_data_the_stored_outputs_are_kept(mirror, tmp_path, capsys):
    copy = tmp_path / CHAPTER.name
    copy.write_bytes(CHAPTER.read_bytes())
    execute(copy)
    assert copy.read_bytes() == CHAPTER.read_bytes()
    assert hillstrom.HOW_TO_GET in capsys.readouterr().out


def test_without_the_data_the_chapter_is_skipped_even_in_ci(mirror):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", CHAPTER]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"CI": "true"}, capture_output=True, text=True
    )
    assert done.returncode == 0 and hillstrom.HOW_TO_GET in done.stdout, done.stdout


def test_the_chapter_shows_no_row():
    # Every row holds a band of past spending, such as "2) $100 - $200".
    cells = nbformat.read(CHAPTER, 4).cells
    assert ") $" not in str([cell.get("outputs") for cell in cells])
