"""`--torch_compile`: a model's forward pass and its loss as one graph."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch._dynamo import maybe_mark_dynamic
from transformers import PreTrainedModel

from ...soundness import in_evaluation_mode
from .buckets import BY_GROUP, TOKEN_FILLERS


def compiled(loss: Callable[..., Any], model: PreTrainedModel, options: Mapping[str, Any]) -> Callable[..., Any]:
    """Compile `loss` with these options of `torch.compile`.

    Its outputs are valid only until the next call, because a CUDA graph overwrites them.
    """
    if getattr(model.config, "summary", None) == "hidden_states":
        # Run it once now. transformers installs its hooks for hidden states on first use, which would break the graph.
        with torch.no_grad(), in_evaluation_mode(model.base_model) as encoder:
            encoder(input_ids=torch.ones(1, 16, dtype=torch.long, device=model.device), output_hidden_states=True)
    graph, weights = torch.compile(loss, **options), list(model.parameters())

    def step(model: torch.nn.Module, batch: Mapping[str, torch.Tensor]) -> Any:
        # Unless it is told, torch compiles for the first shape, and again for each size that it then sees change.
        for name, value in batch.items():
            if name not in BY_GROUP:
                maybe_mark_dynamic(value, [0, 1] if name in TOKEN_FILLERS else 0)
        # A gradient that is being accumulated is an output too, and has to outlive this call.
        for weight in weights:
            if weight.grad is not None:
                weight.grad = weight.grad.clone()
        torch.compiler.cudagraph_mark_step_begin()
        return graph(model, batch)

    return step
