"""The mixture as a task. It trains on pairs, and its dev and test items are single statements, half of them true."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from math import ceil
from random import Random

from datasets import Dataset

from data_utils.benchmarks import Item, SplitReaders, items_dataset
from data_utils.catalog import MIXTURE_NAME
from data_utils.forms import SENTENCES

from ...tasks.custom import table_task
from ...tasks.suite import Mixture
from . import facts, texts
from .opinions import opinions
from .pairs import Pair, Source

# Each source, with its share of the training pairs. One that has too few is drawn again, with other partners.
SOURCES: dict[str, tuple[Callable[[], Source], float]] = {
    "comve": (texts.comve, 0.25),
    "reasons": (texts.reasons, 0.07),
    "stories": (texts.stories, 0.11),
    "events": (texts.events, 0.03),
    "audited": (facts.audited, 0.06),
    "basics": (facts.basics, 0.09),
    "opinions": (opinions, 0.08),
    "kinds": (facts.kinds, 0.06),
    "properties": (facts.properties, 0.08),
    "colours": (facts.colours, 0.07),
    "comparisons": (facts.comparisons, 0.10),
}
# The public data that these read, whose terms a model's card states.
_DATA = ("comve", "mcscript1", "socialiqa", "pep3k", "20q", "xcslb", "coda", "numersense", "verbphysics")
_SHORT = 14  # words. Otherwise, length would tell the label.
_HELD_OUT_PAIRS = 150  # of each source, in dev and in test


def pairs_of(name: str, source: Source, split: str, count: int) -> list[Pair]:
    """Return about so many pairs of one source. Those of dev and test are from a single pass, and may be fewer."""
    random, found = Random(f"{name} {split}"), list[Pair]()
    while len(found) < count and (sets := source(split, random)):
        for each in random.sample(sets, len(sets)):
            found += each if len(found) < count else []
        if split != "train":
            break
    return found


def _readers(count: int, true_count: int) -> SplitReaders:
    """The training split has `count` pairs, and `true_count` ordinary sentences that stand alone."""
    sources = {name: read() for name, (read, _) in SOURCES.items()}
    held_out = {split: partial(_shuffled, partial(_statements, sources, split)) for split in ("validation", "test")}
    return {"train": partial(_shuffled, partial(_training_items, sources, count, true_count)), **held_out}


def _training_items(sources: Mapping[str, Source], count: int, true_count: int) -> Iterator[Item]:
    for name, source in sources.items():
        for pair in pairs_of(name, source, "train", ceil(SOURCES[name][1] * count)):
            yield Item("", list(pair), label=0, form=SENTENCES, category=name)
    # From pairs alone, a model learns that half of the sentences of a story are nonsense, and then rejects many.
    short = [text for text in texts.story_sentences("train") if len(text.split()) <= _SHORT] if true_count else []
    for text in Random(0).sample(short, min(len(short), true_count)):
        yield Item(text, label=1, category="stories")


def _statements(sources: Mapping[str, Source], split: str) -> Iterator[Item]:
    for name, source in sources.items():
        for place, text in enumerate(chain.from_iterable(pairs_of(name, source, split, _HELD_OUT_PAIRS))):
            yield Item(text, label=1 - place % 2, category=name)


def _shuffled(items: Callable[[], Iterator[Item]]) -> Dataset:
    """With the sources shuffled, the first N items are a fair sample of them all."""
    found = list(items())
    return items_dataset(Random(0).sample(found, len(found)), [])


MIXTURE = Mixture(table_task(MIXTURE_NAME), _readers, _DATA)
