"""The column layouts of RACE, COPA, CommonsenseQA, SWAG and HellaSwag, as rows of a user's own table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .cells import as_text
from .columns import Layout
from .errors import report_unread
from .files import DataFile
from .labels import bare_mark, find_text
from .rows import Row
from .tables import find_table, read_table

_ALIASES = {
    "article": "passage",
    "context": "passage",
    "story": "passage",
    "premise": "passage",
    "text": "passage",
    "exampleid": "passageid",
    "instanceid": "passageid",
    "id": "questionid",
    "questionstem": "question",
    "endings": "answers",
    "options": "answers",
    "choices": "answers",
    "labels": "label",
    "answerkey": "answer",
    "correctanswer": "answer",
}
# The column that may list the answers, and then the beginnings of the names of columns that hold one each.
ANSWERS = ("answers", "answer", "option", "choice", "ending", "")
_OPTIONAL = (
    *("passage", "answers", "answer#", "label", "answer", "passageid", "questionid", "answerids", "scenario", "type"),
    *("option#", "choice#", "ending#", "#"),
)


def question_rows(file: DataFile) -> Iterator[Row]:
    table = read_table(file, *(layout for layout, _ in _LAYOUTS))
    convert = next(convert for layout, convert in _LAYOUTS if layout is table.layout)
    return (converted for row in table.rows for converted in convert(row))


def has_questions(file: DataFile) -> bool:
    return find_table(file, *(layout for layout, _ in _LAYOUTS)) is not None


def without_duplicates_of_swag(files: Sequence[DataFile]) -> list[DataFile]:
    """SWAG ships train_full.csv beside train.csv: the same questions, with the answer in a column's name."""
    names = {file.name for file in files}
    full = [file for file in files if file.name in ("train_full.csv", "val_full.csv")]
    repeated = [file for file in full if file.name.replace("_full", "") in names]
    report_unread((file.label for file in repeated), "it repeats the file without _full")
    return [file for file in files if file not in repeated]


def with_plain_choices(row: Row) -> Row:
    """List as `answers` the lettered choices that publishers nest in the question, and that the Hub has beside it."""
    question = row.nested("question")
    if isinstance(question, dict) and "stem" in question:
        row = replace(row, cells={**row.cells, "question": question.get("stem"), "answers": question.get("choices")})
    choices = row.nested("answers")
    if isinstance(choices, list) and choices and all(isinstance(choice, dict) for choice in choices):
        choices = {name: [choice.get(name) for choice in choices] for name in ("label", "text")}
    if not isinstance(choices, dict) or "text" not in choices:
        return row.spread("answers", "answer")
    names, key = choices.get("label"), row.text("answer", "")
    if not isinstance(names, list) or not isinstance(choices.get("text"), list):
        raise row.error(f"its choices must each have a label and a text, but are {choices!r:.200}.")
    names = [as_text(name) for name in names]
    place = find_text(bare_mark(key), names)
    place = find_text(key, [as_text(text) for text in choices["text"]]) if place is None else place
    if key and place is None:
        raise row.error(f"the answer key {key!r} is none of {names}.")
    label = {"label": chr(ord("A") + place)} if key and place is not None else {}
    return replace(row, cells={**row.cells, "answers": choices["text"], "answerids": names, **label})


def _race_rows(article: Row) -> Iterator[Row]:
    """RACE ships a passage with parallel lists of questions, options and answers."""
    questions, options, labels = (article.nested(name) for name in ("questions", "options", "answers"))
    if isinstance(questions, list) and not labels:
        labels = [""] * len(questions)
    if not (isinstance(questions, list) and isinstance(options, list) and isinstance(labels, list)):
        raise article.error("questions, options and answers must be lists.")
    if not len(questions) == len(options) == len(labels):
        raise article.error(f"{len(questions)} questions, {len(options)} lists of options and {len(labels)} answers.")
    passage = {"passage": article.cells["article"], "passageid": article.cells.get("id")}
    for question, answers, label in zip(questions, options, labels, strict=True):
        yield replace(article, cells={**passage, "question": question, "answers": answers, "label": label})


def _swag_rows(row: Row) -> Iterator[Row]:
    yield replace(row, cells={**row.cells, "passage": row.cells["sent1"], "question": row.cells["sent2"]})


def _hellaswag_rows(row: Row) -> Iterator[Row]:
    """`ctx_b` begins the last sentence, and is often empty. So the activity leads the question."""
    activity = row.text("activitylabel")
    renamed = {"passage": "ctxa", "answers": "endings", "questionid": "ind", "type": "splittype"}
    cells = {ours: row.cells.get(theirs) for ours, theirs in {**renamed, "label": "label"}.items()}
    yield replace(row, cells={**cells, "question": f"{activity}: {row.text('ctxb', '')}", "scenario": activity})


_LAYOUTS: list[tuple[Layout, Callable[[Row], Iterator[Row]]]] = [
    (Layout(("question",), _ALIASES, _OPTIONAL), lambda row: iter([with_plain_choices(row)])),
    (Layout(("article", "questions", "options"), published=True), _race_rows),
    (Layout(("sent1", "sent2", "ending0"), {"id": "questionid"}, ("ending#", "label"), published=True), _swag_rows),
    (Layout(("activitylabel", "ctxa", "ctxb", "endings"), optional=("label",), published=True), _hellaswag_rows),
]
