import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from commonsense_lab import load_norms, run_probe
from commonsense_lab.reporting.findings import Answer, Findings, Part, Section
from commonsense_lab.reporting.page import Report

HOSTILE = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    norms = load_norms("sample").map(lambda row: {"category": HOSTILE} if row["attribute"] == "has wheels" else {})
    norms = norms.map(lambda row: {"category": "is a stool"} if row["attribute"] == "has legs" else {})
    run_probe(norms, encoder(), knowledge="conceptnet=sample", layers=["last", "1"], output_dir=folder)
    return folder


@pytest.fixture
def opened(browser, folder):
    """The page, its table as stored, and whatever the page did that it should not."""
    mishaps = []
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: mishaps.append(what))
    page.on(
        "request", lambda request: request.url.partition("#")[0].endswith("/report.html") or mishaps.append(request.url)
    )
    page.goto((folder / "report.html").as_uri() + "#attributes")
    yield page, pd.read_csv(folder / "attributes.csv", keep_default_na=False), mishaps
    page.close()


def show_all(page):
    page.locator("#attributes").get_by_role("button", name="Show all 60").click()


def column(page, heading):
    number = page.locator("#attributes th").all_text_contents().index(heading) + 1
    cells = page.locator(f"#attributes tbody tr:visible td:nth-child({number})")
    # A long cell also holds the button that unfolds it.
    return cells.evaluate_all("cells => cells.map(cell => (cell.querySelector('div') ?? cell).textContent)")


def test_the_page_draws_its_figures_and_fetches_and_runs_nothing_else(opened):
    page, _, mishaps = opened
    show_all(page)
    assert not re.search(r"(Table|Figure) \d|the paper", page.text_content("main"))
    widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == 5 and min(widths) > 500
    assert HOSTILE in column(page, "category")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert mishaps == []


def test_a_heading_sorts_by_number_in_both_directions(opened):
    page, table, _ = opened
    show_all(page)
    heading = page.locator("#attributes").get_by_role("button", name="positives")
    for descending in (False, True):
        heading.click()
        assert list(map(int, column(page, "positives"))) == sorted(table["positives"], reverse=descending)
    page.locator("#attributes").get_by_role("button", name="random weights F1").click()
    shown = column(page, "random weights F1")
    assert shown[-15:] == [""] * 15 and shown[:-15] == sorted(shown[:-15], key=float)


def test_the_search_finds_attributes_and_their_wrong_objects(opened):
    page, table, _ = opened
    search = page.locator("#attributes").get_by_role("searchbox")
    search.fill("HAS wheels")
    rows = table[table["attribute"] == "has wheels"]
    assert column(page, "attribute") == ["has wheels"] * 4
    assert sorted(column(page, "missed")) == sorted(rows["missed"])
    assert sorted(column(page, "predicted but unlisted")) == sorted(rows["predicted_but_unlisted"])
    assert page.locator("#attributes output").text_content() == "4 of 60 rows"
    search.fill("is a tool")
    assert column(page, "attribute") == ["is a tool"] * 4
    search.fill("whee, conceptnet")
    assert column(page, "attribute") == ["has wheels"] * 2


def test_after_back_the_rows_are_those_of_the_search_box(opened):
    page, _, _ = opened
    search = page.locator("#attributes").get_by_role("searchbox")
    search.fill("has wheels")
    page.goto("about:blank")
    page.go_back()
    assert len(column(page, "attribute")) == {"": 25, "has wheels": 4}[search.input_value()]


def test_sorting_brings_the_first_row_into_view_and_the_weakest_can_be_first(opened, folder):
    page, _, _ = opened
    show_all(page)
    rows = page.locator("#attributes tbody tr")
    rows.last.scroll_into_view_if_needed()
    expect(rows.first).not_to_be_in_viewport()
    page.locator("#attributes").get_by_role("button", name="weakness rank").dispatch_event("click")
    expect(rows.first).to_be_in_viewport()
    weak = pd.read_csv(folder / "deficient.csv").sort_values("rank", kind="stable")
    assert column(page, "attribute")[: len(weak)] == weak["attribute"].tolist()
    assert column(page, "weakness rank") == [*map(str, weak["rank"]), *[""] * (60 - len(weak))]


CLIPPED = """[...document.querySelectorAll("body *")].filter(part => getComputedStyle(part).overflow !== "visible"
    && !part.matches("img, input") && (part.scrollHeight > part.clientHeight || part.scrollWidth > part.clientWidth))"""


def test_what_is_folded_says_so_and_print_has_everything(opened):
    page, _, _ = opened
    assert len(column(page, "attribute")) == 25
    expect(
        page.locator("#attributes").get_by_role("button", name="These are the first 25 rows. Show all 60")
    ).to_be_visible()
    page.set_viewport_size({"width": 700, "height": 900})  # a sheet of paper
    page.emulate_media(media="print")
    assert len(column(page, "attribute")) == 60 and page.evaluate(f"{CLIPPED}.length") == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_a_long_cell_unfolds(browser):
    section = Section("long", "Long", "", pd.DataFrame({"names": ["a name; " * 400]}), Part.WRONG)
    results = {"format_version": 1, "settings": {}, "data_checksums": {}, "versions": {}}
    page = browser.new_page()
    page.set_content(Report("A report", Findings([Answer("It is long.")], sections=[section])).page(results))
    assert page.evaluate(f"{CLIPPED}.length") == 1
    page.get_by_role("button", name="Show more").click()
    assert page.evaluate(f"{CLIPPED}.length") == 0


@pytest.mark.parametrize("width", [320, 390, 600, 800, 1024])
def test_a_rows_name_and_its_figures_are_seen_together_at_any_width(width, opened):
    page, _, _ = opened
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    row = page.locator("#attributes tbody tr").first
    row.scroll_into_view_if_needed()
    for name in ("attribute", "F1"):
        expect(row.locator(f"[data-name='{name}']")).to_be_in_viewport(ratio=0.99)
