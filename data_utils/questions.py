"""Multiple-choice questions on passages: MCScript 1.0 and 2.0, and tables in any layout that is known."""

import io
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError

from datasets import DatasetDict, Features, List, Value
from defusedxml import DefusedXmlException, ElementTree

from .errors import InputError
from .files import DataFile
from .formats import TABLE_SUFFIXES, open_text, whole_text
from .labels import Labels
from .limits import MAX_XML_DEPTH
from .question_layouts import question_rows, without_duplicates_of_swag
from .rows import NO_LABEL
from .sources import Data, by_split, describe, is_loaded, open_source, to_dataset

logger = logging.getLogger(__name__)

FEATURES = Features(
    passage_id=Value("string"),
    question_id=Value("string"),
    passage=Value("string"),
    question=Value("string"),
    answers=List(Value("string")),
    answer_ids=List(Value("string")),
    label=Value("int32"),
    scenario=Value("string"),
    type=Value("string"),
)


@dataclass(frozen=True)
class Question:
    passage_id: str
    question_id: str
    passage: str
    question: str
    answers: list[str]
    answer_ids: list[str]
    label: int
    scenario: str = ""
    type: str = ""


def load_questions(data: Data = "mcscript2", label_base: int | None = None) -> DatasetDict:
    """A row for each question. Questions may differ in their number of answers, and `label` is -1 if unknown."""
    files = open_source(data, sample="mcscript")
    if len(files) > 1:
        files = [file for file in files if file.suffix in {".xml", *TABLE_SUFFIXES}]
        files = without_duplicates_of_swag(files)
    if not files:
        raise InputError(f"{describe(data)} holds no XML file and no table of questions.")
    splits, labels = DatasetDict(), Labels(0 if is_loaded(data) else label_base)
    for split, split_files in by_split(files, official=lambda file: file.suffix == ".xml").items():
        questions = list(read_questions(split_files, labels))
        if bare := sum(not question.passage for question in questions):
            logger.warning("%d of %d questions have no passage in %s.", bare, len(questions), split_files[0].label)
        splits[split] = to_dataset([vars(question) for question in questions], FEATURES, split_files)
    labels.check()
    return splits


def read_questions(files: Iterable[DataFile], labels: Labels) -> Iterator[Question]:
    seen = set()
    numbering = _Numbering()
    for file in files:
        for question in _read_xml(file) if is_xml(file) else _read_rows(file, numbering, labels):
            key = (question.passage_id, question.question_id)
            if key in seen:
                raise InputError(
                    f"{file.label}: passage {key[0]!r} has a second question with the id {key[1]!r}. "
                    "Give each question its own."
                )
            if len(set(question.answer_ids)) < len(question.answers):
                raise InputError(f"{file.label}: passage {key[0]!r}, question {key[1]!r} repeats an answer's id.")
            seen.add(key)
            yield question


def _positions(answers: list[str]) -> list[str]:
    return [str(position) for position in range(len(answers))]


class _Numbering:
    """Ids for tables that bring none: passages in order of appearance, and questions within their passage."""

    def __init__(self) -> None:
        self._passages: dict[str, str] = {}
        self._questions: Counter[str] = Counter()

    def passage(self, text: str) -> str:
        return self._passages.setdefault(text, str(len(self._passages)))

    def question(self, passage_id: str) -> str:
        self._questions[passage_id] += 1
        return str(self._questions[passage_id] - 1)


def _read_rows(file: DataFile, numbering: _Numbering, labels: Labels) -> Iterator[Question]:
    for row in question_rows(file):
        passage = row.text("passage", "")
        passage_id = row.text("passageid", "") or numbering.passage(passage)
        answers = row.candidates("answers", "answer", "option", "choice", "ending")
        answer_ids = row.candidates("answerids") if "answerids" in row.cells else _positions(answers)
        if len(answer_ids) != len(answers):
            raise row.error(f"it has {len(answers)} answers, but {len(answer_ids)} answer ids.")
        yield Question(
            passage_id=passage_id,
            question_id=row.text("questionid", numbering.question(passage_id)),
            passage=passage,
            question=row.text("question"),
            answers=answers,
            answer_ids=answer_ids,
            label=labels.read(row, len(answers)) if "label" in row.cells else labels.read_answer(row, answers),
            scenario=row.text("scenario", ""),
            type=row.text("type", ""),
        )


def is_xml(file: DataFile) -> bool:
    if file.suffix in TABLE_SUFFIXES:
        return False
    with open_text(file) as text:
        return file.suffix == ".xml" or text.read(256).lstrip().startswith("<")


def _read_xml(file: DataFile) -> Iterator[Question]:
    root = _parse_xml(file)
    if root.find(".//{*}instance") is None:
        raise InputError(f"{file.label} has no <instance> element, so it is not in MCScript's layout.")
    for instance_number, instance in enumerate(root.iterfind(".//{*}instance")):
        passage_id = instance.get("id", str(instance_number)).strip()
        text = instance.find("{*}text")
        for number, question in enumerate(instance.iterfind(".//{*}question")):
            question_id = question.get("id", str(number)).strip()
            where = f"{file.label}, instance {passage_id}, question {question_id}"
            answers = question.findall("{*}answer")
            texts = [element.get("text", "").strip() for element in (question, *answers)]
            if len(answers) < 2 or not all(texts):
                raise InputError(f"{where}: it takes a text, and two or more answers that each have one.")
            yield Question(
                passage_id=passage_id,
                question_id=question_id,
                passage="" if text is None else "".join(text.itertext()).strip(),
                question=texts[0],
                answers=texts[1:],
                answer_ids=[answer.get("id", str(position)).strip() for position, answer in enumerate(answers)],
                label=_correct_answer(answers, where),
                scenario=instance.get("scenario", ""),
                type=question.get("type", ""),
            )


def _parse_xml(file: DataFile) -> Element:
    file.check_document_size()
    try:
        try:
            with file.open() as stream:
                return _tree(stream, file)
        except ParseError:  # editors change the encoding, and leave the declaration as it was
            return _tree(io.StringIO(whole_text(file).lstrip()), file)
    except InputError:
        raise
    except DefusedXmlException as error:
        raise InputError(f"{file.label} declares entities, which are never expanded. Write the text out.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file.label} is not well-formed XML: {error}. Is it cut off, or not in UTF-8?") from error


def _tree(stream: IO[Any], file: DataFile) -> Element:
    depth = 0
    for event, element in ElementTree.iterparse(stream, ("start", "end")):
        root = element  # which ends last
        if (depth := depth + (1 if event == "start" else -1)) > MAX_XML_DEPTH:
            raise InputError(f"{file.label} nests over {MAX_XML_DEPTH} levels deep, so it is not in MCScript's layout.")
    return root


def _correct_answer(answers: list[Element], where: str) -> int:
    marks = [answer.get("correct", "").strip().lower() for answer in answers]
    if not any(marks):
        return NO_LABEL
    correct = [position for position, mark in enumerate(marks) if mark in ("true", "1")]
    if len(correct) != 1 or not set(marks) <= {"true", "1", "false", "0", ""}:
        raise InputError(f'{where}: exactly one answer must have correct="True", but they have {marks}.')
    return correct[0]
