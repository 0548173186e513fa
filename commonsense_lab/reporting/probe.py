"""Lay out the probe's report: Da and Kasai's Tables 1 to 3 and Figures 1 and 2, on held-out scores, and more."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pandas import DataFrame

from ..evaluation.probe.analysis import SCORES, deficient, medians_by_category, weakest_first
from ..evaluation.probe.systems import System
from ..knowledge.attributes import count_left_out
from ..statistics import FEWEST_SCORES, percent, points, says_nothing, with_interval
from . import figures
from .accuracy import CHART_NOTE
from .findings import Answer, Part, Section, Trouble, unless_empty

_EXAMPLES = 6  # the number of attributes that are named as weak, or as well fit, in each category
_NAMED = 3  # in the summary
_ARROW_PANELS = 3
_NAMES_SHOWN = 2000


def summary(results: Mapping[str, Any], systems: Sequence[System], attributes: DataFrame) -> list[str]:
    lines = [
        _answer(results, systems),
        f"Probed {results['attributes']:,} attributes of {results['objects']:,} objects. "
        f"Chance is a median held-out F1 of {percent(results['median_chance_f1'])}.",
    ]
    troubles = []
    for system in (system for system in systems if system.main):
        own = results["systems"][system.name]
        control, (low, high) = own.get("median_random_weights_f1"), own["median_f1_interval"]
        lines.append(
            f"{system.name}: {with_interval(own['median_f1'], [low, high])}"
            + ("" if control is None else f"; with random weights {percent(control)}")
        )
        if control is not None and control >= low and not says_nothing(low, high):
            troubles.append(f"{system.name} was not shown to beat the {percent(control)} that it gets untrained.")
    if says_nothing(*results["median_f1_interval"]):
        troubles.append(f"There are too few attributes to judge by. An interval takes {FEWEST_SCORES} or more.")
    weak = deficient(attributes[attributes["system"] == systems[0].name]).head(_NAMED)
    if len(weak):
        troubles.append(f"It is weakest on these attributes: {'; '.join(weak['phrase'])}.")
    lines += map(Trouble, [*troubles, *results["caveats"]])
    return lines + ([f"Left out: {count_left_out(results['left_out'])}."] if results["left_out"] else [])


def _answer(results: Mapping[str, Any], systems: Sequence[System]) -> Answer:
    """The first system is the one that was asked about. A better one is named too."""
    medians = {system.name: results["systems"][system.name]["median_f1"] for system in systems if system.main}
    lead, best = systems[0].name, max(medians, key=medians.__getitem__)
    figure = f"{points(results['median_f1'])} out of 100"
    sentence = f"At telling which objects have an attribute, {lead} scores {figure}, where guessing scores "
    rival = f" and {best} scores {points(medians[best])}" if medians[best] > results["median_f1"] else ""
    return Answer(f"{sentence}{points(results['median_chance_f1'])}{rival}.", figure)


def sections(
    results: Mapping[str, Any], systems: Sequence[System], attributes: DataFrame, differences: DataFrame
) -> list[Section]:
    lead = systems[0].name
    main = attributes[attributes["system"].isin([system.name for system in systems if system.main])]
    table = _system_table(results)
    drawn = table[table["system"].isin(main["system"])]
    left_out = [
        [reason.replace("_", " "), len(names), "; ".join(names[:_NAMES_SHOWN])]
        for reason, names in results["left_out"].items()
    ]
    return unless_empty(
        Section(
            "medians",
            "Held-out F1 on the median attribute",
            CHART_NOTE,
            figures.score_rows(drawn.assign(name=drawn["system"], chance=results["median_chance_f1"]), "f1", "F1"),
        ),
        Section(
            "systems",
            "How well each system knows the attributes",
            "Medians over attributes, in percent, with the 95% interval of F1. F1 and average precision are held-out. "
            "Chance is the F1 of always saying yes, and random weights is the same encoder untrained."
            + " A model that is asked has no classifier, only a threshold, which is chosen on the other objects."
            * any(system.asks for system in systems),
            table,
        ),
        Section(
            "differences",
            "Differences between systems",
            "In points of median held-out F1, with the 95% interval of a paired bootstrap over attributes.",
            differences,
        ),
        Section(
            "categories",
            "By category of attribute",
            "Median held-out F1, in percent. The number of attributes is in brackets.",
            _category_table(attributes),
        ),
        Section(
            "swarm",
            "Every attribute's score",
            "A dot is an attribute, and the dotted line is the median. Height means nothing.",
            figures.swarm(main),
        ),
        *_arrow_sections(systems, attributes),
        *_layer_sections(results, systems),
        Section(
            "extremes",
            "Weak and well-fit attributes",
            f"For {lead}: those furthest below and above the held-out F1 that is expected at their number of "
            "positives. Their own F1 is in brackets.",
            _extremes(weakest_first(attributes[attributes["system"] == lead])),
            Part.WRONG,
        ),
        Section(
            "frequency",
            "Score and frequency",
            "F1 rises with the number of positives, which is why attributes are ranked against their own frequency.",
            figures.scores_by_frequency(main),
        ),
        Section(
            "attributes",
            "Attributes",
            "Rank 1 is a system's weakest attribute: the one furthest below the F1 that is "
            "expected at its number of positives. One that reaches it has no rank. Scores are in percent. "
            "Norms list what people thought to say, so an object that was "
            "predicted but is unlisted may well have the attribute.",
            _attribute_table(attributes),
        ).cut("attributes.csv"),
        Section(
            "left_out",
            "Left out",
            "Every system is scored on the same objects and attributes. results.json names all that were left out.",
            DataFrame(left_out, columns=["reason", "count", "names"]),
            Part.METHOD,
        ),
    )


def _system_table(results: Mapping[str, Any]) -> DataFrame:
    rows = [
        [name, own["median_f1"], *own["median_f1_interval"], *(own.get(f"median_{s}", np.nan) for s in SCORES[1:])]
        for name, own in results["systems"].items()
    ]
    return DataFrame(rows, columns=["system", "f1", "low", "high", *SCORES[1:]]).dropna(axis=1, how="all")


def _attribute_table(attributes: DataFrame) -> DataFrame:
    table = attributes.drop(columns=["phrase", "in_sample_f1", "shuffled_in_sample_f1"]).dropna(axis=1, how="all")
    ranks = attributes.merge(deficient(attributes), "left", ["system", "attribute"])["rank"]
    table.insert(0, "attribute", table.pop("attribute"))  # a narrow screen shows the first cell as the row's name
    table.insert(2, "weakness_rank", ranks.astype("Int64").array)
    return table


def _category_table(attributes: DataFrame) -> DataFrame:
    counts = attributes.drop_duplicates("attribute")["category"].value_counts()
    table = medians_by_category(attributes)
    table.columns = [*(f"{category} ({counts[category]})" for category in table.columns[:-1]), "overall"]
    return table.reset_index()


def _extremes(ranked: DataFrame) -> DataFrame:
    def named(rows: DataFrame) -> str:
        return "; ".join(f"{row.phrase} ({points(row.f1)})" for row in rows.head(_EXAMPLES).itertuples())

    return DataFrame(
        [
            [category, named(rows[rows["shortfall"] > 0]), named(rows[rows["well_fit"]][::-1])]
            for category, rows in ranked.groupby("category")
        ],
        columns=["category", "weak", "well_fit"],
    )


def _arrow_sections(systems: Sequence[System], attributes: DataFrame) -> list[Section]:
    """As in the paper, an arrow runs from the baseline to the encoder, or from the encoder to what was added to it."""
    lead, *others = systems
    # Systems with one source of features come before those that join several.
    others = sorted(others, key=lambda system: (not system.main, len(system.lookups) + bool(system.encoder)))
    extended = {
        system.name for system in others if system.encoder == lead.encoder and system.encoder and system.lookups
    }
    pairs = [(lead.name, s.name) if s.name in extended else (s.name, lead.name) for s in others[:_ARROW_PANELS]]
    note = (
        "An arrow is an attribute's held-out F1. Of many, some are taken evenly from most lost to most won. "
        f"The first system is set against at most {_ARROW_PANELS} others."
    )
    return [Section("arrows", "From one system to another", note, figures.arrows(attributes, pairs))] if pairs else []


def _layer_sections(results: Mapping[str, Any], systems: Sequence[System]) -> list[Section]:
    """Plot the scores by layer, if any encoder was probed at more than one."""
    rows = [
        [f"{system.encoder} ({system.view.pooling})", system.view.layer, own["median_f1"], *own["median_f1_interval"]]
        for system, own in zip(systems, results["systems"].values(), strict=True)
        if system.view and not system.lookups and not system.asks
    ]
    layers = DataFrame(rows, columns=["line", "layer", "f1", "low", "high"])
    note = (
        "Median held-out F1, with its 95% interval. Layer 0 is the embeddings. A layer that is chosen on these "
        "attributes must be judged on others."
    )
    return (
        [Section("layers", "Layers", note, figures.scores_by_layer(layers))] if layers.duplicated("line").any() else []
    )
