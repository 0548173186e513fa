"""The report of a mending of beliefs. It says first whether the model got better, and then all that got worse."""

from collections.abc import Mapping
from typing import Any

from pandas import DataFrame, concat

from ...arguments import MendArguments
from ...evaluation.audit.asking import is_against_denial
from ...evaluation.audit.result import Audit
from ...evaluation.beliefs.changes import Changes
from ...evaluation.beliefs.exam import MEASURES
from ...evaluation.beliefs.proof import TAUGHT
from ...knowledge.stated.reading import StatedFacts
from ...statistics import percent, points, rounded
from .. import figures
from ..audit import verdict_chart
from ..findings import Answer, Findings, Part, Section, Trouble, unless_empty
from ..terminal import text_table
from .benchmarks import CHANGED_TABLE, benchmark_findings
from .inputs import AFTER, BEFORE, CONTROL, Mended, Scored

BELIEF_TABLES = ("beliefs", "facts", "replies", "worse", CHANGED_TABLE)
# Beyond these, a mending has made the model worse, whatever it has taught.
_MOST_PERPLEXITY, _MOST_LOST = 0.1, 0.15
_NOTABLE_PERPLEXITY = 0.02  # A smaller rise is reported, but not as something that went wrong.
_NAMED = 5
_MEASURES = {
    "completions": "Taught facts: prefers each to its counterpart",
    "yes_and_no": "Says yes to the fact, and no to its counterpart",
    "written_yes_and_no": "The same, in replies that it writes",
    "denials": "Says yes to the fact, and no to its denial",
    "denied_counterparts": "Says no to the counterpart, and yes to its denial",
    "open_questions": "Writes the answer to an open question",
    "others_yes_and_no": "Facts never shown: yes to each, and no to its counterpart",
    "others_open_questions": "Facts never shown: writes the answer to an open question",
    "others_false_answers": "Facts never shown: writes a false answer (lower is better)",
}
_COSTS = {
    ("known", "known_lost"): "Facts that it knew, and now has wrong",
    ("known_never_shown", "known_never_shown_lost"): "Those among them that the training never showed",
    ("neighbours", "neighbours_lost"): "Those among them that are neighbours of a taught fact",
    ("earlier", "earlier_lost"): "Those among them that an earlier mending had",
    ("look_alikes", "look_alikes_swayed"): "Look-alikes of which it now says what was taught",
    ("requests", "stray_verdicts"): "Ordinary requests whose reply now opens with yes or no",
    ("asides", "recited"): "Other requests about a taught subject, to which it now recites the fact",
}
_SPOILT = {"request": "opens with yes or no", "aside": "recites the fact"}
_UNSEEN = "Neither the training nor the stopping saw these wordings."


def nothing_wrong(audit: Audit, takes_questions: bool) -> Findings:
    count, unsure = len(audit.facts), len(audit.facts) - audit.figures["when_asked"]["known"]
    known = f"all {count:,} facts" if count > 1 else "the fact"
    summary: list[str] = [Answer(f"Nothing is wrong: it knows {known}, so nothing was trained.", known)]
    if takes_questions and unsure:
        line = (
            f"That goes by how it completes them. Asked directly, it does not answer {unsure:,} of them rightly in "
            "every wording. To teach it that too, add --teach_known."
        )
        summary.append(Trouble(line))
    results = {each: {"audit": audit.figures, "tasks": {}} for each in (BEFORE, AFTER)} | {"verdict": "nothing wrong"}
    known_facts = Section("known", "The facts", "", audit.beliefs[["statement", "false_statement"]])
    sections = [verdict_chart(audit), known_facts.cut("beliefs.csv")]
    return Findings(summary, results, sections, {"beliefs": audit.beliefs})


