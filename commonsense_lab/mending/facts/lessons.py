"""From chosen facts to what the model is trained on: groups of one true statement and up to two false ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from datasets import Dataset

from data_utils.spool import to_dataset

from ...knowledge.events import drawn_names
from ...knowledge.templates import Templates
from ...knowledge.truth import Fact
from ...tasks.suite_items import FEATURES


@dataclass(frozen=True)
class Lesson:
    fact: Fact
    false: Sequence[Fact]
    statements: Sequence[str]
    label: int  # the place of the true statement. A statement that stands alone has 1 if it is true, and 0 if not.


def write_lessons(
    false_statements: Mapping[Fact, Sequence[Fact]], templates: Templates, random: np.random.Generator
) -> list[Lesson]:
    """Write each fact and its false statements in a random order. A fact that has none gives no lesson."""
    lessons = []
    for fact, false in false_statements.items():
        random.random()  # Without this unused draw, a seed would give other lessons than its stored stages hold.
        names = drawn_names(random)
        texts = list(dict.fromkeys(each.text for one in (fact, *false) if (each := templates.write(one, names))))
        if len(texts) > 1:
            order = random.permutation(len(texts))
            lessons.append(Lesson(fact, false, [texts[place] for place in order], int(order.argmin())))
    return lessons


def write_denials(facts: Sequence[Fact], templates: Templates, random: np.random.Generator) -> list[Lesson]:
    """Write each denied fact as a false statement that stands alone."""
    return [Lesson(fact, [], [each.text], 0) for fact in facts if (each := templates.write(fact, drawn_names(random)))]


def with_shuffled_truth(lessons: Sequence[Lesson], random: np.random.Generator) -> list[Lesson]:
    """Return the control: the same groups, with a random statement of each called true."""
    return [replace(lesson, label=int(random.integers(max(2, len(lesson.statements))))) for lesson in lessons]


def as_pair(lesson: Lesson) -> Lesson:
    false = lesson.statements[lesson.label - 1]
    return replace(lesson, statements=[lesson.statements[lesson.label], false], label=0)


def as_items(lessons_by_task: Mapping[str, Sequence[Lesson]]) -> Dataset:
    """Return the lessons as the items of benchmarks, which `run_tasks` can train on and score."""
    rows = (
        {"task": task, "id": str(number), "label": lesson.label, "passage": "", "question": ""}
        | {"asked": "Which is true?", "contexts": [""] * len(lesson.statements)}
        | dict.fromkeys(("answers", "statements", "continuations"), lesson.statements)
        for task, lessons in lessons_by_task.items()
        for number, lesson in enumerate(lessons)
    )
    return to_dataset(rows, FEATURES, [])
