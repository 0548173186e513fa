"""The steps that both trainers take: check the input, build, train, store, score, report."""

import logging
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase, TrainingArguments, set_seed

from data_utils.errors import InputError
from data_utils.sources import describe, recorded_checksums
from data_utils.storage import atomic, write_text
from modeling.encoding import Group, InputEncoder
from modeling.families import encoder_config
from modeling.pipeline import CommonsensePipeline

from ..devices import describe_device
from ..pretrained import Pretrained, as_input_errors
from ..publishing.card import model_card
from ..runs import CHECKPOINTS, MODEL_FOLDER, Run, RunFolder
from ..settings import resolve
from .benchmark import Benchmark
from .models import Design, build_model, freeze_lowest_layers, has_design
from .outcome import TABLE_NAMES, Outcome
from .plan import load_stages, settle_arguments
from .trainer import GroupTrainer
from .training_arguments import training_arguments

logger = logging.getLogger(__name__)

_ENCODED_TOGETHER = 1000


def finetune(benchmark: Benchmark, given: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None) -> Run:
    began = time.monotonic()
    chosen = resolve(benchmark.arguments, given, TrainingArguments)
    chosen.pop("hub_token", None)  # Trainer would pickle it into every checkpoint
    start = Pretrained.open(chosen.get("model_name_or_path", benchmark.arguments.model_name_or_path), tokenizer)
    arguments = settle_arguments(benchmark, chosen, start)
    settings, trains = {**chosen, **vars(arguments)}, arguments.do_train

    with tempfile.TemporaryDirectory() as scratch, as_input_errors():
        training = training_arguments(settings, Path(scratch), encoder_config(start.config).hidden_size, trains)
        is_main, resumed = training.process_index == 0, training.resume_from_checkpoint
        with training.main_process_first(desc="preparing the data"):  # the others then find the cache filled
            stages = load_stages(benchmark, arguments, chosen)
            folder = RunFolder.claim(arguments, is_main, _outputs(stages, resumed))
            design = benchmark.design(arguments, start)
        if resumed and not has_design(Pretrained.open(resumed, start.tokenizer), design):
            raise InputError(f"{resumed} has another task, input format, head or graph. Resume with its own flags.")
        groups = _encode(InputEncoder(design.task, start.tokenizer, design.graphs), stages, is_main)

        set_seed(arguments.seed)
        keep_head = _keeps_head(design, start, trains)
        model = build_model(design, start, keep_head=keep_head, attention_dropout=arguments.attention_dropout)
        if trains and arguments.frozen_layers:
            freeze_lowest_layers(model, arguments.frozen_layers)
        trainer = GroupTrainer(model, start.tokenizer, training, groups.get("train"), groups.get("eval"))
        pipeline = CommonsensePipeline(model=model, tokenizer=start.tokenizer, task="commonsense", device=model.device)
        del start  # a second copy of the weights
        settings.update(bf16=training.bf16, **({"layout": design.task.input_format} if "layout" in settings else {}))

        outcome = Outcome(benchmark, stages, groups)
        card = partial(model_card, design.task, settings, [graph.kind for graph in design.graphs])
        if trains:
            if not resumed:
                folder.remove_checkpoints()  # an overwritten run's, which Trainer would take for this one's
            outcome.add_training(trainer.train(resumed).metrics, trainer.state.log_history)
            _store_model(folder, pipeline, card(outcome.summary()))
            if not any(name.startswith("save_") for name in chosen):  # they were kept only in case of a crash
                folder.remove_checkpoints()
        for stage in ("eval", "test"):
            if stage in groups:
                outcome.add_scores(stage, *trainer.score(groups[stage]))
    if trains and folder.writable:
        write_text(folder.writable / MODEL_FOLDER / "README.md", card(outcome.summary()))

    results = {
        "job": arguments.job,
        **outcome.results(),
        "graphs": {g.kind: {"edges": len(g.edge_tails), "relations": len(g.relations)} for g in design.graphs},
        "seconds": round(time.monotonic() - began, 1),
        "device": describe_device(training.device),
        "processes": training.world_size,
        "settings": settings,
        "data_checksums": {
            **{f"{s}: {n}": value for s, items in stages.items() for n, value in recorded_checksums(items).items()},
            **{f"{graph.kind} index": graph.sha256() for graph in design.graphs},
        },
    }
    title = f"{benchmark.title}: {describe(arguments.model_name_or_path)}"
    run = folder.finish(
        title, outcome.summary(), results, outcome.sections(), outcome.files(), outcome.tables, pipeline
    )
    trainer.accelerator.wait_for_everyone()
    return run


def _outputs(stages: Mapping[str, Dataset], resumed: str | None) -> list[str]:
    names = [f"{name}.csv" for stage in stages for name in TABLE_NAMES.get(stage, ())]
    if "train" in stages:
        names += [MODEL_FOLDER] if resumed else [MODEL_FOLDER, CHECKPOINTS]
    return names


def _store_model(folder: RunFolder, pipeline: CommonsensePipeline, card: str) -> None:
    """Before scoring, so that a fault there does not cost the training."""
    if folder.writable:
        with atomic(folder.writable / MODEL_FOLDER) as staged:
            pipeline.save_pretrained(staged)
            write_text(staged / "README.md", card)
            folder.clear()


def _encode(encode: InputEncoder, stages: Mapping[str, Dataset], is_main: bool) -> dict[str, list[Group]]:
    groups: dict[str, list[Group]] = {stage: [] for stage in stages}
    for stage, items in stages.items():
        with tqdm(total=len(items), desc=f"Encoding {stage}", unit=" items", delay=1, disable=not is_main) as progress:
            for batch in items.with_format("arrow").iter(_ENCODED_TOGETHER):
                groups[stage] += encode(batch.to_pylist())
                progress.update(len(batch))
        if is_main and (cut := sum(group.cut for group in groups[stage])):
            logger.warning("%d of %d %s items were cut to fit --max_seq_length.", cut, len(items), stage)
    return groups


def _keeps_head(design: Design, start: Pretrained, trains: bool) -> bool:
    if has_design(start, design):
        return True
    if not trains:
        raise InputError(f"{start.name} was not trained with these graphs. Leave out --knowledge, or add --do_train.")
    if start.task:
        logger.warning("The head of %s is of another design. Only its encoder is kept.", start.name)
    return False
