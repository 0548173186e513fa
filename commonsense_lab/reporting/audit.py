"""Report an audit: how much the model has wrong, where, in which words, and how far that can be trusted."""

from collections.abc import Mapping
from typing import Any

from pandas import DataFrame, concat

from ..evaluation.audit.answers import DECIDING, WAYS
from ..evaluation.audit.result import Audit
from ..evaluation.categories import weakest_category
from ..knowledge.stated.reading import StatedFacts
from ..scorers.audited import Audited
from ..statistics import percent
from ..tasks.items import shortened
from .categories import category_chart, chart_note, lowest
from .figures import verdicts
from .findings import Answer, Findings, Part, Section, Trouble, Whole, unless_empty

AUDIT_TABLES = ("beliefs", "sentences", "categories")
UNSTEADY_NOTE = "On an unsteady fact it has no firm belief: its answer turns on the wording, or is a near thing."
BELIEFS_NAMED = 3  # in the summary
# A sound audit's known facts are right at least this often in the wordings held out, and its wrong ones at most so.
KNOWN_HOLD, WRONG_HOLD = 0.9, 0.3
_FEWEST_CHECKED = 5
_MANY_DENIALS = 0.25
_LOPSIDED = 0.2  # A share of yes that is further than this from a half is a fault of the model.
_CATEGORIES_DRAWN = 8
_BY_COMPLETING = (
    "A fact is known if the model prefers it to its false counterpart in each of three wordings, and wrong if it "
    "prefers the counterpart in each. Otherwise it is unsteady. A preference counts only where it is greater "
    "than that for the same words when they are said of nothing in particular. Asked directly, it has a fact right "
    "if it says yes to the fact, and no to its counterpart and its denial."
)
_BY_ASKING = (
    "A fact is known if the model says yes to it and no to its false counterpart in each of three questions, and no to "
    "its denial. It is wrong if the model does the reverse in each question. Otherwise it is unsteady."
)


def audit_findings(audit: Audit, wrong: DataFrame, model: Audited, stated: StatedFacts) -> Findings:
    """`wrong` is what `own_words` gives."""
    figures = audit.figures
    summary: list[str] = [_headline(figures, "everyday facts" if stated.credits else "facts")]
    for row in wrong.head(BELIEFS_NAMED).to_dict("records"):
        summary.append(Trouble(f"It {'thinks' if row['verdict'] == 'wrong' else 'leans towards'}: {_belief(row)}"))
    summary += [*_weakest(audit.categories), _when_asked(figures, model), _check_line(figures)]
    summary += _caveats(figures, model, stated)
    listed, whole = _in_words(wrong), Whole(figures["wrong"], "beliefs.csv")
    sections = [
        verdict_chart(audit),
        Section("wrong", "What it believes, wrongly", "The most confident first.", listed, Part.WRONG, whole),
        _every_fact(audit.beliefs),
        *_by_category(audit.categories),
        Section("categories", "Every category", "In percent, and in numbers of facts.", audit.categories),
        Section("consistency", "Is it consistent?", "In percent.", _consistency(figures)),
        Section("rule", "How a verdict is reached", _BY_COMPLETING if model.completes else _BY_ASKING, "", Part.METHOD),
        _check_section(figures),
        Section("left_out", "What was left out", "These were not asked.", _left_out(stated), Part.METHOD),
        Section("credits", "The facts", "Whom to cite, and their terms of use.", _credits(stated), Part.METHOD),
    ]
    results = figures | {"scored_by": model.method, "chat": model.prompting.chat, "available": stated.available}
    results |= {"credits": stated.credits, "left_out": _left_out(stated).to_dict("records")}
    tables = dict(zip(AUDIT_TABLES, (audit.beliefs, audit.sentences(), audit.categories), strict=True))
    return Findings(summary, results, unless_empty(*sections), tables)


def verdict_chart(audit: Audit) -> Section:
    """Draw the verdicts on all facts, and beneath them those of the weakest categories."""
    rows, note, count = DataFrame([audit.figures]).assign(name="all facts"), UNSTEADY_NOTE, len(audit.categories)
    if count > 1:
        weakest = lowest(audit.categories, _CATEGORIES_DRAWN)
        rows = concat([rows, weakest.assign(name=weakest["category"])], join="inner", ignore_index=True)
        note += f" These are the {len(weakest)} weakest of {count:,} categories." * (len(weakest) < count)
    return Section("verdict_chart", "What it knows", note, verdicts(rows))


def _headline(figures: Mapping[str, Any], facts: str) -> Answer:
    figure = "{wrong:,} of {facts:,}".format(**figures)
    return Answer(f"It is wrong about {figure} {facts}, and unsteady on {figures['unsteady']:,}.", figure)


def _weakest(categories: DataFrame) -> list[str]:
    names, rest = list[str](), categories
    while len(names) < 2 and (weakest := weakest_category(rest)) and not weakest.may_be_luck:
        names.append(weakest.category)
        rest = rest[rest["category"] != weakest.category]
    return [Trouble(f"It is weakest on {shortened(' and '.join(names))}.")] if names else []


def _belief(row: Mapping[str, Any]) -> str:
    return row["false_statement"] or f'It is false to say, "{row["statement"]}"'


