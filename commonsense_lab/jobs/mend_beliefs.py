"""Mend a language model's beliefs: audit it, teach what it has wrong, and prove what changed. Each step is a stage."""

import gc
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import Pipeline, TrainerCallback, pipeline

from data_utils.columns import Columns
from data_utils.errors import InputError

from ..evaluation.beliefs.changes import Changes
from ..knowledge.stated.fact import StatedFact
from ..knowledge.stated.public import credit
from ..knowledge.stated.reading import StatedFacts, stated_sources
from ..knowledge.stated.taught import store_facts
from ..knowledge.stated.ways import STOPPING, TEACHING
from ..mending.beliefs.adapter import targets
from ..mending.beliefs.earlier import earlier_facts
from ..mending.beliefs.look_alikes import look_alikes
from ..mending.beliefs.plan import Plan
from ..mending.beliefs.preserved import Preserved
from ..mending.beliefs.teaching import Teaching, fine_tune, teach
from ..mending.measuring import score_tasks
from ..mending.method import Mending
from ..models.companions import companions_of, copy_processor
from ..models.language_model import LanguageModel, NoLanguageModelHead, length_within_limit
from ..models.loading import WITHOUT_HUB_KERNELS
from ..models.provenance import sources_of
from ..publishing.mended_card import write_mended_card
from ..publishing.model_upload import push_model
from ..reporting.findings import Findings, Trouble
from ..reporting.mending.beliefs import BELIEF_TABLES, belief_findings, nothing_wrong
from ..reporting.mending.inputs import AFTER, BEFORE, CONTROL
from ..reporting.page import Report
from ..runs.active_run import ActiveRun
from ..runs.digests import digest
from ..runs.folder import ADAPTER_FOLDER, MODEL_FOLDER
from ..runs.identity import scoring_settings
from ..runs.run import Run
from .audit import read_facts
from .belief_stages import BeliefStages, store_result, stored_result
from .flags import Resources
from .mend_setup import claim, record

_BESIDE = "nothing-wrong"  # the folder of a run that trained nothing, inside that of one that holds a model
# These either cannot change the teaching, or count through the facts and texts that they lead to.
_NOT_FOR_TEACHING = (
    *("controls", "max_eval_samples", "label_base"),
    *("max_facts", "preserve", "columns", "templates", "exclude_relations", "writer", "writer_url"),
)


@dataclass(frozen=True)
class BeliefInputs:
    stated: StatedFacts
    preserved: Preserved
    earlier: list[StatedFact]  # the facts that earlier mendings taught this model

    @classmethod
    def read(cls, mending: Mending) -> "BeliefInputs":
        """Read and check all input, before the model is loaded."""
        arguments, base_model = mending.arguments, mending.base_model
        if not arguments.lora_rank:
            raise InputError("Beliefs are taught through LoRA, so --lora_rank cannot be empty. Leave it out.")
        with _needing_a_head(base_model.name):
            LanguageModel(base_model, length_within_limit(None, base_model))
        base_model.load_for(arguments, trains=True)
        preserved = Preserved.read(arguments.preserve, Columns.of(arguments.columns))
        return cls(read_facts(arguments), preserved, earlier_facts(base_model))

    @property
    def checksums(self) -> dict[str, str]:
        return self.stated.checksums | self.preserved.checksums


def run_beliefs(
    run: ActiveRun, mending: Mending, checksums: Mapping[str, str], resources: Resources, began: float
) -> Run:
    """`checksums` are those of the benchmarks, which have been read already."""
    inputs, title = BeliefInputs.read(mending), f"Mending: {mending.base_model.name}"
    destination = claim(run, mending, BELIEF_TABLES, resources.token)
    findings, model = _mended(mending, inputs, resources.callbacks)
    findings += record(mending, began, {**checksums, **inputs.checksums})
    if model is None:
        return _finish_without_model(run, title, findings)
    if mending.arguments.push_to_hub and findings.results["verdict"] == "worse":
        # The repository may hold a good model, which people use.
        destination = None
        kept_back = "It got worse, so it was not uploaded. To upload it anyway, use commonsense-lab push."
        findings += Findings([Trouble(kept_back)])
    with run.marking_model():
        stock_pipeline = _store(run, mending, inputs, model, findings)
        finished = run.finish(Report(title, findings), stock_pipeline)
    PartialState().wait_for_everyone()
    if destination and run.writable:
        push_model(run.writable / MODEL_FOLDER, destination, with_triples=False)
    return finished


