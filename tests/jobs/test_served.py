"""A served model whose server fails, objects or gives secrets away. `test_real_servers.py` has those that work."""

import os
import re
import signal
import subprocess
import sys
import threading
import traceback
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest
from helpers import ROOT, python
from pandas import DataFrame

from benchmarks.stand_in import StandIn, written
from commonsense_lab import InputError, evaluate, run_audit, run_tasks, scorer_of
from commonsense_lab.arguments import PlaceArguments
from commonsense_lab.models.server import Server
from commonsense_lab.runs.kept_replies import KeptReplies
from commonsense_lab.tasks.prompting import Turn
from commonsense_lab.tasks.replies import Reply

KEY = "sk-test-0123456789abcdef"
SUMS = DataFrame(
    {"question": f"What is {n} plus 1?", "choices": [str(n + 1), "99"][:: 1 - 2 * (n % 2)], "label": n % 2}
    for n in range(16)
)
SOON = {"retry-after-ms": 1}
FAULTS = {
    "429": ((429, {"error": {"message": "slow down"}}, SOON), "too busy.*slow down.*--num_concurrent"),
    "500": ((500, "out of memory", SOON), "failed.*out of memory"),
    "400": ((400, {"detail": "too long"}, {}), "too long.*--num_fewshot"),
    "empty": ("", "empty or malformed"),
    "not JSON": ('{"choices": [', "empty or malformed"),
    "no choices": ({"choices": []}, "empty or malformed"),
    "no content": ({"choices": [{"message": {"content": None}, "finish_reason": "stop"}]}, "empty or malformed"),
    "aborted": ({"choices": [{"message": {"content": "B"}, "finish_reason": "abort"}]}, "empty or malformed"),
    "hang": (None, "did not answer within 2 seconds.*--request_timeout"),
}


def number_in(request):
    return int(found[1]) if (found := re.search(r"What is (\d+) plus", request.text)) else None


def knowing(request):
    """A model that adds correctly, in whichever order the choices stand."""
    right = number_in(request) is not None and re.search(rf"([AB])\. {number_in(request) + 1}\n", request.text)
    return written(request, f"The answer is ({right[1]})." if right else "A")


def asked(server):
    return Counter(number for number in map(number_in, server.requests) if number is not None)


def run_on(server, **settings):
    return run_tasks({"sums": SUMS}, "stand-in", base_url=server.url, do_eval=True, **settings)


def accuracy(run, kind="accuracy"):
    return run.results["tasks"]["sums"][f"eval_{kind}"]


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ExitStack() as stack:
        yield lambda answer=knowing, **options: stack.enter_context(StandIn(answer, **options))


@pytest.fixture
def forever():
    """Waiting for it hangs until the test is over."""
    yield (event := threading.Event())
    event.set()


def test_a_server_without_likelihoods_is_asked_to_write_and_its_tokens_are_counted(serve, tmp_path):
    run = run_on(server := serve(), output_dir=tmp_path, rotate_choices=True, system_instruction="Be brief.")
    assert accuracy(run) == accuracy(run, "accuracy_rotated") == 1
    posted = [request for request in server.requests if request.body]
    assert posted[-1].body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert "authorization" not in posted[-1].headers
    usage = sum((Counter(knowing(request)["usage"]) for request in posted), Counter())
    assert run.results["usage"] == {"requests": len(posted), "reused": 0, **usage}
    assert f"It read {usage['prompt_tokens']:,} tokens" in run.report and "generate was chosen" in run.report
    assert sorted(file.name for file in tmp_path.iterdir()) == sorted(["results.json", *run.results["files"]])
    with pytest.raises(InputError, match="already holds"):
        run_on(server, output_dir=tmp_path)
    assert len([request for request in server.requests if request.body]) == len(posted)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_request_stops_the_run_which_then_asks_only_for_the_rest(serve, forever, tmp_path, fault):
    reply, message = FAULTS[fault]

    def failing(request):
        if number_in(request) != 9:
            return knowing(request)
        return forever.wait() if reply is None else reply

    server, patience = serve(failing), {"request_timeout": 2} if fault == "hang" else {}
    with pytest.raises(InputError, match=f"{message}.*asks only for the rest"):
        run_on(server, output_dir=tmp_path, max_retries=1, num_concurrent=1, **patience)
    assert asked(server) == {**dict.fromkeys(range(9), 1), 9: 1 if fault == "400" else 2}
    assert not (tmp_path / "results.json").exists()
    server.answer, server.requests = knowing, []
    run = run_on(server, output_dir=tmp_path)
    assert accuracy(run) == 1 and run.results["usage"]["reused"] == 9
    assert asked(server) == dict.fromkeys(range(9, 16), 1)


