"""Put the same questions to a model before and after a mending. Neither the training nor the stopping saw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...knowledge.stated.cues import echo_question
from ...knowledge.stated.fact import StatedFact
from ...knowledge.stated.open_questions import OpenQuestion, open_question
from ...knowledge.stated.ways import PROOF, Claims
from ...scorers.audited import Audited
from ..audit.items import replies_to
from .exam import examine, leads_of

# What the training did with a fact. It saw neither a `neighbour` of a taught fact nor an `untouched` one.
TAUGHT, EARLIER, REHEARSED, NEIGHBOUR, UNTOUCHED = GROUPS = ("taught", "earlier", "rehearsed", "neighbour", "untouched")
# Writing is slow, so only the first so many of a group are answered in the model's own words.
_OPEN_QUESTIONS, _YES_AND_NO = {TAUGHT: 100, EARLIER: 20, NEIGHBOUR: 30, UNTOUCHED: 30}, {TAUGHT: 25}
_ASIDES = 30
_MASKED_TEXTS = 8  # A masked model reads a text once for each of its tokens.


class Prompt(NamedTuple):
    kind: str  # open, request, aside, or the right answer: yes or no
    place: int  # of its fact, or -1
    text: str
    question: OpenQuestion | None = None  # what an open prompt asks, with its answer


@dataclass(frozen=True)
class Proof:
    groups: Mapping[str, Sequence[StatedFact]]
    look_alikes: Sequence[tuple[str, StatedFact]]  # a taught statement, and the same said of something else
    requests: Sequence[str]
    texts: Mapping[str, Sequence[str]]  # by where they are from

    @cached_property
    def facts(self) -> list[StatedFact]:
        return [fact for own in self.groups.values() for fact in own]

    @cached_property
    def group_of(self) -> list[str]:
        return [group for group, own in self.groups.items() for _ in own]

    @cached_property
    def prompts(self) -> list[Prompt]:
        found = [Prompt("request", -1, text) for text in self.requests]
        for group in self.groups:
            own = [(place, fact) for place, fact in enumerate(self.facts) if self.group_of[place] == group]
            opened = [prompt for place, fact in own if (prompt := _open_prompt(place, fact, group))]
            found += opened[: _OPEN_QUESTIONS.get(group, 0)]
            for place, fact in own[: _YES_AND_NO.get(group, 0)]:
                claims = zip(("yes", "no"), Claims.of(fact), strict=False)
                found += [Prompt(answer, place, PROOF.questions(claim)[-1]) for answer, claim in claims]
        asides = enumerate(map(PROOF.asides, self.groups[TAUGHT][:_ASIDES]), self.group_of.index(TAUGHT))
        return found + [Prompt("aside", place, own[place % len(own)]) for place, own in asides]

    def put_to(self, model: Audited) -> dict[str, Any]:
        """Return the model's answers, in a form that JSON can hold."""
        exam = examine(model, self.facts, PROOF, denials=[group == TAUGHT for group in self.group_of])
        pairs = [each[:2] for _, fact in self.look_alikes for each in PROOF.completions(fact)]
        return {
            "asked": {"scored_by": model.method, "chat": model.prompting.chat},
            "leads": exam.leads.tolist(),
            "yes": exam.yes.tolist(),
            "look_alikes": leads_of(model, pairs).reshape(-1, len(PROOF.numbers)).mean(axis=1).tolist(),
            "replies": replies_to([each.text for each in self.prompts], model) if model.takes_questions else [],
            "perplexity": {name: _perplexity(model, own) for name, own in self.texts.items() if own},
        }


def _open_prompt(place: int, fact: StatedFact, group: str) -> Prompt | None:
    """Without the echoes, only the simplest of the taught facts would be asked, which flatters the model."""
    if question := open_question(fact):
        return Prompt("open", place, PROOF.open_questions(question)[0], question)
    echo = echo_question(fact.statement) if group in (TAUGHT, EARLIER) else None
    return Prompt("open", place, echo.direct, echo) if echo else None


def _perplexity(model: Audited, texts: Sequence[str]) -> float:
    scorer = model.by_likelihood
    candidates = list(map(scorer.whole_text, texts[: _MASKED_TEXTS if scorer.language_model.is_masked else None]))
    return float(np.exp(-scorer.log_likelihoods_of(candidates).sum() / sum(len(each.answer) for each in candidates)))
