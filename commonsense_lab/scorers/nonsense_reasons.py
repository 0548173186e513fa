"""An explainer's reasons for the statements that a judge has called nonsense."""

from collections.abc import Callable, Collection
from typing import Any

from ..models.pipelines import open_explainer, pipeline_of
from ..models.pretrained import Model
from .statements import best_device

_REASONS_AT_ONCE = 64


def reason_writer(explainer: Model, batch_size: int | None) -> Callable[[Collection[str]], dict[str, str]]:
    """Return a function from some statements to the reason for each."""
    writer, device = open_explainer(explainer), best_device()
    explain: Any = pipeline_of(
        writer.model_to_score().to(device), writer.tokenizer, device=device, batch_size=batch_size or _REASONS_AT_ONCE
    )

    def write(statements: Collection[str]) -> dict[str, str]:
        by_length = sorted(statements, key=lambda text: (len(text), text))
        return {text: output["reason"] for text, output in zip(by_length, explain(by_length), strict=True)}

    return write
