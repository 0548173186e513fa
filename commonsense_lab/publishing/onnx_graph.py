"""Trace a scorer of statements into an ONNX graph, from a batch of tokens to each row's probability of being true."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
from io import StringIO
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling

from data_utils.errors import InputError
from modeling.families import encoder_config
from modeling.groups import lone_log_odds
from modeling.scorer import CommonsenseModel
from modeling.task import TrainedTask

from ..models.speedups.cpu.lean import can_run_lean, layer_output
from ..models.speedups.patching import members_of, replacing
from ..scorers.exported import INPUTS, OUTPUT

_OPSET = 20  # the first with Gelu as one operator


class _Probability(nn.Module):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model, self.sign = model, 1 if TrainedTask.of(model.config).format.true_label else -1

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        output = self.model(input_ids=input_ids, attention_mask=attention_mask)
        return (self.sign * lone_log_odds(output.get("member_logits", output.logits[None]))).sigmoid()


def traced(model: PreTrainedModel, name: str) -> ir.Model:
    """The calibration goes with the graph, since it is folded into the model's last layer."""
    encoder_config(model.config).use_cache = False
    stock = (each.base_model for each in members_of(model) if not isinstance(each, CommonsenseModel))
    lean = {encoder: partial(_first_token_forward, encoder) for encoder in stock if can_run_lean(encoder)}
    # The second row is padded, so that the trace cannot take a short cut that holds only without padding.
    mask = torch.tensor([[1] * 5, [1] * 3 + [0] * 2, [1] * 5])
    free = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    try:
        with replacing("forward", lean), _quietly(), torch.no_grad():
            program = torch.onnx.export(
                _Probability(model).eval(),
                (mask.clone(), mask),
                input_names=INPUTS,
                output_names=[OUTPUT],
                dynamic_shapes=(free, free),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise cannot_export(name, "torch cannot turn it into ONNX", error) from error
    assert program is not None
    for value in (*program.model.graph.inputs, *program.model.graph.outputs):
        value.shape = ir.Shape(["statements", "tokens"][: len(value.shape or ())])
    # The exporter notes the lines of source behind each node, with the paths of this machine.
    ClearMetadataAndDocStringPass()(program.model)
    return program.model


def cannot_export(name: str, cause: str, error: Exception) -> InputError:
    detail = str(error.__cause__ or error).strip().partition("\n")[0]
    return InputError(
        f"{name} cannot be exported, since {cause}. Use the checkpoint itself, or train from an encoder such as "
        f"BERT. ({detail:.200})"
    )


def _first_token_forward(
    encoder: PreTrainedModel, input_ids: torch.Tensor, attention_mask: torch.Tensor, **_: Any
) -> BaseModelOutputWithPooling:
    """Compute the last layer only for the first token, which is all that the stock heads read."""
    rows, length = input_ids.shape
    hidden = encoder.embeddings(input_ids=input_ids, token_type_ids=torch.zeros_like(input_ids))
    hidden = getattr(encoder, "embeddings_project", nn.Identity())(hidden).flatten(0, 1)
    padding = (1 - attention_mask[:, None, None, :].float()) * torch.finfo(torch.float32).min

    def attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, rate: float) -> torch.Tensor:
        """Each is (tokens, heads, head width)."""
        query, key, value = (part.view(rows, -1, *part.shape[1:]).transpose(1, 2) for part in (queries, keys, values))
        weights = (query @ key.mT * query.shape[-1] ** -0.5 + padding).softmax(dim=-1)
        return (weights @ value).transpose(1, 2).flatten(0, 1)

    *lower, last = encoder.encoder.layer
    for layer in lower:
        hidden = layer_output(layer, hidden, hidden, attend)
    first = layer_output(last, hidden.view(rows, length, -1)[:, 0], hidden, attend)[:, None]
    return BaseModelOutputWithPooling(first, pooler(first) if (pooler := getattr(encoder, "pooler", None)) else None)


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence the exporter, which reports on its own insides, and prints the whole graph when it fails."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)
