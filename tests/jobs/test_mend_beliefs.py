"""`run_mend.py --method beliefs` from end to end, on tiny models."""

import gc
import json
import shutil
import signal
import traceback
from copy import deepcopy
from operator import itemgetter
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from belief_helpers import FACTS, PAIRS, against, files_in, leads, mend, save_chat_model, texts_of
from helpers import ROOT, csv_rows
from openai import OpenAI
from pandas import DataFrame, read_csv
from peft import PeftModel
from safetensors.torch import load_file
from transformers import (
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    GenerationConfig,
    LlamaForCausalLM,
)

import commonsense_lab as lab
from benchmarks.servers import transformers_serve
from commonsense_lab import InputError
from commonsense_lab.jobs.ask import ask
from commonsense_lab.jobs.mend import _arguments
from commonsense_lab.knowledge.stated.fact import StatedFact
from commonsense_lab.knowledge.stated.ways import PROOF
from commonsense_lab.mending.beliefs import check, stopping, trainer
from commonsense_lab.publishing.space import open_for_page
from commonsense_lab.reporting.mending import beliefs as report

TOKENS = torch.tensor([[1, 40, 41, 42, 43, 44]])
LEARNING = {"max_steps": 36, "learning_rate": 0.02}


def stored(file):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON.")

    return json.loads(file.read_bytes(), parse_constant=refuse)


def weights(run):
    return load_file(run.output_dir / "model/model.safetensors")


def group(run, name):
    facts = run.tables["facts"]
    return set(facts.loc[facts["group"] == name, "statement"])


def assert_same_model_but_for_weights(base, mended):
    """Only the record of its sources is new in the config."""
    config = stored(mended / "config.json")
    assert config.pop("commonsense_sources")["data"] and config == stored(base / "config.json")
    for name in ("generation_config.json", "tokenizer.json", "chat_template.jinja"):
        assert [each.read_text() for each in mended.glob(name)] == [each.read_text() for each in base.glob(name)]
    ours, theirs = (AutoTokenizer.from_pretrained(each) for each in (mended, base))
    for name in ("special_tokens_map", "padding_side", "truncation_side", "model_max_length", "split_special_tokens"):
        assert getattr(ours, name) == getattr(theirs, name)
    ours, theirs = (load_file(each / "model.safetensors") for each in (mended, base))
    assert {name: each.dtype for name, each in ours.items()} == {name: each.dtype for name, each in theirs.items()}


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("chat"))


@pytest.fixture(scope="module")
def wrong(chat):
    return against(chat, PAIRS)


@pytest.fixture(scope="module")
def whole(chat, wrong, tmp_path_factory):
    """A mending with its control and a benchmark, which trains for long enough to learn."""
    folder = tmp_path_factory.mktemp("whole")
    # Random weights never learn to answer a question, so their checks would rank the steps by chance.
    with patch.object(stopping, "_merit", itemgetter("step")):
        return mend(chat, wrong, output_dir=folder, controls="all", tasks="sample", **LEARNING)


@pytest.fixture(scope="module")
def known(chat):
    """Two facts that the audit calls known. Among many, a model of random weights has a few right by chance."""
    many = read_csv(ROOT / "benchmarks/household_facts.csv")["statement"].tolist()
    beliefs = lab.run_audit({"statements": many}, chat).tables["beliefs"]
    return beliefs.loc[beliefs["verdict"] == "known", "statement"].iloc[[0, 1]].tolist()


@pytest.fixture
def last_step(monkeypatch):
    """Keep the last step. After so few, the best may be the base model, with which any adapter would agree."""
    monkeypatch.setattr(stopping.Stopping, "restore_best", lambda self, model: None)


