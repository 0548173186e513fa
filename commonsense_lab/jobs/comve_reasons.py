"""ComVE's subtask C: write why a statement is against common sense, after training or by a prompt alone."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from transformers import GenerationConfig

from data_utils.errors import InputError
from modeling.encoding import Group
from modeling.explainer import ExplanationPipeline, Prompter
from modeling.families import encoder_config, position_limit
from modeling.task import EXPLAINER, TrainedTask

from ..arguments import ComveArguments
from ..evaluation.reasons import ReasonRanker, write_reasons
from ..models.classifiers import try_training_flags
from ..models.language_model import fast_dtype
from ..models.pretrained import Pretrained
from ..models.soundness import trial_of
from ..models.spec import ModelSpec
from ..models.writer import decoding, require_writer, writer_around
from ..reporting.accuracy import data_counts, nothing_measured, training_findings
from ..reporting.findings import Findings
from ..reporting.reasons import REASON_TABLES, reason_findings
from ..runs.run import Run
from ..scorers.encoded import Encoder
from ..settings import arguments_of
from ..tasks.comve_items import REASON_ITEMS, comve_splits
from ..training.generation_loss import Generation, encode_references, prompter_for
from ..training.tuning import TrainingItems
from ..training.writer import train_writer
from .flags import Resources, settled_arguments, trainer_arguments, zero_shot_arguments
from .setup import Setup
from .steps import claimed, finish
from .storing import Trained, store, stored_before

logger = logging.getLogger(__name__)

NUM_BEAMS, MAX_NEW_TOKENS = 4, 48
_TITLE = "ComVE"
_OF_CLASSIFIERS = ("folds", "head", "input_format", "reasons", "vectors")
_TRIAL = {"statement": "So", "references": ["It is"]}


@dataclass(frozen=True, kw_only=True)
class WritingSetup(Setup):
    prompter: Prompter
    decoding: GenerationConfig
    ranker: ReasonRanker | None  # the model of --judge


def read_for_writing(chosen: Mapping[str, Any], resources: Resources, base_model: Pretrained) -> WritingSetup:
    """Read and check all input."""
    arguments = _arguments(chosen, base_model)
    training = trainer_arguments(arguments, chosen, base_model)
    with training.main_process_first(local=False, desc="preparing the data"):  # the others find the cache filled
        splits = comve_splits(replace(arguments, subtask="c"), chosen, resources.cache)
        ranker = None if arguments.judge is None else ReasonRanker(arguments, splits, resources.cache)
    if not arguments.do_train and not base_model.is_explainer:
        base_model.dtype = base_model.dtype or fast_dtype(base_model, training.device)
    model, generation = writer_around(base_model), _decoding(arguments, base_model)
    prompter = _prompter(arguments, base_model, generation.max_new_tokens)
    groups = encode_references([_TRIAL], prompter, generation)
    with trial_of(base_model.name), torch.no_grad():
        Generation().loss(model, Generation().collator(model, base_model.tokenizer)(groups))
        if arguments.do_train:
            try_training_flags(model, arguments)
    return WritingSetup(
        title=_TITLE,
        names=REASON_ITEMS,
        chosen=chosen,
        arguments=arguments,
        training=training,
        resources=resources,
        base_model=base_model,
        weights=base_model,
        spec=ModelSpec(TrainedTask(EXPLAINER, "prompt", arguments.max_seq_length), summary=None),
        splits=splits,
        prompter=prompter,
        decoding=generation,
        ranker=ranker,
    )


def run_writing(setup: WritingSetup) -> Run:
    arguments, splits, groups = setup.arguments, setup.splits.used, _encoded(setup)
    with claimed(setup, [f"{name}.csv" for split in splits for name in REASON_TABLES.get(split, ())]):
        if (trained := stored_before(setup, setup.base_model) if arguments.do_train else _prompted(setup)) is None:
            items, writer = TrainingItems(groups["train"], groups.get("eval")), (setup.prompter, setup.decoding)
            trained = store(setup, *train_writer(setup.base_model, *writer, items, setup.recipe(), setup.run))
        pipeline, size = trained.pipeline, arguments.per_device_eval_batch_size
        setup.ready_for_scoring(pipeline.model)
        written = {
            split: write_reasons(pipeline, scored, size, arguments.int8, split)
            for split, scored in setup.splits.scored.items()
        }

        findings = reason_findings(written, setup.ranker)
        if not written:
            findings += Findings([nothing_measured(len(splits["train"]))])
        used = {"prompt": pipeline.prompter.prompt, "chat_template": pipeline.prompter.chat}
        used |= {name: getattr(pipeline.generation, name) for name in ("num_beams", "max_new_tokens")}
        findings += training_findings(trained.fits) + data_counts(groups) + Findings(results={"generation": used})
        return finish(setup, findings, pipeline, _recorded(setup.settings()))


def is_zero_shot(arguments: ComveArguments) -> bool:
    if arguments.system == "zero_shot" and arguments.do_train:
        raise InputError("--system zero_shot trains nothing. Leave out --do_train.")
    return arguments.system == "zero_shot"


def check_flags(arguments: ComveArguments) -> None:
    if arguments.system not in ("encoder", "zero_shot"):
        raise InputError(f"--system {arguments.system} cannot write a reason. Leave it out for subtask C.")
    for flag in _OF_CLASSIFIERS:
        if getattr(arguments, flag) != getattr(ComveArguments, flag):
            raise InputError(f"--{flag} is for the subtasks in which a model chooses. Leave it out for subtask C.")


def _arguments(chosen: Mapping[str, Any], base_model: Pretrained) -> ComveArguments:
    check_flags(arguments := arguments_of(ComveArguments, chosen))
    if (metric := chosen.get("metric_for_best_model") or "loss").removeprefix("eval_") != "loss":
        raise InputError(f"In subtask C, --metric_for_best_model takes loss, not {metric!r}.")
    require_writer(base_model)
    base_model.writes = True
    if is_zero_shot(arguments):
        arguments = zero_shot_arguments(arguments, base_model)
        if not base_model.is_explainer:  # which is prompted as it was trained
            return arguments
    stored = {"subtask": "c", "prompt": base_model.config.commonsense["prompt"]} if base_model.is_explainer else None
    return settled_arguments(ComveArguments, chosen, base_model, stored, _TITLE)


def _decoding(arguments: ComveArguments, source: Pretrained) -> GenerationConfig:
    own = source.model.generation_config
    beams, tokens = (own.num_beams, own.max_new_tokens) if source.is_explainer else (None, None)
    beams, tokens = arguments.num_beams or beams or NUM_BEAMS, arguments.max_new_tokens or tokens or MAX_NEW_TOKENS
    return decoding(own, source.tokenizer, beams, tokens)


def _prompter(arguments: ComveArguments, source: Pretrained, new_tokens: int) -> Prompter:
    # Training teaches its own prompt. A chat model that is only prompted expects the template that it knows.
    chat = not arguments.do_train and not source.is_explainer and bool(source.tokenizer.chat_template)
    prompter = prompter_for(source, arguments.prompt, arguments.max_seq_length, chat)
    if (limit := position_limit(encoder_config(source.config))) is None:
        return prompter
    if new_tokens >= limit:
        raise InputError(f"{source.name} has room for {limit} tokens. Give a --max_new_tokens well below that.")
    room = limit - new_tokens if prompter.is_continued else limit
    return replace(prompter, max_length=min(prompter.max_length, room))


def _encoded(setup: WritingSetup) -> dict[str, Sequence[Group]]:
    encoder = Encoder(lambda items: encode_references(items, setup.prompter, setup.decoding))
    groups: dict[str, Sequence[Group]] = {split: encoder(items, split) for split, items in setup.splits.used.items()}
    for split, of_split in groups.items() if setup.run.is_main else ():
        if cut := sum(group.cut for group in of_split):
            message = "%d of %d %s items were cut to fit --max_seq_length or --max_new_tokens."
            logger.warning(message, cut, len(of_split), split)
    return groups


def _prompted(setup: WritingSetup) -> Trained:
    """Return the given model as it is, for a run that trains nothing."""
    base_model, device = setup.base_model, setup.training.device
    model = writer_around(base_model)
    model.generation_config = setup.decoding
    base_model.release()
    return Trained(
        ExplanationPipeline(model.to(device), base_model.tokenizer, prompter=setup.prompter, device=device), []
    )


def _recorded(settings: Mapping[str, Any]) -> dict[str, Any]:
    unused: tuple[str, ...] = (*_OF_CLASSIFIERS, "recurrent_size", "statement_loss", "calibrate")
    unused += ("system",) if settings["system"] == "encoder" else ()  # that default's name would mislead here
    return {name: value for name, value in settings.items() if name not in unused}
