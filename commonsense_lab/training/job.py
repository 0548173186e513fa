"""The job that every trainer shares: set up, train, store, score, report, publish."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, TrainingArguments

from data_utils.errors import InputError
from data_utils.storage import atomic
from modeling.encoding import Group, Preprocessor
from modeling.pipeline import CommonsensePipeline

from ..backbones.classifiers import copy_of
from ..backbones.pretrained import Pretrained, pipeline_of
from ..devices import advice_on_shortage
from ..publishing.card import add_publishing_files, write_card
from ..publishing.hub import Destination
from ..publishing.provenance import check_graphs
from ..publishing.push import push_model
from ..reporting.evaluation import Evaluation, table_files
from ..reporting.findings import Findings
from ..runs import MODEL_FOLDER, Run
from ..settings import resolve
from .checkpoints import CHECKPOINTS, has_whole_model
from .comparison import compare_configs
from .encoded import encoded
from .experiment import Experiment
from .fitting import Fit, Groups, fit
from .resuming import FITS, Progress, claimed, read_json, write_json
from .scoring import Scoring
from .setup import Resources, Setup, set_up

logger = logging.getLogger(__name__)

_SMALLER_BATCHES = (
    "Halve --per_device_train_batch_size and double --gradient_accumulation_steps, which gives the same updates. "
    "In scoring, lower --per_device_eval_batch_size."
)


def run_job(experiment: Experiment, given: Mapping[str, Any], resources: Resources) -> Run:
    """Make one run, or with --compare or --seeds a set of them."""
    chosen = resolve(experiment.arguments, given, TrainingArguments)
    token = chosen.pop("hub_token", None)  # kept apart, because settings are stored and Trainer pickles its own
    if "seed" in given and "seeds" not in given and chosen.get("seeds"):
        chosen["seeds"] = [chosen["seed"]]  # a flag overrides the recipe
    with advice_on_shortage(_SMALLER_BATCHES):
        if chosen.get("compare") or chosen.get("seeds"):
            return compare_configs(experiment, chosen, resources, train_and_score)
        with set_up(experiment, chosen, resources) as setup:
            return train_and_score(setup, token)


def train_and_score(setup: Setup, token: str | None = None) -> Run:
    began = time.monotonic()
    setup.check_model()
    groups = _encode(setup)
    with claimed(setup, _outputs(setup)) as progress:
        destination, identity = _destination(setup, token), progress.identity.of_finished_run
        progress.begin(setup)
        base_model, prepared = setup.hooks.prepare(setup.base_model, setup.training)
        evaluation = Evaluation(setup.experiment.items, setup.splits, groups)

        pipeline, fits = None, list[Fit]()
        if setup.arguments.do_train:
            pipeline, fits = _train_and_store(setup, base_model, groups, progress)
            evaluation.add_training(fits)
        elif setup.hooks.scorer is None:
            pipeline = _pipeline(setup, copy_of(base_model, setup.spec))

        scoring = Scoring(setup, pipeline and pipeline.model, groups, fits, progress)
        for split in ("eval", "test"):
            if split in setup.splits:
                evaluation.add_scores(split, scoring.score(split))

        findings = setup.hooks.measure(setup.spec, evaluation) + prepared + setup.hooks.analyse(setup.spec, evaluation)
        graphs = {g.kind: {"edges": len(g.edge_tails), "relations": len(g.relations)} for g in setup.spec.graphs}
        findings += Findings(results={"graphs": graphs, "identity": identity, **setup.record(began)})
        if setup.arguments.do_train and progress.folder.writable:
            write_card(progress.folder.writable / MODEL_FOLDER, pipeline, findings.results)
        run = progress.folder.finish(f"{setup.experiment.title}: {setup.base_model.name}", findings, pipeline)
        scoring.remove_kept_scores()
        setup.wait_for_everyone()

    if destination:
        stored = progress.folder.path / MODEL_FOLDER if setup.arguments.do_train and progress.folder.path else None
        push_model(stored or Path(setup.base_model.name), destination, getattr(setup.arguments, "push_triples", False))
    return run


def _destination(setup: Setup, token: str | None) -> Destination | None:
    """All that could stop the upload is checked before the training."""
    if not setup.arguments.push_to_hub:
        return None
    if not setup.arguments.do_train and not (setup.base_model.task and Path(setup.base_model.name).is_dir()):
        raise InputError("There is no model to push. Add --do_train, or give the model/ folder of a finished run.")
    check_graphs(setup.sources(), getattr(setup.arguments, "push_triples", False))
    return Destination.of(setup.arguments, "model", token) if setup.is_main else None


def _outputs(setup: Setup) -> list[str]:
    names = table_files(setup.splits, has_folds="train" in setup.splits and setup.spec.folds > 1)
    if "train" in setup.splits:
        names += [MODEL_FOLDER] if setup.training.resume_from_checkpoint else [MODEL_FOLDER, CHECKPOINTS]
    return [*names, *setup.hooks.outputs()]


def _encode(setup: Setup) -> Groups:
    hooks, graphs = setup.hooks, setup.spec.graphs
    preprocess = Preprocessor(setup.spec.task, setup.base_model.tokenizer, graphs)

    def encode(items: list[dict[str, Any]]) -> Sequence[Group]:
        return hooks.scorer.encode(items) if hooks.scorer else preprocess(hooks.examples(items))

    splits = {**setup.splits, "calibration": hooks.calibration_items, "enriched": hooks.training_items}
    groups = {name: encoded(items, encode, name, setup.is_main) for name, items in splits.items() if items}
    for split in setup.splits:
        if setup.is_main and (cut := sum(group.cut for group in groups[split])):
            logger.warning("%d of %d %s items were cut to fit --max_seq_length.", cut, len(groups[split]), split)
            if alike := sum(group.cut and _cannot_be_told_apart(group) for group in groups[split]):
                logger.warning("In %d of them, all that tells the candidates apart was cut off. Raise it.", alike)
    first = next(iter(groups))
    for place, graph in enumerate(graphs if setup.is_main else ()):
        if not any(len(each.matches[place]) for group in groups[first] for each in group.candidates):
            logger.warning(
                "The %s graph matches nothing in the %s items, so it cannot help. An edge matches where both of its "
                "ends stand in an item as plain English words. Check the graph's columns and its spelling.",
                graph.kind,
                first,
            )
    return groups


def _cannot_be_told_apart(group: Group) -> bool:
    first, *others = group.candidates
    return bool(others) and all(other.tokens == first.tokens for other in others)


def _train_and_store(
    setup: Setup, base_model: Pretrained, groups: Groups, progress: Progress
) -> tuple[CommonsensePipeline, list[Fit]]:
    """The model is stored before it is scored, so that a fault there does not cost the training."""
    folder = progress.folder
    fits = read_json(progress.work / FITS)
    needed = ["tokenizer.json", *(graph.file_name(graph.kind) for graph in setup.spec.graphs)]
    if folder.path and fits and has_whole_model(folder.path / MODEL_FOLDER, needed):
        pipeline = _pipeline(setup, Pretrained.open(folder.path / MODEL_FOLDER).model)
    else:
        model, fits = fit(setup, base_model, groups, progress)
        pipeline = _pipeline(setup, model)
        if folder.writable:
            with atomic(folder.writable / MODEL_FOLDER) as staged:
                pipeline.save_pretrained(staged)
                add_publishing_files(staged, pipeline, setup.settings())
                folder.clear()
            write_json(progress.work / FITS, fits)
    if not any(name.startswith("save_") for name in setup.chosen):  # they were kept only in case of a crash
        folder.remove_checkpoints()
    return pipeline, fits


def _pipeline(setup: Setup, model: PreTrainedModel) -> CommonsensePipeline:
    # Among several processes, a pipeline ignores `device` and takes its model's.
    return pipeline_of(model.to(setup.training.device), setup.base_model.tokenizer, device=setup.training.device)
