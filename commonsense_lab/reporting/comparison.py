"""Report finished runs against the first of them: the paired tests, and the items whose answer changed."""

from pandas import DataFrame

from ..statistics import in_points
from . import figures
from .findings import Findings, Part, Section, Trouble, unless_empty
from .sweep import DIFFERENCES_NOTE, SIGNIFICANCE, with_p_as_text
from .terminal import text_table

CHANGES_SHOWN = 500  # An item may hold a whole passage, so these rows are long.
_NOTE = (
    "In percent. Each run is set against the first on the items that all runs scored. The 95% interval and p come from "
    "a paired bootstrap over passages or items. They cover the choice of items, and not the luck of a training run: "
    "for that, train with --compare and --seeds."
)


def comparison_findings(first: str, metric: str, tests: DataFrame, changed: DataFrame) -> Findings:
    shown = with_p_as_text(tests)
    named = tests.assign(config=tests.filter(["task", "split", "run"]).agg(", ".join, axis=1))
    chart = figures.differences(named, "BLEU" if metric == "BLEU" else "accuracy")
    filled = changed.loc[:, (changed != "").any()]
    sections = [
        Section("comparison", "Paired tests", _NOTE, shown),
        Section("differences", f"Against {first}", DIFFERENCES_NOTE, chart),
        Section("changed", "The items that changed", "", filled).cut("changed.csv", CHANGES_SHOWN),
    ]
    troubles = []
    if "change" in filled:  # A written reason is neither right nor wrong.
        wrong = filled[filled["change"] == "now wrong"].drop(columns="change")
        section = Section("now_wrong", "Items that are now wrong", f"Against {first}.", wrong, Part.WRONG)
        sections.append(section.cut("changed.csv", CHANGES_SHOWN))
        for run, (lost, gained) in tests.groupby("run", sort=False)[["now_wrong", "now_right"]].sum().iterrows():
            troubles += [f"{run} now gets {lost:,} of the items wrong, and {gained:,} others right."] if lost else []
    for row in named[(named["difference"] < 0) & (named["p_holm"] < SIGNIFICANCE)].itertuples():
        troubles.append(f"Worse than {first}: {row.config}, by {in_points(row.difference, row.low, row.high)}.")
    summary = [
        f"{metric} in percent against {first}, with the 95% interval of the difference.",
        text_table(shown),
        *map(Trouble, troubles),
        f"{len(changed):,} answers changed. The intervals cover the choice of items, and not the luck of training.",
    ]
    tables = {"comparison": tests, "changed": changed}
    return Findings(summary, {"comparison": tests.to_dict("records")}, unless_empty(*sections), tables)
