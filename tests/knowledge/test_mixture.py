"""The statements that a judge is trained on. The public sets here are made up, in their publishers' layouts."""

import re
import shutil
from collections import Counter
from random import Random

import pytest
from huggingface_hub import ModelCard

from commonsense_lab import InputError, run_tasks
from commonsense_lab.knowledge.mixture.pairs import exchanged, split_of
from commonsense_lab.knowledge.mixture.task import SOURCES, pairs_of
from data_utils.judgements import COLOURS
from data_utils.sources import SAMPLES

XCSLB = {
    "bird": ("robin crow owl duck swan", ["is a bird", "has wings", "has two legs", "can be blue"]),
    "tool": ("hammer shovel rake chisel", ["is a tool", "has a handle"]),
}


@pytest.fixture(autouse=True)
def sets(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("COMMONSENSE_DATA", str(tmp_path))
    shutil.copytree(SAMPLES / "comve", tmp_path / "comve")
    shutil.copytree(SAMPLES / "mcscript", tmp_path / "mcscript1")
    story = {"context": "Al put the kettle on the stove.", "question": "Why?", "label": "1"}
    saved("benchmarks/socialiqa/train.jsonl", [story | {f"answer{each}": each for each in "ABC"}])
    rows = [
        f"{concept},{phrase},1,{category}"
        for category, (concepts, phrases) in XCSLB.items()
        for concept in concepts.split()
        for phrase in phrases
    ]
    saved("statements/xcslb/xcslb_compressed.csv", "\n".join(["concept,feature,label,category", *rows]))
    saved("statements/coda/objects.jsonl", [{"class_id": "lemon", "ngram": "lemon"}])
    rating = {"class_id": "lemon", "included": True, **dict.fromkeys(COLOURS, 0), "yellow": 5, "green": 2}
    saved("statements/coda/annotations.jsonl", [rating])
    saved(
        "statements/verbphysics/dev.csv",
        ",obj1,obj2,size-agree,size-maj,weight-agree,weight-maj\n0,vial,barn,3,-1,2,1\n",
    )
    saved("statements/numersense/validation.masked.tsv", "a stool has <mask> legs.\tthree\n")
    for name, events in (("pep3k", {"goat chews rope": 1, "rope chews goat": 0}), ("20q", {"people eat figs": 1})):
        saved(f"statements/memit-csk/{name}/train_set.json", [{"prompt": k, "label": v} for k, v in events.items()])


def drawn(name, split="train", count=600):
    return pairs_of(name, SOURCES[name][0](), split, count)


def words(sentences):
    return Counter(word for sentence in sentences for word in re.findall(r"[\w']+", sentence.lower()))


@pytest.mark.parametrize("name", ["basics", "opinions", "kinds", "properties", "colours", "comparisons", "stories"])
def test_every_word_is_as_often_false_as_true(name):
    pairs = drawn(name)
    true, false = (words(side) for side in zip(*pairs, strict=True))
    assert len(pairs) >= 600 and all(pair.true != pair.false for pair in pairs)
    assert true["a"] + true["an"] == false["a"] + false["an"]  # A story's new noun may need the other article.
    assert {word for word in true | false if true[word] != false[word]} <= {"a", "an"}


def test_a_denial_is_as_often_true_as_false():
    true, false = (
        sum(bool(re.search(r"(?i)not\b|n't|\b(no|never)\b", text)) for text in side)
        for side in zip(*drawn("reasons"), strict=True)
    )
    assert true == 300 == false
    true, false = (words(side) for side in zip(*drawn("reasons"), strict=True))
    assert true["cannot"] == false["cannot"] and true["can"] == false["can"]


def test_a_statement_is_true_exactly_if_its_fact_is_listed_or_else_denied():
    facts = [("a lemon", "is yellow"), ("a crow", "is black")]
    pairs = {pair for seed in range(300) for own in exchanged(facts, lambda *_: True, Random(seed)) for pair in own}
    assert {pair for pair in pairs if "emon" in pair.true} == {
        ("A lemon is yellow.", "A lemon is black."),
        ("Lemons are yellow.", "Lemons are black."),
        ("A lemon is not black.", "A lemon is not yellow."),
        ("Lemons are not black.", "Lemons are not yellow."),
        ("A lemon isn't black.", "A lemon isn't yellow."),
        ("Lemons aren't black.", "Lemons aren't yellow."),
        ("A lemon is never black.", "A lemon is never yellow."),
        ("Lemons are never black.", "Lemons are never yellow."),
    }


def test_an_opinion_is_true_with_its_own_adjective_or_with_the_other_one_denied():
    pairs = [pair for pair in drawn("opinions", count=6000) if "valanches" in pair.true]
    assert len(pairs) > 5
    for true, false in pairs:
        is_denied = bool(re.search(r"are not|aren't", true))
        assert true.endswith((" safe.", "harmless.")) == is_denied != false.endswith((" safe.", "harmless."))


def test_nothing_that_may_be_true_is_made_false():
    false = {pair.false for name in ("properties", "kinds") for pair in drawn(name)}
    assert {"A hammer has wings.", "A robin is a tool.", "A robin is not a bird."} <= false
    assert not any("blue" in text for text in false) and "A robin has wings." not in false
    assert "A lemon is green." not in {pair.false for pair in drawn("colours", count=6000)}


def test_the_greater_thing_is_on_the_true_side():
    pairs = {pair for pair in drawn("comparisons", split_of("vial", "barn"), 5000) if "vial" in pair.true}
    assert pairs and all(
        re.fullmatch("A barn is (bigg|larg)er than a vial.|A vial is smaller than a barn.", true) for true, _ in pairs
    )


@pytest.mark.parametrize("name", ["basics", "colours", "comparisons"])
def test_a_thing_that_is_held_out_is_never_a_subject_in_training(name):
    def subjects(split):
        found = (
            re.match(r"(?:An?|The) (.+?) (?:is|has|can|weighs)\b", text)
            for pair in drawn(name, split, 3000)
            for text in pair
        )
        return {each[1] for each in found if each}

    held_out = {thing for thing in subjects("test") if split_of(thing) == "test"}
    assert len(held_out) > 3 and held_out.isdisjoint(subjects("train") | subjects("validation"))


def test_a_judge_trains_on_the_mixture_and_its_card_has_the_terms_and_its_weaknesses(encoder, tmp_path):
    settings = {"config": "judge-small", "max_train_samples": 10, "max_eval_samples": 200, "max_steps": 2}
    run = run_tasks(["comve_a"], encoder(), output_dir=tmp_path / "out", **settings)
    mixture = run.results["tasks"]["everyday_mixture"]
    assert 80 + 24 <= mixture["train_samples"] <= 80 + 24 + 2 * len(SOURCES) and mixture["trained_on"]
    assert run.results["calibration"][0]["statements"] == mixture["eval_samples"] == 200
    assert set(run.pipeline.model.config.id2label.values()) == {"true", "false"}
    card = ModelCard.load(run.output_dir / "model/README.md").text
    assert all(name in card for name in ("XCSLB (Misra", "CoDa (Paik", "MCScript 1.0", "model-written"))
    shown = [float(each) for each in re.findall(r"^  - .+: ([\d.]+)%", card, re.MULTILINE)]
    measured = sorted(100 * each["accuracy"] for each in mixture["eval_categories"].values())
    assert len(shown) > 3 and shown == pytest.approx(measured, abs=0.051)


def test_a_task_of_the_mixtures_name_is_refused(encoder):
    with pytest.raises(InputError, match="Give yours another name"):
        run_tasks({"everyday_mixture": SAMPLES / "questions"}, encoder(), do_train=True, mixture=1)