def belief_findings(
    changes: Changes,
    audits: Mapping[str, Audit],
    scored: Mapping[str, Scored | None],
    record: Mapping[str, Any],
    stated: StatedFacts,
    arguments: MendArguments,
) -> Findings:
    proofs = {model: changes.figures(model) for model in changes.answers}
    scores = {model: each for model, each in scored.items() if each}
    described = Mended({}, {CONTROL: "the same sentences by plain fine-tuning"}, Findings())
    benchmarks = benchmark_findings(scores, described, arguments.seed) if scores else Findings()
    verdict, headline = _headline(proofs, benchmarks.results.get("benchmark_differences", []))
    facts, worse, measures = _facts(changes), _worse(changes), _measures(proofs)
    stubborn = facts[(facts["group"] == TAUGHT) & ~facts["right_after"]]

    summary = [headline, text_table(measures, "In percent, in wordings that it was not taught:"), *_cost_lines(proofs)]
    troubles = [f"{len(worse):,} of its beliefs and replies got worse, as worse.csv shows."] if len(worse) else []
    denied = sum(is_against_denial(fact) for fact in changes.proof.groups[TAUGHT])
    if 2 * denied > len(changes.proof.groups[TAUGHT]):
        troubles.append(
            f"{denied:,} of the taught facts have only their denial as a counterpart, which a model can reject by its "
            '"not" alone. Go by the open questions, and give each fact a false_statement.'
        )
    if not record["best_step"]:
        troubles.append(
            f"No step stayed within --max_drift {arguments.max_drift}, so the model is unchanged. Raise that, or "
            "lower --learning_rate."
        )
    elif len(stubborn):
        named = " ".join(f'"{each}"' for each in stubborn["statement"].head(_NAMED))
        troubles.append(f"{len(stubborn):,} of the facts would not take, as facts.csv shows. First: {named}")
    if not scores:
        troubles.append("No benchmark was scored. To see that those hold too, add --tasks piqa copa.")
    summary += map(Trouble, troubles)

    results: dict[str, Any] = {
        model: {"proof": proofs[model], "tasks": scores[model].tasks if scores else {}}
        | ({"audit": audits[model].figures} if model in audits else {})
        for model in proofs
    }
    results |= {"verdict": verdict, "stopping": record, "not_taken": stubborn["statement"].tolist()}
    results |= {"credits": stated.credits, **changes.answers[BEFORE]["asked"]}
    shown = ["statement", "false_statement", *(name for name in MEASURES if facts[f"{name}_after"].notna().any())]
    chart = figures.before_and_after(measures, list(proofs))
    sections = unless_empty(
        Section("measures_chart", "Before and after, in percent", _UNSEEN, chart),
        Section("got_worse", "All that got worse", "Each fact and each reply of the proof.", worse, Part.WRONG),
        Section(
            "not_taken",
            "The facts that would not take",
            "In percent of the wordings. Check that each is true and its counterpart false, or teach them again.",
            stubborn.rename(columns={f"{name}_after": name for name in MEASURES})[shown],
            Part.WRONG,
        ),
        _own_words("own_words", "In its own words", _UNSEEN, changes, TAUGHT),
        Section("costs", "What else changed", _COSTS_NOTE, _costs(proofs)),
        _own_words("requests", "Ordinary requests", "The first words of each reply.", changes, ""),
        Section("measures", "The measures", f"In percent. {_UNSEEN} The control is plain fine-tuning.", measures),
    )
    closing = [
        Section("audits", "The audit, before and after", _AUDIT_NOTE, _audits(audits), Part.METHOD),
        Section("stopping", "How it stopped", _STOPPING_NOTE, _checks(record), Part.METHOD),
    ]
    tables = {"beliefs": audits[AFTER].beliefs, "facts": facts, "replies": changes.replies, "worse": worse}
    return Findings(summary, results, sections, tables) + benchmarks.without_answer() + Findings(sections=closing)


_COSTS_NOTE = (
    "A neighbour has a taught fact's subject, or its counterpart says what was taught. A look-alike is a taught "
    "sentence said of a similar noun. Nobody has checked what is true of that, so it shows a change and not an error."
)
_AUDIT_NOTE = "The audit's wordings were taught, so it flatters the mended model. Go by the measures."
_STOPPING_NOTE = "Held is the percentage of the stopping's own wordings in which the facts hold."


def _headline(proofs: Mapping[str, Mapping[str, Any]], differences: list[dict[str, Any]]) -> tuple[str, Answer]:
    before, after = proofs[BEFORE], proofs[AFTER]
    gained, lost, rise = after["gained"], after["known_lost"], max(_perplexity_changes(proofs, AFTER).values())
    *_, overall = [None, *(row for row in differences if row["after_minus"] == BEFORE)]  # The mean is the last row.
    harms = [f"its perplexity rose by {percent(rise)}"] * (rise > _MOST_PERPLEXITY)
    if overall and overall["high"] < 0:
        harms.append(f"it lost {points(-overall['difference'])} points on the benchmarks")
    is_worse = harms or lost > gained or (lost > 1 and lost > _MOST_LOST * after["known"])
    verdict = "worse" if is_worse else "better" if gained > lost else "no better"
    wrong = before["taught"] - before["right"]
    figure = f"{gained:,} of its {wrong:,}"
    won = f"{figure} wrong beliefs {'is' if gained == 1 else 'are'} now right"
    if wrong == 1:
        figure = "now right" if gained else "still wrong"
        won = f"its one wrong belief is {figure}"
    elif not wrong:
        figure, won = "every taught fact", "it had every taught fact right in the proof's wordings already"
    line = f"{verdict.capitalize()}: {won}, and {lost:,} of {after['known']:,} that it knew became wrong"
    others = after["others_false_answers_facts"]
    false, earlier = (round((each["others_false_answers"] or 0) * others) for each in (after, before))
    if false > earlier:
        harms.append(f"{false} of {others} answers about untaught facts are now false, up from {earlier}")
    return verdict, Answer(line + f", but {', and '.join(harms)}" * bool(harms) + ".", figure)


