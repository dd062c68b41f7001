"""A comparison as JSON, as HTML, as a plot, and in a policy's file."""

import json
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import crm

# The second label is not a valid formula, so a plot that took it for one would fail.
LABELS, FEATURE = ["<b>R&amp;D</b>", r"$5 ^^ \x $10"], "<i>$a_$"
SHARED = {"propensity": "1/2", "min_propensity": "1/2", "group": "user", "baseline": LABELS[0]}
FLAGS = ["--propensity", "1/2", "--min-propensity", "1/2", "--group", "user", "--json"]
FLAGS += ["--baseline", LABELS[0]]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, action = rng.integers(2, size=(2, 800))
    columns = {FEATURE: x, "action": np.take(LABELS, action), "reward": 1 * (x == action)}
    return pd.DataFrame(columns | {"user": np.arange(800) // 2, "q": 0.5})


@pytest.fixture(scope="module")
def calls(table):
    return {
        "evaluate": lambda **more: crm.evaluate_table(table, always=LABELS[1], **SHARED, **more),
        "compare": lambda **more: crm.compare_table(table, **SHARED, **more),
        "learn": lambda **more: crm.learn_table(table, features=[FEATURE], **SHARED, **more),
    }


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert tag != "table" or "mathjax_ignore" in dict(attributes)["class"]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ["evaluate", "compare", "learn"])
def test_labels_stay_text_in_html_and_in_plots(name, calls, tmp_path):
    result = calls[name]()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        crm.plot(result, tmp_path / "gain.svg")
    page = Page(result._repr_html_())
    drawn = " ".join(
        " ".join(ElementTree.parse(tmp_path / "gain.svg").getroot().itertext()).split()
    )
    assert page.tags == {"table", "tr", "th", "td"}
    for label in LABELS + [FEATURE] * (name == "learn"):
        for text in (page.text, drawn):
            assert label in text or repr(label) in text


@pytest.mark.parametrize(("file", "start"), [("gain.PNG", b"\x89PNG"), ("gain.pdf", b"%PDF")])
def test_a_plot_has_the_format_that_its_name_says(file, start, table, command):
    table.to_csv("log.csv")
    command(f"compare log.csv --plot {file}", *FLAGS)
    assert Path(file).read_bytes().startswith(start)


def test_a_control_character_in_a_name_leaves_the_svg_readable(table, tmp_path):
    report = crm.evaluate_table(table, always=LABELS[0], propensity=0.5, group="user")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        crm.plot(replace(report, candidate="a\x1b\x00b"), tmp_path / "gain.svg")
    assert r"a\x1b\x00b" in "".join(ElementTree.parse(tmp_path / "gain.svg").getroot().itertext())


def test_plot_refuses_a_bad_file_and_anything_but_a_result(calls, tmp_path):
    report = calls["evaluate"]()
    for result, file, words in [
        (report, "gain.jpg", "a file that ends in"),
        (report, "no such folder/gain.png", "in a folder that exists"),
        (report.to_dict(), "gain.png", "result must be a Report"),
    ]:
        with pytest.raises(ValueError, match=words):
            crm.plot(result, tmp_path / file)
    assert not list(tmp_path.iterdir())


def test_a_bad_plot_file_is_refused_before_a_policy_is_written(table, command):
    table.to_csv("log.csv")
    line = "learn log.csv --features q --out policy.npz --plot gain.txt"
    assert "plot must name a file" in command(line, *FLAGS, fails=True)
    assert not Path("policy.npz").exists()


def test_the_baseline_has_a_value_but_no_verdict_against_itself(calls, tmp_path):
    reports = calls["compare"]()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        crm.plot(reports, tmp_path / "gain.svg")
    rows = {
        label: row for row in str(reports).splitlines()[1:3] for label in LABELS if label in row
    }
    assert rows[LABELS[0]].endswith(" baseline") and rows[LABELS[0]].count(" to ") == 1
    assert rows[LABELS[1]].endswith(" undecided") and rows[LABELS[1]].count(" to ") == 2
    assert (tmp_path / "gain.svg").read_text().count("undecided") == 1


def test_json_is_what_to_dict_gives(table, calls, command):
    table.to_csv("log.csv")
    model = ["--reward-model", *(f"{label}=q" for label in LABELS)]
    for name, flags, options in [
        ("evaluate", ["--always", LABELS[1], *model], {"reward_model": dict.fromkeys(LABELS, "q")}),
        ("compare", [], {}),
        ("learn", ["--features", FEATURE, "--out", "policy.npz"], {}),
    ]:
        printed = json.loads(command(f"{name} log.csv", *FLAGS, *flags))
        assert printed == calls[name](**options).to_dict()
        one = printed.get(LABELS[1], printed)
        assert (one["n"], one["groups"], one["baseline"]) == (800, 400, f"always {LABELS[0]!r}")
        assert one["verdict"] == ("better" if name == "learn" else "undecided")
        assert one["gain_lower"] < (0.5 if name == "learn" else 0) < one["gain_upper"]


def test_a_saved_certificate_keeps_its_baseline_and_groups(calls, tmp_path):
    x = np.arange(200)[:, None] // 2 % 2
    columns = {"actions": np.arange(200) % 2, "costs": np.arange(200) % 2 == x[:, 0], "contexts": x}
    log = crm.Log(**columns, propensities=0.5, groups=np.arange(200) // 4)
    on_arrays = crm.learn_certified(log, "holdout", baseline=np.full((200, 2), 0.5))
    for result, groups in ((calls["learn"](), 400), (on_arrays, 50)):
        result.policy.save(tmp_path / f"{groups}.npz")
        loaded = crm.load_policy(tmp_path / f"{groups}.npz").certificate
        assert loaded.to_dict() == result.to_dict() and repr(loaded) == repr(result)
        assert loaded.groups == groups and loaded.baseline != "the logged policy"
