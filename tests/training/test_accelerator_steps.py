"""What a GPU needs of a training step, tested on a CPU: no read of a value, few shapes, and one graph."""

from functools import partial

import pytest
import torch
from helpers import fresh_pipeline, sample_items
from torch._dynamo.utils import counters
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import Trainer

import commonsense_lab
from commonsense_lab import InputError, run_comve, run_mcscript
from commonsense_lab.mending.selected_text import trainer as pretraining
from commonsense_lab.mending.selected_text.trainer import Pretrainer
from commonsense_lab.models.speedups.accelerator.buckets import Bucketed, bucket
from commonsense_lab.models.speedups.accelerator.masks import masks_without_reads
from commonsense_lab.training import trainer as training
from commonsense_lab.training.trainer import GroupTrainer

aten = torch.ops.aten
MIXTURE = {"tasks": "sample", "do_train": True, "label_smoothing_factor": 0.1}
# The family, the job and its settings.
STEPS = {
    "statements": ("bert", run_comve, {}),
    "pairs": ("roberta", run_comve, {"input_format": "pair", "head": "hidden_states"}),
    "mixture": ("distilbert", commonsense_lab.run_tasks, MIXTURE),
    "shared": ("roberta", run_mcscript, {}),
    "shared-modernbert": ("modernbert", run_mcscript, {}),
    "shared-deberta": ("deberta-v2", run_mcscript, {}),
    "joint": ("electra", run_mcscript, {"layout": "joint"}),
    "gpt2": ("gpt2", run_comve, {"subtask": "b"}),
    "lora": ("llama", run_comve, {"lora_rank": 2}),
    "t5": ("t5", run_comve, {}),
    "decoder-writes": ("qwen2", run_comve, {"subtask": "c"}),
    "t5-writes": ("t5", run_comve, {"subtask": "c"}),
    "knowledge": ("bert", run_mcscript, {"knowledge": ["triples=sample"]}),
}


class Caught(Exception):
    pass


@pytest.fixture
def run(encoder, causal):
    def start(name, **more):
        family, job, settings = STEPS[name]
        model = causal(family) if family in ("gpt2", "llama", "qwen2", "t5") else encoder(family)
        data = {} if "tasks" in settings else {"data": "sample"}
        return job(model=model, **data, **{"do_train": True, "disable_tqdm": True, **settings, **more})

    return start


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(training, "sped_up", lambda model: masks_without_reads())
    monkeypatch.setattr(pretraining, "sped_up_for_all_tokens", lambda model: masks_without_reads())


def trainer_of(start, kind=GroupTrainer):
    def catch(trainer, *_):
        raise Caught(trainer, [trainer.train_dataset[n] for n in range(7)])

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Caught) as caught:
        patch.setattr(kind, "train", catch)
        start()
    return caught.value.args


