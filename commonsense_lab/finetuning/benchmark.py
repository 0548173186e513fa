"""What differs between ComVE and MCScript. `job.py` does the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from datasets import Dataset, DatasetDict
from transformers import PreTrainedTokenizerBase, TrainingArguments

from data_utils.sources import Data

from ..arguments import TrainerArguments
from ..pretrained import Pretrained
from ..reporting.findings import Findings
from .models import Design
from .scored import Scored
from .zero_shot import LikelihoodScorer


class Study:
    """A benchmark's own steps before training and after scoring. Making one checks their input, and does no work."""

    calibration_items: Dataset | None = None  # on which to fit each model's probabilities for single statements
    training_items: Dataset | None = None  # the training items in their order, where it adds to them
    scorer: LikelihoodScorer | None = None  # what scores in place of a trained model

    def outputs(self) -> list[str]:
        """The files that it may add to the output folder."""
        return []

    def inputs(self) -> Any:
        """What the result depends on, beside the settings, the model and the items."""

    def prepare(self, start: Pretrained, training: TrainingArguments) -> tuple[Pretrained, Findings]:
        """The model to start from."""
        return start, Findings()

    def analyse(self, design: Design, scored: Mapping[str, Scored]) -> Findings:
        return Findings()


def open_named_model(arguments: TrainerArguments, tokenizer: PreTrainedTokenizerBase | None) -> Pretrained:
    return Pretrained.open(arguments.model_name_or_path, tokenizer)


@dataclass(frozen=True)
class Benchmark:
    title: str
    arguments: type[TrainerArguments]
    id_columns: tuple[str, ...]  # what names an item in predictions.csv
    load: Callable[[Data, Any], DatasetDict]  # (data, arguments)
    design: Callable[[Any, Pretrained], Design]  # (arguments, the model to start from)
    stored_settings: Callable[[Pretrained], dict[str, Any]]  # what a checkpoint fixes; empty if not this benchmark's
    candidate_name: Callable[[Mapping[str, Any], int], str]  # (item, position), as the official scorer spells it
    open_start: Callable[..., Pretrained] = open_named_model  # (arguments, tokenizer)
    facets: Callable[[Dataset], dict[str, list[str]]] = lambda items: {}  # by name, the kind of each item
    is_untrained: Callable[[Any], bool] = lambda arguments: False  # whether its study scores, with no head
    study: Callable[..., Study] = lambda *_: Study()  # (arguments, the model to start from, the `Items`, is_main)
