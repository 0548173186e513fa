"""What a reader does with a table, on a desktop and on a phone: copy it, save it, search it and print it."""

import csv
import html
import io
import re
import zlib

import pytest
from latex_helpers import typeset
from markdown_it import MarkdownIt
from pandas import DataFrame
from playwright.sync_api import expect

from commonsense_lab import run_mend
from commonsense_lab.reporting.findings import Answer, Findings, Part, Section
from commonsense_lab.reporting.page import Report

pytestmark = pytest.mark.slow

TEXTS = [
    '=HYPERLINK("x")',
    '[1] a | b \\| **c** <b>d</b> &amp; `e` _f_ $g$ "h", i',
    "* \\end{document}\\input{nothing} 50% #1 ^^5c <head> -- $& {",
    '"Quoted" at first,\nthen a new line\tand a tab',
    "Größe é 猫 🙂 → </script>",
    "long " * 60 + "end",
    "@home",
]
GAPS, FIGURES = ["", "x", "", "", "", "y", ""], ["31.3", "-5.0", "", "100.0", "0.0", "0.0", "0.0"]
ODD = DataFrame({"text": TEXTS, "gap": [*GAPS[:-1], None], "-a|b_c": [0.3125, -0.05, None, 1, 0, 0, 0]})
SHOWN = [["text", "gap", "-a|b c"], *zip(TEXTS, GAPS, FIGURES, strict=True)]
GUARDED = [[f"'{cell}" if cell in (TEXTS[0], TEXTS[-1], "-a|b c") else cell for cell in row] for row in SHOWN]
LONG = DataFrame({"name": [f"row{n}" for n in range(300)], **{f"column_{n}": "some more words" for n in range(14)}})
SECTIONS = [
    Section("odd", "Odd [texts] & 100%", "A note_with #signs.", ODD, Part.WRONG),
    Section("small", "Small", "", ODD.drop(index=5), Part.WRONG),
    Section("long", "Long", "With an interval.", LONG).cut("long.csv", 200),
    *(Section(f"more {n}", f"More {n}", "", f"Folded text {n}.", Part.METHOD) for n in range(5)),
]
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 320, "height": 700}, "is_mobile": True, "has_touch": True},
}


def page_of(sections):
    results = {"format_version": 1, "settings": {}, "data_checksums": {}, "versions": {}}
    return Report("Tables", Findings([Answer("It has tables.")], sections=sections)).page(results)


