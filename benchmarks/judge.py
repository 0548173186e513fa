"""Test judges on statements that no training saw, each alone and at the threshold of one half.

    python benchmarks/judge.py MODEL [MODEL ...] [--errors 10] [--dev]

NEG-136, McRae's norms and the stories of Abductive NLI are outside the mixture. The other sets are its test splits.
Every set but the stories is half true. It needs NEG-136 in $COMMONSENSE_DATA/statements/neg-136, or the network.
"""

import argparse
import csv
from collections import defaultdict
from random import Random

import numpy as np
from pandas import DataFrame

import commonsense_lab as lab
from commonsense_lab.knowledge.grammar import article, is_plural_noun
from commonsense_lab.knowledge.mixture.pairs import Pair, partners
from commonsense_lab.knowledge.mixture.task import SOURCES, pairs_of
from commonsense_lab.knowledge.mixture.texts import items_of
from commonsense_lab.knowledge.stated.clauses import as_sentence
from commonsense_lab.knowledge.stated.public import everyday, with_article
from commonsense_lab.statistics import accuracy_interval, with_interval
from data_utils.catalog import CATALOG, KnownData, known_files, on_github
from data_utils.judgements import COLOURS, read_properties
from data_utils.sources import open_source
from data_utils.text import open_text

NEG_136 = KnownData(
    "statements/neg-136",
    on_github(
        "aetting/lm-diagnostics",
        "080de8d8b29a3d6f5fe133af73d7e9170f4d4c0c",
        "datasets/NEG-136",
        *("NEG-136-SIMP.tsv", "NEG-136-NAT.tsv"),
    ),
)
# No thing is of two of these, except within one of the groups.
KINDS = [["bird"], ["mammal"], ["fish"], ["insect"], ["reptile"], ["fruit", "vegetable"], ["vehicle"], ["building"]]
KINDS += [["tool", "weapon", "utensil", "appliance"], ["musical instrument"]]


def denials(part):
    def filled(context, word):
        return f"{context.replace('(a|an)', article(word))} {word}."

    [file] = (file for file in known_files(NEG_136) if part in file.name)
    with open_text(file) as text:
        for row in csv.DictReader(text, delimiter="\t"):
            yield Pair(*(filled(row["context_aff"], row[target]) for target in ("target_aff", "target_neg")))
            yield Pair(*(filled(row["context_neg"], row[target]) for target in ("target_neg", "target_aff")))


def from_mcrae(phrases, is_new, are_near):
    """Things that have exactly one of the phrases exchange them, as in the mixture."""
    listed = defaultdict(list)
    for row in lab.load_norms("mcrae"):
        phrase = f"is {row['phrase'].removeprefix('is ')}"
        if phrase in phrases and row["object"].isalpha() and not is_plural_noun(row["object"]):
            listed[row["object"]].append(phrase)
    facts = [(with_article(thing), *own) for thing, own in listed.items() if len(own) == 1 and is_new(thing)]
    for one, other in partners(facts, lambda one, other: not are_near(one[1], other[1]), Random(0)):
        for (thing, true), false in ((one, other[1]), (other, one[1])):
            yield Pair(as_sentence(f"{thing} {true}"), as_sentence(f"{thing} {false}"))


def outside_pairs(sources):
    in_xcslb = set().union(*read_properties(open_source(CATALOG["xcslb"], None))[1].values())
    group = {f"is {article(kind)} {kind}": place for place, kinds in enumerate(KINDS) for kind in kinds}
    said = " ".join(pair.true.lower() for pair in pairs_of("colours", sources["colours"], "train", 1000))
    near = {
        f"is {one}": {f"is {each}" for each in (one, *others.split())}
        for one, others in everyday()["near_colours"].items()
    }
    return {
        "NEG-136, simple": denials("simp"),
        "NEG-136, natural": denials("nat"),
        "McRae's kinds": from_mcrae(group, lambda thing: thing not in in_xcslb, lambda a, b: group[a] == group[b]),
        "McRae's colours": from_mcrae(
            {f"is {each}" for each in COLOURS}, lambda thing: thing not in said, lambda a, b: b in near[a]
        ),
        "McRae's colours, of trained things too": from_mcrae(
            {f"is {each}" for each in COLOURS}, lambda thing: True, lambda a, b: b in near[a]
        ),
    }


def statement_sets(is_dev):
    sources, split = {name: read() for name, (read, _) in SOURCES.items()}, "validation" if is_dev else "test"
    pairs = {} if is_dev else outside_pairs(sources)
    compared = pairs_of("comparisons", sources["comparisons"], split, 1000)
    pairs["which is heavier"] = [pair for pair in compared if {"heavier", "lighter", "weighs"} & set(pair.true.split())]
    pairs |= {name: pairs_of(name, source, split, 1000 if name == "comve" else 300) for name, source in sources.items()}
    sets = {name: [(text, not side) for pair in each for side, text in enumerate(pair)] for name, each in pairs.items()}
    stories = dict.fromkeys(item[part] for item in items_of("anli", "validation") for part in ("question", "after"))
    kept = list(stories)[:1000] if is_dev else list(stories)[-1000:]
    return sets | {"story sentences kept": [(text, True) for text in kept]}


def calibration_error(probabilities, truths):
    bins = DataFrame({"gap": probabilities - truths}).groupby(np.minimum(probabilities * 10 // 1, 9))["gap"].sum()
    return bins.abs().sum() / len(truths)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--errors", type=int, default=0, help="print so many of the worst errors on each set")
    parser.add_argument("--dev", action="store_true", help="for choosing a recipe: dev splits, and other stories")
    flags = parser.parse_args()
    sets = statement_sets(flags.dev)
    rows = DataFrame([(name, *each) for name, own in sets.items() for each in own], columns=["set", "text", "true"])
    for model in flags.models:
        rows["p"] = [row["probability"] for row in lab.score(model, rows["text"].tolist())]
        print(f"\n{model}\n| Set | Statements | Accuracy | Calibration error |\n|---|---|---|---|")
        outside = rows[rows["set"].str.fullmatch(r"NEG.*|McRae's \w+")].assign(set="NEG-136 and McRae together")
        for name, own in [*rows.groupby("set", sort=False), *outside.groupby("set")]:
            right = int(((own["p"] > 0.5) == own["true"]).sum())
            error = "" if own["true"].all() else f"{calibration_error(own['p'], own['true']):.3f}"
            accuracy = with_interval(right / len(own), accuracy_interval(right, len(own)))
            print(f"| {name} | {len(own)} | {accuracy} | {error} |")
            for row in own.loc[(own["p"] - own["true"]).abs().nlargest(flags.errors).index].itertuples():
                print(f"    {row.p:.2f} {row.text}")


if __name__ == "__main__":
    main()
