"""Serve a model's live page."""

import commonsense_lab as lab

from ..models.pipelines import explainer_pipeline
from ..publishing.live_page import build_page
from ..publishing.space import open_for_page, title_of


def serve(model: str, host: str, port: int | None, explainer: str | None) -> None:
    open_for_page(model)
    explain = explainer_pipeline(explainer, model)
    page = build_page(lab.load_pipeline(model), title_of(model), explain)
    page.launch(server_name=host, server_port=port, share=False)
