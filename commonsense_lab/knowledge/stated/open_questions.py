"""Ask the open question to which a fact is the natural reply. Where the rules are not sure, there is none."""

import re
import zlib
from typing import NamedTuple

import inflect
import snowballstemmer

from ..lexicon import lemma
from . import opposites
from . import word_classes as classes
from .clauses import Clause, analysed, as_sentence
from .fact import StatedFact
from .word_classes import BE, FUNCTION_WORDS, is_plural, listed, readings, verb_forms

_spelled = inflect.engine().number_to_words
_stem = snowballstemmer.stemmer("english").stemWord
DIGITS = {str(_spelled(str(number))): str(number) for number in range(100)} | {"hundred": "100", "thousand": "1000"}
_SAME = DIGITS | {"color": "colour", "gray": "grey", "°": "degrees", "c": "celsius", "f": "fahrenheit"}
_EMPTY = FUNCTION_WORDS | listed("kind piece pieces sort thing things type")

_NOUN = r"(?:(?:an?|the|its|their|your) )?[\w'-]+(?: [\w'-]+){0,2}"
NUMBER = rf"(?:\d[\d,.]*|{'|'.join(DIGITS)})"
_TIMES = "morning|afternoon|evening|night|day|daytime|noon|dawn|dusk|spring|summer|autumn|winter"
_DAYS = "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# These follow "in" or "on" without being places, as in "Wolves live in packs".
_NO_PLACES = f"{_TIMES}|{_DAYS}|{_MONTHS}|danger|group|herd|hour|pack|pair|season|size|time|use"
_PLACE = rf"(?:in|on|at|under|inside|near) (?!.*\b(?:{_NO_PLACES})s?$){_NOUN}"
_TAKES_OBJECT = (
    "absorb|attract|carry|cause|chase|clean|collect|conduct|contain|cut|damage|drink|eat|have|heat|hunt|kill|measure|"
    "need|orbit|prevent|produce|protect|pump|reflect|remove|repel|require|use|wear"
)
_LINKING_VERBS = listed("be become feel get go grow keep last live look make seem smell sound stay taste turn")
# A pattern is matched against the verb, which may be "be", and all that follows it. The first one that fits is taken.
# The question keeps every word in place but the answer and a `counted` noun, which moves to the front.
_RULES = [
    (asking, re.compile(pattern))
    for asking, pattern in (
        ("what colour", rf"(?:be|turn) (?P<answer>{'|'.join(opposites.COLOURS)})(?: when .+)?"),
        ("how many", rf"(?:have|contain|need|be an? [\w ]+ with) (?P<answer>{NUMBER}) (?P<counted>{_NOUN})"),
        ("at what temperature", rf"(?:boil|freeze|melt) (?P<answer>at -?{NUMBER}(?: degrees| ?°) ?\w*)"),
        ("how long", rf"(?:last|live|take) (?P<answer>(?:for )?{NUMBER} (?:minute|hour|day|week|month|year)s)"),
        ("when", rf"(?:be )?(?!be )\w+ (?P<answer>(?:in|at|during) (?:the )?(?:{_TIMES})|on (?:{_DAYS})s?)"),
        ("where", rf"(?:be(?: found| kept| stored| grown| worn)?|live|grow|rise|set|sleep|nest) (?P<answer>{_PLACE})"),
        ("where", rf"(?:store|keep|put|lay|build) (?:the |your |their )?\w+ (?P<answer>{_PLACE})"),
        ("what", rf"be (?:made (?:of|from)|used (?:for|in)|called|(?:covered|filled) with) (?P<answer>{_NOUN})"),
        ("what", r"be (?:toxic|poisonous|harmful|dangerous|safe|good|bad) (?:to|for) (?P<answer>\w+s)"),
        ("what", rf"(?:(?:come|fall) from|(?:feed|float|run) on|dissolve in|turn into|soak up) (?P<answer>{_NOUN})"),
        ("what", rf"(?:{_TAKES_OBJECT}) (?P<answer>{_NOUN}?)(?: from {_NOUN})?"),
        ("what", r"make (?P<answer>(?:an? )?\w+)"),  # In "makes water cold", there is more than an object.
        ("how", r"(?:taste|smell|feel) (?P<answer>[a-z]+)"),
    )
]


class OpenQuestion(NamedTuple):
    direct: str  # "What colour is a lemon?"
    indirect: str  # "what colour a lemon is", for frames such as "Tell me {}."
    answer: str  # "yellow"
    rivals: tuple[str, ...] = ()  # words or phrases that mark a wrong reply, such as the counterpart's "blue"


