"""Write a ranking as Markdown and as LaTeX. A user's names stay text in both."""

from collections.abc import Callable, Collection, Mapping

from ..evaluation.ranking import WORSE, Ranking
from ..evaluation.stored_runs import StoredRun
from ..statistics import points
from .escaping import SHORT_TEX, filled, markdown_text, tex_text
from .ranking import asking_note, caption

TABLE_FILES = ("table.csv", "table.md", "table.tex")
_MARKS = "Bold marks the best model, and those that a paired test cannot tell from it (5% level, with Holm's method)."


def table_texts(ranking: Ranking, runs: Mapping[str, StoredRun], failed: Collection[str] = ()) -> dict[str, str]:
    """Return the text of table.md and of table.tex. Each says beneath it all that a reader needs to judge it."""
    left_out = f"These failed, and are left out: {', '.join(failed)}." if failed else ""
    note = " ".join(filter(None, [caption(ranking), _MARKS, asking_note(runs), left_out]))
    return {"table.md": _markdown(ranking, note), "table.tex": _tex(ranking, note)}


def _cells(ranking: Ranking, text: Callable[[str], str], bold: Callable[[str], str]) -> list[list[str]]:
    """Return the heading, and then a row for each model."""
    table = [["Rank", "Model", "Mean", *map(text, ranking.items)]]
    for row in ranking.rows.to_dict("records"):
        marked = [text(row["model"]), points(row["mean"])]
        marked = marked if row["verdict"] == WORSE else list(map(bold, marked))
        table.append([str(row["rank"]), *marked, *(points(row[task]) for task in ranking.items)])
    return table


def _markdown(ranking: Ranking, note: str) -> str:
    head, *body = _cells(ranking, markdown_text, "**{}**".format)
    rows = [head, ["---:", ":---", *["---:"] * (len(head) - 2)], *body]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{markdown_text(note)}\n"


def _tex(ranking: Ranking, note: str) -> str:
    head, *body = (" & ".join(row) for row in _cells(ranking, tex_text, r"\textbf{{{}}}".format))
    columns = "rl" + "r" * (1 + len(ranking.items))
    rows = " \\\\\n".join(body)
    return filled(SHORT_TEX, columns=columns, head=head, body=rows, title="The models ranked", caption=tex_text(note))
