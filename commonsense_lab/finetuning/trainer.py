"""A Trainer whose unit is the group of candidates: in the batch size, in the loss, and in the predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import Sampler, SequentialSampler
from transformers import (
    EvalPrediction,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    TrainingArguments,
)

from data_utils.errors import InputError
from modeling.batching import IGNORED_LABEL, Collator
from modeling.encoding import Group
from modeling.groups import candidate_logits, group_log_probabilities
from modeling.pipeline import save_pipeline_code
from modeling.task import Task

from ..training.ordering import LengthOrder
from ..training.trainer import BaseTrainer
from .metric import ChoiceAccuracy

_DIVERGED = "The model's scores are not numbers: its training diverged. Lower --learning_rate."


class GroupTrainer(BaseTrainer):
    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        args: TrainingArguments,
        train: Sequence[Group] | None = None,
        dev: Sequence[Group] | None = None,
    ) -> None:
        self.task = Task.of(model.config)
        self.shared = self.task.input_format == "shared"
        sorted_dev = dev and [dev[number] for number in LengthOrder.of_groups(dev, self.shared).longest_first()]
        super().__init__(
            model=model,
            args=args,
            processing_class=tokenizer,
            data_collator=Collator(model.config, tokenizer),
            train_dataset=train,
            eval_dataset=sorted_dev,
            compute_metrics=_metrics,
        )
        if train and args.dataloader_drop_last and len(train) < args.train_batch_size * args.world_size:
            raise InputError(f"--dataloader_drop_last leaves nothing of {len(train)} items. Lower the batch size.")

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """Check the result before it can replace an earlier run's model."""
        output = super().train(*args, **kwargs)
        # Take autocast off, so that the scores from here on are those that anyone who loads the checkpoint gets.
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        with torch.no_grad():
            batch = self._prepare_inputs(self.data_collator(self.train_dataset[:2]))
            if not candidate_logits(self.model.eval(), batch).isfinite().all():
                raise InputError(_DIVERGED)
        return output

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        log_probabilities = group_log_probabilities(candidate_logits(model, inputs), inputs["choices"], self.task)
        labelled = inputs["labels"] != IGNORED_LABEL
        losses = torch.nn.functional.nll_loss(log_probabilities, inputs["labels"], reduction="none")
        if smoothing := self.args.label_smoothing_factor:
            uniform = -log_probabilities.masked_fill(log_probabilities.isneginf(), 0).sum(dim=1) / inputs["choices"]
            losses = (1 - smoothing) * losses + smoothing * uniform * labelled
        loss = self.share_of_mean(losses.sum(), labelled.sum(), num_items_in_batch)
        return (loss, {"logits": log_probabilities}) if return_outputs else loss

    def score(self, groups: Sequence[Group]) -> tuple[list[np.ndarray], dict[str, float]]:
        """Each group's probabilities, in the order given, and the metrics of those that have labels."""
        order = LengthOrder.of_groups(groups, self.shared).longest_first()
        output = self.predict([groups[number] for number in order], metric_key_prefix="scored")
        restored = np.exp(output.predictions[np.argsort(order)].astype(np.float64))
        if np.isnan(restored).any():
            raise InputError(_DIVERGED)
        metrics = {name.removeprefix("scored_"): value for name, value in output.metrics.items()}
        return [row[: group.choices] for row, group in zip(restored, groups, strict=True)], metrics

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(train_dataset)
        return LengthOrder.of_groups(self.train_dataset, self.shared, *self.order_settings())

    def _get_dataloader(self, *args: Any, is_training: bool = False, **kwargs: Any) -> Any:
        # Trainer would drop the last batch in scoring too.
        drop_last = self.args.dataloader_drop_last
        self.args.dataloader_drop_last = drop_last and is_training
        try:
            return super()._get_dataloader(*args, is_training=is_training, **kwargs)
        finally:
            self.args.dataloader_drop_last = drop_last

    def _get_eval_sampler(self, eval_dataset: Any) -> Sampler[int]:
        # Trainer would shuffle by length here too, and never restore the order.
        return SequentialSampler(eval_dataset)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save:
            save_pipeline_code(output_dir or self.args.output_dir)


def _metrics(prediction: EvalPrediction) -> dict[str, float]:
    labelled = prediction.label_ids != IGNORED_LABEL
    if not labelled.any():
        return {}
    log_probabilities, labels = prediction.predictions[labelled], prediction.label_ids[labelled]
    # Trainer's own loss is a mean of batch means, and counts the rows that fill up the processes' last batches.
    loss = -log_probabilities[np.arange(len(labels)), labels].mean()
    accuracy = ChoiceAccuracy().compute(predictions=log_probabilities.argmax(axis=1), references=labels)
    return {**accuracy, "loss": float(loss)}
