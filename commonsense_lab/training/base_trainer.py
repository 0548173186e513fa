"""A Trainer whose loss is a mean over a whole update, and whose refusals are plain messages."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from importlib.metadata import version
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import DynamoBackend
from torch.optim.lr_scheduler import LambdaLR
from transformers import ProgressCallback, Trainer, TrainerCallback

from data_utils.errors import InputError

from ..errors import diverged
from ..models.speedups import tuned_for_device
from ..models.speedups.ordering import LengthOrder, PaddedOrder
from ..runs.checkpoints import RecordChecksums
from ..statistics import with_interval
from .preemption import saving_on_sigterm
from .tf32 import set_tf32

Method = TypeVar("Method", bound=Callable[..., Any])

_LEAST_SCALE = 2**-8  # the gradient scaler begins at 2**16, and halves that at each overflow


def overrides_private(method: Method) -> Method:
    """Mark an override of a private method of Trainer. If a release drops that method, ours would never be called."""
    if not hasattr(Trainer, method.__name__):
        raise InputError(
            f"commonsense-lab cannot work with transformers {version('transformers')}: its Trainer has no "
            f"{method.__name__}. Install an earlier release of transformers, or a later one of commonsense-lab."
        )
    return method


class BaseTrainer(Trainer):
    loss_is_scaled_for_ga = True

    rate_flag = "--learning_rate"

    def __init__(self, **parts: Any) -> None:
        with _flags_at_fault():
            super().__init__(**parts)
        self.model.to(self.args.device)  # with --bf16_full_eval, Trainer would leave it on the CPU until it trains
        self.label_names = ["labels"]
        self.model_accepts_loss_kwargs = True  # so that Trainer counts the labels in a whole update
        self.compiles = self.accelerator.state.dynamo_plugin.backend != DynamoBackend.NO
        if self.accelerator.scaler is not None:
            self.training_step: Callable[..., torch.Tensor] = _skipping_overflows(self.training_step, self.args.device)
        self.add_callback(StopOnNaN(self.rate_flag, self.accelerator))
        self.add_callback(RecordChecksums)
        if self.pop_callback(ProgressCallback):
            self.add_callback(_Progress)

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Call `train` within this. It changes the model and the whole process for the training, and undoes that."""
        tuned = nullcontext() if self.compiles and self.args.use_cpu else tuned_for_device(self.model)
        set_tf32(self.args, is_training=True)
        try:
            with saving_on_sigterm(self), tuned:
                yield
        finally:
            set_tf32(self.args, is_training=False)

    @overrides_private
    def _init_training_state(self, max_steps: int, per_epoch: int, epochs: int, *others: Any) -> tuple[int, int]:
        done = super()._init_training_state(max_steps, per_epoch, epochs, *others)
        # If it resumes after the last update, in the middle of an epoch, Trainer would make one update too many.
        return done if self.state.global_step < max_steps else (epochs, 0)

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        # Save the random state, since creating the loader advances it and so would change later dropout. Evaluation has
        # too few batches to be worth compiling.
        eager = torch.compiler.set_stance("force_eager") if self.compiles else nullcontext()
        with torch.random.fork_rng(devices=[]), eager:
            return super().evaluate(*args, **kwargs)

    def floating_point_ops(self, inputs: Any) -> int:
        return 6 * inputs["input_ids"].numel() * self._weights

    @cached_property
    def _weights(self) -> int:
        """The number of weights. It is cached because Trainer would count them in every step."""
        return self.model.num_parameters(exclude_embeddings=True)

    def share_of_mean(self, total: torch.Tensor, count: torch.Tensor, count_in_update: Any) -> torch.Tensor:
        """This batch's share of the mean loss over an update's labels, across accumulation and processes."""
        if count_in_update is None:
            return total / count.clamp(min=1)
        # DDP takes the mean of the processes' gradients.
        processes = self.accelerator.num_processes if self.args.average_tokens_across_devices else 1
        return total * processes / count_in_update.clamp(min=1)

    def order_settings(self) -> tuple[int, int]:
        """Return an update's size and the seed, for a `LengthOrder`."""
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        return self.get_total_train_batch_size(self.args), seed % 2**32

    def padded(self, order: LengthOrder) -> PaddedOrder:
        """Let the processes share the order evenly. The last item of the training set must be the filler."""
        shares = self.args.world_size > 1 and not self.args.dataloader_drop_last
        return PaddedOrder(
            order, len(self.train_dataset) - 1, self.args.train_batch_size * self.args.world_size if shares else 1
        )

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        with _flags_at_fault():
            return super().create_optimizer(*args, **kwargs)

    def create_scheduler(self, num_training_steps: int, *args: Any, **kwargs: Any) -> Any:
        """Trainer's warm-up begins at a rate of zero, which wastes the first update. Ours begins one step higher."""
        with _flags_at_fault():
            scheduler = super().create_scheduler(num_training_steps, *args, **kwargs)
        if isinstance(scheduler, LambdaLR) and (steps := self.args.get_warmup_steps(num_training_steps)):
            share = scheduler.lr_lambdas[0]
            self.lr_scheduler = LambdaLR(scheduler.optimizer, lambda done: share(done) or (0 if done else 1 / steps))
        return self.lr_scheduler


def _skipping_overflows(step: Callable[..., torch.Tensor], device: torch.device) -> Callable[..., torch.Tensor]:
    """In fp16 the gradient scaler skips an update that overflows, so log the previous loss in its place."""
    last = torch.zeros((), device=device)

    def finite_step(*args: Any, **kwargs: Any) -> torch.Tensor:
        nonlocal last
        loss = step(*args, **kwargs)
        last = torch.where(loss.isfinite(), loss, last)
        return last

    return finite_step


@contextmanager
def _flags_at_fault() -> Iterator[None]:
    """Turn Trainer's errors into plain messages.

    It checks many flags, and the packages that they need, only as it sets itself up.
    """
    try:
        yield
    except (ValueError, TypeError, ImportError, RuntimeError) as error:
        raise InputError(f"Trainer cannot run with these flags: {' '.join(str(error).split())}") from error


class StopOnNaN(TrainerCallback):
    """Stop when the loss is not a number.

    Only logging gathers the losses of all processes, so this also asks for a log before each save.
    """

    def __init__(self, rate_flag: str, accelerator: Accelerator) -> None:
        self.rate_flag, self.accelerator = rate_flag, accelerator

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_log |= control.should_save or state.global_step >= state.max_steps

    on_epoch_end = on_step_end

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        scaler = self.accelerator.scaler
        if not math.isfinite(logs.get("loss", 0)) or (scaler is not None and scaler.get_scale() < _LEAST_SCALE):
            raise diverged(self.rate_flag)


class _Progress(ProgressCallback):
    """Show the loss on the bar, not in a line of its own every few steps."""

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if self.training_bar is None:
            return
        if "loss" in logs:
            self.training_bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)
        elif "eval_accuracy" in logs:
            accuracy = with_interval(logs["eval_accuracy"], [logs["eval_accuracy_low"], logs["eval_accuracy_high"]])
            self.training_bar.write(f"Update {state.global_step}: dev accuracy {accuracy}")
        elif "eval_loss" in logs:
            self.training_bar.write(f"Update {state.global_step}: dev loss {logs['eval_loss']:.3f}")
