"""Choose the objects and attributes of the norms that can be probed, and record what is left out."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
from datasets import Dataset
from lemminflect import getAllLemmas

from data_utils.errors import InputError

from ..arguments import ProbeArguments
from .lexicon import is_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attribute:
    name: str
    phrase: str
    category: str
    labels: np.ndarray  # (objects,) of bool

    def random(self, seed: int) -> np.random.Generator:
        """Return a generator that is the same for every system and process, whichever attributes are probed."""
        return np.random.default_rng([seed, zlib.crc32(self.name.encode())])


@dataclass(frozen=True)
class Selection:
    objects: list[str]
    nouns: list[str]  # one for each object
    attributes: list[Attribute]
    left_out: dict[str, list[str]]  # names, by reason


def select(norms: Dataset, arguments: ProbeArguments, with_vectors: Container[str] | None = None) -> Selection:
    """A pair that is not listed counts as false. Wording and category come from a name's first row."""
    nouns: dict[str, str] = {}
    wording: dict[str, tuple[str, str]] = {}
    holders: dict[str, set[str]] = defaultdict(set)
    denied: list[tuple[str, str]] = []
    things, features = _first_spellings(norms["object"][:], True), _first_spellings(norms["attribute"][:], False)
    for row in norms:
        thing, feature = things[row["object"]], features[row["attribute"]]
        nouns.setdefault(thing, row["noun"])
        wording.setdefault(feature, (row["phrase"], row["category"]))
        if row["label"]:
            holders[feature].add(thing)
        else:
            denied.append((thing, feature))
    if both := [f"{thing} / {feature}" for thing, feature in denied if thing in holders[feature]]:
        raise InputError(f"The norms say both yes and no to {both[0]!r}, in different spellings. Keep one of the rows.")

    objects: list[str] = []
    left_out: dict[str, list[str]] = defaultdict(list)
    for name in sorted(nouns):
        if any(fnmatchcase(name, pattern) for pattern in arguments.exclude_objects):
            left_out["excluded_objects"].append(name)
        elif with_vectors is not None and nouns[name] not in with_vectors:
            left_out["objects_without_a_vector"].append(name)
        else:
            objects.append(name)

    if not objects and (lacking := left_out.get("objects_without_a_vector")):
        raise InputError(f"The word vectors hold none of the objects, such as {lacking[0]!r}. Give another file.")

    usable = []
    for name in sorted(wording):
        labels = np.array([thing in holders[name] for thing in objects], dtype=bool)
        if labels.sum() < arguments.min_positives:
            left_out["attributes_with_too_few_positives"].append(name)
        elif (~labels).sum() < 2:  # One negative must remain when another is held out.
            left_out["attributes_with_too_few_negatives"].append(name)
        else:
            usable.append(Attribute(name, *wording[name], labels))
    if not usable:
        raise InputError(
            f"No attribute holds for at least {arguments.min_positives} of the {len(objects)} objects and fails for "
            f"two ({count_left_out(left_out)}). Lower --min_positives, or add objects."
        )
    order = np.random.default_rng(arguments.seed).permutation(len(usable))
    drawn = set(order[: arguments.max_attributes].tolist())
    for number, attribute in enumerate(usable):
        if number not in drawn:
            left_out["attributes_not_drawn"].append(attribute.name)
    return Selection(objects, [nouns[name] for name in objects], [usable[n] for n in sorted(drawn)], dict(left_out))


def _first_spellings(names: Iterable[str], may_be_names: bool) -> dict[str, str]:
    """Map each name to its first spelling. Apart, `Dog` and `dog` would each be denied what the other has."""
    first, found = dict[tuple[str, bool], str](), {}
    for name in dict.fromkeys(names):
        words = " ".join(name.replace("_", " ").split()) or name
        # The capital of Turkey makes it another thing than a turkey, but only if the common word exists.
        is_apart = may_be_names and is_name(words) and bool(getAllLemmas(words.lower()))
        found[name] = first.setdefault((words.casefold(), is_apart), name)
    if alike := [f"{own!r} and {name!r}" for name, own in found.items() if name != own]:
        logger.warning("These differ only in case or underscores, and count as one: %s.", "; ".join(alike[:5]))
    return found


def count_left_out(left_out: dict[str, list[str]]) -> str:
    return ", ".join(f"{reason.replace('_', ' ')}: {len(names):,}" for reason, names in left_out.items())
