"""Any model on any list of benchmarks: score it as it is, or train one scorer of statements on their mixture."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase, TrainerCallback, TrainingArguments

from data_utils.catalog import CATALOG, MIXTURE_NAME
from data_utils.errors import InputError
from modeling.task import JUDGE, TrainedTask

from ..arguments import PROMPT_SETTINGS, SERVER_SETTINGS, TRAINING_SETTINGS, TasksArguments
from ..evaluation.suite import suite_files
from ..models.language_model import LanguageModel
from ..models.pretrained import Model, Pretrained
from ..models.provenance import stored_sources
from ..models.spec import ModelSpec
from ..reporting.accuracy import graph_counts
from ..reporting.prompting import prompting_findings
from ..reporting.suite import SuiteTraining, suite_findings
from ..runs.digests import items_digest
from ..runs.run import Run
from ..scorers.classifier import benchmark_encoder, refuse_lone_statements
from ..scorers.generation import GenerationScorer
from ..scorers.likelihood import LikelihoodScorer
from ..scorers.opening import benchmark_spec, prompted_scorer, refuse_prompting
from ..settings import arguments_of, named_settings
from ..tasks import TASKS
from ..tasks.prompting import Given
from ..tasks.selection import Tasks, choose_tasks
from ..tasks.splits import Splits
from ..tasks.suite import Mixture, load_suite
from ..tasks.suite_items import CALIBRATION, SUITE_ITEMS
from ..training.classifier import train_classifier
from .flags import (
    Resources,
    chosen_settings,
    errors_explained,
    is_sweep,
    settled_arguments,
    trainer_arguments,
    zero_shot_arguments,
)
from .rank import rank_models
from .setup import Setup
from .several_models import has_several_models
from .steps import claimed, classifier_scorer, encoded_splits, evaluated, finish, ready_classifier, training_items
from .storing import store
from .sweep import sweep

logger = logging.getLogger(__name__)

_TITLE = "Benchmarks"


@errors_explained()
def run_tasks(
    tasks: Tasks | None = None,
    model: Model | Sequence[Model] | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    config: str | os.PathLike[str] | None = None,
    callbacks: Sequence[TrainerCallback] = (),
    **settings: Any,
) -> Run:
    """Score a model on benchmarks. With `do_train=True`, first train one scorer of statements on them.

    Args:
        tasks: A list of known names, `NAME=PATH` texts and paths of your own tables or YAML files. Or a mapping from
            each name to its path, `Dataset`, `DatasetDict` or `DataFrame`, or to None for a known task's own data.
        model: A causal or masked language model, or a finished checkpoint: a folder, a Hub id, or a loaded model,
            which is never changed. A list of them is scored in turn, and ranked.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        config: A YAML recipe: a file, or a bundled one's name. `settings` override it.
        callbacks: These are added to the Trainer, if a model is trained.
        **settings: The flags of `run_tasks.py`. Nothing is stored without an `output_dir`.
    """
    given: dict[str, Any] = named_settings(None, model, config, settings) | ({} if tasks is None else {"tasks": tasks})
    chosen, resources = chosen_settings(TasksArguments, given, tokenizer, callbacks)
    _check_names(chosen)
    if has_several_models(chosen):
        return rank_models(chosen, resources, lambda own: run_tasks(tokenizer=tokenizer, **given | own), read_suite)
    if chosen.get("base_url") is not None:
        from .served import run_served  # A local model is spared the slow import of `openai`.

        return run_served(chosen, resources)
    if is_sweep(chosen):
        return sweep(TasksArguments, chosen, resources, read_suite, run_suite)
    return run_suite(read_suite(chosen, resources))


def read_suite(chosen: Mapping[str, Any], resources: Resources, splits: Splits | None = None) -> Setup:
    """Read and check all input. A mending brings its own `splits`."""
    arguments = arguments_of(TasksArguments, chosen)
    if arguments.base_url is not None:
        raise InputError("A config of --compare cannot have a base_url. Run it alone, and use commonsense-lab compare.")
    base_model = Pretrained.open(arguments.model_name_or_path, resources.tokenizer)
    if by_likelihood := _scores_by_likelihood(arguments, base_model):
        arguments = zero_shot_arguments(arguments, base_model)
    else:
        stored: dict[str, Any] | None = {} if base_model.task else None
        arguments = settled_arguments(TasksArguments, chosen, base_model, stored, _TITLE, trains_by_default=False)
    training = trainer_arguments(arguments, chosen, base_model)
    with training.main_process_first(local=False, desc="preparing the data"):  # the others find the cache filled
        splits = splits or load_suite(arguments, chosen, resources.cache, _mixture(arguments))
    calibration = _calibration_items(arguments, splits, training)
    template = base_model.tokenizer.chat_template if arguments.apply_chat_template else None
    setup = Setup(
        title=_TITLE,
        names=SUITE_ITEMS,
        chosen=chosen,
        arguments=arguments,
        training=training,
        resources=resources,
        base_model=base_model,
        weights=LanguageModel(base_model, arguments.max_seq_length, may_be_t5=True) if by_likelihood else base_model,
        spec=_model_spec(arguments, base_model),
        splits=splits,
        calibration=calibration,
        other_inputs=template or (calibration and items_digest(calibration, ("statements", "label"))),
    )
    if isinstance(setup.weights, LanguageModel):
        prompted_scorer(setup.weights, arguments)  # This refuses a way of asking that the model cannot follow.
    setup.try_model()
    for items in setup.splits.scored.values():
        refuse_lone_statements(base_model.name, setup.spec, items)
    return setup


def run_suite(setup: Setup) -> Run:
    if isinstance(setup.weights, LanguageModel):
        return _score_language_model(setup, setup.weights)
    encoder = benchmark_encoder(setup.base_model.name, setup.spec, setup.base_model.tokenizer)
    groups = encoded_splits(setup, encoder)
    with claimed(setup, suite_files(setup.splits.used)):
        if (trained := ready_classifier(setup, setup.base_model)) is None:
            items = training_items(setup, encoder)
            trained = store(setup, *train_classifier(setup.base_model, setup.spec, items, setup.recipe(), setup.run))
        scorer = classifier_scorer(setup, trained, encoder, seeks_truth=True)
        results = evaluated(setup, scorer, trained.fits)
        training = SuiteTraining(
            setup.splits.used.get("train"), groups.get("train", ()), _trained_on(setup), trained.fits
        )
        findings = suite_findings(results, scorer.method, training) + graph_counts(setup.spec.graphs)
        unused = (*PROMPT_SETTINGS, *SERVER_SETTINGS, *(() if setup.arguments.do_train else TRAINING_SETTINGS))
        settings = {name: value for name, value in setup.settings().items() if name not in unused}
        if setup.arguments.do_train:
            named = takewhile(lambda name: name != MIXTURE_NAME, setup.splits.sources)  # Its data comes after it.
            settings["train_tasks"] = settings["train_tasks"] or list(named)
        return finish(setup, findings, trained.pipeline, settings)


def _score_language_model(setup: Setup, language_model: LanguageModel) -> Run:
    assert isinstance(setup.arguments, TasksArguments)
    scorer = prompted_scorer(language_model, setup.arguments)
    encoded_splits(setup, scorer.encoder)
    with claimed(setup, suite_files(setup.splits.used)):
        results = evaluated(setup, scorer)
        findings = suite_findings(results, scorer.method, SuiteTraining()) + graph_counts(())
        if not language_model.is_masked:
            findings += prompting_findings(results, scorer.prompting, partial(_prompt_text, scorer))
        unused = (*TRAINING_SETTINGS, *SERVER_SETTINGS)
        settings = {name: value for name, value in setup.settings().items() if name not in unused}
        settings["dtype"] = str(language_model.model.dtype).removeprefix("torch.")
        return finish(setup, findings, settings=settings)


def _prompt_text(scorer: LikelihoodScorer | GenerationScorer, given: Given) -> str:
    may_think = isinstance(scorer, GenerationScorer)
    return given if isinstance(given, str) else scorer.language_model.chat.shown(given, may_think)


def _check_names(chosen: Mapping[str, Any]) -> None:
    """Refuse a misspelt task before a model is even looked for."""
    scored = choose_tasks(chosen.get("tasks", []))
    if not choose_tasks(chosen.get("train_tasks", []), scored) and not scored and not chosen.get("compare"):
        raise InputError(f"Name what to score with --tasks: your own table, or any of {', '.join(TASKS)}.")
    if chosen.get("train_tasks") and not chosen.get("do_train"):
        logger.warning("Nothing is trained, so --train_tasks has no effect. To train on them, add --do_train.")


def _mixture(arguments: TasksArguments) -> Mixture | None:
    if not (arguments.do_train and arguments.mixture):
        return None
    from ..knowledge.mixture.task import MIXTURE  # Its grammar is slow to import.

    return MIXTURE


def _scores_by_likelihood(arguments: TasksArguments, base_model: Pretrained) -> bool:
    by_likelihood = not arguments.do_train and base_model.task is None
    if by_likelihood and arguments.int8:
        raise InputError("--int8 is for trained models. For a language model, leave it out, or lower --dtype.")
    if not by_likelihood:
        refuse_prompting(arguments)
    return by_likelihood


def _model_spec(arguments: TasksArguments, base_model: Pretrained) -> ModelSpec:
    if not arguments.do_train and base_model.task:
        return benchmark_spec(base_model, arguments.max_seq_length)
    if arguments.do_train:  # the answer stands at the end of a statement, so a long one loses its start
        base_model.cut_long_texts_on("left")
    task = TrainedTask(JUDGE, "statement", arguments.max_seq_length)
    return ModelSpec(task, None, statement_loss=arguments.statement_loss)


def _calibration_items(arguments: TasksArguments, splits: Splits, training: TrainingArguments) -> Dataset | None:
    if not (arguments.do_train and arguments.calibrate):
        return None
    if CALIBRATION not in splits.others and training.process_index == 0:
        logger.warning(
            "No task that is trained on has labelled dev items, so nothing will be calibrated. "
            "To give your own, put train.csv and dev.csv into one folder, and name that as the task."
        )
    return splits.others.get(CALIBRATION)


def _trained_on(setup: Setup) -> set[str]:
    """Return the tasks of this run's training, and of the earlier ones that the model's config records."""
    earlier, task = set(stored_sources(setup.base_model.config)["data"]), setup.base_model.task
    if task and task.name != JUDGE:
        earlier.discard("sample")  # which is another sample in each script
    if task and task.name in TASKS:
        return {*setup.splits.sources, *earlier, task.name}
    # The data of an earlier run of another script does not tell which of its tasks was trained.
    addresses = [CATALOG[name] for name in earlier if name in CATALOG]
    return {*setup.splits.sources, *earlier, *(name for name in TASKS if TASKS[name].address in addresses)}
