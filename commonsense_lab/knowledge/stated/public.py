"""Everyday facts from public sets, each with an affirmative counterpart that is false by construction.

The sets are noisy, and list only what is true. `everyday.yaml` says which of their entries make sound sentences.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from data_utils.benchmarks import Source
from data_utils.catalog import CATALOG, CREDITS
from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.files import checksums
from data_utils.judgements import read_colours, read_comparisons, read_properties
from data_utils.numersense import NUMBER_WORDS
from data_utils.sources import Data, describe, open_source
from data_utils.spool import recorded_checksums

from ...tasks import TASKS
from ..grammar import article, is_plural_noun
from ..lexicon import lemma, opening_a_sentence
from ..phrases import is_english
from ..words import MASS_NOUNS_IN_NORMS
from .dealing import Case, dealt
from .fact import StatedFact

Found: TypeAlias = tuple[list[StatedFact], dict[str, str]]  # the facts, and the checksums of their files

_TYPICAL_COLOUR = 3.8  # the least mean rating, of 5
_ARTICLES = ("a", "an", "the")
_NUMBER = "|".join(NUMBER_WORDS)
_COUNTED = re.compile(rf"(?P<subject>.+?) (?P<verb>has|have) (?P<number>{_NUMBER}) (?P<noun>[a-z ]+)")
_PLAIN_COUNT = re.compile(
    r"(?P<before>an? [a-z ]+ (has|includes|is an? [a-z ]+ with)|[a-z ]+ have|there are) (?P<after>[a-z ]+)\."
)
_OPEN_ENDED = re.compile(rf"\b({_NUMBER}|or|to|if|that|hundred|we|you|least|can|may|and)\b")


def read_public(name: str, data: Data) -> Found:
    """`data` is the set's own name, or a copy of its files."""
    facts, sums = READERS[name](data if describe(data) != name else CATALOG.get(name) or TASKS[name].address or name)
    if not facts:
        raise InputError(f"{describe(data)} holds none of the everyday facts of {name}. Give the publisher's files.")
    return facts, sums


def credit(source: str) -> str:
    """Return whom to cite and on what terms, or nothing if the source is not a public one."""
    return TASKS[source].credit if source in READERS and source in TASKS else CREDITS.get(source, "")


@cache
def everyday() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("everyday.yaml").read_text(encoding="utf-8"))


def _fact(source: str, category: str, true: str, false: str, asked: tuple[str, str] = ("", "")) -> StatedFact:
    """The sentences come without their capitals and full stops. `asked` is an open question and its answer."""
    return StatedFact(
        f"{opening_a_sentence(true)}.",
        category,
        source,
        f"{opening_a_sentence(false)}.",
        question=asked[0],
        answer=asked[1],
        counterpart="comparison" if source == "verbphysics" else "exclusive",
        made_up=("false_statement", *["question", "answer"] * bool(asked[0])),
    )


def with_article(noun: str) -> str:
    is_uncounted = (last := noun.split()[-1]) in MASS_NOUNS_IN_NORMS or last in everyday()["uncounted"].split()
    return noun if is_uncounted or is_plural_noun(last) else f"{article(noun)} {noun}"


def _how_many(sentence: str) -> tuple[str, str]:
    if not (found := _COUNTED.fullmatch(sentence)) or not is_plural_noun(found["noun"].split()[-1]):
        return "", ""
    verb = "does" if found["verb"] == "has" else "do"
    return f"How many {found['noun']} {verb} {found['subject']} have?", found["number"]


def _xcslb(data: Data) -> Found:
    holders, members = read_properties(files := open_source(data, None))
    groups = {name.replace(" ", "_"): concepts for name, concepts in members.items()}

    def named(text: str) -> set[str]:
        found: set[str] = set()
        for name in text.split():
            concepts = groups.get(name.lstrip("-"), {name.lstrip("-")})
            found = found - concepts if name.startswith("-") else found | concepts
        return found

    for name, text in everyday()["groups"].items():
        groups[name] = named(text)
    unused, facts = named(everyday()["unused"]), []
    for category, properties in everyday()["properties"].items():
        listed = {phrase: holders.get(entry.get("as", phrase), set()) for phrase, entry in properties.items()}
        never = {phrase: named(entry["never"]) - listed[phrase] for phrase, entry in properties.items()}
        cases = [
            Case(concept, phrase, [other for other in properties if concept in never[other]])
            for phrase, entry in properties.items()
            for concept in sorted(named(entry["of"]) & listed[phrase] - unused)
        ]
        for (concept, true, _), false in dealt(cases):
            subject = with_article(concept.replace("_", " "))
            asked = _how_many(f"{subject} {true}")
            if category == "kinds":
                kind = "animal" if concept in groups["animals"] else "thing"
                asked = f"What kind of {kind} is {subject}?", true.removeprefix("is ")
            facts.append(_fact("xcslb", category, f"{subject} {true}", f"{subject} {false}", asked))
    return facts, checksums(files)


