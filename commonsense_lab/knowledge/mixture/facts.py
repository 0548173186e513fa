"""The mixture's facts about single things: kinds, properties, colours, numbers and comparisons."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any

import yaml

from data_utils.catalog import CATALOG
from data_utils.judgements import read_colours, read_comparisons, read_properties
from data_utils.sources import open_source

from ..grammar import is_plural_noun
from ..stated.clauses import as_sentence
from ..stated.neighbours import subject_noun
from ..stated.public import everyday, read_public, with_article
from .pairs import Pair, Set, Source, exchanged, reworded, split_of

_TYPICAL_COLOUR, _ABSENT_COLOUR = 3.5, 0.4  # mean ratings, of 5
_MOST_HOLDERS = 12  # of one property in a pass. "Is made of cells" would otherwise crowd out "has a trunk".
# Nearly anything can be blue or be found somewhere, so such a property is not false where it is unlisted.
_VAGUE = re.compile(r"^can (be|have|come|contain|get|make|cause)\b|\b(humans?|people|different|various|used by)\b")
_LEAST_GAP = 2  # between the rungs of two things that are compared
_COMPARATIVES = {
    "weight": (["heavier"], ["lighter"]),
    "size": (["bigger", "larger"], ["smaller"]),
    "speed": (["faster"], ["slower"]),
    "heat": (["hotter", "warmer"], ["colder"]),
}
_GREATER_FIRST = 0.65  # With an even share, neither thing alone says anything, and a small model never starts to learn.


@cache
def _things() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("things.yaml").read_text(encoding="utf-8"))


def _named(text: str) -> list[str]:
    """Read a list of things.yaml. A name gets its article, unless it opens with "the" or a minus."""
    names = [name.replace("_", " ") for name in text.split()]
    return [name.lstrip("-") if name.startswith(("-", "the ")) else with_article(name) for name in names]


def audited() -> Source:
    """The audit's public facts, each with its counterpart. Their values were dealt out evenly."""
    facts = [fact for name in ("xcslb", "coda", "numersense") for fact in read_public(name, name)[0]]
    pairs = [
        (split_of(subject_noun(fact) or fact.statement), Pair(fact.statement, fact.false_statement)) for fact in facts
    ]
    return lambda split, random: [reworded([pair], random) for own, pair in pairs if own == split]


def basics() -> Source:
    """What is too obvious for the public sets. A thing has none of the other values of a family in which it stands."""
    families = []
    for family in _things()["families"]:
        values = defaultdict(set)
        for phrases, things in family.items():
            for thing in _named(things):
                values[thing].update(phrases.split(" / "))
        families.append(dict(values))
    return lambda split, random: [each for family in families for each in _within(family, split, random)]


def _within(values: Mapping[str, set[str]], split: str, random: Random) -> list[Set]:
    facts = [(thing, random.choice(sorted(own))) for thing, own in values.items() if split_of(thing) == split]
    return exchanged(facts, lambda thing, value: value not in values[thing], random)


def properties() -> Source:
    return _of_xcslb(kinds_only=False)


def kinds() -> Source:
    return _of_xcslb(kinds_only=True)


def _of_xcslb(kinds_only: bool) -> Source:
    """XCSLB lists only what is true. A property counts as false of a concept if nothing in its category has it."""
    holders, members = read_properties(open_source(CATALOG["xcslb"], None))
    unused = set(everyday()["unused"].split())
    category_of = {
        with_article(concept.replace("_", " ")): category
        for category, concepts in members.items()
        for concept in concepts - unused
        if category.replace(" ", "_") not in unused and not is_plural_noun(concept.split("_")[-1])
    }
    listed = {
        phrase: sorted(category_of.keys() & {with_article(concept.replace("_", " ")) for concept in concepts})
        for phrase, concepts in sorted(holders.items())
        if not _VAGUE.search(phrase) and bool(re.fullmatch(r"is an? (type of )?(\w+ )?\w+", phrase)) == kinds_only
    }
    categories = {phrase: {category_of[thing] for thing in things} for phrase, things in listed.items()}
    most = _MOST_HOLDERS * (5 if kinds_only else 1)

    def drawn(split: str, random: Random) -> list[Set]:
        facts = []
        for phrase, things in listed.items():
            own = [thing for thing in things if split_of(thing) == split]
            facts += [(thing, phrase) for thing in random.sample(own, min(len(own), most))]
        return exchanged(facts, lambda thing, phrase: category_of[thing] not in categories[phrase], random)

    return drawn


def colours() -> Source:
    """CoDa's raters say which colours are typical and which never occur. things.yaml adds some things."""
    typical, absent, unused = {}, {}, _things()["not_from_coda"].split()
    for name, rated in read_colours(open_source(CATALOG["coda"], None)).items():
        is_used = name.replace(" ", "_") not in unused and not is_plural_noun(name.split()[-1])
        if is_used and rated[best := max(rated, key=rated.__getitem__)] >= _TYPICAL_COLOUR:
            typical[thing := with_article(name)] = best
            absent[thing] = {colour for colour, rating in rated.items() if rating <= _ABSENT_COLOUR}
    near = everyday()["near_colours"]
    for colour, things in _things()["colours"].items():
        for thing in _named(things):
            typical.setdefault(thing, colour)
            absent.setdefault(thing, set(near) - {colour, *near[colour].split()})

    def drawn(split: str, random: Random) -> list[Set]:
        facts = [(thing, f"is {colour}") for thing, colour in typical.items() if split_of(thing) == split]
        return exchanged(facts, lambda thing, phrase: phrase.removeprefix("is ") in absent[thing], random)

    return drawn


def comparisons() -> Source:
    """The false statement has the two things in each other's place, so a pair's sentences have the same words."""
    files = [file for file in open_source(CATALOG["verbphysics"], None) if file.suffix == ".csv"]
    compared = {quantity: list(_on_ladder(quantity)) for quantity in _COMPARATIVES}
    for quantity in ("weight", "size"):
        rated = (map(with_article, pair) for pair in dict.fromkeys(read_comparisons(files, quantity)))
        compared[quantity] += [(greater, lesser) for greater, lesser in rated if not _is_plural(greater, lesser)]
    by_split = defaultdict(list)
    for quantity, pairs in compared.items():
        for pair in pairs:
            by_split[split_of(*pair)].append((quantity, *pair))
    return lambda split, random: [[_compared(*each, random)] for each in by_split[split]]


def _is_plural(*things: str) -> bool:
    return any(is_plural_noun(thing.split()[-1]) for thing in things)


def _on_ladder(quantity: str) -> Iterator[tuple[str, str]]:
    """Yield the greater and the lesser thing. Fewer are drawn from rungs that are far apart, since those are easy."""
    rungs, random = list(map(_named, _things()["ladders"][quantity])), Random(quantity)
    for low, high in combinations(range(len(rungs)), 2):
        if high - low >= _LEAST_GAP:
            pairs = [(greater, lesser) for greater in rungs[high] for lesser in rungs[low]]
            yield from random.sample(pairs, len(pairs) // (high - low + 1))


def _compared(quantity: str, greater: str, lesser: str, random: Random) -> Pair:
    more, less = _COMPARATIVES[quantity]
    first, second, words = (greater, lesser, more) if random.random() < _GREATER_FIRST else (lesser, greater, less)
    phrase = f"is {random.choice(words)} than"
    if quantity == "weight" and random.random() < 0.25:
        phrase = f"weighs {'more' if words is more else 'less'} than"
    return Pair(as_sentence(f"{first} {phrase} {second}"), as_sentence(f"{second} {phrase} {first}"))
