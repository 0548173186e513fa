"""Run one job on several models in turn. Each has a subfolder, a finished one is kept, and a failure costs only one."""

import logging
import os
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from accelerate.utils import broadcast_object_list
from accelerate.utils.memory import clear_device_cache
from transformers import PreTrainedTokenizerBase

from data_utils.errors import InputError
from data_utils.sources import describe

from ..arguments import JobArguments
from ..evaluation.ranking import distinct_names
from ..models.devices import OutOfMemory, joined_processes
from ..models.pretrained import Model, Pretrained
from ..reporting.findings import Findings, Trouble
from ..runs.active_run import ActiveRun
from ..runs.folder import stored_results
from ..settings import arguments_of
from .model_folders import Inputs, address, is_older_than_run, is_run_of, move_run, subfolders

logger = logging.getLogger(__name__)

T = TypeVar("T")
# The flags that do not go with several models, each with what to do instead.
_FOR_ONE_MODEL = {
    "do_train": "Train each in a run of its own, and then give all their model/ folders.",
    "compare": "Leave it out, or name one model in each of its configs.",
    "seeds": "Leave it out: where nothing is trained, every seed gives the same scores.",
    "push_to_hub": "Leave it out, and push one afterwards, with commonsense-lab push.",
}


@dataclass(frozen=True)
class ModelJob(Generic[T]):
    """What is done with each model. `run` and `identity` get the settings `model_name_or_path` and `output_dir`."""

    kind: type[JobArguments]
    run: Callable[[dict[str, Any]], object]  # makes an ordinary run, whose results.json names the model in `settings`
    read: Callable[[Path], T]  # opens a finished run's folder, and raises an InputError if that is damaged
    data: str  # a hash of all that a run reads beside the model
    files: Sequence[str]  # what the caller will store beside the subfolders
    # The `identity` that `run` would write into results.json. It may load the model, so it is asked for only to
    # recognise a run that was made alone. Without it, such a run counts as another one.
    identity: Callable[[dict[str, Any]], str] | None = None


@dataclass
class Outcomes(Generic[T]):
    """What has become of each model, by its name."""

    folders: dict[str, Path]
    finished: dict[str, T] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # the reason

    def findings(self) -> Findings:
        """The caller must store these. `models` marks the folder as one that may grow, and `failed` sets the status."""
        folders = {name: self.folders[name].name for name in self.finished}
        lines = [f"{name} failed, and is left out. {reason}" for name, reason in self.failed.items()]
        return Findings(list(map(Trouble, lines)), {"models": folders, "failed": self.failed})


def has_several_models(chosen: Mapping[str, Any]) -> bool:
    return isinstance(chosen.get("model_name_or_path"), list)


def named_models(chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None) -> dict[str, Model]:
    """Return the models by the names that the tables show. Refuse what does not go with several of them."""
    if flag := next(filter(chosen.get, _FOR_ONE_MODEL), None):
        raise InputError(f"--{flag} takes one model, and several are given. {_FOR_ONE_MODEL[flag]}")
    models, seen = chosen["model_name_or_path"], dict[object, str]()
    for model in models:
        is_name = isinstance(model, str | os.PathLike)
        if is_name and tokenizer is not None:
            raise InputError(f"tokenizer= would also replace that of {model}. Leave it out, or load every model.")
        if (key := address(describe(model)) if is_name else id(model)) in seen:
            raise InputError(f"{seen[key]} and {describe(model)} are the same model. Give it once.")
        seen[key] = describe(model)
    return dict(zip(distinct_names(seen.values()), models, strict=True))


def run_each(
    job: ModelJob[T], chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None = None
) -> tuple[ActiveRun, Outcomes[T]]:
    """Return the run of the whole set, which the caller must finish, and the outcomes. At least one has finished."""
    models = named_models(chosen, tokenizer)
    whole = ActiveRun(arguments_of(job.kind, chosen), joined_processes().is_main_process)
    with tempfile.TemporaryDirectory() as scratch:
        turns = _Turns(job, chosen, tokenizer, models, whole)
        outcomes = _on_main(turns.plan, whole.path or Path(scratch))
        waiting = [name for name in models if name not in outcomes.finished and name not in outcomes.failed]
        for name in _on_main(_stopped_ones_last, waiting, outcomes.folders):
            turns.take(name, outcomes)
    clear_device_cache(garbage_collection=True)
    if not outcomes.finished:
        reasons = "".join(f"\n  {name}: {outcomes.failed[name]}" for name in models)
        raise InputError(f"Every model failed.{reasons}")
    outcomes.finished = {name: outcomes.finished[name] for name in models if name in outcomes.finished}
    return whole, outcomes


