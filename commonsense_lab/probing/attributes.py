"""Norms as the objects, and the attributes that can be probed over them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from datasets import Dataset

from data_utils.errors import InputError


@dataclass(frozen=True)
class Attribute:
    name: str
    phrase: str
    category: str
    labels: np.ndarray  # (objects,) of bool


@dataclass(frozen=True)
class Selection:
    nouns: list[str]  # one for each object
    attributes: list[Attribute]
    left_out: dict[str, list[str]]  # the names of the other attributes, by reason


def select_attributes(norms: Dataset, min_positives: int, max_attributes: int | None, seed: int) -> Selection:
    """A pair that is not listed counts as false. Names are sorted, so the order of the rows changes nothing."""
    nouns: dict[str, str] = {}
    wording: dict[str, tuple[str, str]] = {}
    holders: dict[str, set[str]] = defaultdict(set)
    for row in norms.to_list():
        nouns.setdefault(row["object"], row["noun"])
        wording.setdefault(row["attribute"], (row["phrase"], row["category"]))
        if row["label"]:
            holders[row["attribute"]].add(row["object"])
    objects = sorted(nouns)

    usable: list[str] = []
    left_out: dict[str, list[str]] = {"too_few_positives": [], "too_few_negatives": [], "not_drawn": []}
    for name in sorted(wording):
        if len(holders[name]) < min_positives:
            left_out["too_few_positives"].append(name)
        elif len(objects) - len(holders[name]) < 2:  # holding one out must leave one
            left_out["too_few_negatives"].append(name)
        else:
            usable.append(name)
    if not usable:
        most = max(map(len, holders.values()))
        raise InputError(
            f"No attribute holds for at least {min_positives} of the {len(objects)} objects and fails for two: "
            f"the commonest holds for {most}. Lower --min_positives, or add objects."
        )
    drawn = set(np.random.default_rng(seed).permutation(usable)[:max_attributes].tolist())
    left_out["not_drawn"] = [name for name in usable if name not in drawn]
    attributes = [
        Attribute(name, *wording[name], labels=np.array([thing in holders[name] for thing in objects]))
        for name in usable
        if name in drawn
    ]
    return Selection([nouns[thing] for thing in objects], attributes, left_out)
