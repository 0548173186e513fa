"""Read the sources, and keep the facts that can be written as sound sentences. All others are counted."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from tqdm.auto import tqdm

from data_utils.columns import Columns, column_key, listing
from data_utils.errors import InputError, suggestion
from data_utils.facts import KINDS, NORM, FactSource, open_facts
from data_utils.sources import Data
from modeling.graph_index import split_words

from ..graphs import Knowledge, named_sources
from .events import has_blank, people, tidy_event
from .phrases import as_phrase, is_english
from .templates import Templates, lacking_templates
from .truth import PLACEHOLDERS, SYMMETRIC, SYNONYMS, Fact, Key, Truth, is_vague, key_of

logger = logging.getLogger(__name__)

Meaning: TypeAlias = frozenset[Key]

MOST_CHARACTERS = 300  # of an end. A longer one is a text, and no phrase.
_LEAST_ENGLISH = 0.5  # of a source's heads or of its tails. One side may well be the terms of a field.
_NO_TEMPLATE, _EXCLUDED = "its relation has no template", "its relation is excluded"


@dataclass
class FactBase:
    templates: Templates
    sources: list[tuple[str, Data]]
    facts: list[Fact] = field(default_factory=list)
    denied: list[Fact] = field(default_factory=list)  # said to be false, by a negated relation or a false row
    truth: Truth = field(default_factory=Truth)
    meanings: Counter[Meaning] = field(default_factory=Counter)  # of the usable facts
    spellings: dict[str, str] = field(default_factory=dict)  # each relation as its source names it
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)  # by source and reason
    checksums: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(
        cls, knowledge: Knowledge, templates: Templates, excluded: Collection[str], columns: Columns
    ) -> "FactBase":
        base = cls(templates, named_sources(knowledge, KINDS))
        if not base.sources:
            raise InputError(
                "Name the facts to teach with --knowledge KIND=PATH, such as conceptnet=conceptnet, or "
                "triples=facts.csv for your own table of head, relation and tail."
            )
        for kind, data in base.sources:
            base._add(open_facts(kind, data, columns), set(map(column_key, excluded)))
        base.facts = list(dict.fromkeys(base.facts))
        base.meanings.update(filter(None, map(base.meaning_of, base.facts)))
        base.denied = [fact for fact in dict.fromkeys(base.denied) if base.meaning_of(fact) not in base.meanings]
        for name in (*templates.given.values(), *excluded):
            if column_key(name) not in base.spellings:
                raise InputError(
                    f"No fact has the relation {name!r}.{suggestion(name, base.spellings.values())} "
                    f"The relations are {listing(base.spellings.values())}."
                )
        return base

    def meaning_of(self, fact: Fact) -> Meaning | None:
        """What two facts share if their sentences say the same, whatever their sources. None if it has no sentence."""
        if (statement := self.templates.write(*fact[:3])) is None:
            return None
        if fact.relation in SYMMETRIC:
            return frozenset({key_of(fact.head), key_of(fact.tail), (fact.relation,)})
        said = {*key_of(fact.tail), *key_of(statement.text[statement.predicate :])}
        return frozenset({("head", *key_of(fact.head)), tuple(sorted(said))})

    def is_said_once(self, fact: Fact) -> bool:
        return self.meanings[self.meaning_of(fact) or frozenset()] == 1

    def _add(self, source: FactSource, excluded: set[str]) -> None:
        self.checksums |= {f"{source.kind}: {name}": checksum for name, checksum in source.checksums.items()}
        unwritten, left_out, candidates = Counter[str](), Counter[str](), list[tuple[Fact, bool]]()
        for fact, holds in self._facts_of(source, excluded):
            if holds and (fact.relation in self.templates or fact.relation in SYNONYMS):
                self.truth.add(*fact[:3])
            if fact.relation in excluded:
                left_out[_EXCLUDED] += 1
            elif fact.relation in self.templates:
                candidates.append((fact, holds))
            else:
                left_out[_NO_TEMPLATE] += 1
                if fact.relation not in SYNONYMS:  # which are of use without one
                    unwritten[self.spellings[fact.relation]] += 1
        if unwritten and not (source.is_published and candidates):
            raise lacking_templates(source.name, dict(unwritten.most_common()))
        if unwritten:
            logger.warning(
                "These relations of %s have no template, and are not taught: %s.", source.name, listing(unwritten)
            )
        _require_english(source, [fact for fact, _ in candidates if fact.relation not in self.templates.given])

        before = len(self.facts)
        for fact, holds in tqdm(candidates, desc=f"Wording {source.kind}", unit=" facts", delay=1):
            if fault := self._fault(fact, source.is_published):
                left_out[fault] += 1
                if not source.is_published and left_out[fault] == 1:
                    logger.warning("%s: %s is left out, as %s.", source.name, self.in_words(fact), fault)
            else:
                (self.facts if holds else self.denied).append(fact)
        self.left_out.update({(source.kind, reason): count for reason, count in left_out.items()})
        if len(self.facts) == before:
            reasons = "; ".join(f"{count:,} since {reason}" for reason, count in left_out.items())
            raise InputError(
                f"{source.name} holds no usable fact. "
                + (f"Left out: {reasons}. " if reasons else "It lists nothing as true between two English phrases. ")
                + "Give other facts, or word them with --templates."
            )

    def _facts_of(self, source: FactSource, excluded: set[str]) -> Iterator[tuple[Fact, bool]]:
        for claim in tqdm(source.claims, desc=f"Reading {source.kind}", unit=" edges", delay=1):
            name = claim.relation.removeprefix("/r/")
            relation, holds = NORM if name == NORM else column_key(name), claim.holds
            self.spellings.setdefault(relation, name)
            affirmed = relation.removeprefix("not")
            if relation not in self.templates and relation not in excluded and affirmed in self.templates:
                if not holds:
                    continue  # two denials are too doubtful to teach as a fact
                relation, holds = affirmed, False
            if source.kind == "atomic":
                head, tail = tidy_event(claim.head, relation, claim.tail)
            elif relation in self.templates.given or relation == NORM:
                head, tail = (" ".join(end.split()) for end in (claim.head, claim.tail))
            else:
                head, tail = as_phrase(claim.head), as_phrase(claim.tail)
            yield Fact(head, relation, tail, source.kind), holds

    def _fault(self, fact: Fact, is_published: bool) -> str | None:
        if max(len(fact.head), len(fact.tail)) > MOST_CHARACTERS:
            return f"an end has over {MOST_CHARACTERS} characters"
        if has_blank(fact.head) or has_blank(fact.tail):
            return "it has a blank"
        head, tail = key_of(fact.head), key_of(fact.tail)
        if not head or not tail or (is_published and (is_vague(fact.head) or is_vague(fact.tail))):
            return "an end names nothing"
        if fact.head.casefold() == fact.tail.casefold():
            return "its ends are the same"
        if is_published and not set(head).isdisjoint(tail):
            return "a word that both ends share gives it away"
        if (
            is_published
            and fact.relation not in self.templates.given
            and not all(map(_is_plain_english, (fact.head, fact.tail)))
        ):
            return "a word is not in the dictionary"
        if not people(fact.tail) <= people(fact.head) or self.templates.write(*fact[:3]) is None:
            return "its ends do not fit the template"
        return None

    def in_words(self, fact: Fact) -> str:
        return listing([fact.head, self.spellings.get(fact.relation, fact.relation), fact.tail])


def _is_plain_english(text: str) -> bool:
    return all(is_english(word) or word in PLACEHOLDERS for word in split_words(text))


def _require_english(source: FactSource, facts: list[Fact]) -> None:
    """Ends in another language would make nonsense in the English templates."""
    sides = [[fact.head for fact in facts], [fact.tail for fact in facts]]
    shares = [sum(map(_has_english, side)) / len(side) for side in sides if side]
    if shares and max(shares) < _LEAST_ENGLISH:
        foreign = dict.fromkeys(text for text in sides[0] + sides[1] if not _has_english(text))
        raise InputError(
            f"{source.name} seems not to be in English: the dictionary knows {shares[0]:.0%} of its heads and "
            f"{shares[1]:.0%} of its tails, and lacks {listing(list(foreign)[:3])}. The built-in templates are "
            "English. If these are names or terms of your field, or your model reads their language, word each "
            "relation yourself, as in --templates 'IsA={head} is a {tail}.'"
        )


def _has_english(text: str) -> bool:
    words = split_words(text)
    return 2 * sum(map(is_english, words)) > len(words)
