"""Use, compare and publish finished models. To train one, or to score it on benchmarks, see commonsense-tasks."""

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import commonsense_lab as lab

from .cli import in_a_terminal

_MODEL = "a run's model/ or adapter/ folder, or a Hub id (ID@REVISION pins it)"
_MODEL_OR_EXPORT = f"{_MODEL}, or an export"
_CHANGES_PRINTED = 10
_TRIPLES = "include the index of your own triples"


def main() -> None:
    parser = argparse.ArgumentParser(prog="commonsense-lab", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name: str, action: Any, first: str, help: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        added.set_defaults(action=action)
        added.add_argument(first, help=help)
        return added

    trying = command("try", _try, "model", _MODEL)
    trying.add_argument(
        "texts", nargs="+", help="statements; a statement and its reasons; or a question and its answers"
    )
    trying.add_argument("--passage", default="", help="the story that a question is about")
    asking = command("ask", _ask, "model", "a language model, or a mending's --output_dir to see before and after")
    asking.add_argument("questions", nargs="+", help="each is asked in a chat of its own")
    asking.add_argument("--max_new_tokens", type=int, default=48, help="the most tokens in a reply")
    serving = command("serve", _serve, "model", f"{_MODEL_OR_EXPORT}, or a mending's --output_dir")
    serving.add_argument("--host", default="127.0.0.1", help="by default, only this machine can reach the page")
    serving.add_argument("--port", type=int, help="by default, the first free one from 7860")
    space = command("space", _space, "model", _MODEL)
    space.add_argument("folder", type=Path, help="a new folder")
    space.add_argument("--push_triples", action="store_true", help=_TRIPLES)
    pushing = command("push", _push, "folder", "a finished run, its model/, a folder of runs, or a Space's folder")
    pushing.add_argument("repository", help="OWNER/NAME, or for a folder of runs only OWNER")
    pushing.add_argument(
        "--private", action="store_true", default=None, help="create it as private; refuse a public one"
    )
    pushing.add_argument("--push_triples", action="store_true", help=_TRIPLES)

    scoring = command("score", _score, "model", _MODEL_OR_EXPORT)
    scoring.add_argument(
        "file", help="a table with a column `statement`, a .txt file with a statement on each line, or - for a pipe"
    )
    scoring.add_argument("--output", type=Path, help="a .csv, .tsv, .jsonl or .txt file. By default, rows are printed")
    scoring.add_argument("--format", choices=["csv", "tsv", "jsonl", "txt"], help="how to print them. By default, csv")
    scoring.add_argument("--sentences", action="store_true", help="score each sentence, and name the least plausible")
    scoring.add_argument(
        "--keep", choices=["plausible", "implausible"], help="keep the rows that reach the threshold, or the others"
    )
    scoring.add_argument("--threshold", type=float, help="keep the rows of at least this probability, such as 0.8")
    scoring.add_argument(
        "--precision", type=float, help="choose the threshold so that this share of the kept rows is right"
    )
    scoring.add_argument("--labelled", metavar="FILE", help="the rows to choose it on, with `statement` and `label`")
    scoring.add_argument("--batch_size", type=int, help="statements read at once. By default, their tokens are counted")
    scoring.add_argument("--dtype", default="auto", help="float32, bfloat16 or float16. By default, the stored one")
    scoring.add_argument("--overwrite", action="store_true", help="replace the output file")
    exporting = command("export", _export, "model", _MODEL)
    exporting.add_argument("folder", type=Path, help="a new folder")
    exporting.add_argument("--int8", action="store_true", help="multiply in 8 bits: faster, and changes close verdicts")
    exporting.add_argument("--statements", metavar="FILE", help="what to check it on. By default, a bundled sample")
    exporting.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    for each in (scoring, exporting):
        each.add_argument("--columns", nargs="+", metavar="statement=NAME", help="your names for the columns")
    for each in (trying, scoring, serving, space):
        each.add_argument("--explainer", help="a model of ComVE's subtask C, which says why a statement is nonsense")
    comparing = command("compare", _compare, "first", "a finished run's --output_dir")
    comparing.add_argument("others", nargs="+", help="the runs to test against it")
    comparing.add_argument("--output_dir", help="where to store a report, the ranking's tables, and all changed items")
    comparing.add_argument("--overwrite", action="store_true", help="replace an earlier comparison there")
    commands.add_parser("tasks", help=_tasks.__doc__, description=_tasks.__doc__).set_defaults(action=_tasks)

    given = vars(parser.parse_args())
    with in_a_terminal():
        given.pop("action")(**given)


def _try(model: str, texts: list[str], passage: str, explainer: str | None) -> None:
    """Print a model's probabilities for some texts, or an explainer's reasons."""
    from .scorers.export_files import is_exported

    if is_exported(model):
        raise lab.InputError(f"{model} is an export. Try it with: echo 'Fish swim.' | commonsense-lab score {model} -")
    from data_utils.text import check_characters
    from modeling.task import EXPLAINER, FORMATS

    from .errors import as_input_errors
    from .models.pipelines import explainer_pipeline
    from .publishing.examples import MEANINGS, choices_of, named_scores, nonsense_among, unread_parts
    from .statistics import percent

    check_characters([*texts, passage], lambda: "The command line")
    explain, choose = explainer_pipeline(explainer, model), lab.load_pipeline(model)
    name, given = choose.model.config.commonsense["task"], list(texts)
    if passage and "passage" not in FORMATS[name].given:
        raise lab.InputError(f"{model} reads no passage. Leave out --passage.")
    if name == EXPLAINER:
        with as_input_errors():
            print(*(output["reason"] for output in choose(texts)), sep="\n")
        return
    example: dict[str, Any] = {key: passage if key == "passage" else given.pop(0) for key in FORMATS[name].given}
    example[FORMATS[name].candidates] = given
    with as_input_errors():
        ranked = choose(example, top_k=None)
    if name in MEANINGS and len(texts) > 1:
        print(f"{MEANINGS[name]}:")
    for label, score in named_scores(ranked, choices_of(example)).items():
        print(f"{percent(score):>6}  {label}")
    for key, part in unread_parts(ranked):
        print(f"The model is given more than it can read, and did not read this part of the {key}: {part}")
    if explain and (nonsense := nonsense_among(texts, ranked, name)):
        verdict = "makes no sense" if len(texts) == 1 else "is the least plausible"
        print(f"Why {nonsense!r} {verdict}, as a model writes it: {explain(nonsense)['reason']}")


def _ask(model: str, questions: list[str], max_new_tokens: int) -> None:
    """Print a language model's replies to your questions."""
    from .jobs.ask import ask

    replies = ask(model, questions, max_new_tokens)
    for place, question in enumerate(questions):
        print(question, *(f"  {name + ':':8}{' '.join(own[place].split())}" for name, own in replies.items()), sep="\n")


def _score(model: str, file: str, output: Path | None, format: str | None, overwrite: bool, **options: Any) -> None:
    """Give each statement of a file or a pipe its probability of being true, and keep those that pass a threshold."""
    from .reporting.streamed_rows import output_format, write_rows

    output, sources = output and output.expanduser(), filter(None, (file, options["labelled"]))
    kind = output_format(output, format, (Path(source).expanduser() for source in sources), overwrite)
    if kind == "txt" and all(options[name] is None for name in ("keep", "threshold", "precision")):
        raise lab.InputError("Plain text has no place for a probability. Add --keep or --threshold, or write csv.")
    rows = lab.score(model, file, **options)
    try:
        write_rows(rows, rows.columns, rows.own_columns, output, kind)
    except BrokenPipeError:
        # The next program, such as head, has all that it wants. Python would fail again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _export(model: str, folder: Path, **options: Any) -> None:
    """Write a scorer of statements as ONNX, which runs without torch, and check it against the model."""
    from .statistics import with_interval

    check = lab.export(model, folder, **options)
    unchanged = with_interval(check["verdicts_unchanged"], check["verdicts_unchanged_interval"])
    print(f"Of the model's verdicts on {check['statements']:,} statements, {unchanged} are unchanged.")
    print("A probability moved by {mean_difference:.2g} on average, {largest_difference:.2g} at most.".format(**check))
    print(f"To use it: commonsense-lab score {folder} statements.txt")


def _compare(first: str, others: list[str], **options: Any) -> None:
    """Rank finished runs and test them against each other, from their stored predictions."""
    run = lab.compare([first, *others], **options)
    print(*run.summary, sep="\n")
    changed = run.tables["changed"]
    if "before" in changed:  # of audits
        for row in changed.head(_CHANGES_PRINTED).to_dict("records"):
            print(f"  {row['before']} -> {row['after']}: {row['statement']:.100}")
    elif "reason" in changed:
        for row in changed.head(_CHANGES_PRINTED).to_dict("records"):
            print(f"  {row['statement']:.100} {row['first_wrote']!r:.80} -> {row['reason']!r:.80}")
    else:
        for row in (
            changed[changed["change"].isin(["now right", "now wrong"])].head(_CHANGES_PRINTED).to_dict("records")
        ):
            asked = " ".join(f"{row.get('statement', '')} {row['question']}".split())
            before, after = (f"{row[name]!r:.80}" if row[name] else "no choice" for name in ("first_chose", "chosen"))
            print(f"  {row['change']}: {asked:.100} {before} -> {after}")
    print(f"Report: {run.output_dir / 'report.html'}" if run.output_dir else "To list every change, add --output_dir.")


def _tasks() -> None:
    """List the benchmarks that are known by name, with whom to cite and their terms."""
    from .tasks import TASKS

    for name, task in TASKS.items():
        print(f"{name:15}{task.credit}")


def _serve(model: str, host: str, port: int | None, explainer: str | None) -> None:
    """Serve a live page for a model, and an HTTP API that scores statements."""
    _require_gradio()
    from .jobs.serve import serve

    serve(model, host, port, explainer)


def _space(model: str, folder: Path, push_triples: bool, explainer: str | None) -> None:
    """Write the live page out as a Space."""
    _require_gradio()
    from .publishing.space import write_space

    write_space(model, folder, push_triples, explainer)
    print(f"To publish it: commonsense-lab push {folder} OWNER/NAME")
    print("The Hub creates a Gradio Space only for an account on a paid plan.")


def _push(folder: str, repository: str, **options: Any) -> None:
    """Upload a finished model, a Space, or a probe's scores as a data set. The token is taken from HF_TOKEN."""
    lab.push(folder, repository, **options)


def _require_gradio() -> None:
    if find_spec("gradio") is None:
        raise lab.InputError("The live page needs Gradio. In a clone, run: pip install '.[page]'")


if __name__ == "__main__":
    main()
