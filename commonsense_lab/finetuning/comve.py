"""ComVE: tell sense from nonsense, with the plain head or Bai and Zhou's (their section 3.3)."""

import os
import string
from collections.abc import Mapping
from typing import Any

from transformers import PreTrainedTokenizerBase

from data_utils.comve import load_comve
from data_utils.errors import InputError
from data_utils.sources import Data
from modeling.task import Task

from ..arguments import ComveArguments
from ..pretrained import Model, Pretrained
from ..runs import Run
from ..settings import named_settings
from .benchmark import Benchmark
from .comparison import run_or_compare
from .models import Design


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


def _design(arguments: ComveArguments, start: Pretrained) -> Design:
    if arguments.subtask == "b" and arguments.input_format == "pair":
        raise InputError("--input_format pair joins the two statements of subtask A. Leave it out for subtask B.")
    task = Task(f"comve_{arguments.subtask}", arguments.input_format, arguments.max_seq_length)
    return Design(task, None if arguments.head == "plain" else "hidden_states")


def _stored_settings(checkpoint: Pretrained) -> dict[str, Any]:
    if checkpoint.task is None or not checkpoint.task.name.startswith("comve_"):
        return {}
    return {
        "subtask": checkpoint.task.name.removeprefix("comve_"),
        "input_format": checkpoint.task.input_format,
        "head": "hidden_states" if hasattr(checkpoint.config, "summary") else "plain",
    }


def _candidate_name(item: Mapping[str, Any], position: int) -> str:
    lettered = "reasons" in item and len(item["reasons"]) <= len(string.ascii_uppercase)
    return string.ascii_uppercase[position] if lettered else str(position)


COMVE = Benchmark(
    title="ComVE",
    arguments=ComveArguments,
    id_columns=("id",),
    load=lambda data, arguments: load_comve(data, arguments.subtask),
    design=_design,
    stored_settings=_stored_settings,
    candidate_name=_candidate_name,
)
