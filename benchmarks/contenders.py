"""One turn of each contender in `speed.py`. Each gives the seconds that an item took, and the useful arithmetic."""

import tempfile
import time
from collections.abc import Callable

import numpy as np
import stock
import torch
import transformers
from datasets import Dataset

import commonsense_lab as lab
from commonsense_lab.arguments import ProbeArguments
from commonsense_lab.backbones.classifiers import ModelSpec, build_model
from commonsense_lab.backbones.pretrained import Pretrained
from commonsense_lab.devices import has_accelerator
from commonsense_lab.mending.graphs import open_graphs
from commonsense_lab.probing.attributes import select
from commonsense_lab.probing.cache import ArrayCache
from commonsense_lab.probing.features import SentenceEncoder, View
from commonsense_lab.probing.sentences import WRITERS
from commonsense_lab.speedups.token_batches import BatchLimit
from modeling.matching import match
from modeling.task import TrainedTask

Turn = tuple[float, float]  # seconds, and operations in linear layers, for each item

# A first epoch that is shorter than this counts as a warm-up, and the second is timed.
WARM_UP_SECONDS = 20
QUIET = {"disable_tqdm": True, "use_cpu": not has_accelerator()}
DEVICE = torch.accelerator.current_accelerator() if has_accelerator() else torch.device("cpu")


def now() -> float:
    if has_accelerator():
        torch.accelerator.synchronize()
    return time.perf_counter()


class _EpochTimer(transformers.TrainerCallback):
    seconds = operations = 0.0

    def count(self, module: torch.nn.Module, _: object, output: torch.Tensor) -> None:
        if isinstance(module, torch.nn.Linear):
            self.operations += 3 * 2 * output.numel() * module.in_features  # one product forwards, and two backwards

    def on_epoch_begin(self, *_: object, **__: object) -> None:
        self.operations, self.began = 0, now()
        self.hook = torch.nn.modules.module.register_module_forward_hook(self.count)

    def on_epoch_end(self, args: object, state: object, control: transformers.TrainerControl, **_: object) -> None:
        self.seconds = now() - self.began
        self.hook.remove()
        control.should_training_stop |= self.seconds > WARM_UP_SECONDS


def _epoch(train: Callable[..., object], items: Dataset) -> Turn:
    transformers.trainer.DEFAULT_CALLBACKS.append(timer := _EpochTimer())
    train(num_train_epochs=2, **QUIET)
    return timer.seconds / len(items), timer.operations / len(items)


def _typical_pairs(model: str, count: int) -> Dataset:
    """Those nearest to the mean length. Their batches hardly need padding: the best case for a stock script."""
    items, tokenizer = lab.load_comve("comve")["train"], transformers.AutoTokenizer.from_pretrained(model)
    lengths = np.array([len(tokens) for tokens in tokenizer(list(map(tuple, items["statements"])))["input_ids"]])
    return items.select(np.argsort(abs(lengths - lengths.mean()), kind="stable")[:count])


def _typical_questions(model: str, passages: int) -> Dataset:
    """All those on the passages that are nearest to the mean, in length and in their number of questions."""
    items, tokenizer = lab.load_questions("mcscript1")["train"], transformers.AutoTokenizer.from_pretrained(model)
    places = items.to_pandas().groupby("passage").indices
    sizes = np.array([[len(tokenizer.tokenize(passage)), len(own)] for passage, own in places.items()])
    nearest = np.argsort(abs(sizes / sizes.mean(axis=0) - 1).sum(axis=1), kind="stable")[:passages]
    return items.select(np.concatenate([list(places.values())[number] for number in nearest]))


def stock_training(model: str, count: int, task: str, best: bool, **flags: object) -> Turn:
    items = (_typical_pairs if task == "comve" else _typical_questions)(model, count)
    with tempfile.TemporaryDirectory() as folder:
        script = getattr(stock, task)
        return _epoch(lambda **more: script(model, items, best, output_dir=folder, **flags, **more).train(), items)


def comve_training(model: str, count: int, bf16: bool = False) -> Turn:
    items = _typical_pairs(model, count)
    settings = {"input_format": "pair", "per_device_train_batch_size": 16, "bf16": bf16, "tf32": False}
    return _epoch(lambda **more: lab.run_comve(items, model, do_train=True, **settings, **more), items)


def mcscript_training(model: str, count: int, **settings: object) -> Turn:
    items, settings = _typical_questions(model, count), {"bf16": False, "tf32": False, **settings}
    seconds, operations = _epoch(
        lambda **more: lab.run_mcscript(items, model, do_train=True, **settings, **more), items
    )
    prompts = [(item["passage"], item["question"], answer) for item in items for answer in item["answers"]]
    for graph in open_graphs(settings.get("knowledge", [])):  # as if every epoch matched anew; only the first does
        began = now()
        match(graph, prompts)
        seconds += (now() - began) / len(items)
    return seconds, operations


def stock_prediction(model: str, count: int, best: bool) -> Turn:
    items = lab.load_comve("comve")["test"].take(count)
    with tempfile.TemporaryDirectory() as folder:
        trainer = stock.comve(model, items, best, output_dir=folder, **QUIET)
        trainer.args.train_sampling_strategy = "sequential"  # its rows are sorted, which beats the sampler's grouping
        return trainer.predict(trainer.eval_dataset).metrics["test_runtime"] / count, 0


def comve_prediction(model: str, count: int, **settings: object) -> Turn:
    items, start = lab.load_comve("comve")["test"].take(count), Pretrained.open(model)
    classifier = build_model(ModelSpec(TrainedTask("comve_a", "pair", 128), None), start)
    start.release()
    with tempfile.TemporaryDirectory() as folder:
        lab.load_pipeline(classifier, start.tokenizer).save_pretrained(folder)
        del classifier
        return lab.run_comve(items, folder, do_predict=True, **settings, **QUIET).results["test_runtime"] / count, 0


def _sentences(attributes: int) -> list[list]:
    selection = select(lab.load_norms("forbes"), ProbeArguments(max_attributes=attributes))
    return [[WRITERS["full"](noun, each.phrase) for noun in selection.nouns] for each in selection.attributes]


def sentence_transformers_encoding(model: str, count: int) -> Turn:
    from sentence_transformers import SentenceTransformer

    texts, encoder = [sentence.text for own in _sentences(count) for sentence in own], SentenceTransformer(model)
    began = now()
    encoder.encode(texts, batch_size=ProbeArguments.batch_size)
    return (now() - began) / len(texts), 0


def probe_encoding(model: str, count: int, bf16: bool = False) -> Turn:
    sentences, start = _sentences(count), Pretrained.open(model)
    encoder = start.encoder.to(DEVICE)
    encode = SentenceEncoder(encoder, start.tokenizer, BatchLimit(), bf16, ArrayCache(enabled=False))
    began = now()
    for own in sentences:
        encode(own, [View("cls", start.config.num_hidden_layers)])
    return (now() - began) / sum(map(len, sentences)), 0
