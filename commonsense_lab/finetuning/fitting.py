"""Train one model, or one for each fold and join them."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedKFold
from transformers import PreTrainedModel, TrainerCallback, set_seed

from data_utils.errors import InputError
from data_utils.storage import atomic
from modeling.configuration import EnsembleConfig
from modeling.encoding import Group
from modeling.ensemble import EnsembleModel

from ..pretrained import Pretrained
from ..training.checkpoints import has_whole_model, last_checkpoint, remove_checkpoints
from .baselines import fit_svm
from .calibration import calibrate
from .encoded import Picked
from .layers import freeze_lowest_layers
from .models import build_model, has_design
from .plan import Plan
from .progress import DESCRIPTION, FITS, Progress, read_json, write_json
from .trainer import GroupTrainer

logger = logging.getLogger(__name__)

FOLD_SEED = 42  # the paper's. It is not --seed, so that runs with different seeds have the same folds.

# What one model's training leaves for the report, as JSON holds it: `seconds` and `history`, and perhaps
# `calibration`, and a fold's `held_out` items with their `probabilities`.
Fit: TypeAlias = dict[str, Any]
Groups: TypeAlias = Mapping[str, Sequence[Group]]  # by stage, and perhaps `calibration` and `enriched` (training items)


def fit(plan: Plan, start: Pretrained, groups: Groups, progress: Progress) -> tuple[PreTrainedModel, list[Fit]]:
    if plan.design.folds == 1:
        model, record = _fit_one(plan, start, groups, range(len(groups["train"])), progress, progress.folder.path)
        return model, [record]
    members, records = [], []
    for number, (kept, held_out) in enumerate(_folds(groups["train"], plan.design.folds), start=1):
        folder = progress.work / f"fold-{number}"
        finished = has_whole_model(folder / "model", [FITS]) and read_json(folder / "model" / FITS)
        if plan.is_main:
            logger.info("Fold %d of %d: %s", number, plan.design.folds, "finished before" if finished else "starting")
        if finished:
            member, record = Pretrained.open(folder / "model", start.tokenizer).model, finished
        else:
            member, record = _fit_one(plan, start, groups, kept, progress, progress.folder.path and folder, number - 1)
            scores = scorer_of(plan, member).score(Picked(groups["train"], held_out))
            record |= {"held_out": held_out.tolist(), "probabilities": [row.tolist() for row in scores.probabilities]}
            if progress.folder.writable:
                _store_fold(folder, member, record)
        members.append(member.cpu())
        records.append(record)
    return _joined(plan, members), records


def scorer_of(plan: Plan, model: PreTrainedModel, *, is_stored: bool = False) -> GroupTrainer:
    """In full precision. Only a model that `is_stored` heeds --bf16_full_eval, which casts its weights for good."""
    changes = {} if is_stored else {"bf16_full_eval": False, "fp16_full_eval": False}
    return GroupTrainer(model, plan.start.tokenizer, plan.training_arguments(None, trains=False, **changes))


def _folds(groups: Sequence[Group], count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    labels = [group.label for group in groups]
    try:
        return list(StratifiedKFold(count, shuffle=True, random_state=FOLD_SEED).split(labels, labels))
    except ValueError as error:
        raise InputError(f"{len(groups)} training items are too few for --folds {count}.") from error


def _fit_one(
    plan: Plan, start: Pretrained, groups: Groups, kept: Any, progress: Progress, folder: Path | None, fold: int = 0
) -> tuple[PreTrainedModel, Fit]:
    seed = (plan.arguments.seed + fold) % 2**32
    model = _build(plan, start, seed)
    train = Picked(groups.get("enriched", groups["train"]), kept)
    record: Fit
    if getattr(model.config, "system", None) == "svm":
        began = time.monotonic()
        fit_svm(model, train, seed)
        record = {"seconds": round(time.monotonic() - began, 2), "history": []}
    else:
        args = plan.training_arguments(folder, trains=True)
        args.seed = seed
        options = {"statement_loss": plan.design.statement_loss, "layer_decay": plan.arguments.layer_decay}
        trainer = GroupTrainer(model, start.tokenizer, args, train, groups.get("eval"), **options)
        trainer.add_callback(_Describe(progress.identity.description))
        output = trainer.train(args.resume_from_checkpoint or (folder and last_checkpoint(folder, args)))
        record = {"seconds": output.metrics["train_runtime"], "history": trainer.state.log_history}
        model.zero_grad()
    if dev := groups.get("calibration"):
        record["calibration"] = calibrate(model, scorer_of(plan, model).score(dev), [g.label for g in dev])
    return model, record


def _build(plan: Plan, start: Pretrained, seed: int) -> PreTrainedModel:
    keep_head = has_design(start, plan.design)
    if not keep_head and plan.start.task:
        logger.warning("The head of %s is of another design. Only its encoder is kept.", plan.start.name)
    _ = start.model  # loading may draw random numbers, and is done only once for a model that was handed in
    set_seed(seed)
    model = build_model(plan.design, start, keep_head=keep_head, attention_dropout=plan.arguments.attention_dropout)
    model.config.commonsense_sources = plan.sources()
    if plan.arguments.frozen_layers:
        freeze_lowest_layers(model, plan.arguments.frozen_layers)
    for each in (start, plan.start):
        each.release()
    return model


def _store_fold(folder: Path, member: PreTrainedModel, record: Fit) -> None:
    with atomic(folder / "model") as staged:
        member.save_pretrained(staged)
        write_json(staged / FITS, record)
    remove_checkpoints(folder)


def _joined(plan: Plan, members: Sequence[PreTrainedModel]) -> PreTrainedModel:
    incidental = ("_name_or_path", "architectures", "auto_map", "custom_pipelines", "commonsense_sources")
    member = {name: value for name, value in members[-1].config.to_diff_dict().items() if name not in incidental}
    config = EnsembleConfig(member=member, commonsense_sources=plan.sources())
    plan.design.task.stamp(config)
    ensemble = EnsembleModel(config)  # without members, so that none is in memory twice
    ensemble.members.extend(members)
    config.members = len(members)
    return ensemble


class _Describe(TrainerCallback):
    """A checkpoint says which run made it, so that no other resumes from it."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self.description = description

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.should_save:
            write_json(Path(args.output_dir) / f"checkpoint-{state.global_step}" / DESCRIPTION, self.description)
