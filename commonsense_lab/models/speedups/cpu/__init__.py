"""What makes a model faster on a CPU without being part of it. All of it is undone when the work ends."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from torch.nn.functional import gelu
from transformers import PreTrainedModel
from transformers.activations import NewGELUActivation

from ..patching import replacing
from .memory import reusing_freed_memory
from .products import int8_linear, linears_through, onednn_is_faster, onednn_linear


@contextmanager
def tuned_for_cpu(model: PreTrainedModel, int8: bool = False) -> Iterator[None]:
    """Only `int8`, which cannot train, changes a result by more than rounding."""
    product = int8_linear if int8 else onednn_linear if onednn_is_faster() else None
    # GPT-2's activation is written out as eight operations, and torch has the same function as one.
    fused = {each: partial(gelu, approximate="tanh") for each in model.modules() if type(each) is NewGELUActivation}
    linears = linears_through(model, product) if product else nullcontext()
    with reusing_freed_memory(), linears, replacing("forward", fused):
        yield
