"""Report a ranking: which model is best, which cannot be told from it, and how each one was asked."""

from collections.abc import Mapping, Sequence
from typing import Any

from pandas import DataFrame, concat

from ..evaluation.ranking import BEST, LIKE_BEST, WORSE, Ranking
from ..evaluation.stored_runs import StoredRun
from ..runs.digests import digest
from ..statistics import percent, points
from . import figures
from .accuracy import CHART_NOTE
from .findings import Answer, Findings, Part, Section, Trouble
from .sweep import FEWEST_PASSAGES, with_p_as_text
from .terminal import text_table

_INSTRUCTION_SHOWN = 80  # in characters


def ranking_findings(ranking: Ranking) -> Findings:
    rows, shown = ranking.rows, with_p_as_text(ranking.rows)
    summary = [_answer(ranking), text_table(shown.drop(columns="behind"))]
    if ranking.clusters < FEWEST_PASSAGES and len(rows) > 1:
        rough = f"The test is rough with fewer than {FEWEST_PASSAGES} passages or items. Score more of them."
        summary.append(Trouble(rough))
    if behind := [f"{row.model} by {points(row.behind)}" for row in rows[rows["verdict"] == WORSE].itertuples()]:
        summary.append(Trouble(f"Clearly behind the best, in points: {listed(behind)}."))
    note = (
        f"{caption(ranking)} Two 95% intervals may overlap though one model is surely worse, because the test compares "
        "the models item by item."
    )
    chart = figures.ranked_means(rows, f"mean {ranking.metric}")
    sections = [
        Section("ranking_chart", "The models", CHART_NOTE, chart),
        Section("ranking", "The ranking, as a table", note, shown),
    ]
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    return Findings(summary, {"ranking": records, "ranked_by": ranking.metric}, sections, {"table": rows})


def caption(ranking: Ranking) -> str:
    items = listed([f"{count:,} of {name}" for name, count in ranking.items.items()])
    metric = ranking.metric[0].upper() + ranking.metric[1:]
    return f"{metric}, in percent. In the mean, each task counts once. The items are {items}."


def asking_findings(runs: Mapping[str, StoredRun]) -> Findings:
    """Say how each model was asked. Only the runs of run_tasks.py record that."""
    if not any("scored_by" in run.results for run in runs.values()):
        return Findings()
    ways = {name: _way(run.results) for name, run in runs.items()}
    summary = [asking_note(runs)]
    table = DataFrame(
        {"model": list(ways), "asked": list(ways.values()), "folder": [run.name for run in runs.values()]}
    )
    for name, run in runs.items():
        choices = concat(run.choices.values())
        if "unanswered" in choices and (count := int(choices["unanswered"].fillna("").ne("").sum())):
            line = f"{count:,} of the {len(choices):,} replies of {name} give no choice, and earn nothing."
            summary.append(Trouble(f"{line} Its own report shows them."))
    note = "The report of each model's own run has its settings, and for a prompt shows a whole one."
    section = Section("asked", "How each model was asked", note, table, Part.METHOD)
    return Findings(summary, {"ways_asked": ways}, [section])


def asking_note(runs: Mapping[str, StoredRun]) -> str:
    """Return a sentence on how the models were asked, which is a warning if they were not all asked alike."""
    models: dict[str, list[str]] = {}
    for name, run in runs.items():
        if "scored_by" in run.results:
            models.setdefault(_way(run.results), []).append(name)
    if len(models) < 2:
        return "".join(f"Each model was asked {way}." for way in models)
    return Trouble(
        "Warning: the models were asked in different ways, which can move a score as much as another model does. "
        + " ".join(f"{listed(names)}: {way}." for way, names in models.items())
    )


def _way(results: Mapping[str, Any]) -> str:
    settings, method = results["settings"], results["scored_by"]
    # A masked model and a classifier get no prompt. Earlier releases had only one kind, and did not record it.
    plain = {"answer_format": "cloze", "chat": False, "shots": settings.get("num_fewshot", 0)}
    if not (asked := results.get("asked", plain if method == "likelihood" else None)):
        return f"without a prompt, and scored by {method}"
    parts = [f"in the format {asked['answer_format']}", "as a chat" if asked["chat"] else "in plain text"]
    if instruction := settings.get("system_instruction"):
        # Two long instructions may begin alike, so a hash stands for the rest.
        rest = f"... (hash {digest(instruction)[:6]})" * (len(instruction) > _INSTRUCTION_SHOWN)
        parts.append(f"after the instruction {instruction[:_INSTRUCTION_SHOWN]!r}{rest}")
    parts += ["in every rotation of the choices"] * bool(settings.get("rotate_choices"))
    shots = f"with {asked['shots'] or 'no'} shot{'s' * (asked['shots'] != 1)}"
    return ", ".join([*parts, shots, f"and scored by {method}"])


def _answer(ranking: Ranking) -> Answer:
    rows = ranking.rows
    best, alike = (rows["model"][rows["verdict"] == verdict].tolist() for verdict in (BEST, LIKE_BEST))
    figure = percent(rows["mean"][0])
    score = f"{figure} {ranking.metric}" + f" in the mean of {ranking.tasks} tasks" * (ranking.tasks > 1)
    if len(rows) == 1:
        return Answer(f"Only {best[0]} was scored, with {score}.", figure)
    opening = f"{listed(best)} {'is' if len(best) == 1 else 'tie as'} best, with {score}"
    if alike:
        return Answer(
            f"{opening}, but {listed(alike)} cannot be told from {'it' if len(best) == 1 else 'them'}.", figure
        )
    return Answer(opening + ", and every other model is clearly worse" * (len(best) < len(rows)) + ".", figure)


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
