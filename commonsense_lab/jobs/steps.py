"""The steps that the scripts for benchmarks, ComVE and MCScript have in common. Each script calls them in its order."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import PartialState

from data_utils.errors import InputError
from modeling.encoding import Group

from ..evaluation.evaluate import evaluate
from ..evaluation.result import Result
from ..models.classifiers import copy_of
from ..models.holding import describe_weights
from ..models.pretrained import Pretrained
from ..models.provenance import check_graphs
from ..models.speedups.token_batches import BatchLimit
from ..publishing.card import add_publishing_files, draft_card
from ..publishing.hub import Destination
from ..publishing.model_upload import push_model
from ..reporting.findings import Findings
from ..reporting.page import Report
from ..reporting.weights import weights_findings
from ..runs.checkpoints import CHECKPOINTS
from ..runs.folder import ADAPTER_FOLDER, MODEL_FOLDER
from ..runs.run import Run
from ..scorers.classifier import ClassifierScorer
from ..scorers.encoded import Encoder
from ..scorers.resumable import ResumableScorer, remove_kept_scores
from ..scorers.rotations import RotatingScorer
from ..scorers.scorer import TokenScorer
from ..tasks.items import TaskItems
from ..training.tuning import Fit, TrainingItems
from .setup import Setup
from .storing import Trained, stored_before

logger = logging.getLogger(__name__)


def encoded_splits(setup: Setup, encoder: Encoder) -> dict[str, Sequence[Group]]:
    """Encode all items now, so that a fault in any of them shows before the training."""
    groups: dict[str, Sequence[Group]] = {split: encoder(items, split) for split, items in setup.splits.used.items()}
    for name, items in {"calibration": setup.calibration, "enriched": setup.enriched}.items():
        if items:
            encoder(items, name)
    for split, of_split in groups.items() if setup.run.is_main else ():
        if cut := sum(group.cut for group in of_split):
            logger.warning("%d of %d %s items were cut to fit --max_seq_length.", cut, len(of_split), split)
            if alike := sum(group.cut and _cannot_be_told_apart(group) for group in of_split):
                logger.warning("In %d of them, all that tells the candidates apart was cut off. Raise it.", alike)
    return groups


@contextmanager
def claimed(setup: Setup, files: Sequence[str]) -> Iterator[None]:
    """Claim the output folder for these files and the model. When the block has ended, upload the model if asked to."""
    arguments, run, outputs = setup.arguments, setup.run, list(files)
    if "train" in setup.splits.used:
        outputs += [MODEL_FOLDER] if setup.training.resume_from_checkpoint else [MODEL_FOLDER, CHECKPOINTS]
        outputs += [ADAPTER_FOLDER] if arguments.lora_rank else []
    with run.resumable(setup.identity, outputs, setup.base_model.refuse_replacement):
        destination = _destination(setup)
        _ = run.identity.of_finished_run  # It hashes the base model, so it must be computed before that changes.
        run.begin()
        yield
    if destination:
        stored = run.path / MODEL_FOLDER if arguments.do_train and run.path else None
        push_model(stored or Path(setup.base_model.name), destination, getattr(arguments, "push_triples", False))


def ready_classifier(setup: Setup, base_model: Pretrained) -> Trained | None:
    """Return the finished model that was given, or the one that this run stored before a stop. None means: train."""
    if not setup.arguments.do_train:
        return Trained(setup.pipeline(copy_of(base_model, setup.spec)), [])
    base_model.load_for(setup.arguments, trains=True)
    return stored_before(setup, base_model)


def training_items(setup: Setup, encoder: Encoder) -> TrainingItems:
    parts = (setup.splits.used.get("eval"), setup.calibration, setup.enriched)
    return TrainingItems(encoder(setup.splits.used["train"]), *(encoder(each) if each else None for each in parts))


def classifier_scorer(setup: Setup, trained: Trained, encoder: Encoder, seeks_truth: bool = False) -> ClassifierScorer:
    model, limit = setup.ready_for_scoring(trained.pipeline.model), BatchLimit.of(setup.arguments)
    options = {"int8": setup.arguments.int8, "quiet": setup.training.disable_tqdm, "seeks_truth": seeks_truth}
    return ClassifierScorer(model, setup.base_model.tokenizer, encoder, limit, **options)


def evaluated(setup: Setup, scorer: TokenScorer, fits: Sequence[Fit] = ()) -> dict[str, Result]:
    """Return the results of dev and test."""
    resumable = ResumableScorer(scorer, setup.run, fits, setup.calibration, setup.base_model.config)
    asked = RotatingScorer(resumable) if getattr(setup.arguments, "rotate_choices", False) else resumable
    return {split: evaluate(asked, TaskItems(items, setup.names)) for split, items in setup.splits.scored.items()}


def finish(setup: Setup, findings: Findings, pipeline: Any = None, settings: Mapping[str, Any] | None = None) -> Run:
    """Store the results, the report and the model's card. `settings` are those to record, if they are not all."""
    run, record = setup.run, setup.record() | ({} if settings is None else {"settings": settings})
    if weights := describe_weights(pipeline.model if pipeline else setup.weights.model):
        findings += weights_findings(weights)
    findings += Findings(results={"identity": run.identity.of_finished_run, **record})
    if setup.arguments.do_train and run.writable:
        add_publishing_files(run.writable / MODEL_FOLDER, pipeline, findings.results)
    finished = run.finish(Report(f"{setup.title}: {setup.base_model.name}", findings), pipeline)
    remove_kept_scores(run)
    PartialState().wait_for_everyone()
    return finished


def _destination(setup: Setup) -> Destination | None:
    """Check, before the training, all that could stop the upload."""
    if not setup.arguments.push_to_hub:
        return None
    base_model = setup.base_model
    is_stored = base_model.is_finished and not base_model.adapter and Path(base_model.name).is_dir()
    if not setup.arguments.do_train and not is_stored:
        raise InputError("There is no model to push. Add --do_train, or give the model/ folder of a finished run.")
    check_graphs(setup.sources(), getattr(setup.arguments, "push_triples", False))
    card = draft_card(setup.settings(), setup.splits.sources)
    return Destination.of(setup.arguments, "model", setup.resources.token, card) if setup.run.is_main else None


def _cannot_be_told_apart(group: Group) -> bool:
    first, *others = group.candidates
    return bool(others) and all(other.tokens == first.tokens for other in others)
