"""Word and lay out how the models of a mending did on the attributes of the norms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pandas import DataFrame

from data_utils.columns import listing

from ...evaluation.attribute_changes import ALL, UNSEEN, WEAK, AttributePrecisions
from ...knowledge.attributes import Attribute, Selection
from ...knowledge.sentences import contextualize
from ...statistics import FEWEST_SCORES, points
from .. import figures
from ..findings import Answer, Findings, Part, Section, Trouble, unless_empty
from ..terminal import text_table
from .differences import EXAMPLES_SHOWN, change_answer, verdicts
from .inputs import AFTER, BEFORE, Mended

ATTRIBUTES_TABLE = "attributes"
_NOTE = (
    "Mean average precision over attributes, in percent. Taught pairs sets the objects that were taught to have an "
    "attribute against all that lack it. Unseen objects are those that stand in no taught statement, and only they "
    "show what carries over. Each row has its own chance, so compare within a row. The weak attributes were picked "
    "for a low score, and would tend to rise after any change: the controls tell how much."
)


@dataclass(frozen=True)
class AttributeChanges:
    norms: Selection
    answers: Mapping[str, np.ndarray]  # by model, (attributes, objects). It lacks `before` if that cannot be asked.
    gaps: Sequence[Attribute]
    mended: Mended
    seed: int

    @cached_property
    def measured(self) -> AttributePrecisions:
        shown = (exposure.taught_pairs, exposure.unseen_objects) if (exposure := self.mended.exposure) else ()
        return AttributePrecisions(self.norms, self.answers, [gap.name for gap in self.gaps], *shown)

    def findings(self) -> Findings:
        means, gains = self.measured.means(), self.measured.gains(AFTER, self.seed)
        each = self.measured.by_attribute(BEFORE, AFTER)
        summary = [
            self._answer(gains),
            text_table(means, "Mean average precision on the norms, in percent:"),
            *(self._verdicts(gains) if len(gains) else ()),
            *map(Trouble, self._caveats()),
        ]
        interval = "In points, with the 95% interval of a paired bootstrap over attributes. It does not cover the seed."
        measures = means["attributes"] + " attributes, " + means["objects"].replace(ALL, "all objects")
        chart = figures.before_and_after(means.assign(measure=measures), [*self.answers, "chance"])
        weak = each.set_index("attribute").loc[self.measured.weak].drop(columns="weak")
        if self.mended.exposure:
            weak.insert(1, "facts_taught", weak.index.map(self.mended.exposure.facts_for))
        sections = unless_empty(
            Section("attribute_chart", "Mean average precision on the norms", "In percent.", chart),
            Section("attribute_means", "Attributes", _NOTE, means),
            Section("attribute_differences", "What mending gained on the attributes", interval, gains),
            Section("weak_attributes", "The weak attributes", "Average precision. The weakest is first.", weak),
        )
        results = {"weak_attributes": list(weak.index), "attribute_differences": gains.to_dict("records")}
        results["attributes_without_facts"] = self._without_facts
        findings = Findings(summary, results, sections, {ATTRIBUTES_TABLE: each})
        return findings + self._since_before(each) if BEFORE in self.answers else findings

    def _answer(self, gains: DataFrame) -> Answer:
        """Go by the unseen objects if there are any, because taught pairs may be learnt by rote."""
        objects = UNSEEN if (ALL, UNSEEN) in self.measured.parts else ALL
        figure = f"{points(self.measured.parts[ALL, objects][AFTER].mean())} out of 100"
        score = f"scores {figure} at telling which {'untaught ' * (objects == UNSEEN)}objects have an attribute"
        rows = gains[(gains["attributes"] == ALL) & (gains["objects"] == objects)] if len(gains) else gains
        return change_answer(score, figure, rows)

    def _since_before(self, each: DataFrame) -> Findings:
        """List the attributes that got worse, and the statements that are judged differently now."""
        worse = each[each["change"] < 0].sort_values("change", kind="stable")
        line = f"{len(worse)} of {len(each)} attributes got worse, most of all {listing(worse['phrase'][:3])}."
        shown = worse.drop(columns="attribute")
        sections = unless_empty(
            Section("worse", "Attributes that got worse", "Average precision.", shown, Part.WRONG),
            *self._changed_verdicts(),
        )
        return Findings([Trouble(line)] if len(worse) else [], sections=sections)

    @property
    def _without_facts(self) -> list[str]:
        exposure = self.mended.exposure
        return [gap.phrase for gap in self.gaps if exposure and not exposure.facts_for[gap.name]]

    def _verdicts(self, gains: DataFrame) -> Iterator[str]:
        """Say whether mending helped. The unseen objects come first, because taught pairs may be learnt by rote."""
        places = {
            (ALL, UNSEEN): "objects that stand in no taught statement",
            (WEAK, ALL): "the weak attributes" + (", taught pairs included" if self.mended.exposure else ""),
        }
        for (attributes, objects), where in places.items():
            if (count := len(self.measured.parts.get((attributes, objects), ()))) >= FEWEST_SCORES:
                rows = gains[(gains["attributes"] == attributes) & (gains["objects"] == objects)]
                yield from verdicts(rows, where, self.mended.described)
            elif count:
                yield f"On {where}, there are too few attributes to tell a difference from noise."

    def _caveats(self) -> Iterator[str]:
        if self._without_facts:
            yield f"No fact was taught about these weak attributes: {listing(self._without_facts)}."
        if self.mended.exposure and (ALL, UNSEEN) not in self.measured.parts:
            yield (
                "Too few objects stand in no taught statement to measure on, so these scores may only show what was "
                "learnt by rote. Raise --held_out_objects, or measure on other norms."
            )

    def _changed_verdicts(self) -> Iterator[Section]:
        rows = [
            [contextualize(noun, phrase).text, _word(is_listed), _word(not is_true_now), _word(is_true_now)]
            for noun, phrase, is_listed, is_true_now in self.measured.changed_verdicts(BEFORE, AFTER)
        ]
        table = DataFrame(rows, columns=["statement", "norms", BEFORE, AFTER])
        for name, is_right in (("right", True), ("wrong", False)):
            found = table[(table[AFTER] == table["norms"]) == is_right]
            note = f"The clearest of {len(found):,}, by the norms. What they do not list may be true all the same."
            shown = found.groupby("norms").head(EXAMPLES_SHOWN // 2)
            part = Part.RESULTS if is_right else Part.WRONG
            yield Section(f"statements_now_{name}", f"Statements that are now judged {name}", note, shown, part)


def _word(is_true: bool) -> str:
    return "true" if is_true else "false"
