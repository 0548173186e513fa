"""Mending from end to end: measure a model, find its gaps, mend it and its controls, and measure them all alike."""

import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from datasets import Dataset
from transformers import PreTrainedTokenizerBase, TrainerCallback, TrainingArguments

from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.norms import read_norms
from data_utils.sources import Data
from data_utils.spool import recorded_checksums
from modeling.families import encoder_config

from ..arguments import MendArguments, ProbeArguments, TasksArguments
from ..knowledge.attributes import Attribute, Selection, select
from ..mending.measuring import asker_of, attribute_answers, precisions, score_tasks, weakest
from ..mending.method import Mending
from ..models.devices import advice_on_shortage
from ..models.holding import placed
from ..models.pipelines import pipeline_of
from ..models.pretrained import Model, Pretrained
from ..models.provenance import short_name
from ..models.writer import is_causal_by_config
from ..publishing.card import add_publishing_files
from ..publishing.model_upload import push_model
from ..reporting.findings import Findings, Trouble
from ..reporting.mending.attributes import ATTRIBUTES_TABLE, AttributeChanges
from ..reporting.mending.benchmarks import CHANGED_TABLE
from ..reporting.mending.inputs import AFTER, BEFORE, Scored
from ..reporting.mending.report import mending_findings
from ..reporting.page import Report
from ..runs.active_run import ActiveRun
from ..runs.folder import ADAPTER_FOLDER, MODEL_FOLDER, stored_results
from ..runs.run import Run
from ..scorers.asking import Asker, CannotBeAsked
from ..settings import arguments_of, named_settings, resolve
from ..tasks.selection import choose_tasks
from ..tasks.splits import DataCache, labelled_items
from ..tasks.suite import load_suite
from ..training.trainer_flags import training_arguments
from .flags import Resources
from .mend_beliefs import run_beliefs
from .mend_setup import BELIEFS, METHODS, check_method_flags, claim, record
from .mend_stages import check_stage, run_stage
from .probe import run_probe

_OF_THE_BENCHMARKS = ("tasks", "do_eval", "do_predict", "max_eval_samples", "max_predict_samples", "label_base")
_MASKED_RATE = 8e-4  # of a mending of beliefs. At the usual rate, RoBERTa drifts a hundred times as far.


