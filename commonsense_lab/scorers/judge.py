"""A judge gives each single statement its probability of being true, whatever runs its model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

Advance: TypeAlias = Callable[[int], Any]  # is told how many more statements are done


class Verdict(NamedTuple):
    probability: float
    cut: bool  # whether the statement was too long, so that the model read only a part


class Judge(ABC):
    @abstractmethod
    def verdicts(self, statements: Sequence[str], advance: Advance = int) -> list[Verdict]:
        """Judge each statement. One that is blank, or that holds half a character, raises `InputError`."""

    def probabilities(self, statements: Sequence[str]) -> list[float]:
        return [verdict.probability for verdict in self.verdicts(statements)]
