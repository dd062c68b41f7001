"""What users of a released version rely on: names, JSON fields, flags and stored files.

A signature may change only with an upgrade step in CHANGELOG.md. The stored policy files are opened
in test_policy_file.py too, where they are also damaged on purpose.
"""

import ast
import dataclasses
import hashlib
import inspect
import json
import os
import pydoc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crm

HERE = Path(__file__).parent
SIGNATURES = (HERE / "released" / "signatures.txt").read_text().splitlines()
REPORT_FIELDS = """n logged_mean ips snips lower upper gain_lower effective_sample_size delta
    warnings""".split()
CERTIFICATE_FIELDS = """lower upper gain_lower estimate terms vacuous logged_mean n method delta
    assumptions warnings""".split()
TERMS = {"rows", "confidence", "kl", "choices", "margin", "explore"}
# The last command judges a policy on its training log, and says by its status that it cannot.
README_COMMANDS = """
crm example > shop.csv
crm evaluate shop.csv --range 0 20 --uniform 3
crm learn shop.csv --range 0 20 --features device basket --out policy.npz
crm predict policy.npz shop.csv > probabilities.csv
python -m crm evaluate shop.csv --range 0 20 --policy policy.npz || test $? = 3
"""
BANDIT = crm.FiniteBandit(
    context_probabilities=[0.5, 0.5], mean_rewards=[[0.2, 0.8], [0.8, 0.2]], logger=[[0.5, 0.5]] * 2
)
LOG = BANDIT.sample(400, np.random.default_rng(0))


@pytest.mark.parametrize("line", SIGNATURES, ids=lambda line: line.partition("(")[0])
def test_a_released_call_still_binds(line):
    name, _, rest = line.partition("(")
    released = ast.parse(f"def f({rest}: ...").body[0].args
    today = inspect.signature(pydoc.locate(f"crm.{name}"))
    positional = [argument.arg for argument in released.args]
    assert list(today.parameters)[: len(positional)] == positional
    defaults = dict(zip(positional[::-1], released.defaults[::-1], strict=False))
    defaults |= zip([a.arg for a in released.kwonlyargs], released.kw_defaults, strict=True)
    keywords = dict.fromkeys(argument.arg for argument in released.kwonlyargs)
    today.bind(*positional, **keywords)
    today.bind(**{key: 0 for key in [*positional, *keywords] if not defaults.get(key)})
    for key, default in defaults.items():
        if default is not None and key in today.parameters:
            assert today.parameters[key].default == ast.literal_eval(default)
        elif default is not None:
            assert key in crm.LogOptions.__annotations__


def test_released_names_are_still_exported():
    names = {line.partition("(")[0] for line in SIGNATURES} | {"Certificate", "Report"}
    for first, _, rest in (name.partition(".") for name in names):
        assert first in crm.__all__
        if inspect.ismodule(module := getattr(crm, first)):
            assert rest in module.__all__


def test_attributes():
    result = crm.learn_certified(LOG)
    policy, softmax = result.policy, crm.learn(LOG, "ips-l2", penalty=1)
    stages = "actions weights mean predict_proba".split()
    for thing, names in [
        (LOG, "actions propensities rewards costs contexts n_actions action_labels".split()),
        (LOG, ["value_range", "unit_rewards", "__len__"]),
        (BANDIT, ["context_probabilities", "mean_rewards", "logger"]),
        (softmax, ["weights", "action_labels", "certificate"]),
        (policy, ["action_labels", "stages", "sizes", "n_actions", "explore"]),
        (policy.stages[0], stages),
        (result, CERTIFICATE_FIELDS),
        (crm.evaluate(LOG, softmax), REPORT_FIELDS),
    ]:
        assert [name for name in names if not hasattr(thing, name)] == []
    assert isinstance(result, crm.Certificate) and isinstance(policy, crm.Policy)
    assert isinstance(softmax, crm.SoftmaxPolicy) and softmax.certificate is None
    assert policy.certificate is result and TERMS <= set(result.terms)
    assert dataclasses.replace(result, n=1).policy.sizes == policy.sizes


def test_method_names():
    logger = crm.SoftmaxPolicy(np.zeros((2, 2)))
    for method in "ips-l2 ips-lpr ips-llpr wnll-l2 wnll-lpr wnll-llpr poem poem-l2".split():
        assert BANDIT.risk(crm.learn(LOG, method, logger).predict_proba(np.eye(2))) < 0.5
    for method in ("sequential", "holdout", "pac-bayes"):
        assert crm.learn_certified(LOG, method, logger).method == method


def test_every_flag_and_json_field(command):
    columns = {"x": LOG.contexts[:, 0], "a": LOG.actions, "r": 2 * LOG.rewards, "p": 0.5}
    table = pd.DataFrame(columns).assign(new=1, chance=0.5, café="é")
    table.to_csv("log.csv", encoding="cp850")
    shared = "log.csv --action a --propensity p --range 0 2 --actions 0 1 --delta 0.1 --json"
    shared += " --encoding cp850"
    features = "--features x café --categorical x --explore 0.1 --seed 3 --out p.npz"
    learned = json.loads(command(f"learn {shared} --reward r {features}"))
    assert set(CERTIFICATE_FIELDS) <= set(learned) and TERMS <= set(learned["terms"])
    for candidate in ("--target chance", "--target-action new", "--uniform 2", "--policy p.npz"):
        line = f"evaluate {shared} --cost r {candidate}"
        report = json.loads(command(line, withdrawn=candidate == "--policy p.npz"))
        assert set(REPORT_FIELDS) <= set(report) and (report["n"], report["delta"]) == (400, 0.1)
    header, *rows = command("predict p.npz log.csv --encoding cp850").splitlines()
    assert header == "0,1" and len(rows) == 400


def test_the_released_readme(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", README_COMMANDS], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    shop = tmp_path / "shop.csv"
    assert hashlib.sha256(shop.read_bytes()).hexdigest().startswith("40d1a58380e5737dd354")
    assert "it beats the logged policy by at least" in printed and "Guarantee: none" in printed
    assert len((tmp_path / "probabilities.csv").read_text().splitlines()) == 20_001
    result = crm.learn_table(shop, features=["device", "basket"], value_range=(0, 20))
    actions, _ = result.policy.sample(shop, np.random.default_rng(0))
    assert result.gain_lower > 0 and set(actions) == {"coupon", "free shipping", "none"}


@pytest.mark.parametrize("kind", ["softmax", "greedy", "gaussian", "table"])
def test_files_of_format_1_open_whole_and_save_again(kind, tmp_path):
    # These files stand for users' own. Never write them again.
    expected = json.loads((HERE.parent / "policy_files" / "v1.json").read_text())[kind]
    contexts = [[1, 0], [0, 1], [0.3, -2]]
    if kind == "table":
        devices = np.repeat(["phone", "laptop"], 5)
        contexts = pd.DataFrame({"device": devices, "basket": [5, 24, 43, 62, 81] * 2})
    stored = crm.load_policy(HERE.parent / "policy_files" / f"v1-{kind}.npz")
    stored.save(tmp_path / "again.npz")
    for policy in (stored, crm.load_policy(tmp_path / "again.npz")):
        probabilities = policy.predict_proba(contexts).ravel()
        assert probabilities == pytest.approx(expected["probabilities"], abs=1e-12)
        assert list(policy.action_labels or ()) == expected["labels"]
        found = policy.certificate and {
            name: getattr(policy.certificate, name) for name in CERTIFICATE_FIELDS
        }
        assert found == expected["certificate"]
