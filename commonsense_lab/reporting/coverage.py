"""Show how many questions each graph matches, with the edges of a few of them (Da and Kasai's Figure 5)."""

from collections.abc import Iterator, Sequence

from pandas import DataFrame

from modeling.encoding import Group
from modeling.graph_index import GraphIndex
from modeling.matching import matched_edges

from ..evaluation.coverage import coverage_of
from .findings import Findings, Part, Section

SAMPLE_QUESTIONS = 5
EDGES_SHOWN = 12


def graph_coverage(graphs: Sequence[GraphIndex], groups: Sequence[Group], split: str) -> Findings:
    coverage = DataFrame([coverage_of(graph, place, groups) for place, graph in enumerate(graphs)])
    note = (
        f"In percent, on {split}: questions with a matched edge, words at which one counts, and questions whose "
        "answers match different relations. Only in those can a graph favour an answer."
    )
    if any(graph.kind == "conceptnet" and "RelatedTo" not in graph.relations for graph in graphs):
        note += " These ConceptNet edges lack RelatedTo, the commonest relation of its dump."
    samples = DataFrame(_samples(graphs, groups), columns=["question", "answer", "graph", "edges"])
    sample_note = "Of a few questions. Edges with an end in the answer come first, then those with one in the question."
    return Findings(
        results={"coverage": coverage.set_index("graph").to_dict("index")},
        sections=[
            Section("coverage", "What the graphs cover", note, coverage, Part.METHOD),
            Section("matched_edges", "Matched edges", sample_note, samples, Part.METHOD),
        ],
    )


def _samples(graphs: Sequence[GraphIndex], groups: Sequence[Group]) -> Iterator[list[str]]:
    """Yield the edges of a few questions. They are evenly spaced among those with a match, to be a fair sample."""
    matched = [n for n, group in enumerate(groups) if any(len(p) for each in group.candidates for p in each.matches)]
    for group in (groups[n] for n in matched[:: max(1, len(matched) // SAMPLE_QUESTIONS)][:SAMPLE_QUESTIONS]):
        for position, candidate in enumerate(group.candidates):
            _, question, answer = candidate.prompt
            for graph in graphs:
                edges = sorted(matched_edges(graph, candidate.prompt), key=lambda edge: -edge.last_part)
                shown = [f"{edge.head} → {edge.relation} → {edge.tail}" for edge in edges[:EDGES_SHOWN]]
                shown += [f"and {len(edges) - EDGES_SHOWN} more"] * (len(edges) > EDGES_SHOWN)
                yield [question, answer + " (right)" * (position == group.label), graph.kind, "; ".join(shown)]
