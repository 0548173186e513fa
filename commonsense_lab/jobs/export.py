"""Write a scorer of statements as ONNX. The folder appears only once it has been checked against the model."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase

from data_utils.columns import ColumnNames
from data_utils.comve import load_comve
from data_utils.errors import InputError
from data_utils.sources import SAMPLES, Data
from data_utils.statements import statement_rows
from data_utils.storage import atomic

from ..models.pretrained import Model, Pretrained
from ..models.speedups.token_batches import BatchLimit
from ..scorers.export_files import FILES, GRAPH, is_exported, require_onnx
from ..scorers.statements import StatementScorer

_MOST_CHECKED = 2000


def export(
    model: Model,
    folder: str | os.PathLike[str],
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    int8: bool = False,
    statements: Data | Sequence[str] | None = None,
    columns: ColumnNames = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write `model.onnx` and its tokenizer into a new folder, and return the figures of the check.

    Args:
        model: A finished scorer of statements: a run's `model/` folder, a Hub id, or a loaded model.
        folder: A new or empty folder.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        int8: Multiply in 8 bits, which is faster and changes close verdicts.
        statements: What to check it on, as `score` takes them. The first 2,000 are read. By default, a sample.
        columns: The table's name for the column of statements.
        overwrite: Replace an earlier export.
    """
    require_onnx("onnx", "onnxruntime", "onnxscript")
    from ..publishing.onnx_folder import write_export

    target = Path(folder).expanduser().resolve()
    _check_target(target, overwrite)
    if is_exported(model):
        raise InputError(f"{model} is an export already. Give the checkpoint that it was made from.")
    texts = _texts_to_check(statements, columns)
    checkpoint = Pretrained.open_finished(model, tokenizer)
    checkpoint.dtype = torch.float32
    scorer = StatementScorer.of(checkpoint, torch.device("cpu"), BatchLimit())
    with atomic(target) as staged:
        staged.mkdir()
        check = write_export(scorer, checkpoint.name, staged, texts, int8)
        _check_target(target, overwrite)  # Something may have been put there meanwhile.
    return check


def _check_target(target: Path, overwrite: bool) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (is_exported(target) and (target / GRAPH).exists()):  # Another program may write an export.json too.
        raise InputError(f"{target} exists, and is not an export. Give a new folder.")
    if others := sorted(file.name for file in target.iterdir() if file.name not in FILES):
        raise InputError(f"{target} holds an export and also {others[0]}. Move that away, or give a new folder.")
    if not overwrite:
        raise InputError(f"{target} holds an export. Give a new folder, or add --overwrite.")


def _texts_to_check(statements: Data | Sequence[str] | None, columns: ColumnNames) -> list[str]:
    if statements is None:
        if columns:
            raise InputError("--columns names a column of --statements. Give that file too.")
        splits = load_comve(SAMPLES / "comve").values()
        return [text for split in splits for pair in split["statements"] for text in pair]
    given = (row.statement for row in statement_rows(statements, columns) if row.statement)
    if not (texts := list(islice(given, _MOST_CHECKED))):
        raise InputError("--statements holds no statements.")
    return texts
