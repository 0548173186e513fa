"""The steps that both trainers take, once their input is checked: train, store, score, report."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path

from datasets import Dataset
from transformers import PreTrainedModel

from data_utils.errors import InputError
from data_utils.storage import atomic
from modeling.encoding import InputEncoder
from modeling.pipeline import CommonsensePipeline

from ..devices import describe_device
from ..pretrained import Pretrained, pipeline_of
from ..publishing.card import add_publishing_files, write_card
from ..publishing.hub import Destination
from ..publishing.provenance import check_graphs
from ..publishing.push import push_model
from ..reporting.findings import Findings
from ..runs import MODEL_FOLDER, Run
from ..training.checkpoints import CHECKPOINTS, has_whole_model
from .encoded import encoded
from .fitting import Fit, Groups, fit, scorer_of
from .models import copy_of, require_sound
from .outcome import TABLE_NAMES, Outcome
from .plan import Plan
from .progress import FITS, Progress, claimed, read_json, write_json
from .scored import OUT_OF_FOLD, Scores

logger = logging.getLogger(__name__)


def finetune(plan: Plan, token: str | None = None) -> Run:
    began = time.monotonic()
    check_model(plan)
    added = {"calibration": plan.study.calibration_items, "enriched": plan.study.training_items}
    groups = _encode(plan, {**plan.stages, **{name: items for name, items in added.items() if items}})
    with claimed(plan, _outputs(plan)) as progress:
        destination, identity = _destination(plan, token), progress.identity.of_finished_run
        progress.begin(plan)
        start, prepared = plan.study.prepare(plan.start, plan.training)
        outcome = Outcome(plan.benchmark, plan.stages, groups)

        pipeline = None
        if plan.arguments.do_train:
            pipeline, fits = _trained(plan, start, groups, progress)
            outcome.add_training(fits)
        elif plan.study.scorer is None:
            pipeline = _pipeline(plan, copy_of(start, plan.design))
        for stage in ("eval", "test"):
            if stage in plan.stages:
                outcome.add_scores(stage, _scores(plan, pipeline, stage, groups))

        findings = outcome.findings() + prepared + plan.study.analyse(plan.design, outcome.scored)
        graphs = {g.kind: {"edges": len(g.edge_tails), "relations": len(g.relations)} for g in plan.design.graphs}
        findings += Findings(results={"graphs": graphs, "identity": identity, **record_of(plan, began)})
        if plan.arguments.do_train and progress.folder.writable:
            write_card(progress.folder.writable / MODEL_FOLDER, pipeline, findings.results)
        run = progress.folder.finish(f"{plan.benchmark.title}: {plan.start.name}", findings, pipeline)
        plan.wait_for_everyone()
    if destination:
        stored = progress.folder.path / MODEL_FOLDER if plan.arguments.do_train and progress.folder.path else None
        push_model(stored or Path(plan.start.name), destination, getattr(plan.arguments, "push_triples", False))
    return run


def check_model(plan: Plan) -> None:
    """Refuse, before any work is done, a model whose scores would mean nothing."""
    if plan.study.scorer:
        _ = plan.study.scorer.language_model  # loading it is the trial
    else:
        require_sound(plan.design, plan.start, trains=plan.arguments.do_train)


def _destination(plan: Plan, token: str | None) -> Destination | None:
    """All that could stop the upload is checked before the training."""
    if not plan.arguments.push_to_hub:
        return None
    if not plan.arguments.do_train and not (plan.start.task and Path(plan.start.name).is_dir()):
        raise InputError("There is no model to push. Add --do_train, or give the model/ folder of a finished run.")
    check_graphs(plan.sources(), getattr(plan.arguments, "push_triples", False))
    return Destination.of(plan.arguments, "model", token) if plan.is_main else None


def record_of(plan: Plan, began: float) -> dict[str, object]:
    """How a run was made."""
    return {
        "job": plan.arguments.job,
        "seconds": round(time.monotonic() - began, 1),
        "device": describe_device(plan.training.device),
        "processes": plan.training.world_size,
        "settings": plan.settings(),
        "data_checksums": plan.checksums(),
    }


def _outputs(plan: Plan) -> list[str]:
    names = [f"{name}.csv" for stage in plan.stages for name in TABLE_NAMES.get(stage, ())]
    if "train" in plan.stages:
        names += [MODEL_FOLDER] if plan.training.resume_from_checkpoint else [MODEL_FOLDER, CHECKPOINTS]
        names += [f"{name}.csv" for name in TABLE_NAMES[OUT_OF_FOLD] if plan.design.folds > 1]
    return [*names, *plan.study.outputs()]


def _encode(plan: Plan, stages: Mapping[str, Dataset]) -> Groups:
    scorer, graphs = plan.study.scorer, plan.design.graphs
    encode = scorer.encode if scorer else InputEncoder(plan.design.task, plan.start.tokenizer, graphs)
    groups = {stage: encoded(items, encode, stage, plan.is_main) for stage, items in stages.items()}
    for stage in plan.stages:
        if plan.is_main and (cut := sum(group.cut for group in groups[stage])):
            logger.warning("%d of %d %s items were cut to fit --max_seq_length.", cut, len(groups[stage]), stage)
    first = next(iter(groups))
    for place, graph in enumerate(graphs if plan.is_main else ()):
        if not any(len(each.matches[place]) for group in groups[first] for each in group.candidates):
            logger.warning(
                "The %s graph matches nothing in the %s items, so it cannot help. An edge matches where both of its "
                "ends stand in an item as plain English words. Check the graph's columns and its spelling.",
                graph.kind,
                first,
            )
    return groups


def _scores(plan: Plan, pipeline: CommonsensePipeline | None, stage: str, groups: Groups) -> Scores:
    if plan.study.scorer:
        return plan.study.scorer.score(groups[stage])
    assert pipeline is not None
    return scorer_of(plan, pipeline.model, is_stored=True).score(groups[stage], plan.arguments.int8)


def _trained(
    plan: Plan, start: Pretrained, groups: Groups, progress: Progress
) -> tuple[CommonsensePipeline, list[Fit]]:
    """The model is stored before it is scored, so that a fault there does not cost the training."""
    folder = progress.folder
    fits = read_json(progress.work / FITS)
    needed = ["tokenizer.json", *(graph.file_name(graph.kind) for graph in plan.design.graphs)]
    if folder.path and fits and has_whole_model(folder.path / MODEL_FOLDER, needed):
        pipeline = _pipeline(plan, Pretrained.open(folder.path / MODEL_FOLDER).model)
    else:
        model, fits = fit(plan, start, groups, progress)
        pipeline = _pipeline(plan, model)
        if folder.writable:
            with atomic(folder.writable / MODEL_FOLDER) as staged:
                pipeline.save_pretrained(staged)
                add_publishing_files(staged, pipeline, plan.settings())
                folder.clear()
            write_json(progress.work / FITS, fits)
    if not any(name.startswith("save_") for name in plan.chosen):  # they were kept only in case of a crash
        folder.remove_checkpoints()
    return pipeline, fits


def _pipeline(plan: Plan, model: PreTrainedModel) -> CommonsensePipeline:
    # Among several processes, a pipeline ignores `device` and takes its model's.
    return pipeline_of(model.to(plan.training.device), plan.start.tokenizer, device=plan.training.device)
