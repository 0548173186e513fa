"""How often the live page doubts or refuses short English, and how often it lets another language through.

    python benchmarks/languages.py

The English is that of ComVE A and PEP-3k. foreign_sentences.txt is model-written, after the rule was fixed.
"""

from collections import Counter
from pathlib import Path

from commonsense_lab.publishing.live_input import Refusal, check_language
from data_utils.benchmarks import Source
from data_utils.columns import Columns
from data_utils.comve import load_comve
from data_utils.plausibility import PEP3K_ADDRESS, load_pep3k

OUTCOMES = ("verdict", "warning", "refusal")


def outcome(text):
    try:
        return "warning" if check_language({"statements": [text]})[1] else "verdict"
    except Refusal:
        return "refusal"


def main():
    foreign = Path(__file__).with_name("foreign_sentences.txt").read_text(encoding="utf-8").splitlines()
    comve, pep3k = load_comve("comve"), load_pep3k(Source(PEP3K_ADDRESS, Columns.of(None)))
    sets = {
        "ComVE A": [text for split in ("train", "test") for pair in comve[split]["statements"] for text in pair],
        "PEP-3k": [text for split in pep3k.values() for text in split()["question"]],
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
