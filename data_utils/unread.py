"""No column that might matter is passed over in silence: it may hold the passage, the label, or a fact's negation."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator

from .cells import TRUTH, as_number, as_text, truth_spelling
from .columns import LABEL_COLUMNS, Layout, listing
from .errors import InputError
from .rows import Row

logger = logging.getLogger(__name__)

_ROW_NUMBERS = re.compile(r"|id|idx|index|unnamed\d+")
_TRUTH = {**TRUTH, "-1": False}


def naming_unread_columns(rows: Iterator[Row], layout: Layout) -> Iterator[Row]:
    """Hand the rows on, and then name the columns that their reader never asked for."""
    with_text: set[str] = set()
    truths: dict[str, set[bool | None]] = defaultdict(set)  # by unread column; None stands for any other value
    row = None
    for row in rows:
        yield row
        for name in row.cells.keys() - row.header.read:
            text, spelling = as_text(row.cells[name])[:100], row.header.spellings[name] or "(no name)"
            is_number = as_number(text) is not None
            if text and not (is_number and _ROW_NUMBERS.fullmatch(name)):
                truths[spelling].add(_TRUTH.get(truth_spelling(text)))
                if not is_number:
                    with_text.add(spelling)
    if row is None:
        return
    has_label = not row.header.read.isdisjoint(row.cells.keys() & {*LABEL_COLUMNS, layout.truth} - {""})
    doubtful = [spelling for spelling, seen in truths.items() if False in seen and None not in seen]
    if layout.truth and doubtful and not has_label:
        raise InputError(
            f"{row.file.label}: the column {doubtful[0]!r} seems to say that some rows are false. If it does, name it "
            f"{layout.truth!r}, or add --columns {layout.truth}={doubtful[0]}. If it does not, remove it."
        )
    # Beside a label, a column of numbers is most likely a count or a score. Without one, it may be the label.
    if unread := with_text if has_label or not layout.reads("label") else set(truths):
        logger.warning(
            "%s: these columns are not read: %s. To use one, name it with --columns OURS=THEIRS.",
            row.file.label,
            listing(sorted(unread)),
        )
