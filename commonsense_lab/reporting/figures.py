"""The reports' figures. They are made without pyplot, which would keep each one alive and may open a window.

Whatever a user wrote is drawn with `parse_math=False`, or a dollar sign would start a formula.
"""

import itertools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from pandas import DataFrame

from ..evaluation.ranking import LIKE_BEST, WORSE
from ..statistics import TOO_FEW, points, says_nothing

INK, ACCENT, LOSS, MUTED = "#1f2933", "#2563a8", "#c2410c", "#9aa5b1"
ARROWS_SHOWN = 24
_NARROW = 5.6  # inches. A figure that may open a report must still be legible on a phone.
_SWARM_COLUMNS = 70
_COLOURS = 10  # in matplotlib's cycle
_LABEL_WIDTH, _LONGEST_LABEL = 32, 64  # in letters


def learning_curves(history: DataFrame) -> Figure:
    """Draw a line for each `fold`. `history` has `step`, with `loss` and perhaps `eval_loss` and `eval_accuracy`."""
    figure, panels = _panels(1 + ("eval_accuracy" in history), 2.6, width=_NARROW)
    curves = (("loss", "training", ACCENT, 0), ("eval_loss", "dev", INK, 0), ("eval_accuracy", "dev", INK, 1))
    for column, label, colour, panel in (curve for curve in curves if curve[0] in history):
        for fold, own in history.dropna(subset=column).groupby("fold"):
            style: dict[str, Any] = {"marker": ".", "color": colour, "alpha": 0.7, "label": None if fold else label}
            panels[panel].plot(own["step"], own[column], **style)
    for axes, name in zip(panels, ("loss", "dev accuracy"), strict=False):
        axes.set(xlabel="update", ylabel=name)
    panels[0].legend(frameon=False)
    return figure


def reliability(bins: DataFrame, label: str) -> Figure:
    """Plot predicted against observed probability. `bins` has `split`, `predicted`, `observed` and `statements`."""
    figure, [axes] = _panels(1, 4.2)
    axes.plot([0, 1], [0, 1], color=MUTED)
    for split, own in bins.groupby("split"):
        [line] = axes.plot(own["predicted"], own["observed"], label=split)
        axes.scatter(own["predicted"], own["observed"], s=4 * own["statements"] ** 0.5, color=line.get_color())
    axes.set(xlabel=f"predicted probability of {label}", ylabel=f"share that is {label}", aspect="equal")
    axes.legend(frameon=False)
    return figure


def swarm(attributes: DataFrame) -> Figure:
    """Draw a panel for each system, with a dot for each attribute. Dots of nearly the same score are stacked."""
    common = attributes["category"].value_counts().index
    if len(common) > _COLOURS:
        kept = attributes["category"].isin(common[: _COLOURS - 1])
        attributes = attributes.assign(category=attributes["category"].where(kept, "other categories"))
    systems, categories = attributes.groupby("system", sort=False), sorted(attributes["category"].unique())
    figure, panels = _panels(len(systems), 1.7, extra=0.5)
    for axes, (system, scores) in zip(panels, systems, strict=True):
        places = scores.groupby((scores["f1"] * _SWARM_COLUMNS).round()).cumcount()
        heights = (places + 1) // 2 * np.where(places % 2, 1, -1)
        handles = [
            axes.scatter(scores["f1"][chosen], heights[chosen], s=22 if len(scores) < 400 else 9, linewidths=0)
            for chosen in (scores["category"] == category for category in categories)
        ]
        axes.axvline(scores["f1"].median(), color=INK, linestyle=":")
        reach = max(6, heights.abs().max() + 1)
        axes.set(ylim=(-reach, reach), yticks=[])
        axes.spines["left"].set_visible(False)
        _score_axis(axes, system)
    panels[-1].set_xlabel("held-out F1")
    _legend(figure, handles, categories, columns=5)
    return figure


def arrows(attributes: DataFrame, pairs: Sequence[tuple[str, str]]) -> Figure:
    """Draw a panel for each pair of systems, with arrows from the first one's scores to the second one's."""
    scores = attributes.pivot(index="attribute", columns="system", values="f1")
    phrases = attributes.drop_duplicates("attribute").set_index("attribute")["phrase"]
    count = min(ARROWS_SHOWN, len(scores))
    figure, panels = _panels(len(pairs), 0.8 + 0.17 * count)
    for axes, (start, end) in zip(panels, pairs, strict=True):
        ranked = (scores[end] - scores[start]).sort_values(kind="stable").index
        shown = ranked[np.linspace(0, len(ranked) - 1, count).round().astype(int)]
        for height, (before, after) in enumerate(zip(scores[start][shown], scores[end][shown], strict=True)):
            colour = ACCENT if after > before else LOSS if after < before else MUTED
            style = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
            axes.plot(before, height, ".", color=colour)
            if after != before:
                axes.annotate("", (after, height), (before, height), arrowprops=style)
        labels = [textwrap.shorten(phrase, 40, placeholder="…") for phrase in phrases[shown]]
        axes.set_yticks(range(count), labels, fontsize=8, parse_math=False)
        axes.set_ylim(-1, count)
        _score_axis(axes, f"{start}  →  {end}")
    panels[-1].set_xlabel("held-out F1")
    return figure


