"""Write a checkpoint's model card from the run's results, and add the other files that the Hub looks for."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

import modeling
from data_utils.catalog import MIXTURE_NAME
from data_utils.storage import write_text
from modeling.configuration import OWN_CONFIGS
from modeling.families import writer_class
from modeling.saving import save_code
from modeling.task import EXPLAINER, TrainedTask

from ..models.provenance import dataset_id, derived_from_data, is_hub_id, short_name, stored_sources
from ..statistics import percent, points, rounded, with_interval
from ..tasks import TASKS
from .examples import EXAMPLES
from .releases import endpoint_requirements, is_portable, lowest_release
from .widgets import right_widgets

_MODELING = Path(modeling.__file__).parent
_CLASSIFYING = "text-classification"
TAGS = ["commonsense-lab", "commonsense"]
_SHOWN_SETTINGS = (
    *("system", "input_format", "head", "folds", "reasons", "layout", "passages", "pooling", "shuffle_relations"),
    *("max_seq_length", "max_train_samples", "num_train_epochs", "max_steps", "learning_rate", "layer_decay"),
    *("mixture", "frozen_layers", "per_device_train_batch_size", "gradient_accumulation_steps", "bf16", "seed", "int8"),
    *("max_facts", "dtype", "lora_rank", "lora_alpha", "num_beams", "max_new_tokens"),
)
_METRICS = {
    "accuracy": "Accuracy",
    "statement_accuracy": "Balanced accuracy on single statements",
    "statement_auroc": "AUROC on single statements",
    "statement_calibration_error": "Calibration error on single statements",
    "bleu": "BLEU",
    "copy_baseline_bleu": "BLEU of copying the statement, as a baseline",
    "chrf": "chrF",
    "copies": "Reasons that are a mere copy",
}


def add_publishing_files(model: Path, pipeline: Any, results: Mapping[str, Any]) -> None:
    """Write the code, the handler, the requirements and the card. Writing them anew also replaces damaged copies."""
    for entry in entry_files(model) & {file.name for file in _MODELING.glob("*.py")}:
        save_code(str(_MODELING / entry), model)
    shutil.copyfile(Path(__file__).with_name("handler.py"), model / "handler.py")
    write_text(model / "requirements.txt", endpoint_requirements(pipeline.model.config))
    write_card(model, pipeline, results)


def entry_files(model: Path) -> set[str]:
    """Return the files of code that a checkpoint's config names."""
    config = json.loads((model / "config.json").read_bytes())
    pipelines = [each["impl"] for each in config.get("custom_pipelines", {}).values()]
    return {f"{str(name).partition('.')[0]}.py" for name in (*config.get("auto_map", {}).values(), *pipelines)}


def draft_card(settings: Mapping[str, Any], data: Sequence[Any]) -> ModelCard:
    """Return a card with the same names as the final one will have, so that the Hub can check it before training."""
    names = [*map(short_name, data), *map(short_name, filter(None, [settings.get("predict_file")]))]
    measured = [EvalResult(_CLASSIFYING, dataset_id(name), name, "accuracy", 0.0) for name in names]
    return ModelCard(f"---\n{card_metadata(settings, 'draft', measured).to_yaml()}\n---\n")


def _base_of(settings: Mapping[str, Any]) -> str:
    return settings["system"] if _is_baseline(settings) else short_name(settings["model_name_or_path"])


def _is_baseline(settings: Mapping[str, Any]) -> bool:
    return settings.get("system", "encoder") != "encoder"


def card_metadata(settings: Mapping[str, Any], task: str, measured: list[EvalResult], **more: Any) -> ModelCardData:
    base = _base_of(settings)
    return ModelCardData(
        language="en",
        library_name="transformers",
        base_model=base.partition("@")[0] if is_hub_id(base) else None,
        model_name=(settings.get("hub_model_id") or f"{base}-{task}").rpartition("/")[2] if measured else None,
        eval_results=list(map(_shortened, measured)) or None,
        **more,
    )


def _shortened(result: EvalResult) -> EvalResult:
    """Only the metadata has four digits. The card's table would be rounded twice if it were made from those."""
    args = result.metric_args and {name: [round(end, 4) for end in ends] for name, ends in result.metric_args.items()}
    return replace(result, metric_value=round(result.metric_value, 4), metric_args=args)


