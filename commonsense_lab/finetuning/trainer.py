"""A Trainer whose unit is the group of candidates: in the batch size, in the loss, and in the predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch.nn.functional import nll_loss
from torch.utils.data import ConcatDataset, Sampler, SequentialSampler
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments

from data_utils.errors import InputError
from modeling.batching import IGNORED_LABEL, Collator
from modeling.encoding import NO_LABEL, Group
from modeling.groups import by_group, candidate_logits, group_log_probabilities, lone_log_odds
from modeling.lean import lean_stock_classifiers
from modeling.pipeline import save_pipeline_code
from modeling.task import Task

from ..cpu import tuned_for_cpu
from ..training.ordering import LengthOrder
from ..training.trainer import BaseTrainer, diverged
from .encoded import Picked
from .layers import decay_rates
from .metric import choice_metrics
from .scored import Scores


class GroupTrainer(BaseTrainer):
    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        args: TrainingArguments,
        train: Sequence[Group] | None = None,
        dev: Sequence[Group] | None = None,
        *,
        statement_loss: float = 0,
        layer_decay: float = 1,
    ) -> None:
        self.shared = Task.of(model.config).input_format == "shared"
        self.statement_loss, self.layer_decay = statement_loss, layer_decay
        sorted_dev = dev and Picked(dev, LengthOrder.of_groups(dev, self.shared).longest_first())
        with_filler: Any = train and [train, [replace(train[0], label=NO_LABEL)]]
        super().__init__(
            model=model,
            args=args,
            processing_class=tokenizer,
            data_collator=Collator(model.config, tokenizer),
            train_dataset=with_filler and ConcatDataset(with_filler),
            eval_dataset=sorted_dev,
            compute_metrics=lambda prediction: choice_metrics(prediction.predictions[0], prediction.label_ids),
        )
        if train and args.dataloader_drop_last and len(train) < args.train_batch_size * args.world_size:
            raise InputError(f"--dataloader_drop_last leaves nothing of {len(train)} items. Lower the batch size.")

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """Check the result before it can replace an earlier run's model."""
        output = super().train(*args, **kwargs)
        # Take autocast off, so that the scores from here on are those that anyone who loads the checkpoint gets.
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        with torch.no_grad():
            batch = self._prepare_inputs(self.data_collator([self.train_dataset[0], self.train_dataset[1]]))
            if not candidate_logits(self.model.eval(), batch).isfinite().all():
                raise diverged(self.rate_flag)
        return output

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        with lean_stock_classifiers(self.model):
            logits, sizes, labels = candidate_logits(model, inputs), inputs["sizes"], inputs["labels"]
        log_probabilities, labelled = group_log_probabilities(logits, sizes), labels != IGNORED_LABEL
        losses = nll_loss(log_probabilities, labels, reduction="none")
        if smoothing := self.args.label_smoothing_factor:
            uniform = -log_probabilities.masked_fill(log_probabilities.isneginf(), 0).sum(dim=1) / sizes.clamp(min=2)
            losses = (1 - smoothing) * losses + smoothing * uniform * labelled
        if self.statement_loss:
            losses = losses + self.statement_loss * _statement_losses(logits[0], sizes, labels) * labelled
        loss = self.share_of_mean(losses.sum(), labelled.sum(), num_items_in_batch)
        if not return_outputs:
            return loss
        return loss, {"logits": log_probabilities, "alone": by_group(lone_log_odds(logits), sizes, 0)}

    def score(self, groups: Sequence[Group], int8: bool = False) -> Scores:
        """In the order given."""
        order = LengthOrder.of_groups(groups, self.shared).longest_first()
        with tuned_for_cpu(self.model, int8):
            output = self.predict(Picked(groups, order))
        log_probabilities, alone = (part[np.argsort(order)].astype(np.float64) for part in output.predictions)
        if np.isnan(log_probabilities).any():
            raise diverged(self.rate_flag)
        return Scores(
            [np.exp(row[: group.choices]) for row, group in zip(log_probabilities, groups, strict=True)],
            [expit(row[: len(group.candidates)]) for row, group in zip(alone, groups, strict=True)],
            output.metrics["test_runtime"],
        )

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        is_new, optimizer = self.optimizer is None, super().create_optimizer(*args, **kwargs)
        if is_new and self.layer_decay < 1:
            decay_rates(optimizer, self.model, self.layer_decay)
        return optimizer

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        groups = self.train_dataset.datasets[0]
        if self.args.train_sampling_strategy == "sequential":
            return SequentialSampler(groups)
        if self.args.train_sampling_strategy == "random":
            return self.filled(
                LengthOrder([[n] for n in range(len(groups))], [0] * len(groups), *self.order_settings())
            )
        return self.filled(LengthOrder.of_groups(groups, self.shared, *self.order_settings()))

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


def _statement_losses(logits: torch.Tensor, sizes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """(groups,): the mean loss of calling the labelled statement nonsense, and each other one sense."""
    sense, nonsense = by_group(-logits.log_softmax(dim=1).T, sizes, 0)
    chosen = torch.arange(sense.shape[1], device=labels.device) == labels[:, None]
    return torch.where(chosen, nonsense, sense).sum(dim=1) / sizes * (sizes > 1)  # a lone one's is its group's loss
