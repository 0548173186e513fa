"""What makes a model faster without changing its results. Each is tested against the plain way."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from transformers import PreTrainedModel

from .accelerator.attention import without_cudnn_attention
from .accelerator.masks import masks_without_reads
from .cpu import tuned_for_cpu
from .cpu.dropout import dropout_in_bulk
from .cpu.lean import lean_classifiers
from .cpu.prefixes import reading_prefixes_once


def tuned_for_device(model: PreTrainedModel, int8: bool = False) -> AbstractContextManager[None]:
    """Choose the kernels that suit the model's device, for a whole training or scoring. Only a CPU has `int8`."""
    return tuned_for_cpu(model, int8) if model.device.type == "cpu" else without_cudnn_attention()


@contextmanager
def sped_up(model: PreTrainedModel) -> Iterator[None]:
    """Within this, a forward pass over a collator's batch takes the way that is fastest on the model's device."""
    with lean_classifiers(model), reading_prefixes_once(model), sped_up_for_all_tokens(model):
        yield


def sped_up_for_all_tokens(model: PreTrainedModel) -> AbstractContextManager[None]:
    """Apply only the speed-ups that suit any batch and any head."""
    return dropout_in_bulk(model) if model.device.type == "cpu" else masks_without_reads()
