"""tools/environment.py keeps a sound .venv and replaces a stale one."""

import shutil
import sys

import environment
import pytest


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Run the script on a folder, with no installing. Returns whether it kept the environment."""

    def run(folder, *flags):
        for name, path in {"VENV": "", "PYTHON": "bin/python", "ORIGIN": "origin"}.items():
            monkeypatch.setattr(environment, name, tmp_path / folder / path)
        monkeypatch.setattr(environment, "install", lambda requirements: None)
        monkeypatch.setattr(sys, "argv", ["environment.py", "requirements.txt", *flags])
        environment.main()
        kept = (marker := environment.VENV / "marker").exists()
        marker.touch()
        assert environment.description()
        return kept

    return run


def test_a_moved_or_broken_environment_is_replaced(prepare, tmp_path):
    assert not prepare("first") and prepare("first") and prepare("first", "--this-python")
    shutil.move(tmp_path / "first", tmp_path / "second")
    assert not prepare("second")
    environment.PYTHON.unlink()
    environment.PYTHON.symlink_to(tmp_path / "uninstalled")
    assert not prepare("second")


def test_an_old_python_gets_one_line_and_leaves_nothing(prepare, tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "OLDEST", (99, 0))
    with pytest.raises(SystemExit, match=r"\APython 3.11 or newer is needed[^\n]*\Z"):
        prepare("first")
    assert list(tmp_path.iterdir()) == []
