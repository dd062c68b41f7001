"""The package as someone outside the checkout gets it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LOADED = """
import sys
from importlib.metadata import packages_distributions
import numpy, scipy.linalg, scipy.sparse, scipy.special
before = set(sys.modules)
from crm import *
owners = packages_distributions()
print(*{d for name in set(sys.modules) - before for d in owners.get(name.split(".")[0], [])})
"""


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_import_loads_only_numpy_and_scipy(tmp_path):
    loaded = set(run(sys.executable, "-c", LOADED, cwd=tmp_path).split())
    assert loaded <= {"bayesian-crm", "numpy", "scipy"}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_readme_example_runs_outside_the_checkout(tmp_path, monkeypatch, route):
    source, target = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "crm", source / "crm", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-build-isolation")
    if route == "git":
        run("git", "init", cwd=source)
        run("git", "add", ".", cwd=source)
        run("git", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t", cwd=source)
        where = f"git+{source.as_uri()}"
    else:
        run(*pip, "wheel", *offline, source, cwd=tmp_path)
        (where,) = tmp_path.glob("*.whl")
    run(*pip, "install", *offline, "--target", target, where, cwd=tmp_path)
    assert (target / "crm" / "py.typed").is_file()

    monkeypatch.setenv("PYTHONPATH", str(target))
    monkeypatch.setenv("PATH", f"{target / 'bin'}:{Path(sys.executable).parent}", prepend=":")
    found = run("python", "-c", "import crm; print(crm.__file__)", cwd=tmp_path)
    assert Path(found.strip()).is_relative_to(target)
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    commands, program = (
        next(b for b in blocks if start in b) for start in ("crm ex", "import crm")
    )
    assert "it beats the logged policy by" in run("sh", "-ec", commands, cwd=tmp_path)
    assert len((tmp_path / "actions.csv").read_text().splitlines()) == 20_001
    assert "it beats the logged policy by" in run("python", "-c", program, cwd=tmp_path)


def test_the_core_does_not_import_scikit_learn():
    program = (
        "import sys, numpy, crm; "
        "crm.learn_certified(crm.Log(contexts=numpy.eye(2), actions=[0, 1], rewards=[0, 1], "
        "propensities=[0.5, 0.5])); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