def scores_by_layer(layers: DataFrame) -> Figure:
    """Plot F1 against the layer. `layers` has `line`, `layer`, `f1`, `low` and `high`."""
    figure, [axes] = _panels(1, 3.8)
    lines, handles = layers.sort_values("layer").groupby("line"), []
    for _, own in lines:
        handles += axes.plot(own["layer"], own["f1"], marker="o", markersize=4)
        axes.fill_between(own["layer"], own["low"], own["high"], color=handles[-1].get_color(), alpha=0.12)
    axes.set(xlabel="layer", ylabel="median held-out F1")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _legend(figure, handles, list(lines.groups))
    return figure


def scores_by_frequency(attributes: DataFrame) -> Figure:
    """Plot held-out F1 against the number of positives, with a line for chance."""
    figure, [axes] = _panels(1, 4.2)
    chance = attributes.drop_duplicates("positives").sort_values("positives")
    handles, labels = axes.plot(chance["positives"], chance["chance_f1"], color=MUTED), ["chance"]
    for system, scores in attributes.groupby("system", sort=False):
        handles += axes.plot(scores["positives"], scores["f1"], "o", markersize=4, alpha=0.6, markeredgewidth=0)
        labels.append(system)
    axes.set(xlabel="objects that have the attribute", ylabel="held-out F1", ylim=(-0.02, 1.02), xscale="log")
    low, high = chance["positives"].min(), chance["positives"].max()
    ticks = sorted({low, high, *(tick for tick in (5, 10, 20, 50, 100, 200, 500) if 1.2 * low < tick < high / 1.2)})
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, handles, labels)
    return figure


def accuracy_by_fit(attributes: DataFrame, line: DataFrame) -> Figure:
    """`attributes` has `f1`, `accuracy` and `questions`. `line` has `f1`, `accuracy`, `low` and `high`."""
    figure, [axes] = _panels(1, 4.2)
    sizes = 8 * attributes["questions"] ** 0.5
    axes.scatter(attributes["f1"], attributes["accuracy"], s=sizes, color=ACCENT, alpha=0.55, linewidths=0)
    axes.plot(line["f1"], line["accuracy"], color=INK)
    axes.fill_between(line["f1"], line["low"], line["high"], color=INK, alpha=0.12, linewidth=0)
    axes.set(xlabel="fit score (held-out F1)", ylabel="dev accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _score_axis(axes, "")
    return figure


def differences(rows: DataFrame, score: str = "accuracy") -> Figure:
    """Plot each difference with its interval. `rows` has `config`, `difference`, `low` and `high`."""
    rows, written = _with_intervals(rows, "difference")
    figure, axes = _row_panel(rows["config"], written)
    axes.axvline(0, color=MUTED)
    colours = np.select([rows["low"] > 0, rows["high"] < 0], [ACCENT, LOSS], INK)
    axes.hlines(rows.index, 100 * rows["low"], 100 * rows["high"], color=colours)
    axes.scatter(100 * rows["difference"], rows.index, color=colours, zorder=3)
    axes.set_xlabel(f"points of {score}")
    return figure


def before_and_after(rows: DataFrame, models: Sequence[str]) -> Figure:
    """Draw a mark for each model on the row of each `measure`. A line joins `before` and `after`."""
    ends = [model for model in ("before", "after") if model in models]
    figure, axes = _row_panel(rows["measure"], [" → ".join(map(points, row)) for row in rows[ends].to_numpy()])
    places, others = np.arange(len(rows)), itertools.cycle("x+1")
    axes.hlines(places, rows[ends[0]], rows[ends[-1]], color=MUTED)
    styles = {"before": ("o", MUTED), "after": ("o", ACCENT), "chance": ("|", INK)}
    handles = []
    for model in models:
        marker, colour = styles.get(model) or (next(others), LOSS)
        handles.append(axes.scatter(rows[model], places, zorder=3 + (model == "after"), marker=marker, color=colour))
    _score_axis(axes, "")
    _legend(figure, handles, [model.replace("_", " ") for model in models], columns=5)
    return figure


def score_rows(rows: DataFrame, score: str = "accuracy", label: str = "") -> Figure:
    """`rows` has `name`, the `score`, `low` and `high`, and perhaps `chance`, `accuracy_norm` and `trained_on`."""
    rows, written = _with_intervals(rows, score)
    figure, axes = _row_panel(rows["name"], written)
    kinds, handles = {"yes": ("trained on", ACCENT), "no": ("never seen", LOSS), "": (label or score, ACCENT)}, {}
    if "chance" in rows:
        [handles["chance"]] = axes.plot(rows["chance"], rows.index, "|", color=INK, markersize=12)
    for kind, alike in rows.groupby(rows.get("trained_on", np.full(len(rows), "")), sort=False):
        name, colour = kinds[kind]
        axes.hlines(alike.index, alike["low"], alike["high"], color=colour)
        [handles[name]] = axes.plot(alike[score], alike.index, "o", color=colour)
    if "accuracy_norm" in rows:
        style: dict[str, Any] = {"color": LOSS, "fillstyle": "none", "markersize": 5}
        [handles["normalised by length"]] = axes.plot(rows["accuracy_norm"], rows.index, "D", **style)
    _score_axis(axes, "")
    _legend(figure, list(handles.values()), list(handles), columns=4)
    return figure


def ranked_means(rows: DataFrame, score: str) -> Figure:
    """`rows` has `model`, `mean`, `low`, `high` and `verdict`, with the best model first."""
    rows, written = _with_intervals(rows, "mean")
    (figure, axes), handles = _row_panel(rows["model"], written), {}
    for verdict, alike in rows.groupby("verdict", sort=False):
        colour, fill = MUTED if verdict == WORSE else ACCENT, "white" if verdict == LIKE_BEST else None
        axes.hlines(alike.index, alike["low"], alike["high"], color=colour)
        [handles[verdict]] = axes.plot(alike["mean"], alike.index, "o", color=colour, markerfacecolor=fill)
    axes.set_xlabel(textwrap.fill(score, _LABEL_WIDTH))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, list(handles.values()), list(handles), columns=3)
    return figure


