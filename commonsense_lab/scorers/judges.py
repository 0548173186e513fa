"""Open a checkpoint or an exported folder as a judge. Only a checkpoint imports torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from data_utils.errors import InputError

from ..arguments import DTYPES
from .export_files import is_exported, require_onnx
from .judge import Judge

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

    from ..models.pretrained import Model

__all__ = ["Judge", "is_exported", "open_judge"]


def open_judge(
    model: "Model",
    *,
    tokenizer: "PreTrainedTokenizerBase | None" = None,
    batch_size: int | None = None,
    dtype: str = "auto",
) -> Judge:
    """The options are those of `score`."""
    if dtype not in DTYPES:
        raise InputError(f"--dtype is {dtype!r}, but must be one of {', '.join(DTYPES)}.")
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise InputError(f"--batch_size is {batch_size!r}, but must be a whole number, at least 1.")
    if is_exported(model):
        if dtype != "auto" or tokenizer is not None:
            raise InputError(f"{model} is an export, which has its own precision and tokenizer. Leave out --dtype.")
        require_onnx("onnxruntime")
        from .exported import ExportedJudge

        return ExportedJudge.open(Path(model).expanduser(), batch_size)
    from .statements import StatementScorer

    return StatementScorer.open(model, tokenizer, batch_size, dtype)
