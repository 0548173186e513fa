"""A checkpoint's model card, written from what the run did."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from data_utils.sources import describe
from modeling.task import Task

EXAMPLES = {
    "comve_a": {"statements": ["She stirred her tea with a spoon.", "She stirred her tea with a ladder."]},
    "comve_b": {
        "statement": "She stirred her tea with a ladder.",
        "reasons": ["Tea is often served hot.", "A ladder does not fit in a cup.", "Ladders have rungs."],
    },
    "mcscript": {
        "passage": "I filled the kettle, waited for it to boil, and poured the water over a tea bag.",
        "question": "What did they drink from?",
        "answers": ["a mug", "the kettle"],
    },
}
_PURPOSES = {
    "comve_a": "picks the statement that is against common sense (ComVE, subtask A)",
    "comve_b": "picks the reason why a statement is against common sense (ComVE, subtask B)",
    "mcscript": "picks the answer to a question about a passage",
}
_SHOWN_SETTINGS = (
    *("input_format", "head", "layout", "pooling", "max_seq_length", "max_train_samples", "num_train_epochs"),
    *("max_steps", "learning_rate", "per_device_train_batch_size", "gradient_accumulation_steps", "bf16", "seed"),
    *("frozen_layers", "passages", "shuffle_relations"),
)


def model_card(task: Task, settings: Mapping[str, Any], graphs: Sequence[str], summary: Sequence[str]) -> str:
    base = describe(settings["model_name_or_path"])
    on_hub = not Path(base).exists() and " " not in base
    metadata = ModelCardData(
        language="en", library_name="transformers", tags=["commonsense-lab"], base_model=base if on_hub else None
    )
    templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    return templates.get_template("card.md.jinja").render(
        metadata=metadata.to_yaml(),
        # A card is made to be published, so it keeps only the last part of a local path.
        base=base if on_hub else Path(base).name,
        data=Path(describe(settings["data"])).name,
        purpose=_PURPOSES[task.name],
        example=json.dumps(EXAMPLES[task.name]),
        summary=summary,
        graphs=graphs,
        corpus=settings.get("race") is not None and (settings["race_selection"], Path(describe(settings["race"])).name),
        settings={name: settings[name] for name in _SHOWN_SETTINGS if settings.get(name) is not None},
    )
