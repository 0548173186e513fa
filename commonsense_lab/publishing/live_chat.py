"""A Gradio page that puts one question to a mended language model and to its base, and shows both replies."""

from collections.abc import Callable, Sequence
from html import escape

import gradio as gr

from .live_answer import refusal_as_html
from .live_input import Refusal, box, check_characters

MAX_QUESTION = 1000  # characters
_HEADING = "Before and after mending"
_INVITATION = (
    "Ask about everyday life, in English. A language model answers as it did at first, and as it does after some of "
    "its beliefs were corrected. Only those were corrected, so both answers may be wrong."
)
# The facts that a model was taught may be private, so the page suggests none of them.
_QUESTION = "What colour is a lemon?"
_NARROWEST = 140  # pixels, so that the replies stay side by side on a phone

Replier = Callable[[Sequence[str]], list[str]]


def build_chat_page(before: Replier, after: Replier, title: str) -> gr.Blocks:
    def ask(question: str | None) -> tuple[str, str, str]:
        """A refusal empties the replies, so that none stays beside another question."""
        try:
            asked = [_checked(question or "")]
        except Refusal as refusal:
            return "", "", refusal_as_html(refusal)
        return before(asked)[0], after(asked)[0], ""

    with gr.Blocks(title=f"{_HEADING}: {title}", analytics_enabled=False) as page:
        gr.HTML(f"<h1>{_HEADING}</h1><p>{_INVITATION}</p><p><small>{escape(title)}</small></p>")
        question = gr.Textbox(_QUESTION, label="Question", info="Each is asked in a chat of its own.")
        button = gr.Button("Ask", variant="primary")
        with gr.Row(equal_height=True):
            # A text box shows a reply as it was written. A chat's bubble would render its Markdown and HTML.
            replies = [
                gr.Textbox(label=label, lines=4, max_lines=40, interactive=False, min_width=_NARROWEST)
                for label in ("Base model", "Mended model")
            ]
        gr.on([button.click, question.submit], ask, question, [*replies, gr.HTML()], api_name="ask")
    return page


def _checked(question: str) -> str:
    check_characters(question, "question")
    if not question.strip():
        raise Refusal(f"Please write something in {box('question')}.")
    if len(question) > MAX_QUESTION:
        raise Refusal(f"This page takes {MAX_QUESTION:,} characters at most.")
    return question.strip()
