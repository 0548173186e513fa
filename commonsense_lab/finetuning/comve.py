"""ComVE: tell sense from nonsense, with the plain head, Bai and Zhou's (their section 3.3), or their baselines."""

import logging
import os
import string
from collections.abc import Mapping
from typing import Any

from datasets import DatasetDict
from transformers import PreTrainedTokenizerBase

from data_utils.comve import VERDICTS, load_comve
from data_utils.errors import InputError
from data_utils.sources import Data, describe
from modeling.configuration import WordModelConfig
from modeling.families import member_config

from ..analyses.statements import texts_of
from ..arguments import ComveArguments
from ..pretrained import Model, Pretrained
from ..runs import Run
from ..settings import named_settings
from .baselines import BASELINES, baseline_start
from .benchmark import Benchmark
from .comparison import run_or_compare
from .models import Design
from .sense import SenseStudy, task_of

logger = logging.getLogger(__name__)


def run_comve(
    data: Data | None = None,
    model: Model | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Train, score or predict on ComVE. `settings` are the flags of `run_comve.py`.

    A loaded `model` is copied, never changed. Nothing is stored without an `output_dir`.
    """
    return run_or_compare(COMVE, named_settings(data, model, config, settings), tokenizer)


def _load(data: Data, arguments: ComveArguments) -> DatasetDict:
    return load_comve(data, arguments.subtask, arguments.label_base, arguments.columns)


def _open_start(arguments: ComveArguments, tokenizer: PreTrainedTokenizerBase | None) -> Pretrained:
    if arguments.system not in BASELINES:
        return Pretrained.open(arguments.model_name_or_path, tokenizer)
    if arguments.model_name_or_path != ComveArguments.model_name_or_path:
        named = Pretrained.open(arguments.model_name_or_path, tokenizer)
        if _stored_settings(named).get("system") == arguments.system:
            return named
        logger.warning("--system %s has no encoder, so %s is not used.", arguments.system, describe(named.name))
    splits = _load(arguments.data, arguments)
    train = splits["train"] if "train" in splits else next(iter(splits.values()))
    return baseline_start(arguments, (text for item in train for text in texts_of(item)))


def _is_untrained(arguments: ComveArguments) -> bool:
    if arguments.system == "zero_shot" and arguments.do_train:
        raise InputError("--system zero_shot trains nothing. Leave out --do_train.")
    return arguments.system == "zero_shot"


def _design(arguments: ComveArguments, start: Pretrained) -> Design:
    if arguments.subtask == "b" and arguments.input_format == "pair":
        raise InputError("--input_format pair joins the two statements of subtask A. Leave it out for subtask B.")
    is_baseline = isinstance(member_config(start.config), WordModelConfig)
    if is_baseline != (arguments.system in BASELINES):
        raise InputError(f"{start.name} is one of the baselines, and has no encoder. Leave out --system.")
    if arguments.system != "encoder" and arguments.head != "plain":
        raise InputError(f"--head {arguments.head} needs --system encoder.")
    if arguments.system == "zero_shot" and (arguments.input_format == "pair" or arguments.folds > 1):
        raise InputError(
            "--system zero_shot scores each text alone, with one model. Leave out --input_format and --folds."
        )
    task = task_of(arguments)
    summary = None if arguments.head == "plain" else "hidden_states"
    return Design(
        task, summary, folds=arguments.folds, statement_loss=arguments.statement_loss * task.scores_statements
    )


def _stored_settings(checkpoint: Pretrained) -> dict[str, Any]:
    if checkpoint.task is None or not checkpoint.task.name.startswith("comve_"):
        return {}
    member = member_config(checkpoint.config)
    return {
        "subtask": checkpoint.task.name.removeprefix("comve_"),
        "input_format": checkpoint.task.input_format,
        "head": "hidden_states" if hasattr(member, "summary") else "plain",
        "system": member.system if isinstance(member, WordModelConfig) else "encoder",
        "folds": getattr(checkpoint.config, "members", 1),
    }


def _candidate_name(item: Mapping[str, Any], position: int) -> str:
    if len(item.get("statements", ())) == 1:
        return VERDICTS[position]
    lettered = "reasons" in item and len(item["reasons"]) <= len(string.ascii_uppercase)
    return string.ascii_uppercase[position] if lettered else str(position)


COMVE = Benchmark(
    title="ComVE",
    arguments=ComveArguments,
    id_columns=("id",),
    load=_load,
    design=_design,
    stored_settings=_stored_settings,
    candidate_name=_candidate_name,
    open_start=_open_start,
    is_untrained=_is_untrained,
    study=SenseStudy,
)
