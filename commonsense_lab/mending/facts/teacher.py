"""Teach facts as contrasts: choose them, give each its false statements, and train a scorer of statements on them."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from data_utils.catalog import CREDITS
from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.sources import Data, describe

from ...arguments import LORA_SETTINGS, TasksArguments
from ...jobs.suite import CALIBRATION
from ...probing.asking import Asker
from ...probing.attributes import Attribute
from ...runs import MODEL_FOLDER
from ...training.arguments import TRAINER_FIELDS
from ...training.splits import Splits
from ..method import AFTER, CONTROL, RANDOM_CONTROL, Mended, Mending
from . import report
from .curriculum import Curriculum
from .exposure import exposure_of
from .knowledge import FactBase
from .lessons import Lesson, as_items, as_pair, with_shuffled_truth
from .templates import Templates

logger = logging.getLogger(__name__)

MOST_CHECKED = 200  # of the taught facts, and of the held-out ones, on which every model is scored
FEWEST_UPDATES, MOST_EPOCHS = 100, 30  # one pass over a small table would teach nothing
_NOT_FOR_TRAINING = (
    *("config", "output_dir", "overwrite", "columns", "label_base", "tasks", "push_to_hub", "hub_private_repo"),
    *("do_eval", "do_predict", "max_eval_samples", "max_predict_samples"),
)
_CONTROLS = {CONTROL: "the same sentences with shuffled truth", RANDOM_CONTROL: "as many facts, drawn at random"}


class FactTeacher:
    input_flag = "knowledge"
    flags: tuple[str, ...] = (
        *("knowledge", "templates", "exclude_relations", "max_facts", "held_out_objects", "question_share"),
        *("fact_candidates", "contrast_candidates", "statement_loss", "learning_rate", "num_train_epochs"),
        *("per_device_train_batch_size", "gradient_accumulation_steps", "warmup_steps", "weight_decay"),
        *("frozen_layers", "layer_decay", *LORA_SETTINGS),
    )
    tables: tuple[str, ...] = (report.FACTS_TABLE,)

    def __init__(self, mending: Mending) -> None:
        arguments, self._mending = mending.arguments, mending
        templates, columns = Templates(arguments.templates), Columns.of(arguments.columns)
        self._base = FactBase.read(arguments.knowledge, templates, arguments.exclude_relations, columns)
        self._curriculum = Curriculum(self._base, arguments, mending.norms)
        self._at_random = self._curriculum.lessons({})
        if not self._at_random:
            raise InputError(
                "No fact is usable, since none could be given a false statement. That is made from another fact of "
                "the same relation, with another head and another tail. Give more facts of each relation."
            )
        self.checksums = self._base.checksums
        mending.runs.check(self._splits(self._at_random[:10]), self._settings)

    def mend(self, gaps: Sequence[Attribute], ask: Asker | None) -> Mended:
        arguments, curriculum = self._mending.arguments, self._curriculum
        about_gaps = curriculum.facts_about(gaps)
        taught = {AFTER: curriculum.lessons(about_gaps, ask)}
        if ask:
            ask.release()
        if arguments.controls != "none":
            taught[CONTROL] = with_shuffled_truth(taught[AFTER], np.random.default_rng(arguments.seed))
        was_chosen = {each.fact for each in taught[AFTER]} != {each.fact for each in self._at_random}
        if arguments.controls == "all" and was_chosen:
            taught[RANDOM_CONTROL] = self._at_random[: len(taught[AFTER])]
        without_contrast = min(arguments.max_facts, curriculum.available) - len(taught[AFTER])
        if self._mending.runs.stages.is_main:
            if without_contrast:
                logger.warning(
                    "No false statement was found for %d of the facts, which are not taught.", without_contrast
                )
            shown = (lesson.statements[lesson.label] for lesson in _spread(taught[AFTER], 3))
            logger.info("Teaching %s facts, such as: %s", f"{len(taught[AFTER]):,}", " | ".join(shown))
        held_out = curriculum.held_out(about_gaps)
        models = {name: self._teach(name, lessons, held_out) for name, lessons in taught.items()}

        checks = {"taught facts": _spread(taught[AFTER], MOST_CHECKED), "held-out facts": held_out[:MOST_CHECKED]}
        left_out = {
            "it names a held-out object": len(self._base.facts) - curriculum.available,
            "no false statement was found for it": without_contrast,
        }
        return Mended(
            models,
            _CONTROLS,
            report.teaching(self._base, taught[AFTER], about_gaps, left_out, was_chosen),
            {"eval": as_items(checks)},
            exposure_of(self._mending, self._base, taught, about_gaps),
        )

    def _teach(self, name: str, lessons: Sequence[Lesson], held_out: Sequence[Lesson]) -> Path:
        splits = self._splits(lessons, held_out)
        settings = {**self._settings, "num_train_epochs": self._epochs(len(lessons)), "calibrate": bool(splits.others)}
        return self._mending.runs.run(f"teaching-{name}", splits, settings) / MODEL_FOLDER

    def _epochs(self, lessons: int) -> float:
        training = self._mending.training
        batch = training.per_device_train_batch_size * training.gradient_accumulation_steps * training.world_size
        enough = ceil(FEWEST_UPDATES / ceil(lessons / batch))
        return self._mending.arguments.num_train_epochs or min(enough, MOST_EPOCHS)

    def _splits(self, lessons: Sequence[Lesson], held_out: Sequence[Lesson] = ()) -> Splits:
        # With one false statement for each true one, a probability of one half is the right threshold.
        others = {CALIBRATION: as_items({"facts": list(map(as_pair, held_out))})} if held_out else {}
        sources = [_credited_name(kind, data) for kind, data in self._base.sources]
        return Splits({"train": as_items({"facts": lessons})}, others, sources)

    @property
    def _settings(self) -> dict[str, Any]:
        known = TRAINER_FIELDS | {field.name for field in fields(TasksArguments)}
        given = {**vars(self._mending.arguments), **self._mending.chosen}
        kept = {name: value for name, value in given.items() if name in known and name not in _NOT_FOR_TRAINING}
        return {name: value for name, value in kept.items() if value is not None} | {
            "do_train": True,
            "calibrate": False,
        }


def _spread(lessons: Sequence[Lesson], most: int) -> Sequence[Lesson]:
    return lessons[:: ceil(len(lessons) / most)]


def _credited_name(kind: str, data: Data) -> str:
    """A copy of a published graph has that graph's terms, whatever its file is called."""
    return "sample_facts" if describe(data) == "sample" else kind if kind in CREDITS else describe(data)
