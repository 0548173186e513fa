"""Run a set of configs over several seeds. Each run has a folder of its own, and a finished one is not repeated."""

import logging
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import PreTrainedTokenizerBase, TrainingArguments

from data_utils.errors import InputError
from data_utils.rows import NO_LABEL

from ..analyses.contrasts import TABLES, Answers, contrasts
from ..arguments import JobArguments
from ..devices import advice_on_shortage
from ..reporting.findings import Findings
from ..reporting.spreadsheets import whole_rows
from ..runs import Run, RunFolder, stored_results
from ..settings import resolve
from .benchmark import Benchmark
from .identity import Identity
from .job import check_model, finetune, record_of
from .outcome import TABLE_NAMES
from .plan import Plan, planned
from .scored import SPLIT_NAMES

logger = logging.getLogger(__name__)

_OF_THE_SET = ("compare", "seeds", "config")
_OF_ONE_RUN = re.compile("seeds|output_dir|push_to_hub|hub_token")
_SMALLER_BATCHES = (
    "Halve --per_device_train_batch_size and double --gradient_accumulation_steps, which gives the same updates. "
    "In scoring, lower --per_device_eval_batch_size."
)


def run_or_compare(benchmark: Benchmark, given: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None) -> Run:
    chosen = resolve(benchmark.arguments, given, TrainingArguments)
    token = chosen.pop("hub_token", None)  # kept apart: settings are stored, and Trainer pickles its own
    if "seed" in given and "seeds" not in given and chosen.get("seeds"):
        chosen["seeds"] = [chosen["seed"]]  # a flag overrides the recipe
    with advice_on_shortage(_SMALLER_BATCHES):
        if chosen.get("compare") or chosen.get("seeds"):
            return _compare(benchmark, chosen, tokenizer)
        with planned(benchmark, chosen, tokenizer) as plan:
            return finetune(plan, token)


def _compare(benchmark: Benchmark, chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None) -> Run:
    began = time.monotonic()
    seeds = chosen.get("seeds") or [chosen.get("seed", JobArguments.seed)]
    if len(set(seeds)) < len(seeds):
        raise InputError(f"--seeds {' '.join(map(str, seeds))} names a seed twice.")
    members = _members(benchmark, chosen)
    plans, labelled = _check(benchmark, members, tokenizer)
    first, trained = next(iter(plans.values())), [name for name, plan in plans.items() if plan.arguments.do_train]
    checkpoints = [name for name, plan in plans.items() if name not in trained and plan.start.task]
    del plans
    if len(seeds) > 1 and len(trained) < len(members) and first.is_main:
        untrained = ", ".join(name for name in members if name not in trained)
        logger.warning("Seeds count only where something is trained, so these are scored once: %s.", untrained)
    seeds = seeds if trained else seeds[:1]
    # A larger set may be run over a smaller one: the table is made anew from runs that are kept.
    is_own = "comparison" in ((chosen.get("output_dir") and stored_results(_root(chosen))) or {})
    claimed = JobArguments(None, chosen.get("output_dir"), chosen.get("overwrite", False))
    with first.training.main_process_first(local=False, desc="claiming the output folder"):
        folder = RunFolder.claim(claimed, first.is_main, [f"{name}.csv" for name in TABLES], is_own)

    runs: dict[str, list[dict[str, np.ndarray]]] = {name: [] for name in members}
    for seed in seeds:
        for name, settings in members.items():
            if runs[name] and name not in trained:
                runs[name].append(runs[name][0])
                continue
            place = {"output_dir": str(folder.path / name / f"seed-{seed}")} if folder.path else {}
            with planned(benchmark, {**settings, "seed": seed, **place}, tokenizer) as plan:
                runs[name].append(_correct_answers(plan, f"{name}, seed {seed}"))

    splits = {}
    for stage, kept in labelled.items():
        items = first.stages[stage].select(np.flatnonzero(kept))
        correct = np.array([[run[stage][kept] for run in own] for own in runs.values()])
        splits[SPLIT_NAMES[stage]] = Answers(correct, _clusters(items), benchmark.facets(items))
    findings = contrasts(list(members), seeds, splits, set(members) - set(trained), checkpoints)
    findings += Findings(results=record_of(first, began) | {"settings": chosen})
    run = folder.finish(f"{benchmark.title}: {', '.join(members)}", findings)
    first.wait_for_everyone()
    return run


def _clusters(items: Dataset) -> list[str]:
    """Questions on one passage are not independent. Any other item stands alone."""
    passages = items["passage"][:] if "passage" in items.column_names else [""] * len(items)
    return [passage or f"\0{place}" for place, passage in enumerate(passages)]


def _root(chosen: Mapping[str, Any]) -> Path:
    return Path(chosen["output_dir"]).expanduser()