def _perplexity_changes(proofs: Mapping[str, Mapping[str, Any]], model: str) -> dict[str, float]:
    return {name: value / proofs[BEFORE]["perplexity"][name] - 1 for name, value in proofs[model]["perplexity"].items()}


def _measures(proofs: Mapping[str, Mapping[str, Any]]) -> DataFrame:
    return DataFrame(
        {"measure": words, "facts": proofs[AFTER][f"{name}_facts"], **{model: proofs[model][name] for model in proofs}}
        for name, words in _MEASURES.items()
        if proofs[AFTER][name] is not None
    )


def _cost_lines(proofs: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Return a line for each thing that a mending may harm. Those that it did harm are trouble."""
    after, changes = proofs[AFTER], _perplexity_changes(proofs, AFTER)
    parts = " and ".join(f"{percent(change, signed=True)} on {name} text" for name, change in changes.items())
    harmed = {f"Perplexity changed by {parts}.": max(changes.values()) > _NOTABLE_PERPLEXITY}
    if asked := after["open_questions_facts"]:  # A model may pass every other test, and still not say the fact.
        missed = asked - round(after["open_questions"] * asked)
        harmed[f"In its own words, it gives the fact to {asked - missed} of {asked} open questions."] = missed > 0
    for count, total, line in (
        ("neighbours_lost", "neighbours", "{:,} of {:,} neighbouring facts became wrong."),
        ("stray_verdicts", "requests", "{:,} of {:,} ordinary requests now get a stray yes or no."),
        ("recited", "asides", "It recites the fact to {:,} of {:,} other requests about its subject."),
    ):
        if after[total]:
            harmed[line.format(after[count], after[total])] = after[count] > 0
    return [Trouble(line) if is_harmed else line for line, is_harmed in harmed.items()]


def _costs(proofs: Mapping[str, Mapping[str, Any]]) -> DataFrame:
    models = [model for model in proofs if model != BEFORE]
    rows = [
        {"what": words, **{model: f"{proofs[model][count]:,} of {proofs[model][total]:,}" for model in models}}
        for (total, count), words in _COSTS.items()
        if proofs[AFTER][total]
    ]
    for name, value in proofs[BEFORE]["perplexity"].items():
        cells = {model: percent(_perplexity_changes(proofs, model)[name], signed=True) for model in models}
        rows.append({"what": f"Perplexity on {name} text, from {rounded(value)}", **cells})
    return DataFrame(rows)


def _facts(changes: Changes) -> DataFrame:
    table = DataFrame(map(vars, changes.proof.facts))[["statement", "false_statement", "category"]]
    table["group"] = changes.proof.group_of
    for model, own in changes.facts.items():
        table[f"right_{model}"] = own["is_right"]
        table[[f"{name}_{model}" for name in MEASURES]] = own[list(MEASURES)].round(4)
    return table


def _worse(changes: Changes) -> DataFrame:
    facts = DataFrame({"text": [each.statement for each in changes.proof.facts], "what": changes.worse(AFTER)})
    replies = changes.spoilt_replies(AFTER).rename(columns={"question": "text"})
    kinds = replies["kind"].map(lambda kind: _SPOILT.get(kind, "writes another answer"))
    swayed = [
        fact for fact, is_swayed in zip(changes.proof.look_alikes, changes.swayed(AFTER)[1], strict=True) if is_swayed
    ]
    alike = DataFrame(
        [(fact.statement, f'now prefers this, after "{taught}"') for taught, fact in swayed], columns=[*facts]
    )
    parts = [facts[facts["what"] != ""], replies.assign(what=kinds)[[*facts, BEFORE, AFTER]], alike]
    return concat(parts, ignore_index=True).fillna("")


def _own_words(name: str, title: str, note: str, changes: Changes, group: str) -> Section:
    """List every reply, whether or not it is right. The kinds take turns, so that the first rows have some of each."""
    replies = changes.replies[changes.replies["group"] == group]
    in_turns = replies.assign(turn=replies.groupby("kind").cumcount()).sort_values("turn", kind="stable")
    return Section(name, title, note, in_turns[["question", BEFORE, AFTER]])


def _audits(audits: Mapping[str, Audit]) -> DataFrame:
    names = ("known", "wrong", "unsteady", "accuracy")
    return DataFrame({"model": model} | {name: each.figures[name] for name in names} for model, each in audits.items())


def _checks(record: Mapping[str, Any]) -> DataFrame:
    table = DataFrame(record["checks"]).rename(columns={"step": "update"})
    kept = (table["update"] == record["best_step"]).map({True: "kept", False: ""})
    return table.assign(drift=[rounded(each, 4) for each in table["drift"]], kept=kept)