@pytest.mark.parametrize("fault", ["429", "500", "empty"])
def test_a_fault_that_passes_changes_neither_the_format_nor_the_score(serve, fault):
    def flaky(request):
        is_first = [each.body for each in server.requests].count(request.body) == 1
        return FAULTS[fault][0] if is_first else echoing(request)

    server = serve(flaky)
    run = run_on(server, max_eval_samples=2)
    assert run.results["asked"]["answer_format"] == "cloze" and accuracy(run) == 1


def test_a_fault_in_the_trial_does_not_choose_the_format_and_evaluate_keeps_the_cure(serve):
    server = serve(
        lambda request: FAULTS["429"][0] if "echo" in request.body or number_in(request) else knowing(request)
    )
    with pytest.raises(InputError, match=r"too busy.*--answer_format generate"):
        run_on(server)
    with pytest.raises(InputError, match="Lower --num_concurrent, raise --max_retries"):
        evaluate(scorer_of("stand-in", base_url=server.url, answer_format="generate"), SUMS)


def test_replies_in_flight_are_kept_when_another_request_fails(serve, tmp_path):
    together = threading.Barrier(8, timeout=60)  # which only eight requests at once can pass

    def failing(request):
        if (number := number_in(request)) is not None and number < 8:
            together.wait()
        return FAULTS["400"][0] if number == 0 else knowing(request)

    with pytest.raises(InputError, match="too long"):
        run_on(server := serve(failing), output_dir=tmp_path)
    server.answer = knowing
    assert accuracy(run_on(server, output_dir=tmp_path)) == 1
    assert asked(server) == {**dict.fromkeys(range(16), 1), 0: 2}


def test_kept_replies_outlive_a_torn_line_and_belong_to_one_address_model_and_request(tmp_path):
    kept = KeptReplies(tmp_path, "here", "a")
    for number in range(2):
        kept.put({"prompt": number}, {"read": number})
    kept.file.write_bytes(kept.file.read_bytes()[:-3])
    KeptReplies(tmp_path, "here", "a").put({"prompt": 2}, {"read": 2})
    again = KeptReplies(tmp_path, "here", "a")
    assert [(again.get({"prompt": number}) or {}).get("read") for number in range(3)] == [0, None, 2]
    assert again.get({"prompt": 0, "max_tokens": 1}) is None
    assert not any(KeptReplies(tmp_path, *other).get({"prompt": 0}) for other in [("there", "a"), ("here", "b")])


def echoing(request, opening=(), shown=str):
    """Each byte outside ASCII is a token, and so is each word. A token costs its bytes, and 99 costs more."""
    pieces = re.findall(rb"[\x80-\xff]|\s*[!-~]+|\s+", request.text.encode())
    tokens = [*opening, *(piece.decode() if piece.isascii() else shown(piece) for piece in pieces), " 99"]
    values = [0] * len(opening) + [-len(piece) - 5 * (piece == b" 99") for piece in pieces] + [-50]
    found = {"tokens": tokens, "token_logprobs": [None, *values[1:]], "text_offset": [-1] * len(tokens)}
    return {"choices": [{"text": request.text + " 99", "logprobs": found}]}


