"""What makes a model faster without changing its results. Each is tested against the plain way."""

from contextlib import AbstractContextManager

from transformers import PreTrainedModel

from modeling.lean import lean_stock_classifiers

from .accelerator.masks import masks_without_reads


def sped_up(model: PreTrainedModel) -> AbstractContextManager[None]:
    """Within this, a forward pass over a collator's batch takes the way that is fastest on the model's device."""
    return lean_stock_classifiers(model) if model.device.type == "cpu" else masks_without_reads()
