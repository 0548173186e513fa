"""From each attribute's scores to medians, tables and figures."""

from collections.abc import Mapping
from typing import Any

from pandas import DataFrame

from ..reporting.figures import scores_by_category, scores_by_frequency
from ..reporting.page import Section
from ..reporting.statistics import median_interval, with_interval
from .scores import SCORES


def medians(attributes: DataFrame, seed: int) -> dict[str, dict[str, Any]]:
    """For each system."""
    return {
        system: {
            **{f"median_{score}": rows[score].median() for score in SCORES},
            "median_f1_interval": median_interval(rows["f1"], seed),
        }
        for system, rows in attributes.groupby("system", sort=False)
    }


def summary(systems: Mapping[str, Mapping[str, Any]], objects: int, attributes: int, left_out: int) -> list[str]:
    lines = [f"Probed {attributes:,} attributes of {objects:,} objects." + f" Left out {left_out:,}." * bool(left_out)]
    for system, figures in systems.items():
        held_out = with_interval(figures["median_f1"], figures["median_f1_interval"])
        lines.append(f"{system}: median held-out F1 {held_out}, where chance is {figures['median_chance_f1']:.1%}")
    return lines


def sections(attributes: DataFrame, systems: Mapping[str, Mapping[str, Any]]) -> list[Section]:
    overall = DataFrame(
        [
            [
                system,
                figures["median_f1"],
                *figures["median_f1_interval"],
                *(figures[f"median_{s}"] for s in SCORES[1:]),
            ]
            for system, figures in systems.items()
        ],
        columns=["system", "f1", "low", "high", *SCORES[1:]],
    )
    by_category = attributes.groupby(["system", "category"], sort=False)["f1"].agg(attributes="size", f1="median")
    return [
        Section(
            "systems",
            "Medians over attributes",
            "In percent. F1 and average precision are held-out: each object is judged by a classifier that never saw "
            "it. Low and high bound the 95% bootstrap interval, and chance is the F1 of always saying yes. The "
            "in-sample score is the same classifier judged on its own training objects; as much of it as shuffled "
            "labels reach is memorisation.",
            overall,
        ),
        Section("categories", "By category", "Median held-out F1, in percent.", by_category.reset_index()),
        Section(
            "by_category",
            "Each attribute's score",
            "A dot is an attribute, and the dotted line the median.",
            scores_by_category(attributes),
        ),
        Section(
            "by_frequency",
            "Score and frequency",
            "F1 rises with the number of positives, so compare attributes that are about equally common.",
            scores_by_frequency(attributes),
        ),
        Section(
            "attributes",
            "Attributes, weakest first",
            "In percent. Norms list what people thought to say, so an object that is not listed may still have the "
            "attribute.",
            attributes.sort_values("f1", kind="stable", ignore_index=True),
        ),
    ]
