"""Where encoder families differ in the inputs that they take."""

from transformers import PreTrainedConfig

# These score a packed block as if it stood alone, given position ids and a mask. Others silently may not.
SHARED_LAYOUT_FAMILIES = frozenset({"bert", "distilbert", "electra", "roberta", "xlm-roberta"})
_POSITIONS_FOLLOW_PADDING = frozenset({"roberta", "xlm-roberta", "camembert", "mpnet", "longformer"})


def member_config(config: PreTrainedConfig) -> PreTrainedConfig:
    """Return the members' config for an ensemble, and otherwise `config` itself."""
    return config.member_config() if hasattr(config, "member_config") else config


def encoder_config(config: PreTrainedConfig) -> PreTrainedConfig:
    member = member_config(config)
    return getattr(member, "encoder_config", None) or member


def first_position(config: PreTrainedConfig) -> int:
    return config.pad_token_id + 1 if config.model_type in _POSITIONS_FOLLOW_PADDING else 0


def position_limit(config: PreTrainedConfig) -> int | None:
    """The most tokens that the encoder can place in one sequence, if it says."""
    size = getattr(config, "max_position_embeddings", None)
    return size - first_position(config) if size and size > 0 else None


def takes_token_types(config: PreTrainedConfig) -> bool:
    return getattr(config, "type_vocab_size", 0) > 1


def hidden_dropout(config: PreTrainedConfig) -> float:
    return getattr(config, "hidden_dropout_prob", getattr(config, "dropout", 0.0))
