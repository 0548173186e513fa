"""Find what everyday knowledge a model lacks, mend the gaps, and train it for commonsense tasks.

The names in `__all__` are the public API. Every module beneath is private. Each name is imported on first use, because
torch takes seconds to load.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import version

if TYPE_CHECKING:
    from data_utils.comve import load_comve as load_comve
    from data_utils.errors import InputError as InputError
    from data_utils.norms import load_norms as load_norms
    from data_utils.questions import load_questions as load_questions

    from .evaluation.evaluate import evaluate as evaluate
    from .evaluation.result import Result as Result
    from .jobs.audit import run_audit as run_audit
    from .jobs.compare import compare as compare
    from .jobs.comve import run_comve as run_comve
    from .jobs.export import export as export
    from .jobs.mcscript import run_mcscript as run_mcscript
    from .jobs.mend import run_mend as run_mend
    from .jobs.probe import run_probe as run_probe
    from .jobs.score import score as score
    from .jobs.tasks import run_tasks as run_tasks
    from .models.pipelines import load_pipeline as load_pipeline
    from .publishing.push import push as push
    from .runs.run import Run as Run
    from .scorers.opening import scorer_of as scorer_of
    from .scorers.scores import Scores as Scores

__version__ = version.__version__
_HOMES = {
    "InputError": "data_utils.errors",
    "Result": ".evaluation.result",
    "Run": ".runs.run",
    "Scores": ".scorers.scores",
    "compare": ".jobs.compare",
    "evaluate": ".evaluation.evaluate",
    "export": ".jobs.export",
    "load_comve": "data_utils.comve",
    "load_norms": "data_utils.norms",
    "load_pipeline": ".models.pipelines",
    "load_questions": "data_utils.questions",
    "push": ".publishing.push",
    "run_audit": ".jobs.audit",
    "run_comve": ".jobs.comve",
    "run_mcscript": ".jobs.mcscript",
    "run_mend": ".jobs.mend",
    "run_probe": ".jobs.probe",
    "run_tasks": ".jobs.tasks",
    "score": ".jobs.score",
    "scorer_of": ".scorers.opening",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if problem := _shadowing():
        raise ImportError(problem)
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _shadowing() -> str | None:
    """Say if a user's own module hides one of our two packages, whose names are common in research code."""
    for package in ("data_utils", "modeling"):
        spec = find_spec(package)
        ours = Path(__file__).resolve().parent.parent / package / "__init__.py"
        if spec and (spec.origin is None or Path(spec.origin).resolve() != ours.resolve()):
            theirs = spec.origin or next(iter(spec.submodule_search_locations or [package]))
            return f"{theirs} shadows commonsense-lab's own {package!r} package. Rename it, or run from another folder."
    return None