@pytest.mark.parametrize("opening", [(), ("<s>",)])
@pytest.mark.parametrize("shown", [lambda _: "", lambda _: "\ufffd", lambda piece: f"bytes:\\x{piece.hex()}"])
def test_an_echo_is_read_however_the_server_shows_a_bos_and_parts_of_characters(serve, opening, shown):
    server = serve(lambda request: echoing(request, opening, shown))
    pairs = [("Où est", " le chat"), ("The 猫", " is here"), ("It is", " café"), ("猫喝", "牛奶"), ("", "猫 sleeps")]
    found = Server("stand-in", PlaceArguments(base_url=server.url)).log_likelihoods(pairs)
    assert list(found) == [-len(continuation.encode()) for _, continuation in pairs]


@pytest.mark.parametrize(
    "logprobs",
    [
        {"tokens": [" milk"], "token_logprobs": [-1.0]},  # only of what was written
        {"content": [{"token": " milk", "logprob": -1.0, "top_logprobs": []}]},
        {"tokens": ["Question: What do cows give?\nAnswer:", " milk", "."], "token_logprobs": [None, None, -1.0]},
    ],
)
def test_an_echo_of_the_text_alone_is_not_taken_for_likelihoods(serve, logprobs):
    server = serve(lambda request: {"choices": [{"text": request.text + " milk", "logprobs": logprobs}]})
    with pytest.raises(InputError, match=r"ignores `echo`.*--answer_format generate"):
        run_on(server, answer_format="cloze")
    assert not asked(server)


def test_a_reasoning_model_is_asked_without_the_settings_that_it_refuses(serve):
    def reasoning(request):
        if "messages" not in request.body:
            return 404, {"error": {"message": "This is a chat model."}}, {}
        if refused := [name for name in ("max_tokens", "temperature") if name in request.body]:
            return 400, {"error": {"message": f"Unsupported parameter: '{refused[0]}'."}}, {}
        answer = knowing(request)["choices"][0]["message"]["content"]
        return {
            0: written(request, None, "length", reasoning_content=answer),
            1: written(request, "", reasoning=answer),
            2: written(request, None, refusal="I cannot help."),
        }.get(number_in(request), written(request, answer, reasoning_content="The answer is A. No, the answer is B."))

    run = run_on(server := serve(reasoning), max_new_tokens=77)
    assert [accuracy(run, kind) for kind in ("accuracy", "cut_off", "unreadable")] == [14 / 16, 1, 1]
    assert server.requests[-1].body["max_completion_tokens"] == 77 and set(asked(server).values()) == {1}
    assert "refused a temperature of 0" in repr(run)
    with pytest.raises(InputError, match=r"thinks before it answers.*--answer_format generate"):
        run_on(server, answer_format="letter")


def test_a_letter_that_is_not_among_the_likeliest_tokens_is_never_chosen(serve):
    def listing(request):
        shares = {0: {"The": 0.5, "AB": 0.2, "C": 0.1}, 1: {"The": 0.5, "B": 0.1}, 3: {"The": 0.9, "A": 1e-8}}
        shares = shares.get(number_in(request)) or {"B": 0.3, "A": 0.25, " A": 0.2}
        listed = [{"token": token, "logprob": np.log(share)} for token, share in shares.items()]
        reply = written(request, "B")
        reply["choices"][0]["logprobs"] = {"content": [{"top_logprobs": listed}]}
        return reply

    scorer = scorer_of("stand-in", base_url=serve(listing).url, answer_format="letter")
    result = evaluate(scorer, SUMS, max_items=4)
    np.testing.assert_allclose(result.scores.probabilities, [[np.nan] * 2, [0, 1], [0.6, 0.4], [np.nan] * 2])
    assert result.figures["unreadable"] == 2


def test_half_a_character_in_a_reply_is_replaced(serve, tmp_path):
    run = run_on(serve(lambda request: written(request, "B. \ud83d")), output_dir=tmp_path)
    assert set(run.tables["eval_choices"]["reply"]) == {"B. ?"}


