"""ComVE's own steps: which items calibrate a model, what subtask B may add to A, and the analyses of statements."""

import logging
from collections.abc import Mapping
from typing import Any

from datasets import Dataset

from data_utils.comve import load_comve
from data_utils.errors import InputError
from data_utils.rows import NO_LABEL
from data_utils.sources import describe
from modeling.task import Task

from ..analyses import statements
from ..arguments import ComveArguments
from ..digests import digest
from ..pretrained import Pretrained
from ..reporting.findings import Findings
from .benchmark import Study
from .models import Design
from .scored import SPLIT_NAMES, Scored
from .splits import Items
from .zero_shot import LikelihoodScorer

logger = logging.getLogger(__name__)


def task_of(arguments: ComveArguments) -> Task:
    return Task(f"comve_{arguments.subtask}", arguments.input_format, arguments.max_seq_length)


class SenseStudy(Study):
    def __init__(self, arguments: ComveArguments, start: Pretrained, items: Items, is_main: bool) -> None:
        stages, splits = items.stages, items.splits
        self.trained_on = stages.get("train", splits.get("train"))
        if arguments.system == "zero_shot":
            if arguments.int8:
                raise InputError("--int8 is for trained models. Leave it out with --system zero_shot.")
            self.scorer = LikelihoodScorer(arguments, start)
        if not arguments.do_train:
            return
        scores_statements = task_of(arguments).scores_statements
        if scores_statements and arguments.calibrate:
            self.calibration_items = _labelled(splits.get("validation"), arguments.max_eval_samples)
            if self.calibration_items is None and is_main:
                logger.warning("There are no labelled dev items, so single statements will not be calibrated.")
        if arguments.reasons:
            if not scores_statements:
                raise InputError("--reasons is for subtask A, with --input_format statement.")
            others = [own for name, own in (*splits.items(), *stages.items()) if name != "train"]
            self.training_items = with_reasons(stages["train"], arguments, others)

    def inputs(self) -> Any:
        return [items and digest(items.to_dict()) for items in (self.calibration_items, self.training_items)]

    def analyse(self, design: Design, scored: Mapping[str, Scored]) -> Findings:
        findings = Findings()
        if design.task.scores_statements and self.scorer is None:
            alone = {stage: (each.scores.alone or [], each.items["label"][:]) for stage, each in scored.items()}
            findings += statements.single_statements(alone, SPLIT_NAMES)
        if scored:
            stage, last = list(scored.items())[-1]
            findings += statements.confident_errors(last.items, last.scores.probabilities, SPLIT_NAMES[stage])
            if self.trained_on:
                findings += statements.overlap(self.trained_on, last.items, last.correct, stage, SPLIT_NAMES[stage])
        return findings


def _labelled(items: Dataset | None, limit: int | None) -> Dataset | None:
    kept = [place for place, label in enumerate(items["label"][:limit]) if label != NO_LABEL] if items else []
    return items.select(kept) if items and kept else None


def with_reasons(train: Dataset, arguments: ComveArguments, held_out: list[Dataset]) -> Dataset:
    """B's rows give away A's answers. So only B's training split is read, and only for statements of A's that
    stand in no `held_out` item."""
    forbidden = {statements.plain(text) for items in held_out for own in items["statements"][:] for text in own}
    reasons = {
        statements.plain(item["statement"]): item["reasons"][item["label"]]
        for item in load_comve(arguments.data, "b", arguments.label_base, arguments.columns).get("train", ())
        if item["label"] != NO_LABEL
    }
    enriched = []
    for own, label in zip(train["statements"][:], train["label"][:], strict=True):
        nonsense = statements.plain(own[label]) if len(own) > 1 else None
        enriched.append([*own, reasons[nonsense]] if nonsense in reasons and nonsense not in forbidden else own)
    if enriched == train["statements"][:]:
        raise InputError(f"Subtask B of {describe(arguments.data)} has no reason for a training item of A.")
    return train.remove_columns("statements").add_column("statements", enriched)
