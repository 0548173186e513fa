"""Put a user's own questions to a language model, and to the one that it was mended from."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from data_utils.errors import InputError
from data_utils.text import check_characters

from ..arguments import TasksArguments
from ..evaluation.audit.items import replies_to
from ..models.language_model import LanguageModel, length_within_limit
from ..models.pretrained import Pretrained
from ..runs.folder import MODEL_FOLDER, stored_results
from ..scorers.audited import audited_language_model


def ask(model: str, questions: Sequence[str], max_new_tokens: int) -> dict[str, list[str]]:
    """Return the greedy replies of each model. A mending's folder has two: `before` and `after`."""
    check_characters(list(questions), lambda: "The command line")
    if max_new_tokens < 1 or not all(map(str.strip, questions)):
        raise InputError("Give questions that are not empty, and a --max_new_tokens of at least 1.")
    models, asking = models_of_mending(Path(model).expanduser()) or ({"reply": model}, {})
    arguments = TasksArguments(**asking, max_new_tokens=max_new_tokens)
    return {name: replier(each, arguments)(questions) for name, each in models.items()}


def models_of_mending(folder: Path) -> tuple[dict[str, str], dict[str, Any]] | None:
    """Return the models `before` and `after`, and the flags with which they were asked. Other folders give None."""
    if (settings := (stored_results(folder) or {}).get("settings", {})).get("method") != "beliefs":
        return None
    models = {"before": settings["model_name_or_path"], "after": str(folder / MODEL_FOLDER)}
    if not (folder / MODEL_FOLDER).is_dir():
        raise InputError(f"The mending in {folder} found nothing wrong, and made no model. Ask {models['before']}.")
    return models, {name: settings[name] for name in ("apply_chat_template", "system_instruction")}


def replier(name: str, arguments: TasksArguments) -> Callable[[Sequence[str]], list[str]]:
    """Load the model, and return the function that gives its replies."""
    source = Pretrained.open(name)
    if source.task:
        raise InputError(f"{name} scores texts, and writes none. Use commonsense-lab try.")
    source.load_for(arguments, trains=False)
    language_model = LanguageModel(source, length_within_limit(None, source), may_be_t5=True)
    if language_model.is_masked:
        raise InputError(f"{name} is a masked model, which writes no reply. Use transformers' fill-mask pipeline.")
    return partial(replies_to, model=audited_language_model(language_model, arguments, arguments.max_new_tokens))
