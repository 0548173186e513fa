"""A page draws each figure once, and gets the picture that matplotlib's own `savefig` gives."""

import base64
import io

import matplotlib
from matplotlib.figure import Figure

from commonsense_lab.reporting.page import _image


def bars():
    figure = Figure(figsize=(4, 2), layout="constrained")
    figure.subplots().barh(["a long name", "b"], [1, 2], label="items")
    figure.legend(loc="outside lower center")
    return figure


def test_the_picture_is_savefigs_and_the_figure_keeps_its_canvas_and_resolution():
    figure, expected = bars(), io.BytesIO()
    before = figure.canvas, figure.dpi
    with matplotlib.rc_context({"svg.hashsalt": "fixed"}):  # The ids in an SVG are otherwise random.
        bars().savefig(expected, format="svg", metadata={"Date": None})
        assert base64.b64decode(_image(figure).partition(",")[2]) == expected.getvalue()
    assert (figure.canvas, figure.dpi) == before
