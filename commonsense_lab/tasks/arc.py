"""ARC: questions from school science exams, in an easy and a challenging set. One download holds both."""

from data_utils.benchmarks import LETTERED, Tables, lettered_item
from data_utils.catalog import KnownData

from .task import UNCHECKED_TERMS, Task


def _task(level: str, other_level: str) -> Task:
    return Task(
        name=f"arc_{level.lower()}",
        title=f"ARC-{level}",
        citation="Clark et al. 2018",
        terms=UNCHECKED_TERMS,
        address=KnownData("benchmarks/arc", hub=f"allenai/ai2_arc:ARC-{level}"),
        load=Tables(LETTERED, lettered_item, other_files=f"ARC-{other_level}|ARC_Corpus"),
    )


ARC_EASY, ARC_CHALLENGE = _task("Easy", "Challenge"), _task("Challenge", "Easy")
