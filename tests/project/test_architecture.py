"""Imports point down, chapters use public names, and public functions have working examples."""

import ast
import doctest
import inspect

import numpy as np
import pandas as pd
import pytest

import crm
from support.claims import cells, chapters
from support.results import ROOT
from support.shop import shop_log

# A module may import from the entries before its own. A package's modules count as one entry.
LAYERS = """
    _validation _progress _units _gaussian _histogram
    divergences estimators mixed_logit stability bounds betting
    _inputs _log _fingerprint _display _results _comparison _guarantee
    _policies _mixed_logit_policy _bandits _example _book
    _splits _totals _scores _summary _matching _foreign _diagnostics _verdict _reporting
    _evaluate _plot _linear _certify
    _tables _policy_file __init__ _cli __main__
""".split()
MODULES = sorted((ROOT / "crm").rglob("*.py"))


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def private_attributes(tree):
    """Uses of a private attribute of anything but the object itself."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-1] != "_":
            # A named tuple's _replace is public.
            if ast.unparse(node.value) != "self" and node.attr != "_replace":
                yield ast.unparse(node)


def test_imports_point_down():
    upward = set()
    for path in MODULES:
        layer = path.relative_to(ROOT / "crm").parts[0].removesuffix(".py")
        for package, name, *_ in (n + [""] for n in imported(ast.parse(path.read_text("utf-8")))):
            assert package != "support"
            if package == "crm":
                if LAYERS.index(name if name in LAYERS else "__init__") > LAYERS.index(layer):
                    upward.add((layer, name))
    # Policy.save is a released method, and hands the policy to the one module that writes files.
    assert upward == {("_policies", "_policy_file")}


def test_no_module_reaches_into_another():
    for path in MODULES:
        tree = ast.parse(path.read_text("utf-8"))
        assert list(private_attributes(tree)) == [], path
        for *module, name in imported(tree):
            assert len(module) < 2 or name[0] != "_" or name[-1] == "_", path


@pytest.mark.parametrize("path", chapters(ROOT) + [ROOT / "book/index.ipynb"], ids=lambda p: p.stem)
def test_a_chapter_uses_public_names_only(path):
    tree = ast.parse("\n".join(source for kind, source in cells(path) if kind == "code"))
    assert [name for name in imported(tree) if any(part[0] == "_" for part in name)] == []
    assert list(private_attributes(tree)) == []


def public_functions():
    for member in (getattr(crm, name) for name in crm.__all__):
        if inspect.ismodule(member):
            yield from (getattr(member, name) for name in member.__all__)
        elif inspect.isfunction(member):
            yield member
    yield from (
        crm.Log,
        crm.FiniteBandit,
        crm.MixedLogitPolicy,
        crm.Policy.predict_proba,
        crm.Policy.sample,
    )
    yield crm.Report.to_dict


@pytest.mark.parametrize("function", [*public_functions()], ids=lambda function: function.__name__)
def test_the_example_in_a_docstring_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "shop.csv" in function.__doc__:
        pd.DataFrame(shop_log(20_000)).to_csv("shop.csv")
    # The examples assume the setup that the package page shows.
    setup = (ROOT / "book" / "package.md").read_text("utf-8").split("```python\n")[1]
    exec(setup.partition("```")[0], names := {})
    assert names["np"] is np
    example = doctest.DocTestParser().get_doctest(function.__doc__, names, "", "", 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
