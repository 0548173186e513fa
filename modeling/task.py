"""What a checkpoint was trained for, and how its inputs are laid out. Every config holds it under `commonsense`."""

from dataclasses import asdict, dataclass
from typing import Any

from transformers import PreTrainedConfig

FORMAT_VERSION = 1
INPUT_FORMATS = {
    "comve_a": ("statement", "pair"),
    "comve_b": ("statement",),
    "mcscript": ("shared", "joint", "no_passage"),
}


class ModelInputError(ValueError):
    """An example or a stored file does not suit the model."""


def check_format(version: Any, newest: int, what: str) -> None:
    if not isinstance(version, int) or version < 1:
        raise ModelInputError(f"{what} has no valid format version. It is damaged, or not commonsense-lab's.")
    if version > newest:
        raise ModelInputError(
            f"{what} has format version {version}, and this release reads up to {newest}. Upgrade commonsense-lab."
        )


@dataclass(frozen=True)
class Task:
    name: str
    input_format: str
    max_length: int  # in tokens, of one candidate with its passage

    def __post_init__(self) -> None:
        if self.input_format not in INPUT_FORMATS.get(self.name, ()):
            raise ModelInputError(f"The task {self.name!r} has no input format {self.input_format!r}.")

    @classmethod
    def of(cls, config: PreTrainedConfig) -> "Task":
        stored = getattr(config, "commonsense", None) or {}
        check_format(stored.get("format_version"), FORMAT_VERSION, f"The checkpoint {config.name_or_path}".strip())
        return cls(stored["task"], stored["input_format"], stored["max_length"])

    @property
    def scores_statements(self) -> bool:
        """Whether a candidate's two logits say if a statement makes sense."""
        return (self.name, self.input_format) == ("comve_a", "statement")

    @property
    def labels(self) -> tuple[str, str]:
        """The names of a model's two logits."""
        if self.input_format == "pair":
            return ("0", "1")
        return ("sense", "nonsense") if self.name == "comve_a" else ("wrong", "right")

    def stamp(self, config: PreTrainedConfig) -> None:
        fields = asdict(self)
        config.commonsense = {"format_version": FORMAT_VERSION, "task": fields.pop("name"), **fields}
        config.id2label = dict(enumerate(self.labels))
        config.label2id = {label: index for index, label in enumerate(self.labels)}
        config.custom_pipelines = {
            "commonsense": {"impl": "pipeline.CommonsensePipeline", "pt": ["AutoModelForSequenceClassification"]}
        }
