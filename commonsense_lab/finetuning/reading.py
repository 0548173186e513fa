"""Da and Kasai's section 3 around the fine-tuning: the loop before it, and the analyses after it."""

from collections.abc import Mapping
from typing import Any

from datasets import Dataset
from transformers import TrainingArguments

from modeling.graph_index import split_words

from ..analyses.attribute_links import LINKS, accuracy_by_attribute
from ..analyses.coverage import graph_coverage
from ..arguments import McscriptArguments
from ..pretrained import Pretrained
from ..pretraining.loop import Loop
from ..pretraining.report import SCORES_TABLE
from ..reporting.findings import Findings
from .benchmark import Study
from .models import Design
from .scored import SPLIT_NAMES, Scored
from .splits import Items

_QUESTION_WORDS = {
    **{word: word for word in ("what", "which", "when", "where", "why", "how")},
    **dict.fromkeys(("who", "whom", "whose"), "who"),
}
_AUXILIARIES = frozenset("did do does is are was were will would can could should has have had".split())  # noqa: SIM905


class ReadingStudy(Study):
    def __init__(self, arguments: McscriptArguments, start: Pretrained, items: Items, is_main: bool) -> None:
        splits = [*items.stages.items(), *items.splits.items()]  # test may be scored later, by another run
        scored = (passage for name, own in splits if name != "train" for passage in own["passage"])
        self.loop = Loop(arguments, start, scored, is_main)
        self.seed = arguments.seed

    def outputs(self) -> list[str]:
        return [f"{LINKS}.csv", f"{SCORES_TABLE}.csv"] if self.loop.probe or self.loop.prober else []

    def inputs(self) -> Any:
        return self.loop.inputs()

    def prepare(self, start: Pretrained, training: TrainingArguments) -> tuple[Pretrained, Findings]:
        return self.loop.run(training)

    def analyse(self, design: Design, scored: Mapping[str, Scored]) -> Findings:
        findings = Findings()
        if design.graphs and scored:
            stage, first = next(iter(scored.items()))
            findings += graph_coverage(design.graphs, first.groups, SPLIT_NAMES[stage])
        if self.loop.probe and (dev := scored.get("eval")):
            findings += accuracy_by_attribute(self.loop.probe.scores, dev.items, dev.correct, self.seed)
        return findings


def question_facets(items: Dataset) -> dict[str, list[str]]:
    """The publisher's types, where a split has them, and the word that each question asks with."""
    facets = {"type": [kind or "none given" for kind in items["type"][:]]}
    facets["question word"] = [_question_word(question) for question in items["question"][:]]
    return {name: kinds for name, kinds in facets.items() if len(set(kinds)) > 1}


def _question_word(question: str) -> str:
    words = split_words(question)
    if _AUXILIARIES.intersection(words[:1]):
        return "yes or no"
    return next((_QUESTION_WORDS[word] for word in words if word in _QUESTION_WORDS), "other")
