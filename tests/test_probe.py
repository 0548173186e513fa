import base64
import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from helpers import csv_rows
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from transformers import AutoModel, AutoTokenizer

from commonsense_lab import InputError, load_norms, run_probe
from commonsense_lab.probing.features import encode
from commonsense_lab.probing.sentences import contextualize
from data_utils.sources import SAMPLES


@pytest.mark.parametrize(
    ("noun", "phrase", "sentence"),
    [
        ("shirt", "made of cotton", "A shirt is made of cotton."),
        ("balloon", "does deflate", "A balloon deflates."),
        ("ant", "does carry leaves", "An ant carries leaves."),
        ("camera", "does have flash", "A camera has flash."),
        ("hourglass", "is old", "An hourglass is old."),
        ("unicycle", "a vehicle", "A unicycle is a vehicle."),
        ("hammer", "does DIY", "A hammer does DIY."),
        ("emu", "does not fly", "An emu does not fly."),
        ("emu", "cannot fly", "An emu cannot fly."),
        ("octopus", "lives in water", "An octopus lives in water."),
        ("boots", "has laces", "Boots have laces."),
        ("scissors", "does cut", "Scissors cut."),
        ("peas", "grows in pods", "Peas grow in pods."),
        ("box of matches", "small", "A box of matches is small."),
        ("brown rice", "eaten hot", "Brown rice is eaten hot."),
    ],
)
def test_sentences(noun, phrase, sentence):
    made = contextualize(noun, phrase)
    assert made.text == sentence
    assert sentence[slice(*made.object_span)].lower() == noun


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("pooling", ["cls", "mean", "object"])
@torch.no_grad()
def test_batched_vectors_equal_those_of_each_sentence_alone(family, pooling, encoder):
    model, tokenizer = AutoModel.from_pretrained(encoder(family)), AutoTokenizer.from_pretrained(encoder(family))
    nouns = ["kitchen table lamp", "dog", "garden chair", "cat"]
    sentences = [contextualize(noun, "is loud") for noun in nouns]
    vectors = encode(sentences, model, tokenizer, pooling=pooling, batch_size=3, bf16=False)
    for noun, sentence, vector in zip(nouns, sentences, vectors, strict=True):
        hidden = model(**tokenizer(sentence.text, return_tensors="pt")).last_hidden_state[0]
        own = slice(2, 2 + len(tokenizer.tokenize(f" {noun}")))  # after the first token and "A"
        expected = {"cls": hidden[0], "mean": hidden.mean(dim=0), "object": hidden[own].mean(dim=0)}[pooling]
        assert vector == pytest.approx(expected.numpy(), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 1.0},
        {"C": 5.0, "center": True, "fit_intercept": False},
        {"C": 3.0, "normalize": False, "class_weight": "none", "solver": "sklearn"},
    ],
)
@torch.no_grad()
def test_the_probe_equals_the_obvious_script(settings, encoder, tmp_path):
    run_probe("sample", encoder(), pooling="cls", max_attributes=2, output_dir=tmp_path, **settings)
    holders = defaultdict(set)
    for thing, attribute, _ in csv_rows(SAMPLES / "norms.csv")[1:]:
        holders[attribute].add(thing)
    objects = sorted(set().union(*holders.values()))
    model, tokenizer = AutoModel.from_pretrained(encoder()), AutoTokenizer.from_pretrained(encoder())
    classifier = LogisticRegression(
        C=settings["C"],
        class_weight=None if "class_weight" in settings else "balanced",
        fit_intercept=settings.get("fit_intercept", True),
        solver="newton-cholesky",
        tol=1e-10,
    )
    rows = list(pd.read_csv(tmp_path / "attributes.csv").itertuples())
    assert len(rows) == 2
    for row in rows:
        tokens = tokenizer([contextualize(o, row.attribute).text for o in objects], padding=True, return_tensors="pt")
        vectors = model(**tokens).last_hidden_state[:, 0].double().numpy()
        vectors -= vectors.mean(axis=0) * settings.get("center", False)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) ** settings.get("normalize", True)
        labels = np.isin(objects, list(holders[row.attribute]))
        held_out = cross_val_predict(classifier, vectors, labels, cv=LeaveOneOut(), method="decision_function")
        assert row.positives == labels.sum()
        assert row.f1 == pytest.approx(f1_score(labels, held_out > 0))
        assert row.average_precision == pytest.approx(average_precision_score(labels, held_out))
        assert row.in_sample_f1 == pytest.approx(f1_score(labels, classifier.fit(vectors, labels).predict(vectors)))
        assert row.chance_f1 == pytest.approx(2 * labels.mean() / (1 + labels.mean()))


def test_a_random_encoder_memorises_in_sample_and_fails_held_out(encoder):
    results = run_probe("sample", encoder(), center=True, C=1e4).results
    assert results["median_in_sample_f1"] > 0.9 < results["median_shuffled_in_sample_f1"]
    assert results["median_f1"] < 0.35


def test_several_systems_of_any_kind_in_one_run(encoder, trained, tmp_path):
    loaded = AutoModel.from_pretrained(encoder()).train()
    models = [encoder(), encoder("roberta"), trained("shared").output_dir / "model", loaded]
    run = run_probe(load_norms("sample"), models, max_attributes=3, output_dir=tmp_path)
    table = pd.read_csv(tmp_path / "attributes.csv")
    assert (run.results["objects"], run.results["attributes"], len(table)) == (72, 3, 12)
    for system, rows in table.groupby("system"):
        figures = run.results["systems"][system]
        assert figures["median_f1_interval"][0] <= figures["median_f1"] == pytest.approx(np.median(rows["f1"]))
    assert table["average_precision"][:3].tolist() == table["average_precision"][9:].tolist() and loaded.training
    assert len(run.tables["attributes"]) == 12 and isinstance(run.figures["by_category"], Figure)


def test_attributes_that_are_left_out_are_named(encoder):
    things = ["cat", "dog", "cow", "cup", "pan", "bus"]
    pairs = [*((t, "is real") for t in things), *((t, "is an animal") for t in things[:3]), ("cat", "purrs")]
    norms = Dataset.from_list([{"object": thing, "attribute": attribute} for thing, attribute in pairs])
    left_out = run_probe(norms, encoder(), min_positives=2).results["left_out"]
    assert left_out == {"too_few_positives": ["purrs"], "too_few_negatives": ["is real"], "not_drawn": []}
    with pytest.raises(InputError, match="Lower --min_positives"):
        run_probe(norms, encoder(), min_positives=4)


def test_the_report_stands_alone_and_users_text_stays_text(encoder):
    hostile = r"<script>alert(1)</script> $\frac{ $x"
    norms = load_norms("sample").map(lambda row: {"category": hostile})
    run = run_probe(norms, encoder(), max_attributes=2)
    assert "<script>" not in run.report and "&lt;script&gt;alert(1)" in run.report
    sources = re.findall(r'(?:src|href)="([^"]*)"', run.report)
    assert len(sources) == len(run.figures) and all(source.startswith("data:image/svg+xml;") for source in sources)
    assert all(b"<svg" in base64.b64decode(source.split(",")[1]) for source in sources)
    assert f"{run.results['median_f1']:.1%}" in run.report
