"""The reports' figures. They are made without pyplot, which would keep each one alive and may open a window."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from pandas import DataFrame

INK, ACCENT, MUTED = "#1f2933", "#2563a8", "#9aa5b1"


def loss_curve(history: DataFrame) -> Figure:
    """`history` has `step`, with `loss` and perhaps `eval_loss`."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = _plain(figure.subplots())
    for column, label, colour in (("loss", "training", ACCENT), ("eval_loss", "dev", INK)):
        if column in history:
            points = history.dropna(subset=column)
            axes.plot(points["step"], points[column], marker=".", color=colour, label=label)
    axes.set(xlabel="update", ylabel="loss")
    axes.legend(frameon=False)
    return figure


def scores_by_category(attributes: DataFrame) -> Figure:
    """A dot for each attribute's held-out F1, and a panel for each system."""
    systems, categories = attributes["system"].unique(), sorted(attributes["category"].unique())
    figure = Figure(figsize=(8, len(systems) * (0.9 + 0.45 * len(categories))), layout="constrained")
    jitter = np.random.default_rng(0)
    for axes, system in zip(figure.subplots(len(systems), squeeze=False)[:, 0], systems, strict=True):
        scores = attributes[attributes["system"] == system]
        heights = scores["category"].map(categories.index) + jitter.uniform(-0.22, 0.22, len(scores))
        _plain(axes).scatter(scores["f1"], heights, s=18, color=ACCENT, alpha=0.7, linewidths=0)
        axes.axvline(scores["f1"].median(), color=INK, linestyle=":")
        axes.set_yticks(range(len(categories)), categories, parse_math=False)
        axes.set_title(system, loc="left", fontsize=10, parse_math=False)
        axes.set(xlim=(-0.02, 1.02), ylim=(len(categories) - 0.5, -0.5), xlabel="held-out F1")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def scores_by_frequency(attributes: DataFrame) -> Figure:
    """Held-out F1 against the number of positives, over the line of chance."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = _plain(figure.subplots())
    chance = attributes.drop_duplicates("positives").sort_values("positives")
    handles = axes.plot(chance["positives"], chance["chance_f1"], color=MUTED)
    labels = ["chance"]
    for system, scores in attributes.groupby("system", sort=False):
        handles += axes.plot(scores["positives"], scores["f1"], "o", markersize=4, alpha=0.7)
        labels.append(system)
    for text in axes.legend(handles, labels, frameon=False, fontsize=9).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="objects that have the attribute", ylabel="held-out F1", ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _plain(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    return axes
