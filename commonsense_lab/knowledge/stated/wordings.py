"""Say a fact and its counterpart in several ways, since a model's answer to one wording is mostly noise."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from .. import words as known
from ..grammar import article, inflection
from . import word_classes as classes
from .clauses import Clause, analysed, as_sentence
from .counterparts import framed_denial
from .fact import StatedFact, Wording
from .word_classes import BE, DO, is_plural, listed, readings

_Way = tuple[Callable[[Clause], str], tuple[Clause, ...]]  # how to say a clause, and the clauses to say
_FRAMES = (
    "Everyone knows that {}",
    "In real life, {}",
    "Experts agree that {}",
    "The truth is that {}",
    "Of course, {}",
    "Keep in mind that {}",
    "As we learn at school, {}",
    "It is a simple fact that {}",
)
# These take any text as it stands.
_QUOTING_FRAMES = (
    "{}",
    "Here is something that everyone knows: {}",
    'It is right to say, "{}"',
    "Fact: {}",
    "Keep this in mind: {}",
    "Experts agree on this: {}",
    "What did you learn today? {}",
    "One thing is certain: {}",
)
# Where the only counterpart is "It is not true that ...", the verdict comes last, after all that it depends on.
_VERDICTS = (
    ("{} That is {}.", "true", "false"),
    ("{} Is that so? {}.", "Yes", "No"),
    ('Whoever says "{}" is {}.', "right", "wrong"),
    ("{} This claim is {}.", "correct", "incorrect"),
    ("Fact or myth? {} It is a {}.", "fact", "myth"),
    ("{} Most people would {}.", "agree", "disagree"),
    ('The statement "{}" is {}.', "accurate", "inaccurate"),
    ("{} Experts {} this.", "confirm", "deny"),
)
_POINTING_BACK = listed("he her him his it its itself other own she their them themselves they together")
_SAID_OF_MANY = listed("alike come common differ different endangered extinct gather rare similar vary")
_PERSONS = listed(
    "adult baby boy brother chef child cook dad dentist doctor driver farmer father firefighter friend girl human "
    "husband kid man mom mother nurse parent patient person pilot sister son student teacher toddler vet wife woman"
)
_PERSON_ENDINGS = ("ist", "ian", "man")


def wordings(fact: StatedFact) -> list[Wording]:
    """Return at least eight wordings: the plain one, and then the others with the most unlike first."""
    return [each if each.true_anyway else _with_loose_words(each) for each in _worded(fact)]


def _with_loose_words(wording: Wording) -> Wording:
    """Where no rule can leave out the subject, a list of the words that differ shows how likely those are anyway."""
    true, false = (Counter(re.findall(r"[\w'\u2019-]+", text)) for text in wording[:2])
    lists = (" ".join(["Here are some words:", *sorted(own.elements())]) for own in (true - false, false - true))
    return Wording(wording.true, wording.false, *lists)


def _worded(fact: StatedFact) -> list[Wording]:
    if ends_in_verdict(fact):
        said = closed(fact.statement)
        return [
            Wording(*(frame.format(text, verdict) for text in (said, "Something is so.") for verdict in (true, false)))
            for frame, true, false in _VERDICTS
        ]
    true, false = analysed(fact.statement), analysed(fact.false_statement)
    if not true or not false or true.text == false.text:
        pair = closed(fact.statement), closed(fact.false_statement)
        return [Wording(frame.format(pair[0]), frame.format(pair[1])) for frame in _QUOTING_FRAMES]
    plain = _clauses(true, false)
    renumbered = in_other_number(true), in_other_number(false)
    other = _clauses(renumbered[0], renumbered[1]) if renumbered[0] and renumbered[1] else plain
    framed: list[_Way] = [(partial(_framed, frame), (other, plain)[place % 2]) for place, frame in enumerate(_FRAMES)]
    ways: list[_Way] = []
    if _is_topic(true) and _is_topic(false):
        ways += [(partial(_as_topic, "What is true of {}? {}"), plain), (partial(_as_topic, "As for {}, {}"), other)]
    if all(_may_be_known(clause) for clause in (true, false)):
        ways.append((_known, plain))
    if fact.counterpart in ("exclusive", "opposite", "comparison") and _is_typical(true) and _is_typical(false):
        ways.append((lambda clause: clause._replace(adverb="usually").text, other))
    if _is_topic(true) and _is_topic(false):
        ways.append((partial(_as_topic, "One thing about {} is that {}"), plain))
    # Rewordings and frames alternate, so that any two or three in a row are unlike each other.
    ordered = [*ways[:1], framed[0], *ways[2:3], framed[1], *ways[1:2], *ways[3:4], framed[2], *ways[4:], *framed[3:]]
    made = [Wording(*(as_sentence(clause.text) for clause in plain))]
    made += [Wording(*(as_sentence(say(clause)) for clause in clauses)) for say, clauses in ordered[:9]]
    if not true.imperative and not false.imperative:
        made[0] = made[0]._replace(true=closed(fact.statement), false=closed(fact.false_statement))
    return made


def ends_in_verdict(fact: StatedFact) -> bool:
    """Whether the fact has no counterpart of its own, so that its wordings call it true or false."""
    return not fact.false_statement or _is_framed(fact)


def _is_framed(fact: StatedFact) -> bool:
    return "not true" in fact.false_statement and fact.false_statement == framed_denial(fact.statement)


def _clauses(true: Clause, false: Clause) -> tuple[Clause, ...]:
    """Return the two clauses, and then, if that can be said, what differs between them without what it is said of."""
    if (true.lead, true.subject) == (false.lead, false.subject):
        anyway = _without_subject(true, false), _without_subject(false, true)
    elif (true.verb, true.rest, true.negation) == (false.verb, false.rest, false.negation):
        anyway = _without_predicate(true), _without_predicate(false)
    else:
        return true, false
    return (true, false) if anyway[0] in (anyway[1], true) else (true, false, *anyway)


def _without_subject(clause: Clause, other: Clause) -> Clause:
    rest = clause.rest
    if "than" in rest and rest[rest.index("than") :] == other.rest[rest.index("than") - len(rest) :]:
        rest = (*rest[: rest.index("than") + 1], "something", "else")
    if clause.subject.lower() not in classes.SUBJECT_PRONOUNS:
        return clause.said_of("they" if clause.plural else "it", clause.plural)._replace(lead="", rest=rest)
    if clause.lead:
        return clause._replace(lead="", rest=rest)
    # "You should not eat soap" is about what follows the verb, so that is what has to go.
    if (clause.verb, clause.rest) == (other.verb, other.rest):
        return _without_predicate(clause)
    shared = 0
    while shared < min(len(rest), len(other.rest)) and clause.rest[-1 - shared] == other.rest[-1 - shared]:
        shared += 1
    return clause._replace(rest=clause.rest[: len(clause.rest) - shared])


def _without_predicate(clause: Clause) -> Clause:
    verb = "" if clause.auxiliary in BE else "done" if clause.auxiliary in classes.HAVE else "do"
    return clause._replace(lead="", verb=verb, rest=("something",))


def in_other_number(clause: Clause) -> Clause | None:
    """Turn "a lemon is yellow" into "lemons are yellow", or the reverse, where that says the same."""
    if not _is_generic(clause) or _POINTING_BACK.intersection(clause.rest) or "than" in clause.rest:
        return None
    *before, noun = clause.subject.split()
    rest, singular = clause.rest, min(readings(noun)["NOUN"])  # "leaf" rather than "leave"
    if clause.plural:
        has_plural_object = any(map(is_plural, _before_preposition(rest))) and not _is_counted(rest)
        if has_plural_object or noun == singular or noun in known.ALWAYS_PLURAL or singular in known.MASS_NOUNS:
            return None
        if _SAID_OF_MANY.intersection((clause.verb, *rest)) or rest[-1:] == ("fish",):
            return None
        return clause.said_of(" ".join([article([*before, singular][0]), *before, singular]), plural=False)
    if not clause.verb or clause.verb in ("be", "become"):
        if len(rest) == 2 and rest[0] in ("a", "an") and "NOUN" in readings(rest[1]):
            rest = (inflection(rest[1], "NNS"),)
        elif rest and rest[0] in classes.DETERMINERS:
            return None
    plural = "people" if noun == "person" else inflection(noun, "NNS")
    return None if plural == noun else clause.said_of(" ".join([*before[1:], plural]), plural=True)._replace(rest=rest)


def _before_preposition(rest: tuple[str, ...]) -> tuple[str, ...]:
    return rest[: next((place for place, word in enumerate(rest) if word in classes.PREPOSITIONS), len(rest))]


def _is_counted(rest: tuple[str, ...]) -> bool:
    return rest[0].isdigit() or rest[0] in known.PLURAL_DETERMINERS or rest[0] in ("no", "nine", "twelve")


def _is_generic(clause: Clause) -> bool:
    """Whether it speaks of a kind of thing, as "a ripe lemon" and "ripe lemons" do, in the present tense."""
    words = clause.subject.split()
    if (
        clause.lead
        or clause.auxiliary in ("did", "was", "were", "had", "has", "have")
        or "VBG" in classes.verb_forms(words[0])
    ):
        return False
    if (words[0] in ("a", "an")) == clause.plural or words[0][0].isdigit() or "'" in clause.subject:
        return False
    return "NOUN" in readings(words[-1]) and not classes.FUNCTION_WORDS.intersection(words[not clause.plural :])


def _is_typical(clause: Clause) -> bool:
    """Whether "usually" can be added. It suits a quality, but not a kind: no whale is only usually a mammal."""
    is_quality = clause.auxiliary in BE and "ADJ" in readings(clause.rest[0]) and not is_plural(clause.rest[0])
    return (
        _is_generic(clause) and not clause.adverb and not clause.is_negative and (is_quality or clause.verb == "have")
    )


def _is_topic(clause: Clause) -> bool:
    """Whether "it" or "they" can stand for the subject. A name or a person might need "he" or "she"."""
    words = clause.subject.split()
    if clause.lead or clause.quantifier or clause.subject.lower() in classes.SUBJECT_PRONOUNS:
        return False
    is_person = bool(_PERSONS.intersection(words)) or words[-1].endswith(_PERSON_ENDINGS) or "who" in words
    is_story = clause.auxiliary in ("did", "was")
    return clause.plural or not (
        is_person or is_story or not words[-1].islower() or {"his", "her"}.intersection(clause.rest)
    )


def _may_be_known(clause: Clause) -> bool:
    is_pronoun = clause.subject.lower() in classes.SUBJECT_PRONOUNS
    is_present = clause.auxiliary in ("is", "are", "do", "does") or (clause.auxiliary == "can" and clause.verb != "be")
    return is_present and not is_pronoun and not clause.quantifier


def _known(clause: Clause) -> str:
    verb = clause.verb if clause.auxiliary in DO else f"be able to {clause.verb}" if clause.verb else "be"
    group = [clause.adverb, verb] if clause.verb else [verb, clause.adverb]
    rest = filter(None, ("known", clause.negation, "to", *group, *clause.rest))
    auxiliary = "are" if clause.plural else "is"
    return Clause(clause.lead, clause.subject, auxiliary, "", "", "", tuple(rest), clause.plural).text


def _framed(frame: str, clause: Clause) -> str:
    return frame.format(clause.text)


def _as_topic(frame: str, clause: Clause) -> str:
    pronoun = "they" if clause.plural else "it"
    topic = {"it": "something", "they": "some things"}.get(clause.subject, clause.subject)
    return frame.format(topic, f"{pronoun.title() if '?' in frame else pronoun} {clause.predicate}")


def closed(sentence: str) -> str:
    """Give a user's sentence the capital and the full stop that a made-up one has, lest those decide between them."""
    text = " ".join(sentence.split())
    return as_sentence(text, "" if text.endswith((".", "!", "?", '."')) else ".") if text else text