@pytest.fixture(params=SCREENS)
def page(request, browser, tmp_path):
    context, mishaps = browser.new_context(**SCREENS[request.param], permissions=["clipboard-read"]), []
    page = context.new_page()
    page.on("pageerror", lambda error: mishaps.append(error))
    (tmp_path / "report.html").write_text(page_of(SECTIONS), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    context.close()
    assert mishaps == []


def in_one_line(rows):
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def pasted(page):
    """The clipboard's rows as a spreadsheet reads them, from its plain text and from its HTML."""
    text, rich = page.evaluate("""async () => {
        const [item] = await navigator.clipboard.read(), read = async type => (await item.getType(type)).text();
        const rows = new DOMParser().parseFromString(await read("text/html"), "text/html").querySelectorAll("tr");
        return [await read("text/plain"), [...rows].map(row => [...row.cells].map(cell => cell.textContent))];
    }""")
    return list(csv.reader(io.StringIO(text), delimiter="\t")), rich


def saved(page, section, button):
    with page.expect_download() as download:
        page.locator(section).get_by_role("button", name=button, exact=True).click()
    return download.value.path().read_bytes().decode()


def test_a_copied_table_keeps_its_columns(page):
    expected = in_one_line(GUARDED)
    page.locator("#odd table").select_text()
    page.keyboard.press("Control+C")
    assert pasted(page) == (expected, expected)

    page.locator("#small").get_by_role("button", name="Copy").click()
    assert pasted(page) == (expected[:6] + expected[7:],) * 2

    page.keyboard.press("Control+A")
    page.keyboard.press("Control+C")
    rows, _ = pasted(page)
    assert ["It has tables."] in rows and ["More 4"] in rows and ["Folded text 4."] not in rows and ["row0"] not in rows
    assert [row for row in rows if len(row) > 1] == expected + expected[:6] + expected[7:]


def test_one_cell_is_copied_as_it_is(page):
    page.locator("#odd td").first.click(click_count=3, position={"x": 20, "y": 24})
    page.keyboard.press("Control+C")
    assert page.evaluate("navigator.clipboard.readText()").strip() == TEXTS[0]


def test_text_stays_text_in_csv_and_in_markdown(page):
    assert list(csv.reader(io.StringIO(saved(page, "#odd", "CSV"), newline=""))) == GUARDED
    written = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(saved(page, "#odd", "Markdown"))
    cells = re.findall(r"<t[hd] [^>]*>([^<]*)</t[hd]>", written)
    assert list(map(html.unescape, cells)) == [cell for row in in_one_line(SHOWN) for cell in row]
    assert "<p>Odd [texts] &amp; 100%. A note_with #signs.</p>" in written


@pytest.mark.parametrize("section", ["#odd", "#small"], ids=["over pages", "a float"])
def test_text_stays_text_in_latex(section, page, tmp_path):
    (tmp_path / "table.tex").write_text(saved(page, section, "LaTeX"), encoding="utf-8")
    printed = typeset(tmp_path, "table")
    assert all(text in printed for text in ("=HYPERLINK", "[1]a", "$g$", "nothing", "50%#1", "[U+732B]", "31.3"))


def test_a_long_table_is_saved_whole_and_fits_the_pages_of_a_paper(page, tmp_path):
    page.locator("#long summary").click()
    assert len(saved(page, "#long", "CSV").splitlines()) == 201
    (tmp_path / "table.tex").write_text(saved(page, "#long", "LaTeX"), encoding="utf-8")
    paper = r"\documentclass{article}\usepackage{array,longtable}\begin{document}\input{table}After.\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    printed = typeset(tmp_path, "paper")
    assert "row199" in printed and "After." in printed and printed.count("name") > 2 and "long.csv" in printed
    assert "Overfull \\vbox" not in (tmp_path / "out.log").read_text(errors="replace")


def test_the_search_covers_folded_rows_and_names_the_file_that_has_the_rest(page):
    page.locator("#long summary").click()
    page.locator("#long").get_by_role("searchbox").fill("row19")
    assert page.locator("#long tbody tr:visible").count() == 11
    expect(page.locator("#long output")).to_have_text("11 of these 200 rows")
    expect(page.get_by_text("This table has 200 of 300 rows. The rest are in long.csv.")).to_be_visible()
    assert len(saved(page, "#long", "CSV").splitlines()) == 12


def test_the_search_finds_each_fact_that_was_taught(page, encoder):
    run = run_mend(model=encoder(), knowledge=["triples=sample"], controls="none", max_steps=1)
    page.goto("about:blank")
    page.set_content(run.report)
    page.locator("#samples summary").click()
    page.locator("#samples").get_by_role("searchbox").fill("triples")
    count = run.results["facts"]["taught"]
    assert count > 100 and page.locator("#samples output").text_content() == f"{count} of {count} rows"


def sheets(page):
    """Print the page. Return, for each sheet, the colours in which it draws."""
    found = re.findall(rb"/FlateDecode[^>]*>>\s*stream\n(.*?)\nendstream", page.pdf(format="A4"), re.DOTALL)
    return [set(re.findall(rb"(\S+ \S+ \S+) rg", zlib.decompress(stream))) for stream in found]


def test_each_printed_sheet_of_a_table_has_its_header_and_folded_parts_are_printed(page):
    red, green, blue, navy = b"1 0 0", b"0 1 0", b"0 0 1", b"0 0 .2"
    page.add_style_tag(
        content="#long th { color: #f00 } #long td { color: #00f } #long tr:last-child td { color: #003 } "
        "[id='more 4'] pre { color: #0f0 }"
    )
    printed = sheets(page)
    with_rows = [colours for colours in printed if blue in colours]
    assert len(with_rows) > 2 and all(red in colours for colours in with_rows)
    assert {green, navy} <= set().union(*printed)
    assert page.locator("details[open]").count() == 2


@pytest.mark.parametrize("is_in_notebook", [False, True])
def test_a_link_unfolds_its_section_and_brings_it_into_view(is_in_notebook, page):
    within = page
    if is_in_notebook:
        page.goto("about:blank")
        page.set_content(f'<iframe srcdoc="{html.escape(page_of(SECTIONS))}" style="width:1500px;height:600px">')
        within = page.frame_locator("iframe")
    contents = within.get_by_role("navigation", name="Contents")
    if contents.get_by_role("link", name="More 4").is_visible():
        contents.get_by_role("link", name="More 4").click()
    else:  # A narrow screen lists only the parts.
        contents.get_by_role("link", name="How this was made").click()
        expect(within.get_by_role("heading", name="More 4")).to_be_in_viewport()
        within.get_by_role("heading", name="More 4").click()
    expect(within.get_by_text("Folded text 4.")).to_be_in_viewport()
    within.locator("#long summary").click()
    within.get_by_role("link", name="Interval").click()
    expect(within.get_by_text("19 times in 20")).to_be_in_viewport()


def test_a_short_report_has_no_contents():
    assert "<nav" in page_of(SECTIONS) and "<nav" not in page_of(SECTIONS[:3])