@pytest.fixture
def trained_on(chat, monkeypatch):
    """A list that gets each text that the Trainer's loss reads, without its control tokens."""
    texts, tokenizer, original = [], AutoTokenizer.from_pretrained(chat), trainer.summed_loss

    def summed_loss(model, adapted, exercises):
        rows = [row for each in exercises for row in each.rows]
        texts.extend(tokenizer.decode([*row.tokens, row.targets[-1]], skip_special_tokens=True) for row in rows)
        return original(model, adapted, exercises)

    monkeypatch.setattr(trainer, "summed_loss", summed_loss)
    return texts


@pytest.mark.slow
class TestAWholeMending:
    def test_the_facts_are_learnt(self, whole, chat, wrong):
        pairs = wrong.to_numpy().tolist()
        assert max(leads(chat, pairs)) < 0 < min(leads(whole.output_dir / "model", pairs))
        assert_same_model_but_for_weights(chat, whole.output_dir / "model")

    def test_the_results_hold_each_model(self, whole, chat):
        results = stored(whole.output_dir / "results.json")
        assert results["settings"]["method"] == "beliefs" and results["chat"]
        assert results["before"]["audit"]["known"] < results["after"]["audit"]["known"]
        for name, model in (("before", chat), ("after", whole.output_dir / "model")):
            alone = lab.run_tasks(["sample"], model).results["tasks"]["sample"]
            assert results[name]["tasks"]["sample"]["eval_loss"] == pytest.approx(alone["eval_loss"])
        perplexities = {results[name]["proof"]["perplexity"]["everyday"] for name in ("before", "after", "control")}
        assert len(perplexities) == 3
        assert whole.summary[0].lower().startswith(results["verdict"] + ":")
        assert all((whole.output_dir / name).is_file() for name in results["files"])

    def test_the_adapter_gives_the_same_model_in_peft_and_in_our_jobs(self, whole, chat):
        adapted = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(chat), whole.output_dir / "adapter")
        mended = AutoModelForCausalLM.from_pretrained(whole.output_dir / "model")
        torch.testing.assert_close(adapted(TOKENS).logits, mended(TOKENS).logits, atol=1e-3, rtol=0)
        scored = lab.run_tasks(["sample"], whole.output_dir / "adapter").results["tasks"]["sample"]
        assert scored["eval_loss"] == pytest.approx(whole.results["after"]["tasks"]["sample"]["eval_loss"], abs=1e-4)

    def test_a_second_mending_keeps_the_first_facts_unless_it_overrules_them(self, whole, wrong, tmp_path):
        (lemon, not_lemon), *kept = wrong.to_numpy().tolist()
        new = DataFrame([(not_lemon, lemon)], columns=FACTS.columns)
        again = mend(whole.output_dir / "model", new, output_dir=tmp_path, **LEARNING)
        assert min(leads(tmp_path / "model", [(not_lemon, lemon), *kept])) > 0
        assert group(again, "earlier") == {true for true, _ in kept} and group(again, "taught") == {not_lemon}
        remembered = [each["statement"] for each in stored(tmp_path / "model/taught_facts.json")["facts"]]
        assert remembered == [*(true for true, _ in kept), not_lemon]

    def test_the_pipeline_can_be_mended_again(self, whole, wrong):
        again = mend(whole.pipeline.model, ["Snow is warm."], teach_known=True)
        assert group(again, "earlier") == set(wrong["statement"])

    def test_a_model_that_has_lost_its_facts_is_named(self, whole, tmp_path, caplog):
        shutil.copytree(whole.output_dir / "model", tmp_path / "model")
        (file := tmp_path / "model/taught_facts.json").write_text('{"format_version": 1, "facts": [{"made_up": []}]}')
        with pytest.raises(InputError, match=r"taught_facts\.json is damaged"):
            mend(tmp_path / "model")
        file.write_text('{"format_version": 99}')
        with pytest.raises(InputError, match="Upgrade commonsense-lab"):
            mend(tmp_path / "model")
        file.unlink()
        mend(tmp_path / "model", whole.tables["beliefs"].query("verdict == 'known'")[list(FACTS)])
        assert "was mended before, but has no taught_facts.json" in caplog.text

    def test_with_nothing_wrong_an_earlier_run_stays_whole(self, whole, chat, known, tmp_path):
        folder = shutil.copytree(whole.output_dir, tmp_path / "run")
        earlier = files_in(folder)
        run = mend(chat, known, output_dir=folder, overwrite=True)
        assert earlier.items() <= files_in(folder).items()
        assert run.summary[0].startswith("Nothing is wrong") and "left as they are" in run.summary[-1]
        assert stored(run.output_dir / "results.json")["verdict"] == "nothing wrong"

    def test_it_is_replaced_only_with_overwrite_and_never_by_its_own_mending(self, whole, chat, tmp_path):
        folder = shutil.copytree(whole.output_dir, tmp_path / "run")
        with pytest.raises(InputError, match="add --overwrite"):
            mend(chat, output_dir=folder)
        with pytest.raises(InputError, match="would replace it"):
            mend(folder / "model", output_dir=folder, overwrite=True)
        mend(chat, ["Snow is warm."], output_dir=folder, overwrite=True, teach_known=True)
        earlier, now = files_in(whole.output_dir), files_in(folder)
        for name in ("model/model.safetensors", "adapter/adapter_model.safetensors", "model/README.md"):
            assert now[name][0] != earlier[name][0]
        assert [each["statement"] for each in stored(folder / "model/taught_facts.json")["facts"]] == ["Snow is warm."]
        assert "changed_items.csv" in earlier and "changed_items.csv" not in now

    def test_the_commands_for_scorers_say_what_it_is(self, whole):
        model = whole.output_dir / "model"
        for command in (lambda: lab.score(model, ["Ice is cold."]), lambda: open_for_page(str(model))):
            with pytest.raises(InputError, match="is a mended language model, and not a scorer"):
                command()
        with pytest.raises(InputError, match="is a mending, whose report compares its models"):
            lab.compare([whole.output_dir, whole.output_dir])

    def test_it_answers_in_transformers_serve(self, whole):
        folder, turns = str(whole.output_dir / "model"), [{"role": "user", "content": "What colour is a lemon?"}]
        local = whole.pipeline(turns, max_new_tokens=6, do_sample=False)[0]["generated_text"][-1]["content"]
        with transformers_serve(folder) as address:
            chats = OpenAI(base_url=address, api_key="unused").chat.completions
            served = chats.create(model=folder, messages=turns, max_tokens=6, temperature=0)
        assert served.choices[0].message.content.strip() == local.strip() != ""


