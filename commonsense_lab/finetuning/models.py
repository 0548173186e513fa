"""Put a new head on a pretrained encoder."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import torch
from transformers import PreTrainedModel

from data_utils.errors import InputError
from modeling.configuration import CommonsenseConfig, WordModelConfig
from modeling.ensemble import new_model
from modeling.families import member_config
from modeling.graph_index import GraphIndex
from modeling.task import Task

from ..pretrained import Pretrained, pooler_of
from ..soundness import scoring_fault, trial_of


@dataclass(frozen=True)
class Design:
    task: Task
    summary: str | None  # one of CommonsenseConfig's, or None for the stock classifier and the baselines
    graphs: Sequence[GraphIndex] = ()
    folds: int = 1
    statement_loss: float = 0


def has_design(checkpoint: Pretrained, design: Design) -> bool:
    """Whether it has a trained head of this very design. The length of its inputs may differ."""
    if checkpoint.task is None or replace(checkpoint.task, max_length=design.task.max_length) != design.task:
        return False
    same_summary = getattr(member_config(checkpoint.config), "summary", None) == design.summary
    return same_summary and getattr(checkpoint.model, "graphs", []) == list(design.graphs)


def build_model(
    design: Design, start: Pretrained, *, keep_head: bool = False, attention_dropout: float | None = None
) -> PreTrainedModel:
    """A new model with the weights of `start`, which stays as it is.

    It is built from a copy of the config and then given the weights. A loaded encoder that is put into a wrapper loses
    its attention mask, and a loaded classifier saves LayerNorm under old names, which resuming then skips.
    """
    is_baseline = isinstance(start.config, WordModelConfig)
    config = start.bare_config(None if is_baseline else attention_dropout)
    if design.summary is not None:
        config = CommonsenseConfig(
            encoder_config=config,
            summary=design.summary,
            **{name: getattr(start.tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")},
            graph_kinds=[graph.kind for graph in design.graphs],
            graph_relations=[len(graph.relations) for graph in design.graphs],
        )
    design.task.stamp(config)
    model = new_model(config)
    model.config.pad_token_id = start.tokenizer.pad_token_id  # by which a causal classifier finds the last token
    if design.graphs:
        model.graphs = list(design.graphs)

    if keep_head:
        model.load_state_dict(start.model.state_dict())
    elif is_baseline:
        model.load_state_dict(dict(start.model.named_buffers()), strict=False)  # the word vectors
    else:
        _copy_encoder(start, model)
    return model


def copy_of(checkpoint: Pretrained, design: Design) -> PreTrainedModel:
    """A finished model, for scoring. Only its length of input may change."""
    if not has_design(checkpoint, design):
        raise InputError(
            f"{checkpoint.name} was not trained with these graphs. Leave out --knowledge, or add --do_train."
        )
    model = checkpoint.model if checkpoint.loaded is None else deepcopy(checkpoint.loaded).float()
    design.task.stamp(model.config)
    return model


def require_sound(design: Design, start: Pretrained, *, trains: bool) -> None:
    """Try the model as the run will build it, and refuse it if its scores would mean nothing."""
    with trial_of(start.name):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # so that the verdict does not hang on the draw of the new head
            model = build_model(design, start) if trains else start.model
        if not trains and start.loaded is not None:
            model = deepcopy(model).float()
        fault = scoring_fault(model.eval(), start.tokenizer, is_trained=not trains)
    if fault:
        other_head = "--pooling answer" if design.task.name == "mcscript" else "--head plain"
        cure = f"Try {other_head}, or give" if design.summary in ("pooled", "hidden_states") else "Give"
        raise InputError(
            f"{start.name} cannot be scored soundly with this head: {fault}. "
            f"{cure if trains else 'Train again, from'} an encoder such as BERT or RoBERTa."
        )


def _copy_encoder(start: Pretrained, model: PreTrainedModel) -> None:
    outcome = model.base_model.load_state_dict(start.encoder.state_dict(), strict=False)
    if missing := [key for key in outcome.missing_keys if not key.startswith("pooler.")]:
        raise InputError(
            f"{start.name} is a {type(start.encoder).__name__}, and training needs a whole "
            f"{type(model.base_model).__name__}, with weights such as {missing[0]}. Give an encoder such as BERT."
        )
    theirs, ours = start.pooler, pooler_of(model)
    if theirs is not None and ours is not None:
        ours.load_state_dict(theirs.state_dict())
