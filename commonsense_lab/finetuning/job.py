"""The steps that both trainers take: check the input, build, train, store, score, report."""

import logging
import shutil
import tempfile
import time
from collections.abc import Mapping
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
from ..runs import MODEL_FOLDER, Run, RunFolder
from ..settings import resolve
from .benchmark import Benchmark
from .models import Design, build_model
from .outcome import Outcome
from .plan import load_stages, settle_arguments
from .trainer import GroupTrainer
from .training_arguments import training_arguments

logger = logging.getLogger(__name__)

_ENCODED_TOGETHER = 1000


def finetune(benchmark: Benchmark, given: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None) -> Run:
    with tempfile.TemporaryDirectory() as scratch, as_input_errors():
        return _finetune(benchmark, resolve(benchmark.arguments, given, TrainingArguments), tokenizer, Path(scratch))


def _finetune(
    benchmark: Benchmark, chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None, scratch: Path
) -> Run:
    began = time.monotonic()
    start = Pretrained.open(chosen.get("model_name_or_path", benchmark.arguments.model_name_or_path), tokenizer)
    if start.tokenizer.pad_token_id is None:
        raise InputError(f"{start.name} has no padding token. Training takes an encoder, such as BERT or RoBERTa.")
    arguments = settle_arguments(benchmark, chosen, start)
    settings = {name: value for name, value in {**chosen, **vars(arguments)}.items() if name != "hub_token"}
    trains = arguments.do_train
    training = training_arguments(settings, scratch, encoder_config(start.config).hidden_size, trains)

    with training.main_process_first(desc="preparing the data"):  # the others then find the cache filled
        stages = load_stages(benchmark, arguments, chosen)
        is_main = training.process_index == 0
        folder = RunFolder.claim(arguments.output_dir, overwrite=arguments.overwrite, is_main=is_main, trains=trains)
        design = benchmark.design(arguments, start)
    encode = InputEncoder(design.task, start.tokenizer, design.graphs)
    groups = {stage: _encode(encode, items, stage, is_main) for stage, items in stages.items()}

    set_seed(arguments.seed)
    keep_head = _fits_head(design, start, trains)
    model = build_model(design, start, keep_head=keep_head, attention_dropout=arguments.attention_dropout)
    trainer = GroupTrainer(model, start.tokenizer, training, groups.get("train"), groups.get("eval"))
    pipeline = CommonsensePipeline(model=model, tokenizer=start.tokenizer, task="commonsense", device=model.device)
    del start  # a second copy of the weights
    settings.update(bf16=training.bf16, **({"layout": design.task.input_format} if "layout" in settings else {}))
    outcome = Outcome(benchmark, stages, groups)

    def card() -> str:
        return model_card(design.task, settings, outcome.summary(), [graph.kind for graph in design.graphs])

    if trains:
        earlier = set(Path(training.output_dir).glob("checkpoint-*"))
        outcome.add_training(trainer.train(training.resume_from_checkpoint).metrics, trainer.state.log_history)
        if folder.writable:
            with atomic(folder.writable / MODEL_FOLDER) as staged:
                pipeline.save_pretrained(staged)
                write_text(staged / "README.md", card())
                folder.clear()
            if not any(name.startswith("save_") for name in chosen):  # they were kept only in case of a crash
                for checkpoint in set(folder.writable.glob("checkpoint-*")) - earlier:
                    shutil.rmtree(checkpoint)
    for stage in groups:
        if stage != "train":
            outcome.add_scores(stage, *trainer.score(groups[stage]))
    if trains and folder.writable:
        write_text(folder.writable / MODEL_FOLDER / "README.md", card())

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


def _encode(encode: InputEncoder, items: Dataset, stage: str, is_main: bool) -> list[Group]:
    groups: list[Group] = []
    with tqdm(total=len(items), desc=f"Encoding {stage}", unit=" items", delay=1, disable=not is_main) as progress:
        for batch in items.data.to_batches(_ENCODED_TOGETHER):
            groups += encode(batch.to_pylist())
            progress.update(len(batch))
    if is_main and (cut := sum(group.cut for group in groups)):
        logger.warning("%d of %d %s items were cut to fit --max_seq_length.", cut, len(groups), stage)
    return groups


def _fits_head(design: Design, start: Pretrained, trains: bool) -> bool:
    """Whether `start` has a trained head of this very design."""
    if start.task is None:
        return False
    theirs = (start.task.name, start.task.input_format, getattr(start.config, "summary", None))
    same_graphs = list(design.graphs) == getattr(start.model, "graphs", [])
    if theirs == (design.task.name, design.task.input_format, design.summary) and same_graphs:
        return True
    if not trains:
        raise InputError(f"{start.name} was not trained with these graphs. Leave out --knowledge, or add --do_train.")
    logger.warning("The head of %s is of another design. Only its encoder is kept.", start.name)
    return False
