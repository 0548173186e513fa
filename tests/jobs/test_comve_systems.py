"""Folds, the baselines and the zero-shot scorer, each against an independent computation."""

import re

import numpy as np
import pytest
import torch
from helpers import probabilities, sample_items
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from commonsense_lab import InputError, load_comve, load_pipeline, run_comve
from commonsense_lab.tasks.comve import BECAUSE


def column(run, table="probabilities"):
    return run.tables[table]["probability"].to_numpy()


@pytest.mark.parametrize("kind", ["ensemble", "hidden-ensemble"])
def test_folds_are_scikit_learns_and_the_checkpoint_is_the_mean_of_their_probabilities(kind, trained):
    run, train = trained(kind), sample_items(kind, "train")
    members = [load_pipeline(member, run.pipeline.tokenizer) for member in run.pipeline.model.members]
    each = [probabilities(member, sample_items(kind)) for member in members]
    assert column(run) == pytest.approx(np.mean(each, axis=0), abs=1e-5) and each[0] != pytest.approx(each[1], abs=1e-3)
    out_of_fold = column(run, "oof_probabilities").reshape(-1, 2)
    folds = StratifiedKFold(2, shuffle=True, random_state=42).split(train, train["label"][:])
    for member, (_, held_out) in zip(members, folds, strict=True):
        assert out_of_fold[held_out].ravel() == pytest.approx(probabilities(member, train.select(held_out)), abs=1e-5)
    assert run.results["oof_accuracy"] == np.mean(out_of_fold.argmax(axis=1) == train["label"][:])


def test_a_fold_is_the_model_that_its_items_alone_give(trained, encoder):
    data = load_comve("sample")
    kept, _ = next(StratifiedKFold(2, shuffle=True, random_state=42).split(data["train"], data["train"]["label"][:]))
    alone = run_comve({**data, "train": data["train"].select(kept)}, encoder(), max_steps=4, learning_rate=1e-3)
    first = trained("ensemble").pipeline.model.members[0]
    torch.testing.assert_close(first.state_dict(), alone.pipeline.model.state_dict())


def test_the_svm_is_scikit_learns_on_tf_idf():
    data = load_comve("sample")
    texts = {split: [" ".join(pair) for pair in items["statements"]] for split, items in data.items()}
    vectorizer = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]")
    svm = LinearSVC(random_state=42).fit(vectorizer.fit_transform(texts["train"]), data["train"]["label"][:])
    expected = expit(svm.decision_function(vectorizer.transform(texts["test"])))
    assert column(run_comve("sample", config="svm"))[1::2] == pytest.approx(expected, abs=1e-4)


@pytest.mark.grid
@pytest.mark.parametrize("config", ["bilstm-cnn", "han", "attention"])
def test_a_recurrent_baseline_learns_keeps_its_vectors_and_ignores_padding(config, tmp_path):
    items, vectors = sample_items("pair", "train").take(12), tmp_path / "vectors.vec"
    words = sorted(set(re.findall("[a-z]+", str(items["statements"][:]).lower())))
    rows = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    vectors.write_text(
        f"{len(words)} 8\n" + "".join(f"{w} {' '.join(map(str, r))}\n" for w, r in zip(words, rows, strict=True))
    )
    data = {"train": items, "validation": items}
    run = run_comve(data, config=config, vectors=vectors, num_train_epochs=40, learning_rate=5e-3)
    assert run.results["eval_accuracy"] == 1
    assert probabilities(run.pipeline, items, 12) == pytest.approx(probabilities(run.pipeline, items, 1), abs=1e-5)
    tokenizer = run.pipeline.tokenizer
    assert tokenizer("The a", "a").tokens() == ["<s>", "the", "a", "<eops>", "a"]
    stored = run.pipeline.model.reader.vectors[tokenizer.convert_tokens_to_ids("the")]
    assert stored.tolist() == rows[words.index("the")].tolist()


def language_model(auto_class, folder):
    torch.manual_seed(0)
    return auto_class.from_config(AutoConfig.from_pretrained(folder)).eval(), AutoTokenizer.from_pretrained(folder)


def test_zero_shot_with_a_masked_model_is_its_pseudo_likelihood(encoder):
    model, tokenizer = language_model(AutoModelForMaskedLM, encoder())

    def loss(text):
        tokens = tokenizer(text, return_tensors="pt")["input_ids"]
        masks = [torch.arange(tokens.shape[1]) == place for place in range(1, tokens.shape[1] - 1)]
        outputs = [
            model(tokens.masked_fill(m, tokenizer.mask_token_id), labels=tokens.masked_fill(~m, -100)) for m in masks
        ]
        return np.mean([output.loss.item() for output in outputs])

    run = run_comve("sample", model, tokenizer=tokenizer, system="zero_shot", do_predict=True, max_predict_samples=4)
    expected = [softmax(list(map(loss, pair))) for pair in sample_items("pair")["statements"][:4]]
    assert column(run) == pytest.approx(np.ravel(expected), abs=1e-5)


def test_zero_shot_with_a_causal_model_scores_a_reason_after_its_statement(encoder):
    model, tokenizer = language_model(AutoModelForCausalLM, encoder("gpt2"))

    def likelihood(statement, reason):
        given, scored = (
            [tokenizer.bos_token_id, *tokenizer.encode(f"{statement} {BECAUSE}")],
            tokenizer.encode(f" {reason}"),
        )
        return -model(torch.tensor([given + scored]), labels=torch.tensor([[-100] * len(given) + scored])).loss.item()

    run = run_comve("sample", model, tokenizer=tokenizer, system="zero_shot", subtask="b")
    expected = [
        softmax([likelihood(item["statement"], r) for r in item["reasons"]]) for item in sample_items("reasons")
    ]
    assert column(run) == pytest.approx(np.concatenate(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"system": "zero_shot"}, "no language-model head"),
        ({"system": "zero_shot", "do_train": True}, "trains nothing"),
        ({"system": "han"}, "Give --vectors"),
        ({"system": "svm", "head": "hidden_states"}, "needs --system encoder"),
        ({"folds": 5, "max_train_samples": 3}, "too few for --folds 5"),
        ({"reasons": True, "input_format": "pair"}, "--reasons is for subtask A"),
    ],
)
def test_what_cannot_work_is_refused(settings, message, encoder):
    with pytest.raises(InputError, match=message):
        run_comve("sample", encoder(), **settings)
