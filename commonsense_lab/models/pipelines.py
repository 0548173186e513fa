"""A finished model as a transformers pipeline."""

import logging
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from data_utils.errors import InputError
from modeling.explainer import ExplanationPipeline
from modeling.pipeline import CommonsensePipeline
from modeling.task import EXPLAINER, TrainedTask

from .pretrained import Model, Pretrained
from .soundness import scoring_fault

logger = logging.getLogger(__name__)


def load_pipeline(
    model: Model, tokenizer: PreTrainedTokenizerBase | None = None, **options: Any
) -> CommonsensePipeline | ExplanationPipeline:
    """Open a finished model as a pipeline that chooses, or for subtask C one that writes. None of its code is run.

    Args:
        model: A run's `model/` or `adapter/` folder, a Hub id (`ID@REVISION` pins it), or a loaded model.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        **options: Those of any transformers pipeline, such as `device` and `batch_size`.
    """
    checkpoint = Pretrained.open_finished(model, tokenizer)
    pipeline = pipeline_of(checkpoint.model, checkpoint.tokenizer, **options)
    if checkpoint.task and (fault := scoring_fault(pipeline.model, pipeline.tokenizer, is_trained=True)):
        logger.warning("Do not trust %s: %s. Train again, from an encoder such as BERT.", checkpoint.name, fault)
    return pipeline


def pipeline_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, **options: Any) -> Any:
    if hasattr(model, "hf_device_map"):  # A model that is spread over devices stays where it is.
        options.pop("device", None)
    if TrainedTask.of(model.config).name == EXPLAINER:
        return ExplanationPipeline(model=model, tokenizer=tokenizer, task="explanation", **options)
    return CommonsensePipeline(model=model, tokenizer=tokenizer, task="commonsense", **options)


def open_explainer(explainer: Model, scorer: Pretrained | None = None) -> Pretrained:
    """Open the explainer, and check that it suits `scorer`, which finds the nonsense to explain."""
    if scorer and (scorer.task is None or scorer.task.format.given):
        raise InputError(
            f"--explainer goes beside a model that tells sense from nonsense, and {scorer.name} does not. "
            "Give the model/ of run_comve.py --subtask a, of run_tasks.py --do_train or of run_mend.py."
        )
    checkpoint = Pretrained.open(explainer)
    if not checkpoint.is_explainer:
        raise InputError(f"{checkpoint.name} was not trained to explain. Give the model/ of run_comve.py --subtask c.")
    return checkpoint


def explainer_pipeline(explainer: str | None, model: str) -> Any:
    """Return the pipeline that explains the verdicts of `model`, or None if no explainer is named."""
    if explainer is None:
        return None
    writer = open_explainer(explainer, Pretrained.open_finished(model))
    return pipeline_of(writer.model, writer.tokenizer)