def _mended(
    mending: Mending, inputs: BeliefInputs, callbacks: Sequence[TrainerCallback]
) -> tuple[Findings, Path | None]:
    """Return what was found, and the folder of the mended model. There is none if nothing is wrong."""
    arguments, stated, preserved, stages = mending.arguments, inputs.stated, inputs.preserved, BeliefStages(mending)
    with _needing_a_head(mending.base_model.name):  # Only the weights show that an encoder was stored without one.
        base = stages.opened(arguments.model_name_or_path)
    targets(base.by_likelihood.language_model.model, arguments)  # A wrong layer is refused before any work.
    audits = {BEFORE: stages.audit(base, stated.facts)}
    plan = Plan.of(audits[BEFORE], stated, inputs.earlier, preserved, arguments.teach_known, arguments.seed)
    if not plan.taught:
        return nothing_wrong(audits[BEFORE], base.takes_questions), None

    replies = stages.replies(base, [*preserved.teaching.requests, *preserved.stopping.requests])
    nouns, proof = plan.with_proof(partial(look_alikes, base), preserved)
    answers = {BEFORE: stages.answers(BEFORE, base, proof)}
    settings = {**mending.chosen, **vars(arguments)}
    teaching = Teaching(arguments, settings, plan, preserved, replies, nouns, _sources(mending, stated), callbacks)
    known_by = stages.fingerprint(base), companions_of(mending.base_model), _hash_of(teaching)
    del base

    folders, stopped = dict[str, Path](), dict[str, Any]()
    for model in (AFTER,) if arguments.controls == "none" else (AFTER, CONTROL):
        updates = None if model == AFTER else max(stopped["best_step"], 1)
        with stages.claimed(f"beliefs-{model}", *known_by, updates) as (folder, finished):
            if not finished:
                trained = stages.opened(arguments.model_name_or_path, trains=True)
                result = fine_tune(trained, teaching, folder, updates) if updates else teach(trained, teaching, folder)
                store_result(folder, result)
                del trained
        folders[model] = folder / MODEL_FOLDER
        mended = stages.opened(folders[model])
        answers[model] = stages.answers(model, mended, proof)
        if model == AFTER:
            stopped, audits[AFTER] = stored_result(folder), stages.audit(mended, stated.facts)
        del mended

    gc.collect()  # The benchmarks load each model again.
    models = {BEFORE: arguments.model_name_or_path, **folders}
    scored = {each: score_tasks(mending, f"benchmarks-{each}", models[each], mending.benchmarks) for each in models}
    return belief_findings(Changes(proof, answers), audits, scored, stopped, stated, arguments), folders[AFTER]


@contextmanager
def _needing_a_head(name: str) -> Iterator[None]:
    try:
        yield
    except NoLanguageModelHead:
        raise InputError(
            f"{name} is no causal or masked language model, so it has no beliefs to mend. Give one such as gpt2 or "
            "roberta-base, or train it into a scorer with --method facts."
        ) from None


def _sources(mending: Mending, stated: StatedFacts) -> dict[str, Any]:
    """Return what the mended model's config records. The public sets are named even where no flag names them."""
    given = [data for _, data in stated_sources(mending.arguments.knowledge)]
    data = [*given, *filter(credit, stated.credits), *mending.arguments.preserve]
    return sources_of(data, {}, [], mending.base_model.config)


def _hash_of(teaching: Teaching) -> str:
    """Hash all that decides the mended model, apart from its base."""
    settings = {name: value for name, value in teaching.settings.items() if name not in _NOT_FOR_TEACHING}
    texts = teaching.preserved.teaching, teaching.preserved.stopping, TEACHING, STOPPING
    decisive = scoring_settings(type(teaching.arguments), settings)
    return digest(decisive, teaching.plan, texts, teaching.look_alikes, teaching.sources, PartialState().num_processes)


def _finish_without_model(run: ActiveRun, title: str, findings: Findings) -> Run:
    """An earlier run's model must keep its own report, so this one is then stored beside that."""
    if run.path and (run.path / MODEL_FOLDER).exists():
        kept = f"{run.path} holds an earlier run and its model, which were left as they are."
        findings += Findings([kept])
        run = ActiveRun(replace(run.arguments, output_dir=str(run.path / _BESIDE), overwrite=True), run.is_main)
        run.claim([])
    finished = run.finish(Report(title, findings))
    PartialState().wait_for_everyone()
    return finished


def _store(run: ActiveRun, mending: Mending, inputs: BeliefInputs, model: Path, findings: Findings) -> Pipeline:
    """Copy the mended model from its stage into the output folder, with its card. Return its stock pipeline."""
    facts = Plan.remembered(inputs.stated.facts, inputs.earlier)
    task: Any = "text-generation" if findings.results["scored_by"] == "likelihood" else "fill-mask"
    tokenizer = mending.base_model.tokenizer_as_stored
    options = {"device": mending.training.device, "model_kwargs": dict(WITHOUT_HUB_KERNELS)}
    stock_pipeline = pipeline(task, str(model), tokenizer=tokenizer, **options)
    # The stage may be temporary. Under this name, a later mending finds the model's tokenizer and its facts.
    name = str(run.path / MODEL_FOLDER) if run.path else ""
    stock_pipeline.model.name_or_path = stock_pipeline.model.config.name_or_path = name

    def write(folder: Path) -> None:
        shutil.copytree(model, folder)
        copy_processor(mending.base_model, folder)
        store_facts(folder, facts)
        write_mended_card(
            folder, stock_pipeline, findings.results, findings.summary[0], findings.tables["replies"], facts
        )

    run.store_model(write, model.with_name(ADAPTER_FOLDER))
    if run.writable:
        store_facts(run.writable / ADAPTER_FOLDER, facts)
    return stock_pipeline