@dataclass(frozen=True)
class _Turns(Generic[T]):
    job: ModelJob[T]
    chosen: Mapping[str, Any]
    tokenizer: PreTrainedTokenizerBase | None
    models: Mapping[str, Model]
    whole: ActiveRun

    def plan(self, root: Path) -> Outcomes[T]:
        """Before any work, find the models that cannot be opened and those that are finished, and claim the folder."""
        outcomes, kept = Outcomes[T](subfolders(root, self.models)), {}
        for name, folder in outcomes.folders.items():
            # A model that was scored alone has its run in the output folder itself.
            stored = next((each for each in (folder, root) if is_run_of(each, self.models[name])), None)
            with _failure_noted(name, outcomes):
                if stored:
                    kept[name] = stored, *self._compared(name, stored)
                else:
                    self._opened(name)
        for name, (stored, _, difference) in kept.items():
            try:
                if difference:
                    raise InputError(
                        f"{stored} holds a run of {name} that was made {difference}. Choose another --output_dir, or "
                        "add --overwrite, which scores again the models whose runs differ."
                    )
                outcomes.finished[name] = self.job.read(stored)
            except InputError:
                if not self.whole.arguments.overwrite:
                    raise
        for name in outcomes.finished:
            (stored, inputs, _), folder = kept[name], outcomes.folders[name]
            logger.info("%s: finished before, in %s", name, folder)
            if stored != folder:
                move_run(stored, folder)
            inputs.store(folder)
        results = stored_results(root) or {}
        self.whole.claim(self.job.files, is_ours="models" in results and results.get("job") == self.job.kind.job)
        return outcomes

    def take(self, name: str, outcomes: Outcomes[T]) -> None:
        folder = outcomes.folders[name]
        clear_device_cache(garbage_collection=True)  # A model has cycles of references, so dropping it frees nothing.

        def begin() -> Inputs:
            logger.info("%s: starting, as model %d of %d", name, [*self.models].index(name) + 1, len(self.models))
            folder.mkdir(exist_ok=True)
            return Inputs.of(self.job.kind, self.chosen, self.job.data, self._opened(name), folder)

        with _failure_noted(name, outcomes):
            inputs = _on_main(begin)
            self.job.run({"model_name_or_path": self.models[name], "output_dir": str(folder)})
            _on_main(inputs.store, folder)
            outcomes.finished[name] = _on_main(self.job.read, folder)

    def _opened(self, name: str) -> Pretrained | None:
        """This loads no weights. A served model has nothing to open."""
        is_served = self.chosen.get("base_url") is not None
        return None if is_served else Pretrained.open(self.models[name], self.tokenizer)

    def _compared(self, name: str, folder: Path) -> tuple[Inputs, str | None]:
        """Return the model's inputs as they are now, and how the run in `folder` was made otherwise, if it was."""
        source = self._opened(name)
        inputs = Inputs.of(self.job.kind, self.chosen, self.job.data, source, folder)
        if source is None and self.whole.arguments.overwrite:
            return inputs, "by a server, which may since have put another model behind that name"
        if earlier := Inputs.stored(folder):
            return inputs, inputs.difference(earlier)
        if joined_processes().num_processes > 1:  # The job's own check would wait for the other processes.
            return inputs, "alone, which only a command without accelerate launch can check"
        own = {"model_name_or_path": self.models[name], "output_dir": str(folder)}
        stored, identity = (stored_results(folder) or {}).get("identity"), self.job.identity
        # An identity covers the weights, but not every file beside them, such as a chat template.
        is_same = identity and is_older_than_run(source, folder) and identity(own) == stored
        return inputs, None if is_same else "with other settings, items or model files"


@contextmanager
def _failure_noted(name: str, outcomes: Outcomes[Any]) -> Iterator[None]:
    """Note a failure and go on. Only its words are kept, since its traceback would keep the model in memory."""
    state = joined_processes()
    try:
        yield
    except Exception as error:
        is_bad_input = isinstance(error, InputError)
        # Bad input stops all processes alike. After any other failure, the rest would wait for this one forever.
        if state.num_processes > 1 and (not is_bad_input or isinstance(error, OutOfMemory)):
            logger.error("%s failed, which ends all processes. Run again without it: the finished ones are kept.", name)
            raise
        outcomes.failed[name] = str(error) if is_bad_input else f"{type(error).__name__}: {error}"
        if state.is_main_process:
            logger.warning("%s failed. %s", name, str(error) if is_bad_input else traceback.format_exc())


def _stopped_ones_last(names: Sequence[str], folders: Mapping[str, Path]) -> list[str]:
    """The system kills a process that takes too much memory. The model that did so must not hold up the rest again."""
    return sorted(names, key=lambda name: folders[name].exists() and stored_results(folders[name]) is None)


def _on_main(step: Callable[..., T], *arguments: Any) -> T:
    """Only the main process reads and writes the folders, since the processes may not share a disk."""
    outcome: Any = None
    if joined_processes().is_main_process:
        try:
            outcome = step(*arguments)
        except InputError as error:
            outcome = error
    [outcome] = broadcast_object_list([outcome])
    if isinstance(outcome, InputError):
        raise outcome
    return outcome
