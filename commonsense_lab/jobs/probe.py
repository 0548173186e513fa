"""The probe from end to end: norms, sentences, vectors, leave-one-out fits, report."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object
from pandas import DataFrame
from transformers import PreTrainedTokenizerBase

from data_utils.columns import Columns
from data_utils.edges import READERS
from data_utils.norms import read_norms
from data_utils.sources import Data, describe
from data_utils.spool import recorded_checksums
from data_utils.vectors import vector_file
from modeling.families import encoder_config

from ..arguments import ProbeArguments
from ..evaluation.probe import analysis
from ..evaluation.probe.lookups import RelationFeatures, noun_vectors
from ..evaluation.probe.measure import Bench, Lookup
from ..evaluation.probe.notices import announce, find_caveats
from ..evaluation.probe.systems import open_encoders, plan_systems
from ..knowledge.attributes import Selection, select
from ..knowledge.graphs import open_graphs
from ..knowledge.sentences import WRITERS
from ..models.devices import advice_on_shortage, bf16_is_faster, joined_processes
from ..models.pretrained import Model, Pretrained
from ..models.speedups.token_batches import BatchLimit
from ..publishing.hub import Destination
from ..publishing.push import push_probe
from ..reporting import probe as report
from ..reporting.findings import Findings
from ..reporting.page import Report
from ..runs.active_run import ActiveRun
from ..runs.cache import ArrayCache
from ..runs.run import Run
from ..runs.spreadsheets import as_csv
from ..scorers.asking import Asker
from ..settings import named_settings, resolve
from .record import run_record


@advice_on_shortage("Lower the probe's --batch_tokens, or ask for fewer --layers. The loop's are in --probe_config.")
def run_probe(
    data: Data | None = None,
    model: Model | Sequence[Model] | None = None,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Probe one encoder, or several, on property norms.

    Args:
        data: The norms: a path, a known name, a Hub id, or a loaded `Dataset` or `DataFrame`.
        model: A folder, a Hub id or a loaded model, which is never changed. Those of a list are compared.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        config: A YAML recipe: a file, or a bundled one's name. `settings` override it.
        **settings: The flags of `run_probe.py`. Without an `output_dir`, only the cache is written.
    """
    began = time.monotonic()
    arguments = ProbeArguments(**resolve(ProbeArguments, named_settings(data, model, config, settings)))
    state = joined_processes()
    with state.main_process_first():  # the others then find the downloads and indexes in the cache
        selection, lookups, checksums = _read_inputs(arguments)
    encoders = open_encoders(arguments, tokenizer)
    names = list(lookups)
    vectors, graphs = (names[0], names[1:]) if arguments.vectors else (None, names)
    systems = plan_systems(arguments, encoders, vectors, graphs)
    for encoder in list(encoders.values())[1:] if arguments.method != "read" else ():
        Asker(encoder, BatchLimit(), ArrayCache(False))  # one that cannot be asked is refused before any work
        encoder.release()
    run = ActiveRun(arguments, state.is_main_process)
    run.claim(["attributes.csv", "deficient.csv", "sentences.csv"])
    destination = Destination.of(arguments, "dataset") if state.is_main_process else None

    bench = Bench(arguments, selection, lookups, state)
    precisions = {name: _precision(arguments, encoder, state) for name, encoder in encoders.items()}
    caveats = list(find_caveats(arguments, selection, encoders, lookups))
    if state.is_main_process:
        announce(arguments, selection, encoders, systems)
    rows: list[dict[str, Any]] = []
    for name in dict.fromkeys(system.encoder for system in systems):
        own = [system for system in systems if system.encoder == name]
        # Taken out of `encoders`, so that only one is in memory at a time.
        rows += bench.measure(own, encoders.pop(name), precisions[name] == "bf16") if name else bench.measure(own)
    attributes = analysis.attribute_table(gather_object(rows), systems)

    medians = analysis.medians(attributes, arguments.seed)
    differences = analysis.differences(attributes, systems, arguments.seed)
    results = {
        "objects": len(selection.objects),
        "attributes": len(selection.attributes),
        **medians[systems[0].name],
        "systems": medians,
        "differences": differences.to_dict("records"),
        **run_record(arguments.job, began, state.device, vars(arguments), checksums),
        "precision": precisions,
        "caveats": caveats,
        "left_out": selection.left_out,
    }
    tables = {"attributes": attributes, "deficient": analysis.deficient(attributes)}
    sections = report.sections(results, systems, attributes, differences)
    findings = Findings(report.summary(results, systems, attributes), results, sections, tables)
    sentences = {"sentences.csv": _sentence_file(selection, arguments.sentences)} if run.writable else {}
    finished = run.finish(Report(f"Attribute probe: {describe(arguments.data)}", findings, sentences))
    state.wait_for_everyone()
    if destination and run.writable:
        push_probe(run.writable, destination)
    return finished


def _read_inputs(arguments: ProbeArguments) -> tuple[Selection, dict[str, Lookup], dict[str, str]]:
    """Return what to probe, the looked-up features by name (word vectors first), and the files' checksums."""
    columns = Columns.of(arguments.columns)
    norms, repeated = read_norms(arguments.data, columns)
    checksums = recorded_checksums(norms)
    lookups: dict[str, Lookup] = {}
    if arguments.vectors:
        file = vector_file(arguments.vectors)
        vectors = noun_vectors(file, set(norms["noun"][:]))
        selection = select(norms, arguments, vectors)
        matrix = np.stack([vectors[noun] for noun in selection.nouns])
        name = file.path.name + " vectors" * (file.path.name in READERS)  # apart from a graph of that kind
        lookups[name] = lambda attribute: matrix
        checksums[file.path.name] = file.sha256()
    else:
        selection = select(norms, arguments)
    for graph in open_graphs(arguments.knowledge, columns):
        lookups[graph.kind] = RelationFeatures(graph, selection.nouns, arguments.seed)
        checksums[f"{graph.kind} index"] = graph.sha256()
    columns.check()
    if repeated:
        selection = replace(selection, left_out={**selection.left_out, "repeated_rows": repeated})
    return selection, lookups, checksums


def _precision(arguments: ProbeArguments, encoder: Pretrained, state: PartialState) -> str:
    if arguments.precision != "auto":
        return arguments.precision
    faster = bf16_is_faster(encoder_config(encoder.config).hidden_size, on_cpu=state.device.type == "cpu")
    return "bf16" if all(gather_object([faster])) else "fp32"


def _sentence_file(selection: Selection, style: str) -> str:
    rows = [
        (name, attribute.name, int(label), WRITERS[style](noun, attribute.phrase).text)
        for attribute in selection.attributes
        for name, noun, label in zip(selection.objects, selection.nouns, attribute.labels, strict=True)
    ]
    return as_csv(DataFrame(rows, columns=["object", "attribute", "label", "sentence"]))
