"""Put into words how the mended model differs from each of the other models."""

from collections.abc import Mapping

import numpy as np
from pandas import DataFrame

from ...statistics import in_points, points, says_nothing
from ..findings import Answer, Trouble
from .inputs import BEFORE, CONTROL, RANDOM_CONTROL

EXAMPLES_SHOWN = 10  # in each direction


def verdicts(rows: DataFrame, where: str, described: Mapping[str, str]) -> list[str]:
    """Say of each row whether its interval shows a difference."""
    lines: list[str] = []
    has_gained = ((rows["after_minus"] == BEFORE) & (rows["low"] > 0)).any()
    for row in rows.itertuples():
        other, is_better, is_worse = row.after_minus, row.low > 0, row.high < 0
        verdict = "better than" if is_better else "worse than" if is_worse else "no better or worse, beyond noise, than"
        if says_nothing(row.low, row.high, is_difference=True):
            verdict = "not to be told from"
        rival = f"one trained on {described[other]}" if other != BEFORE else "the base model"
        line = f"On {where}, the mended model is {verdict} {rival}: {in_points(row.difference, row.low, row.high)}."
        line += " So choosing the facts was not shown to help there." * (other == RANDOM_CONTROL and not is_better)
        # A gain that a control matches is not due to what was taught.
        lines.append(Trouble(line) if is_worse or (has_gained and other == CONTROL and not is_better) else line)
    return lines


def change_answer(score: str, figure: str, rows: DataFrame) -> Answer:
    """`score` says how the mended model does, and holds `figure`. `rows` set it against the other models."""
    if rows.empty:
        return Answer(f"The mended model {score}.", figure)
    row = next(rows.itertuples())  # The base model comes first, if it was measured.
    verdict = "Better" if row.low > 0 else "Worse" if row.high < 0 else "No clear change"
    if says_nothing(row.low, row.high, is_difference=True):
        verdict = "Too few items to tell"
    rival = "before" if row.after_minus == BEFORE else "its control"
    change = f"{points(abs(row.difference))} points {'more' if row.difference > 0 else 'less'} than {rival}"
    if np.isclose(row.difference, 0):
        change = f"the same as {rival}"
    elif row.low <= 0 <= row.high:
        change += ", which may be luck"
    return Answer(f"{verdict}: the mended model {score}, {change}.", figure)
