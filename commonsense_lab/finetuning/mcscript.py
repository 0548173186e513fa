"""MCScript: answer questions on a passage, with Da and Kasai's knowledge branch (their section 3.4)."""

import logging
import os
from typing import Any

from transformers import PreTrainedTokenizerBase

from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.questions import load_questions
from data_utils.sources import Data
from modeling.families import SHARED_LAYOUT_FAMILIES, encoder_config
from modeling.task import Task

from ..arguments import McscriptArguments
from ..graphs import open_graphs, with_shuffled_relations
from ..pretrained import Model, Pretrained
from ..runs import Run
from ..settings import named_settings
from .benchmark import Benchmark
from .comparison import run_or_compare
from .models import Design
from .reading import ReadingStudy, question_facets

logger = logging.getLogger(__name__)


def run_mcscript(
    data: Data | None = None,
    model: Model | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Train, score or predict on multiple-choice questions. `settings` are the flags of `run_mcscript.py`.

    `knowledge` may also be a mapping from a graph's kind to its path or `Dataset`. A loaded `model` is copied, never
    changed. Without an `output_dir`, only the cache is written.
    """
    return run_or_compare(MCSCRIPT, named_settings(data, model, config, settings), tokenizer)


def _design(arguments: McscriptArguments, start: Pretrained) -> Design:
    layout = arguments.layout if arguments.passages else "no_passage"
    family = encoder_config(start.config).model_type
    if layout == "shared" and family not in SHARED_LAYOUT_FAMILIES:
        logger.warning("%s encoders cannot share a passage exactly, so this run uses the slower joint layout.", family)
        layout = "joint"
    graphs = open_graphs(arguments.knowledge, Columns.of(arguments.columns))
    if arguments.shuffle_relations:
        if not graphs:
            raise InputError("--shuffle_relations shuffles the graphs of --knowledge, and none was given.")
        graphs = [with_shuffled_relations(graph, arguments.seed) for graph in graphs]
    if not graphs and _stored_settings(start):
        graphs = start.model.graphs
    summary = "answer" if arguments.pooling == "answer" else "pooled"
    return Design(Task("mcscript", layout, arguments.max_seq_length), summary, graphs)


def _stored_settings(checkpoint: Pretrained) -> dict[str, Any]:
    if checkpoint.task is None or checkpoint.task.name != "mcscript":
        return {}
    pooling = "answer" if checkpoint.config.summary == "answer" else "cls"
    if checkpoint.task.input_format == "no_passage":
        return {"passages": False, "pooling": pooling}
    return {"passages": True, "layout": checkpoint.task.input_format, "pooling": pooling}


MCSCRIPT = Benchmark(
    title="MCScript",
    arguments=McscriptArguments,
    id_columns=("passage_id", "question_id"),
    load=lambda data, arguments: load_questions(data, arguments.label_base, arguments.columns),
    design=_design,
    stored_settings=_stored_settings,
    candidate_name=lambda item, position: item["answer_ids"][position],
    facets=question_facets,
    study=ReadingStudy,
)
