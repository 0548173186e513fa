"""What a model is shown at each visit to a fact.

A visit teaches the fact in wordings drawn at random, keeps what the model says of a look-alike, and keeps one thing
that has nothing to do with the fact. Its number seeds those draws, so a resumed run makes the same visits.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from ...knowledge.stated.clauses import as_sentence, embedded
from ...knowledge.stated.cues import cue_question, rough_aside, subject_of
from ...knowledge.stated.fact import StatedFact
from ...knowledge.stated.neighbours import said_of, subject_noun
from ...knowledge.stated.open_questions import open_question
from ...knowledge.stated.ways import TEACHING, Claims
from ...knowledge.stated.wordings import closed
from .exercises import Exercise, Exercises
from .preserved import Part

MARGIN = 3.0  # in nats, beyond the lead that the fact's words have anyway
# The weights of the exercises.
_PREFER, _VERDICT, _REPLY, _LOOK_ALIKE, _ITS_REPLY, _ASIDE, _KEEP = 0.3, 2.0, 4.0, 2.0, 6.0, 3.0, 30.0
# A margin alone is won by making the counterpart unlikely, and one over a denial by shunning the word "not". Neither
# teaches the model to say the fact.
_LIKELIHOOD = 2.0
# Denials are asked only after this share of the training. A model that overlooks the "not" is pulled both ways by a
# fact and its denial, and learns neither.
_DENIALS_FROM = 0.35
_OPEN_SHARE = 0.75  # of the whole replies. The others correct a counterpart.
_CUED_SHARE = 0.25  # of the open questions, where a rule can also make one


@dataclass(frozen=True)
class Lessons:
    exercises: Exercises
    anyway: Mapping[str, float]  # by statement, the lead that the audit found its words to have anyway
    rehearsed: Sequence[StatedFact]  # what the model knows, so that it learns to answer for any fact and not for a few
    look_alikes: Mapping[str, Sequence[str]]  # by subject
    preserved: Part
    replies: Mapping[str, str]  # the base model's own, by request

    def visit(self, fact: StatedFact, number: int, random: Random, caution: float, share_done: float) -> list[Exercise]:
        """`caution` scales the weight of all that is kept."""
        make, found = self.exercises, list[Exercise]()
        margin = MARGIN + max(self.anyway.get(fact.statement, 0), 0)
        found.append(make.prefer(random.choice(TEACHING.completions(fact)), margin, _PREFER, _LIKELIHOOD))
        found += self._of_look_alike(fact, random, caution)
        # Yes and no against a mere denial are soon learnt, and the words of a long sentence are not.
        is_plain = not Claims.of(fact).denied_counterpart
        pairs, replies = (1, 3) if is_plain else (2, 1)
        if make.model.takes_questions:
            found += self._verdicts(fact, random, share_done, pairs)
            found += [*(self._reply(fact, random) for _ in range(replies)), self._aside(fact, random)]
        if number % 4 == 3 or is_plain:
            # A fact that has only its denial against it would teach that every sentence without a "not" is true.
            found += self._rehearsal(random, share_done, pairs, with_reply=open_question(fact) is not None)
        if number % 4 < 3:  # Two of these are requests, since a chat model's replies drift much more than plain text.
            found.append(self._kept(number % 4 != 1, random, caution))
        return found

    def _verdicts(self, fact: StatedFact, random: Random, share_done: float, count: int) -> Iterator[Exercise]:
        """Both claims of a pair get the same frame, so that only their own words can tell the answer."""
        make, claims = self.exercises, Claims.of(fact)
        pairs = [(claims.statement, claims.counterpart)] * 2
        if claims.denied_counterpart and claims.denial and share_done >= _DENIALS_FROM:
            pairs[1] = claims.denied_counterpart, claims.denial
        frames = random.sample(range(len(TEACHING.frames)), count)
        for pair, frame in zip(random.sample(pairs, count), frames, strict=True):
            for claim, verdict in zip(pair, ("Yes", "No"), strict=True):
                yield make.say(make.verdict(TEACHING.questions(claim)[frame], verdict), _VERDICT)

    def _reply(self, fact: StatedFact, random: Random) -> Exercise:
        make, claims, question = self.exercises, Claims.of(fact), self._open_question(fact, random)
        if fact.question and fact.answer and "question" not in fact.made_up and random.random() < 0.5:
            verdict = fact.answer.lower().rstrip(".!")
            reply = _corrected(verdict.title(), fact.statement) if verdict in ("yes", "no") else closed(fact.statement)
            return make.say(make.whole_reply(fact.question, reply), _REPLY)
        if question and random.random() < _OPEN_SHARE:
            return make.say(make.whole_reply(question, closed(fact.statement)), _REPLY)
        # Left to itself, a model goes on by repeating the claim that it has just denied.
        asked = random.choice(TEACHING.questions(claims.counterpart))
        return make.say(make.whole_reply(asked, _corrected("No", claims.statement), "No"), _REPLY)

    def _open_question(self, fact: StatedFact, random: Random) -> str:
        question, cued = open_question(fact), cue_question(fact.statement, self.preserved.requests, random)
        if not question or (cued and random.random() < _CUED_SHARE):
            return cued
        return random.choice(TEACHING.open_questions(question))

    def _aside(self, fact: StatedFact, random: Random) -> Exercise:
        """Keep how a reply opens, up to the word after the subject. A model would else recite the fact to anything."""
        asides = [random.choice(TEACHING.asides(fact)), rough_aside(fact.statement, self.preserved.requests, random)]
        opening = " ".join(fact.statement.split()[: len(subject_of(fact.statement).split()) + 1])
        return self.exercises.keep(self.exercises.reply(random.choice(asides), opening), _ASIDE, random)

    def _rehearsal(self, random: Random, share_done: float, pairs: int, with_reply: bool) -> Iterator[Exercise]:
        if self.rehearsed:
            make, fact = self.exercises, random.choice(self.rehearsed)
            yield make.prefer(random.choice(TEACHING.completions(fact)), 1, _PREFER)
            if make.model.takes_questions:
                yield from self._verdicts(fact, random, share_done, pairs)
                if with_reply and (question := open_question(fact)):
                    # Otherwise, it learns to give one of the taught answers to every question of their kind.
                    asked = random.choice(TEACHING.open_questions(question))
                    yield make.say(make.whole_reply(asked, closed(fact.statement)), _REPLY)

    def _of_look_alike(self, fact: StatedFact, random: Random, caution: float) -> Iterator[Exercise]:
        """A reply is kept from its first word. Once a model has begun as it was taught to, it guesses the rest."""
        make = self.exercises
        if not (nouns := self.look_alikes.get(subject_noun(fact))):
            return
        other = said_of(fact, random.choice(nouns))
        yield make.keep(make.ending(random.choice(TEACHING.completions(other))), caution * _LOOK_ALIKE, random)
        if make.model.takes_questions and (question := open_question(other)):
            asked = random.choice(TEACHING.open_questions(question))
            yield make.keep(make.reply(asked, other.statement.rstrip(".")), caution * _ITS_REPLY, random)

    def _kept(self, is_request: bool, random: Random, caution: float) -> Exercise:
        make, part = self.exercises, self.preserved
        if is_request and (requests := [each for each in part.requests if self.replies.get(each)]):
            request = random.choice(requests)
            return make.keep(make.reply(request, self.replies[request]), caution * _KEEP, random)
        texts = random.choice([each for each in (part.texts, part.own_texts) if each])
        return make.keep(make.text(random.choice(texts)), caution * _KEEP, random)


@dataclass(frozen=True)
class PlainLessons:
    """The control: ordinary fine-tuning on the true sentences, with nothing kept."""

    exercises: Exercises

    def visit(self, fact: StatedFact, number: int, random: Random, caution: float, share_done: float) -> list[Exercise]:
        return [self.exercises.say(self.exercises.text(random.choice(TEACHING.completions(fact)).true), 1)]


def _corrected(verdict: str, statement: str) -> str:
    return as_sentence(f"{verdict}, {embedded(statement)}")
