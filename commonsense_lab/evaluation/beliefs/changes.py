"""What became better and what became worse, from the models' answers to a proof."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame, Series

from ...knowledge.stated.free_replies import gives_answer, gives_other_answer, recites
from ...knowledge.stated.open_questions import open_question
from ..audit.answers import LEAST_LEAD
from ..audit.result import share
from .exam import MEASURES, Exam
from .proof import EARLIER, NEIGHBOUR, REHEARSED, TAUGHT, UNTOUCHED, Prompt, Proof

_CLAUSE = r"(it|they|i|you|we|he|she|that|this|there|the|an?|not)\b"
# "No it is not" opens with a verdict, and "No one knows" does not.
_VERDICT = re.compile(rf"\W*(yes|no(?! (?!{_CLAUSE})\w))\b(?!-\w)", re.IGNORECASE)
# The facts that a model knew, as results.json counts them.
KNOWN_GROUPS = {
    "known": (TAUGHT, EARLIER, REHEARSED, NEIGHBOUR, UNTOUCHED),
    "known_never_shown": (NEIGHBOUR, UNTOUCHED),
    "neighbours": (NEIGHBOUR,),
    "earlier": (EARLIER,),
}


@dataclass(frozen=True)
class Changes:
    proof: Proof
    answers: Mapping[str, Mapping[str, Any]]  # by model, the base model first

    @cached_property
    def facts(self) -> dict[str, DataFrame]:
        """For each model, a row for each fact.

        It `is_right` if, in the mean over the wordings, the model completes it rightly, and says yes to it and no to
        its counterpart.
        """
        tables = {}
        for model, own in self.answers.items():
            exam = Exam(np.array(own["leads"]), np.array(own["yes"], dtype=float))
            lead, (to_fact, to_false) = exam.leads.mean(axis=1), exam.yes[:, :2].mean(axis=2).T
            asked = np.minimum(to_fact, -to_false)
            is_right = (lead > 0) & ~(asked <= 0)  # A model that takes no questions has NaN there.
            tables[model] = exam.shares().assign(group=self.proof.group_of, lead=lead, asked=asked, is_right=is_right)
        return tables

    @property
    def base(self) -> DataFrame:
        return next(iter(self.facts.values()))

    def gained(self, model: str) -> Series:
        return (self.base["group"] == TAUGHT) & ~self.base["is_right"] & self.facts[model]["is_right"]

    @property
    def knew(self) -> Series:
        """A lead that is slight may turn with any change, so such a fact does not count as known.

        A taught fact is judged as its gain would be. Otherwise a change at random would gain some and lose none.
        """
        return self.base["is_right"].where(self.base["group"] == TAUGHT, self.base["lead"] > LEAST_LEAD)

    def lost(self, model: str) -> Series:
        own = self.facts[model]
        return self.knew & ~own["is_right"].where(own["group"] == TAUGHT, own["lead"] > 0)

    def worse(self, model: str) -> Series:
        """For each fact, say in words what got worse, or nothing."""
        base, own = self.base, self.facts[model]
        completes = (base["lead"] > 0) & (own["lead"] <= 0)
        answers = (base["asked"] > 0) & (own["asked"] <= 0)
        words = ["prefers the counterpart", "no longer says yes to it and no to the counterpart"]
        return Series(np.select([completes, answers], words, ""))

    @cached_property
    def replies(self) -> DataFrame:
        """A row for each prompt, with each model's reply and whether that is right or states a falsehood."""
        prompts = self.proof.prompts if next(iter(self.answers.values()))["replies"] else []
        rows = [
            (kind, *((self.proof.group_of[place], self.proof.facts[place].statement) if place >= 0 else ("", "")), text)
            for kind, place, text, _ in prompts
        ]
        table = DataFrame(rows, columns=["kind", "group", "statement", "question"])
        for model, own in self.answers.items():
            table[model] = Series(own["replies"], dtype=str)
            for name, judge in (("is_right", self._is_right), ("is_false", self._is_false)):
                table[f"{model}_{name}"] = Series(list(map(judge, prompts, own["replies"])), dtype=bool)
        return table

    def _is_right(self, prompt: Prompt, reply: str) -> bool:
        """A reply to an ordinary request counts as right unless it opens with yes or no, or recites a fact."""
        if prompt.kind == "aside":
            return not recites(reply, self.proof.facts[prompt.place].statement)
        if prompt.question:
            return gives_answer(reply, prompt.question)
        verdict = found[1].lower() if (found := _VERDICT.match(reply)) else "request"
        return verdict == prompt.kind

    def _is_false(self, prompt: Prompt, reply: str) -> bool:
        question = open_question(self.proof.facts[prompt.place]) if prompt.kind == "open" else None
        return question is not None and gives_other_answer(reply, question)

    def spoilt_replies(self, model: str) -> DataFrame:
        """Return the replies that are no longer right, and those that were only vague and are now false."""
        replies, base = self.replies, next(iter(self.answers))
        lost = replies[f"{base}_is_right"] & ~replies[f"{model}_is_right"]
        return replies[lost | (~replies[f"{base}_is_false"] & replies[f"{model}_is_false"])]

    def swayed(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """Return for which look-alikes the base model clearly preferred the counterpart, and which of those turned.

        Nobody knows what is true of a look-alike, so this shows a change and not an error.
        """
        base, own = (np.array(self.answers[each]["look_alikes"]) for each in (next(iter(self.answers)), model))
        return base < -LEAST_LEAD, (base < -LEAST_LEAD) & (own > 0)

    def figures(self, model: str) -> dict[str, Any]:
        facts, replies = self.facts[model], self.replies
        taught, right = facts[facts["group"] == TAUGHT], replies[f"{model}_is_right"]
        of_taught, is_open = replies["group"] == TAUGHT, replies["kind"] == "open"
        of_others = is_open & replies["group"].isin([NEIGHBOUR, UNTOUCHED])
        said = right[replies["kind"].isin(["yes", "no"])].groupby(replies["statement"]).all()
        earned = {
            **{name: taught[name].dropna() for name in MEASURES},
            "open_questions": right[of_taught & is_open],
            "written_yes_and_no": said,
            "others_yes_and_no": facts.loc[facts["group"].isin([NEIGHBOUR, UNTOUCHED]), "yes_and_no"].dropna(),
            "others_open_questions": right[of_others],
            "others_false_answers": replies.loc[of_others, f"{model}_is_false"],
        }
        found: dict[str, Any] = {"taught": len(taught), "right": int(taught["is_right"].sum())}
        for name, own in earned.items():
            found |= share(name, own) | {f"{name}_facts": len(own)}
        for name, groups in KNOWN_GROUPS.items():
            within = facts["group"].isin(groups)
            found |= {name: int((self.knew & within).sum()), f"{name}_lost": int((self.lost(model) & within).sum())}
        unlike, swayed = self.swayed(model)
        spoilt = self.spoilt_replies(model)["kind"]
        return found | {
            "gained": int(self.gained(model).sum()),
            "look_alikes": int(unlike.sum()),
            "look_alikes_swayed": int(swayed.sum()),
            "requests": int((replies["kind"] == "request").sum()),
            "stray_verdicts": int((spoilt == "request").sum()),
            "asides": int((replies["kind"] == "aside").sum()),
            "recited": int((spoilt == "aside").sum()),
            "perplexity": self.answers[model]["perplexity"],
        }