def _members(benchmark: Benchmark, chosen: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each config's settings, under those of the whole set."""
    if chosen.get("resume_from_checkpoint"):
        raise InputError("A comparison goes on by itself. Run the same command, without --resume_from_checkpoint.")
    if chosen.get("push_to_hub"):
        raise InputError("A comparison has many models. Leave out --push_to_hub, and push one of its runs afterwards.")
    common = {name: value for name, value in chosen.items() if name not in _OF_THE_SET}
    if chosen.get("output_dir") and hasattr(benchmark.arguments, "stages_dir"):
        common.setdefault("stages_dir", str(_root(chosen) / "stages"))
    members = {}
    for config in chosen.get("compare") or [None]:
        name, own = Path(config or "run").stem, resolve(benchmark.arguments, {"config": config}, TrainingArguments)
        if name in members:
            raise InputError(f"Two configs of --compare are named {name!r}. Rename one.")
        if own.get("compare"):
            raise InputError(f"{config} is a comparison itself. Give it as --config, or name its configs.")
        if own.keys() & {"seed", "seeds"}:
            logger.warning("The seeds in %s are not used: every config of a comparison has the same --seeds.", config)
        members[name] = {key: value for key, value in own.items() if not _OF_ONE_RUN.fullmatch(key)}
        members[name] |= common
    return members


def _check(
    benchmark: Benchmark, members: Mapping[str, Mapping[str, Any]], tokenizer: PreTrainedTokenizerBase | None
) -> tuple[dict[str, Plan], dict[str, np.ndarray]]:
    """A fault in the last config shows before the first is trained. Gives the plans, and their labelled items."""
    plans = {}
    for name, settings in members.items():
        with planned(benchmark, settings, tokenizer) as plan:
            check_model(plan)
            plan.start.release()
            if plan.study.scorer:
                plan.study.scorer.release()
            plans[name] = plan
    first_name, first = next(iter(plans.items()))
    for name, plan in plans.items():
        if _scored_items(plan) != _scored_items(first):
            raise InputError(f"{name} and {first_name} are scored on different items, so they cannot be compared.")
    labelled = {stage: np.array(first.stages[stage]["label"][:]) != NO_LABEL for stage in _scored_items(first)}
    if not any(kept.any() for kept in labelled.values()):
        raise InputError("A comparison needs dev or test items with labels. Add --do_eval, or give other --data.")
    return plans, {stage: kept for stage, kept in labelled.items() if kept.any()}


def _scored_items(plan: Plan) -> dict[str, dict[str, list[Any]]]:
    columns = [*plan.benchmark.id_columns, "label"]
    return {stage: items.select_columns(columns).to_dict() for stage, items in plan.stages.items() if stage != "train"}


def _correct_answers(plan: Plan, name: str) -> dict[str, np.ndarray]:
    """For each scored stage, whether each item was answered rightly."""
    stages = [stage for stage in plan.stages if stage in TABLE_NAMES]
    folder = _root(plan.chosen) if plan.arguments.output_dir else None
    version = folder and Identity(plan).finished_version(stored_results(folder), folder)
    if version == 1 and plan.study.scorer:  # that release scored some language models wrongly, and nothing was trained
        plan, version = replace(plan, arguments=replace(plan.arguments, overwrite=True)), None
    predictions = _stored_predictions(plan, folder, stages) if folder and version else None
    if plan.is_main:
        logger.info("%s: %s", name, "finished before" if predictions else "starting")
    if not predictions:
        tables = finetune(plan).tables
        predictions = {stage: tables[TABLE_NAMES[stage][0]]["prediction"].tolist() for stage in stages}
    right = plan.benchmark.candidate_name
    return {
        stage: np.array(predictions[stage]) == [right(item, item["label"]) for item in plan.stages[stage]]
        for stage in stages
    }


def _stored_predictions(plan: Plan, folder: Path, stages: Sequence[str]) -> dict[str, list[str]] | None:
    """Those of a finished run. None if they do not fit the items, and --overwrite allows the run to be made again."""
    predictions = {}
    for stage in stages:
        file, items = folder / f"{TABLE_NAMES[stage][0]}.csv", plan.stages[stage]
        rows = whole_rows(file)
        if len(rows) != len(items) or not all(map(partial(_answers, plan.benchmark), rows, items)):
            if plan.arguments.overwrite:
                return None
            raise InputError(
                f"{file} is missing or cut off, or was made from another reading of the data. "
                "To make that run again, add --overwrite."
            )
        predictions[stage] = [row[-1] for row in rows]
    return predictions


def _answers(benchmark: Benchmark, row: Sequence[str], item: Mapping[str, Any]) -> bool:
    """Whether a row of predictions has this item's ids, and names one of its candidates."""
    count = max(2, *(len(value) for value in item.values() if isinstance(value, list)))
    ids = [item[column] for column in benchmark.id_columns]
    return list(row) in ([*ids, benchmark.candidate_name(item, place)] for place in range(count))
