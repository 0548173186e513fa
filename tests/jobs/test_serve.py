"""`serve` as a real server on loopback: its API, its limits, and the page of a mended chat model."""

import gc
import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread

import httpx
import pytest
from belief_helpers import mend, save_chat_model
from gradio_client import Client
from helpers import ROOT, probabilities, python, sample_items
from playwright.sync_api import expect
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel, pipeline

from commonsense_lab import InputError, export, push, run_comve
from commonsense_lab.jobs.serve import build_app, serve
from commonsense_lab.publishing.listening import listen, server_of
from commonsense_lab.publishing.service import MAX_BODY_BYTES, MAX_STATEMENTS
from commonsense_lab.publishing.space import write_space

JSON = {"Content-Type": "application/json"}
HOSTILE = "<img src=x onerror=alert(1)>"


@contextmanager
def running(model, explainer=None):
    with listen("127.0.0.1", 0) as listener:
        url, server = f"http://127.0.0.1:{listener.getsockname()[1]}", server_of(build_app(str(model), explainer))
        (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            with httpx.Client(base_url=url, timeout=120) as client:
                yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture(scope="module")
def model(trained):
    return trained("statement").output_dir / "model"


@pytest.fixture(scope="module")
def client(model):
    with running(model) as client:
        yield client


def each_alone(model, texts):
    """By the stock pipeline, in full precision."""
    ranked = pipeline("text-classification", str(model), dtype="float32")(texts, top_k=None, batch_size=1)
    return [each["score"] for own in ranked for each in own if each["label"] == "sense"]


def scored(client, texts):
    return client.post("/v1/score", json={"statements": texts}).json()


def sample_statements():
    return [text for pair in sample_items("statement")["statements"] for text in pair]


def test_a_long_request_gets_what_each_statement_gets_alone(client, model):
    texts = sample_statements()
    assert scored(client, texts * 4) == {"probabilities": pytest.approx(each_alone(model, texts) * 4, abs=1e-5)}
    assert scored(client, []) == {"probabilities": []}


def test_requests_at_the_same_time_get_their_own_answers_beside_bad_ones(client, model):
    texts = sample_statements()[:40]
    with ThreadPoolExecutor(20) as callers:
        answers = list(callers.map(lambda text: scored(client, [text]), [each for t in texts for each in (t, " ")]))
    assert [each["probabilities"][0] for each in answers[::2]] == pytest.approx(each_alone(model, texts), abs=1e-5)
    assert all("blank" in each["detail"] for each in answers[1::2])


def test_a_checkpoint_in_half_precision_does_not_depend_on_its_batch(model, tmp_path):
    AutoModelForSequenceClassification.from_pretrained(model, dtype="bfloat16").save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(model).save_pretrained(tmp_path)
    texts = sample_statements()[:20]
    with running(tmp_path) as client:
        assert scored(client, texts)["probabilities"] == pytest.approx(each_alone(tmp_path, texts), abs=1e-5)


def test_a_statement_that_was_not_read_whole_is_named(client):
    assert scored(client, ["A cat sang.", "The cat sat. " * 500])["cut"] == [1]


@pytest.mark.parametrize(
    ("body", "headers", "message"),
    [
        ('{"statements": ["A cat.", " "]}', JSON, "statements[1]: The statement is blank."),
        ('{"statements": ["A cat \\ud83d"]}', JSON, "ends in half a character"),
        ('{"statements": [1]}', JSON, "statements[0]: Input should be a valid string."),
        ('{"statements": "A cat."}', JSON, "statements: Input should be a valid list."),
        ('{"text": NaN}', JSON, "statements: Field required."),
        ('{"statements": [', JSON, "not JSON"),
        ('{"statements": ["A cat."]}', {"Content-Type": "text/plain"}, "Content-Type: application/json"),
        (json.dumps({"statements": ["a"] * (MAX_STATEMENTS + 1)}), JSON, f"at most {MAX_STATEMENTS} items"),
    ],
    ids=range(8),
)
def test_bad_input_is_told_its_fault(body, headers, message, client):
    answer = client.post("/v1/score", content=body, headers=headers)
    assert answer.status_code == 422 and message in answer.json()["detail"]


@pytest.mark.parametrize("route", ["/v1/score", "/gradio_api/queue/join"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_past_the_limit_is_refused_before_its_end_is_sent(is_chunked, route, client):
    connection, size = HTTPConnection(client.base_url.host, client.base_url.port, timeout=120), MAX_BODY_BYTES + 1
    headers = {"Transfer-Encoding": "chunked"} if is_chunked else {"Content-Length": str(size)}
    connection.request("POST", route, headers=JSON | headers)
    if is_chunked:
        connection.send(f"{size:x}\r\n{' ' * size}\r\n".encode())
    assert connection.getresponse().status == 413
    connection.close()


def test_a_body_in_another_encoding_is_refused(client):
    assert client.post("/v1/score", content='{"statements": ["é"]}'.encode("latin-1"), headers=JSON).status_code == 400


def test_a_body_at_the_limit_is_scored(client):
    body = '{"statements": ["A cat sang."]}'.ljust(client.get("/health").json()["max_body_bytes"])
    assert len(client.post("/v1/score", content=body, headers=JSON).json()["probabilities"]) == 1


def test_the_openapi_page_has_an_example_that_works(client):
    assert "/openapi.json" in client.get("/docs").text
    described = client.get("/openapi.json").json()
    assert set(described["paths"]) == {"/v1/score", "/health"}
    [example] = described["components"]["schemas"]["Statements"]["properties"]["statements"]["examples"]
    assert len(scored(client, example)["probabilities"]) == len(example)


def test_the_request_and_the_limits_in_the_docs_are_the_servers(client):
    manual, health = (ROOT / "docs/service.md").read_text(), client.get("/health").json()
    answer = client.post("/v1/score", content=re.search(r"--json '(.*)'", manual)[1], headers=JSON)
    assert len(answer.json()["probabilities"]) == 2 and health["status"] == "ok"
    assert f"{health['max_body_bytes']:,} bytes" in manual and f"{health['max_statements']:,} statements" in manual


def test_the_page_and_the_api_share_one_model(model, tmp_path):
    app = build_app(str(shutil.copytree(model, tmp_path / "model")))
    gc.collect()
    models = [each for each in gc.get_objects() if issubclass(type(each), PreTrainedModel)]
    own = [each for each in models if each.config.name_or_path == str(tmp_path / "model")]
    assert app.routes and len({each.get_input_embeddings().weight.data_ptr() for each in own}) == 1


def test_a_model_that_only_compares_says_so_and_still_has_its_page(trained):
    with running(trained("pair").output_dir / "model") as client:
        answer = client.post("/v1/score", json={"statements": ["A cat sang.", "I cut the bread."]})
        assert answer.status_code == 400 and "cannot score a single statement" in answer.json()["detail"]
        assert client.get("/health").json()["scores_statements"] is False
        assert "Which is less plausible?" in client.get("/").text


def test_a_port_in_use_is_refused_before_the_model_is_opened():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"in use.*another --host"):
        serve("no such model", "127.0.0.1", taken.getsockname()[1], None)


@pytest.mark.slow
class TestAnExport:
    @pytest.fixture(scope="class")
    def exported(self, model, tmp_path_factory):
        export(model, folder := tmp_path_factory.mktemp("export") / "fast")
        return folder

    def test_the_api_and_the_page_give_the_checkpoints_probabilities(self, exported, model, trained, page):
        texts = [HOSTILE, "I cut the bread.", "The cat sat. " * 200]
        expected = each_alone(model, texts[:2])
        with running(exported) as client:
            answer = scored(client, texts)
            assert answer["probabilities"][:2] == pytest.approx(expected, abs=1e-5) and answer["cut"] == [2]
            page.goto(str(client.base_url))
            page.get_by_role("textbox", name="Statements").fill("\n".join(texts))
            page.get_by_role("button", name="Score").click()
            expect(page.locator("#probabilities li").first).to_have_text(f"{HOSTILE} {expected[0]:.0%}", timeout=60_000)
            expect(page.locator("#answer")).to_contain_text("The model read only a part.")
            page.goto("about:blank")
            shares = Client(str(client.base_url), verbose=False).predict("\n".join(texts[:2]), api_name="/score")
        # The checkpoint's pipeline gives the chance that each is the nonsense, and the export that it is the truth.
        nonsense = probabilities(trained("statement").pipeline, [{"statements": texts[:2]}])
        by_place = sorted(shares["confidences"], key=lambda each: each["label"])
        assert [each["confidence"] for each in by_place] == pytest.approx(nonsense[::-1], abs=1e-5)

    def test_it_takes_an_explainer(self, exported, model, causal, tmp_path):
        writer = run_comve("sample", causal(), subtask="c", max_steps=1, max_new_tokens=4, output_dir=tmp_path)
        texts = sample_statements()[:4]
        worst = min(zip(each_alone(model, texts), texts, strict=True))[1]
        with running(exported, str(tmp_path / "model")) as client:
            _, reason = Client(str(client.base_url), verbose=False).predict("\n".join(texts), api_name="/score")
        assert reason and reason == writer.pipeline(worst)["reason"]

    def test_it_imports_no_torch_and_is_no_space(self, exported, tmp_path):
        program = "import sys; from commonsense_lab.jobs.serve import build_app; build_app(sys.argv[1]); "
        assert python("-c", program + "print('torch' in sys.modules)", exported).stdout.strip() == "False"
        with pytest.raises(InputError, match="commonsense-lab serve"):
            write_space(str(exported), tmp_path / "space")


@pytest.mark.slow
class TestAMendedChatModel:
    @pytest.fixture(scope="class")
    def mending(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("mending")
        base = save_chat_model(folder / "base")
        mend(base, output_dir=folder / "run", teach_known=True)
        return base, folder / "run"

    @staticmethod
    def replies(question, *models):
        """By the stock pipeline. A reply that goes on is shown with an ellipsis."""
        turns, options = [{"role": "user", "content": question}], {"max_new_tokens": 48, "do_sample": False}
        chats = [pipeline("text-generation", str(model))(turns, **options)[0] for model in models]
        return [chat["generated_text"][-1]["content"].strip() for chat in chats]

    def test_both_replies_stand_side_by_side_on_a_phone(self, mending, page):
        base, run = mending
        expected = self.replies(HOSTILE, base, run / "model")
        assert expected[0] != expected[1]
        page.set_viewport_size({"width": 360, "height": 700})
        with running(run) as client:
            page.goto(str(client.base_url))
            boxes = [page.get_by_role("textbox", name=name) for name in ("Base model", "Mended model")]
            page.get_by_role("textbox", name="Question").fill(HOSTILE)
            page.get_by_role("button", name="Ask").click()
            for box, reply in zip(boxes, expected, strict=True):
                expect(box).to_have_value(re.compile(f"^{re.escape(reply)}…?$"), timeout=60_000)
            assert boxes[0].bounding_box()["x"] < boxes[1].bounding_box()["x"]
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert page.locator("img[src=x]").count() == 0 and str(base) not in client.get("/config").text
            page.get_by_role("textbox", name="Question").fill(" ")
            page.get_by_role("button", name="Ask").click()
            expect(page.locator("#refusal")).to_contain_text("write something")
            expect(boxes[1]).to_have_value("")
            assert client.post("/v1/score", json={"statements": ["Ice is cold."]}).status_code == 400
            page.goto("about:blank")

    @pytest.mark.parametrize("place", ["its run", "the Hub"])
    def test_the_model_alone_finds_its_base(self, place, mending, hub, tmp_path):
        base, model = mending[0], mending[1] / "model"
        expected = self.replies("Why?", base, model)
        if place == "the Hub":
            hub.commits["model", "me/base"] = {"1" * 40: {file.name: file.read_bytes() for file in base.iterdir()}}
            card = shutil.copytree(model, tmp_path / "copy") / "README.md"
            card.write_text(card.read_text().replace("---\n", "---\nbase_model: me/base\n", 1))
            push(card.parent, model := "me/served")
        with running(model) as client:
            *replies, _ = Client(str(client.base_url), verbose=False).predict("Why?", api_name="/ask")
        assert [reply.removesuffix("…") for reply in replies] == expected

    def test_a_copy_whose_base_is_unknown_is_told_the_cure(self, mending, tmp_path):
        with pytest.raises(InputError, match="its card names none"):
            build_app(str(shutil.copytree(mending[1] / "model", tmp_path / "model")))
