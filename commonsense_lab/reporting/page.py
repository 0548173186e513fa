"""One self-contained HTML page of tables and figures."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from .findings import Section


def render_page(title: str, summary: Sequence[str], sections: Sequence[Section], results: Mapping[str, Any]) -> str:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.tests["figure"] = lambda content: isinstance(content, Figure)
    templates.filters.update(image=_image, cell=_cell)
    page = templates.get_template("page.html.jinja")
    return page.render(title=title, summary=summary, sections=sections, results=results)


def _image(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _cell(value: float) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{100 * value:z.1f}"
