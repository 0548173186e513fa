"""A Gradio page for any checkpoint. It is copied into a Space, so it imports only the siblings that are copied too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import gradio as gr

from .examples import EXAMPLES, choices_of, named_scores, nonsense_among
from .live_answer import as_html, choice, edge_lists, in_doubt, judgement, refusal_as_html, unread_warnings
from .live_input import Refusal, box, check_language, example_of

# For each task: the heading, and what a visitor is to do.
_INTRODUCTIONS = {
    "comve_a": ("Does it make sense?", "Write statements about everyday life, and a model looks for the nonsense."),
    "comve_b": ("Why does it make no sense?", "Write a senseless statement and some reasons, and a model picks one."),
    "mcscript": ("Ask about a story", "Write an everyday story, a question and some answers, and a model picks one."),
    "statements": ("Is it true?", "Write statements about everyday life, and a model says how likely each is true."),
}
_OF_A_PAIR = ("Which is less plausible?", "Write two statements about everyday life, and a model compares them.")
UNNAMED = "A commonsense-lab model"
_LIMITS = "It reads only English, and about {words} words at most. It is a research model, and is often wrong."
_WORDS_IN_A_TOKEN = 0.75


@dataclass(frozen=True)
class Chooser:
    """What the page needs of a model, which may be a pipeline or an exported judge."""

    stored: Mapping[str, Any]  # the `commonsense` entry of the model's config
    ranked: Callable[[Any], Any]  # gives all labels of an example, or of each in a list, as a pipeline does
    edges: Callable[[Mapping[str, Any]], Any] | None = None  # only for a model with graphs

    @classmethod
    def of(cls, pipeline: Any) -> "Chooser":
        edges = pipeline.matched_edges if getattr(pipeline.model, "graphs", None) else None
        return cls(pipeline.model.config.commonsense, partial(pipeline, top_k=None), edges)


def build_page(choose: Chooser, title: str, explain: Any = None) -> gr.Blocks:
    """`explain` is the pipeline of a model that writes reasons."""
    stored = choose.stored
    heading, invitation = _OF_A_PAIR if stored["input_format"] == "pair" else _INTRODUCTIONS[stored["task"]]
    limits = _LIMITS.format(words=round(_WORDS_IN_A_TOKEN * stored["max_length"] / 5) * 5)
    hints = _hints(stored["input_format"])
    with gr.Blocks(title=f"{heading} {title}", analytics_enabled=False) as page:
        gr.HTML(f"<h1>{heading}</h1><p>{invitation} {limits}</p><p><small>{escape(title)}</small></p>")
        boxes = [
            gr.Textbox(
                "\n".join(value) if isinstance(value, list) else value,
                label=name.capitalize(),
                info=hints.get(name),
                lines=3 if name in hints else 1,
            )
            for name, value in EXAMPLES[stored["task"]].items()
        ]
        button, answer = gr.Button("Score", variant="primary"), gr.HTML(elem_id="answer")
        button.click(_for_visitors(choose, explain), boxes, answer, api_name="show", concurrency_id="model")
        # Programs call the route `/score`, which returns the answer as data instead of HTML.
        outputs = [gr.Label(visible=False)]
        if choose.edges:
            outputs.append(gr.Dataframe(headers=["answer", "graph", "head", "relation", "tail"], visible=False))
        if explain:
            outputs.append(gr.Textbox(visible=False))
        unseen = gr.Button(visible=False)
        unseen.click(_for_programs(choose, explain), boxes, outputs, api_name="score", concurrency_id="model")
    return page


def _hints(input_format: str) -> dict[str, str]:
    ignores_passage = input_format == "no_passage"
    return {
        "statements": "Two statements, one on each line." if input_format == "pair" else "One on each line.",
        "passage": "This model does not read it." if ignores_passage else "The story. It may be empty.",
        **dict.fromkeys(("reasons", "answers"), "Two or more, one on each line."),
    }


def _ranked(choose: Chooser, example: Mapping[str, Any]) -> Any:
    try:
        return choose.ranked(example)
    except ValueError as error:
        if "question" not in example:
            raise
        # `example_of` has checked all but the length. The pipeline's own message is meant for someone who trains.
        too_long = "The question and an answer are too long together."
        raise Refusal(f"{too_long} Please shorten the text in {box('question')} or {box('answers')}.") from error


def _for_visitors(choose: Chooser, explain: Any) -> Callable[..., str]:
    stored = choose.stored

    def show(*texts: str) -> str:
        """Return the answer as HTML. A refusal replaces it, so that no old verdict stays beside the new text."""
        try:
            example = example_of(texts, stored)
            (warnings, is_doubtful), choices = check_language(example), choices_of(example)
            if len(example) == 1 and stored["input_format"] == "statement":
                results = choose.ranked(choices)
                verdict = judgement(choices, results, stored["task"])
            else:
                results = [_ranked(choose, example)]
                verdict = choice(choices, results[0], stored["task"])
        except Refusal as refusal:
            return refusal_as_html(refusal)
        verdict = in_doubt(verdict) if is_doubtful else verdict
        warnings += [warning for ranked in results for warning in unread_warnings(ranked)]
        written = explain(choices[verdict.chosen]) if explain and verdict.chosen is not None else {}
        if written.get("cut"):
            warnings.append("The statement is too long for the model that writes reasons, which read only its start.")
        edges = edge_lists(example, choose.edges(example), verdict.chosen) if choose.edges else []
        return as_html(verdict, warnings, written.get("reason"), edges)

    return show


def _for_programs(choose: Chooser, explain: Any) -> Callable[..., Any]:
    stored = choose.stored

    def answer(*texts: str) -> Any:
        try:
            example = example_of(texts, stored)
            ranked, choices = _ranked(choose, example), choices_of(example)
        except Refusal as refusal:
            raise gr.Error(escape(str(refusal)), print_exception=False) from refusal
        scores = named_scores(ranked, choices)
        if explain:
            nonsense = nonsense_among(choices, ranked, stored["task"])
            return scores, explain(nonsense)["reason"] if nonsense else ""
        if not choose.edges:
            return scores
        edges = choose.edges(example)
        return scores, [list({**edge, "answer": choices[edge["answer"]]}.values()) for edge in edges]

    return answer
