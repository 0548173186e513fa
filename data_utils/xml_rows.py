"""XML as a table: each element of one name is a row, and its attributes and children are the cells."""

from collections.abc import Iterator
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from .columns import Layout
from .errors import InputError
from .files import DataFile
from .rows import Row
from .table_rows import record_rows
from .text import whole_text


def xml_rows(file: DataFile, tag: str, layout: Layout) -> Iterator[Row]:
    try:
        elements = list(ElementTree.fromstring(whole_text(file).lstrip()).iter(tag))
    except DefusedXmlException as error:
        raise InputError(f"{file.label} declares entities, which are never expanded. Write the text out.") from error
    except ParseError as error:
        raise InputError(f"{file.label} is not well-formed XML: {error}. Is it cut off?") from error
    records = (element.attrib | {child.tag: (child.text or "").strip() for child in element} for element in elements)
    return record_rows(file, enumerate(records, start=1), layout)
