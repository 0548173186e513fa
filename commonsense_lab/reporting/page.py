"""Render findings as one self-contained HTML page."""

import base64
import io
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from pandas import DataFrame

from ..arguments import SPLIT_FLAGS, TRAINING_SETTINGS
from .escaping import rules_for
from .findings import Findings, Part, Section
from .outline import Outline, answer_first


class Report:
    """A job's findings under a title, ready for `ActiveRun.finish`. One line of their summary must be an `Answer`."""

    def __init__(self, title: str, findings: Findings, more_files: Mapping[str, str] | None = None) -> None:
        shown = {section.name: section.content for section in findings.sections}
        # The page may be rendered much later, after the caller has changed the run's summary or tables, so copy them.
        self._title, self._lines = title, answer_first(findings.summary)
        self._sections = [section.copy() for section in findings.sections]
        self.summary, self.results = list(map(str, self._lines)), findings.results
        self.tables = {name: each for name, each in shown.items() if isinstance(each, DataFrame)} | findings.tables
        self.figures = {name: each for name, each in shown.items() if isinstance(each, Figure)}
        self.files = {**findings.files(), **(more_files or {})}

    def page(self, results: Mapping[str, Any]) -> str:
        outline = Outline(self._lines, [*self._sections, *_records(results)])
        texts = [text for each in outline.sections for text in each.words]
        texts += [cell for each in outline.sections if each.table for row in each.table.rows for cell in row]
        rules = rules_for(" ".join(texts))
        return _template().render(title=self._title, outline=outline, rules=rules, version=results["format_version"])


def _records(results: Mapping[str, Any]) -> Iterator[Section]:
    """Yield the sections with which every page ends."""
    for name, title, values in (
        ("settings", "Settings", _what_ran(results)),
        ("data_checksums", "Data checksums (sha256)", results["data_checksums"]),
        ("versions", "Versions", results["versions"]),
    ):
        if values:
            table = DataFrame({"name": list(values), "value": list(map(str, values.values()))})
            yield Section(name, title, "", table, Part.METHOD)


def _what_ran(results: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the settings to show. The --do_ flags say what was done, and training's settings show only if it ran."""
    if "splits" not in results or "comparison" in results:
        return results["settings"]
    settings = results["settings"] | {flag: split in results["splits"] for split, flag in SPLIT_FLAGS.items()}
    return {name: value for name, value in settings.items() if settings["do_train"] or name not in TRAINING_SETTINGS}


@cache
def _template() -> Template:
    loader = PackageLoader(__package__, ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.tests["figure"] = lambda content: isinstance(content, Figure)
    templates.filters["image"] = _image
    templates.globals["Part"] = Part
    return templates.get_template("page.html.jinja")


def _image(figure: Figure) -> str:
    """Draw the figure once. `savefig` gives the same picture, but draws it twice if it has a layout engine."""
    svg, canvas, dpi = io.BytesIO(), figure.canvas, figure.dpi
    try:
        FigureCanvasSVG(figure).print_svg(svg, metadata={"Date": None})
    finally:  # The caller gets the figure too, and may show or save it.
        figure.set_canvas(canvas)
        figure.set_dpi(dpi)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
