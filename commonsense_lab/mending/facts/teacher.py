"""Teach facts: choose them, give each its false statements, and train a scorer of statements on them."""

import logging
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from data_utils.catalog import CREDITS
from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.sources import Data, describe
from modeling.families import encoder_config

from ...arguments import LORA_SETTINGS
from ...knowledge.attributes import Attribute
from ...knowledge.stated.teaching import facts_to_teach
from ...reporting.mending.inputs import AFTER, CONTROL, RANDOM_CONTROL, Mended
from ...runs.folder import MODEL_FOLDER
from ...scorers.asking import Asker
from ...tasks.splits import Splits
from ...tasks.suite_items import CALIBRATION
from ..measuring import asker_of
from ..method import Mending
from . import report
from .curriculum import Curriculum
from .exposure import exposure_of
from .lessons import Lesson, as_items, as_pair, with_shuffled_truth
from .verdicts import verdicts_on

logger = logging.getLogger(__name__)

MOST_CHECKED = 200  # Every model is scored on at most this many taught facts, and as many held-out ones.
# One pass over fewer facts than this teaches next to nothing, so such a small table is taught until it is known.
SMALL_TABLE = 3200
UPDATES = (100, 300, 900)  # of each try. One that gives fewer than FEWEST_EPOCHS is skipped, unless it is the last.
FEWEST_EPOCHS = 20
RATE_TIMES_WIDTH = 0.04  # for a small table. The rate that AdamW can bear falls with the model's width.
FEWEST_TO_CALIBRATE = 100  # held-out facts
_CONTROLS = {CONTROL: "the same sentences with shuffled truth", RANDOM_CONTROL: "as many facts, drawn at random"}


class FactTeacher:
    input_flag = "knowledge"
    flags: tuple[str, ...] = (
        *("knowledge", "templates", "exclude_relations", "max_facts", "held_out_objects"),
        *("fact_candidates", "contrast_candidates", "statement_loss", "learning_rate", "num_train_epochs"),
        *("per_device_train_batch_size", "gradient_accumulation_steps", "warmup_steps", "weight_decay"),
        *("frozen_layers", "layer_decay", *LORA_SETTINGS),
    )
    tables: tuple[str, ...] = (report.FACTS_TABLE,)

    def __init__(self, mending: Mending) -> None:
        arguments, self._mending = mending.arguments, mending
        columns, excluded = Columns.of(arguments.columns), arguments.exclude_relations
        self._base = facts_to_teach(arguments.knowledge, arguments.seed, columns, arguments.templates, excluded)
        self._curriculum = Curriculum(self._base, arguments, mending.norms)
        self._at_random = self._curriculum.lessons({})
        if not self._at_random:
            raise InputError(
                "No fact is usable, since none could be given a false statement. That is made from another fact of "
                "the same relation, with another head and another tail. Give more facts of each relation, or a "
                "row with the same head whose `holds` is false."
            )
        self.checksums = self._base.checksums
        mending.check_stage(self._splits(self._at_random[:10]), mending.training_settings)

    def mend(self, gaps: Sequence[Attribute], ask: Asker | None) -> Mended:
        arguments, curriculum = self._mending.arguments, self._curriculum
        about_gaps = curriculum.facts_about(gaps)
        taught = {AFTER: curriculum.lessons(about_gaps, ask, self._base.urgent)}
        if ask:
            ask.release()
        denials = curriculum.denials()
        if arguments.controls != "none":
            taught[CONTROL] = with_shuffled_truth(taught[AFTER] + denials, np.random.default_rng(arguments.seed))
        was_chosen = {each.fact for each in taught[AFTER]} != {each.fact for each in self._at_random}
        if arguments.controls == "all" and was_chosen:
            taught[RANDOM_CONTROL] = self._at_random[: len(taught[AFTER])] + denials
        untaught = min(arguments.max_facts, curriculum.available) - len(taught[AFTER])
        if self._mending.stages.is_main:
            if untaught:
                logger.warning("No false statement was found for %d of the facts, which are not taught.", untaught)
            shown = (lesson.statements[lesson.label] for lesson in _spread(taught[AFTER], 3))
            logger.info("Teaching %s facts, such as: %s", f"{len(taught[AFTER]):,}", " | ".join(shown))
        held_out = curriculum.held_out(about_gaps)
        asked = [*_spread(taught[AFTER], SMALL_TABLE), *denials]
        # To a model that has learnt its facts by heart, a held-out one looks false, and would set the threshold wrong.
        by_held_out = len(taught[AFTER]) >= SMALL_TABLE and len(held_out) >= FEWEST_TO_CALIBRATE
        calibration = list(map(as_pair, held_out)) if by_held_out else asked
        run_stage, items = self._mending.run_stage, self._splits(taught[AFTER] + denials, calibration)
        for settings in self._tries(len(taught[AFTER]), len(denials)):
            models = {AFTER: run_stage(f"teaching-{AFTER}", items, settings) / MODEL_FOLDER}
            verdicts = verdicts_on(asked, asker_of(self._mending, models[AFTER]))
            if verdicts.is_learnt:
                break
        for name in (name for name in _CONTROLS if name in taught):
            items = self._splits(taught[name], calibration)
            models[name] = run_stage(f"teaching-{name}", items, settings) / MODEL_FOLDER

        checks = {"taught facts": _spread(taught[AFTER], MOST_CHECKED), "held-out facts": held_out[:MOST_CHECKED]}
        left_out = {
            "it names a held-out object": len(self._base.facts) - curriculum.available,
            "no false statement was found for it": untaught,
        }
        return Mended(
            models,
            _CONTROLS,
            report.teaching(self._base, taught[AFTER], about_gaps, left_out, was_chosen, verdicts),
            {"eval": as_items(checks)},
            exposure_of(self._mending, self._base, {**taught, "denials": denials}, about_gaps),
        )

    def _tries(self, facts: int, denials: int) -> list[dict[str, Any]]:
        """Return the settings to teach with, one after the other until the facts are learnt."""
        arguments, training = self._mending.arguments, self._mending.training
        settings = {**self._mending.training_settings, "calibrate": True}
        if facts < SMALL_TABLE and "learning_rate" not in self._mending.chosen:
            width = encoder_config(self._mending.base_model.config).hidden_size
            settings["learning_rate"] = float(f"{RATE_TIMES_WIDTH / width * (10 if arguments.lora_rank else 1):.0e}")
        batch = training.per_device_train_batch_size * training.gradient_accumulation_steps * training.world_size
        epochs = [ceil(updates / ceil((facts + denials) / batch)) for updates in UPDATES]
        if facts >= SMALL_TABLE or arguments.num_train_epochs or training.max_steps > 0:
            return [{**settings, "num_train_epochs": arguments.num_train_epochs or epochs[0]}]
        return [{**settings, "num_train_epochs": n} for n in epochs if n >= FEWEST_EPOCHS or n == epochs[-1]]

    def _splits(self, lessons: Sequence[Lesson], calibration: Sequence[Lesson] = ()) -> Splits:
        others = {CALIBRATION: as_items({"facts": calibration})} if calibration else {}
        sources = [_credited_name(kind, data) for kind, data in self._base.sources]
        return Splits({"train": as_items({"facts": lessons})}, others, sources)


def _spread(lessons: Sequence[Lesson], most: int) -> Sequence[Lesson]:
    return lessons[:: ceil(len(lessons) / most)]


def _credited_name(kind: str, data: Data) -> str:
    """A copy of a published graph has that graph's terms, whatever its file is called."""
    return "sample_facts" if describe(data) == "sample" else kind if kind in CREDITS else describe(data)
