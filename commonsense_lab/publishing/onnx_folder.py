"""Write the files of an export, and check them against the model, through the code that will score with them."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerBase

from data_utils.errors import InputError
from data_utils.sources import SAMPLES
from data_utils.statements import statement_rows
from modeling.encoding import CHARACTERS_PER_TOKEN

from ..scorers.export_files import FORMAT_VERSION, GRAPH, RECORD, TOKENIZER, WEIGHTS
from ..scorers.exported import ExportedJudge
from ..scorers.statements import StatementScorer
from ..statistics import accuracy_interval, percent
from ..version import __version__
from .onnx_graph import cannot_export, traced
from .onnx_int8 import round_to_8_bits

logger = logging.getLogger(__name__)

_TOLERANCE = 1e-3  # of a probability, where only the order of sums differs
_WANTED_UNCHANGED, _LEAST_UNCHANGED = 0.99, 0.95  # shares of the verdicts, in 8 bits
_FEW = 50  # statements suffice to show a fault that is not one of rounding
_MOST_BYTES_IN_A_GRAPH = 1900 << 20  # Protobuf cannot hold 2 GiB.
# A tokenizer or a trace is most likely to go wrong on these.
_ODD_TEXTS = ("Ice", " Caf\u00e9s  serve\ttea \U0001f375. ", "A [SEP] or </s> is <|endoftext|>.", "Cats purr. " * 3000)


def write_export(scorer: StatementScorer, name: str, folder: Path, texts: list[str], int8: bool) -> dict[str, Any]:
    """Return the figures of the check on `texts`. If it fails, the caller must discard the folder."""
    max_length = scorer.preprocess.task.max_length
    record = {"format_version": FORMAT_VERSION, "release": __version__, "bits": 8 if int8 else 32}
    record["max_characters"] = CHARACTERS_PER_TOKEN * max_length
    (folder / RECORD).write_text(json.dumps(record))
    _bare_tokenizer(scorer.preprocess.tokenizer, max_length).save(str(folder / TOKENIZER))
    graph = traced(scorer.model, name)
    # Full precision is checked in any case, since rounding would hide a small fault of the trace.
    tried = [*_ODD_TEXTS, *texts[:_FEW]]
    judge = _saved(graph, folder, name)
    _require_same(name, tried, judge.probabilities(tried), scorer.probabilities(tried), "from the model")
    if int8:
        if not round_to_8_bits(graph, partial(_outputs_on_usual_statements, folder=folder, name=name)):
            raise InputError(f"{name} has no layer that would gain from 8 bits. Leave out --int8.")
        judge = _saved(graph, folder, name)
    found, expected = judge.probabilities(texts), scorer.probabilities(texts)
    _require_same(name, texts, found[:_FEW], replace(judge, batch_size=1).probabilities(texts[:_FEW]), "alone")
    check = _agreement(np.array(found), np.array(expected))
    if int8:
        _judge_rounding(name, check)
    else:
        _require_same(name, texts, found, expected, "from the model")
    (folder / RECORD).write_text(json.dumps({**record, "check": check}, indent=2) + "\n")
    return check


def _bare_tokenizer(tokenizer: PreTrainedTokenizerBase, max_length: int) -> Tokenizer:
    bare = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    bare.no_padding()
    bare.enable_truncation(max_length, direction=tokenizer.truncation_side)
    return bare


def _saved(graph: ir.Model, folder: Path, name: str) -> ExportedJudge:
    size = sum(value.const_value.nbytes for value in graph.graph.initializers.values())
    (folder / WEIGHTS).unlink(missing_ok=True)  # In 8 bits they may fit into the graph, where before they did not.
    ir.save(graph, folder / GRAPH, external_data=WEIGHTS if size > _MOST_BYTES_IN_A_GRAPH else None)
    try:
        judge = ExportedJudge.open(folder)
        judge.probabilities(_ODD_TEXTS)
    except Exception as error:  # The failures of ONNX Runtime share no other base class.
        raise cannot_export(name, "ONNX Runtime cannot run its graph", error) from error
    return judge


def _outputs_on_usual_statements(graph: ir.Model, folder: Path, name: str) -> Iterator[list[np.ndarray]]:
    """These are never the statements of the check, and never the user's, so an export depends on its model alone."""
    judge, usual = _saved(graph, folder, name), [row.statement for row in statement_rows(SAMPLES / "statements.csv")]
    return (judge.session.run(None, inputs) for _, inputs in judge.batches(judge.encode(usual)))


def _require_same(name: str, texts: Sequence[str], found: list[float], expected: list[float], whence: str) -> None:
    worst = int(np.abs(np.subtract(found, expected)).argmax())  # If any is not a number, it is that one.
    if not abs(found[worst] - expected[worst]) <= _TOLERANCE:
        raise InputError(
            f"{name} cannot be exported faithfully: {texts[worst]!r:.80} gets {found[worst]:.4f} in ONNX, and "
            f"{expected[worst]:.4f} {whence}. Use the checkpoint itself."
        )


def _agreement(found: np.ndarray, expected: np.ndarray) -> dict[str, Any]:
    same, differences = (found >= 0.5) == (expected >= 0.5), np.abs(found - expected)
    return {
        "statements": len(same),
        "verdicts_unchanged": float(same.mean()),
        "verdicts_unchanged_interval": accuracy_interval(int(same.sum()), len(same)),
        "mean_difference": float(differences.mean()),
        "largest_difference": float(differences.max()),
    }


def _judge_rounding(name: str, check: dict[str, Any]) -> None:
    """Refuse only where the whole interval is too low, since one close verdict is much of a small sample."""
    share = percent(1 - check["verdicts_unchanged"])
    changed = f"8 bits change {share} of the verdicts on {check['statements']:,} statements"
    if check["verdicts_unchanged_interval"][1] < _LEAST_UNCHANGED:
        raise InputError(f"{name} was not exported, because {changed}. Leave out --int8.")
    if check["verdicts_unchanged"] < _WANTED_UNCHANGED:
        logger.warning("%s. If close verdicts matter to you, leave out --int8.", changed)
