"""What the folder of an exported judge holds. This needs none of the packages that write or run one."""

import os
from importlib.util import find_spec
from pathlib import Path

from data_utils.errors import InputError

FORMAT_VERSION = 1
RECORD, GRAPH, TOKENIZER = "export.json", "model.onnx", "tokenizer.json"
WEIGHTS = "model.onnx.data"  # only if they are too large for the graph's own file
FILES = (RECORD, GRAPH, TOKENIZER, WEIGHTS)


def is_exported(path: object) -> bool:
    """Whether `commonsense-lab export` wrote this folder."""
    # The functions of os.path raise nothing for a name that cannot be a path, as a model's may not be.
    return isinstance(path, str | os.PathLike) and os.path.isfile(Path(os.path.expanduser(path), RECORD))  # noqa: PTH111, PTH113


def require_onnx(*packages: str) -> None:
    if lacking := [package for package in packages if find_spec(package) is None]:
        raise InputError(f"An export needs {' and '.join(lacking)}. In a clone, run: pip install '.[onnx]'")