def test_a_server_that_only_writes_is_audited_by_its_answers(serve):
    def believing(request):  # It holds tomatoes to be blue, and all else as it is.
        holds = ("blue" in request.text) == ("tomato" in request.text) and " not " not in request.text
        return written(request, "Yes it is." if holds else "No it is not.")

    facts = DataFrame({"statement": ["A lemon is yellow.", "A tomato is red."]})
    facts["false_statement"] = ["A lemon is blue.", "A tomato is blue."]
    run = run_audit({"statements": facts}, "stand-in", base_url=serve(believing).url)
    assert run.tables["beliefs"][["statement", "verdict"]].values.tolist() == [
        ["A tomato is red.", "wrong"],
        ["A lemon is yellow.", "known"],
    ]
    assert run.results["scored_by"] == "generation" and run.results["yes_share"] == 0.5


def test_plain_text_is_read_to_the_end_of_its_first_line_with_words(serve):
    server = serve(lambda request: written(request, "" if "stop" in request.body else "\n B\nQuestion:", "length"))
    assert Server("stand-in", PlaceArguments(base_url=server.url)).write(["Answer:"]) == [Reply("B")]


def test_the_key_goes_to_the_server_alone_and_is_in_no_file_or_message(serve, monkeypatch, tmp_path, caplog):
    def repeating(request):
        heard = f"You sent {request.headers['authorization']}"
        return (500, {"error": {"message": heard}}, SOON) if number_in(request) == 3 else written(request, heard)

    server, elsewhere = serve(repeating), serve()
    others = {"BASE_URL": elsewhere.url, "ORG_ID": "other", "PROJECT_ID": "other", "ADMIN_KEY": "other"}
    for name, value in (others | {"CUSTOM_HEADERS": "X-Token: other\nAuthorization: other", "API_KEY": KEY}).items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(InputError, match=r"You sent Bearer \[OPENAI_API_KEY\]") as raised:
        run_on(server, output_dir=tmp_path / "stopped", max_retries=0)
    run_on(server, output_dir=tmp_path / "finished", max_eval_samples=2)
    stored = {file.parent.name + file.suffix: file.read_text() for file in tmp_path.glob("*/*")}
    assert "You sent" in stored["stopped.jsonl"] and "You sent" in stored["finished.html"]
    assert not [file for file in tmp_path.glob("*/*") if KEY in file.read_text()]
    assert KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert not [request for request in server.requests if "other" in str(request.headers)]

    server.answer = lambda request: (307, "", {"location": elsewhere.url + request.path.removeprefix("/v1")})
    with pytest.raises(InputError, match=f"redirects to {elsewhere.url}"):
        run_on(server)
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("address", "key", "message"),
    [
        ("http://me:secret@127.0.0.1:{}/v1", "", "put the key into OPENAI_API_KEY"),
        ("http://127.0.0.1:{}/v1?key=secret", "", "put the key into OPENAI_API_KEY"),
        ("127.0.0.1:{}/secret", "", "a whole address"),
        ("http://127.0.0.1:secret/v1", "", "a whole address"),
        ("http://127.0.0.1:{}/v1", "secret\nsecret", "line break"),
        ("http://127.0.0.1:{}/v1", "secret", "cannot be reached.*Start it, or correct --base_url"),
    ],
)
def test_a_bad_address_or_key_is_refused_before_any_work(address, key, message, free_port, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(InputError, match=message) as raised:
        run_tasks(["sample"], "stand-in", base_url=address.format(free_port), output_dir=tmp_path / "run")
    assert "secret" not in str(raised.value) and not (tmp_path / "run").exists()


def test_a_missing_key_is_asked_for(serve):
    with pytest.raises(InputError, match=r"needs a key\. Set OPENAI_API_KEY"):
        run_on(serve(lambda request: (401, "", {}), models=()))


def test_a_name_is_checked_against_the_list_and_else_by_trial(serve):
    def strict(request):
        return knowing(request) if request.body.get("model") == "stand-in" else (404, {"error": "no such model"}, {})

    aliased = serve(strict, models=["stand-in:latest"])
    assert run_on(aliased, max_eval_samples=1).results["server"]["name_confirmed"]
    with pytest.raises(InputError, match=r"no such model.*Did you mean 'stand-in:latest'"):
        scorer_of("standin:latest", base_url=aliased.url)
    with pytest.raises(InputError, match=r"Name the model.*stand-in:latest"):
        run_tasks(["sample"], base_url=aliased.url)
    assert "may have run another model" in repr(run_on(serve(models=()), max_eval_samples=1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({flag: True}, f"--{flag} is for a model on this machine") for flag in ("do_train", "load_in_4bit")),
        ({"dtype": "float16"}, "--dtype is for"),
        ({"device_map": "auto"}, "--device_map is for"),
        ({"seeds": [1, 2]}, "--seeds is for"),
        ({"answer_format": "cloze", "apply_chat_template": True}, "leave out --apply_chat_template"),
        ({"rotate_choices": True}, "--answer_format letter"),
    ],
)
def test_flags_that_a_server_cannot_follow_are_refused(serve, settings, message):
    with pytest.raises(InputError, match=message):
        run_on(server := serve(echoing), **settings)
    assert not asked(server)


