"""Use and publish a finished model. To train one, see commonsense-comve and commonsense-mcscript."""

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import commonsense_lab as lab

from .cli import in_a_terminal

_MODEL = "a run's model/ folder, or a Hub id (ID@REVISION pins it)"
_TRIPLES = "include the index of your own triples"


def main() -> None:
    parser = argparse.ArgumentParser(prog="commonsense-lab", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name: str, action: Any, first: str, help: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        own.set_defaults(action=action)
        own.add_argument(first, help=help)
        return own

    trying = command("try", _try, "model", _MODEL)
    trying.add_argument(
        "texts", nargs="+", help="statements; a statement and its reasons; or a question and its answers"
    )
    trying.add_argument("--passage", default="", help="the story that a question is about")
    serving = command("serve", _serve, "model", _MODEL)
    serving.add_argument("--host", default="127.0.0.1", help="by default, only this machine can reach the page")
    serving.add_argument("--port", type=int, help="by default, the first free one from 7860")
    space = command("space", _space, "model", _MODEL)
    space.add_argument("folder", type=Path, help="a new folder")
    space.add_argument("--push_triples", action="store_true", help=_TRIPLES)
    pushing = command("push", _push, "folder", "a finished run's --output_dir, or its model/")
    pushing.add_argument("repository", help="OWNER/NAME")
    pushing.add_argument("--private", action="store_true", default=None, help="if the repository is new")
    pushing.add_argument("--push_triples", action="store_true", help=_TRIPLES)

    given = vars(parser.parse_args())
    with in_a_terminal():
        given.pop("action")(**given)


def _try(model: str, texts: list[str], passage: str) -> None:
    """Print a model's probabilities for some texts."""
    from .backbones.pretrained import as_input_errors
    from .publishing.examples import choices_of, named_scores

    choose = lab.load_pipeline(model)
    example: dict[str, dict[str, Any]] = {
        "comve_a": {"statements": texts},
        "comve_b": {"statement": texts[0], "reasons": texts[1:]},
        "mcscript": {"passage": passage, "question": texts[0], "answers": texts[1:]},
    }
    task = choose.model.config.commonsense["task"]
    if passage and task != "mcscript":
        raise lab.InputError(f"{model} reads no passage. Leave out --passage.")
    with as_input_errors():
        scores = named_scores(choose(example[task], top_k=None), choices_of(example[task]))
    if task == "comve_a" and len(texts) > 1:
        print("Against common sense:")
    for label, score in scores.items():
        print(f"{score:6.1%}  {label}")


def _serve(model: str, host: str, port: int | None) -> None:
    """Serve a live page for a model."""
    _require_gradio()
    from .publishing.live_page import build_page

    build_page(lab.load_pipeline(model), model).launch(server_name=host, server_port=port, share=False)


def _space(model: str, folder: Path, push_triples: bool) -> None:
    """Write the live page out as a Space."""
    _require_gradio()
    from .publishing.space import write_space

    write_space(model, folder, push_triples)
    print(f"To publish it: hf upload OWNER/NAME {folder} --repo-type space")


def _push(folder: str, repository: str, **options: Any) -> None:
    """Upload a finished model, or a probe's scores as a data set. The token is taken from HF_TOKEN."""
    lab.push(folder, repository, **options)


def _require_gradio() -> None:
    if find_spec("gradio") is None:
        raise lab.InputError("The live page needs Gradio. In a clone, run: pip install '.[page]'")


if __name__ == "__main__":
    main()
