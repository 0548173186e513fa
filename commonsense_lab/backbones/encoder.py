"""A pretrained transformer under the stock classifier, or under one of `CommonsenseModel`'s summaries."""

from transformers import PreTrainedConfig, PreTrainedModel

from data_utils.errors import InputError
from modeling.configuration import CommonsenseConfig

from .pretrained import Pretrained, pooler_of
from .spec import Backbone, ModelSpec


def _configure(spec: ModelSpec, base_model: Pretrained, attention_dropout: float | None) -> PreTrainedConfig:
    config = base_model.bare_config(attention_dropout)
    if spec.summary is None:
        return config
    return CommonsenseConfig(
        encoder_config=config,
        summary=spec.summary,
        **{name: getattr(base_model.tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")},
        graph_kinds=[graph.kind for graph in spec.graphs],
        graph_relations=[len(graph.relations) for graph in spec.graphs],
    )


def _copy_weights(base_model: Pretrained, model: PreTrainedModel) -> None:
    lacking = model.base_model.load_state_dict(base_model.encoder.state_dict(), strict=False).missing_keys
    if missing := [key for key in lacking if not key.startswith("pooler.")]:
        raise InputError(
            f"{base_model.name} is a {type(base_model.encoder).__name__}, and training needs a whole "
            f"{type(model.base_model).__name__}, with weights such as {missing[0]}. Give an encoder such as BERT."
        )
    theirs, ours = base_model.pooler, pooler_of(model)
    if theirs is not None and ours is not None:
        ours.load_state_dict(theirs.state_dict())


ENCODER = Backbone(accepts=lambda config: True, configure=_configure, copy_weights=_copy_weights)
