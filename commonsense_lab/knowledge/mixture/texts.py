"""The mixture's sentences that people wrote: ComVE's pairs and reasons, terse events, and ordinary stories."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any, NamedTuple

from sentencex import segment

from data_utils import benchmarks
from data_utils.columns import Columns
from data_utils.comve import load_comve

from ...tasks import TASKS
from ...tasks.comve import as_sentence
from ..grammar import article
from ..lexicon import lemma
from ..stated.clauses import analysed, denial
from ..stated.word_classes import FUNCTION_WORDS, is_plural, listed, readings
from .pairs import Pair, Set, Source, informal, matched, partners

_STORY_WORDS = range(5, 21)
_MOST_SPOILT = 2  # nouns of a sentence. With one alone, the copy is too often as sensible as the sentence.
_NOUN_PHRASE = re.compile(r"\b(an?|the|my|our|his|her|their|your|some) ([a-z]{3,})\b(?= ?([a-z]*))(?![-'])", re.I)
# These fit nearly anywhere, or are seldom the head of their phrase.
_LOOSE_NOUNS = listed(
    "back best bit bottom couple day end first front kind last lot middle next number one part piece place rest right "
    "side thing time top type way while"
)


def items_of(task: str, split: str) -> list[dict[str, Any]]:
    """A task whose test labels are not public has no test items here."""
    address = TASKS[task].address
    assert address is not None
    splits = TASKS[task].load(benchmarks.Source(address, Columns()))
    return splits[split]().to_list() if split in splits else []


def comve() -> Source:
    @cache
    def pairs(split: str) -> list[Set]:
        items = items_of("comve_a", split)
        return [
            [Pair(*(as_sentence(each["choices"][side]) for side in (1 - each["label"], each["label"])))]
            for each in items
        ]

    return lambda split, random: pairs(split)


def reasons() -> Source:
    """ComVE's reasons are true, and their denials false. For each "cannot" among them, a "can" is taken too."""
    splits = load_comve(subtask="c")

    @cache
    def by_auxiliary(split: str) -> list[tuple[list[Pair], list[Pair]]]:
        found: dict[tuple[str, bool], tuple[list[Pair], list[Pair]]] = defaultdict(lambda: ([], []))
        for text in dict.fromkeys(as_sentence(text) for own in splits[split]["references"][:] for text in own if text):
            # The twice denied sentence is the true one, so that both have our spelling of "do not" and "cannot".
            if (false := denial(text)) and (true := denial(false)) and (clause := analysed(true)):
                has_not = any("not" in each for each in (true, false))
                found[clause.auxiliary, has_not][clause.is_negative].append(Pair(true, false))
        return list(found.values())

    def drawn(split: str, random: Random) -> list[Set]:
        return [informal(list(both), random) for sides in by_auxiliary(split) for both in matched(*sides, random)]

    return drawn


def events() -> Source:
    """PEP-3k and 20Q. A plausible event is set against an implausible one with the same verb."""

    @cache
    def by_verb(split: str) -> list[tuple[list[str], list[str]]]:
        found: dict[tuple[str, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for task in ("pep3k", "20q"):
            for item in items_of(task, split):
                words = [word for word in item["question"].lower().split() if word not in ("a", "an", "the")]
                found[task, lemma("".join(words[1:2]))][1 - item["label"]].append(as_sentence(item["question"]))
        return list(found.values())

    def drawn(split: str, random: Random) -> list[Set]:
        return [[Pair(*both)] for sides in by_verb(split) for both in matched(*sides, random)]

    return drawn


class _Sentence(NamedTuple):
    text: str
    nouns: tuple[re.Match[str], ...]


def stories() -> Source:
    """Ordinary sentences of MCScript and Social IQa. Two of them exchange some nouns, which spoils both."""

    @cache
    def sentences(split: str) -> list[_Sentence]:
        return [_Sentence(text, nouns) for text in story_sentences(split) if (nouns := tuple(_nouns(text)))]

    def drawn(split: str, random: Random) -> list[Set]:
        alike = defaultdict(list)
        for text, nouns in sentences(split):
            places = sorted(random.sample(range(len(nouns)), min(len(nouns), _MOST_SPOILT)))
            own = tuple(nouns[place] for place in places)
            # "The water" could not become "a water".
            alike[tuple((is_plural(noun[2]), noun[1].lower() in ("a", "an")) for noun in own)].append(
                _Sentence(text, own)
            )
        found = (both for group in alike.values() for both in partners(group, _lacks_nouns_of, random))
        return [[Pair(one.text, _spoilt(one, other)), Pair(other.text, _spoilt(other, one))] for one, other in found]

    return drawn


def story_sentences(split: str) -> list[str]:
    items = (item for task in ("mcscript1", "socialiqa") for item in items_of(task, split))
    passages = dict.fromkeys(item["passage"] for item in items)
    return list(dict.fromkeys(text for passage in passages for text in _sentences_of(passage)))


def _sentences_of(passage: str) -> list[str]:
    """Return the sentences that are of an ordinary length."""
    texts = segment("en", " ".join(passage.split()))
    return [as_sentence(text.strip()) for text in texts if len(text.split()) in _STORY_WORDS]


def _nouns(text: str) -> Iterator[re.Match[str]]:
    """Yield each noun that makes a whole phrase with its determiner."""
    for found in _NOUN_PHRASE.finditer(text):
        noun, following = found[2], found[3].lower()
        ends = not following or following in FUNCTION_WORDS or "NOUN" not in readings(following)
        is_noun = "NOUN" in readings(noun) and "ADJ" not in readings(noun) and noun not in FUNCTION_WORDS
        if ends and is_noun and noun.islower() and lemma(noun) not in _LOOSE_NOUNS:
            yield found


def _lacks_nouns_of(one: _Sentence, other: _Sentence) -> bool:
    return not any(noun[2] in one.text for noun in other.nouns)


def _spoilt(sentence: _Sentence, other: _Sentence) -> str:
    text = sentence.text
    for old, new in reversed(list(zip(sentence.nouns, other.nouns, strict=True))):
        determiner = article(new[2]) if old[1].lower() in ("a", "an") else old[1]
        text = f"{text[: old.start()]}{determiner} {new[2]}{text[old.end() :]}"
    return as_sentence(text)
