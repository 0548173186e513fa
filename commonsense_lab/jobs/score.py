"""Give each statement of a file or a pipe its probability of being true, and keep the rows that pass a threshold.

Rows are read, scored and handed on a few at a time. Only a checkpoint or an explainer imports torch.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any

from tqdm.auto import tqdm

from data_utils.columns import ColumnNames, checked
from data_utils.errors import InputError
from data_utils.pipes import is_pipe, with_pauses
from data_utils.sources import Data
from data_utils.statements import StatementRow, labelled_statements, statement_rows, unused_name

from ..evaluation.threshold import Threshold, choose_threshold
from ..scorers.judge import Advance, Judge
from ..scorers.judges import open_judge
from ..scorers.paragraphs import judge_parts, sentences_of
from ..statistics import percent

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

    from ..models.pretrained import Model

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2048  # sorted by length together
_CHARACTERS_AT_ONCE = 1 << 20  # Long paragraphs are taken in fewer rows.
_SIDES = ("plausible", "implausible")


@dataclass
class ScoredRows(Iterator[dict[str, Any]]):
    _rows: Iterator[dict[str, Any]]
    own_columns: list[str]  # of the first row
    columns: list[str]  # those and ours, which are known even if no row is kept
    threshold: Threshold | None  # if it was chosen for a precision

    def __next__(self) -> dict[str, Any]:
        return next(self._rows)


def score(
    model: "Model",
    data: Data | Sequence[str],
    *,
    tokenizer: "PreTrainedTokenizerBase | None" = None,
    columns: ColumnNames = None,
    batch_size: int | None = None,
    explainer: "Model | None" = None,
    dtype: str = "auto",
    sentences: bool = False,
    keep: str | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    labelled: Data | None = None,
) -> ScoredRows:
    """Yield each row with its own columns, the `probability` that its statement is true, and whether that was `cut`.

    Args:
        model: A finished scorer of statements: a run's `model/` folder, a Hub id, a loaded model, or an export.
        data: A table with a column `statement`, a `.txt` file with a statement on each line, `-` for standard input,
            a `Dataset`, a `DataFrame`, or a list of texts.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        columns: The table's name for the column of statements, as in `{"statement": "claim"}`.
        batch_size: The number of statements that the model reads at once. By default, as many as suit the device.
        explainer: A finished model of ComVE's subtask C. Each row then has a `reason`, if its statement is nonsense.
        dtype: The precision of the scorer's weights: `float32`, `bfloat16` or `float16`. `auto` is the stored one.
        sentences: Score each of a row's `sentences`. Its probability is then that of the `least_plausible`.
        keep: Yield only the `plausible` rows, which reach the threshold, or the `implausible` ones, which do not.
        threshold: By default, a half. If it is given or chosen, `keep` is `plausible` by default.
        precision: Choose the threshold so that this share of the kept rows is right. The result's `threshold` has
            the figures.
        labelled: The rows to choose it on: a table with the columns `statement` and `label`.
    """
    _check_filter(keep, threshold, precision, labelled)
    if is_pipe(data) and is_pipe(labelled) and data == labelled:
        raise InputError("A pipe can be read only once. Give --labelled a file.")
    with checked(columns) as names:
        examples = None if labelled is None else labelled_statements(labelled, names)
        rows = statement_rows(data, names)
    judge, explain = open_judge(model, tokenizer=tokenizer, batch_size=batch_size, dtype=dtype), None
    if explainer is not None:
        from ..scorers.nonsense_reasons import reason_writer

        explain = reason_writer(explainer, batch_size)
    filters = any(each is not None for each in (keep, threshold, precision))
    scorer, chosen, keeps_true = _RowScorer(judge, sentences, filters, explain), None, keep != "implausible"
    if examples and precision:
        chosen = _chosen_threshold(scorer, *examples, precision, keeps_true)
        threshold = chosen.value
    elif keep and threshold is None:
        threshold = 0.5
    first = next(rows)
    rows = chain([first], rows)
    chunks = _chunks(with_pauses(rows, _ROWS_AT_ONCE) if is_pipe(data) else rows)
    header = _joined(first, dict.fromkeys(scorer.columns))
    return ScoredRows(_kept(chunks, scorer, threshold, keeps_true), list(first.cells), list(header), chosen)


def _check_filter(keep: str | None, threshold: float | None, precision: float | None, labelled: object) -> None:
    if keep not in (None, *_SIDES):
        raise InputError(f"--keep is {keep!r}, but must be {' or '.join(_SIDES)}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"--threshold is {threshold!r}, but must be a probability from 0 to 1, such as 0.8.")
    if precision is not None and not (isinstance(precision, Real) and 0 < precision <= 1):
        raise InputError(f"--precision is {precision!r}, but must be above 0 and at most 1, such as 0.9.")
    if (precision is None) != (labelled is None):
        raise InputError("--precision and --labelled go together: the threshold is chosen on your labelled rows.")
    if precision is not None and threshold is not None:
        raise InputError("--precision chooses the threshold. Leave out either it or --threshold.")


@dataclass(frozen=True)
class _RowScorer:
    judge: Judge
    by_sentence: bool
    filters: bool
    explain: Callable[[Collection[str]], dict[str, str]] | None = None

    @property
    def columns(self) -> list[str]:
        of_sentences = ["least_plausible", "sentences"] * self.by_sentence
        return ["probability", "cut", *of_sentences, *["reason"] * bool(self.explain)]

    def __call__(self, texts: Sequence[str], advance: Advance = int) -> list[dict[str, Any]]:
        """Return the cells that we add for each text."""
        found, divided = [], [sentences_of(text) if self.by_sentence else [text] for text in texts]
        judged = judge_parts(self.judge, divided, advance)
        if self.filters and not self.by_sentence:
            # A row must not pass on its beginning alone, since the nonsense may stand in the part that was cut off.
            long = [parts for parts in judged if parts[0][1].cut]
            rest = judge_parts(self.judge, [sentences_of(parts[0][0]) for parts in long], advance) if long else []
            for parts, sentences in zip(long, rest, strict=True):
                parts += sentences
        for parts in judged:
            least, verdict = min(parts, key=lambda part: part[1].probability)
            found.append(
                {
                    "probability": verdict.probability,
                    "cut": any(each.cut for _, each in parts),
                    "least_plausible": least,
                    "sentences": [{"sentence": part, "probability": each.probability} for part, each in parts],
                }
            )
        return found

    def finished(self, found: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Add the reasons, and leave only the columns that were asked for. Only kept rows need this slow step."""
        nonsense = {cells["least_plausible"] for cells in found if cells and cells["probability"] < 0.5}
        reasons = self.explain(nonsense) if self.explain else {}
        explained = ({**cells, "reason": reasons.get(cells.get("least_plausible", ""))} for cells in found)
        return [{name: cells.get(name) for name in self.columns} for cells in explained]


