"""Report on written reasons. BLEU rewards copying the statement, so that baseline is always shown beside it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pandas import DataFrame

from ..evaluation.overlap import corpus_bleu
from ..evaluation.reasons import COPY, HUMAN, MODEL, ReasonRanker, Written
from ..statistics import percent, points, with_interval
from ..tasks.items import shortened
from ..tasks.splits import SPLIT_NAMES
from . import figures
from .accuracy import CHART_NOTE
from .findings import Answer, Findings, Part, Section, Trouble, unless_empty

# The tables of each split: the official predictions, and each item in words.
REASON_TABLES = {"eval": ("eval_predictions", "eval_reasons"), "test": ("predictions", "reasons")}
EXAMPLES_SHOWN = 30
COPIES_SHOWN = 10
_MOSTLY_COPIED = 0.75  # of a reason's words
_OVERLAP_NOTE = (
    "In percent. BLEU is the official scorer's, with its 95% interval, and chrF is sacreBLEU's. Copied is the mean "
    "share of a reason's words that its statement has too, and copies is the share of reasons that are the statement "
    "again, word for word."
)
_JUDGE_NOTE = (
    "This is a model's judgement, and not a person's. Preferred is how often {} scores the text above each of the "
    "item's wrong reasons from subtask B, in percent, with Wilson's 95% interval. That model was trained to find the "
    "best of a few reasons, and may prefer a false one that sounds right."
)


def reason_findings(written: Mapping[str, Written], judge: ReasonRanker | None) -> Findings:
    findings, opening, overlaps, judgements, examples = Findings(), Findings(), [], [], []
    for split, each in written.items():
        name, overlap, preferences = SPLIT_NAMES[split], each.overlap(), each.preferences(judge) if judge else {}
        overlaps += [{"split": name, "system": system, **row} for system, row in overlap.items()]
        judgements += [{"split": name, "system": system, **row} for system, row in preferences.items()]
        found, tables = _overlap_findings(overlap[MODEL], overlap[COPY], name), _tables(split, each)
        if judge and preferences:
            found += _preference_findings(preferences, judge.name)
        if "bleu" in overlap[MODEL]:  # The last split that has references has the last word.
            opening = _against_copying(overlap, name)
        examples = _examples(tables[REASON_TABLES[split][1]], split)
        results = {f"{split}_{key}": value for key, value in {**found.results, "runtime": each.seconds}.items()}
        findings += Findings(found.summary, results, tables=tables)
    sections = unless_empty(Section("overlap", "BLEU, and what is copied", _OVERLAP_NOTE, DataFrame(overlaps)))
    if judge and judgements:
        sections.append(Section("judged", "A model's judgement", _JUDGE_NOTE.format(judge.name), DataFrame(judgements)))
    return opening + findings + Findings(sections=[*examples, *sections])


def _against_copying(overlap: Mapping[str, Mapping[str, Any]], split: str) -> Findings:
    own, copy = overlap[MODEL], overlap[COPY]
    figure = f"{points(own['bleu'])} out of 100"
    sentence = (
        f"Its reasons for {own['items']:,} {split} items score {figure} for likeness to people's, where merely "
        f"copying the statement scores {points(copy['bleu'])}."
    )
    summary: list[str] = [Answer(sentence, figure)]
    if own["low"] <= copy["bleu"]:
        summary.append(Trouble("By BLEU, it was not shown to beat copying, which explains nothing. Read its examples."))
    if own["copies"]:
        summary.append(Trouble(f"{percent(own['copies'])} of its {split} reasons only repeat the statement."))
    chart = figures.score_rows(DataFrame({"name": system, **row} for system, row in overlap.items()), "bleu", "BLEU")
    return Findings(summary, sections=[Section("bleu_chart", f"BLEU on {split}", CHART_NOTE, chart)])


def copy_baseline(splits: Mapping[str, Mapping[str, Sequence[Any]]]) -> Findings:
    """Give a comparison its baseline. Each split has the columns `statement` and `references`."""
    findings = Findings()
    for split, items in splits.items():
        bleu = corpus_bleu(items["statement"], items["references"])
        line = f"Copying the statement scores {percent(bleu)} on {SPLIT_NAMES[split]}, and explains nothing."
        findings += Findings([line], {f"{split}_copy_baseline_bleu": bleu})
    return findings


def _overlap_findings(own: Mapping[str, Any], copy: Mapping[str, Any], split: str) -> Findings:
    results = {"copied_words": own["copied"], "copies": own["copies"]}
    copies, copied = percent(own["copies"]), percent(own["copied"])
    copying = f"Of the reasons, {copies} are a mere copy, and {copied} of their words are copied."
    if "bleu" not in own:
        items = f"{own['items']:,} {split} items"
        return Findings([Answer(f"Wrote reasons for {items}, which have no references.", items), copying], results)
    interval = [own["low"], own["high"]]
    results |= {"bleu": own["bleu"], "bleu_interval": interval, "chrf": own["chrf"], "labelled": own["items"]}
    results |= {"copy_baseline_bleu": copy["bleu"], "copy_baseline_chrf": copy["chrf"]}
    bleu = with_interval(own["bleu"], interval)
    scores = f"BLEU on {own['items']:,} {split} items: {bleu}, chrF {percent(own['chrf'])}."
    baseline = f"Copying the statement scores BLEU {percent(copy['bleu'])}, chrF {percent(copy['chrf'])}."
    return Findings([f"{scores} {baseline} {copying}"], results)


def _preference_findings(preferences: Mapping[str, Mapping[str, Any]], judge: str) -> Findings:
    keys = {MODEL: "judge_prefers", COPY: "judge_prefers_copy", HUMAN: "judge_prefers_reference"}
    own, results = preferences[MODEL], {keys[system]: row["preferred"] for system, row in preferences.items()}
    results |= {"judge_prefers_interval": [own["low"], own["high"]], "judged": own["items"]}
    line = (
        f"A model's judgement, not a person's: {judge} prefers the written reason to the wrong ones in "
        f"{with_interval(own['preferred'], [own['low'], own['high']])} of {own['items']:,} items, and a copy of the "
        f"statement in {percent(preferences[COPY]['preferred'])}."
    )
    return Findings([line], results)


def _tables(split: str, written: Written) -> dict[str, DataFrame]:
    items, (official, in_words) = written.items, REASON_TABLES[split]
    ids, statements, references = items["id"][:], items["statement"][:], items["references"][:]
    table = DataFrame({"id": ids, "statement": list(map(shortened, statements)), "reason": written.reasons})
    table["copied"] = written.copied_shares()
    for place in range(max(map(len, references))):  # They are not shortened, as `compare` needs them for BLEU.
        table[f"reference_{place + 1}"] = [own[place] if place < len(own) else "" for own in references]
    return {official: DataFrame({"id": ids, "prediction": written.reasons}), in_words: table}


def _examples(table: DataFrame, split: str) -> list[Section]:
    table = table.filter(["id", "statement", "reason", "copied", "reference_1"])
    table, file = table.rename(columns={"reference_1": "reference"}), f"{REASON_TABLES[split][1]}.csv"
    note = f"On {SPLIT_NAMES[split]}. Copied is the percentage of the reason's words that the statement has too."
    is_idle = (table["copied"] >= _MOSTLY_COPIED) | (table["reason"].str.strip() == "")
    idle = table[is_idle].sort_values("copied", ascending=False, kind="stable")
    return unless_empty(
        Section("copying", "Reasons that are mostly copied, or empty", note, idle, Part.WRONG).cut(file, COPIES_SHOWN),
        Section("examples", "Examples, as they come", note, table).cut(file, EXAMPLES_SHOWN),
    )
