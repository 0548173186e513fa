"""What differs between ComVE and MCScript. `job.py` does the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from datasets import DatasetDict

from data_utils.sources import Data

from ..arguments import TrainerArguments
from ..pretrained import Pretrained
from .models import Design


@dataclass(frozen=True)
class Benchmark:
    title: str
    arguments: type[TrainerArguments]
    id_columns: tuple[str, ...]  # what names an item in predictions.csv
    load: Callable[[Data, Any], DatasetDict]  # (data, arguments)
    design: Callable[[Any, Pretrained], Design]  # (arguments, the model to start from)
    stored_settings: Callable[[Pretrained], dict[str, Any]]  # what a checkpoint fixes; empty if not this benchmark's
    candidate_name: Callable[[Mapping[str, Any], int], str]  # (item, position), as the official scorer spells it