def _chosen_threshold(
    scorer: _RowScorer, texts: list[str], truths: list[bool], precision: float, keeps_true: bool
) -> Threshold:
    chosen = choose_threshold([cells["probability"] for cells in scorer(texts)], truths, precision, keeps_true)
    logger.info("%s", chosen)
    if chosen.precision_interval[0] < precision:
        logger.warning(
            "New rows may fall short of %s. To be surer, label more rows or ask for more.", percent(precision)
        )
    return chosen


def _chunks(rows: Iterable[StatementRow | None]) -> Iterator[list[StatementRow]]:
    """A None ends a chunk early."""
    chunk, characters = list[StatementRow](), 0
    for row in chain(rows, [None]):
        if row is not None:
            chunk.append(row)
            characters += len(row.statement)
        if chunk and (row is None or len(chunk) == _ROWS_AT_ONCE or characters > _CHARACTERS_AT_ONCE):
            yield chunk
            chunk, characters = [], 0


def _kept(
    chunks: Iterable[list[StatementRow]], scorer: _RowScorer, threshold: float | None, keeps_true: bool
) -> Iterator[dict[str, Any]]:
    read = empty = cut = kept = 0
    # The bar is shown only in a terminal, since a log would get a line for each update.
    with tqdm(desc="Scoring", unit=" statements", delay=1, disable=None) as bar:
        for chunk in chunks:
            found = iter(scorer([row.statement for row in chunk if row.statement], bar.update))
            pairs = [(row, next(found) if row.statement else {}) for row in chunk]
            read, empty = read + len(chunk), empty + sum(not cells for _, cells in pairs)
            cut += sum(cells.get("cut", False) for _, cells in pairs)
            if threshold is not None:
                pairs = [(row, own) for row, own in pairs if own and (own["probability"] >= threshold) == keeps_true]
            kept += len(pairs)
            yield from map(_joined, (row for row, _ in pairs), scorer.finished([cells for _, cells in pairs]))
    if empty:
        fate = "and so no probability" if threshold is None else "and were dropped"
        logger.warning("%d rows have no statement, %s.", empty, fate)
    if cut and scorer.filters and not scorer.by_sentence:
        logger.warning("%d rows were too long to read at once, and were also judged sentence by sentence.", cut)
    elif cut and not scorer.by_sentence:
        logger.warning("The model read only a part of %d long rows. For paragraphs, add --sentences.", cut)
    if threshold is not None:
        side = "at least" if keeps_true else "under"
        logger.info("Kept %s of %s rows, with a probability of %s %s.", f"{kept:,}", f"{read:,}", side, threshold)


def _joined(row: StatementRow, added: dict[str, Any]) -> dict[str, Any]:
    return {**row.cells, **{unused_name(name, row.cells): value for name, value in added.items()}}
