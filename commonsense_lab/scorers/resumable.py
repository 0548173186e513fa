"""Reuse the scores that calibration has computed, and those that a stopped run had finished."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from accelerate.utils import broadcast_object_list
from datasets import Dataset
from transformers import PreTrainedConfig

from data_utils.storage import remove_partials
from modeling.encoding import Group
from modeling.families import rotary_switch

from ..runs.active_run import ActiveRun
from ..runs.checkpoints import read_json, write_json
from ..runs.digests import digest
from ..tasks.suite_items import task_ranges
from .encoded import Subset
from .scorer import TokenScorer
from .scores import Scores, scores_from_log_odds

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
KEPT_SCORES = "unfinished-scores"  # in the output folder, until the run ends


@dataclass(frozen=True)
class ResumableScorer:
    scorer: TokenScorer
    run: ActiveRun
    fits: Sequence[Mapping[str, Any]]  # of the models that this run has trained
    calibration: Dataset | None  # the items that calibrated them
    config: PreTrainedConfig  # of the base model

    def score(self, items: Dataset) -> Scores:
        """The items of several benchmarks are scored one task after the other, and each task's scores are kept."""
        groups = self.scorer.encoder(items)
        if "task" not in items.column_names:
            return self.scorer.completed(self._computed(groups), items)
        tasks = task_ranges(items).items()
        parts = [self._of_task(f"{task}, {groups.name}", Subset(groups, places)) for task, places in tasks]
        return self.scorer.completed(Scores.joined(parts), items)

    def _of_task(self, name: str, groups: Sequence[Group]) -> Scores:
        file, is_main = self._file(groups), self.run.is_main
        # The main process decides for all, since they score together and may not share a disk.
        [kept] = broadcast_object_list([read_json(file) if file and is_main else None])
        if is_main:
            logger.info("%s: %s", name, "scored before" if kept else f"scoring {len(groups):,} items")
        if kept:
            return Scores.from_json(kept)
        scores = self._computed(groups)
        if file and is_main:
            write_json(file, scores.as_json())
        return scores

    def _computed(self, groups: Sequence[Group]) -> Scores:
        """Reuse calibration's log-odds if it saw all these groups and the run scores in full precision."""
        if self._calibrated and not any(self.run.identity.precision):
            places = [self._calibrated.get(digest(group.candidates)) for group in groups]
            if None not in places:
                return scores_from_log_odds([np.array([fit["log_odds"][n] for fit in self.fits]) for n in places])
        return self.scorer.score_groups(groups)

    def _file(self, groups: Sequence[Group]) -> Path | None:
        """Name the file by a hash of the model and the tokens, so that no other run can take it for its own."""
        if (folder := self.run.path) is None:
            return None
        model = self.run.identity.description, [fit["seconds"] for fit in self.fits]
        # Release 0.4.0 scored the long texts of a model with LongRoPE wrongly, so its files must not be found.
        switch = [length] if (length := rotary_switch(self.config)) < math.inf else []
        name = digest(FORMAT_VERSION, model, self.run.identity.precision, *switch, *groups)
        return folder / KEPT_SCORES / f"scores-{name[:20]}.json"

    @cached_property
    def _calibrated(self) -> dict[str, int]:
        """Map the hash of each calibration item's tokens to its place. It is empty if a fit has no log-odds."""
        if not (self.calibration and self.fits and all("log_odds" in fit for fit in self.fits)):
            return {}
        return {digest(group.candidates): place for place, group in enumerate(self.scorer.encoder(self.calibration))}


def remove_kept_scores(run: ActiveRun) -> None:
    if (folder := run.writable) and (folder / KEPT_SCORES).is_dir():
        for file in (folder / KEPT_SCORES).glob("scores-*.json"):
            file.unlink()
            remove_partials(file)
        if not any((folder / KEPT_SCORES).iterdir()):
            (folder / KEPT_SCORES).rmdir()
