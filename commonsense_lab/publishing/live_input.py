"""Turn what a visitor typed into an example, or refuse it and name the box. This file is copied into a Space."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .examples import EXAMPLES, choices_of
from .live_language import englishness

MAX_CHARACTERS, MAX_CHOICES = 20_000, 26  # The page may be public, so limit the work for one request.


class Refusal(ValueError):
    """The input cannot be scored. The message is shown to the visitor."""


def box(key: str) -> str:
    return f"the box “{key.capitalize()}”"


def example_of(texts: Sequence[str | None], stored: Mapping[str, Any]) -> dict[str, Any]:
    """`texts` are the boxes' contents, and `stored` is the `commonsense` entry of the model's config."""
    example: dict[str, Any] = {}
    for (key, usual), text in zip(EXAMPLES[stored["task"]].items(), texts, strict=True):
        lines = [line.strip() for line in (text or "").splitlines() if line.strip()]
        example[key] = lines if isinstance(usual, list) else (text or "").strip()
        check_characters(text or "", key)
        if not lines and key != "passage":
            raise Refusal(f"Please write something in {box(key)}.")
    choices, key = choices_of(example), [*example][-1]
    if sum(len(text or "") for text in texts) > MAX_CHARACTERS or len(choices) > MAX_CHOICES:
        raise Refusal(f"This page takes {MAX_CHARACTERS:,} characters and {MAX_CHOICES} choices at most.")
    if stored["input_format"] == "pair" and len(choices) != 2:
        raise Refusal(f"This model compares two statements. Please write exactly two lines in {box(key)}.")
    if len(example) > 1 and len(choices) < 2:
        raise Refusal(f"There is nothing to choose. Please write at least two lines in {box(key)}.")
    return example


def check_characters(text: str, key: str) -> None:
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise Refusal(f"There is half a character, such as a cut emoji, in {box(key)}. Please remove it.")


def check_language(example: Mapping[str, Any]) -> tuple[list[str], bool]:
    """Refuse a text that is surely not English. Return warnings, and whether any text may be in another language."""
    warnings, is_doubtful = {}, False
    for key, text in _texts(example):
        foreign, named = [each for each in text if _is_foreign(each)], f"“{text:.40}” in {box(key)}"
        is_latin = sum(each.isalnum() and not _is_foreign(each) for each in text) > len(foreign)
        language = englishness("".join(each for each in text if not _is_foreign(each))) if is_latin else "foreign"
        if is_latin and key == "answers":  # An answer is often only a name or a dish, so it is judged more mildly.
            language = "doubtful" if language == "foreign" else "english"
        if language == "foreign":
            raise Refusal(f"The model reads only English, and {named} does not look like English.")
        if language == "doubtful":
            warnings[key], is_doubtful = f"The model reads only English, and {named} may not be English.", True
        elif foreign:
            shown = "".join(dict.fromkeys(foreign))
            warnings.setdefault(key, f"The model reads only English, and makes little of {shown:.10} in {box(key)}.")
    return list(warnings.values()), is_doubtful


def _texts(example: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in example.items():
        yield from ((key, text) for text in (value if isinstance(value, list) else [value]) if text)


def _is_foreign(character: str) -> bool:
    """Say whether it is a letter of another script, or an emoji. Signs such as ° and © lie below U+2300."""
    if character.isalpha():
        return ord(character) > 0xFF and not unicodedata.name(character, "").startswith("LATIN")
    return ord(character) >= 0x2300 and unicodedata.category(character) == "So"
