"""Write a table's values as a reader sees them, for the page and the terminal alike."""

from pandas import DataFrame, isna

from ..statistics import TOO_FEW, points, says_nothing

_NAMES = {"f1": "F1", "bleu": "BLEU", "chrf": "chrF", "auroc": "AUROC"}


def heading(column: object) -> str:
    return " ".join(_NAMES.get(word, word) for word in str(column).split("_"))


def as_shown(table: DataFrame) -> DataFrame:
    """Return the table as text. A column that ends in `low` and the `high` after it are the ends of an interval."""
    shown, names = table.astype(object).map(_cell).astype(object), list(map(str, table.columns))
    for place, (figure, low, high) in enumerate(zip(names, names[1:], names[2:], strict=False), start=1):
        if low.endswith("low") and high.endswith("high") and table[low].dtype.kind == table[high].dtype.kind == "f":
            empty = [says_nothing(*ends, figure == "difference") for ends in zip(table[low], table[high], strict=True)]
            shown.iloc[empty, place], shown.iloc[empty, place + 1] = TOO_FEW, ""
    return shown


def _cell(value: object) -> str:
    if isna(value) is True:  # For a list it gives an array.
        return ""
    return points(value) if isinstance(value, float) else str(value)
