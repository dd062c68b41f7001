"""The Coq formulas are the package's, and the chapter shows every theorem. None of it needs Coq."""

import ast
import inspect
import pydoc
import re
import shutil
import subprocess

import pytest

from support import formal
from support.claims import cells

SOURCES = formal.sources()
FORMULAS = SOURCES["Formulas.v"]
THEOREMS = re.findall(r"^Theorem (\w+)", "\n".join(SOURCES.values()), re.M)
# These appear in theorems, but the package has no function for them.
UNSHARED = ("refined_pinsker", "variance_objective")


@pytest.mark.parametrize("function", formal.COMPARISONS)
def test_the_package_computes_the_formula_that_is_proved(function):
    assert formal.matches(function, formal.formulas())


def coq_constants():
    for name in re.findall(r"^Definition (\w+)", FORMULAS, re.M):
        if name not in UNSHARED:
            text = formal.declaration(name)
            for index, digits in enumerate(re.finditer(r"\b\d+\b", text)):
                changed = f"{text[: digits.start()]}{int(digits[0]) + 1}{text[digits.end() :]}"
                yield pytest.param(FORMULAS.replace(text, changed), id=f"{name}-{index}")


@pytest.mark.parametrize("changed", list(coq_constants()))
def test_a_changed_constant_in_coq_is_noticed(changed):
    coq = formal.formulas(changed)
    assert not all(formal.matches(function, coq) for function in formal.COMPARISONS)


@pytest.mark.parametrize("name", formal.COMPARISONS)
def test_a_changed_constant_in_the_package_is_noticed(name, monkeypatch):
    """Raise the first constant in the function's arithmetic by a thousandth."""
    inner = {"crm.betting.lower_bound": "crm.betting.log_wealth"}
    function = pydoc.locate(inner.get(name, name))
    tree = ast.parse(inspect.getsource(function))
    sums = [node for node in ast.walk(tree.body[0]) if isinstance(node, ast.BinOp)]
    operands = [side for node in sums for side in (node.left, node.right)]
    constants = [node for node in operands if isinstance(node, ast.Constant)]
    min(constants, key=lambda node: (node.lineno, node.col_offset)).value *= 1.001
    exec(compile(tree, "changed", "exec"), namespace := dict(function.__globals__))
    monkeypatch.setattr(function, "__code__", namespace[function.__name__].__code__)
    assert not formal.matches(name, formal.formulas())


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("x - 2 - 1", 5),
        ("x / 2 * 4", 16),
        ("1 + 2 * x ^ 2 / 4", 33),
        ("sqrt x * x + ln 1", 8**1.5),
        ("let y := x - 1 in y * y", 49),
        ("if Req_EM_T x 8 then 1 else 2 + 3", 1),
        ("x / 0 + ln 0 + sqrt (1 - x)", 0),
        ("0 <= x <= 7", False),
        ("x = 0 /\\ x = 8 -> x = 1", True),
    ],
)
def test_a_formula_is_read_as_coq_reads_it(body, value):
    assert formal.formulas(f"Definition f (x : R) := {body}.")["f"](8.0) == pytest.approx(value)


@pytest.mark.parametrize("body", ["- x", "/ x", "x < 1", "x ^ 2 ^ 3", "(x + 1", "x \\/ x"])
def test_unknown_syntax_is_refused(body):
    with pytest.raises(SyntaxError):
        formal.formulas(f"Definition f (x : R) := {body}.")


@pytest.mark.parametrize("theorem", THEOREMS)
def test_a_theorem_has_an_instance_and_is_in_the_chapter(theorem):
    assert re.search(rf":=\s+{theorem} ", formal.declaration(f"{theorem}_instance"))
    chapter = cells(formal.FOLDER.parent / "machine-checked.ipynb")
    assert any(f"Theorem {theorem} " in output for output in shown(chapter))


def shown(chapter):
    for kind, source in chapter:
        if kind == "code":
            for call in re.findall(r"\bshow\((.*?)\)", source, re.S):
                yield from map(formal.declaration, re.findall(r'"(\w+)"', call))


def test_no_proof_relies_on_a_generated_name():
    assert re.findall(r"\b(?:H\d+|IH\w*)\b", "\n".join(SOURCES.values())) == []


BASH = shutil.which("bash")


@pytest.mark.skipif(not BASH, reason="needs bash")
def test_a_missing_coq_is_reported_in_one_line(tmp_path):
    command = [BASH, formal.FOLDER / "check.sh", tmp_path]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith("Coq is missing")
