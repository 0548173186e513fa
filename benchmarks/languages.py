"""How often the live page doubts or refuses short English, and how often it lets another language through.

    python benchmarks/languages.py

The English is that of ComVE A, PEP-3k, 20Q and CREAK, which is full of names. foreign_sentences.txt is model-written.
"""

from collections import Counter
from pathlib import Path

from commonsense_lab.publishing.live_input import Refusal, check_language
from commonsense_lab.tasks import TASKS
from data_utils.benchmarks import Source
from data_utils.columns import Columns
from data_utils.comve import load_comve

OUTCOMES = ("verdict", "warning", "refusal")


def outcome(text):
    try:
        return "warning" if check_language({"statements": [text]})[1] else "verdict"
    except Refusal:
        return "refusal"


def statements_of(task):
    splits = task.load(Source(task.address, Columns.of(None)))
    return [text for read in splits.values() for text in read()["question"]]


def main():
    foreign = Path(__file__).with_name("foreign_sentences.txt").read_text(encoding="utf-8").splitlines()
    pairs = [pair for split in load_comve("comve").values() for pair in split["statements"]]
    sets = {
        "ComVE A": [text for pair in pairs for text in pair],
        **{TASKS[name].title: statements_of(TASKS[name]) for name in ("pep3k", "20q", "creak")},
        "Spanish": [line[3:] for line in foreign if line.startswith("es ")],
        "Other languages": [line[3:] for line in foreign if not line.startswith("es ")],
    }
    for name, texts in sets.items():
        found = {text: outcome(text) for text in texts}
        counts = Counter(found.values())
        print(f"{name}, {len(found):,} sentences:", ", ".join(f"{counts[each]:,} {each}s" for each in OUTCOMES))
        for text, each in found.items():
            if each != counts.most_common(1)[0][0]:
                print(f"  {each}: {text}")


if __name__ == "__main__":
    main()
