"""A Gradio page for any checkpoint. A Space gets this file, so it imports nothing else of commonsense-lab."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import gradio as gr

from .examples import EXAMPLES, MEANINGS, choices_of, named_scores, nonsense_among

MAX_CHARACTERS, MAX_CHOICES = 20_000, 26  # the page may be public


def build_page(choose: Any, title: str, explain: Any = None) -> gr.Blocks:
    """`choose` is a checkpoint's pipeline. `explain` is that of a model which says why a statement is nonsense."""
    stored = choose.model.config.commonsense
    example = EXAMPLES[stored["task"]]
    alone = ". One alone is judged by itself" * (stored["input_format"] == "statement")
    hints = {"statements": f"One on each line{alone}.", "passage": "It may be empty."}
    hints |= dict.fromkeys(("reasons", "answers"), "One on each line.")
    with gr.Blocks(title=title, analytics_enabled=False) as page:
        gr.Textbox(title, label="Model", interactive=False)
        boxes = [
            gr.Textbox(
                "\n".join(value) if isinstance(value, list) else value,
                label=name.capitalize(),
                info=hints.get(name),
                lines=3 if name in hints else 1,
            )
            for name, value in example.items()
        ]
        button = gr.Button("Score", variant="primary")
        meaning = f"{MEANINGS[stored['task']]}?" if stored["task"] in MEANINGS else "Probabilities"
        outputs = [gr.Label(label=meaning, elem_id="probabilities")]
        if getattr(choose.model, "graphs", None):
            headers = ["answer", "graph", "head", "relation", "tail"]
            outputs.append(gr.Dataframe(headers=headers, label="Matched edges", elem_id="edges"))
        if explain:
            hint = "A model writes this, and it may be wrong."
            outputs.append(gr.Textbox(label="Why it makes no sense", info=hint, interactive=False, elem_id="reason"))
        button.click(_answerer(choose, example, explain), boxes, outputs, api_name="score")
    return page


def _answerer(choose: Any, fields: Mapping[str, Any], explain: Any) -> Callable[..., Any]:
    def answer(*texts: str) -> Any:
        example = {
            name: [line.strip() for line in text.splitlines() if line.strip()]
            if isinstance(kind, list)
            else text.strip()
            for (name, kind), text in zip(fields.items(), texts, strict=True)
        }
        choices = choices_of(example)
        if sum(map(len, texts)) > MAX_CHARACTERS or len(choices) > MAX_CHOICES:
            raise gr.Error(f"This page takes {MAX_CHARACTERS:,} characters and {MAX_CHOICES} choices at most.")
        try:
            ranked = choose(example, top_k=None)
        except ValueError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from error  # Gradio shows a message as HTML
        scores = named_scores(ranked, choices)
        if explain:
            nonsense = nonsense_among(choices, ranked, choose.model.config.commonsense["task"])
            return scores, explain(nonsense)["reason"] if nonsense else ""
        if not getattr(choose.model, "graphs", None):
            return scores
        edges = choose.matched_edges(example)
        return scores, [list({**edge, "answer": choices[edge["answer"]]}.values()) for edge in edges]

    return answer