@advice_on_shortage("Lower --per_device_train_batch_size, or --eval_batch_tokens.")
def run_mend(
    data: Data | None = None,
    model: Model | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    config: str | os.PathLike[str] | None = None,
    callbacks: Sequence[TrainerCallback] = (),
    **settings: Any,
) -> Run:
    """Find what a model has wrong, teach it, and measure it against itself and against controls.

    A causal model has its beliefs mended, and comes back as a model of its own class. Any other becomes a scorer.

    Args:
        data: For a scorer, the norms to find gaps on: a path, a known name, a Hub id, a `Dataset` or a `DataFrame`.
        model: A language model, an encoder or a finished scorer: a folder, a Hub id, or a loaded model, which is
            never changed.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        config: A YAML recipe: a file, or a bundled one's name. `settings` override it.
        callbacks: These are added to each Trainer that teaches facts.
        **settings: The flags of `run_mend.py`. `knowledge` may be a mapping from a kind to a path or a table, and
            `templates` one from a relation to its sentence. Nothing is kept without an `output_dir` or a `stages_dir`.
    """
    began = time.monotonic()
    chosen = resolve(MendArguments, named_settings(data, model, config, settings), TrainingArguments)
    token, (arguments, base_model) = chosen.pop("hub_token", None), _arguments(chosen, tokenizer)
    with tempfile.TemporaryDirectory() as scratch:
        shared = {**chosen, **vars(arguments), "output_dir": None, "num_train_epochs": 1}
        training = training_arguments(shared, Path(scratch), encoder_config(base_model.config).hidden_size, True)
        run = ActiveRun(arguments, training.process_index == 0)
        stages = run.stages(otherwise=Path(*broadcast_object_list([scratch])))
        with training.main_process_first(local=False, desc="reading the input"):  # the others find the cache filled
            norms, benchmarks, checksums = _read_inputs(arguments, chosen)
        resources = Resources(base_model.tokenizer, callbacks)  # every model of a mending has the same tokenizer
        steps = partial(check_stage, resources), partial(run_stage, stages, resources)
        mending = Mending(arguments, chosen, training, base_model, norms, benchmarks, stages, *steps)
        if arguments.method == BELIEFS:
            return run_beliefs(run, mending, checksums, replace(resources, token=token), began)
        method = METHODS[str(arguments.method)](mending)
        Columns.of(arguments.columns).check()
        destination = claim(run, mending, [*method.tables, ATTRIBUTES_TABLE, CHANGED_TABLE], token)

        ask = _base_asker(mending)
        can_be_asked = ask is not None
        scored = {BEFORE: _scored_before(mending, "benchmarks", benchmarks, can_be_asked)}
        answers = {BEFORE: attribute_answers(ask, norms, BEFORE)} if ask and norms else {}
        gaps = _gaps(mending, answers.get(BEFORE)) if norms else []

        mended = method.mend(gaps, ask)
        del ask

        checked = {BEFORE: _scored_before(mending, "checks", mended.checks, can_be_asked)}
        for name, folder in mended.models.items():
            scored[name] = score_tasks(mending, f"benchmarks-{name}", folder, benchmarks)
            checked[name] = score_tasks(mending, f"checks-{name}", folder, mended.checks)
            if norms:
                answers[name] = attribute_answers(asker_of(mending, folder), norms, name)

        changes = AttributeChanges(norms, answers, gaps, mended, arguments.seed) if norms else None
        notes = [] if can_be_asked else [_why_no_before(mending, bool(scored[BEFORE] or checked[BEFORE]))]
        findings = Findings(list(map(Trouble, notes))) + mending_findings(
            mended, scored, checked, changes, arguments.seed
        )
        findings += record(mending, began, checksums | method.checksums)
        with run.marking_model():
            pipeline = _store(run, mended.models[AFTER], findings.results)
            finished = run.finish(Report(f"Mending: {base_model.name}", findings), pipeline)
        PartialState().wait_for_everyone()
    if destination and run.writable:
        push_model(run.writable / MODEL_FOLDER, destination, with_triples=False)
    return finished


def _arguments(
    chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None
) -> tuple[MendArguments, Pretrained]:
    """Check the flags, open the model, and choose the method that suits it unless one is given."""
    arguments = arguments_of(MendArguments, chosen)
    if arguments.base_url is not None:
        raise InputError(
            "A served model cannot be mended, since that needs its weights. Give their folder or Hub id as "
            "--model_name_or_path, without --base_url. run_audit.py can still say what the served one has wrong."
        )
    choose_tasks(arguments.tasks)  # a misspelt one is refused before a model is even looked for
    if chosen.get("resume_from_checkpoint"):
        raise InputError("A mending goes on by itself. Run the same command, without --resume_from_checkpoint.")
    if chosen.get("eval_strategy", "no") != "no" or chosen.get("eval_on_start"):
        raise InputError("A mending scores nothing while it trains. Leave out --eval_strategy and --eval_on_start.")
    base_model = Pretrained.open(arguments.model_name_or_path, tokenizer)
    is_causal = is_causal_by_config(base_model)
    method = arguments.method or (BELIEFS if is_causal and arguments.data is None else "facts")
    rate = {"learning_rate": _MASKED_RATE} if method == BELIEFS and not is_causal else {}
    arguments = arguments_of(MendArguments, {**rate, **chosen, "method": method})
    check_method_flags(arguments, chosen)
    return arguments, base_model


