"""Serve a model's live page and the HTTP API, on one port. Only a checkpoint or an explainer imports torch."""

from typing import Any

import gradio as gr
from fastapi import FastAPI

from ..publishing.batching import Batcher
from ..publishing.listening import listen, run
from ..publishing.live_judge import judge_as_chooser
from ..publishing.live_page import UNNAMED, build_page
from ..publishing.service import build_api
from ..scorers.judges import is_exported, open_judge


def serve(model: str, host: str, port: int | None, explainer: str | None) -> None:
    with listen(host, port) as listener:  # This comes first, since loading a model can take minutes.
        run(build_app(model, explainer), listener)


def build_app(model: str, explainer: str | None = None) -> FastAPI:
    if is_exported(model):
        batcher, page = _of_exported(model, explainer)
    else:
        from .serve_checkpoint import open_served

        batcher, page = open_served(model, explainer)
    # Gradio would otherwise show a visitor the text of any exception, which may name the server's folders.
    return gr.mount_gradio_app(build_api(batcher), page, "/", show_error=False, ssr_mode=False)


def _of_exported(model: str, explainer: str | None) -> tuple[Batcher | None, gr.Blocks]:
    judge: Any = open_judge(model)
    batcher, explain = Batcher(judge), None
    if explainer:
        from ..models.pipelines import open_explainer, pipeline_of

        writer = open_explainer(explainer)
        explain = pipeline_of(writer.model, writer.tokenizer)
    return batcher, build_page(judge_as_chooser(batcher, judge.tokenizer.truncation["max_length"]), UNNAMED, explain)
