"""Social IQa: what people want, feel and do next in a short situation."""

from data_utils.benchmarks import Item, Tables, published
from data_utils.catalog import KnownData
from data_utils.rows import Row

from .task import UNCHECKED_TERMS, Prompt, Task

_ANSWERS = ("answera", "answerb", "answerc")


def _item(row: Row) -> Item:
    return Item(row.verbatim("question"), [row.verbatim(name) for name in _ANSWERS], row.verbatim("context"))


SOCIALIQA = Task(
    name="socialiqa",
    title="Social IQa",
    citation="Sap et al. 2019",
    terms=UNCHECKED_TERMS,
    address=KnownData("benchmarks/socialiqa", hub="lighteval/siqa"),
    load=Tables(published("context", "question", *_ANSWERS, aliases={"correct": "label"}), _item, label_base=1),
    prompt=lambda item: Prompt.of(f"Q: {item.passage} {item.question}\nA:", item.choices),
    written_from="atomic",
)
