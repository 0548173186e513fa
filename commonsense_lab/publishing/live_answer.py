"""Word a model's answer for the live page. This file is copied into a Space."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from jinja2 import Environment

from .examples import choices_of, unread_parts
from .live_input import Refusal, box

# The answer uses lists instead of tables, so that a phone needs no sideways scrolling.
_TEMPLATE = Environment(autoescape=True, trim_blocks=True).from_string("""
{% macro listed(edges) %}<ul>{% for edge in edges %}
<li><b>{{ edge.head }}</b> {{ edge.relation }} <b>{{ edge.tail }}</b> <small>({{ edge.graph }})</small></li>
{% else %}<li>None.</li>{% endfor %}</ul>{% endmacro %}
<div style="overflow-wrap: anywhere">
{% for warning in warnings %}<p class="warning" role="alert">⚠ {{ warning }}</p>{% endfor %}
<h2 id="verdict">{{ verdict.sentence }}</h2>
<p>{{ verdict.meaning }}</p>
<ol id="probabilities">{% for text, probability in verdict.probabilities %}
<li>{{ text }} <b>{{ "{:.0%}".format(probability) }}</b>
<div style="width: {{ "{:.0%}".format(probability) }}; height: 0.4em; background: var(--color-accent)"></div></li>
{% endfor %}</ol>
{% if reason %}
<h3>{{ "If it makes no sense, this may be why" if verdict.only_compares else "Why it makes no sense" }}</h3>
<p id="reason">{{ reason }}</p><p>Another model wrote this, and it may be wrong.</p>
{% endif %}
{% if edges %}<div id="edges"><h3>Facts that the model looked up</h3>
<p>These are edges of its knowledge graphs, with both ends in your text. They need not be why it chose as it did.</p>
{% for heading, found, is_open in edges %}
<details{{ " open" if is_open }}><summary>{{ heading }} ({{ found | length }})</summary>{{ listed(found) }}</details>
{% endfor %}</div>{% endif %}
</div>
""")
# For each task that judges statements: the label of a sound one, and the words for a sound and an unsound one.
_JUDGEMENTS = {"comve_a": ("sense", "makes sense", "makes no sense"), "statements": ("true", "is true", "is false")}
_CHOICES = {
    "comve_a": ("is the less plausible", "This model only compares the two. Both may make sense, or neither."),
    "comve_b": ("is the reason", "The model picks one even if none is right."),
    "mcscript": ("is the answer", "The model picks one even if none is right."),
}
_UNREAD_SHOWN = 300  # characters


@dataclass(frozen=True)
class Verdict:
    sentence: str
    meaning: str
    probabilities: list[tuple[str, float]]
    chosen: int | None  # the place of the best choice, or of the least sound statement if that is unsound
    only_compares: bool = False


def judgement(statements: Sequence[str], each_ranked: Sequence[Sequence[Mapping[str, Any]]], task: str) -> Verdict:
    """Judge each statement by its own probability, so that two sensible ones are not set against each other."""
    label, sound, unsound = _JUDGEMENTS[task]
    scores = [next(each["score"] for each in ranked if each["label"] == label) for ranked in each_ranked]
    percents, worst = _percents(scores), _alone_at(min, scores)
    subject = "this" if len(scores) == 1 else "each of these"
    if min(percents) > 50:
        sentence, worst = f"The model finds that {subject} {sound}.", None
    elif min(percents) == 50:
        sentence, worst = "The model is undecided.", None
    elif max(percents) < 50:
        sentence = f"The model finds that {subject} {unsound}."
    else:
        named = [f"“{text}”" for text, percent in zip(statements, percents, strict=True) if percent < 50]
        subject = named[0] if len(named) == 1 else f"each of {' and '.join(named)}"
        sentence = f"The model finds that {subject} {unsound}."
    meaning = f"The probability that a statement {sound}, with each judged by itself:"
    return Verdict(sentence, meaning, list(zip(statements, scores, strict=True)), worst)


def choice(choices: Sequence[str], ranked: Sequence[Mapping[str, Any]], task: str) -> Verdict:
    role, caveat = _CHOICES[task]
    scores = [each["score"] for each in sorted(ranked, key=lambda each: each["label"])]
    best = _alone_at(max, scores)
    sentence = "It is a tie." if best is None else f"The model finds that “{choices[best]}” {role}."
    meaning = f"{caveat} The probability that each {role}:"
    return Verdict(sentence, meaning, list(zip(choices, scores, strict=True)), best, only_compares=True)


def in_doubt(verdict: Verdict) -> Verdict:
    """Keep the probabilities, since the text may be English after all, but draw no conclusion from them."""
    return replace(verdict, sentence="This may not be English, so the figures may mean nothing.", chosen=None)


def _percents(scores: Sequence[float]) -> list[int]:
    return [round(100 * score) for score in scores]


def _alone_at(extreme: Any, scores: Sequence[float]) -> int | None:
    """Return the place of the `min` or `max` score, or None if another one is shown with the same percentage."""
    percents = _percents(scores)
    return percents.index(extreme(percents)) if percents.count(extreme(percents)) == 1 else None


def unread_warnings(ranked: Sequence[Mapping[str, Any]]) -> list[str]:
    """A pipeline tells which part it did not read, and an exported judge only that a statement was `cut`."""
    warnings = [f"A text in {box('statements')} is too long. The model read only a part."] * bool(ranked[0].get("cut"))
    for key, part in unread_parts(ranked):
        half = _UNREAD_SHOWN // 2
        shown = part if len(part) <= _UNREAD_SHOWN else f"{part[:half]} … {part[-half:]}"
        count = f"{len(part.split()):,} word{'s' * (len(part.split()) != 1)}"
        warnings.append(f"The text in {box(key)} is too long. The model did not read {count} of it: “{shown}”")
    return warnings


def edge_lists(
    example: Mapping[str, Any], edges: Sequence[Mapping[str, Any]], chosen: int | None
) -> list[tuple[str, list[Mapping[str, Any]], bool]]:
    """Return each heading, its edges, and whether it starts unfolded. An answer's own edges have an end in it."""
    answers = choices_of(example)
    words = [" ".join(["", *re.findall(r"[^\W_]+", answer.lower()), ""]) for answer in answers]

    def is_own(edge: Mapping[str, Any]) -> bool:
        return any(f" {edge[end]} " in words[edge["answer"]] for end in ("head", "tail"))

    lists = []
    for number in sorted(range(len(answers)), key=lambda number: number != chosen):
        heading = f"About {'the chosen' if number == chosen else 'the'} answer, “{answers[number]}”"
        lists.append((heading, [edge for edge in edges if edge["answer"] == number and is_own(edge)], number == chosen))
    # Every answer has these same edges, so those of one answer are shown for all.
    shared = [edge for edge in edges if edge["answer"] == (chosen or 0) and not is_own(edge)]
    return [*lists, ("Within the passage and the question", shared, False)]


def refusal_as_html(refusal: Refusal) -> str:
    return f'<p id="refusal" role="alert" style="overflow-wrap: anywhere">⚠ {escape(str(refusal))}</p>'


def as_html(verdict: Verdict, warnings: Sequence[str], reason: str | None, edges: Sequence[Any]) -> str:
    return _TEMPLATE.render(verdict=verdict, warnings=warnings, reason=reason, edges=edges)
