"""What a checkpoint was made from. It is stored beside the weights, for the card and for the check before an upload."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from data_utils.catalog import CREDITS
from data_utils.errors import InputError
from data_utils.sources import describe

SOURCES = "sources.json"


def public_name(source: Any) -> str:
    """A Hub id whole, and only the last part of a local path."""
    name = describe(source)
    return name if is_hub_id(name) else Path(name).name


def is_hub_id(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/[\w.-]+([@:][\w.-]+)?", name) is not None and not Path(name).exists()


def credit(name: str) -> str:
    return CREDITS.get(name, f"{name}, on its owner's terms")


def sources_of(settings: Mapping[str, Any], graph_kinds: Sequence[str], inherited: Path | None) -> dict[str, Any]:
    """`inherited` is the finished checkpoint that training starts from, whose graphs it may keep."""
    knowledge = settings.get("knowledge") or {}
    named = knowledge.items() if isinstance(knowledge, Mapping) else [text.split("=", 1) for text in knowledge]
    earlier = stored_sources(inherited)["graphs"] if inherited else {}
    graphs = {
        kind: [_graph_name(data) for own, data in named if own == kind] or earlier.get(kind, []) for kind in graph_kinds
    }
    reads_vectors = settings.get("system") in ("bilstm_cnn", "han", "attention")
    others = {"corpus": settings.get("race"), "vectors": settings.get("vectors") if reads_vectors else None}
    others = {name: public_name(value) for name, value in others.items() if value is not None}
    return {"format_version": 1, "data": public_name(settings["data"]), **others, "graphs": graphs}


def _graph_name(data: Any) -> str:
    return "cslb" if "cslb" in describe(data).lower() else public_name(data)


def stored_sources(model: Path) -> dict[str, Any]:
    """The indexes in the folder count, whatever its record says."""
    try:
        stored = json.loads((model / SOURCES).read_bytes())
    except FileNotFoundError:
        stored = {"data": "its training data", "graphs": {}}
    except ValueError as error:
        raise InputError(f"{model / SOURCES} is damaged. Restore it, or remove it.") from error
    kinds = sorted(file.stem.removeprefix("graph-") for file in model.glob("graph-*.safetensors"))
    return {**stored, "graphs": {kind: stored["graphs"].get(kind, []) for kind in kinds}}


def check_graphs(graphs: Mapping[str, Sequence[str]], with_triples: bool) -> None:
    if any("cslb" in names for names in graphs.values()):
        raise InputError("A graph of this model was made from the CSLB norms, which may not be redistributed.")
    if "triples" in graphs and not with_triples:
        raise InputError(
            "This model holds an index of your own triples, from which they can be recovered. "
            "To upload it all the same, add --push_triples."
        )


def derived_from_data(sources: Mapping[str, Any], has_own_vocabulary: bool) -> list[str]:
    lines = [f"The weights were trained on {credit(sources['data'])}."]
    if "corpus" in sources:
        lines.append(f"The encoder was first pretrained further, on {credit(sources['corpus'])}.")
    if "vectors" in sources:
        lines.append(f"The weights hold word vectors from {credit(sources['vectors'])}.")
    if has_own_vocabulary:
        lines.append("tokenizer.json lists words of the training data.")
    for kind, names in sources["graphs"].items():
        origin = CREDITS.get(kind) or f"the trainer's own triples ({', '.join(names) or 'of unknown origin'})"
        lines.append(f"graph-{kind}.safetensors is an index of {origin}.")
    return lines
