"""A decoder or an encoder-decoder with its language-model head, to write text."""

from copy import deepcopy

from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    GenerationConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from data_utils.errors import InputError

from .loading import model_holding
from .pretrained import Pretrained
from .soundness import sees_later_tokens, trial_of

_CURE = "Give an encoder-decoder such as google/flan-t5-base, or a decoder such as openai-community/gpt2."
_OWN_TOKENS = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")


def require_writer(source: Pretrained) -> None:
    """Refuse what the config can tell. BERT is listed among the causal models, but is one only with `is_decoder`."""
    config, kind = source.config, type(source.config)
    if source.task:
        raise InputError(f"{source.name} was trained to choose among texts, and cannot write one. {_CURE}")
    if config.is_encoder_decoder:
        writes = kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    else:
        is_masked = kind in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
        writes = kind in MODEL_FOR_CAUSAL_LM_MAPPING and not is_masked
    if not writes:
        raise InputError(f"{source.name} is an encoder, and cannot write a text. {_CURE}")
    if source.loaded is not None and not source.loaded.can_generate():
        raise InputError(f"This {type(source.loaded).__name__} has no language-model head, and cannot write. {_CURE}")
    if not end_tokens(source.loaded and source.loaded.generation_config, source.tokenizer):
        raise InputError(f"{source.name} has no token that ends a text. Set its tokenizer's eos_token.")


def writer_around(source: Pretrained, attention_dropout: float | None = None) -> PreTrainedModel:
    """A new model on the source's own tensors, with a config that may be changed."""
    config = deepcopy(source.model.config)
    config.update({**source.attention_dropouts(attention_dropout), "pad_token_id": source.tokenizer.pad_token_id})
    model, _ = model_holding(source.model.state_dict(), type(source.model), config, **source.options)
    with trial_of(source.name):
        if not config.is_encoder_decoder and sees_later_tokens(model, source.tokenizer):
            raise InputError(f"{source.name} sees the words that it is to predict, and cannot learn to write. {_CURE}")
    model.generation_config = deepcopy(source.model.generation_config)
    return model


def end_tokens(own: GenerationConfig | None, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """The first is the one that training teaches. A chat model ends its turn with one more."""
    others = own and own.eos_token_id
    tokens = [tokenizer.eos_token_id, *(others if isinstance(others, list) else [others])]
    return list(dict.fromkeys(token for token in tokens if token is not None and token < len(tokenizer)))


def decoding(
    own: GenerationConfig, tokenizer: PreTrainedTokenizerBase, num_beams: int, max_new_tokens: int
) -> GenerationConfig:
    """Of a model's `own` settings, only its tokens are kept. It may sample, or be set up for long summaries."""
    return GenerationConfig(
        **{name: getattr(own, name) for name in _OWN_TOKENS},
        eos_token_id=end_tokens(own, tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        do_sample=False,
        use_cache=True,
        num_beams=num_beams,
        min_new_tokens=1,
        max_new_tokens=max_new_tokens,
    )
