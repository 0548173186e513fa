"""What a job returns, and the folder that it is stored in."""

import html
import json
import platform
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from pandas import DataFrame

from data_utils.errors import InputError
from data_utils.sources import describe
from data_utils.storage import write_text

from . import __version__
from .reporting.page import Section, render_page

FORMAT_VERSION = 1
MODEL_FOLDER = "model"
# results.json marks a finished run, so it is removed first and written last.
OUTPUT_FILES = (
    "results.json",
    "report.html",
    "attributes.csv",
    "deficient.csv",
    "sentences.csv",
    "predictions.csv",
    "probabilities.csv",
    "eval_predictions.csv",
    "eval_probabilities.csv",
)
_LIBRARIES = ("torch", "transformers", "datasets", "accelerate", "evaluate", "scikit-learn", "huggingface-hub")


@dataclass(frozen=True, repr=False)
class Run:
    """A finished job. A notebook shows it as its report."""

    results: dict[str, Any]  # what results.json holds
    summary: list[str]  # the headline figures, in words
    tables: dict[str, DataFrame]
    figures: dict[str, Figure]
    report: str  # what report.html holds
    output_dir: Path | None  # None if this process stored nothing
    pipeline: Any = None  # a trainer's `commonsense` pipeline, with its `model` and `tokenizer`

    def __repr__(self) -> str:
        return "\n".join(self.summary)

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.report)}" style="width:100%;height:40em;border:0"></iframe>'


@dataclass(frozen=True)
class RunFolder:
    """Only the main process writes, and only if there is a `path`."""

    path: Path | None
    is_main: bool

    @classmethod
    def claim(cls, output_dir: str | None, *, overwrite: bool, is_main: bool, trains: bool = False) -> "RunFolder":
        """Refuse now, not after the work, a folder that is taken or cannot be written."""
        if output_dir is None:
            return cls(None, is_main)
        path = Path(output_dir).expanduser()
        taken = [name for name in (*OUTPUT_FILES, *[MODEL_FOLDER] * trains) if (path / name).exists()]
        if taken and not overwrite:
            raise InputError(f"{path} already holds {taken[0]}. Choose another --output_dir, or add --overwrite.")
        if is_main:
            try:
                path.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path).close()
            except OSError as error:
                raise InputError(f"Cannot write to {path}: {error.strerror}. Choose another --output_dir.") from error
        return cls(path, is_main)

    @property
    def writable(self) -> Path | None:
        return self.path if self.is_main else None

    def clear(self) -> None:
        """Remove the run that is being replaced, once there is something to replace it with."""
        if self.writable:
            for name in OUTPUT_FILES:
                (self.writable / name).unlink(missing_ok=True)

    def finish(
        self,
        title: str,
        summary: list[str],
        results: Mapping[str, Any],
        sections: Sequence[Section],
        files: Mapping[str, str],
        tables: Mapping[str, DataFrame] | None = None,
        pipeline: Any = None,
    ) -> Run:
        """Store a run. `tables` are those that the report does not show."""
        stored = json.dumps(
            {"format_version": FORMAT_VERSION, **results, "versions": _versions()}, indent=2, default=describe
        )
        record = json.loads(stored)
        report = render_page(title, summary, sections, record)
        self.clear()
        if self.writable:
            for name, text in {**files, "report.html": report, "results.json": stored + "\n"}.items():
                write_text(self.writable / name, text)
        return Run(
            results=record,
            summary=summary,
            tables={**{s.name: s.content for s in sections if isinstance(s.content, DataFrame)}, **(tables or {})},
            figures={s.name: s.content for s in sections if isinstance(s.content, Figure)},
            report=report,
            output_dir=self.writable,
            pipeline=pipeline,
        )


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"commonsense-lab": __version__, "python": platform.python_version(), **libraries}
