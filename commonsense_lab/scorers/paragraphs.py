"""Judge texts sentence by sentence."""

from collections.abc import Sequence

from sentencex import segment

from .judge import Advance, Judge, Verdict


def sentences_of(text: str) -> list[str]:
    """A piece without a letter, such as the number of a list's item, states nothing and is left out."""
    pieces = (" ".join(piece.split()) for piece in segment("en", text))
    return [piece for piece in pieces if any(map(str.isalpha, piece))] or [text]


def judge_parts(judge: Judge, texts: Sequence[Sequence[str]], advance: Advance) -> list[list[tuple[str, Verdict]]]:
    """Return each part of each text with its verdict. All parts share the same batches."""
    verdicts = iter(judge.verdicts([part for parts in texts for part in parts], advance))
    return [[(part, next(verdicts)) for part in parts] for parts in texts]
