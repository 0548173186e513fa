"""Report a sweep: each config's score over its seeds, and a paired test against the first."""

from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from pandas import DataFrame

from ..evaluation.paired import PairedTest
from ..evaluation.sweep import accuracy_by_kind, sweep_tables
from ..statistics import Metric, p_text, percent, points, with_interval
from . import figures
from .accuracy import CHART_NOTE
from .findings import Answer, Findings, Section, Trouble, by_split

TABLES = ("comparison", "pairs", "runs")
SIGNIFICANCE = 0.05
# With fewer seeds or passages, equal configs would be called different far more often than SIGNIFICANCE allows.
FEWEST_SEEDS, FEWEST_PASSAGES = 3, 20
DIFFERENCES_NOTE = (
    "To the right of 0 is better. The line is the 95% interval: where it crosses 0, luck may be all there is."
)


def sweep_findings(
    configs: Sequence[str],
    seeds: Sequence[int],
    splits: Mapping[str, PairedTest],
    facets: Mapping[str, Mapping[str, Sequence[str]]],
    untrained: Collection[str] = (),
    checkpoints: Collection[str] = (),
) -> Findings:
    """Report every split, and summarise the last one. For each split and facet, `facets` has the kind of each item.

    The `untrained` configs were scored once, and their answers are repeated for every seed. Those that are finished
    `checkpoints` get no verdict, because one training run cannot show how much of its score is luck.
    """
    parts = {split: sweep_tables(configs, seeds, test, untrained) for split, test in splits.items()}
    tables = {name: by_split({split: part[name] for split, part in parts.items()}) for name in TABLES}
    sections = []
    for split in reversed(list(splits)):
        sections += _sections(split, parts[split], configs, splits[split], facets[split])
    split = list(splits)[-1]
    metric = splits[split].metric
    sections.append(Section("runs", "Every run", f"{_heading(metric)}, in percent.", tables["runs"]))
    enough = len(seeds) >= FEWEST_SEEDS and splits[split].drawn >= FEWEST_PASSAGES
    compared = parts[split]["comparison"].to_dict("records")
    for row in compared:
        pair = {row["config"], configs[0]}
        row["has_verdict"] = len(pair) > 1 and enough and pair.isdisjoint(checkpoints) and not pair.issubset(untrained)
    opening = f"Mean {split} {metric.title} over the seeds {', '.join(map(str, seeds))}:"
    if len(untrained) == len(configs):
        opening = f"{_heading(metric)} on {split}:"
    summary = [_answer(compared, metric, split), opening, *(_in_words(row, metric, configs[0]) for row in compared)]
    if untrained and len(configs) > 1:
        summary.append(
            f"Predictions once, without training: {', '.join(name for name in configs if name in untrained)}. "
            "Their intervals cover the choice of items, and not the luck of a training run."
        )
    if not enough and len(configs) > 1 and len(untrained) < len(configs):
        needed = f"{FEWEST_SEEDS} --seeds and {FEWEST_PASSAGES} passages or items"
        summary.append(Trouble(f"To tell a difference from noise takes {needed}."))
    rows = tables["comparison"].astype(object).where(tables["comparison"].notna(), None)
    return Findings(summary, {"comparison": rows.to_dict("records")}, sections, tables)


def _sections(
    split: str,
    tables: Mapping[str, DataFrame],
    configs: Sequence[str],
    test: PairedTest,
    facets: Mapping[str, Sequence[str]],
) -> list[Section]:
    note = (
        f"In percent, as the mean over seeds. Differences are from {configs[0]}. The 95% intervals and p come from one "
        "bootstrap, which draws passages and seeds, the same for every config. "
        f"With fewer than {FEWEST_SEEDS} seeds, they miss most of the noise between seeds."
    )
    title = f"{_heading(test.metric)} on {split}"
    sections = [Section(f"{split}_comparison", title, note, with_p_as_text(tables["comparison"]))]
    if len(configs) > 1:
        against_first = tables["pairs"][tables["pairs"]["minus"] == configs[0]]
        figure, pairs = figures.differences(against_first, test.metric.title), with_p_as_text(tables["pairs"])
        note = "Each p stands alone, and does not allow for the number of pairs."
        sections += [
            Section(f"{split}_differences", f"Against {configs[0]}, on {split}", DIFFERENCES_NOTE, figure),
            Section(f"{split}_pairs", f"Every pair, on {split}", note, pairs),
        ]
    else:
        rows = tables["comparison"].rename(columns={"config": "name"})
        chart = figures.score_rows(rows, test.metric.name, test.metric.title)
        sections.append(Section(f"{split}_chart", title, CHART_NOTE, chart))
    for facet, kinds in facets.items():
        name, note = f"{split}_by_{facet}".replace(" ", "_"), "In percent. In brackets is the number of items."
        sections.append(Section(name, f"By {facet}, on {split}", note, accuracy_by_kind(configs, test, kinds)))
    return sections


def with_p_as_text(table: DataFrame) -> DataFrame:
    """Turn the p-values into text, since the page shows every float as a percentage."""
    columns = [name for name in ("p", "p_holm") if name in table]
    return table.assign(**{name: ["" if np.isnan(p) else p_text(p) for p in table[name]] for name in columns})


def _heading(metric: Metric) -> str:
    return metric.title[0].upper() + metric.title[1:]


def _answer(rows: Sequence[Mapping[str, Any]], metric: Metric, split: str) -> Answer:
    """Name the best config, and set it against the first. If that is the first, set the runner-up against it."""
    first, best = rows[0], max(rows, key=itemgetter(metric.name))
    figure = percent(best[metric.name])
    if len(rows) == 1:
        return Answer(f"{best['config']} gets {figure} {metric.title} on {split}.", figure)
    tested = max(rows[1:], key=itemgetter(metric.name))
    rival, lead = tested if best is first else first, points(abs(tested["difference"]))
    doubt = "though these runs cannot show whether that is luck"
    if tested["has_verdict"]:
        doubt = "which is more than luck" if tested["p_holm"] < SIGNIFICANCE else "which may be luck"
    ending = f"{lead} points ahead of {rival['config']}, {doubt}"
    if np.isclose(tested["difference"], 0):
        ending = f"level with {rival['config']}"
    return Answer(f"{best['config']} is best on {split}, with {figure} {metric.title}, {ending}.", figure)


def _in_words(row: Mapping[str, Any], metric: Metric, first: str) -> str:
    line = f"{row['config']}: {with_interval(row[metric.name], [row['low'], row['high']])}"
    if np.isnan(row["difference"]):
        return line
    line += f", {points(row['difference'], signed=True)} points against {first}"
    if not row["has_verdict"]:
        return line
    is_clear = row["p_holm"] < SIGNIFICANCE
    line += f": {'beyond' if is_clear else 'within'} noise (Holm's p = {p_text(row['p_holm'])})"
    return Trouble(line) if is_clear and row["difference"] < 0 else line