class NoReads(TorchDispatchMode):
    """transformers does not read fake tensors where it would read real ones, so those alone would not show it."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        indexes = args[1] if operator.overloadpacket in (aten.index, aten.index_put, aten.index_put_) else ()
        by_mask = any(each is not None and each.dtype == torch.bool for each in indexes)
        reading = (aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.masked_scatter, aten.equal)
        assert not by_mask and operator.overloadpacket not in reading, f"{operator} waits for the device"
        return operator(*args, **kwargs or {})


@pytest.mark.grid
@pytest.mark.parametrize("name", STEPS)
def test_no_loss_reads_a_value(name, run, as_on_a_gpu):
    trainer, groups = trainer_of(partial(run, name))
    model, batch = trainer.model.train(), trainer.data_collator(groups)
    with NoReads():
        trainer.compute_loss(model, batch).backward()
    with FakeTensorMode(allow_non_fake_inputs=True) as fake:
        assert trainer.compute_loss(model, {key: fake.from_tensor(part) for key, part in batch.items()}).shape == ()


def test_the_loss_on_masked_words_reads_no_value(masked, as_on_a_gpu):
    start = partial(run_mcscript, "sample", masked, race="sample", race_selection="all", max_race_passages=9)
    trainer, sequences = trainer_of(start, Pretrainer)
    batch = trainer.data_collator(sequences)
    with NoReads():
        trainer.compute_loss(trainer.model.train(), batch).backward()


def test_the_check_notices_the_read_that_transformers_makes(run):
    trainer, groups = trainer_of(partial(run, "mixture"))
    batch = trainer.data_collator(groups)
    with NoReads(), pytest.raises(AssertionError, match="waits for the device"):
        trainer.compute_loss(trainer.model, batch)


@pytest.mark.parametrize("name", STEPS)
def test_buckets_change_neither_the_loss_nor_the_gradients(name, run, as_on_a_gpu):
    trainer, groups = trainer_of(partial(run, name))
    model, bucketed = (
        trainer.model.eval(),
        Bucketed(trainer.data_collator, 11, trainer.processing_class.pad_token_id, 256),
    )
    weights = [each for each in model.parameters() if each.requires_grad]

    def outputs(batch):
        total, count, _ = trainer.objective.loss(model, batch)
        return total, count, torch.autograd.grad(total, weights, allow_unused=True, materialize_grads=True)

    plain, padded = trainer.data_collator(groups), bucketed(groups)
    assert padded["input_ids"].numel() > plain["input_ids"].numel() and len(padded["labels"]) == 11
    torch.testing.assert_close(outputs(padded), outputs(plain), atol=2e-4, rtol=1e-3)


def test_a_bucket_adds_a_quarter_at_most_and_stops_at_the_position_limit(encoder):
    assert sorted({bucket(size, 8) for size in range(1, 257)}) == [
        *range(8, 65, 8),
        80,
        96,
        112,
        128,
        160,
        192,
        224,
        256,
    ]
    assert all(size <= bucket(size, 1) <= 1.25 * size for size in range(1, 5000))
    bucketed = Bucketed(lambda groups: {"input_ids": torch.ones(2, 97).long()}, 1, 0, 100)
    assert bucketed(sample_groups(encoder)[:1])["input_ids"].shape == (2, 100)


def sample_groups(encoder):
    return fresh_pipeline(encoder())._encode(sample_items("shared").to_list())


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in STEPS if name != "knowledge"])
def test_an_epoch_compiles_a_few_times_without_a_break_and_learns_the_same(name, run):
    settings = {"num_train_epochs": 1, "per_device_train_batch_size": 8, "optim": "sgd", "learning_rate": 0.01}
    settings |= {"logging_steps": 1, "eval_strategy": "epoch", "max_train_samples": 44}
    plain = run(name, **settings)
    torch.compiler.reset()
    counters.clear()
    compiled = run(name, torch_compile_backend="aot_eager", **settings)
    assert not counters["graph_break"] and 1 <= counters["stats"]["unique_graphs"] <= 2
    assert compiled.results["train_loss"] == pytest.approx(plain.results["train_loss"], abs=1e-4)


@pytest.fixture
def overflowing(monkeypatch):
    """A real gradient scaler, which accelerate makes only on a GPU, and a loss that overflows in the given steps."""

    def install(steps):
        begin, loss = Trainer.__init__, GroupTrainer.compute_loss

        def with_scaler(trainer, **parts):
            begin(trainer, **parts)
            trainer.accelerator.scaler = torch.amp.GradScaler("cpu")

        def compute_loss(trainer, *args, **kwargs):
            return loss(trainer, *args, **kwargs) * (torch.inf if trainer.state.global_step in steps else 1)

        monkeypatch.setattr(Trainer, "__init__", with_scaler)
        monkeypatch.setattr(GroupTrainer, "compute_loss", compute_loss)

    return install


def test_a_run_outlives_an_overflow_that_the_scaler_skips(run, overflowing):
    overflowing({2})
    finished = run("statements", max_steps=5, max_grad_norm=0, logging_steps=1)
    assert 0 < finished.results["train_loss"] < 5


def test_a_run_that_overflows_in_every_step_is_stopped(run, overflowing):
    overflowing(range(2, 1000))
    with pytest.raises(InputError, match="diverged"):
        run("statements", max_steps=1000, max_grad_norm=0, per_device_train_batch_size=2)
