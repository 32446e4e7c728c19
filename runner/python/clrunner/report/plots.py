"""Plots, as SVG to put into a page."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from .series import Curve

MOST_IN_A_LEGEND = 10
MOST_MARKED = 40
MOST_DOTS = 500
MOST_WORDS = 20
LONGEST_LABEL = 40
LARGEST = 1e300  # beyond it, an axis's span overflows

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "clrunner",
    "text.parse_math": False,  # a "$" in a name is no formula
    "text.usetex": False,
    "font.size": 9,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "grid.alpha": 0.3,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
}


def short(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


def drawable(values: Any) -> Any:
    values = np.asarray(values, float)
    return np.where(abs(values) < LARGEST, values, np.nan)


def spans_decades(values: Any) -> bool:
    """Whether a linear axis would crowd most of them at its foot."""
    finite = values[np.isfinite(values)]
    return bool(finite.size > 2 and finite.min() > 0 and np.median(finite) < finite.max() / 50)


def use_logarithm(axis: Any, set_scale: Callable[[str], None]) -> None:
    set_scale("log")
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter("")


def plot(x_name: str, y_name: str, y_values: Any, draw: Callable[[Any], None]) -> str:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        figure = Figure((5.4, 3.1), layout="constrained")
        axes = figure.add_subplot(xlabel=short(x_name), ylabel=short(y_name))
        draw(axes)
        if spans_decades(y_values):
            use_logarithm(axes.yaxis, axes.set_yscale)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def plot_curves(x_name: str, y_name: str, curves: Sequence[Curve]) -> str:
    def draw(axes: Any) -> None:
        lines = [
            axes.plot(
                drawable(each.x), drawable(each.y), "o-" if len(each.x) <= MOST_MARKED else "-"
            )[0]
            for each in curves
        ]
        if 1 < len(curves) <= MOST_IN_A_LEGEND:
            labels = [short(each.label) for each in curves]
            axes.figure.legend(lines, labels, loc="outside right upper", frameon=False)

    return plot(x_name, y_name, drawable(np.concatenate([each.y for each in curves])), draw)


def plot_against(param: str, y_name: str, given: Sequence[Any], values: Sequence[float]) -> str:
    """A dot for each point, and a line through the mean at each value of the param."""
    words = list(dict.fromkeys(given)) if any(isinstance(each, str) for each in given) else []
    places = {word: index for index, word in enumerate(words)}
    x, y = drawable([places.get(each, each) for each in given]), drawable(values)

    def draw(axes: Any) -> None:
        distinct, group = np.unique(x, return_inverse=True)
        means = np.bincount(group, y) / np.bincount(group)
        if len(distinct) < len(x):
            some = np.linspace(0, len(x) - 1, min(len(x), MOST_DOTS)).astype(int)
            axes.plot(x[some], y[some], ".", color="C0", alpha=0.35)
        marker = "o" if words or len(distinct) <= MOST_MARKED else ""
        axes.plot(distinct, means, marker=marker, linestyle="" if words else "-", color="C0")
        if words:
            stride = -(-len(words) // MOST_WORDS)
            labels = [short(str(word)) for word in words[::stride]]
            axes.set_xticks(range(0, len(words), stride), labels, rotation=30, ha="right")
        elif spans_decades(distinct):
            use_logarithm(axes.xaxis, axes.set_xscale)

    return plot(param, y_name, y, draw)
