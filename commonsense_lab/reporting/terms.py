"""What each statistic means, in plain words. A page explains the terms that it uses, each of them once."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    pattern: str  # finds it in a sentence, or in a column's heading
    meaning: str


TERMS = (
    Term("Accuracy", r"\b[Aa]ccuracy\b", "The share of the questions that the model gets right."),
    Term("Chance", r"\b[Cc]hance\b", "The score of a model that knows nothing, and only guesses."),
    Term(
        "Interval",
        r"\bintervals?\b|^(low|high)$",
        "Other items of the same kind would give a somewhat different figure. The interval, from low to high, is the "
        "range in which the true figure very likely lies: a 95% interval holds it 19 times in 20. A difference whose "
        "interval holds 0 may be no difference at all. With too few items, the range says nothing, and is not given.",
    ),
    Term("Points", r"\bpoints\b", "A difference between two percentages. From 60% to 63% is 3 points."),
    Term("Noise", r"\bnoise\b", "A difference so small that the luck of the draw could well have made it."),
    Term(
        "Paired bootstrap",
        r"\bbootstrap\b",
        "A way to find an interval. The items are drawn again at random, thousands of times and alike for each model, "
        "to see how far the result moves.",
    ),
    Term(
        "p",
        r"^p$|\b[Ee]ach p\b",
        "How often luck alone would make a difference this large, if the two were equally good. Below 0.05, the "
        "difference is taken to be real.",
    ),
    Term(
        "Holm's p",
        r"\bHolm\b|^p holm$",
        "The probability that luck alone would make such a difference, raised to allow for the number of comparisons, "
        "since one of many will stand out by luck. Below 0.05, it counts.",
    ),
    Term("Seed deviation", r"^seed deviation$", "How far one training run typically lies from the mean of all seeds."),
    Term(
        "Accuracy norm",
        r"\bnorm$|\bnormalised by length\b",
        "Accuracy when each choice's likelihood is divided by its length, so that short choices have no advantage.",
    ),
    Term("Accuracy rotated", r"^accuracy rotated$", "Accuracy when each choice is listed in each place in turn."),
    Term("Accuracy answered", r"^accuracy answered$", "Accuracy on only those items to which the reply gave a choice."),
    Term("Yes share", r"^yes share$", "How often the model answers yes. Half of the questions are true."),
    Term("Negation consistency", r"^negation consistency$", "How often a fact and its denial get opposite answers."),
    Term(
        "Rewording consistency",
        r"^rewording consistency$",
        "How often the model takes the same side on a fact in every wording, rightly or not.",
    ),
    Term(
        "Counterpart",
        r"\bcounterparts?\b",
        'The false sentence that a fact is set against, as "A lemon is blue" is for "A lemon is yellow".',
    ),
    Term(
        "F1",
        r"\bF1\b",
        "How well the objects that have an attribute are picked out. It is 100 if all are found and no other is named, "
        "and it falls with each miss and each false alarm.",
    ),
    Term(
        "Held-out F1",
        r"\b[Hh]eld-out F1\b",
        "Each object is judged by a classifier that never saw it, so that nothing can have been memorised.",
    ),
    Term(
        "In sample",
        r"\bin sample\b",
        "The classifier is judged on the objects that it was trained on. As much of that score as shuffled labels "
        "reach is memorisation.",
    ),
    Term(
        "Average precision",
        r"\b[Aa]verage precision\b",
        "How well the objects that have an attribute are ranked above the others. It is 100 if all of them come first.",
    ),
    Term(
        "Balanced accuracy",
        r"\b[Bb]alanced accuracy\b",
        "Accuracy with the statements weighted as if half were true, so that always giving one answer earns 50.",
    ),
    Term("AUROC", r"\bAUROC\b", "How often a true and a false statement are put in the right order. Chance is 50."),
    Term(
        "Calibration error",
        r"\bcalibration error\b",
        "How far the model's probabilities are, on average, from how often they come true. Lower is better.",
    ),
    Term(
        "BLEU",
        r"\bBLEU\b",
        "How many runs of words a text shares with people's own answers, from 0 to 100. It does not see whether the "
        "text is true, and it rewards copying the statement.",
    ),
    Term("chrF", r"\bchrF\b", "How many runs of letters a text shares with people's own answers, from 0 to 100."),
    Term(
        "Perplexity",
        r"\b[Pp]erplexity\b",
        "How surprised the model is by ordinary text. If it rises, the model has become worse at language.",
    ),
    Term(
        "Drift",
        r"^drift$",
        "How far the model's predictions on unrelated text have moved from the base model's. It is the KL divergence, "
        "in nats for each token, and 0 means that nothing has changed.",
    ),
    Term("Loss", r"\bloss\b", "How far the model's predictions are from the right answers. Training lowers it."),
)


def terms_in(texts: Iterable[str]) -> list[Term]:
    joined = "\n".join(texts)
    return [term for term in TERMS if re.search(term.pattern, joined, re.MULTILINE)]
