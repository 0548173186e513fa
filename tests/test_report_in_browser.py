import pandas as pd
import pytest

from commonsense_lab import load_norms, run_probe

HOSTILE = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def opened(browser, encoder, tmp_path_factory):
    """The page, its table as stored, and whatever the page did that it should not."""
    folder, mishaps = tmp_path_factory.mktemp("report"), []
    norms = load_norms("sample").map(lambda row: {"category": HOSTILE} if row["attribute"] == "has wheels" else {})
    run_probe(norms, encoder(), knowledge="conceptnet=sample", layers=["last", "1"], output_dir=folder)
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: mishaps.append(what))
    page.on("request", lambda request: request.url.endswith("/report.html") or mishaps.append(request.url))
    page.goto((folder / "report.html").as_uri())
    return page, pd.read_csv(folder / "attributes.csv", keep_default_na=False), mishaps


def column(page, heading):
    number = page.locator("#attributes th").all_text_contents().index(heading) + 1
    return page.locator(f"#attributes tbody tr:visible td:nth-child({number})").all_text_contents()


def test_the_page_draws_its_figures_and_fetches_and_runs_nothing_else(opened):
    page, _, mishaps = opened
    widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == 4 and min(widths) > 500
    assert HOSTILE in column(page, "category")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert mishaps == []


def test_a_heading_sorts_by_number_in_both_directions(opened):
    page, table, _ = opened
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
    search.fill("")
    assert len(column(page, "attribute")) == 60
