import gzip
from dataclasses import replace

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from commonsense_lab import InputError
from commonsense_lab.graphs import compile_graph, open_graphs
from modeling import graph_index
from modeling.graph_index import GraphIndex
from modeling.task import ModelInputError


def matched(graph, *texts):
    words = [word for text in texts for word in graph_index.split_words(text)]
    return [
        (words[word], graph.relations[relation]) for word, relation in graph.match(list(map(graph.mentions, texts)))
    ]


EDGES = [
    ("knife", "UsedFor", "cut bread"),
    ("knife", "AtLocation", "drawer"),
    ("knife", "MadeOf", "steel"),
    ("play on ice", "Causes", "fall"),
    ("it", "IsA", "drawer"),
    ("child", "HasA", "zorb"),
]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["The Knives were in the drawers."], [("knives", "AtLocation")]),
        (["A knife is sharp."], []),
        (
            ["I took a knife from a drawer.", "Why?", "cutting the bread"],
            [("knife", "AtLocation"), ("knife", "UsedFor")],
        ),
        (["We played on the ice and fell."], [("played", "Causes")]),
        (["We fell as we played. The ice was thin."], []),
        (["We fell as we played", "ice"], []),
        (["We played chess on ice and fell."], []),
        (["It is a drawer."], []),
        (["Children love zorbs."], [("children", "HasA")]),
        (["", "?"], []),
    ],
)
def test_matching(texts, expected):
    assert matched(compile_graph("triples", EDGES), *texts) == expected


WORDS = ["cat", "dog", "milk", "barn", "the"]
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)


@given(st.lists(st.tuples(phrases, st.sampled_from("PQR"), phrases)), st.lists(st.sampled_from([*WORDS, "zebra"])))
def test_matching_equals_a_search_over_all_edges(edges, words):
    content = [(place, word) for place, word in enumerate(words) if word != "the"]

    def node(phrase):
        return [word for word in phrase.split() if word != "the"]

    def places(phrase):
        size = len(node(phrase))
        return [content[n][0] for n in range(len(content)) if [w for _, w in content[n : n + size]] == node(phrase)]

    usable = [edge for edge in edges if node(edge[0]) and node(edge[2]) and node(edge[0]) != node(edge[2])]
    graph = compile_graph("triples", edges)
    assert (graph is None) == (not usable)
    if graph:
        found = [(word, graph.relations[relation]) for word, relation in graph.match([graph.mentions(" ".join(words))])]
        assert found == sorted({(p, relation) for head, relation, tail in usable if places(tail) for p in places(head)})


def test_conceptnet_in_its_three_layouts(tmp_path):
    dump = [
        '/a/[]\t/r/AtLocation\t/c/en/ice_cream/n/wn/food\t/c/en/freezer\t{"surfaceText": "a \\"b\\", c", "weight": 1}',
        '/a/[]\t/r/Synonym\t/c/en/freezer\t/c/de/cone\t{"weight": 1}',
        '/a/[]\t/r/ExternalURL\t/c/en/cone\thttp://example.org/freezer\t{"weight": 1}',
        '/a/[]\t/r/dbpedia/genre\t/c/en/waltz\t/c/en/dance\t{"weight": 1}',
    ]
    (tmp_path / "assertions.csv.gz").write_bytes(gzip.compress("\n".join(dump).encode()))
    (tmp_path / "edges.csv").write_bytes(b"/r/AtLocation\t/c/en/freezer\t/c/en/kitchen\t2.0\r\n")
    (tmp_path / "plain.txt").write_text('UsedFor\tcone\t"ice cream\nIsA\tcone\tshape\n')
    [graph] = open_graphs([f"conceptnet={tmp_path}"])
    assert graph.relations == ["AtLocation", "IsA", "UsedFor", "dbpedia/genre"]
    assert matched(graph, "A cone of ice cream from the freezer in the kitchen") == [
        ("cone", "UsedFor"),
        ("ice", "AtLocation"),
        ("freezer", "AtLocation"),
    ]


def test_an_index_is_compiled_once_and_again_when_its_source_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("COMMONSENSE_CACHE", str(tmp_path / "cache"))
    source = tmp_path / "mine.tsv"
    source.write_text("cat\tlikes\tmilk\n")
    open_graphs([f"triples={source}"])
    [index] = (tmp_path / "cache").rglob("*.safetensors")
    written = index.stat().st_ino
    assert open_graphs([f"triples={source}"])[0].relations == ["likes"]
    assert index.stat().st_ino == written
    index.write_bytes(b"damaged")
    assert open_graphs([f"triples={source}"])[0].relations == ["likes"]
    source.write_text("cat\thates\tmilk\n")
    assert open_graphs([f"triples={source}"])[0].relations == ["hates"]


def test_a_loaded_table_serves_as_a_graph():
    [graph] = open_graphs({"triples": Dataset.from_list([{"tail": "milk", "head": "cat", "relation": "likes"}])})
    assert matched(graph, "Milk for cats") == [("cats", "likes")]


def test_an_index_reopens_and_a_newer_one_is_refused(tmp_path, monkeypatch):
    graph = compile_graph("triples", EDGES)
    graph.save(tmp_path / "now")
    assert GraphIndex.open(tmp_path / "now") == graph != replace(graph, edge_tails=graph.edge_tails[::-1])
    with monkeypatch.context() as later_release:
        later_release.setattr(graph_index, "FORMAT_VERSION", 2)
        graph.save(tmp_path / "later")
    with pytest.raises(ModelInputError, match=r"format version 2.*Upgrade"):
        GraphIndex.open(tmp_path / "later")


@pytest.mark.parametrize(
    ("flag", "content", "message"),
    [
        ("{}", "", "KIND=PATH"),
        ("conceptnt={}", "", "Did you mean 'conceptnet'"),
        ("conceptnet={}", "cat\tlikes\tmilk\n", "line 1: 'cat' is not a ConceptNet relation"),
        ("triples={}", "from,to,relation\ncat,milk,likes\n", "looks like a header"),
        ("triples={}", "".join(f"IsA\tcat {n}\tpet {n}\n" for n in range(60)), "60 different relations"),
        ("triples={}", "it\tis\tthe\n", "holds no edge"),
        ("triples={}", "cat\tlikes\tmilk\ndog\tlikes\n", "line 2: 'tail' is empty"),
        ("triples={}", "/r/IsA\t/c/en/cat\t/c/en/pet\n", "use conceptnet=PATH"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_graph_is_refused(flag, content, message, tmp_path):
    (tmp_path / "graph.tsv").write_text(content)
    with pytest.raises(InputError, match=message):
        open_graphs([flag.format(tmp_path / "graph.tsv")])
