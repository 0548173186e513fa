"""Every kind of report, as a reader meets it in a browser: it answers first, and explains its terms once."""

import re
from functools import cache

import pytest
from belief_helpers import FACTS, PAIRS, against, mend, save_chat_model
from helpers import CLAIMS
from playwright.sync_api import expect

import commonsense_lab as lab

pytestmark = pytest.mark.slow

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
TEACHING = {"knowledge": ["triples=sample"], "max_facts": 40, "max_steps": 2, "controls": "first"}
# Each word that a reader may not know, with the entry that must explain it.
JARGON = {
    **{"interval": "Interval", "bootstrap": "Paired bootstrap", "Holm": "Holm's p", "noise": "Noise", "F1": "F1"},
    **{"average precision": "Average precision", "AUROC": "AUROC", "calibration error": "Calibration error"},
    **{"BLEU": "BLEU", "chrF": "chrF", "perplexity": "Perplexity", "counterpart": "Counterpart"},
}
KINDS = (
    *("audit", "audits", "compared audits", "benchmark", "benchmarks", "ranking", "compare", "sweep", "seeds", "probe"),
    *("comve", "subtask c", "mcscript", "beliefs", "facts", "own facts", "norms"),
)


@pytest.fixture(scope="module")
def made(encoder, causal, masked, trained, tmp_path_factory):
    """made(kind) is a finished run with that kind of report."""
    root = tmp_path_factory.mktemp("reports")
    chat, facts = save_chat_model(root / "chat"), {"statements": "sample"}
    for system in ("svm", "encoder"):
        (root / f"{system}.yaml").write_text(f"system: {system}\nmodel_name_or_path: {encoder()}\nmax_steps: 1\n")
    configs = [str(root / "svm.yaml"), str(root / "encoder.yaml")]

    def audits_of(run):
        return [run.output_dir / folder for folder in run.results["models"].values()]

    jobs = {
        "audit": lambda **kept: lab.run_audit(facts, chat, **kept),
        "audits": lambda **kept: lab.run_audit({"statements": FACTS}, [chat, causal()], **kept),
        "compared audits": lambda **kept: lab.compare(audits_of(run("audits")), **kept),
        "benchmark": lambda **kept: lab.run_tasks({"claims": CLAIMS[:1]}, causal(), **kept),
        "benchmarks": lambda **kept: lab.run_tasks({"quiz": "sample", "comve_a": "sample"}, causal(), **kept),
        "ranking": lambda **kept: lab.run_tasks("sample", [causal(), masked], **kept),
        "compare": lambda **kept: lab.compare([trained(each).output_dir for each in ("statement", "pair")], **kept),
        "sweep": lambda **kept: lab.run_comve("sample", compare=configs, seeds=[1], **kept),
        "seeds": lambda **kept: lab.run_comve("sample", system="svm", seeds=[1, 2], **kept),
        "probe": lambda **kept: lab.run_probe("sample", encoder(), knowledge="conceptnet=sample", **kept),
        "comve": lambda **_: trained("statement"),
        "subtask c": lambda **kept: lab.run_comve("sample", causal(), subtask="c", max_new_tokens=4, **kept),
        "mcscript": lambda **_: trained("shared"),
        "beliefs": lambda **kept: mend(chat, against(chat, PAIRS), tasks="sample", **kept),
        "facts": lambda **kept: lab.run_mend("sample", masked, tasks="sample", **TEACHING, **kept),
        "own facts": lambda **kept: lab.run_mend(model=encoder(), **TEACHING | {"controls": "none"}, **kept),
        "norms": lambda **kept: lab.run_mend("sample", masked, **TEACHING | {"controls": "none"}, **kept),
    }

    @cache
    def run(kind):
        return jobs[kind](output_dir=root / kind)

    return run


@pytest.fixture(params=KINDS)
def opened(request, made, browser):
    run, mishaps = made(request.param), []
    page = browser.new_page(viewport=DESKTOP)
    page.on("pageerror", lambda error: mishaps.append(error))
    page.goto((run.output_dir / "report.html").as_uri())
    yield page, run
    page.close()
    assert mishaps == []


def test_it_opens_with_one_sentence_one_picture_and_what_went_wrong(opened):
    page, run = opened
    answer = page.locator("#answer")
    sentence = answer.inner_text()
    assert sentence == run.summary[0] and sentence.endswith(".") and not re.search(r"[.?!] |\(|\n", sentence)
    assert len(sentence.split()) <= 45 and not [word for word in JARGON if word in sentence]
    assert re.search(r"\d", answer.locator("strong").inner_text())

    picture, wrong = page.locator("img:visible"), page.get_by_role("heading", name="What went wrong")
    assert page.locator("h2").first.inner_text() == "What went wrong" and picture.count() == 1
    for screen in (DESKTOP, PHONE):
        page.set_viewport_size(screen)
        for part in (answer, picture, wrong):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert answer.bounding_box()["y"] < picture.bounding_box()["y"] <= wrong.bounding_box()["y"]
        # The picture's letters are still 8 pixels high, or more.
        assert picture.evaluate("image => image.width / image.naturalWidth") > 0.64
    assert page.locator("details[open]").count() == page.locator("#part-wrong details[open]").count() <= 2

    page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true; })")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.get_by_role("button", name="LaTeX").count() == page.locator("table").count() >= 3
    text, prose = page.inner_text("main"), " ".join(page.locator("#answer, h3, .note, li, th").all_inner_texts())
    figures = " ".join([prose, repr(run), *page.locator("td.number").all_text_contents()])
    assert not re.search(r"\b(nan|NaN)\b|-100\.0 (to )?100\.0|\b0\.0% to 100\.0%", figures)

    explained = page.locator("dt").all_inner_texts()
    assert {entry for word, entry in JARGON.items() if re.search(rf"(?i)\b{word}\b", prose)} <= set(explained)
    assert {text.count(meaning) for meaning in page.locator("dd").all_inner_texts()} == {1}
    ids = page.locator("[id]").evaluate_all("parts => parts.map(part => part.id)")
    linked = page.locator("a").evaluate_all("links => links.map(link => decodeURIComponent(link.hash.slice(1)))")
    assert len(ids) == len(set(ids)) and set(linked) <= set(ids)
