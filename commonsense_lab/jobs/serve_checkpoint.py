"""Open a checkpoint or a mended language model for `serve`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr
import torch
from huggingface_hub import ModelCard
from transformers.utils import cached_file

from data_utils.errors import InputError

from ..arguments import TasksArguments
from ..models.loading import loading, location
from ..models.pipelines import explainer_pipeline, load_pipeline, pipeline_of
from ..models.pretrained import Pretrained
from ..models.speedups.token_batches import BatchLimit
from ..publishing.batching import Batcher
from ..publishing.live_chat import build_chat_page
from ..publishing.live_page import Chooser, build_page
from ..publishing.space import open_for_page, title_of
from ..runs.folder import ADAPTER_FOLDER, MODEL_FOLDER
from ..scorers.statements import StatementScorer
from .ask import models_of_mending, replier

REPLY_TOKENS = 48


def open_served(model: str, explainer: str | None) -> tuple[Batcher | None, gr.Blocks]:
    """Return what the API scores with, if the model scores single statements, and the page."""
    if mending := _mending_of(model):
        if explainer:
            raise InputError(f"--explainer goes beside a scorer, and {model} is a mended language model. Leave it out.")
        return None, _chat_page(*mending, title_of(model))
    checkpoint, explain = open_for_page(model), explainer_pipeline(explainer, model)
    if not (checkpoint.task and checkpoint.task.scores_statements):
        return None, build_page(Chooser.of(load_pipeline(model)), title_of(model), explain)
    checkpoint.dtype = torch.float32  # In half precision, a statement's batch moves its probability visibly.
    # The page's pipeline and the API's judge share the one model that `checkpoint` holds.
    pipeline = pipeline_of(checkpoint.model, checkpoint.tokenizer)
    batcher, choose = Batcher(StatementScorer.of(checkpoint, pipeline.device, BatchLimit())), Chooser.of(pipeline)
    return batcher, build_page(replace(choose, ranked=batcher.in_turn(choose.ranked)), title_of(model), explain)


def _mending_of(model: str) -> tuple[dict[str, str], dict[str, Any]] | None:
    """Find the models before and after, from a mending's folder, from its model, or from the card of a copy."""
    folder = Path(model).expanduser().resolve()
    run = folder.parent if folder.name in (MODEL_FOLDER, ADAPTER_FOLDER) and folder.is_dir() else folder
    if found := models_of_mending(run):
        return found
    if not (mended := Pretrained.open(model)).is_mended:
        return None
    place, revision = location(mended.name)
    with loading(model):
        card = cached_file(place, "README.md", revision=revision, _raise_exceptions_for_missing_entries=False)
    if not isinstance(base := card and ModelCard.load(card).data.get("base_model"), str):
        raise InputError(
            f"The page sets {model} beside the model that it was mended from, and its card names none. Give the "
            "mending's --output_dir, or add base_model to the metadata of its README.md."
        )
    return {"before": base, "after": model}, {}


def _chat_page(models: dict[str, str], asking: dict[str, Any], title: str) -> gr.Blocks:
    arguments = TasksArguments(**asking, max_new_tokens=REPLY_TOKENS)
    after = replier(models["after"], arguments)
    try:
        before = replier(models["before"], arguments)
    except InputError as error:
        raise InputError(f"The page also needs the model that {models['after']} was mended from. {error}") from error
    return build_chat_page(before, after, title)
