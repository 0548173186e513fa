"""The probe from end to end: norms, sentences, vectors, leave-one-out fits, report."""

import copy
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from accelerate import PartialState
from accelerate.utils import gather_object
from pandas import DataFrame
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from data_utils.errors import InputError
from data_utils.norms import load_norms
from data_utils.sources import Data, describe, recorded_checksums
from modeling.families import encoder_config

from ..arguments import ProbeArguments
from ..devices import bf16_is_faster, describe_device, has_accelerator
from ..pretrained import Model, Pretrained
from ..runs import Run, RunFolder
from ..settings import named_settings, resolve
from . import analysis
from .attributes import Selection, select_attributes
from .features import encode
from .scores import score_attribute
from .sentences import contextualize


def run_probe(
    data: Data | None = None,
    model: Model | Sequence[Model] | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Probe one encoder, or several, on property norms. `settings` are the flags of `run_probe.py`.

    A loaded `model` is copied, never changed. Nothing is stored without an `output_dir`.
    """
    began = time.monotonic()
    arguments = ProbeArguments(**resolve(ProbeArguments, named_settings(data, model, config, settings)))
    state = PartialState(cpu=not has_accelerator())
    with state.main_process_first():
        norms = load_norms(arguments.data)
    selection = select_attributes(norms, arguments.min_positives, arguments.max_attributes, arguments.seed)
    systems = _open_systems(arguments.model_name_or_path, tokenizer)
    folder = RunFolder.claim(arguments.output_dir, overwrite=arguments.overwrite, is_main=state.is_main_process)

    rows, precisions = [], {}
    for name in list(systems):
        system = systems.pop(name)  # so that only one encoder is in memory
        precisions[name] = _precision(arguments, system, state)
        own_share = list(_probe(name, system, selection, arguments, precisions[name] == "bf16", state))
        rows += sorted(gather_object(own_share), key=lambda row: row["attribute"])
    attributes = DataFrame(rows)

    medians = analysis.medians(attributes, arguments.seed)
    results = {
        "job": arguments.job,
        "objects": len(selection.nouns),
        "attributes": len(selection.attributes),
        **next(iter(medians.values())),
        "systems": {name: {**figures, "precision": precisions[name]} for name, figures in medians.items()},
        "left_out": selection.left_out,
        "seconds": round(time.monotonic() - began, 1),
        "device": describe_device(state.device),
        "processes": state.num_processes,
        "settings": vars(arguments),
        "data_checksums": recorded_checksums(norms),
    }
    left_out = sum(map(len, selection.left_out.values()))
    run = folder.finish(
        f"Attribute probe: {describe(arguments.data)}",
        analysis.summary(medians, len(selection.nouns), len(selection.attributes), left_out),
        results,
        analysis.sections(attributes, medians),
        {"attributes.csv": attributes.to_csv(index=False, lineterminator="\n")},
    )
    state.wait_for_everyone()
    return run


def _open_systems(models: Any, tokenizer: PreTrainedTokenizerBase | None) -> dict[str, Pretrained]:
    systems: dict[str, Pretrained] = {}
    for model in models if isinstance(models, list | tuple) else [models]:
        system = Pretrained.open(model, tokenizer)
        systems[f"{system.name} ({len(systems) + 1})" if system.name in systems else system.name] = system
    if not systems:
        raise InputError("The list of models is empty. Name an encoder to probe.")
    return systems


def _precision(arguments: ProbeArguments, system: Pretrained, state: PartialState) -> str:
    if arguments.precision != "auto":
        return arguments.precision
    faster = bf16_is_faster(encoder_config(system.config).hidden_size, on_cpu=state.device.type == "cpu")
    return "bf16" if all(gather_object([faster])) else "fp32"


def _probe(
    name: str, system: Pretrained, selection: Selection, arguments: ProbeArguments, bf16: bool, state: PartialState
) -> Iterator[dict[str, Any]]:
    """This process's share of the attributes, one at a time, so that memory does not grow with their number."""
    encoder = system.encoder if system.loaded is None else copy.deepcopy(system.encoder)
    encoder.to(state.device).eval()
    share = selection.attributes[state.process_index :: state.num_processes]
    for attribute in tqdm(share, desc=name, unit=" attributes", disable=not state.is_main_process):
        sentences = [contextualize(noun, attribute.phrase) for noun in selection.nouns]
        vectors = encode(
            sentences, encoder, system.tokenizer, pooling=arguments.pooling, batch_size=arguments.batch_size, bf16=bf16
        )
        yield {
            "system": name,
            "attribute": attribute.name,
            "category": attribute.category,
            "positives": int(attribute.labels.sum()),
            **score_attribute(vectors, attribute, arguments),
            "example": sentences[attribute.labels.argmax()].text,
        }
