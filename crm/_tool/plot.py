"""Draw the intervals for the gain and, for a learned policy, what it does."""

import importlib.util
import io
import textwrap
import warnings
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from crm._objects.results import Comparison, Guarantee, Report, Result, is_baseline

PlotFile: TypeAlias = str | PathLike[str] | None

_FORMATS = (".png", ".svg", ".pdf")
# These colours stay distinct under the common kinds of colour blindness.
_COLOURS = {"better": "#0072B2", "worse": "#D55E00", "undecided": "#767676"}
_MOST_BARS = 8


def check_plot(file: PlotFile) -> None:
    """Refuse before the work, and not after it."""
    if file is None:
        return
    if not isinstance(file, str | PathLike) or Path(file).suffix.lower() not in _FORMATS:
        raise ValueError(f"plot must name a file that ends in {', '.join(_FORMATS)}; got {file}")
    if not Path(file).parent.is_dir() or Path(file).is_dir():
        raise ValueError(f"plot must name a file in a folder that exists; got {file}")
    if importlib.util.find_spec("matplotlib") is None:
        raise ImportError(
            'plot needs matplotlib. Install it with: pip install "bayesian-crm[tables]"'
        )


def save_plot(result: Report | Guarantee | Comparison, file: PlotFile) -> None:
    if file is None:
        return
    import matplotlib
    from matplotlib.figure import Figure

    gains, bars, image = _gains(result), {}, io.BytesIO()
    if isinstance(result, Guarantee):
        bars = {
            "Share of its decisions": result.action_shares,
            "Share that changes if a feature is shuffled": result.feature_importances,
        }
        bars = {title: shares for title, shares in bars.items() if shares}
    heights = [
        1.4 + 0.55 * len(gains),
        *(0.5 + 0.3 * min(len(b), _MOST_BARS) for b in bars.values()),
    ]
    # A label is text, even if it holds dollar signs, and a letter that the font lacks is no fault.
    style: Any = {"text.parse_math": False, "font.size": 11, "axes.titlesize": 11}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((5.2, sum(heights)), layout="constrained")
        panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)
        first, *others = (panel.subplots() for panel in panels[:, 0])
        _draw_gains(
            first, gains, next(iter(result.values())) if isinstance(result, dict) else result
        )
        for axes, (title, shares) in zip(others, bars.items(), strict=True):
            _draw_shares(axes, title, shares)
        figure.savefig(image, format=Path(file).suffix[1:].lower(), dpi=150)
    Path(file).write_bytes(image.getvalue())


def _gains(result: Report | Guarantee | Comparison) -> list[tuple[str, Result]]:
    if isinstance(result, Comparison):
        return [pair for pair in result.items() if len(result) == 1 or not is_baseline(pair[1])]
    if isinstance(result, Report):
        return [(result.candidate or "the candidate", result)]
    gains: list[tuple[str, Result]] = [(f"against {result.baseline}", result)]
    if (least := result.gain_over_constant_lower) is not None:
        one_sided = replace(result, gain_lower=least, gain_upper=None, gain_estimate=None)
        gains.append(("against the best single action", one_sided))
    return gains


def _draw_gains(axes: Any, gains: list[tuple[str, Result]], first: Result) -> None:
    card = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for height, (name, result) in enumerate(gains):
        text = f"{_short(name, 44)}: {'no guarantee' if result.withdrawn else result.verdict}"
        axes.text(0.01, height - 0.25, text, transform=axes.get_yaxis_transform(), bbox=card)
        if result.withdrawn:
            continue
        colour, lower, upper = _COLOURS[result.verdict], result.gain_lower, result.gain_upper
        if upper is None:
            axes.plot(upper := max(first.gain_upper or 0, lower), height, ">", color=colour, ms=9)
        axes.plot(
            [lower, upper],
            [height] * 2,
            "|-",
            color=colour,
            lw=2.5,
            ms=9,
            mew=2,
            markevery=1 + (result.gain_upper is None),
        )
        if result.gain_estimate is not None:
            axes.plot(result.gain_estimate, height, "o", color=colour)
    axes.axvline(0, color="black", ls="--", lw=1, zorder=0)
    title = "Fall in mean cost" if first.units.costs else "Gain in mean reward"
    learned = isinstance(first, Guarantee)
    title += " of the learned policy" if learned else f" against {_short(first.baseline, 44)}"
    together = isinstance(first, Report) and first.n_candidates
    note = f"{'The ends hold' if together else 'Each end holds'} {first.confidence}. "
    note += "A dot is an estimate."
    axes.set(ylim=(len(gains) - 0.6, -0.7), yticks=[], xlabel=textwrap.fill(note, 56))
    axes.set_title(textwrap.fill(title, 50), weight="bold")
    axes.locator_params(axis="x", nbins=5)
    axes.spines[["top", "right", "left"]].set_visible(False)


def _draw_shares(axes: Any, title: str, shares: Mapping[str, float]) -> None:
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_BARS][::-1]
    drawn = axes.barh(range(len(names)), [shares[name] for name in names], color="#56B4E9")
    axes.bar_label(drawn, fmt="{:.0%}", padding=3)
    axes.set(xlim=(0, 1.15), xticks=[], yticks=range(len(names)), yticklabels=map(_short, names))
    axes.figure.suptitle(title, weight="bold", size=11)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _short(name: str, most: int = 24) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= most else text[: most - 1] + "…"
