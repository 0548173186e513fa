"""Report several audits: the models side by side, and what a model has lost and gained against the first."""

from pandas import DataFrame, concat

from data_utils.stated_rows import VERDICTS

from ..evaluation.audit.comparison import Comparison
from ..statistics import in_points
from . import figures
from .audit import UNSTEADY_NOTE
from .findings import Answer, Findings, Part, Section, Trouble, unless_empty
from .ranking import listed
from .sweep import DIFFERENCES_NOTE, SIGNIFICANCE, with_p_as_text
from .terminal import text_table

COMPARISON_TABLES = ("models", "verdicts", "changed")
_OWN_FIGURES = ("yes_share", "negation_consistency", "rewording_consistency")


def side_by_side(comparison: Comparison) -> Findings:
    verdicts, facts, table = comparison.verdicts, comparison.facts, _models(comparison)
    best, by_all = table.loc[table["known"].idxmax()], facts[(verdicts == "wrong").all(axis=1)]
    leaders, figure = table["model"][table["known"] == best["known"]].tolist(), f"{best['known']:,} of {len(facts):,}"
    know = "knows the most:" if len(leaders) == 1 else "know equally many:"
    worst = table.loc[table["wrong"].idxmax()]
    shared = f"Every model is wrong about {len(by_all):,} of the {len(facts):,} facts."
    summary = [
        Answer(f"{listed(leaders)} {know} {figure} facts.", figure),
        Trouble(shared) if len(by_all) else "There is no fact that every model has wrong.",
        *(
            [Trouble(f"{worst['model']} is wrong about {worst['wrong']:,}, and no model about more.")]
            if worst["wrong"]
            else []
        ),
        text_table(table),
        *_caveats(comparison),
    ]
    by_category = DataFrame(
        {name: beliefs.groupby("category")["correct"].mean() for name, beliefs in comparison.beliefs.items()}
    ).reset_index()
    every = concat([facts, verdicts], axis="columns")
    chart = figures.verdicts(table.assign(name=table["model"]))
    sections = unless_empty(
        Section("verdict_chart", "What each model knows", UNSTEADY_NOTE, chart),
        Section("wrong_in_all", "What all of them have wrong", "Each prefers the false statement.", by_all, Part.WRONG),
        Section("models", "The models", "Counts of facts, and shares in percent. Chance is an accuracy of 50.", table),
        Section("categories", "By category", "Accuracy, in percent.", by_category),
        Section("verdicts", "Every fact", "", every).cut("verdicts.csv"),
    )
    results = {"facts": len(facts), "wrong_in_all": len(by_all), "audits": _records(table)}
    return Findings(summary, results, sections, {"models": table, "verdicts": every})


def lost_and_gained(comparison: Comparison) -> Findings:
    (first, before), *others = comparison.verdicts.items()
    summary, rows, changed = list[str](), [], []
    for (name, after), found in zip(others, comparison.against_first().values(), strict=True):
        was_known, is_known = before == "known", after == "known"
        counts = {
            "lost": int((was_known & ~is_known).sum()),
            "gained": int((is_known & ~was_known).sum()),
            "now_wrong": int(((after == "wrong") & (before != "wrong")).sum()),
            "no_longer_wrong": int(((before == "wrong") & (after != "wrong")).sum()),
        }
        rows.append({"config": name, **counts, **{key: vars(found)[key] for key in ("difference", "low", "high", "p")}})
        change = "No clear change" if found.p >= SIGNIFICANCE else "Better" if found.difference > 0 else "Worse"
        lost = f"lost {counts['lost']:,} of the {was_known.sum():,} facts"
        line = f"{change}: {name} has {lost} that {first} knew, and has gained {counts['gained']:,}."
        summary.append(Trouble(line) if summary and change == "Worse" else Answer(line, lost))
        if counts["now_wrong"]:
            summary.append(Trouble(f"{name} is wrong about {counts['now_wrong']:,} that {first} was not wrong about."))
        summary.append(f"The accuracy of {name} differs by {in_points(found.difference, found.low, found.high)}.")
        steps = after.map(VERDICTS.index) - before.map(VERDICTS.index)
        table = comparison.facts.assign(audit=name, before=before, after=after, steps=steps)[steps != 0]
        changed.append(table.assign(change=["worse" if each < 0 else "better" for each in table["steps"]]))
    every = concat(changed).sort_values("steps", kind="stable").drop(columns="steps")
    tests = DataFrame(rows)
    named = tests.rename(columns={"config": "audit"})
    note = "Counts of facts. The difference is in points of accuracy, with a paired bootstrap's 95% interval."
    sections = unless_empty(
        Section("differences", f"Against {first}", DIFFERENCES_NOTE, figures.differences(tests)),
        Section("changed", "The verdicts that changed", "The worst first.", every, Part.WRONG).cut("changed.csv"),
        Section("comparison", "Lost and gained", note, with_p_as_text(named)),
    )
    return Findings(summary, {"comparison": _records(named)}, sections, {"changed": every})


def _models(comparison: Comparison) -> DataFrame:
    rows = []
    for name, beliefs in comparison.beliefs.items():
        counts = {verdict: int((beliefs["verdict"] == verdict).sum()) for verdict in reversed(VERDICTS)}
        own = {figure: comparison.audits[name].results[figure] for figure in _OWN_FIGURES}
        rows.append({"model": name, **counts, "accuracy": beliefs["correct"].mean(), **own})
    return DataFrame(rows).astype(dict.fromkeys(_OWN_FIGURES, float))


def _caveats(comparison: Comparison) -> list[str]:
    lines, results = list[str](), [audit.results for audit in comparison.audits.values()]
    if any(each["facts"] > len(comparison.facts) for each in results):
        lines.append(f"Only the {len(comparison.facts):,} facts that all audits asked are compared.")
    if len(methods := dict.fromkeys(each["scored_by"] for each in results)) > 1:
        ways = ", ".join(methods)
        lines.append(Trouble(f"The verdicts come from different ways of asking ({ways}), and compare only roughly."))
    return lines


def _records(table: DataFrame) -> list[dict[str, object]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
