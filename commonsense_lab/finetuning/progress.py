"""What lets the same command go on after a run was killed: the folder `unfinished/`, removed when the run ends."""

import json
import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from data_utils.errors import InputError
from data_utils.storage import remove_partials, write_text

from ..runs import MODEL_FOLDER, RESULTS, UNFINISHED, RunFolder
from ..training.checkpoints import CHECKPOINTS
from .plan import Plan

logger = logging.getLogger(__name__)

DESCRIPTION = "run.json"  # in that folder, and in each of Trainer's checkpoints
FITS = "fits.json"  # beside a model that is trained and stored


@dataclass(frozen=True)
class Progress:
    folder: RunFolder
    work: Path  # in the scratch folder, if nothing is stored
    is_new: bool = False

    def begin(self, plan: Plan) -> None:
        """Once all checks have passed. Nothing of another run may be left where this one would take it for its own."""
        if self.is_new and self.folder.writable:
            (self.work / FITS).unlink(missing_ok=True)
            for fold in self.work.glob("fold-*"):
                shutil.rmtree(fold)
            if not plan.training.resume_from_checkpoint:
                self.folder.remove_checkpoints()
            write_json(self.work / DESCRIPTION, {**plan.description, "bf16": plan.training.bf16})
        plan.wait_for_everyone()


@contextmanager
def claimed(plan: Plan, outputs: Sequence[str]) -> Iterator[Progress]:
    resumed = plan.training.resume_from_checkpoint
    if resumed and (difference := _difference(read_json(Path(resumed) / DESCRIPTION), plan.description)):
        raise InputError(f"{resumed} {difference}. Resume with its own flags and data.")
    with ExitStack() as stack:
        with plan.training.main_process_first(local=False, desc="claiming the output folder"):
            progress = _claim(plan, outputs, stack)
        yield progress
    if progress.folder.writable and plan.arguments.do_train:
        remove_partials(progress.folder.writable / MODEL_FOLDER)
        shutil.rmtree(progress.work)


def _claim(plan: Plan, outputs: Sequence[str], stack: ExitStack) -> Progress:
    arguments = plan.arguments
    if arguments.output_dir is None or not arguments.do_train:
        return Progress(RunFolder.claim(arguments, plan.is_main, outputs), plan.scratch)
    work = Path(arguments.output_dir).expanduser() / UNFINISHED
    replaced = [work.parent / MODEL_FOLDER, *work.parent.glob(CHECKPOINTS), *work.glob("fold-*/*")]
    if plan.start.loaded is None and Path(plan.start.name).resolve() in [path.resolve() for path in replaced]:
        raise InputError(f"This run starts from {plan.start.name}, and would replace it. Choose another --output_dir.")
    stored = read_json(work / DESCRIPTION)
    if stored is None and any(not file.name.startswith(".") for file in work.glob("*")):
        raise InputError(f"{work} is yours, and this run would replace it. Choose another --output_dir.")
    difference = _difference(stored, plan.description if stored else {})  # describing loads the weights
    has_work = any((*work.glob("fold-*"), *work.glob(FITS), *work.parent.glob(CHECKPOINTS)))
    if stored and difference and has_work and not arguments.overwrite:
        raise InputError(
            f"{work.parent} holds an unfinished run that {difference}. Give its own flags and data to go on with it, "
            "choose another --output_dir, or add --overwrite."
        )
    folder = RunFolder.claim(
        arguments, plan.is_main, outputs, is_own=not (difference or (work.parent / RESULTS).exists())
    )
    if plan.is_main:
        work.mkdir(exist_ok=True)
        try:
            stack.enter_context(FileLock(work / ".lock", blocking=False))
        except Timeout:
            raise InputError(f"Another run is writing to {work.parent}. Choose another --output_dir.") from None
        if has_work and not difference:
            logger.info("Going on with the unfinished run in %s.", work.parent)
    if has_work and not difference:
        plan.training.bf16 = stored["bf16"]  # its default is timed, and may come out otherwise on another machine
    return Progress(folder, work, is_new=bool(difference))


def _difference(theirs: Mapping[str, Any] | None, ours: Mapping[str, Any]) -> str | None:
    if theirs is None:
        return "does not say which run made it"
    for name in sorted({*theirs["settings"], *ours["settings"]}):
        if (stored := theirs["settings"].get(name)) != (given := ours["settings"].get(name)):
            return f"was made with --{name} {stored}, not {given}".replace(" None", " unset")
    names = {
        "data": "other data",
        "graphs": "other graphs",
        "model": "another model",
        "processes": "another count of processes",
    }
    return next(
        (f"was made with {names[n]}" for n, value in ours["inputs"].items() if theirs["inputs"][n] != value), None
    )


def read_json(file: Path) -> Any:
    """None if there is no such file."""
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise InputError(f"{file} is damaged. Remove its folder, and start again.") from error


def write_json(file: Path, value: Any) -> None:
    write_text(file, json.dumps(value) + "\n")
