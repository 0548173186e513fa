"""Word and lay out the models' accuracies, their paired differences, and the items whose answer changed."""

from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.figure import Figure
from pandas import DataFrame, Series, concat

from ...evaluation.benchmark_changes import PairedTask, gains, paired_tasks
from ...statistics import in_points, percent
from ...tasks.items import change_in_words
from ...tasks.splits import SPLIT_NAMES
from .. import figures
from ..findings import Answer, Findings, Part, Section, Trouble, Whole, unless_empty
from ..sweep import DIFFERENCES_NOTE
from ..terminal import text_table
from .differences import EXAMPLES_SHOWN, change_answer, verdicts
from .inputs import AFTER, BEFORE, Exposure, Mended, Scored

CHANGED_TABLE = "changed_items"
_INTERVALS = "The 95% interval is of a paired bootstrap over items. It does not cover the luck of a training run."


def benchmark_findings(scored: Mapping[str, Scored], mended: Mended, seed: int) -> Findings:
    """`scored` lacks `before` if the base model could not be scored."""
    tasks = _tasks(scored, seed)
    accuracies = _accuracies(scored, tasks)
    note = f"Accuracy in percent, scored by {scored[AFTER].method}."
    if BEFORE in scored and scored[BEFORE].method != scored[AFTER].method:
        note += f" Before is scored by {scored[BEFORE].method}."
    chart = _chart(accuracies.assign(measure=accuracies["task"] + ", " + accuracies["split"]), scored)
    findings = Findings(
        [_answer(tasks, _where(tasks)), text_table(accuracies, "Accuracy in percent:")],
        {"benchmark_differences": []},
        [
            Section("benchmark_chart", "Accuracy on the benchmarks", "In percent.", chart),
            Section("benchmarks", "Benchmarks, as a table", note, accuracies),
        ],
    )
    if len(scored) > 1:
        findings += _gains(tasks, mended.described)
    if mended.exposure:
        findings += _overlap(tasks, mended.exposure)
    if BEFORE in scored:
        changed = concat([_changed(task) for task in tasks], ignore_index=True)
        findings += Findings(sections=list(_examples(changed)), tables={CHANGED_TABLE: changed})
    return findings


def check_findings(scored: Mapping[str, Scored], seed: int) -> Findings:
    """Report on the items that the method made itself, such as its taught and its held-out facts."""
    tasks = _tasks(scored, seed)
    table = _accuracies(scored, tasks).drop(columns="split")
    differences = DataFrame([row for task in tasks for row in _differences([task], {"task": task.name})])
    note = (
        "In percent: how often the true statement of a group is chosen. The taught facts are the mended model's, and "
        "may have been picked because the model got them wrong before. No model was taught the held-out facts, which "
        "are drawn at random."
    )
    chart = _chart(table.assign(measure=table["task"]), scored)
    sections = unless_empty(
        Section("check_chart", "How often the true statement is chosen", "In percent.", chart),
        Section("checks", "The facts themselves", note, table),
        Section("check_differences", "What mending gained on the facts", _INTERVALS, differences),
    )
    return Findings([text_table(table, "The true statement is chosen, in percent:")], sections=sections)


def _answer(tasks: list[PairedTask], where: str) -> Answer:
    accuracies = Series([task.accuracy(AFTER) for task in tasks], [task.name for task in tasks])
    figure = percent(accuracies.groupby(level=0).mean().mean())
    return change_answer(f"gets {figure} right on {where}", figure, DataFrame(_differences(tasks, {})))


def _where(tasks: list[PairedTask]) -> str:
    names = {task.name for task in tasks}
    return f"the mean of {len(names)} benchmarks" if len(names) > 1 else tasks[0].name


def _chart(accuracies: DataFrame, scored: Mapping[str, Scored]) -> Figure:
    return figures.before_and_after(accuracies, [*scored, "chance"])


def _tasks(scored: Mapping[str, Scored], seed: int) -> list[PairedTask]:
    return paired_tasks({model: each.choices for model, each in scored.items()}, AFTER, seed)


def _label(task: PairedTask) -> dict[str, str]:
    return {"task": task.name, "split": SPLIT_NAMES[task.split]}


def _accuracies(scored: Mapping[str, Scored], tasks: list[PairedTask]) -> DataFrame:
    rows = []
    for task in tasks:
        chance = scored[AFTER].tasks[task.name][f"{task.split}_chance"]
        row = {**_label(task), "items": len(task.rows[AFTER]), "chance": chance}
        before = scored[BEFORE].tasks[task.name] if BEFORE in scored else {}
        if (by_length := before.get(f"{task.split}_accuracy_norm")) is not None:
            row["before_norm"] = by_length
        rows.append(row | {model: task.accuracy(model) for model in scored})
    return DataFrame(rows)


