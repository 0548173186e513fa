"""Report how a language model was asked, which letters it chose, and the replies that give no choice."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pandas import DataFrame

from ..evaluation.result import Result, choices_files
from ..statistics import percent
from ..tasks.items import shortened
from ..tasks.prompting import Given, Prompting, as_text
from ..tasks.splits import SPLIT_NAMES
from .findings import Findings, Part, Section, Trouble, by_split, unless_empty

REPLIES_SHOWN = 50
_FAVOURED = 0.25  # A letter is a favourite if its share of the choices is this far above its share of the labels.
_SELDOM = 0.25  # If all letters together are less likely than this, the model does not mean to answer with one.
_FORMATS = {
    "cloze": "by the likelihood of each choice's words",
    "letter": "with the choices listed, by the likelihood of each letter",
    "generate": "with the choices listed, and read from its written reply",
}


def prompting_findings(
    results: Mapping[str, Result], prompting: Prompting, text_of: Callable[[Given], str] = as_text
) -> Findings:
    """`text_of` gives a prompt as the model gets it."""
    first = next(iter(results.values())).items[0]
    given, scored = prompting.pairs(first)[0]
    prompt, shots = text_of(given), len(first.get("shots") or ())
    how = f"Answer format {prompting.answer_format}: asked {_FORMATS[prompting.answer_format]}, "
    how += "as a chat" if prompting.chat else "in plain text"
    how += ", after a system instruction" * bool(prompting.system_instruction) + f", with {shots or 'no'} shot"
    how += "." if shots == 1 else "s."
    note = f"{how} This is the whole prompt of the first item of {first['task']}."
    if prompting.answer_format != "generate":
        note += f" What is scored after it for the first choice is {shortened(scored)!r}."
    asked = {"answer_format": prompting.answer_format, "chat": prompting.chat, "shots": shots, "prompt": prompt}
    section = Section(
        "prompt", "How the model was asked", note, prompt or "(Nothing stands before a choice.)", Part.METHOD
    )
    return Findings([how], {"asked": asked}, [section]) + _letters(results) + _unanswered(results)


def _letters(results: Mapping[str, Result]) -> Findings:
    rows, summary = [], []
    for where, figures in _by_task(results):
        chosen, right = figures.get("letters_chosen", {}), figures.get("letters_right", {})
        rows += [{**where, "letter": each, "chosen": chosen[each], "right": right.get(each)} for each in chosen]
        for letter in (each for each in right if chosen.get(each, 0) - right[each] > _FAVOURED):
            cure = " --rotate_choices cancels such a liking." * ("accuracy_rotated" not in figures)
            summary.append(
                f"On {where['task']} ({where['split']}) the model chose {letter} in {percent(chosen[letter])} of "
                f"its answers, and {letter} is right in {percent(right[letter])} of the items.{cure}"
            )
        if (share := figures.get("letters_probability", 1)) < _SELDOM:
            summary.append(
                f"Warning: on {where['task']} ({where['split']}) all letters together have a probability of only "
                f"{percent(share)}. The model would begin its reply in another way, so try --answer_format generate."
            )
        if count := figures.get("unanswered_rotated"):
            summary.append(
                f"In the further rotations of {where['task']} ({where['split']}), the replies that give no choice and "
                f"earn nothing number {count:,}."
            )
    note = "In percent: how often the model chose each letter, and how often that letter is the right one."
    table = DataFrame(rows).astype({"right": float}) if rows else DataFrame()
    return Findings(list(map(Trouble, summary)), sections=unless_empty(Section("letters", "Letters", note, table)))


def _by_task(results: Mapping[str, Result]) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    for split, result in results.items():
        for name, of_task in result.by_task().items() if result.scores.by_letter else ():
            yield {"task": name, "split": SPLIT_NAMES[split]}, of_task.figures


def _unanswered(results: Mapping[str, Result]) -> Findings:
    written = {SPLIT_NAMES[split]: result.rows for split, result in results.items() if result.scores.replies}
    if not written:
        return Findings()
    replies = by_split(written)
    table = replies.loc[replies["unanswered"] != "", ["task", "split", "id", "question", "unanswered", "reply"]]
    listed = " to the choices in their own order" * ("correct_rotated" in replies)
    if table.empty:
        return Findings([f"All {len(replies):,} replies{listed} give a choice."])
    reasons = table["unanswered"].value_counts().items()
    counts = ", and ".join(f"{count:,} {'was' if count == 1 else 'were'} {why}" for why, count in reasons)
    line = f"Of {len(replies):,} replies{listed}, {counts}. Those give no choice, and earn nothing."
    line += " Raise --max_new_tokens to let the model finish." * any(
        reply.cut_off for result in results.values() for reply in result.scores.replies
    )
    # A long reply is shown by its end, where the conclusion stands.
    shown = table.assign(reply=[shortened(each[::-1])[::-1] for each in table["reply"]])
    section = Section("unanswered", "Replies that give no choice", "", shown, Part.WRONG)
    return Findings([Trouble(line)], sections=[section.cut(choices_files(results), REPLIES_SHOWN)])
