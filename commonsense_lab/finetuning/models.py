"""Put a new head on a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from data_utils.errors import InputError
from modeling.configuration import CommonsenseConfig
from modeling.families import encoder_config
from modeling.graph_index import GraphIndex
from modeling.scorer import CommonsenseModel
from modeling.task import Task

from ..pretrained import Pretrained


@dataclass(frozen=True)
class Design:
    task: Task
    summary: str | None  # one of CommonsenseConfig's, or None for the stock classifier
    graphs: Sequence[GraphIndex] = ()


def has_design(checkpoint: Pretrained, design: Design) -> bool:
    """Whether it has a trained head of this very design. The length of its inputs may differ."""
    if checkpoint.task is None or replace(checkpoint.task, max_length=design.task.max_length) != design.task:
        return False
    same_summary = getattr(checkpoint.config, "summary", None) == design.summary
    return same_summary and getattr(checkpoint.model, "graphs", []) == list(design.graphs)


def build_model(
    design: Design, start: Pretrained, *, keep_head: bool = False, attention_dropout: float | None = None
) -> PreTrainedModel:
    """A new model with the weights of `start`, which stays as it is.

    It is built from a copy of the config and then given the weights. A loaded encoder that is put into a wrapper loses
    its attention mask, and a loaded classifier saves LayerNorm under old names, which resuming then skips.
    """
    config = start.bare_config(attention_dropout)
    if design.summary is None:
        design.task.stamp(config)
        model = AutoModelForSequenceClassification.from_config(config)
    else:
        config = CommonsenseConfig(
            encoder_config=config,
            summary=design.summary,
            **{name: getattr(start.tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")},
            graph_kinds=[graph.kind for graph in design.graphs],
            graph_relations=[len(graph.relations) for graph in design.graphs],
        )
        design.task.stamp(config)
        model = CommonsenseModel(config)
        model.graphs = list(design.graphs)

    if keep_head:
        model.load_state_dict(start.model.state_dict())
    else:
        _copy_encoder(start, model)
    return model


def freeze_lowest_layers(model: PreTrainedModel, count: int) -> None:
    """With all that lies beneath them, so that the backward pass ends above them."""
    encoder, depth = model.base_model, encoder_config(model.config).num_hidden_layers
    stacks = (module for module in encoder.modules() if isinstance(module, torch.nn.ModuleList))
    layers = next((stack for stack in stacks if len(stack) == depth), None)
    if layers is None or count > depth:
        raise InputError(
            f"--frozen_layers is {count}, but the encoder has {depth if layers else 'no'} separate layers."
        )
    last_frozen = [*layers[count - 1].parameters()][-1]
    for parameter in encoder.parameters():  # in the order of the forward pass
        parameter.requires_grad_(False)
        if parameter is last_frozen:
            break


def _copy_encoder(start: Pretrained, model: PreTrainedModel) -> None:
    outcome = model.base_model.load_state_dict(start.encoder.state_dict(), strict=False)
    if missing := [key for key in outcome.missing_keys if not key.startswith("pooler.")]:
        raise InputError(f"{start.name} is not a plain encoder: it lacks weights such as {missing[0]}.")
    theirs, ours = _pooler(start.model), _pooler(model)
    if theirs is not None and ours is not None:
        ours.load_state_dict(theirs.state_dict())


def _pooler(model: PreTrainedModel) -> torch.nn.Linear | None:
    own = model.config.model_type == CommonsenseConfig.model_type
    pooler = getattr(model if own else model.base_model, "pooler", None)
    dense = getattr(pooler, "dense", pooler)
    return dense if isinstance(dense, torch.nn.Linear) else None
