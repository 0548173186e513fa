"""The config of an encoder with a summary and an optional knowledge branch."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec


class CommonsenseConfig(PreTrainedConfig):
    """`summary` is how a candidate becomes one vector:

    - `pooled`: its first token through a dense layer and tanh, as in BERT;
    - `hidden_states`: that, joined with the first token of the last `summary_layers` layers (Bai and Zhou, 3.3);
    - `answer`: the mean of its answer's tokens.

    `graph_relations` has an entry for each graph, its number of relations, in the order of `graph_kinds`.
    """

    model_type = "commonsense"
    sub_configs_defaults = {"encoder_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}  # noqa: RUF012

    encoder_config: Any = None
    summary: str = "pooled"
    summary_layers: int = 2
    graph_kinds: list[str] | None = None
    graph_relations: list[int] | None = None
    relation_size: int = 10
    knowledge_size: int = 32
    commonsense: dict[str, Any] | None = None


CommonsenseConfig.register_for_auto_class()
