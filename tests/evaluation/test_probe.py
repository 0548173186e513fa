import base64
import re
import shutil
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from helpers import by_hand, csv_rows
from matplotlib.figure import Figure
from scipy.stats import bootstrap
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from transformers import AutoModel, AutoTokenizer

from commonsense_lab import InputError, load_norms, run_probe
from commonsense_lab.arguments import ProbeArguments
from commonsense_lab.evaluation.attribute_scores import attribute_difference, median_interval
from commonsense_lab.evaluation.probe.analysis import deficient
from commonsense_lab.evaluation.probe.solver import KernelSolver
from commonsense_lab.knowledge.attributes import select
from commonsense_lab.knowledge.sentences import contextualize
from data_utils.sources import SAMPLES


@pytest.mark.grid
@pytest.mark.parametrize(
    "settings",
    [
        {"C": 1.0},
        {"C": 2.0, "sentences": "bare"},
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
    rows = list(pd.read_csv(tmp_path / "attributes.csv", keep_default_na=False).itertuples())
    assert len(rows) == 2
    for row in rows:
        texts = [
            f"{o} {row.attribute}" if "sentences" in settings else contextualize(o, row.attribute).text for o in objects
        ]
        assert [r[3] for r in csv_rows(tmp_path / "sentences.csv") if r[1] == row.attribute] == texts
        tokens = tokenizer(texts, padding=True, return_tensors="pt")
        vectors = model(**tokens).last_hidden_state[:, 0].double().numpy()
        vectors -= vectors.mean(axis=0) * settings.get("center", False)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) ** settings.get("normalize", True)
        labels = np.isin(objects, list(holders[row.attribute]))
        held_out = cross_val_predict(classifier, vectors, labels, cv=LeaveOneOut(), method="decision_function")
        for listed, wrong in (
            (row.missed, labels & (held_out <= 0)),
            (row.predicted_but_unlisted, ~labels & (held_out > 0)),
        ):
            assert set(filter(None, listed.split("; "))) == set(np.array(objects)[wrong])
        assert row.positives == labels.sum()
        assert row.f1 == pytest.approx(f1_score(labels, held_out > 0))
        assert row.average_precision == pytest.approx(average_precision_score(labels, held_out), abs=2e-3)
        assert row.in_sample_f1 == pytest.approx(f1_score(labels, classifier.fit(vectors, labels).predict(vectors)))
        assert row.chance_f1 == pytest.approx(2 * labels.mean() / (1 + labels.mean()))


def test_a_random_encoder_memorises_in_sample_and_fails_held_out(encoder):
    results = run_probe("sample", encoder(), center=True, C=1e6).results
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
    assert len(run.tables["attributes"]) == 12 and isinstance(run.figures["swarm"], Figure)


def test_attributes_that_are_left_out_are_named(encoder):
    things = ["cat", "dog", "cow", "cup", "pan", "bus"]
    pairs = [*((t, "is real") for t in things), *((t, "is an animal") for t in things[:3]), *[("cat", "purrs")] * 2]
    norms = Dataset.from_list([{"object": thing, "attribute": attribute} for thing, attribute in pairs])
    left_out = run_probe(norms, encoder(), min_positives=2).results["left_out"]
    assert left_out == {
        "attributes_with_too_few_positives": ["purrs"],
        "attributes_with_too_few_negatives": ["is real"],
        "repeated_rows": ["cat / purrs"],
    }
    with pytest.raises(InputError, match="Lower --min_positives"):
        run_probe(norms, encoder(), min_positives=4)


@pytest.fixture
def telling(tmp_path):
    """Word vectors that spell out the sample's labels but lack two objects, and a graph that knows one attribute."""
    table = pd.read_csv(SAMPLES / "norms.csv")
    matrix = 2 * pd.crosstab(table["object"], table["attribute"]) - 1
    lines = [" ".join([name.replace(" ", "_"), *map(str, row)]) for name, row in matrix.iloc[2:].iterrows()]
    (tmp_path / "telling.txt").write_text("\n".join(lines))
    wheeled = table[table["attribute"] == "has wheels"]["object"]
    (tmp_path / "edges.tsv").write_text("".join(f"HasA\t{name}\twheel\n" for name in wheeled))
    return {"vectors": tmp_path / "telling.txt", "knowledge": f"conceptnet={tmp_path / 'edges.tsv'}"}, list(
        matrix.index[:2]
    )


def test_the_papers_four_systems_on_the_same_objects(encoder, telling):
    settings, lacking = telling
    run = run_probe("sample", encoder(), **settings)
    name, table = str(encoder()), run.tables["attributes"]
    assert list(run.results["systems"]) == [name, f"{name} + conceptnet", "telling.txt", "conceptnet"]
    assert run.results["left_out"]["objects_without_a_vector"] == lacking and run.results["objects"] == 70
    assert (table.groupby("attribute")["positives"].nunique() == 1).all()
    f1 = table.pivot(index="attribute", columns="system", values="f1")
    assert f1["telling.txt"].median() == 1 and f1[name].median() < 0.5
    assert f1["conceptnet"].to_dict() == {attribute: float(attribute == "has wheels") for attribute in f1.index}
    assert f1.loc["has wheels", f"{name} + conceptnet"] == 1
    [against_vectors] = [d for d in run.results["differences"] if (d["system"], d["minus"]) == (name, "telling.txt")]
    assert against_vectors["low"] <= against_vectors["difference"] == pytest.approx(f1[name].median() - 1)
    assert against_vectors["high"] < 0
    assert {"swarm", "arrows"} <= run.figures.keys() and {"systems", "categories", "extremes"} <= run.tables.keys()


def test_vectors_alone_or_joined(encoder, telling):
    vectors = telling[0]["vectors"]
    assert list(run_probe("sample", vectors=vectors, classifier="svm").results["systems"]) == ["telling.txt"]
    joined = run_probe("sample", encoder(), vectors=vectors, join_vectors=True, max_attributes=3).results["systems"]
    assert joined[f"{encoder()} + telling.txt"]["median_f1"] > 0.9


def test_all_layers_of_a_causal_model_give_what_each_gives_alone(encoder):
    settings = {"max_attributes": 2, "cache": False, "center": True}
    run = run_probe("sample", encoder("gpt2"), layers="all", pooling=["cls", "object"], **settings)
    table = run.tables["attributes"]
    assert table["system"].nunique() == 8 and "layers" in run.figures
    alone = run_probe("sample", encoder("gpt2"), layers=1, pooling="object", **settings).tables["attributes"]
    together = table[table["system"].str.endswith("(object, layer 1)")]
    assert together["average_precision"].tolist() == alone["average_precision"].tolist()


def test_the_control_has_weights_of_its_own(encoder):
    model = AutoModel.from_pretrained(encoder())
    with torch.no_grad():
        model.encoder.layer[-1].output.LayerNorm.weight.zero_()  # every sentence gets the same vector
    table = run_probe("sample", model, center=True).tables["attributes"]
    assert (table["f1"] == 0).all() and (table["random_weights_f1"] > 0).any()
    assert "median_random_weights_f1" not in run_probe("sample", model, random_control=False, max_attributes=1).results


def test_a_model_in_half_precision_is_probed_as_its_weights_are_in_full(encoder):
    half = AutoModel.from_pretrained(encoder(), return_dict=False).to(torch.bfloat16)
    full = AutoModel.from_pretrained(encoder()).to(torch.bfloat16).float()
    tables = [run_probe("sample", model, max_attributes=3, cache=False).tables["attributes"] for model in (half, full)]
    assert tables[0].equals(tables[1]) and half.dtype == torch.bfloat16


def test_what_a_system_cannot_see_is_said_and_never_called_well_fit(encoder):
    norms = Dataset.from_list(
        [{"object": name, "attribute": "is loud", "holds": n < 5} for n, name in enumerate("甲乙丙丁戊己庚辛")]
    )
    run = run_probe(norms.class_encode_column("object"), encoder(), knowledge="triples=sample", exclude_objects="dgo")
    tokenizer, graph, pattern = run.results["caveats"]
    assert "cannot spell 8 objects" in tokenizer and "0 of the 5 true pairs" in graph and "dgo matches no" in pattern
    assert run.tables["extremes"]["well_fit"].tolist() == [""]
    assert run.results["median_f1_interval"] == [0, 1]


def test_a_strong_penalty_shrinks_the_decisions_but_keeps_their_signs(telling):
    assert run_probe("sample", vectors=telling[0]["vectors"], C=1e-6, max_attributes=3).results["median_f1"] > 0.7


def test_the_norms_are_never_overwritten_by_their_scores(encoder, tmp_path):
    shutil.copy(SAMPLES / "norms.csv", tmp_path / "attributes.csv")
    with pytest.raises(InputError, match="is yours"):
        run_probe(tmp_path, encoder(), output_dir=tmp_path, overwrite=True)


def test_the_papers_filter_of_cslb(encoder, tmp_path):
    names = ["watering_can", "seal_(animal)", "porsche", "zorb", *"abcdefgh"]
    rows = [f"functional\t{name}\t{'does roll' if n < 9 else 'is red'}" for n, name in enumerate(names)]
    (tmp_path / "norms.dat").write_text("\r\n".join(["feature type\tconcept\tfeature", *rows]))
    (tmp_path / "glove.txt").write_text(
        "".join(f"{word} {n} 1\n" for n, word in enumerate(["porsche", "seal", *"abcdefgh"]))
    )
    files = {"vectors": tmp_path / "glove.txt", "knowledge": "conceptnet=sample"}
    results = run_probe(tmp_path / "norms.dat", encoder(), config="paper", **files).results
    assert (results["objects"], results["attributes"], len(results["systems"])) == (8, 1, 4)
    assert results["left_out"]["excluded_objects"] == ["porsche", "seal_(animal)", "watering_can"]
    assert results["left_out"]["objects_without_a_vector"] == ["zorb"]


def test_a_killed_run_goes_on_where_it_stopped(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("COMMONSENSE_CACHE", str(tmp_path))
    settings, solved = {"max_attributes": 5, "random_control": False}, []
    unbroken = run_probe("sample", encoder(), cache=False, **settings)
    solve = KernelSolver.held_out_and_in_sample

    def solve_or_die(self, labels):
        solved.append(labels)
        if len(solved) == 4:
            raise KeyboardInterrupt
        return solve(self, labels)

    monkeypatch.setattr(KernelSolver, "held_out_and_in_sample", solve_or_die)
    with pytest.raises(KeyboardInterrupt):
        run_probe("sample", encoder(), output_dir=tmp_path / "run", **settings)
    resumed = run_probe("sample", encoder(), output_dir=tmp_path / "run", **settings)
    assert len(solved) == 4 + 2 and resumed.tables["attributes"].equals(unbroken.tables["attributes"])


def test_deficient_attributes_are_ranked_against_their_frequency():
    counts = np.array([5, 5, 10, 10, 20, 20, 80, 80])
    f1 = 0.2 * np.log(counts / 4) + np.array([0.01, -0.01, 0.02, -0.02, 0.05, -0.05, 0.2, -0.2])
    table = pd.DataFrame(
        {"system": "s", "attribute": list("abcdefgh"), "phrase": "", "category": "", "positives": counts, "f1": f1}
    )
    ranked = deficient(table)
    assert ranked["attribute"].tolist() == ["h", "f", "d", "b"]  # by F1 alone, h would come last of these
    assert ranked["shortfall"].tolist() == pytest.approx([0.2, 0.05, 0.02, 0.01])
    assert ranked["rank"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("average", [np.median, np.mean])
def test_bootstrap_intervals_agree_with_scipys(average):
    random = np.random.default_rng(0)
    first = random.uniform(size=300)
    second = first - 0.1 + random.normal(scale=0.03, size=300)

    def difference(a, b, axis):
        return average(a, axis) - average(b, axis)

    options = {"method": "percentile", "random_state": 1}
    single, paired = (
        bootstrap([first], np.median, **options),
        bootstrap([first, second], difference, paired=True, **options),
    )
    assert median_interval(first, 0) == pytest.approx(single.confidence_interval, abs=0.006)
    found = attribute_difference(average, first, second, 0)
    assert [found["low"], found["high"]] == pytest.approx(paired.confidence_interval, abs=0.003)
    assert found["difference"] == pytest.approx(-np.mean(second - first), abs=0.02)


def test_the_report_stands_alone_and_users_text_stays_text(encoder):
    hostile = r"<script>alert(1)</script> $\frac{ $x"
    norms = load_norms("sample").map(lambda row: {"category": hostile})
    run = run_probe(norms, encoder(), max_attributes=2)
    assert "<script>alert" not in run.report and "&lt;script&gt;alert(1)" in run.report
    sources = re.findall(r'(?:src|href)="([^#"][^"]*)"', run.report)
    assert len(sources) == len(run.figures) and all(source.startswith("data:image/svg+xml;") for source in sources)
    assert all(b"<svg" in base64.b64decode(source.split(",")[1]) for source in sources)
    assert by_hand(run.results["median_f1"]) in run.report


def test_spellings_of_one_name_are_not_denied_each_others_attributes():
    pairs = [("dog", "has legs"), ("Dog", "is alive"), ("turkey", "Has_legs"), ("turkey", "is alive")]
    table = pd.DataFrame([*pairs, ("Turkey", "is big"), ("sea", "is big")], columns=["object", "attribute"])
    chosen = select(load_norms(table), ProbeArguments(min_positives=2))
    holders = {each.name: np.array(chosen.objects)[each.labels].tolist() for each in chosen.attributes}
    assert holders == {"has legs": ["dog", "turkey"], "is alive": ["dog", "turkey"], "is big": ["Turkey", "sea"]}
    both = pd.DataFrame({"object": ["dog", "Dog"], "attribute": "barks", "label": [1, 0]})
    with pytest.raises(InputError, match="both yes and no to 'dog / barks'"):
        select(load_norms(both), ProbeArguments())
