"""CommonsenseQA 2.0: questions and assertions that take a yes or a no, written to mislead a model."""

from data_utils.benchmarks import Item, Tables, published
from data_utils.catalog import KnownData, on_github

from .task import Prompt, Task

_COMMIT = "3f57a4a6a1d51fe6a9b462b59be67c08d41fdc39"
_FILES = on_github("allenai/csqa2", _COMMIT, "dataset", "CSQA2_train.json.gz", "CSQA2_dev.json.gz")

CSQA2 = Task(
    name="csqa2",
    title="CommonsenseQA 2.0",
    citation="Talmor et al. 2021",
    terms="CC BY 4.0",
    address=KnownData("benchmarks/csqa2", _FILES),
    load=Tables(
        published("question", aliases={"answer": "label"}),
        lambda row: Item(row.text("question")),
        other_files="teach_your_ai",
    ),
    prompt=lambda item: Prompt.of(f"Question: {item.question} Yes or no?\nAnswer:", ["no", "yes"]),
)