def test_a_chat_is_refused_with_the_cure_by_a_model_without_a_template(serve):
    server = serve(lambda request: (400, "no template", {}) if "messages" in request.body else knowing(request))
    with pytest.raises(InputError, match=r"no template.*--apply_chat_template false"):
        Server("stand-in", PlaceArguments(base_url=server.url)).write([(Turn("user", "Hello"),)])
    assert accuracy(run_on(server, apply_chat_template=False)) == 1


def command(server, folder):
    SUMS.to_json(folder / "sums.jsonl", orient="records", lines=True)
    flags = ["--tasks", folder / "sums.jsonl", "--model_name_or_path", "stand-in", "--output_dir", folder / "run"]
    return [ROOT / "run_tasks.py", *flags, "--do_eval", "--base_url", server.url]


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_server_that_hangs(serve, forever, tmp_path):
    hangs = threading.Event()

    def hanging(request):
        if number_in(request) == 5:
            hangs.set()
            forever.wait()
        return knowing(request)

    server = serve(hanging)
    # A shell starts its background jobs with SIGINT ignored, and they pass that on.
    start = "import runpy, signal, sys; signal.signal(2, signal.default_int_handler); del sys.argv[0]; "
    start += "runpy.run_path(sys.argv[0], run_name='__main__')"
    flags = [*command(server, tmp_path), "--num_concurrent", "1", "--request_timeout", "3600"]
    process = subprocess.Popen([sys.executable, "-c", start, *flags], cwd=ROOT, env=os.environ)
    try:
        assert hangs.wait(300)
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == -signal.SIGINT
    finally:
        process.kill()
    server.answer = knowing
    assert accuracy(run_on(server, output_dir=tmp_path / "run")) == 1
    assert asked(server) == {**dict.fromkeys(range(16), 1), 5: 2}


@pytest.mark.slow
def test_two_processes_ask_nothing_twice(serve, free_port, tmp_path):
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", free_port]
    printed = python(*launch, *command(server := serve(), tmp_path), "--use_cpu").stdout
    assert printed.count("Report:") == 1 and '"processes": 2' in (tmp_path / "run/results.json").read_text()
    sent = [(request.path, str(request.body)) for request in server.requests]
    assert len(sent) == len(set(sent)) and len(asked(server)) == 16


def test_a_key_that_openai_issued_goes_to_another_server_only_if_that_is_trusted(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-made-up-T3BlbkFJ-0123")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    server = serve(knowing)
    run_on(server, max_eval_samples=1)
    assert not [request for request in server.requests if key in str(request.headers)]
    with pytest.raises(InputError, match="set OPENAI_BASE_URL"):
        run_on(serve(lambda request: (401, "", {}), models=()))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/")
    run_on(server, max_eval_samples=1)
    assert server.requests[-1].headers["authorization"] == f"Bearer {key}"
