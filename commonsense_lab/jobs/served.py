"""A model behind a server on any list of benchmarks. The outputs are those of a local run."""

import logging
import time
from collections.abc import Mapping
from typing import Any

from data_utils.columns import Columns

from ..arguments import TRAINING_SETTINGS, TasksArguments
from ..evaluation.evaluate import evaluate
from ..evaluation.suite import suite_files
from ..models.devices import joined_processes
from ..reporting.findings import Findings
from ..reporting.page import Report
from ..reporting.prompting import prompting_findings
from ..reporting.server import server_findings
from ..reporting.suite import SuiteTraining, suite_findings
from ..runs.active_run import ActiveRun
from ..runs.digests import split_checksums, splits_digest
from ..runs.identity import served_identity
from ..runs.run import Run
from ..scorers.rotations import rotating
from ..scorers.served import open_server, served_scorer
from ..settings import arguments_of
from ..tasks.items import TaskItems
from ..tasks.suite import load_suite
from ..tasks.suite_items import SUITE_ITEMS
from .flags import Resources
from .record import run_record

logger = logging.getLogger(__name__)


def run_served(chosen: Mapping[str, Any], resources: Resources) -> Run:
    began, state, arguments = time.monotonic(), joined_processes(), arguments_of(TasksArguments, chosen)
    run = ActiveRun(arguments, state.is_main_process)
    server = open_server(chosen.get("model_name_or_path"), resources.tokenizer, arguments, run.path)
    with state.main_process_first():  # the others find the cache filled
        splits = load_suite(arguments, chosen, resources.cache).scored
    Columns.of(arguments.columns).check()
    run.claim(suite_files(splits))

    scorer = served_scorer(server, arguments)
    for items in splits.values() if scorer.prompting.is_lettered else ():
        for item in items:
            scorer.prompting.given(item)  # An item that cannot be listed is refused before any is paid for.
    if scorer.choice and run.is_main:
        logger.info(scorer.choice)
    asked = rotating(scorer, arguments)
    results = {split: evaluate(asked, TaskItems(items, SUITE_ITEMS)) for split, items in splits.items()}

    findings = suite_findings(results, scorer.method, SuiteTraining()) + prompting_findings(results, scorer.prompting)
    findings += Findings([scorer.choice] if scorer.choice else []) + server_findings(server)
    used = {name: value for name, value in {**chosen, **vars(arguments)}.items() if name not in TRAINING_SETTINGS}
    record = run_record(arguments.job, began, "a server", used, split_checksums(splits)) | {"splits": list(splits)}
    record["identity"] = served_identity(server.name, TasksArguments, chosen, splits_digest(splits))
    finished = run.finish(Report(f"Benchmarks: {server.name}", findings + Findings(results=record)))
    server.remove_kept_replies()
    state.wait_for_everyone()
    return finished
