"""The mixture's longer sentences about what is safe, polite or wise, in which "not" stands before an adjective."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import yaml

from ..stated.clauses import as_sentence
from .pairs import Pair, Set, Source, informal, matched, split_of

_OPENINGS = ("", "", "", "", "in general, ", "for most people, ", "everyone knows that ", "as a rule, ")
_DEGREES = ("", "", "very ", "really ", "usually ")
_UNGRADED = ("a ", "allowed", "forbidden", "legal", "illegal", "pointless")  # Nobody says "very allowed".


class _End(NamedTuple):
    adjectives: Sequence[str]
    subjects: Sequence[str]


def opinions() -> Source:
    """A subject from each end of a scale gets the same two adjectives, so each of those is once true and once false."""
    listed = yaml.safe_load(Path(__file__).with_name("opinions.yaml").read_text(encoding="utf-8"))
    scales = [[_End(words.split(" / "), subjects.split("; ")) for words, subjects in each.items()] for each in listed]

    def drawn(split: str, random: Random) -> list[Set]:
        sets = []
        for ends in scales:
            ones, others = ([each for each in end.subjects if split_of(each.rstrip("*")) == split] for end in ends)
            for subjects in matched(ones, others, random):
                sets.append(_worded(subjects, [random.choice(end.adjectives) for end in ends], random))
        return sets

    return drawn


def _worded(subjects: Sequence[str], adjectives: Sequence[str], random: Random) -> Set:
    opening, is_denied = random.choice(_OPENINGS), random.random() < 0.5
    degree = "" if any(each.startswith(_UNGRADED) for each in adjectives) else random.choice(_DEGREES)

    def sentence(subject: str, adjective: str) -> str:
        verb = ("are" if subject.endswith("*") else "is") + " not" * is_denied
        return as_sentence(f"{opening}{subject.rstrip('*')} {verb} {degree}{adjective}")

    fitting = adjectives[::-1] if is_denied else adjectives
    sides = zip(subjects, fitting, fitting[::-1], strict=True)
    return informal([Pair(sentence(subject, true), sentence(subject, false)) for subject, true, false in sides], random)
