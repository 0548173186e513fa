"""Compile a generated dump of ConceptNet's size and layout, and open its index.

    python benchmarks/graph_compile.py [--rows 34100000]

Like the real dump it is gzipped, and a tenth of its rows join English to English, among about 1.5 million phrases of
one to four words. The compiler runs in a process of its own, so that its peak memory is its own. Use an idle machine.
"""

import argparse
import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from modeling.graph_index import GraphIndex

RELATIONS = ["RelatedTo", "FormOf", "DerivedFrom", "HasContext", "IsA", "Synonym", "UsedFor", "AtLocation"]
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in ("a", "e", "i", "o", "u", "an", "er")]
DETAILS = (
    '{"dataset": "/d/wiktionary/en", "license": "cc:by-sa/4.0", "sources": [{"contributor": '
    '"/s/resource/wiktionary/en", "process": "/s/process/wikiparsec/2"}], "weight": 1.0}'
)
BLOCK = 100_000


def phrases(count: int, random: np.random.Generator) -> list[str]:
    """Half are single words, as rare as a dictionary's. The others join commoner ones."""
    words = ["".join(parts) for parts in random.choice(SYLLABLES, (count // 2, 4)).tolist()]
    picks, sizes = (len(words) * random.random((count // 2, 4)) ** 4).astype(int), random.integers(2, 5, count // 2)
    return words + ["_".join(words[n] for n in row[:size]) for row, size in zip(picks.tolist(), sizes, strict=True)]


def write_dump(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    nodes = phrases(max(rows // 21, 100), random)

    def block(language: str) -> bytes:
        ends = (len(nodes) * random.random((BLOCK, 2)) ** [1, 3]).astype(int).tolist()
        lines = []
        for (head, tail), relation in zip(ends, random.choice(RELATIONS, BLOCK).tolist(), strict=True):
            start, end = f"/c/{language}/{nodes[head]}/n", f"/c/en/{nodes[tail]}"
            lines.append(f"/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t{DETAILS}\n")
        return gzip.compress("".join(lines).encode(), compresslevel=1)

    foreign = block("fr")  # the reader drops these one by one, so repeating them saves it nothing
    with path.open("wb") as file:
        for number in range(rows // BLOCK):
            file.write(foreign if number % 10 else block("en"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=34_100_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder) / "assertions.csv.gz"
        write_dump(dump, rows)
        program = f"from commonsense_lab.graphs import open_graphs; open_graphs({{'conceptnet': {str(dump)!r}}})"
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", program], env={**os.environ, "COMMONSENSE_CACHE": folder}, check=True)
        compiling = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        [index] = Path(folder).rglob(GraphIndex.file_name("conceptnet"))
        import torch  # noqa: F401 (opening needs it, and whoever opens an index has it loaded)

        began = time.perf_counter()
        graph = GraphIndex.open(index)
        opening = time.perf_counter() - began
        print("| Rows | Edges | Nodes | Compiling, s | Peak memory, GB | Index, MB | Opening, s |\n" + "|---" * 7 + "|")
        print(
            f"| {rows:,} | {len(graph.edge_tails):,} | {len(graph.node_keys):,} | {compiling:.0f} | {peak / 1e9:.1f} "
            f"| {index.stat().st_size / 1e6:.0f} | {opening:.3f} |"
        )


if __name__ == "__main__":
    main()
