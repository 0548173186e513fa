"""The card of a language model whose beliefs were mended. It holds none of a user's facts, which may be private."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pandas import DataFrame

from data_utils.storage import write_text

from ..knowledge.stated.fact import StatedFact
from ..knowledge.stated.public import READERS
from ..models.loading import read_config
from ..models.provenance import derived_from_data, short_name, stored_sources
from .card import TAGS, card_metadata, eval_results, in_words, render

_SHOWN_SETTINGS = ("method", "lora_rank", "learning_rate", "per_device_train_batch_size", "max_drift", "seed")
_MEASURES = {
    "completions": "Prefers a taught fact to its false counterpart",
    "yes_and_no": "Says yes to it, and no to its counterpart",
    "denials": "Says yes to it, and no to its denial",
    "open_questions": "Writes the answer to an open question",
}
_WIDGETS = 3
_QUOTABLE_SOURCES = READERS.keys() - {"xcslb"}  # The terms of the other public sets allow it.


def write_mended_card(
    model: Path,
    pipeline: Any,
    results: Mapping[str, Any],
    headline: str,
    replies: DataFrame,
    facts: Iterable[StatedFact],
) -> None:
    """`pipeline` is the model's stock one, and `replies` is the proof's table."""
    settings, sources = results["settings"], stored_sources(read_config(str(model)))
    before, after, is_causal = results["before"], results["after"], results["scored_by"] == "likelihood"
    measured = [each for name, own in after["tasks"].items() for each in eval_results(own, name, None)]
    widgets = list(_reply_widgets(shown_replies(replies, facts), results)) if is_causal else [_mask_widget(pipeline)]
    kind = {"pipeline_tag": "text-generation" if is_causal else "fill-mask", "widget": widgets or None}
    card = render(
        "mended_card.md.jinja",
        metadata=card_metadata(settings, "mended", measured, tags=TAGS, **kind).to_yaml(),
        base=short_name(settings["model_name_or_path"]),
        data=", ".join(dict.fromkeys(sources["data"])),
        repository=json.dumps(settings.get("hub_model_id") or "."),
        headline=headline,
        is_causal=is_causal,
        is_chat=results["chat"],
        measures=[
            (words, before["proof"][name], after["proof"][name])
            for name, words in _MEASURES.items()
            if after["proof"][name] is not None
        ],
        perplexity=[each["proof"]["perplexity"]["everyday"] for each in (before, after)],
        results=[(each.dataset_name, each.dataset_split, each.metric_name, in_words(each)) for each in measured],
        derived=derived_from_data(sources, False),
        settings={name: settings[name] for name in _SHOWN_SETTINGS} | {"updates": results["stopping"]["best_step"]},
    )
    write_text(model / "README.md", card)


def shown_replies(replies: DataFrame, facts: Iterable[StatedFact]) -> DataFrame:
    """Return the questions on public facts that the model now answers rightly, or else ordinary requests."""
    public = [fact.statement for fact in facts if fact.source in _QUOTABLE_SOURCES]
    right = replies[(replies["kind"] == "open") & replies["statement"].isin(public) & replies["after_is_right"]]
    return (right if len(right) else replies[replies["kind"] == "request"]).head(_WIDGETS)


def _reply_widgets(replies: DataFrame, results: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield questions with the model's own replies. Those to a user's system turn could give that away."""
    for row in replies.itertuples():
        as_chat, as_text = [{"role": "user", "content": row.question}], f"Question: {row.question}\nAnswer:"
        output = {} if results["settings"]["system_instruction"] else {"output": {"text": row.after}}
        yield ({"messages": as_chat} if results["chat"] else {"text": as_text}) | output


def _mask_widget(pipeline: Any) -> dict[str, Any]:
    text = f"Snow is {pipeline.tokenizer.mask_token}."
    output = [{"label": each["token_str"], "score": round(each["score"], 4)} for each in pipeline(text)]
    return {"text": text, "output": output}
