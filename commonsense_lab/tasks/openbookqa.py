"""OpenBookQA: a fact of elementary science, applied to an everyday case."""

from data_utils.benchmarks import LETTERED, Tables, lettered_item
from data_utils.catalog import NO_TERMS, KnownData

from .task import Task, continuation_prompt

OPENBOOKQA = Task(
    name="openbookqa",
    title="OpenBookQA",
    citation="Mihaylov et al. 2018",
    terms=NO_TERMS,
    address=KnownData("benchmarks/openbookqa", hub="allenai/openbookqa:main"),
    load=Tables(LETTERED, lettered_item, other_files=r"additional/|_complete\b|\.txt$"),  # facts, and second copies
    prompt=continuation_prompt,
)