def _read_inputs(
    arguments: MendArguments, chosen: Mapping[str, Any]
) -> tuple[Selection | None, dict[str, Dataset], dict[str, str]]:
    """Read what the models are measured on. Return it with the checksums of its files."""
    selection, benchmarks, checksums = None, dict[str, Dataset](), {}
    if arguments.data is not None:
        norms, _ = read_norms(arguments.data, Columns.of(arguments.columns))
        selection, checksums = select(norms, ProbeArguments(**_probe_settings(arguments))), recorded_checksums(norms)
    if choose_tasks(arguments.tasks):
        given = {name: value for name, value in chosen.items() if name in (*_OF_THE_BENCHMARKS, "columns")}
        for split, items in load_suite(TasksArguments(**given), given, DataCache()).used.items():
            checksums |= {f"{split}: {name}": checksum for name, checksum in recorded_checksums(items).items()}
            if not (labelled := labelled_items(items)):
                raise InputError("The test items have no labels, so they can show no change. Leave out --do_predict.")
            benchmarks[split] = labelled
    return selection, benchmarks, checksums


def _probe_settings(arguments: MendArguments) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("seed", "min_positives", "max_attributes")}


def _base_asker(mending: Mending) -> Asker | None:
    try:
        return asker_of(mending, mending.arguments.model_name_or_path)
    except CannotBeAsked:
        return None


def _scored_before(mending: Mending, name: str, items: Mapping[str, Dataset], can_be_asked: bool) -> Scored | None:
    """Score the base model as it is. One that cannot be asked may still choose among answers, as T5 does."""
    try:
        return score_tasks(mending, f"{name}-{BEFORE}", mending.arguments.model_name_or_path, items)
    except InputError:
        if can_be_asked:
            raise
        return None


def _why_no_before(mending: Mending, was_scored: bool) -> str:
    """Say why a model that cannot be asked is missing from some tables, or from all."""
    note = (
        "cannot be asked about a single statement, so only the tables in which it can choose an answer have a before."
        if was_scored
        else "has no language-model head and scores no statements, so it was not measured before mending. "
        "The mended model can be compared only with chance and the controls."
    )
    on_gaps = " The weak attributes were found by reading its vectors." if mending.norms else ""
    return f"{mending.base_model.name} {note}{on_gaps}"


def _gaps(mending: Mending, answers: np.ndarray | None) -> list[Attribute]:
    """Find the weakest attributes by the model's `answers` or, if it has none, by probing its vectors."""
    arguments, norms = mending.arguments, mending.norms
    assert norms is not None
    if answers is not None:
        return weakest(norms, precisions(norms, answers), arguments)
    table = read_norms(arguments.data, Columns(arguments.columns))[0]
    settings = {**_probe_settings(arguments), "random_control": False, "pooling": ["mean"]}
    probe = run_probe(table, arguments.model_name_or_path, tokenizer=mending.base_model.tokenizer, **settings)
    by_name = probe.tables["attributes"].set_index("attribute")["average_precision"]
    return weakest(norms, [by_name[attribute.name] for attribute in norms.attributes], arguments)


def _store(run: ActiveRun, model: Path, results: Mapping[str, Any]) -> Any:
    """Copy the mended model from its stage into the output folder. Return its pipeline, if it has a task."""
    mended = Pretrained.open(model)
    pipeline = pipeline_of(placed(mended.model, PartialState().device), mended.tokenizer) if mended.task else None

    def write(folder: Path) -> None:
        shutil.copytree(model, folder)
        # The stage knows how the model was trained, and the mending knows what it scores.
        if pipeline:
            stage = stored_results(model.parent)
            assert stage is not None
            taught = list(map(short_name, stage["settings"]["train_tasks"]))
            known = {"settings": results["settings"] | stage["settings"], "tasks": results[AFTER]["tasks"]}
            add_publishing_files(folder, pipeline, stage | known | {"trained_on": taught})

    run.store_model(write, model.with_name(ADAPTER_FOLDER))
    return pipeline
