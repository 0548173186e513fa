"""Da and Kasai's section 3.2 and Figure 3: are questions harder where the probe found an attribute weak?"""

import numpy as np
from datasets import Dataset
from pandas import DataFrame

from ..evaluation.attribute_links import FEWEST_QUESTIONS, LINES, attribute_accuracies, link_questions, trend_of
from ..statistics import in_points
from . import figures
from .findings import Findings, Section

LINKS = "attribute_links"


def accuracy_by_attribute(scores: DataFrame, items: Dataset, correct: np.ndarray, seed: int) -> Findings:
    """`scores` are the probe's, with the columns `attribute`, `phrase` and `f1`. `correct` is what each item earned."""
    links = link_questions(scores, items)
    links["correct"] = correct[links.index]
    dots = attribute_accuracies(scores, links)
    findings = Findings(tables={LINKS: links.assign(correct=links["correct"].convert_dtypes()).reset_index(drop=True)})
    if (trend := trend_of(dots, seed)) is None:
        return findings + Findings(
            [f"Too few attributes have {FEWEST_QUESTIONS} dev questions to plot accuracy against their scores."]
        )

    slope, interval = trend.slope, trend.slope_interval
    change = in_points(slope, interval[0], interval[1], level=90)
    summary = f"Over {len(dots)} attributes, from a fit score of 0 to one of 1, dev accuracy changes by {change}."
    note = (
        f"A dot for each attribute with {FEWEST_QUESTIONS} or more dev questions, larger where it has more. A question "
        "belongs to an attribute when it and its answers hold all the attribute's stems, in whatever sense. The band "
        f"holds the inner 90% of {LINES:,} least-squares lines, each for a resampling of the attributes."
    )
    line = {"attributes": len(dots), "slope": slope, "slope_interval": interval, "intercept": trend.intercept}
    sections = [
        Section("accuracy_by_fit", "Accuracy against fit score", note, figures.accuracy_by_fit(dots, trend.band)),
        Section("attribute_accuracy", "Its attributes", "In percent.", dots),
    ]
    return findings + Findings([summary], {"accuracy_by_fit": line}, sections)
