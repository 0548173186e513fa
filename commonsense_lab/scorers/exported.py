"""A judge that `export` has written, run by ONNX Runtime. Nothing here imports torch or transformers."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

from data_utils.errors import InputError
from data_utils.text import check_characters

from .export_files import FORMAT_VERSION, GRAPH, RECORD, TOKENIZER
from .judge import Advance, Judge, Verdict

INPUTS, OUTPUT = ["input_ids", "attention_mask"], "probability"
_TOKENS_AT_ONCE = 512  # With more than this, a CPU's caches overflow.


@dataclass(frozen=True)
class ExportedJudge(Judge):
    session: onnxruntime.InferenceSession
    tokenizer: Tokenizer
    max_characters: int  # A longer text is shortened first, since tokenising a huge one takes gigabytes.
    batch_size: int | None = None

    @classmethod
    def open(cls, folder: Path, batch_size: int | None = None) -> "ExportedJudge":
        try:
            record = json.loads((folder / RECORD).read_bytes())
            if record["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} was exported by a later release. Upgrade commonsense-lab.")
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            tokenizer.encode_special_tokens = True  # so that a user's "[SEP]" stays text. The file cannot store this.
            return cls(session_of(folder / GRAPH), tokenizer, record["max_characters"], batch_size)
        except InputError:
            raise
        except Exception as error:  # The failures of tokenizers and ONNX Runtime share no other base class.
            reason = str(error).partition("\n")[0]
            raise InputError(f"Cannot load {folder}. Copy it again, or export it again. ({reason:.300})") from error

    def verdicts(self, statements: Sequence[str], advance: Advance = int) -> list[Verdict]:
        encodings, probabilities = self.encode(statements), np.empty(len(statements))
        for places, inputs in self.batches(encodings):
            [probabilities[places]] = self.session.run([OUTPUT], inputs)
            advance(len(places))
        return [
            Verdict(probability, bool(encoding.overflowing) or len(text.strip()) > self.max_characters)
            for probability, encoding, text in zip(probabilities.tolist(), encodings, statements, strict=True)
        ]

    def encode(self, statements: Sequence[str]) -> list[Encoding]:
        for number, text in enumerate(statements, start=1):
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"Statement {number} is {text!r:.80}. This model takes texts, with no text empty.")
        check_characters(list(statements), lambda: "The list of statements")
        keeps_end = (self.tokenizer.truncation or {}).get("direction") == "left"
        kept = slice(-self.max_characters, None) if keeps_end else slice(self.max_characters)
        return self.tokenizer.encode_batch([text.strip()[kept] for text in statements])

    def batches(self, encodings: Sequence[Encoding]) -> Iterator[tuple[list[int], dict[str, np.ndarray]]]:
        """Yield the places of statements that have the same length, with the graph's inputs.

        Padding would change the last digits of a sum, and rounding to 8 bits can make a whole step of that.
        """
        by_length = defaultdict(list)
        for place, encoding in enumerate(encodings):
            by_length[len(encoding)].append(place)
        for length, alike in by_length.items():
            size = self.batch_size or max(_TOKENS_AT_ONCE // length, 1)
            for first in range(0, len(alike), size):
                places = alike[first : first + size]
                tokens = np.array([encodings[place].ids for place in places], dtype=np.int64)
                yield places, dict(zip(INPUTS, (tokens, np.ones_like(tokens)), strict=True))


def session_of(graph: Path) -> onnxruntime.InferenceSession:
    options, threads = onnxruntime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    # Torch obeys this variable, and ONNX Runtime does not. With 0 it takes every core.
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    options.log_severity_level = 4  # Its errors are raised too, and its warnings are about its own optimiser.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
