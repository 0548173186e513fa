"""Make rough questions about any sentence, where no rule can make a good one.

People ask in their own words, but they name most of what the fact names, apart from the answer. A model that replies
with the fact to many such jumbles does so to a real question too. Lewis et al. (2019) call them noisy clozes.
An aside is the opposite: a request that names the fact's subject, and that the fact does not answer.
"""

from collections.abc import Sequence
from itertools import takewhile
from random import Random

from .clauses import analysed, embedded
from .free_replies import gives_answer
from .open_questions import OpenQuestion
from .word_classes import FUNCTION_WORDS, SUBJECT_PRONOUNS, listed

_ASKING = listed("how what when where which why")
_NUMBERS = listed("two three four five six seven eight ten")  # These are listed among the determiners too.
_KEPT = 0.75  # the share of the other words that a question has
_LONGEST_OPENING = 4


def subject_of(statement: str) -> str:
    """Return the words that say what it is about. If its subject does not, the longest word has to do."""
    clause = analysed(statement)
    if clause and clause.subject.lower() not in SUBJECT_PRONOUNS:
        return clause.subject
    return max(_words(statement), key=lambda word: (word not in FUNCTION_WORDS, len(word)))


def cue_question(statement: str, questions: Sequence[str], random: Random) -> str:
    """Leave out a word that carries meaning, and open as one of the `questions` does. A short fact gets none."""
    words, subject = _words(statement), subject_of(statement).split()
    telling = [place for place, word in enumerate(words) if word not in FUNCTION_WORDS]
    said = [place for place in telling if words[place] not in subject]
    openings = [each.split() for each in questions if each.split()[0].lower() in _ASKING]
    if len(said) < 2 or len(telling) < 3 or not openings:
        return ""
    cue = random.choice(said)  # Without this one, the question could be an aside.
    gap, other = random.sample([place for place in telling if place != cue], 2)
    kept = [place for place in range(len(words)) if place in (cue, other) or (place != gap and random.random() < _KEPT)]
    # A question often opens with what follows the answer, as "Which shelf of the fridge does chicken belong on?" does.
    first = random.choice([0, gap, random.choice(kept)])
    turned = sorted(kept, key=lambda place: (place < first, place))
    opening = random.choice(openings)[:-1][: random.randint(1, _LONGEST_OPENING)]
    return " ".join([*opening, *(words[place] for place in turned)]) + "?"


def echo_question(statement: str) -> OpenQuestion | None:
    """Ask for the last phrase, as in "Remind me: a tablespoon holds what?".

    A statement gets none if it would not count as a right reply itself, which a denial never does.
    """
    words, clause = _words(statement), analysed(statement)
    last = clause.rest if clause else words[2:][-2:]  # Without an analysis, a longer phrase might hold the verb.
    length = len(list(takewhile(_may_be_in_answer, reversed(last))))
    asked = " ".join([*words[: len(words) - length], "what"])
    question = OpenQuestion(f"Remind me: {asked}?", asked, " ".join(words[len(words) - length :]))
    return question if gives_answer(statement, question) else None


def rough_aside(statement: str, requests: Sequence[str], random: Random) -> str:
    """Put the fact's subject into a request, in place of one word. Its grammar is as rough as a cue question's."""
    request = random.choice(requests)
    words, mark = request.rstrip(".?!").split(), request[len(request.rstrip(".?!")) :]
    place = random.choice([len(words) - 1, random.randrange(len(words))])
    return " ".join([*words[: max(place, 1)], subject_of(statement), *words[place + 1 :]]) + mark


def _may_be_in_answer(word: str) -> bool:
    return word not in FUNCTION_WORDS or word in _NUMBERS


def _words(text: str) -> list[str]:
    return [word.strip(",;:") for word in embedded(text).split()] or [text]
