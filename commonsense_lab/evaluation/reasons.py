"""Measure written reasons: by their overlap with the references, and by a model's judgement."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from tqdm.auto import tqdm

from data_utils.comve import load_comve
from data_utils.errors import InputError
from data_utils.rows import NO_LABEL
from data_utils.sources import describe
from modeling.explainer import ExplanationPipeline

from ..arguments import ComveArguments
from ..models.pipelines import pipeline_of
from ..models.pretrained import Pretrained
from ..models.speedups import tuned_for_device
from ..statistics import accuracy_interval, bootstrap_interval
from ..tasks.items import plain
from ..tasks.splits import DataCache, Splits
from ..tasks.ties import credit
from .overlap import BLEU, bleu_statistics, chrf, copied_share, is_copy

# The texts that are measured: the written reasons, and two baselines.
MODEL, COPY, HUMAN = "the model", "copying the statement", "the first reference"


class ReasonRanker:
    """Uses a model of subtask B to set a reason against its statement's wrong reasons from that subtask's data."""

    def __init__(self, arguments: ComveArguments, splits: Splits, cache: DataCache) -> None:
        assert arguments.judge is not None
        self._checkpoint, self._batch_size = Pretrained.open(arguments.judge), arguments.per_device_eval_batch_size
        self.name = self._checkpoint.name
        if self._checkpoint.task is None or self._checkpoint.task.name != "comve_b":
            raise InputError(f"--judge takes the model/ of run_comve.py --subtask b, and {self.name} is not one.")
        needed = f"--judge needs each statement's wrong reasons, from subtask B of {describe(arguments.data)}."
        try:
            of_b = cache(load_comve, arguments.data, "b", arguments.label_base, arguments.columns)
        except InputError as error:
            raise InputError(f"{needed} {error}") from error
        self._wrong = {
            plain(item["statement"]): [text for place, text in enumerate(item["reasons"]) if place != item["label"]]
            for items in of_b.values()
            for item in items
            if item["label"] != NO_LABEL
        }
        scored = [text for split, items in splits.used.items() if split != "train" for text in items["statement"][:]]
        if not any(plain(text) in self._wrong for text in scored):
            raise InputError(f"{needed} It has none for a statement that this run explains. Leave out --judge.")

    def prefers(self, statements: Sequence[str], reasons: Sequence[str]) -> np.ndarray:
        """Return what each reason earns against the wrong ones, or NaN if there are none. An empty reason earns 0."""
        wrong = [self._wrong.get(plain(statement)) for statement in statements]
        asked = {
            place: {"statement": statements[place], "reasons": [*others, reasons[place]]}
            for place, others in enumerate(wrong)
            if others and reasons[place]
        }
        device = PartialState().device
        choose = pipeline_of(self._checkpoint.model_to_score().to(device), self._checkpoint.tokenizer, device=device)
        preferred = np.array([0.0 if others else np.nan for others in wrong])
        answers = choose(list(asked.values()), batch_size=self._batch_size, top_k=None)
        for (place, example), ranked in zip(asked.items(), answers, strict=True):
            best = [each["label"] for each in ranked if each["score"] == ranked[0]["score"]]
            preferred[place] = credit(best, [len(example["reasons"]) - 1])
        return preferred


@dataclass(frozen=True)
class Written:
    """A model's reasons for the items of one split."""

    items: Dataset
    reasons: Sequence[str]
    seconds: float

    def copied_shares(self) -> list[float]:
        return list(map(copied_share, self.reasons, self.items["statement"][:]))

    def overlap(self) -> dict[str, dict[str, Any]]:
        """Return BLEU, chrF and how much is copied, for the model and for the baseline that copies."""
        return {MODEL: self._overlap_of(self.reasons), COPY: self._overlap_of(self.items["statement"][:])}

    def preferences(self, ranker: ReasonRanker) -> dict[str, dict[str, Any]]:
        """Say how often the model's reason, and each baseline, is preferred to the item's wrong reasons."""
        statements, references = self.items["statement"][:], self.items["references"][:]
        systems, figures = {MODEL: self.reasons, COPY: statements}, {}
        if all(references):
            systems[HUMAN] = [own[0] for own in references]
        for system, texts in systems.items():
            preferred = ranker.prefers(statements, texts)
            if count := int(np.isfinite(preferred).sum()):
                low, high = accuracy_interval(wins := float(np.nansum(preferred)), count)
                figures[system] = {"items": count, "preferred": wins / count, "low": low, "high": high}
        return figures

    def _overlap_of(self, texts: Sequence[str]) -> dict[str, Any]:
        """BLEU and chrF are computed on the items that have references, and copying on all items."""
        statements = self.items["statement"][:]
        copying = {
            "copied": float(np.mean(list(map(copied_share, texts, statements)))),
            "copies": float(np.mean(list(map(is_copy, texts, statements)))),
        }
        if not (kept := [(text, own) for text, own in zip(texts, self.items["references"][:], strict=True) if own]):
            return {"items": len(texts), **copying}
        scored, references = zip(*kept, strict=True)
        statistics = bleu_statistics(scored, references)
        low, high = bootstrap_interval(
            BLEU.resampled(statistics[None, None], np.arange(len(kept)), seed=0)[0], len(kept)
        )
        scores = {"bleu": float(BLEU.of(statistics)), "low": low, "high": high, "chrf": chrf(scored, references)}
        return {"items": len(kept), **scores, **copying}


def write_reasons(pipeline: ExplanationPipeline, items: Dataset, batch_size: int, int8: bool, name: str) -> Written:
    """Statements of similar length share a batch, and the processes share the batches."""
    began, state, statements = time.monotonic(), PartialState(), items["statement"][:]
    order = sorted(range(len(statements)), key=lambda place: -len(statements[place]))
    batches = [order[first : first + batch_size] for first in range(0, len(order), batch_size)]
    share, written = batches[state.process_index :: state.num_processes], []
    with tuned_for_device(pipeline.model, int8):
        for places in tqdm(share, f"Writing {name}", unit=" batches", delay=1, disable=not state.is_main_process):
            outputs = pipeline([statements[place] for place in places], batch_size=batch_size)
            written += [(place, output["reason"]) for place, output in zip(places, outputs, strict=True)]
    reasons = [reason for _, reason in sorted(gather_object(written))]
    return Written(items, reasons, round(time.monotonic() - began, 2))
