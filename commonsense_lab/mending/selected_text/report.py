"""What the loop pretrained on, and whether the weak attributes improved."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pandas import DataFrame, Index, Series, concat

from ...evaluation.attribute_scores import attribute_difference
from ...reporting.findings import Findings, Part, Section, Trouble
from ...statistics import in_points, percent, rounded
from .corpus import Corpus
from .probes import SCORES, Probe

SCORES_TABLE = "probe_scores"
_COMPARED = (("selected", "random"), ("selected", "before"), ("random", "before"))


def pretraining(
    corpus: Corpus, passages: DataFrame, records: Mapping[str, Mapping[str, Any]], phrases: Sequence[str] | None
) -> Findings:
    """The first of `records` is of the encoder that is kept. `phrases` are those that text was selected for."""
    kind, record = next(iter(records.items()))
    total = int(passages["tokens"].sum())
    objectives = "masked words and the next sentence" if record["next_sentence"] else "masked words alone"
    summary = [
        f"Pretrained on {kind} text of {corpus.name}: {record['tokens']:,} of {total:,} tokens, in "
        f"{record['passages']:,} of {len(passages):,} passages, with {objectives}."
    ]
    if record["new_head"]:
        line = f"{corpus.base_model.name} has no masked-word head, so a new one was trained. That may harm it."
        summary.append(Trouble(line))
    if corpus.held_out:
        summary.append(f"{corpus.held_out:,} passages were kept out of pretraining, since dev or test has them too.")
    rows = [[name, each["passages"], each["tokens"], each["updates"], _losses(each)] for name, each in records.items()]
    table = DataFrame(rows, columns=["text", "passages", "tokens", "updates", "loss"])
    note = "The loss is that of the first and the last fifth of the updates. Only the first row's encoder is kept."
    sections = [Section("pretraining", "Pretraining", note, table, Part.METHOD)]
    if phrases is not None:
        chosen = passages[passages["selected"] > 0].groupby("phrase")["selected"].agg(passages="size", tokens="sum")
        table = chosen.reindex(Index(phrases, name="phrase").unique(), fill_value=0).reset_index()
        note = "The weakest first. A passage that touches several attributes counts for one."
        sections.append(Section("selection", "Selected text", note, table, Part.METHOD))
    sizes = {"passages": len(passages), "tokens": total, "held_out_passages": corpus.held_out}
    return Findings(summary, {"corpus": {**sizes, "checksums": corpus.checksums}, "pretraining": records}, sections)


def _losses(record: Mapping[str, Any]) -> str:
    return f"{rounded(record['first_loss'], 2)} to {rounded(record['last_loss'], 2)}"


def changes(probes: Mapping[str, Probe], weak: Series, seed: int) -> Findings:
    """Compare the `probes` named `before`, `selected` and `random`, on the weak attributes and on the others."""
    scores = {
        score: concat({name: probe.scores.set_index("attribute")[score] for name, probe in probes.items()}, axis=1)
        for score in SCORES
    }
    is_weak = scores["f1"].index.isin(weak)
    if not is_weak.any():
        return Findings([Trouble("The second probe has none of the weak attributes. Give it the norms of the first.")])
    rows = [
        {"attributes": part, "count": int(chosen.sum()), "score": score, "text": first, "minus": second}
        | attribute_difference(np.mean, table[first][chosen], table[second][chosen], seed)
        for part, chosen in (("weak", is_weak), ("other", ~is_weak))
        for score, table in scores.items()
        for first, second in _COMPARED
        if chosen.any()
    ]
    gains = DataFrame(rows)
    lead, means = gains.iloc[0], scores["f1"][is_weak].mean()
    verdict = "better" if lead["low"] > 0 else "worse" if lead["high"] < 0 else "no better or worse, beyond noise,"
    before, selected, random = (percent(means[name]) for name in ("before", "selected", "random"))
    summary = (
        f"The {lead['count']} weak attributes' mean held-out F1: {before} before, {selected} after selected text, "
        f"{random} after as much random text. Selected text did {verdict} than random: "
        f"{in_points(lead['difference'], lead['low'], lead['high'])}."
    )
    each = scores["f1"].assign(weak=is_weak).reset_index()
    return Findings(
        [Trouble(summary) if lead["high"] < 0 else summary],
        {"weak_attributes_f1": means.to_dict(), "probe_changes": gains.to_dict("records")},
        [
            Section(
                "probe_changes",
                "Did the weak attributes improve?",
                "Differences of mean held-out scores, in points, with the 95% interval of a bootstrap over attributes. "
                "Attributes that were picked for a low score tend to rise after any change, so only selected minus "
                "random speaks for the selection. The interval does not cover the seed.",
                gains.replace({"score": {"f1": "F1", "average_precision": "average precision"}}),
            ),
            Section("weak_attributes", "The weak attributes", "Held-out F1.", each[is_weak].drop(columns="weak")),
        ],
        {SCORES_TABLE: each},
    )
