"""The steps that both trainers take, once their input is checked: build, train, store, score, report."""

import logging
import time
from functools import partial

from tqdm.auto import tqdm
from transformers import PreTrainedModel, set_seed

from data_utils.errors import InputError
from data_utils.sources import describe
from data_utils.storage import atomic, write_text
from modeling.encoding import Group, InputEncoder
from modeling.pipeline import CommonsensePipeline

from ..devices import describe_device
from ..pretrained import Pretrained
from ..publishing.card import model_card
from ..reporting.page import Findings
from ..runs import CHECKPOINTS, MODEL_FOLDER, Run, RunFolder
from .models import build_model, freeze_lowest_layers, has_design
from .outcome import TABLE_NAMES, Outcome
from .plan import Plan
from .trainer import GroupTrainer

logger = logging.getLogger(__name__)

_ENCODED_TOGETHER = 1000


def finetune(plan: Plan) -> Run:
    began, arguments, tokenizer = time.monotonic(), plan.arguments, plan.start.tokenizer
    with plan.training.main_process_first(desc="claiming the output folder"):
        folder = RunFolder.claim(arguments, plan.is_main, _outputs(plan))
    groups = _encode(plan)
    identity = plan.identity()
    start, prepared = plan.study.prepare(plan.start, plan.training)

    model = _build(plan, start)
    trainer = GroupTrainer(model, tokenizer, plan.training, groups.get("train"), groups.get("eval"))
    pipeline = CommonsensePipeline(model=model, tokenizer=tokenizer, task="commonsense", device=model.device)
    outcome = Outcome(plan.benchmark, plan.stages, groups)
    card = partial(model_card, plan.design.task, plan.settings(), [graph.kind for graph in plan.design.graphs])
    if arguments.do_train:
        if not (resumed := plan.training.resume_from_checkpoint):
            folder.remove_checkpoints()  # an overwritten run's, which Trainer would take for this one's
        outcome.add_training(trainer.train(resumed).metrics, trainer.state.log_history)
        _store_model(folder, pipeline, card(outcome.summary()))
        if not any(name.startswith("save_") for name in plan.chosen):  # they were kept only in case of a crash
            folder.remove_checkpoints()
    for stage in ("eval", "test"):
        if stage in groups:
            outcome.add_scores(stage, *trainer.score(groups[stage]))
    if arguments.do_train and folder.writable:
        write_text(folder.writable / MODEL_FOLDER / "README.md", card(outcome.summary()))

    findings = outcome.findings() + prepared + plan.study.analyse(plan.design, outcome.scored)
    graphs = {g.kind: {"edges": len(g.edge_tails), "relations": len(g.relations)} for g in plan.design.graphs}
    findings += Findings(results={"graphs": graphs, "identity": identity, **record_of(plan, began)})
    title = f"{plan.benchmark.title}: {describe(arguments.model_name_or_path)}"
    run = folder.finish(title, findings, pipeline)
    trainer.accelerator.wait_for_everyone()
    return run


def record_of(plan: Plan, began: float) -> dict[str, object]:
    """How a run was made."""
    return {
        "job": plan.arguments.job,
        "seconds": round(time.monotonic() - began, 1),
        "device": describe_device(plan.training.device),
        "processes": plan.training.world_size,
        "settings": plan.settings(),
        "data_checksums": plan.checksums(),
    }


def _outputs(plan: Plan) -> list[str]:
    names = [f"{name}.csv" for stage in plan.stages for name in TABLE_NAMES.get(stage, ())]
    if "train" in plan.stages:
        names += [MODEL_FOLDER] if plan.training.resume_from_checkpoint else [MODEL_FOLDER, CHECKPOINTS]
    return [*names, *plan.study.outputs()]


def _encode(plan: Plan) -> dict[str, list[Group]]:
    encode = InputEncoder(plan.design.task, plan.start.tokenizer, plan.design.graphs)
    groups: dict[str, list[Group]] = {stage: [] for stage in plan.stages}
    for stage, items in plan.stages.items():
        with tqdm(total=len(items), desc=f"Encoding {stage}", unit=" items", delay=1, disable=not plan.is_main) as bar:
            for batch in items.with_format("arrow").iter(_ENCODED_TOGETHER):
                groups[stage] += encode(batch.to_pylist())
                bar.update(len(batch))
        if plan.is_main and (cut := sum(group.cut for group in groups[stage])):
            logger.warning("%d of %d %s items were cut to fit --max_seq_length.", cut, len(items), stage)
    return groups


def _build(plan: Plan, start: Pretrained) -> PreTrainedModel:
    arguments = plan.arguments
    keep_head = has_design(start, plan.design)
    if not keep_head and not arguments.do_train:
        raise InputError(f"{start.name} was not trained with these graphs. Leave out --knowledge, or add --do_train.")
    if not keep_head and plan.start.task:
        logger.warning("The head of %s does not suit this run. Only its encoder is kept.", plan.start.name)
    _ = start.model  # loading may draw a pooler at random, so it comes before the seed is set
    set_seed(arguments.seed)
    model = build_model(plan.design, start, keep_head=keep_head, attention_dropout=arguments.attention_dropout)
    if arguments.do_train and arguments.frozen_layers:
        freeze_lowest_layers(model, arguments.frozen_layers)
    for each in (start, plan.start):
        each.release()
    return model


def _store_model(folder: RunFolder, pipeline: CommonsensePipeline, card: str) -> None:
    """Before scoring, so that a fault there does not cost the training."""
    if folder.writable:
        with atomic(folder.writable / MODEL_FOLDER) as staged:
            pipeline.save_pretrained(staged)
            write_text(staged / "README.md", card)
            folder.clear()