def test_a_base_model_in_half_precision_keeps_all_its_settings(causal, last_step, tmp_path):
    """GPT-2 has no chat template and no padding token."""
    base = shutil.copytree(causal(), tmp_path / "base")
    model = AutoModelForCausalLM.from_pretrained(base, dtype=torch.bfloat16, resid_pdrop=0.3, attn_pdrop=0.2)
    model.generation_config = GenerationConfig(do_sample=True, temperature=0.6, eos_token_id=[2, 7])
    model.save_pretrained(base)
    run = mend(base, output_dir=tmp_path / "run", teach_known=True)
    assert AutoTokenizer.from_pretrained(base).pad_token is None and not run.results["chat"]
    assert_same_model_but_for_weights(base, tmp_path / "run/model")
    assert not torch.equal(run.pipeline.model(TOKENS).logits, model(TOKENS).logits)
    assert run.pipeline.model.dtype == torch.bfloat16 and run.pipeline.tokenizer.pad_token is None
    assert lab.run_tasks(["sample"], tmp_path / "run/adapter", max_eval_samples=2).results["scored_by"] == "likelihood"


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gemma3", "qwen3_5"])
def test_a_multimodal_model_comes_back_whole(family, tmp_path):
    base = save_chat_model(tmp_path / "base", family, "bfloat16")
    AutoTokenizer.from_pretrained(base).save_pretrained(base)  # transformers gives it the class of the family.
    (base / "preprocessor_config.json").write_text('{"do_resize": false}')
    mend(base, FACTS[:1], output_dir=tmp_path / "run", teach_known=True, dtype="float32", max_steps=1)
    assert_same_model_but_for_weights(base, tmp_path / "run/model")
    assert stored(tmp_path / "run/model/preprocessor_config.json") == {"do_resize": False}
    assert lab.run_tasks(["sample"], tmp_path / "run/adapter", max_eval_samples=2).results["scored_by"] == "likelihood"


