"""Choose the examples on a classifier's card. They are the first thing that a visitor tries, so each must be right."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from modeling.task import TrainedTask

from .examples import EXAMPLES, choices_of, named_scores

_MOST_WIDGETS = 4
# Each has the sensible statement first.
_PAIRS = [
    EXAMPLES["statements"]["statements"],
    ["A goldfish cannot ride a bicycle.", "A goldfish cannot swim."],
    ["He hung his coat in the wardrobe.", "He hung his coat in the teapot."],
    ["A lorry is heavier than a plum.", "A plum is heavier than a lorry."],
]
# Each has the place of its right choice. Those differ, so that a model which always picks one place misses some.
_QUESTIONS: dict[str, list[tuple[dict[str, Any], int]]] = {
    "comve_a": [(EXAMPLES["comve_a"], 1), ({"statements": _PAIRS[2][::-1]}, 0), ({"statements": _PAIRS[3]}, 1)],
    "statements": [(EXAMPLES["statements"], 0), ({"statements": _PAIRS[2][::-1]}, 1)],
    "comve_b": [
        (EXAMPLES["comve_b"], 1),
        ({"statement": _PAIRS[2][1], "reasons": ["A teapot is too small for a coat.", "Coats are warm."]}, 0),
        ({"statement": _PAIRS[0][1], "reasons": ["Books have pages.", "A kettle has no eyes."]}, 1),
        ({"statement": _PAIRS[3][1], "reasons": ["A lorry weighs several tonnes.", "Plums are sweet."]}, 0),
    ],
    "mcscript": [
        (EXAMPLES["mcscript"], 0),
        ({**EXAMPLES["mcscript"], "question": "Why did they wait?", "answers": ["for a bus", "for the water"]}, 1),
        ({**EXAMPLES["mcscript"], "question": "What did they make?", "answers": ["tea", "soup"]}, 0),
        ({**EXAMPLES["mcscript"], "question": "Where were they?", "answers": ["in a car", "in a kitchen"]}, 1),
    ],
}


def right_widgets(pipeline: Any, task: TrainedTask) -> list[dict[str, Any]]:
    """Return examples with the model's outputs. The Hub shows stored outputs even if no provider serves the model."""
    return list(islice(_answered_rightly(pipeline, task), _MOST_WIDGETS))


def _answered_rightly(pipeline: Any, task: TrainedTask) -> Iterator[dict[str, Any]]:
    for example, right in examples_for(task):
        try:
            ranked = pipeline(example, top_k=None)
        except ValueError:  # The example is longer than the model's --max_seq_length.
            continue
        if ranked[0]["label"] == right and ranked[0]["score"] > ranked[1]["score"]:
            scores = named_scores(ranked, choices := choices_of(example))
            text = " ".join(value for value in example.values() if isinstance(value, str)) or " ".join(choices)
            output = [{"label": label, "score": round(score, 4)} for label, score in scores.items()]
            yield {"text": text, "output": output}


def examples_for(task: TrainedTask) -> list[tuple[Mapping[str, Any], int | str]]:
    """Return each example with the label that the pipeline should give it."""
    if not task.scores_statements:
        return list(_QUESTIONS[task.name])
    labels = task.labels[task.format.true_label], task.labels[1 - task.format.true_label]
    return [({"statements": [text]}, label) for pair in _PAIRS for text, label in zip(pair, labels, strict=True)]