def open_question(fact: StatedFact) -> OpenQuestion | None:
    """Return the question that a person would ask, or None if the statement is negative or the rules are not sure."""
    clause = analysed(fact.statement)
    if not clause or clause.is_negative or clause.lead or clause.quantifier not in ("", "most"):
        return None
    is_unnamed = clause.subject.lower() in classes.SUBJECT_PRONOUNS - {"you"}
    if is_unnamed or clause.auxiliary in (*classes.HAVE, "may", "might"):
        return None
    if "than" in clause.rest:
        return _choice(clause)
    if not (parts := _parts(clause)):
        return None
    asking, kept, answer = parts
    inverted = " ".join(filter(None, (asking, clause.auxiliary, clause.subject, clause.adverb, *kept)))
    verb, rest = ("", kept) if clause.auxiliary in BE else (kept[0], kept[1:])
    if clause.auxiliary in BE and not rest:  # An adverb cannot follow "is" at the end of a clause.
        indirect = " ".join(filter(None, (asking, clause.subject, clause.adverb, clause.auxiliary)))
    else:
        indirect = f"{asking} {clause._replace(verb=verb, rest=tuple(rest)).text}"
    if not terms_of(answer) or set(terms_of(answer)) & set(terms_of(inverted)):
        return None
    return OpenQuestion(as_sentence(inverted, "?"), indirect, answer, _rivals(fact))


def _parts(clause: Clause) -> tuple[str, list[str], str] | None:
    """Return the question word, the words that follow the subject in the question, and the answer."""
    is_be, rest = clause.auxiliary in BE, " ".join(clause.rest)
    text = f"{clause.verb or 'be'} {rest}".strip()
    for asking, rule in _RULES:
        if not (found := rule.fullmatch(text)):
            continue
        answer, before = found["answer"], text[: found.start("answer")].split()[is_be:]
        if counted := found.groupdict().get("counted"):
            return (
                (f"{asking} {counted}", before, answer) if _is_thing(counted) and is_plural(clause.rest[-1]) else None
            )
        noun = {"what": answer, "where": answer.partition(" ")[2]}.get(asking)
        if (noun is None or _is_thing(noun)) and (asking != "how" or "ADJ" in readings(answer)):
            return asking, before + text[found.end("answer") :].split(), answer
    if clause.auxiliary == "can" and clause.verb not in _LINKING_VERBS and (not rest or _is_thing(rest)):
        is_ability = not rest or clause.verb in ("build", "climb", "lay")
        return ("what", ["do"], text) if is_ability else ("what", [clause.verb], rest)
    if not is_be:
        return None
    if "ADJ" in readings(rest) or re.fullmatch(r"[a-z]+-[a-z]+ed", rest):
        return "what", ["like"], rest
    is_kind = clause.rest[0] in ("a", "an") or (clause.plural and is_plural(clause.rest[-1]))
    is_noun = _is_thing(re.sub("pieces? of ", "", rest)) and "VBG" not in verb_forms(clause.rest[0])
    return ("what kind of thing", [], rest) if is_kind and is_noun else None


def _is_thing(text: str) -> bool:
    """Whether the words are one short noun phrase, or an activity such as "making soup"."""
    words = re.sub("^(?:an?|the|its|their|your) ", "", text).split()
    if not 0 < len(words) <= 3 or not FUNCTION_WORDS.isdisjoint(words) or re.search(rf"\b{NUMBER}\b|,", text):
        return False
    if words[0].endswith("ing") and "VBG" in verb_forms(words[0]):
        return True
    # In "keeps roads icy" and "runs fast", the last word only looks like a noun.
    is_result = len(words) > 1 and (any(map(is_plural, words[:-1])) or bool(classes.verb_likelihood(words[-1])))
    is_manner = "ADV" in readings(words[-1]) and words[-1] != "light" and text == " ".join(words)
    return classes.may_be_noun(words[-1]) and not is_result and not is_manner


def _choice(clause: Clause) -> OpenQuestion | None:
    word, _, other = " ".join(clause.rest).partition(" than ")
    is_comparative = re.fullmatch(r"(?:more|less) [a-z]+", word) or (word.endswith("er") and "ADJ" in readings(word))
    if clause.auxiliary not in ("is", "are") or not is_comparative or not _is_thing(other):
        return None
    if other.split()[0] in ("its", "their") or set(terms_of(other)) == set(terms_of(clause.subject)):
        return None
    # The order depends only on the pair and the quality, so it cannot tell which of the two is the answer.
    pair = sorted((clause.subject, other))
    first, second = pair[::-1] if zlib.crc32(" ".join([word, *pair]).encode()) % 2 else pair
    indirect = f"which {'are' if clause.plural and is_plural(other.split()[-1]) else 'is'} {word}, {first} or {second}"
    return OpenQuestion(as_sentence(indirect, "?"), indirect, clause.subject, (other,))


def _rivals(fact: StatedFact) -> tuple[str, ...]:
    false = analysed(fact.false_statement)
    if fact.counterpart == "denial" or not false or false.is_negative:
        return ()
    known = set(terms_of(fact.statement))
    words = [word for word in false.rest if set(terms_of(word)) - known]
    if set(terms_of(false.verb)) - known and (not words or false.auxiliary == "can"):
        words.insert(0, false.verb)
    return (" ".join(words),) if words else ()


def terms_of(text: str) -> list[str]:
    """Return the stems of the content words, with each number in digits."""
    text = re.sub(r"(?<=\d),(?=\d{3})|'s\b|\b(?:one|a) (?=hundred|thousand)", "", text.lower())
    words = re.findall(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|°|\w+ty-\w+|[^\W\d]+", text.replace("underwater", "under water"))
    return [_stem(lemma(_SAME.get(word, word))) for word in words if word in _SAME or word not in _EMPTY]
