"""MCScript's XML, read one instance at a time."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from .errors import InputError
from .files import DataFile
from .formats import TABLE_SUFFIXES
from .limits import MAX_XML_DEPTH, check_text
from .rows import NO_LABEL
from .text import open_text, whole_text


def is_xml(file: DataFile) -> bool:
    if file.suffix in TABLE_SUFFIXES:
        return False
    with open_text(file) as text:
        return file.suffix == ".xml" or text.read(256).lstrip().startswith("<")


def xml_questions(file: DataFile) -> Iterator[dict[str, Any]]:
    """The fields of each `Question`."""
    with _checked_stream(file) as stream:
        for number, instance in enumerate(_instances(stream, file)):
            yield from _questions(instance, instance.get("id", str(number)).strip(), file)


def _questions(instance: Element, passage_id: str, file: DataFile) -> Iterator[dict[str, Any]]:
    text = instance.find("{*}text")
    passage = "" if text is None else "".join(text.itertext()).strip()
    for number, question in enumerate(instance.iterfind(".//{*}question")):
        question_id = question.get("id", str(number)).strip()
        where = f"{file.label}, instance {passage_id}, question {question_id}"
        answers = question.findall("{*}answer")
        texts = [element.get("text", "").strip() for element in (question, *answers)]
        if len(answers) < 2 or not all(texts):
            raise InputError(f"{where}: it takes a text, and two or more answers that each have one.")
        check_text(max(passage, *texts, key=len), lambda: f"{file.label}, instance {passage_id}")
        yield {
            "passage_id": passage_id,
            "question_id": question_id,
            "passage": passage,
            "question": texts[0],
            "answers": texts[1:],
            "answer_ids": [answer.get("id", str(position)).strip() for position, answer in enumerate(answers)],
            "label": _correct_answer(answers, where),
            "scenario": instance.get("scenario", ""),
            "type": question.get("type", ""),
        }


def _checked_stream(file: DataFile) -> AbstractContextManager[IO[Any]]:
    """One that parses to its end. That is tried first, since questions cannot be taken back once they are handed on."""
    file.check_document_size()
    try:
        try:
            with file.open() as stream:
                _check(stream, file)
            return file.open()
        except ParseError:  # editors change the encoding, and leave the declaration as it was
            text = whole_text(file).lstrip()
            _check(io.StringIO(text), file)
            return io.StringIO(text)
    except InputError:
        raise
    except DefusedXmlException as error:
        raise InputError(f"{file.label} declares entities, which are never expanded. Write the text out.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file.label} is not well-formed XML: {error}. Is it cut off, or not in UTF-8?") from error


def _check(stream: IO[Any], file: DataFile) -> None:
    if not sum(1 for _ in _instances(stream, file)):
        raise InputError(f"{file.label} has no <instance> element, so it is not in MCScript's layout.")


def _instances(stream: IO[Any], file: DataFile) -> Iterator[Element]:
    depth = 0
    for event, element in ElementTree.iterparse(stream, ("start", "end")):
        if (depth := depth + (1 if event == "start" else -1)) > MAX_XML_DEPTH:
            raise InputError(f"{file.label} nests over {MAX_XML_DEPTH} levels deep, so it is not in MCScript's layout.")
        if event == "end" and element.tag.rpartition("}")[2] == "instance":
            yield element
            element.clear()


def _correct_answer(answers: list[Element], where: str) -> int:
    marks = [answer.get("correct", "").strip().lower() for answer in answers]
    if not any(marks):
        return NO_LABEL
    correct = [position for position, mark in enumerate(marks) if mark in ("true", "1")]
    if len(correct) != 1 or not set(marks) <= {"true", "1", "false", "0", ""}:
        raise InputError(f'{where}: exactly one answer must have correct="True", but they have {marks}.')
    return correct[0]
