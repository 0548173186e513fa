"""CommonsenseQA: questions with five answers, written from ConceptNet."""

from string import ascii_uppercase

from data_utils.benchmarks import LETTERED, Item, Tables, lettered_item
from data_utils.catalog import KnownData

from .task import UNCHECKED_TERMS, Prompt, Task


def _prompt(item: Item) -> Prompt:
    """lm-evaluation-harness lists the answers, and asks for a letter."""
    lettered = dict(zip(ascii_uppercase, item.choices, strict=False))
    listed = "".join(f"{letter}. {choice}\n" for letter, choice in lettered.items())
    return Prompt.of(f"Question: {item.question.strip()}\n{listed}Answer:", list(lettered))


COMMONSENSEQA = Task(
    name="commonsenseqa",
    title="CommonsenseQA",
    citation="Talmor et al. 2019",
    terms=UNCHECKED_TERMS,
    address=KnownData("benchmarks/commonsenseqa", hub="tau/commonsense_qa"),
    load=Tables(LETTERED, lettered_item, other_files="qtoken"),  # the same questions, split another way
    prompt=_prompt,
    written_from="conceptnet",
)
