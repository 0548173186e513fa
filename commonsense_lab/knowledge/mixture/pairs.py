"""Make pairs in which no word tells the label, and keep some concepts out of training.

Two true statements exchange their values: "Snow is white" and "Coal is black" give "Snow is black" and "Coal is white".
Each word and each length is then as often false as true. All four are reworded alike, so that holds for "not" too.
"""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeAlias, TypeVar

from ..lexicon import lemma
from ..stated.clauses import analysed, as_sentence, denial
from ..stated.wordings import in_other_number

T = TypeVar("T")

_HELD_OUT = {0: "validation", 1: "test"}  # by a concept's hash, which has _HASHES values
_HASHES = 14
_TRIES = 60  # to find a partner, so that the time stays linear
_DENIED_SHARE, _PLURAL_SHARE = 0.35, 0.4
_CONTRACTED_SHARE, _NEVER_SHARE = 0.3, 0.15  # of the denials


class Pair(NamedTuple):
    true: str
    false: str


Set: TypeAlias = list[Pair]  # pairs that balance each other, and so are taken or left together
Source: TypeAlias = Callable[[str, Random], list[Set]]  # one pass over a split, which differs with each draw


def split_of(*concepts: str) -> str | None:
    """Return the split of a statement about these things. None means that it names one of dev and one of test."""
    hashes = (zlib.crc32(lemma(concept.split()[-1].lower()).encode()) % _HASHES for concept in concepts)
    held_out = {_HELD_OUT[each] for each in hashes if each in _HELD_OUT}
    return None if len(held_out) > 1 else next(iter(held_out), "train")


def partners(cases: Sequence[T], fit: Callable[[T, T], bool], random: Random) -> Iterator[tuple[T, T]]:
    """Yield the cases two at a time, where each `fit`s the other. One that finds no partner is left out."""
    waiting = random.sample(cases, len(cases))
    while waiting:
        first = waiting.pop()
        for place in random.sample(range(len(waiting)), min(len(waiting), _TRIES)):
            if fit(first, waiting[place]) and fit(waiting[place], first):
                waiting[place], waiting[-1] = waiting[-1], waiting[place]
                yield first, waiting.pop()
                break


def matched(ones: Sequence[T], others: Sequence[T], random: Random) -> Iterator[tuple[T, T]]:
    """Pair the cases of two sides at random. What is over on the larger side is left out."""
    return zip(random.sample(ones, len(ones)), random.sample(others, len(others)), strict=False)


def exchanged(facts: Sequence[tuple[str, str]], is_false: Callable[[str, str], bool], random: Random) -> list[Set]:
    """Each fact is a subject and what is true of it, such as "a lemon" and "is yellow"."""

    def pair(subject: str, true: str, false: str) -> Pair:
        return Pair(as_sentence(f"{subject} {true}"), as_sentence(f"{subject} {false}"))

    found = partners(facts, lambda one, other: is_false(one[0], other[1]), random)
    return [reworded([pair(*one, other[1]), pair(*other, one[1])], random) for one, other in found]


def reworded(pairs: Set, random: Random) -> Set:
    """Say the pairs in the plural, or deny them, or both. A change is made to all of their sentences or to none."""
    if random.random() < _PLURAL_SHARE:
        pairs = _changed(pairs, _plural) or pairs
    if random.random() < _DENIED_SHARE and (denied := _changed(pairs, denial)):
        pairs = [Pair(false, true) for true, false in denied]
        return (random.random() < _NEVER_SHARE and _changed(pairs, _with_never)) or informal(pairs, random)
    return pairs


def informal(pairs: Set, random: Random) -> Set:
    """Sometimes write "isn't" and "can't" in all of the sentences."""

    def contracted(text: str) -> str:
        return re.sub(r"\b(do|does|is|are|should) not\b", r"\1n't", text).replace("cannot", "can't")

    return _changed(pairs, contracted) if random.random() < _CONTRACTED_SHARE else pairs


def _with_never(sentence: str) -> str | None:
    changed = re.sub(r"\b(is|are|can) ?not\b", r"\1 never", sentence).replace(" do not ", " never ")
    return changed if changed != sentence else None


def _changed(pairs: Set, change: Callable[[str], str | None]) -> Set:
    changed = [Pair(change(true) or "", change(false) or "") for true, false in pairs]
    return changed if all(map(all, changed)) else []


def _plural(sentence: str) -> str | None:
    other = (clause := analysed(sentence)) and in_other_number(clause)
    return as_sentence(other.text) if other else None
