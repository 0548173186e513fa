"""What a stored checkpoint needs beyond its weights: its code, and settings that older releases can read."""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from transformers.dynamic_module_utils import get_relative_import_files, get_relative_imports

_INDIRECT_IMPORTS = (
    "\n\nif False:  # transformers 5.0 and older load only those files of a folder that are named here\n"
)


def save_code(entry: str, folder: str | os.PathLike[str]) -> None:
    """Copy a file that transformers will load, with all that it imports."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, code in _code_files(entry).items():
        # A model and its pipeline share most of their files, and overwriting one makes some file systems wait.
        if not (file := Path(folder) / name).is_file() or file.read_bytes() != code.encode():
            file.write_text(code, encoding="utf-8")


@cache
def _code_files(entry: str) -> dict[str, str]:
    """Return each file's text by its name. Every checkpoint needs the same, so the imports are followed only once."""
    files = {}
    for file in (entry, *get_relative_import_files(entry)):
        code = Path(file).read_text(encoding="utf-8")
        indirect = {Path(each).stem for each in get_relative_import_files(file)} - set(get_relative_imports(file))
        if indirect:
            code += _INDIRECT_IMPORTS + "".join(f"    from .{name} import *\n" for name in sorted(indirect))
        files[Path(file).name] = code
    return files


def add_older_spellings(folder: str | os.PathLike[str]) -> None:
    """Write settings under their old names too.

    transformers 5 renamed some and still reads the old names, while version 4 would silently take its defaults.
    """
    _rewrite(Path(folder) / "config.json", _spell_config)
    _rewrite(Path(folder) / "tokenizer_config.json", _spell_tokenizer)


def keep_text_as_text(folder: str | os.PathLike[str]) -> None:
    """Let transformers' own pipelines read a special token's spelling as text too, as ours does."""
    _rewrite(Path(folder) / "tokenizer_config.json", lambda config: config.update(split_special_tokens=True))


def _rewrite(file: Path, change: Callable[[dict[str, Any]], None]) -> None:
    change(settings := json.loads(file.read_bytes()))
    file.write_text(json.dumps(settings, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _spell_config(config: dict[str, Any]) -> None:
    for inner in filter(None, map(config.get, ("member", "encoder_config"))):
        _spell_config(inner)
    rope = config.get("rope_parameters") or {}
    if config["model_type"] == "modernbert" and rope:
        config["global_rope_theta"] = rope["full_attention"]["rope_theta"]
        config["local_rope_theta"] = rope["sliding_attention"]["rope_theta"]
    elif "rope_theta" in rope:
        config["rope_theta"] = rope["rope_theta"]
        if rope.get("rope_type", "default") != "default":
            config["rope_scaling"] = rope
    if config.get("scale_decoder_outputs") is False:  # FLAN-T5 has an output layer of its own
        config["tie_word_embeddings"] = False


def _spell_tokenizer(config: dict[str, Any]) -> None:
    if config.get("tokenizer_class") == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(config.get("extra_special_tokens"), list):
        config["additional_special_tokens"] = config.pop("extra_special_tokens")
