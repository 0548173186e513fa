"""Give each statement of a file its probability of being true. Rows are read, scored and handed on a few at a time."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from data_utils.columns import ColumnNames
from data_utils.errors import InputError
from data_utils.sources import Data
from data_utils.statements import StatementRow, statement_rows, unused_name
from modeling.batching import Collator
from modeling.encoding import Preprocessor
from modeling.groups import candidate_logits, lone_log_odds
from modeling.lean import lean_stock_classifiers

from ..backbones.pretrained import Model, Pretrained, as_input_errors
from ..backbones.soundness import scoring_fault
from ..speedups.cpu import tuned_for_cpu

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2048  # sorted by length together


def score(
    model: Model,
    data: Data | Sequence[str],
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    columns: ColumnNames = None,
    batch_size: int = 64,
) -> Iterator[dict[str, Any]]:
    """Yield each row with its own columns, the `probability` that its statement is true, and whether that was `cut`.

    Args:
        model: A finished scorer of statements: a run's `model/` folder, a Hub id, or a loaded model.
        data: A table with a column `statement`, a `.txt` file with a statement on each line, a `Dataset`, a
            `DataFrame`, or a list of texts.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        columns: The table's name for the column of statements, as in `{"statement": "claim"}`.
        batch_size: The number of statements that the model reads at once.
    """
    if not isinstance(batch_size, int) or batch_size < 1:
        raise InputError(f"--batch_size is {batch_size!r}, but must be a whole number, at least 1.")
    rows = statement_rows(data, columns)
    checkpoint = Pretrained.open_finished(model, tokenizer)
    if not (checkpoint.task and checkpoint.task.scores_statements):
        raise InputError(
            f"{checkpoint.name} chooses among several texts, and cannot score one alone. "
            "Give the model/ of run_tasks.py --do_train, or another that was trained on single statements."
        )
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else torch.device("cpu")
    scorer = checkpoint.model_to_score().to(device).eval()
    if fault := scoring_fault(scorer, checkpoint.tokenizer, is_trained=True):
        raise InputError(f"{checkpoint.name} cannot be scored soundly: {fault}. Train again, from an encoder.")
    return _scored(rows, checkpoint, scorer, batch_size)


def _scored(
    rows: Iterator[StatementRow], checkpoint: Pretrained, model: PreTrainedModel, batch_size: int
) -> Iterator[dict[str, Any]]:
    empty = 0
    with tqdm(desc="Scoring", unit=" statements", delay=1) as bar:
        while chunk := list(islice(rows, _ROWS_AT_ONCE)):
            texts = [row.statement for row in chunk if row.statement]
            verdicts = iter(_probabilities(texts, checkpoint, model, batch_size, bar))
            empty += len(chunk) - len(texts)
            for row in chunk:
                probability, cut = next(verdicts) if row.statement else (None, None)
                added = {"probability": probability, "cut": cut}
                yield {**row.cells, **{unused_name(name, row.cells): value for name, value in added.items()}}
    if empty:
        logger.warning("%d rows have no statement, and so no probability.", empty)


@torch.no_grad()
def _probabilities(
    texts: Sequence[str], checkpoint: Pretrained, model: PreTrainedModel, batch_size: int, bar: tqdm
) -> list[tuple[float, bool]]:
    assert checkpoint.task is not None
    with as_input_errors():
        groups = Preprocessor(checkpoint.task, checkpoint.tokenizer)([{"statements": [text]} for text in texts])
    collate, sign = Collator(model.config, checkpoint.tokenizer), 1 if checkpoint.task.format.true_label else -1
    order, found = sorted(range(len(groups)), key=lambda n: -len(groups[n].candidates[0].tokens)), dict[int, float]()
    with tuned_for_cpu(model), lean_stock_classifiers(model):
        for first in range(0, len(order), batch_size):
            places = order[first : first + batch_size]
            batch = {name: value.to(model.device) for name, value in collate([groups[n] for n in places]).items()}
            log_odds = lone_log_odds(candidate_logits(model, batch)).cpu().double()
            found.update(zip(places, (sign * log_odds).sigmoid().tolist(), strict=True))
            bar.update(len(places))
    return [(found[place], group.cut) for place, group in enumerate(groups)]