def _coda(data: Data) -> Found:
    ratings, cases = read_colours(files := open_source(data, None)), []
    for subject, sometimes in everyday()["colours"].items():
        rated = ratings.get(re.sub("^an? ", "", subject), {})
        if rated and rated[true := max(rated, key=rated.__getitem__)] >= _TYPICAL_COLOUR:
            possible = f"{sometimes} {everyday()['near_colours'][true]}".split()
            cases.append(Case(subject, true, [each for each in rated if not rated[each] and each not in possible]))
    facts = [
        _fact("coda", "colours", f"{it} is {true}", f"{it} is {false}", (f"What colour is {it}?", true))
        for (it, true, _), false in dealt(cases)
    ]
    return facts, checksums(files)


def _verbphysics(data: Data) -> Found:
    files, facts = [file for file in open_source(data, None) if file.suffix == ".csv"], []
    for quantity, more, less in (("size", "bigger", "smaller"), ("weight", "heavier", "lighter")):
        rank = {name: place for place, line in enumerate(everyday()[f"{quantity}s"]) for name in line.split()}
        for greater, lesser in dict.fromkeys(read_comparisons(files, quantity)):
            if not rank.keys() >= {greater, lesser} or rank[greater] - rank[lesser] < 2:
                continue
            # Half are said from the lesser thing's side, and half of the questions name the answer first.
            turned, answer_first = divmod(zlib.crc32(f"{quantity} {greater} {lesser}".encode()) % 4, 2)
            first, second = map(with_article, (lesser, greater) if turned else (greater, lesser))
            true, false = (less, more) if turned else (more, less)
            asked = f"Which is {true}, {' or '.join((first, second) if answer_first else (second, first))}?", first
            true, false = (f"{first} is {word} than {second}" for word in (true, false))
            facts.append(_fact("verbphysics", f"{quantity}s", true, false, asked))
    return facts, checksums(files)


def _numersense(data: Data) -> Found:
    """Only plain counts are taken, and only from the validation set, since the training set is unchecked web text."""
    if "validation" not in (splits := TASKS["numersense"].load(Source(data, Columns()))):
        return [], {}
    items = splits["validation"]()
    doubtful, cases = re.compile(everyday()["doubtful_numbers"].replace("| ", "|")), []
    for item in items:
        text, count = item["question"] + item["after"].lstrip(), item["label"] - 1
        found = _PLAIN_COUNT.fullmatch(text)
        if not found or f"{found['before']} " != item["question"] or doubtful.search(text) or _OPEN_ENDED.search(text):
            continue
        *_, noun, verb = found["before"].split()
        agrees = verb != "have" or is_plural_noun(noun)
        if count > 1 and agrees and all(map(is_english, found["after"].split())):
            distant = [NUMBER_WORDS[other + 1] for other in range(2, 11) if abs(other - count) > 2]
            cases.append(Case(f"{found['before']} {{}} {found['after']}", NUMBER_WORDS[count + 1], distant))
    facts = [
        _fact("numersense", "numbers", frame.format(true), frame.format(false), _how_many(frame.format(true)))
        for (frame, true, _), false in dealt(cases)
    ]
    return facts, recorded_checksums(items)


def _events(name: str, data: Data) -> Found:
    splits = [read() for read in TASKS[name].load(Source(data, Columns())).values()]
    judged = _judged_events(item for items in splits for item in items.to_list())
    cases = []
    for start, objects in everyday()["events"].items():
        subject, verb = start.split()
        can, cannot = (
            [with_article(it) for it in objects[side].split() if judged[subject, verb, lemma(it)] == {label}]
            for side, label in (("can", 1), ("cannot", 0))
        )
        cases += [Case(f"{with_article(subject)} can {verb}", true, cannot) for true in can]
    facts = [_fact(name, "events", f"{start} {true}", f"{start} {false}") for (start, true, _), false in dealt(cases)]
    return facts, {path: each for items in splits for path, each in recorded_checksums(items).items()}


def _judged_events(items: Iterable[Mapping[str, Any]]) -> dict[tuple[str, ...], set[int]]:
    """Return the labels of each subject, verb and object. What is said of any kind of person counts for a person."""
    judged, people = defaultdict(set), everyday()["people"].split()
    for item in items:
        words = [lemma(word) for word in re.findall(r"[\w']+", item["question"].lower()) if word not in _ARTICLES]
        judged["person" if words[0] in people else words[0], *words[1:]].add(item["label"])
    return judged


READERS: dict[str, Callable[[Data], Found]] = {
    "xcslb": _xcslb,
    "coda": _coda,
    "numersense": _numersense,
    "verbphysics": _verbphysics,
    "pep3k": partial(_events, "pep3k"),
    "20q": partial(_events, "20q"),
}
