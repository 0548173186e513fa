"""Turn a user's rows into facts: a false row into its denial, and an edited belief into what it now says."""

import re
from dataclasses import replace

from data_utils.norms import NO_CATEGORY
from data_utils.stated_rows import StatedRow
from modeling.graph_index import split_words

from ...runs.spreadsheets import unguarded
from ..lexicon import lemma
from .clauses import denial
from .fact import StatedFact

NEGATION = re.compile(r"\b(?:not|cannot|no|none|never)\b|n['\u2019]t\b", re.IGNORECASE)

_FRAME = "It is not true that "  # opens the counterpart of a sentence that no rule could deny
_SENTENCES = ("false_statement", "denial", "question", "answer")
_CONTRACTIONS = {r"can['\u2019]t": "cannot", r"won['\u2019]t": "will not", r"n['\u2019]t": " not"}
# These come and go when a sentence is denied or asked.
_GRAMMAR = re.compile(r"an?|the|any|some|not?|none|never|do|does|did|am|is|are|was|were|has|have|had")


def spelt_out(sentence: str) -> str:
    for contraction, words in _CONTRACTIONS.items() if "'" in sentence or "\u2019" in sentence else ():
        sentence = re.sub(contraction, words, sentence, flags=re.IGNORECASE)
    return sentence


def fault_of(row: StatedRow) -> str:
    """Return why the row states no fact, or nothing if it does."""
    statement = row.cells["statement"]
    if statement.endswith(("?", ":")):
        return "it is a question" if statement.endswith("?") else "it is a heading"
    return "" if " " in statement else "it is not a sentence"


def as_fact(row: StatedRow, source: str) -> StatedFact:
    """A false row that cannot be denied gives a fact with no statement."""
    cells = {name: unguarded(text) for name, text in row.cells.items()} if row.is_from_audit else row.cells
    fact = StatedFact(
        cells["statement"],
        cells.get("category", NO_CATEGORY),
        cells.get("source", source),
        **{name: cells.get(name, "") for name in _SENTENCES},
        counterpart=cells.get("counterpart", "given") if "false_statement" in cells else "",
        made_up=tuple(name for name in cells.get("made_up", "").split() if name in cells),
    )
    fact = _as_edited(fact) if fact.made_up else fact
    if row.holds:
        return fact
    # A question with its answer holds whichever way round the row is written, unless we made it from the false row.
    asked = (fact.question, fact.answer) if fact.answer and "answer" not in fact.made_up else ("", "")
    true, false = fact.denial or denial(fact.statement) or "", fact.statement
    made_up = ("statement",) if not fact.denial or "denial" in fact.made_up else ()
    return StatedFact(true, fact.category, fact.source, false, false, *asked, "denial", made_up)


def _as_edited(fact: StatedFact) -> StatedFact:
    """Keep a user's corrections of the sentences that we made, and drop those that an edit has left behind."""
    by_rule = denial(fact.statement)
    if old := _before_editing(fact, by_rule):
        return _without_stale(fact, old)
    if fact.counterpart != "denial" or fact.false_statement == fact.denial:
        return fact
    if fact.false_statement == by_rule and fact.denial:  # The denial was corrected, but not its copy.
        return replace(fact, false_statement=fact.denial)
    if fact.false_statement == by_rule or fact.false_statement.startswith(_FRAME):
        return fact
    return replace(fact, counterpart="given", made_up=tuple(name for name in fact.made_up if name != "false_statement"))


def _before_editing(fact: StatedFact, by_rule: str | None) -> str | None:
    """Return a sentence with the words that the statement had when the audit wrote it, if it has been edited since.

    A sentence that we made by rule has the words of its statement. They still agree if a user only mended its grammar.
    """
    witnesses = []
    if "denial" in fact.made_up:
        if fact.denial == by_rule:
            return None
        # If no rule fits either sentence, a model wrote the denial in words of its own, and it proves nothing.
        witnesses += [fact.denial] if by_rule or denial(fact.denial) else []
        if NEGATION.findall(spelt_out(fact.statement)) == NEGATION.findall(spelt_out(fact.denial)) and (
            _words(fact.statement) == _words(fact.denial)
        ):
            return fact.denial  # The statement was turned into its own denial.
    if "false_statement" in fact.made_up and fact.false_statement.startswith(_FRAME):
        witnesses.append(quoted := fact.false_statement.removeprefix(_FRAME))
        # The frame quotes its statement, so a new "not" or another order of the words shows an edit too.
        if not fact.denial and split_words(quoted.lower()) != split_words(fact.statement.lower()):
            return quoted
    if witnesses and "question" in fact.made_up and fact.answer in ("yes", "no"):
        witnesses.append(fact.question)
    return witnesses[0] if witnesses and _words(fact.statement) not in map(_words, witnesses) else None


def _without_stale(fact: StatedFact, old: str) -> StatedFact:
    """A sentence that has one of the statement's new words was corrected along with it, and stays."""
    new = _words(fact.statement)
    corrected = {name for name in _SENTENCES if (new - _words(old)) & _words(getattr(fact, name))}
    if _words(fact.false_statement) <= new:  # The user has made the counterpart the fact, or a part of it.
        corrected.discard("false_statement")
    if fact.denial and denial(fact.false_statement) == fact.denial:  # The user has made the old fact the counterpart.
        corrected.add("false_statement")
    if corrected & {"question", "answer"}:
        corrected |= {"question", "answer"}
    stale = {name: "" for name in _SENTENCES if name in fact.made_up and name not in corrected}
    fact = replace(fact, **stale, made_up=())
    return replace(fact, counterpart="given" if fact.false_statement else "")


def _words(sentence: str) -> set[str]:
    words = split_words(spelt_out(sentence).replace("cannot", "can not"))
    return {lemma(word) for word in words if not _GRAMMAR.fullmatch(word)}