def test_a_masked_model_is_mended_without_questions(masked, last_step, tmp_path):
    facts = DataFrame([("A cat is small.", "A cat is big."), ("A dog is big.", "A dog is small.")], columns=list(FACTS))
    run = mend(masked, facts, method="beliefs", output_dir=tmp_path, teach_known=True)
    assert_same_model_but_for_weights(masked, tmp_path / "model")
    proof = stored(tmp_path / "results.json")["after"]["proof"]
    assert proof["completions_facts"] == 2 and proof["yes_and_no"] is None and run.tables["replies"].empty
    adapted = PeftModel.from_pretrained(AutoModelForMaskedLM.from_pretrained(masked), tmp_path / "adapter")
    torch.testing.assert_close(adapted(TOKENS).logits, run.pipeline.model(TOKENS).logits, atol=1e-4, rtol=0)
    assert run.pipeline("Snow is [MASK].")[0]["token_str"] in (tmp_path / "model/README.md").read_text()
    assert lab.run_audit({"statements": facts}, tmp_path / "adapter").results["facts"] == 2


def test_a_masked_model_gets_a_lower_rate_unless_one_is_given(masked, chat):
    def rate(model, **flags):
        return _arguments({"model_name_or_path": str(model), "method": "beliefs", **flags}, None)[0].learning_rate

    assert rate(masked) == pytest.approx(rate(chat) / 5) and rate(masked, learning_rate=0.01) == 0.01


def test_a_loaded_model_is_never_changed_and_the_pipeline_needs_no_folder(chat, last_step):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(chat), AutoTokenizer.from_pretrained(chat)
    copy, spelt = deepcopy(model), tokenizer.backend_tokenizer.to_str()
    run = mend(model, tokenizer=tokenizer, controls="all")
    torch.testing.assert_close(model.state_dict(), copy.state_dict(), atol=0, rtol=0)
    assert model.config.to_dict() == copy.config.to_dict() and repr(model) == repr(copy) and not model.training
    assert all(each.requires_grad for each in model.parameters()) and tokenizer.backend_tokenizer.to_str() == spelt
    assert run.output_dir is None and not torch.equal(run.pipeline.model(TOKENS).logits, model(TOKENS).logits)
    assert run.pipeline("A lemon is", max_new_tokens=2, do_sample=False)[0]["generated_text"].startswith("A lemon is")


def test_no_model_is_loaded_while_another_is_held(chat, monkeypatch):
    def held():
        return sum(type(each) is LlamaForCausalLM for each in gc.get_objects())

    def load(*arguments, **options):
        counts.append(held() - at_first)
        return original(*arguments, **options)

    gc.collect()
    counts, at_first, original = [], held(), LlamaForCausalLM.from_pretrained
    monkeypatch.setattr(LlamaForCausalLM, "from_pretrained", load)
    mend(chat, controls="all", tasks="sample", max_eval_samples=2)
    assert len(counts) > 5 and not any(counts)


@pytest.mark.slow
def test_it_trains_over_4_bits(chat, last_step, tmp_path):
    run = mend(chat, output_dir=tmp_path, load_in_4bit=True, tasks="sample", max_eval_samples=4)
    scored = lab.run_tasks(["sample"], tmp_path / "adapter", max_eval_samples=4).results["tasks"]["sample"]
    assert scored["eval_loss"] == pytest.approx(run.results["after"]["tasks"]["sample"]["eval_loss"], abs=1e-4)
    assert {each.dtype for each in weights(run).values()} == {torch.float32}


def test_bad_input_is_refused_before_any_work(chat, causal, encoder, trained, saved, tmp_path):
    empty, no_head = saved("empty.txt", ""), "is no causal or masked language model.*--method facts"
    cases = [
        (encoder(), {}, no_head),
        (causal("t5"), {}, no_head),
        (trained("statement").output_dir / "model", {}, no_head),
        ("tiny", {"base_url": "http://127.0.0.1:1/v1"}, "needs its weights"),
        (chat, {"data": "sample"}, "--data is for --method facts"),
        (chat, {"knowledge": [f"statements={empty}"]}, r"empty\.txt"),
        (chat, {"preserve": [str(empty)]}, r"empty\.txt"),
        (chat, {"preserve": [str(saved("word.txt", "Hello"))]}, r"word\.txt has no passage of two words"),
        (chat, {"lora_rank": None}, "--lora_rank cannot be empty"),
    ]
    for model, settings, message in cases:
        with pytest.raises(InputError, match=message):
            mend(model, method="beliefs", output_dir=tmp_path / "run", **settings)
        assert not list(tmp_path.glob("run/*"))


def test_with_nothing_wrong_it_trains_and_pushes_nothing(chat, known, hub, tmp_path):
    run = mend(chat, known, output_dir=tmp_path, push_to_hub=True, hub_model_id="me/mended")
    assert run.summary[0].startswith("Nothing is wrong") and "--teach_known" in run.summary[1]
    assert not list(tmp_path.rglob("*.safetensors")) and run.pipeline is None and not hub.commits
    assert stored(tmp_path / "results.json")["after"]["audit"]["known"] == len(known)
    assert group(mend(chat, known, teach_known=True), "taught") == set(known)


def test_a_model_that_got_worse_is_stored_and_not_pushed(chat, hub, last_step, monkeypatch, tmp_path):
    monkeypatch.setattr(report, "_MOST_PERPLEXITY", -1)  # Any perplexity is then too high.
    run = mend(chat, output_dir=tmp_path, push_to_hub=True, hub_model_id="me/worse")
    assert run.summary[0].startswith("Worse") and "not uploaded" in run.summary[-1] and not hub.commits
    lab.push(tmp_path, "me/worse")
    assert "model.safetensors" in hub.files("me/worse")


def test_an_audit_and_triples_are_sources_and_what_it_knows_is_only_rehearsed(chat, known, saved, tmp_path):
    audit = lab.run_audit({"statements": [*FACTS["statement"], *known]}, chat, output_dir=tmp_path / "audit")
    triples = saved("triples.csv", "head,relation,tail\naspirin,treats,pain\n")
    knowledge = [str(audit.output_dir), f"triples={triples}"]
    run = mend(chat, knowledge=knowledge, templates=["treats={head} treats {tail}."])
    given = {*audit.tables["beliefs"]["statement"], "Aspirin treats pain."}
    assert set(run.tables["beliefs"]["statement"]) == given == group(run, "taught") | group(run, "rehearsed")
    assert group(run, "rehearsed") >= set(known)


def test_the_training_and_the_stopping_see_nothing_of_the_proof(chat, trained_on, monkeypatch):
    def examine(model, facts, ways):
        trained_on.extend(text for fact in facts for text in texts_of(fact, ways))
        return original(model, facts, ways)

    original = check.examine
    monkeypatch.setattr(check, "examine", examine)
    run = mend(chat, teach_known=True, max_steps=8, max_drift=1e-9)  # No step is good enough, so it cannot stop early.
    seen, facts = "\n".join(trained_on), run.tables["facts"]
    assert all(statement in seen for statement in FACTS["statement"]) and "Does it hold?" in seen
    never_shown = facts.loc[facts["group"].isin(["neighbour", "untouched"]), "statement"].tolist()
    worded = [text for true, false in PAIRS for text in texts_of(StatedFact(true, "", "", false), PROOF)]
    assert never_shown and not [
        each for each in (*never_shown, *worded, *run.tables["replies"]["question"]) if each in seen
    ]


@pytest.mark.slow
def test_a_users_text_is_preserved_and_stays_text(chat, trained_on, saved, tmp_path):
    own = saved("own.jsonl", [{"text": f"Zq{number} is the word here."} for number in range(16)])
    facts = ["=1+1 is a <b>bold</b> sum.", "The tag </s> ends <script>a turn</script>."]
    run = mend(chat, facts, preserve=[str(own)], output_dir=tmp_path / "run", teach_known=True, max_steps=8)
    assert any("Zq" in text for text in trained_on)
    assert any("The tag </s> ends" in text for text in trained_on)  # Read as a control token, it would be left out.
    assert set(run.results["after"]["proof"]["perplexity"]) == {"everyday", "your own"}
    assert "&lt;b&gt;bold" in run.report and "<b>bold" not in run.report and "<script>a turn" not in run.report
    cells = {cell for file in (tmp_path / "run").glob("*.csv") for row in csv_rows(file) for cell in row}
    assert f"'{facts[0]}" in cells and not any(cell.startswith("=") for cell in cells)


def test_a_model_that_may_not_drift_is_said_to_be_unchanged(chat, monkeypatch, tmp_path):
    monkeypatch.setattr(stopping, "_SHRINKINGS", 0)  # A weak enough adapter fits into any budget.
    run = mend(chat, output_dir=tmp_path, max_drift=1e-9)
    assert run.summary[0].startswith("No better") and "the model is unchanged" in repr(run)
    torch.testing.assert_close(weights(run), load_file(chat / "model.safetensors"), atol=0, rtol=0)


def test_at_most_six_of_our_frames_stand_between_the_script_and_its_loss(chat, monkeypatch):
    stacks, usual_handler, original = set(), signal.getsignal(signal.SIGTERM), trainer.summed_loss

    def take_stack(*arguments):
        ours = [each.name for each in traceback.extract_stack() if Path(each.filename).is_relative_to(lab.__path__[0])]
        stacks.add((*ours, original.__name__))
        assert signal.getsignal(signal.SIGTERM) != usual_handler, "It trains outside `BaseTrainer.prepared`."
        return original(*arguments)

    monkeypatch.setattr(trainer, "summed_loss", take_stack)
    mend(chat, max_steps=1)
    deepest = max(stacks, key=len)
    assert deepest[0] == "run_mend" and len(deepest) <= 6


@pytest.mark.slow
def test_ask_gives_the_replies_that_transformers_writes_before_and_after(chat, whole):
    question, replies = "Is a lemon yellow?", {}
    for name, folder in (("before", chat), ("after", whole.output_dir / "model")):
        model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
        turns = [{"role": "user", "content": question}]
        given = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
        written = model.generate(**given, do_sample=False, max_new_tokens=8, min_new_tokens=1)
        new = written[0, given["input_ids"].shape[1] :].tolist()
        replies[name] = [
            tokenizer.decode(new, skip_special_tokens=True).strip() + "…" * (tokenizer.eos_token_id not in new)
        ]

    assert ask(str(whole.output_dir), [question], 8) == replies
    assert replies["before"] != replies["after"]


def test_ask_refuses_an_empty_question_and_a_model_that_cannot_write(chat, trained):
    with pytest.raises(InputError, match="not empty"):
        ask(str(chat), [" "], 8)
    with pytest.raises(InputError, match="commonsense-lab try"):
        ask(str(trained("statement").output_dir / "model"), ["Is a lemon yellow?"], 8)


@pytest.mark.parametrize("flags", [{"lora_target_modules": ["q_prj"]}, {"frozen_layers": 99}])
def test_layers_that_cannot_be_taught_are_refused_before_the_audit(chat, flags, tmp_path):
    with pytest.raises(InputError, match="--lora_target_modules"):
        mend(chat, stages_dir=tmp_path, **flags)
    assert not any(tmp_path.iterdir())
