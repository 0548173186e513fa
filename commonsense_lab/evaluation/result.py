"""A scorer's result on a list of items: what each one earns, and the figures and tables that follow from that."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from string import ascii_uppercase
from typing import Any

import numpy as np
from datasets import Dataset
from pandas import DataFrame

from data_utils.errors import InputError

from ..scorers.scores import Scores
from ..statistics import clustered_interval, with_interval
from ..tasks.items import ItemFormat
from ..tasks.splits import OUT_OF_FOLD
from ..tasks.suite_items import task_ranges
from ..tasks.ties import best_choices, count_ties, item_credits, right_choices, rotated_credit
from ..training.metric import choice_metrics
from .paired import Difference, PairedTest
from .pairing import shared_rows

# The tables of each scored split, which are stored as <name>.csv: the official predictions, every candidate's
# probability, and each item in words.
TABLE_NAMES = {
    OUT_OF_FOLD: ("oof_predictions", "oof_probabilities"),
    "eval": ("eval_predictions", "eval_probabilities", "eval_choices"),
    "test": ("predictions", "probabilities", "choices"),
}
UNREADABLE, CUT_OFF = "unreadable", "cut off"


def choices_files(splits: Iterable[str]) -> str:
    """Name the files that hold each item of these splits in words."""
    return " and ".join(f"{TABLE_NAMES[split][-1]}.csv" for split in splits)


@dataclass(frozen=True, repr=False)
class Result:
    items: Dataset
    names: ItemFormat
    scores: Scores
    seconds: float = 0

    def __repr__(self) -> str:
        if "accuracy" not in self.figures:
            return f"{len(self.items):,} items without labels"
        accuracy = with_interval(self.figures["accuracy"], self.figures["accuracy_interval"])
        return f"Accuracy on {self.figures['labelled']:,} items: {accuracy}"

    @cached_property
    def rows(self) -> DataFrame:
        """A row for each item: its texts, what was chosen, what that earns, and a hash of its content."""
        rows = self.names.choices_table(self.items, self.scores.probabilities)
        if self.scores.replies:
            rows["reply"], rows["unanswered"] = [reply.text for reply in self.scores.replies], self.unanswered
        if self.rotated:
            rows["correct_rotated"] = [earned.mean() for earned in self.rotated]
        return rows

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The counts of items, and the accuracy of those that have labels, as results.json holds them."""
        probabilities = self.scores.probabilities
        counts = {"samples": len(self.items), "ties": count_ties(probabilities), "cut": sum(self.scores.cut)}
        counts |= self._letter_figures()
        if not (metrics := choice_metrics([np.log(row.clip(min=1e-300)) for row in probabilities], self.right)):
            return counts
        chances = [len(right) / len(row) for row, right in zip(probabilities, self.right, strict=True) if right]
        measured = {
            "accuracy": metrics["accuracy"],
            "accuracy_interval": self._interval(self.correct),
            "chance": float(np.mean(chances)),
            "loss": metrics["loss"],
            "labelled": len(chances),
        }
        if self.normalised:
            earned = item_credits(self.normalised, self.right)
            measured["accuracy_norm"] = float(np.nansum(earned)) / len(chances)
            measured["accuracy_norm_interval"] = self._interval(earned)
        if self.scores.replies:  # A written answer has no probability.
            del measured["loss"]
            answered = self.correct[np.equal(self.unanswered, "") & ~np.isnan(self.correct)]
            measured |= {"accuracy_answered": float(answered.mean())} if len(answered) else {}
        if earnings := [earned for earned, right in zip(self.rotated, self.right, strict=False) if right]:
            measured["accuracy_rotated"] = float(sum(map(np.mean, earnings))) / len(chances)
            measured["accuracy_rotated_interval"] = self._interval(np.array(list(map(np.mean, self.rotated))))
            measured["accuracy_every_rotation"] = float(np.mean([each.min() == 1 for each in earnings]))
        return measured | counts

    @cached_property
    def passages(self) -> list[str]:
        """Each item's passage, or "" if it has none."""
        return self.items["passage"][:] if "passage" in self.items.features else [""] * len(self.items)

    def _interval(self, earned: np.ndarray) -> list[float]:
        """`earned` has a value for every item. Those without a label are left out."""
        is_labelled = ~np.isnan(self.correct)
        return clustered_interval(earned[is_labelled], compress(self.passages, is_labelled))

    def _letter_figures(self) -> dict[str, Any]:
        """Count how often each letter was chosen and how often it was right, and the replies that give no choice."""
        if not self.scores.by_letter:
            return {}
        chosen, right = Counter[int](), Counter[int]()
        for row, places in zip(self.scores.probabilities, self.right, strict=True):
            for counter, found in ((chosen, best_choices(row)), (right, places)):
                counter.update(dict.fromkeys(found, 1 / max(len(found), 1)))
        letters = ascii_uppercase[: max(map(len, self.scores.probabilities))]
        figures: dict[str, Any] = {
            name: {letter: counter[place] / counter.total() for place, letter in enumerate(letters)}
            for name, counter in (("letters_chosen", chosen), ("letters_right", right))
            if counter
        }
        if self.scores.replies:
            figures |= {"unreadable": self.unanswered.count(UNREADABLE), "cut_off": self.unanswered.count(CUT_OFF)}
            if self.rotated:
                figures["unanswered_rotated"] = sum(int(np.isnan(rows[1:, 0]).sum()) for rows in self.scores.by_letter)
        if self.scores.log_likelihoods:
            figures["letters_probability"] = float(np.mean([np.exp(row).sum() for row in self.scores.log_likelihoods]))
        return figures

    @cached_property
    def unanswered(self) -> list[str]:
        """For each written reply, why it gives no choice. That is empty if it gives one."""
        pairs = zip(self.scores.replies, self.scores.probabilities, strict=False)
        return [CUT_OFF if reply.cut_off else "" if best_choices(row) else UNREADABLE for reply, row in pairs]

    @cached_property
    def rotated(self) -> list[np.ndarray]:
        """What each item earns in each rotation of its choices. It is empty unless they were rotated."""
        was_rotated = any(len(rows) > 1 for rows in self.scores.by_letter)
        return list(map(rotated_credit, self.scores.by_letter, self.right)) if was_rotated else []

    def against(self, other: "Result") -> Difference:
        """Test this result against another one, on the labelled items that both have."""
        theirs, ours = shared_rows([each.rows.dropna(subset="correct") for each in (other, self)], ["content"])
        if ours.empty:
            raise InputError("These results share no item with a label. Evaluate both scorers on the same task.")
        return PairedTest.of_choices([theirs, ours]).difference(1, 0)

    @cached_property
    def right(self) -> list[list[int]]:
        """The right choices of each item."""
        labels = self.items.select_columns([name for name in ("label", "also_right") if name in self.items.features])
        return list(map(right_choices, labels.to_list()))

    @cached_property
    def correct(self) -> np.ndarray:
        """What each item earns: 1, 0, or a share for a tie. It is NaN where the item has no label."""
        return item_credits(self.scores.probabilities, self.right)

    @cached_property
    def normalised(self) -> list[np.ndarray]:
        """A language model's log-likelihoods divided by the lengths of their choices. Other scorers have none."""
        return list(map(np.divide, self.scores.log_likelihoods, self.scores.lengths))

    def by_task(self) -> dict[str, "Result"]:
        return {
            name: Result(self.items.select(places), self.names, self.scores.part(slice(places.start, places.stop)))
            for name, places in task_ranges(self.items).items()
        }

    def accuracy_by(self, facets: Mapping[str, Sequence[str]]) -> DataFrame:
        """Return the accuracy on each kind of item. A facet, such as the type of question, gives each item a kind."""
        rows = []
        for facet, kinds in facets.items():
            labelled = DataFrame({"kind": kinds, "correct": self.correct, "passage": self.passages}).dropna()
            for kind, alike in labelled.groupby("kind"):
                interval = clustered_interval(alike["correct"], alike["passage"])
                rows.append([facet, kind, len(alike), alike["correct"].mean(), *interval])
        return DataFrame(rows, columns=["by", "kind", "items", "accuracy", "low", "high"])

    def tables(self, split: str) -> dict[str, DataFrame]:
        """Return the tables that a run stores for this split, by their `TABLE_NAMES`."""
        id_columns, name, chosen, every = self.names.id_columns, self.names.candidate_name, [], []
        for item, row in zip(self.items, self.scores.probabilities, strict=True):
            ids = [item[column] for column in id_columns]
            chosen.append([*ids, name(item, best[0]) if (best := best_choices(row)) else ""])
            every += [[*ids, name(item, position), probability] for position, probability in enumerate(row)]
        tables = [
            DataFrame(chosen, columns=[*id_columns, "prediction"]),
            DataFrame(every, columns=[*id_columns, "candidate", "probability"]),
            *([] if split == OUT_OF_FOLD else [self.rows]),
        ]
        return dict(zip(TABLE_NAMES[split], tables, strict=True))


def table_files(splits: Iterable[str], has_folds: bool = False) -> list[str]:
    return [f"{name}.csv" for split in [*splits, *[OUT_OF_FOLD] * has_folds] for name in TABLE_NAMES.get(split, ())]