def _when_asked(figures: Mapping[str, Any], model: Audited) -> str:
    if figures["yes_share"] is None:
        return Trouble("Asked directly, it never answers with a yes or a no.")
    of_all = f"{figures['when_asked']['known']:,} of the {figures['facts']:,} facts"
    how = "in its chat template" if model.prompting.chat else "in plain text"
    if not model.completes:
        line = "It gives no likelihoods, so the verdicts come from what it says when asked."
    elif model.method == "statements":
        line = f"Judging each sentence alone, it gets {of_all} right."
    else:
        line = f"Asked directly, {how}, it answers {of_all} rightly in every wording."
    line += f" {percent(figures['yes_share'])} of its answers are yes, where half should be."
    is_lopsided = abs(figures["yes_share"] - 0.5) > _LOPSIDED
    return Trouble(line) if is_lopsided or 2 * figures["when_asked"]["known"] < figures["known"] else line


def _check_line(figures: Mapping[str, Any]) -> str:
    checked = {name: own["accuracy"] for name, own in figures["check"].items() if own["facts"] >= _FEWEST_CHECKED}
    if not checked:
        return Trouble("Too few facts are known or wrong for the audit to check its verdicts.")
    shares = ", and ".join(f"{percent(accuracy)} of the time on {name} facts" for name, accuracy in checked.items())
    holds = checked.get("known", 1) >= KNOWN_HOLD and checked.get("wrong", 0) < WRONG_HOLD
    if figures["accuracy_interval"][0] <= 0.5 <= figures["accuracy_interval"][1]:
        return Trouble(
            f"Take single verdicts with care: over all facts, the model cannot be told from chance. In wordings that "
            f"the verdicts did not use, it is right {shares}."
        )
    found = f"in wordings that they did not use, the model is right {shares}."
    return f"The verdicts hold: {found}" if holds else Trouble(f"Take single verdicts with care: {found}")


def _caveats(figures: Mapping[str, Any], model: Audited, stated: StatedFacts) -> list[str]:
    lines = list[str]()
    if model.completes and figures["against_denial"] > _MANY_DENIALS * figures["facts"]:
        line = (
            f"{figures['against_denial']:,} facts have only their denial as a counterpart, which a small model hardly "
            "tells from them. For sharper verdicts, give each a false_statement in beliefs.csv, or add a --writer."
        )
        lines.append(Trouble(line))
    if count := figures["without_question"]:
        lines.append(
            f"{count:,} of the sentences could not be turned into a question, and were asked in the other ways."
        )
    if count := figures["unanswered"]:
        lines.append(Trouble(f"{count:,} of its answers were neither yes nor no. They count for neither side."))
    if count := sum(number for (source, _), number in stated.left_out.items() if source not in stated.credits):
        lines.append(Trouble(f"{count:,} of your rows were left out. The report says why."))
    return lines


def _by_category(table: DataFrame) -> list[Section]:
    note = f"How often the model takes the fact's side, over the {DECIDING} ways of asking. {chart_note(table)}"
    return [Section("by_category", "Accuracy by category", note, category_chart(table))] if len(table) > 1 else []


def _in_words(wrong: DataFrame) -> DataFrame:
    rows = [
        {"it_thinks": _belief(row), "but": row["statement"], "category": row["category"], "verdict": row["verdict"]}
        | {"percent_sure": 1 - row["prefers_statement"]}
        | ({"asked": row["asked"], "its_reply": shortened(row["reply"])} if "reply" in row else {})
        for row in wrong.to_dict("records")
    ]
    return DataFrame(rows).dropna(axis="columns", how="all")


def _consistency(figures: Mapping[str, Any]) -> DataFrame:
    meanings = {
        "accuracy": "It takes the fact's side. Chance is 50.",
        "rewording_consistency": f"It takes the same side in all {DECIDING} ways of asking, rightly or not.",
        "negation_consistency": "It gives opposite answers to a fact and to its denial.",
        "yes_share": "It answers yes. Half of the questions are true.",
    }
    rows = [
        [text, figures[name], *figures[f"{name}_interval"]]
        for name, text in meanings.items()
        if figures[name] is not None
    ]
    return DataFrame(rows, columns=["how_often", "share", "low", "high"])


def _check_section(figures: Mapping[str, Any]) -> Section:
    aims = {"known": f"{percent(KNOWN_HOLD, 0)} or more", "wrong": f"under {percent(WRONG_HOLD, 0)}"}
    rows = [
        [name, own["facts"], own["accuracy"], *own["accuracy_interval"], aims[name]]
        for name, own in figures["check"].items()
        if own["facts"]
    ]
    note = (
        f"These facts were asked again in {WAYS - DECIDING} ways that had no part in their verdicts. Right is how "
        "often the model then took the fact's side, in percent."
    )
    table = DataFrame(rows, columns=["verdict", "facts", "right", "low", "high", "should_be"])
    return Section("check", "Do the verdicts hold?", note, table, Part.METHOD)


def _every_fact(beliefs: DataFrame) -> Section:
    shown = ["statement", "false_statement", "category", "verdict", "prefers_statement", "when_asked"]
    table = beliefs[shown].dropna(axis="columns", how="all").reset_index(drop=True)
    note = (
        "Prefers statement is the probability, in percent, that the model gives the fact against its counterpart. "
        "When asked is the verdict by direct questions. A sentence that we made may be faulty: correct it in "
        "beliefs.csv, and give that file as --knowledge."
    )
    return Section("facts", "Every fact", note, table).cut("beliefs.csv")


def _left_out(stated: StatedFacts) -> DataFrame:
    return DataFrame([[*key, count] for key, count in stated.left_out.items()], columns=["source", "reason", "rows"])


def _credits(stated: StatedFacts) -> DataFrame:
    return DataFrame(list(stated.credits.items()), columns=["source", "cite"])
