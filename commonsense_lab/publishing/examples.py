"""An example input for each format of checkpoint, and helpers that read an answer. This file is copied into a Space."""

from collections.abc import Mapping, Sequence
from typing import Any

EXAMPLES: dict[str, dict[str, Any]] = {
    "comve_a": {"statements": ["She stirred her tea with a spoon.", "She stirred her tea with a ladder."]},
    "comve_b": {
        "statement": "She stirred her tea with a ladder.",
        "reasons": ["Tea is often served hot.", "A ladder does not fit in a cup.", "Ladders have rungs."],
    },
    "comve_c": {"statement": "She stirred her tea with a ladder."},
    "mcscript": {
        "passage": "I filled the kettle, waited for it to boil, and poured the water over a tea bag.",
        "question": "What did they drink from?",
        "answers": ["a mug", "the kettle"],
    },
    "statements": {"statements": ["A kettle can boil water.", "A kettle can read a book."]},
}
# What a high probability means, where a model compares several statements. All of them may make sense.
MEANINGS = {"comve_a": "Least plausible", "statements": "Most plausible"}


def choices_of(example: Mapping[str, Any]) -> list[str]:
    return next(value for value in example.values() if isinstance(value, list))


def named_scores(ranked: Sequence[Mapping[str, Any]], choices: Sequence[str]) -> dict[str, float]:
    """Map each choice to its score. The choices are numbered, since two may have the same text."""
    return {
        label if isinstance(label := each["label"], str) else f"{label + 1}. {choices[label]}": each["score"]
        for each in ranked
    }


def unread_parts(ranked: Sequence[Mapping[str, Any]]) -> list[tuple[str, str]]:
    """Return each part that was cut off a text, with that text's key."""
    unread = ranked[0].get("unread", {})
    return [
        (key, part) for key, parts in unread.items() for part in ([parts] if isinstance(parts, str) else parts) if part
    ]


def nonsense_among(statements: Sequence[str], ranked: Sequence[Mapping[str, Any]], task: str) -> str | None:
    """Return the statement to explain: the least plausible of several, or a single one if it is judged nonsense."""
    if len(statements) == 1:
        return statements[0] if ranked[0]["label"] in ("nonsense", "false") else None
    return statements[ranked[0 if task == "comve_a" else -1]["label"]]
