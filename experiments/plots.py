"""Plots from plain arrays. Each is a Matplotlib `Figure`, unknown to pyplot. Shares are fractions."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from ensemble.error_bound import ErrorCurve
from hierarchy.atomic import AnyPath, atomic_output

Series: TypeAlias = Mapping[str, tuple[ArrayLike, ArrayLike]]
"""Two arrays of one length for each name."""

DPI = 150
GUIDE = "0.35"
MARKERS = "osD^vP*X<>phd"


def errors_by_wrong_models(n_wrong_models: ArrayLike, wrong: ArrayLike, n_models: int) -> Figure:
    """The stacker's errors, summed up over the number of base models that err (Santos et al., figure 1)."""
    figure, (axes,) = _panels(1)
    counts = np.bincount(np.asarray(n_wrong_models, int), np.asarray(wrong, float), n_models + 1)
    steps, shares = np.arange(n_models + 1), counts / max(counts.sum(), 1)
    axes.bar(steps, shares, color="C0", alpha=0.35, label="exactly this many")
    axes.plot(steps, shares.cumsum(), "o-", label="this many or fewer")
    axes.axvspan(n_models // 2 + 0.5, n_models + 0.5, color="0.93", zorder=0, label="majority wrong")
    axes.set(xlabel="Wrong base models", ylabel="Share of the stacker's errors")
    axes.set(xlim=(-0.5, n_models + 0.5), ylim=(0, 1.04))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(_percent)
    axes.legend(loc="upper left")
    return _literal(figure)


def meta_feature_importances(importances: Mapping[str, float]) -> Figure:
    """Bars, the most important on top (Santos et al., figure 3)."""
    figure, (axes,) = _panels(1)
    names = sorted(importances, key=importances.__getitem__)
    axes.barh(range(len(names)), [importances[name] for name in names])
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Importance in the detector")
    axes.grid(False, axis="y")
    return _literal(figure)


def node_scores_by_size(sizes: ArrayLike, scores: Mapping[str, ArrayLike]) -> Figure:
    """A panel for each score, such as precision, with a dot for each node (Orair, figures 6.1 to 6.4)."""
    figure, panels = _panels(len(scores))
    counts = np.asarray(sizes, float)
    doubling = np.unique(np.floor(np.log2(np.maximum(counts, 0.5))), return_inverse=True)[1]
    n_nodes = np.bincount(doubling)
    for axes, (name, given) in zip(panels, scores.items(), strict=True):
        values = np.asarray(given, float)
        axes.scatter(counts, values, 14, alpha=0.35, linewidths=0, clip_on=False, label="node")
        means = (np.bincount(doubling, own) / n_nodes for own in (counts, values))
        axes.plot(*means, "o-", color="C1", markersize=4, label="mean of nodes of like size")
        # A node may have no training documents, which a logarithmic axis could not show.
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xlim(0.7 * counts.min(), 1.5 * max(counts.max(), 10))
        _plain_numbers(axes, "x")
        axes.set(xlabel="Training documents of the node", ylabel=name, ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(_percent)
    _legend_below(figure, panels[0])
    return _literal(figure)


def reliability_diagram(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> Figure:
    """Accuracy against mean confidence, in the bins of `calibration_error`, over bars of their sizes."""
    figure, (axes,) = _panels(1)
    stated = np.asarray(confidence, float)
    used, bin_of = np.unique(np.searchsorted(np.arange(1, bins) / bins, stated), return_inverse=True)
    counts = np.bincount(bin_of)
    axes.bar((used + 0.5) / bins, counts / len(stated), 0.9 / bins, color="0.85", label="share of answers")
    means = (np.bincount(bin_of, own) / counts for own in (stated, np.asarray(right, float)))
    axes.plot(*means, "o-", clip_on=False, label="right answers")
    axes.plot([0, 1], [0, 1], "--", color=GUIDE, linewidth=1, label="perfect calibration")
    axes.set(xlabel="Confidence", ylabel="Share", xlim=(0, 1), ylim=(0, 1))
    _percentages(axes)
    axes.legend(loc="upper left")
    return _literal(figure)


def error_points(confidence: ArrayLike, wrong: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts on confidence from strict to loose, the share answered at each, and the error among those."""
    curve = ErrorCurve.of(np.asarray(confidence, np.float32), np.asarray(wrong, bool))
    rows = np.unique(curve.answered, return_index=True)[1]
    rows = rows[curve.answered[rows] > 0]
    return curve.cuts[rows], curve.answered[rows] / curve.total, curve.wrong[rows] / curve.answered[rows]


def error_by_share_answered(
    series: Series, max_error: float | None = None, answered: float | None = None
) -> Figure:
    """Each series is (confidence, wrong). `max_error` marks a bound, and `answered` the share at its cut."""
    figure, (axes,) = _panels(1)
    for name, (confidence, wrong) in series.items():
        axes.plot(*error_points(confidence, wrong)[1:], label=name)
    if max_error is not None:
        axes.axhline(max_error, color="C3", linestyle="--", linewidth=1, label=f"bound, {100 * max_error:g}%")
    if answered is not None:
        axes.axvline(answered, color=GUIDE, linestyle=":", label=f"the model's cut, {answered:.0%}")
    axes.set(xlabel="Share answered, surest first", ylabel="Error among the answered", xlim=(0, 1))
    axes.set_ylim(bottom=0)
    _percentages(axes)
    axes.legend(loc="upper left")
    return _literal(figure)


def routing_curves(
    scores: Mapping[str, Series], times: tuple[ArrayLike, ArrayLike], routed: float | None = None
) -> Figure:
    """A panel for each score, with (share, score) for each way to route, and one of (share, milliseconds).

    `routed` marks the share at the model's own cut.
    """
    figure, panels = _panels(len(scores) + 1)
    for axes, (score, series) in zip(panels, scores.items(), strict=False):
        for name, points in series.items():
            axes.plot(*points, label=name)
        # Over less than a point, the axis would blow single documents up into a trend.
        low, high = axes.get_ylim()
        padding = max(0.01 - (high - low), 0) / 2
        axes.set(ylabel=score, ylim=(low - padding, high + padding))
        axes.yaxis.set_major_formatter(_percent)
    panels[-1].plot(*times, "o-", clip_on=False)
    panels[-1].set(ylabel="Milliseconds for each document", ylim=(0, 1.1 * np.max(np.asarray(times[1]))))
    for axes in panels:
        axes.set(xlabel="Share routed to the specialist", xlim=(-0.02, 1.02))
        axes.xaxis.set_major_formatter(_percent)
        if routed is not None:
            axes.axvline(routed, color=GUIDE, linestyle=":", label=f"the model's cut, {routed:.0%}")
    _legend_below(figure, panels[0])
    return _literal(figure)


def accuracy_by_time(results: Mapping[str, Mapping[str, tuple[float, float]]]) -> Figure:
    """A panel for each data set, with (seconds, micro hF1) for each system."""
    figure, panels = _panels(len(results))
    systems = list(dict.fromkeys(system for points in results.values() for system in points))
    handles = {}
    for axes, (title, points) in zip(panels, results.items(), strict=True):
        for system, point in points.items():
            style = systems.index(system) % len(MARKERS)
            (handles[system],) = axes.plot(*point, MARKERS[style], color=f"C{style % 10}", markersize=8)
        axes.set(title=title, xlabel="Seconds to fit and predict", ylabel="Micro hF1", xscale="log")
        axes.margins(0.12)
        _plain_numbers(axes, "x")
        axes.yaxis.set_major_formatter(_percent)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
    return _literal(figure)


def growth_curves(measures: Mapping[str, Series], size: str = "Documents") -> Figure:
    """A panel for each measure, with (sizes, values) for each system, on logarithmic axes."""
    figure, panels = _panels(len(measures))
    for axes, (measure, series) in zip(panels, measures.items(), strict=True):
        for name, points in series.items():
            axes.plot(*points, "o-", label=name)
        axes.set(xlabel=size, ylabel=measure, xscale="log", yscale="log")
        _plain_numbers(axes, "xy")
        axes.tick_params(axis="x", labelrotation=45)
    _legend_below(figure, panels[0])
    return _literal(figure)


def save_figure(figure: Figure, path: AnyPath) -> None:
    """Write it atomically, in the format that the extension names."""
    with atomic_output(path) as temporary:
        figure.savefig(temporary, dpi=DPI)


def _panels(count: int) -> tuple[Figure, Sequence[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure((5.6 if count == 1 else 3.8 * columns, 3.3 * rows + 0.4), layout="constrained")
    panels = [figure.add_subplot(rows, columns, position + 1) for position in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.9", linewidth=0.6)
        axes.set_axisbelow(True)
    return figure, panels


def _percent(value: float, _position: float) -> str:
    return f"{round(100 * value, 6):g}%"


def _percentages(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_percent)


def _plain_numbers(axes: Axes, names: str) -> None:
    """Label logarithmic axes with 20 and 1,000, not with powers."""
    for name in names:
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.8g}"))
        axis.set_minor_formatter(NullFormatter())


def _legend_below(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)


def _literal(figure: Figure) -> Figure:
    """A name such as "$5 to $10" is no formula."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure
