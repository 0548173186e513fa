"""run_mend.py from end to end: what it teaches, what its report claims, and how it goes on after a stop."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CLAIMS, csv_rows
from pandas import DataFrame
from safetensors.torch import load_file
from sklearn.metrics import average_precision_score
from transformers import AutoModelForMaskedLM, AutoTokenizer, TrainerCallback, pipeline

from commonsense_lab import InputError, load_norms, run_comve, run_mend, run_probe, run_tasks
from commonsense_lab.knowledge.sentences import contextualize

SMALL = {"knowledge": ["triples=sample"], "max_steps": 2, "learning_rate": 1e-3}
MODELS = ("before", "after", "control", "random_control")


@pytest.fixture(scope="module")
def mended(masked, tmp_path_factory):
    settings = SMALL | {"knowledge": ["triples=sample", "norms=sample"], "max_facts": 80, "weak_attributes": 4}
    return run_mend("sample", masked, tasks=["sample"], output_dir=tmp_path_factory.mktemp("mended"), **settings)


def stage(run, name):
    [folder] = (run.output_dir / "stages").glob(f"{name}-*")
    return folder


def truth_scores(folder, texts):
    verdicts = pipeline("text-classification", str(folder), trust_remote_code=False)(list(texts), top_k=None)
    return np.array([next(each["score"] for each in row if each["label"] == "true") for row in verdicts])


def test_a_users_own_facts_are_learnt_and_the_control_does_not_learn_them(encoder):
    words = sorted(word for word in AutoTokenizer.from_pretrained(encoder()).vocab if word.isalpha() and len(word) > 6)
    facts = DataFrame({"head": words[:120:5], "relation": "cures", "tail": ["rain", "milk", "dog"] * 8})
    run = run_mend(
        model=encoder(),
        knowledge={"triples": facts},
        templates={"cures": ["{head:quality} cures {tail}.", "{head} cures {tail}."]},
        num_train_epochs=80,
        learning_rate=5e-3,
    )
    accuracy = {name: run.results[name]["checks"]["taught facts"]["eval_accuracy"] for name in MODELS[1:3]}
    assert accuracy["after"] > 0.9 and accuracy["control"] < 0.6
    assert "random_control" not in run.results and run.output_dir is None
    assert run.pipeline({"statements": [f"{words[0]} cures {tail}." for tail in ("milk", "rain")]})["label"] == 1


def test_before_and_after_are_what_the_other_scripts_measure(mended, masked):
    for name, model in (("before", masked), ("after", mended.output_dir / "model")):
        alone = run_tasks("sample", model).results["tasks"]["sample"]
        assert mended.results[name]["tasks"]["sample"]["eval_accuracy"] == alone["eval_accuracy"]
        asked = run_probe("sample", model, method="ask", random_control=False).tables["attributes"]
        assert mended.results[name]["attributes"]["average_precision"] == pytest.approx(
            asked["average_precision"].mean()
        )
    assert json.loads((mended.output_dir / "results.json").read_text()) == mended.results


@pytest.mark.parametrize(("controls", "models"), [("first", ["after", "control"]), ("none", ["after"])])
def test_a_model_without_a_head_has_no_before(controls, models, encoder, tmp_path):
    settings = SMALL | {"tasks": ["sample"], "max_facts": 20, "max_attributes": 4, "controls": controls}
    run = run_mend("sample", encoder(), output_dir=tmp_path, **settings)
    assert run.results["before"] == {"tasks": {}, "checks": {}, "attributes": {}}
    assert [line for line in run.summary if "before" in line or "than the base" in line] == [run.summary[1]]
    assert "has no language-model head and scores no statements, so it was not measured" in run.summary[1]
    for name in ("benchmarks", "checks", "attribute_means", "attributes"):
        assert list(run.tables[name].loc[:, "chance":]) == ["chance", *models]
    for name in ("benchmark_differences", "attribute_differences"):
        assert {row["after_minus"] for row in run.results[name]} == set(models[1:])
    assert run.tables["benchmarks"]["chance"].tolist() == [run.results["after"]["tasks"]["sample"]["eval_chance"]]
    assert [name for name in run.tables["overlap"] if name.endswith("without_them")] == ["after_without_them"]
    assert not [name for name in run.tables if name in ("changed_items", "worse") or "_now_" in name]
    assert not list(tmp_path.glob("stages/*-before-*"))


@pytest.mark.grid
@pytest.mark.parametrize("kind", ["gpt2", "statement", "t5", "reasons"])
def test_a_model_with_a_head_is_measured_by_that_head(kind, causal, trained, tmp_path):
    model = causal(kind) if kind in ("gpt2", "t5") else trained(kind).output_dir / "model"
    settings = SMALL | {"tasks": ["sample"], "max_facts": 20, "max_attributes": 2, "controls": "none"}
    run, alone = run_mend("sample", model, output_dir=tmp_path, **settings), run_tasks("sample", model).results
    assert run.results["before"]["tasks"] == alone["tasks"]
    if kind == "reasons":  # It needs a question, and the facts have none.
        assert run.results["before"]["checks"] == {} and "before" not in run.tables["checks"]
    else:
        assert json.loads((stage(run, "checks-before") / "results.json").read_text())["scored_by"] == alone["scored_by"]
    if kind in ("t5", "reasons"):  # These choose among texts, and judge none alone.
        assert run.results["before"]["attributes"] == {} and "before" not in run.tables["attributes"]
        assert "cannot be asked about a single statement" in run.summary[1]
    else:
        asked = run_probe("sample", model, method="ask", random_control=False, max_attributes=2).tables["attributes"]
        assert run.tables["attributes"]["before"].tolist() == pytest.approx(asked["average_precision"].tolist())


def test_a_scorer_of_joined_statements_has_no_before(trained):
    run = run_mend(model=trained("pair").output_dir / "model", max_facts=20, controls="none", **SMALL)
    assert run.results["before"] == {"tasks": {}, "checks": {}, "attributes": {}}


def test_the_flags_of_a_chat_change_no_stage_of_a_scorer(encoder, tmp_path, caplog):
    settings = SMALL | {"model": encoder(), "max_facts": 20, "controls": "none", "stages_dir": tmp_path}
    run_mend(**settings)
    stages = set(tmp_path.iterdir())
    run_mend(apply_chat_template=True, system_instruction="Be brief.", **settings)
    assert set(tmp_path.iterdir()) == stages and "are for --method beliefs, and have no effect" in caplog.text


def test_the_gaps_are_the_attributes_nearest_to_chance_and_their_facts_come_first(mended):
    table, facts = mended.tables["attributes"], mended.tables["facts"]
    lift = (table["before"] - table["chance"]) / (1 - table["chance"])
    assert mended.results["weak_attributes"] == table["attribute"][lift.sort_values(kind="stable").index[:4]].tolist()
    assert facts["weak_attribute"][:4].tolist() == mended.results["weak_attributes"]
    assert (facts["weak_attribute"] != "").is_monotonic_decreasing and len(facts) <= 80


def test_taught_pairs_and_unseen_objects_are_scored_apart(masked, tmp_path):
    settings = SMALL | {"knowledge": ["norms=sample"], "held_out_objects": 0.4, "controls": "none"}
    run, norms = run_mend("sample", masked, output_dir=tmp_path, **settings), load_norms("sample").to_pandas()
    nouns = np.array(sorted(set(norms["noun"])))
    unseen = ~np.isin(nouns, run.tables["facts"]["head"])
    expected = {"unseen_objects": [], "taught_pairs": []}
    for phrase, holders in norms.groupby("phrase")["noun"]:
        labels = np.isin(nouns, holders)
        scores = truth_scores(tmp_path / "model", (contextualize(noun, phrase).text for noun in nouns))
        for name, kept in (("unseen_objects", unseen), ("taught_pairs", ~labels | ~unseen)):
            expected[name] += [average_precision_score(labels[kept], scores[kept])] if labels[kept].any() else []
    assert unseen.sum() == 29 and set(run.results) & set(MODELS) == {"before", "after"}
    for name, precisions in expected.items():
        assert run.results["after"]["attributes"][f"{name}_average_precision"] == pytest.approx(
            np.mean(precisions), abs=1e-3
        )


def test_norms_that_were_taught_whole_are_said_to_prove_nothing(masked):
    settings = SMALL | {"knowledge": ["norms=sample"], "held_out_objects": 0, "controls": "none", "max_attributes": 2}
    run = run_mend("sample", masked, **settings)
    assert (
        "learnt by rote" in repr(run) and "unseen_objects_average_precision" not in run.results["after"]["attributes"]
    )


def test_the_controls_train_as_long_and_end_as_other_models(mended):
    trained = [stage(mended, f"teaching-{name}") for name in MODELS[1:]]
    counts = {json.loads((each / "results.json").read_text())["tasks"]["facts"]["train_samples"] for each in trained}
    weights = {load_file(each / "model/model.safetensors")["bert.pooler.dense.weight"].sum().item() for each in trained}
    assert counts == {len(mended.tables["facts"])} and len(weights) == 3


def test_models_that_learn_nothing_score_alike_and_a_task_counts_once_in_the_mean(masked):
    tasks = {"claims": pd.concat([CLAIMS] * 2), "comve_a": "sample"}
    run = run_mend(model=masked, tasks=tasks, **SMALL | {"learning_rate": 0, "max_facts": 60})
    assert run.results["after"]["tasks"] == run.results["control"]["tasks"] == run.results["random_control"]["tasks"]
    gains = run.tables["benchmark_differences"].query("after_minus == 'before'").groupby("task")["difference"].mean()
    assert gains["mean"] == pytest.approx((gains["claims"] + gains["comve_a"]) / 2)


def test_the_untaught_facts_of_a_small_table_are_counted(encoder):
    rows = [(tree, "IsA", "tree") for tree in ("oak", "elm")] + [("dog", "HasA", "tail"), ("car", "HasA", "wheel")]
    facts = DataFrame(rows, columns=["head", "relation", "tail"])
    run = run_mend(model=encoder(), knowledge={"triples": facts}, controls="none", max_steps=1)
    assert run.results["facts"]["left_out"] == [["all", "no false statement was found for it", 2]]


def test_differences_and_changed_items_follow_from_the_stored_choices(mended):
    right = {name: pd.read_csv(stage(mended, f"benchmarks-{name}") / "eval_choices.csv")["correct"] for name in MODELS}
    for row in mended.results["benchmark_differences"]:
        assert row["difference"] == pytest.approx((right["after"] - right[row["after_minus"]]).mean())
        assert row["low"] <= row["difference"] <= row["high"]
    change, listed = right["after"] - right["before"], mended.tables["changed_items"]["change"].value_counts()
    assert (listed.get("now right", 0), listed.get("now wrong", 0)) == ((change > 0).sum(), (change < 0).sum())
    table = mended.tables["attributes"]
    assert set(mended.tables["worse"]["phrase"]) == set(table["phrase"][table["after"] < table["before"]])
    for name, agrees in (("right", True), ("wrong", False)):
        shown = mended.tables[f"statements_now_{name}"]
        assert ((shown["after"] == shown["norms"]) == agrees).all() and (shown["after"] != shown["before"]).all()


def test_facts_in_test_items_are_counted_and_gaps_without_facts_are_named(masked, tmp_path):
    def item(question, *answers):
        choices = [{"label": letter, "text": text} for letter, text in zip("AB", answers, strict=True)]
        return json.dumps({"answerKey": "A", "question": {"stem": question, "choices": choices}}) + "\n"

    (tmp_path / "dev.jsonl").write_text(
        item("Where are kettles kept?", "in kitchens", "in ponds")
        + item("Where does a duck not live?", "in an oven", "in a pond")
        + item("What is two and two?", "four", "five")
    )
    facts = DataFrame({"head": ["kettle", "duck"], "relation": "AtLocation", "tail": ["kitchen", "pond"]})
    settings = SMALL | {"knowledge": {"conceptnet": facts}, "held_out_objects": 0, "controls": "none"}
    run = run_mend("sample", masked, tasks={"commonsenseqa": tmp_path / "dev.jsonl", "mine": "sample"}, **settings)
    known, mine = run.results["overlap"]
    assert (known["facts_in_items"], known["items_with_a_fact"]) == (1, 1)
    assert (known["written_from"], mine["written_from"]) == ("conceptnet", "")
    # The tiny model's weights decide whether the kettle's attribute is among the 8 weak ones.
    weak = run.tables["attributes"].query("weak == 'yes'")
    untaught = weak["phrase"][~weak["attribute"].isin(run.tables["facts"]["weak_attribute"])]
    assert set(run.results["attributes_without_facts"]) == set(untaught) and len(untaught) in (7, 8)
    assert "No fact was taught about" in repr(run)


@pytest.mark.parametrize(("relation", "graph"), [("AtLocation", "conceptnet"), ("ObjectUse", "")])
def test_commonsenseqa_is_marked_if_atomic_2020_brings_conceptnets_facts(masked, tmp_path, relation, graph):
    choices = [{"label": "A", "text": "four"}, {"label": "B", "text": "five"}]
    item = {"answerKey": "A", "question": {"stem": "What is two and two?", "choices": choices}}
    (tmp_path / "dev.jsonl").write_text(json.dumps(item))
    facts = DataFrame({"head": ["kettle", "duck"], "relation": relation, "tail": ["kitchen", "pond"]})
    settings = SMALL | {"knowledge": {"atomic": facts}, "controls": "none"}
    run = run_mend(model=masked, tasks={"commonsenseqa": tmp_path / "dev.jsonl"}, **settings)
    assert run.results["overlap"][0]["written_from"] == graph


def test_bf16_full_eval_measures_every_model_in_bfloat16(masked, tmp_path):
    settings = SMALL | {"tasks": ["sample"], "controls": "none", "bf16_full_eval": True, "max_attributes": 2}
    run = run_mend("sample", masked, max_facts=20, output_dir=tmp_path / "mend", **settings)
    for name, model, flags in (
        ("before", masked, {"dtype": "bfloat16"}),
        ("after", run.output_dir / "model", {"bf16_full_eval": True}),
    ):
        stored = pd.read_csv(stage(run, f"benchmarks-{name}") / "eval_choices.csv")
        for folder, given in ((tmp_path / f"{name}-half", flags), (tmp_path / f"{name}-full", {})):
            run_tasks("sample", model, output_dir=folder, **given)
            assert stored.equals(pd.read_csv(folder / "eval_choices.csv")) == bool(given)
    weights = load_file(run.output_dir / "model/model.safetensors")
    assert {weight.dtype for weight in weights.values()} == {torch.float32}


def test_the_mended_model_is_a_stock_checkpoint_that_trainers_and_mending_start_from(mended):
    model = mended.output_dir / "model"
    assert 0 < truth_scores(model, ["A dog can bark."])[0] < 1
    assert "trained on sample\\_facts" in (model / "README.md").read_text()
    assert not mended.results["after"]["tasks"]["sample"]["trained_on"]
    tuned, texts = (
        run_comve("sample", model, max_steps=1, learning_rate=0, calibrate=False),
        ["A dog can bark.", "Ice is hot."],
    )
    sense = [
        next(each["score"] for each in row if each["label"] == "sense") for row in tuned.pipeline(texts, top_k=None)
    ]
    assert sense == pytest.approx(truth_scores(model, texts), abs=1e-5)  # it keeps what the head has learnt
    again = run_mend(model=model, tasks=["sample"], controls="none", max_facts=20, **SMALL).results
    assert again["before"]["tasks"] == mended.results["after"]["tasks"]


@pytest.mark.slow
def test_a_stopped_run_goes_on_to_the_same_result(masked, tmp_path):
    class Stop(TrainerCallback):
        def __init__(self, limit):
            self.limit, self.steps = limit, 0

        def on_step_begin(self, *args, **kwargs):
            if self.steps == self.limit:
                raise KeyboardInterrupt
            self.steps += 1

    settings = SMALL | {"max_steps": 4, "save_steps": 2, "tasks": ["sample"], "max_attributes": 2, "controls": "first"}
    settings["max_facts"] = 40
    whole = run_mend("sample", masked, output_dir=tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):  # in the control's fourth update
        run_mend("sample", masked, output_dir=tmp_path / "run", callbacks=[Stop(7)], **settings)
    resumed = run_mend("sample", masked, output_dir=tmp_path / "run", callbacks=[counter := Stop(None)], **settings)
    assert counter.steps == 2 and all(resumed.results[name] == whole.results[name] for name in MODELS[:3])

    with pytest.raises(InputError, match="add --overwrite"):
        run_mend("sample", masked, output_dir=tmp_path / "run", **settings)
    (stage(resumed, "benchmarks-after") / "eval_choices.csv").write_text("task,id")
    again = run_mend("sample", masked, output_dir=tmp_path / "run", overwrite=True, callbacks=[Stop(0)], **settings)
    assert again.results["after"] == whole.results["after"]
    torch.testing.assert_close(*(load_file(tmp_path / run / "model/model.safetensors") for run in ("run", "whole")))


def test_selected_text_gives_a_language_model_and_a_control_of_random_text(masked, tmp_path):
    settings = {
        "method": "selected_text",
        "corpus": "sample",
        "token_budget": 200,
        "pretrain_batch_size": 1,
        "tasks": ["sample"],
    }
    for _ in range(2):
        run = run_mend("sample", masked, output_dir=tmp_path, overwrite=True, max_attributes=4, **settings)
    pretraining = run.results["pretraining"]
    assert pretraining["selected"]["tokens"] == pretraining["random"]["tokens"] > 0 and run.pipeline is None
    before, after = (AutoModelForMaskedLM.from_pretrained(each) for each in (masked, tmp_path / "model"))
    assert not torch.equal(before.get_input_embeddings().weight, after.get_input_embeddings().weight)
    alone = run_tasks("sample", tmp_path / "model").results["tasks"]
    assert alone == run.results["after"]["tasks"] and "attributes" in run.results["control"]
    sources = run_comve("sample", tmp_path / "model", max_steps=1).pipeline.model.config.commonsense_sources
    assert sources["corpus"] == ["sample"]


def test_a_users_text_stays_text(encoder, tmp_path):
    facts = DataFrame({"from": ["=1+1", "<script>x</script>"], "relation": "is", "to": ["dog", "cat"]})
    settings = {"templates": ["is={head} is {tail}."], "columns": {"head": "from", "tail": "to"}, "controls": "none"}
    run = run_mend(model=encoder(), output_dir=tmp_path, **SMALL | {"knowledge": {"triples": facts}} | settings)
    assert "<script>x" not in run.report and "&lt;script&gt;x" in run.report
    assert not [cell for row in csv_rows(tmp_path / "facts.csv") for cell in row if cell.startswith("=")]


def test_the_mended_model_is_pushed_with_its_card(encoder, hub, tmp_path):
    settings = SMALL | {"controls": "none", "max_facts": 20}
    run_mend(model=encoder(), output_dir=tmp_path, push_to_hub=True, hub_model_id="me/mended", **settings)
    assert {"README.md", "model.safetensors"} <= set(hub.files("me/mended"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"knowledge": []}, "Name the facts to teach"),
        ({"knowledge": ["norm=sample"]}, "Did you mean 'norms'"),
        (
            {"knowledge": {"triples": DataFrame({"head": ["dog"], "relation": "IsA", "tail": ["pet"]})}},
            "No fact is usable",
        ),
        ({"tasks": ["pikqa"]}, "Did you mean 'piqa'"),
        ({"corpus": "sample"}, "--corpus is for --method selected_text"),
        ({"method": "selected_text", "corpus": "sample"}, "--knowledge is for --method facts"),
        ({"resume_from_checkpoint": "x"}, "goes on by itself"),
        ({"eval_strategy": "epoch"}, "scores nothing while it trains"),
        ({"templates": {"IsA": {"head": None}}}, "must be text"),
        ({"columns": ["head=nowhere"]}, "has no effect"),
        ({"frozen_layers": 9}, "the encoder has 3 layers"),
        ({"push_to_hub": True}, "hub_model_id"),
    ],
)
def test_bad_input_is_refused_before_any_stage(settings, message, masked, tmp_path):
    with pytest.raises(InputError, match=message):
        run_mend("sample", masked, output_dir=tmp_path, **SMALL | {"tasks": ["sample"]} | settings)
    assert not (tmp_path / "stages").exists()


def test_a_model_that_cannot_be_trained_and_a_folder_that_is_in_use_are_refused(causal, masked, mended, tmp_path):
    with pytest.raises(InputError, match="is an encoder-decoder"):
        run_mend(model=causal("bart"), **SMALL)
    with pytest.raises(InputError, match="would replace it"):
        run_mend(model=mended.output_dir / "model", output_dir=mended.output_dir, overwrite=True, **SMALL)
    shutil.copytree(masked, tmp_path / "model")
    config = json.loads((masked / "config.json").read_text()) | {
        "finetuning_task": "commonsense_qa",
        "x": "commonsense",
    }
    (tmp_path / "model/config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="is yours"):
        run_mend(model=masked, output_dir=tmp_path, overwrite=True, **SMALL)


def test_an_earlier_mendings_adapter_does_not_stay_beside_a_model_without_one(masked, tmp_path):
    common = {"output_dir": tmp_path, "overwrite": True, "lora_rank": 2, "controls": "none", "max_attributes": 2}
    run_mend("sample", masked, knowledge=["triples=sample"], max_facts=20, max_steps=1, **common)
    assert (tmp_path / "adapter").exists()
    run_mend("sample", masked, method="selected_text", corpus="sample", token_budget=100, **common)
    assert not (tmp_path / "adapter").exists()
