"""Figures with sliders: what is stored, and what a browser draws from it."""

import base64
import re

import numpy as np
import pytest

import support.explore
from support.explore import Slider, explore

X = np.linspace(0, 1, 5)
SLIDERS = {"slope": Slider("σ²", [0.0, 0.5, 1.0], 0.5), "level": Slider("b", [0, 0.25], 0)}
MARKUP = "</script><b>&$"


def line(slope, level):
    return {"line": level + slope * X}


@pytest.fixture
def output(monkeypatch):
    def output(curves=line, x=X, sliders=SLIDERS, **options):
        shown = []
        monkeypatch.setattr(support.explore, "display", lambda bundle, **_: shown.append(bundle))
        explore(curves, x, sliders, **{"xlabel": "τ", "ylabel": "risk", "ylim": (0, 1)} | options)
        (bundle,) = shown
        return bundle

    return output


@pytest.fixture
def draw(browse, output, tmp_path):
    def draw(*arguments, **options):
        script = output(*arguments, **options)["application/javascript"]
        path = tmp_path / "figure.html"
        path.write_text(f'<meta charset="utf-8"><div><script>{script}</script></div>', "utf-8")
        page, faults = browse(path)
        assert faults == []
        return page

    return draw


def heights(page):
    """The first curve's points, read off the drawing as a reader would, between ticks 0 and 1."""
    low, high = (
        float(page.locator("text[text-anchor=end]").get_by_text(t, exact=True).get_attribute("y"))
        for t in ("0", "1")
    )
    path = page.locator(".explore-curves path").first.get_attribute("d")
    # A tick's text sits 4 pixels below its line.
    return [(float(y) + 4 - low) / (high - low) for y in re.findall(r" ([-\d.]+)", path)]


def test_the_keyboard_picks_the_curve_that_python_computed(draw):
    page = draw(readout=lambda slope, level: f"It ends at {slope + level}.")
    assert heights(page) == pytest.approx(0.5 * X, abs=1e-3)
    for key in ("Tab", "ArrowRight", "Tab", "End"):
        page.keyboard.press(key)
    assert heights(page) == pytest.approx(0.25 + X, abs=1e-3)
    assert page.get_by_role("status").text_content() == "It ends at 1.25."
    assert page.get_by_role("slider", name="b").get_attribute("aria-valuetext") == "0.25"


def test_a_logarithmic_axis_spaces_powers_of_ten_evenly(draw):
    page = draw(lambda **_: {"y": [1, 0, 1]}, [1e-6, 1e-3, 1], xscale="log")
    path = page.locator(".explore-curves path").get_attribute("d")
    left, middle, right = map(float, re.findall(r"[ML]([\d.]+)", path))
    assert middle == pytest.approx((left + right) / 2)
    assert float(page.get_by_text("10⁻⁶").get_attribute("x")) == left


def test_what_cannot_be_drawn_leaves_a_gap(draw):
    page = draw(
        lambda **_: {"y": [0.1, 0.2, np.nan, 0.3, np.inf, 0.4, 0.5]},
        np.arange(7),
        marks=lambda **_: {"seen": (1, 0.2), "lost": (np.nan, 0.2), "far": (1, 50)},
    )
    path = page.locator(".explore-curves path").get_attribute("d")
    assert re.findall("[ML]", path) == list("MLMML")
    assert page.locator(".explore-mark").count() == 1


def test_labels_are_text_and_curves_differ_by_dash(draw):
    page = draw(lambda **_: {MARKUP: 0.2, "b": 0.4, "c": 0.6}, xlabel=MARKUP)
    assert page.get_by_text(MARKUP).count() == 2
    curves = page.locator(".explore-curves path").all()
    assert len({curve.get_attribute("stroke-dasharray") for curve in curves}) == 3


def test_the_script_draws_in_the_element_that_jupyterlab_hands_it(draw, output):
    page = draw()
    run = "script => Function('element', script)(document.body)"
    page.evaluate(run, output()["application/javascript"])
    assert page.locator("body > .explore-figure .explore-curves path").count() == 1


def test_the_compared_text_ignores_rounding_errors_and_nothing_larger(output):
    def stored(error, **options):
        # A sixteenth lies halfway between two stored positions.
        bundle = output(lambda slope, level: {"y": slope * X / 2 + error}, **options)
        return bundle["application/javascript"]

    assert stored(0) == stored(1e-12) == stored(-1e-12) != stored(2e-3)
    assert stored(0, ylim=None) == stored(1e-12, ylim=None)


def test_the_picture_is_stored_only_where_nbval_ignores_it(output):
    bundle = output()
    assert base64.b64decode(bundle["image/png"]).startswith(b"\x89PNG")
    assert bundle["image/png"][:40] not in bundle["application/javascript"]
    # JupyterLab would prefer HTML to the picture in an untrusted notebook, without its script.
    assert "text/html" not in bundle


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sliders": SLIDERS | {"level": Slider("b", [0, 1], 0.5)}}, "not one of its values"),
        ({"curves": lambda **_: {"short": [1, 2]}}, "'short' has shape"),
        ({"curves": lambda **_: dict.fromkeys("abcdefgh", 0.5)}, "7 curves"),
        ({"yscale": "logit"}, "not 'logit'"),
        ({"yscale": "log", "ylim": (0, 1)}, "ylim must"),
        ({"ylim": (1, 0)}, "ylim must"),
    ],
)
def test_a_mistake_is_named(output, options, message):
    with pytest.raises(ValueError, match=message):
        output(**options)