def verdicts(rows: DataFrame) -> Figure:
    """Divide a bar for each `name` into its shares of `known`, `unsteady` and `wrong` facts."""
    colours = {"wrong": LOSS, "unsteady": "#cbd2d9", "known": ACCENT}
    counts = rows[list(colours)]
    totals = counts.sum(axis=1)
    written = [f"{wrong:,} of {total:,} wrong" for wrong, total in zip(rows["wrong"], totals, strict=True)]
    figure, axes = _row_panel(rows["name"], written)
    shares = counts.div(totals, axis=0)
    starts = shares.cumsum(axis=1) - shares
    bars = [axes.barh(range(len(rows)), shares[name], 0.7, starts[name], color=colours[name]) for name in colours]
    _score_axis(axes, "")
    _legend(figure, bars, list(colours), columns=3)
    return figure


def _with_intervals(rows: DataFrame, score: str) -> tuple[DataFrame, list[str]]:
    """Number the rows, and take out each interval that says nothing. Also return what to write beside each row."""
    rows, is_difference = rows.reset_index(drop=True), score == "difference"
    empty = [says_nothing(low, high, is_difference) for low, high in zip(rows["low"], rows["high"], strict=True)]
    rows.loc[empty, ["low", "high"]] = np.nan
    written = [points(value, signed=is_difference) for value in rows[score]]
    return rows, [f"{text}, {TOO_FEW}" if is_empty else text for text, is_empty in zip(written, empty, strict=True)]


def _row_panel(names: Iterable[str], written: Sequence[str]) -> tuple[Figure, Axes]:
    """Make a panel with a row for each name, from the top down."""
    # Long names are mostly paths, which differ at their ends.
    labels = [
        textwrap.fill(
            name if len(name) <= _LONGEST_LABEL else f"{name[:20]}…{name[21 - _LONGEST_LABEL :]}", _LABEL_WIDTH
        )
        for name in names
    ]
    lines = 1 + max(label.count("\n") for label in labels)
    figure, [axes] = _panels(1, 0.85 + (0.11 + 0.15 * lines) * len(labels), width=_NARROW)
    axes.set_yticks(range(len(labels)), labels, fontsize=9.5, linespacing=1, parse_math=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for place, text in enumerate(written):
        axes.text(1.03, place, text, transform=axes.get_yaxis_transform(), va="center", fontsize=9.5)
    return figure, axes


def _panels(count: int, height: float, extra: float = 0, width: float = 9) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, count * height + extra), layout="constrained")
    panels = list(figure.subplots(count, squeeze=False)[:, 0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _score_axis(axes: Axes, title: str) -> None:
    axes.set_title(textwrap.fill(title, 95), loc="left", fontsize=9, parse_math=False)
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str], columns: int = 2) -> None:
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)
