"""A report's charts, drawn with matplotlib without changing its global state.

A chart is a list of panels, its legend first. Each is legible at the width of a phone.
"""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.ticker
from matplotlib.artist import Artist
from matplotlib.container import Container
from matplotlib.figure import Figure
from PIL import Image

from painting2photo.reporting.notes import RAW_LABEL
from painting2photo.reporting.runs import Method

TRADEOFF_KEYS = ("structure", "kid", "kid_spread")
MARKERS = "osD^v"
COLOR_CYCLE_LENGTH = 10
MAX_LABEL_LENGTH = 60
LEGEND_LINE_LENGTH = 36
TRADEOFF_SIZE_INCHES = (4.6, 4.2)
LOSS_PANEL_SIZE_INCHES = (4.0, 3.0)
CHART_DPI = 110


@contextmanager
def _use_chart_style() -> Iterator[None]:
    """Set rcParams and warning filters for one chart, and restore them afterwards."""
    with (
        matplotlib.rc_context(
            {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
        ),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@_use_chart_style()
def plot_tradeoff(methods: list[Method]) -> list[Image.Image]:
    """Plot KID against the structure distance. Each of `methods` has the metrics TRADEOFF_KEYS."""
    chart = Figure(TRADEOFF_SIZE_INCHES, layout="constrained")
    axes = chart.subplots()
    raw_kid = next(run.results.raw["kid"] for run in methods[0].runs if run.has_kid)
    handles: dict[str, Artist | Container] = {
        RAW_LABEL: axes.scatter(0, raw_kid, color="black", marker="*", s=120)
    }
    for index, method in enumerate(methods):
        structure, kid, kid_std = map(method.list_scores, TRADEOFF_KEYS)
        marker = MARKERS[index // COLOR_CYCLE_LENGTH % len(MARKERS)]
        handles[method.label] = axes.errorbar(structure, kid, kid_std, fmt=marker, color=f"C{index}")
    axes.set(xlabel="structure distance", ylabel="KID x 1000 (not the standard FID network)")
    return [_render_legend(handles), _render_panel(chart)]


@_use_chart_style()
def plot_loss_curves(methods: list[Method]) -> list[Image.Image]:
    """Plot each loss term in its own panel, with a line for each run. Empty if no run logged a loss."""
    run_curves = [
        (index, run.read_loss_curves()) for index, method in enumerate(methods) for run in method.runs
    ]
    terms = sorted({term for _, curves in run_curves for term in curves})
    if not terms:
        return []
    panels = []
    handles: dict[str, Artist | Container] = {}
    for term in terms:
        chart = Figure(LOSS_PANEL_SIZE_INCHES, layout="constrained")
        axes = chart.add_subplot(title=term, xlabel="step")
        term_curves = [(index, curves[term]) for index, curves in run_curves if term in curves]
        for index, curve in term_curves:
            (line,) = axes.plot(list(curve), list(curve.values()), ".-", markersize=4, color=f"C{index}")
            handles[methods[index].label] = line
        if all(value > 0 for _, curve in term_curves for value in curve.values()):
            axes.set_yscale("log")  # The methods' weights differ by orders of magnitude.
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(matplotlib.ticker.LogFormatter(minor_thresholds=(1.2, 0.4)))
        panels.append(_render_panel(chart))
    return [_render_legend(handles), *panels]


def _render_legend(handles: dict[str, Artist | Container]) -> Image.Image:
    labels = [textwrap.fill(label[:MAX_LABEL_LENGTH], LEGEND_LINE_LENGTH) for label in handles]
    chart = Figure()
    chart.legend(list(handles.values()), labels, frameon=False)  # type: ignore[arg-type]
    return _render_panel(chart, bbox_inches="tight")


def _render_panel(chart: Figure, bbox_inches: str | None = None) -> Image.Image:
    buffer = io.BytesIO()
    chart.savefig(buffer, format="png", dpi=CHART_DPI, bbox_inches=bbox_inches)
    return Image.open(buffer).convert("RGB")