def _gains(tasks: list[PairedTask], described: Mapping[str, str]) -> Findings:
    """Set the mended model against each of the others, of which there must be one at least."""
    differences = DataFrame([row for task in tasks for row in _differences([task], _label(task))])
    fell = differences[(differences["after_minus"] == BEFORE) & (differences["difference"] < 0)]
    overall = DataFrame(_differences(tasks, {"task": "mean", "split": ""}))
    if len(tasks) > 1:
        differences = concat([differences, overall], ignore_index=True)
    summary = [
        *verdicts(overall, _where(tasks), described),
        *(
            Trouble(f"Lower than before: {row.task} on {row.split}, {in_points(row.difference, row.low, row.high)}.")
            for row in fell.itertuples()
        ),
    ]
    labels = (differences["task"] + " " + differences["split"]).str.strip()
    chart = figures.differences(differences.assign(config=labels + ", after minus " + differences["after_minus"]))
    in_the_table = f"In points. Each task counts once in the mean. {_INTERVALS}"
    sections = [
        Section("gains", "What mending gained on the benchmarks", DIFFERENCES_NOTE, chart),
        Section("benchmark_differences", "Those gains as a table", in_the_table, differences),
    ]
    return Findings(summary, {"benchmark_differences": differences.to_dict("records")}, sections)


def _differences(tasks: list[PairedTask], label: dict[str, str]) -> list[dict[str, Any]]:
    return [
        label | {"after_minus": other, "difference": gain.difference, "low": gain.low, "high": gain.high}
        for other, gain in gains(tasks, AFTER).items()
    ]


def _overlap(tasks: list[PairedTask], exposure: Exposure) -> Findings:
    """Report where the taught facts occur in the benchmarks, which would flatter the mended model."""
    rows = []
    for task in tasks:
        found = [exposure.facts_in_items[task.split][place] for place in task.rows[AFTER].index]
        is_free = [not facts for facts in found]
        rows.append(
            {**_label(task), "written_from": task.written_from if task.written_from in exposure.graphs else ""}
            | {"facts_in_items": len(frozenset().union(*found)), "items_with_a_fact": is_free.count(False)}
            | {
                f"{model}_without_them": task.accuracy(model, is_free)
                for model in (BEFORE, AFTER)
                if model in task.rows
            }
        )
    note = (
        "A benchmark that was written from a taught graph is no independent test. A taught fact stands in an item if "
        "both its ends occur in the item's true statement. The last columns are the accuracy on the other items."
    )
    table = DataFrame(rows)
    marked = {row["task"]: row["written_from"] for row in rows if row["written_from"]}
    return Findings(
        [Trouble(f"{name} was written from {graph}, which was taught.") for name, graph in marked.items()],
        {"overlap": table.astype(object).where(table.notna(), None).to_dict("records")},
        [Section("overlap", "Where the facts meet the benchmarks", note, table, Part.METHOD)],
    )


def _changed(task: PairedTask) -> DataFrame:
    """List the items whose credit changed, beginning with those of which both models were surest."""
    before, after = task.rows[BEFORE], task.rows[AFTER]
    table = before[["id", "passage", "question", "labelled"]].assign(
        before=before["chosen"],
        after=after["chosen"],
        change=list(map(change_in_words, before["correct"], after["correct"])),
    )
    sureness = before["probability"].astype(float) * after["probability"].astype(float)
    order = sureness[before["correct"] != after["correct"]].sort_values(ascending=False, kind="stable").index
    return table.loc[order].assign(**_label(task))[[*_label(task), *table]]


def _examples(changed: DataFrame) -> Iterator[Section]:
    in_turns = changed.assign(turn=changed.groupby(["task", "change"]).cumcount()).sort_values("turn", kind="stable")
    for change, part in (("now right", Part.RESULTS), ("now wrong", Part.WRONG)):
        if len(found := in_turns[in_turns["change"] == change].drop(columns=["turn", "change", "split", "id"])):
            shown, whole = found.head(EXAMPLES_SHOWN), Whole(len(found), f"{CHANGED_TABLE}.csv")
            name, title = f"items_{change.replace(' ', '_')}", f"Benchmark items that are {change}"
            note = "Those of which both models were surest come first."
            yield Section(name, title, note, shown.loc[:, (shown != "").any()], part, whole)