def write_card(model: Path, pipeline: Any, results: Mapping[str, Any]) -> None:
    config, settings = pipeline.model.config, {**results["settings"], **results.get("generation", {})}
    task, sources = TrainedTask.of(config), stored_sources(config)
    of_tasks = results.get("tasks", {})
    trained_on = results.get("trained_on") or [each for each in of_tasks if "train_samples" in of_tasks[each]]
    data = ", ".join(trained_on) or sources["data"][-1] or "unnamed"
    measured = list(eval_results(results, data, settings.get("predict_file")))
    if of_tasks:
        measured = [result for each in of_tasks for result in eval_results(of_tasks[each], each, None)]
    is_explainer = task.name == EXPLAINER
    of_kind, own_values = _of_explainer(pipeline) if is_explainer else _of_classifier(pipeline, task)
    card = render(
        "explainer_card.md.jinja" if is_explainer else "classifier_card.md.jinja",
        **own_values,
        metadata=card_metadata(settings, task.name, measured, **of_kind).to_yaml(),
        base=_base_of(settings),
        lowest_release=lowest_release(config),
        is_portable=is_portable(config),
        task=task,
        is_calibrated="calibration" in results,
        repository=json.dumps(settings.get("hub_model_id") or "."),
        space=settings.get("hub_space"),
        data=data,
        has_tasks=bool(of_tasks),
        # The name of a user's own task may be private.
        unseen_tasks=[name for name, own in of_tasks.items() if name in TASKS and not own["trained_on"]],
        kinds=_accuracy_by_kind(of_tasks.get(MIXTURE_NAME, {})),
        derived=derived_from_data(sources, _is_baseline(settings)),
        results=[(each.dataset_name, each.dataset_split, each.metric_name, in_words(each)) for each in measured],
        settings={name: settings[name] for name in _SHOWN_SETTINGS if settings.get(name) is not None},
    )
    write_text(model / "README.md", card)


def _accuracy_by_kind(of_mixture: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return each source of the mixture with the model's accuracy on it, the worst first."""
    kinds = of_mixture.get("eval_categories", {}).items()
    return [(name, with_interval(own["accuracy"], own["accuracy_interval"])) for name, own in kinds]


def _of_classifier(pipeline: Any, task: TrainedTask) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the metadata and the template's values that only a classifier's card has."""
    is_stock = task.scores_statements and pipeline.model.config.model_type not in OWN_CONFIGS
    metadata = {
        # The Hub shows example code for this tag. Without a tag it would assume text-classification for every model.
        "pipeline_tag": _CLASSIFYING if task.scores_statements else "multiple-choice",
        "tags": TAGS,
        # Inference providers use the stock pipeline, which cannot build the input of our own models.
        "inference": is_stock,
        "widget": (widgets := right_widgets(pipeline, task)) or None,
    }
    return metadata, {"is_stock": is_stock, "example": json.dumps(EXAMPLES[task.name]), "widgets": widgets}


def _of_explainer(pipeline: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the same for an explainer. transformers has a pipeline for a decoder, but none for an encoder-decoder."""
    statement, is_decoder = EXAMPLES[EXPLAINER]["statement"], pipeline.prompter.is_continued
    prompt, reason = pipeline.prompter.text(statement), pipeline(statement)["reason"]
    metadata = {
        "pipeline_tag": "text-generation" if is_decoder else None,
        "tags": TAGS if is_decoder else [*TAGS, "text2text-generation"],
        "inference": is_decoder,
        "widget": [{"text": prompt, "output": {"text": reason}}],
    }
    auto_class = writer_class(pipeline.model.config).__name__
    values = {"is_decoder": is_decoder, "auto_class": auto_class, "prompt": json.dumps(prompt, ensure_ascii=False)}
    return metadata, {**values, "statement": statement, "example": reason}


def eval_results(results: Mapping[str, Any], data: str, predict_file: Any) -> Iterator[EvalResult]:
    for prefix, split in (("eval", "validation"), ("test", "test")):
        given = predict_file if prefix == "test" else None
        scored_on = data if given is None else short_name(given)
        for metric, name in _METRICS.items():
            if (value := results.get(f"{prefix}_{metric}")) is not None:
                interval = results.get(f"{prefix}_{metric}_interval")
                args = interval and {"interval_95": interval}
                task = "text-generation" if f"{prefix}_copies" in results else _CLASSIFYING
                kinds = (task, dataset_id(scored_on), scored_on, metric, value)
                yield EvalResult(*kinds, dataset_split=split, metric_name=name, metric_args=args)


def in_words(result: EvalResult) -> str:
    args = result.metric_args
    return with_interval(result.metric_value, args["interval_95"]) if args else percent(result.metric_value)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Environment:
    templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    templates.filters.update(text=as_text, percent=percent, points=points, rounded=rounded)
    return templates


def as_text(value: Any) -> str:
    """Escape what a user wrote, so that it does not turn into Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(str(value).split()))
