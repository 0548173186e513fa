"""Property norms: CSLB (Devereux et al. 2014), McRae et al. 2005, Forbes et al. 2019, and a user's own table."""

import logging
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from datasets import Dataset, Features, Value

from .cells import TRUTH
from .columns import ColumnNames, Columns, Layout, checked, column_key, listing
from .denials import with_truth
from .errors import InputError, report_unread
from .files import DataFile
from .formats import TABLE_SUFFIXES
from .limits import MAX_NAME_CHARACTERS, check_text
from .rows import Row
from .sources import Data, describe, files_beside, open_source
from .spool import text_key, to_dataset
from .tables import Table, find_table, lacking_columns, read_table

logger = logging.getLogger(__name__)

FEATURES = Features(
    object=Value("string"),
    attribute=Value("string"),
    category=Value("string"),
    label=Value("bool"),
    noun=Value("string"),
    phrase=Value("string"),
)
NO_CATEGORY = "uncategorised"

_TRUTH_ALIASES = dict.fromkeys(("labels", "value", "holds"), "label")
_CSLB = Layout(("concept", "feature", "featuretype"), _TRUTH_ALIASES, raw_tabs=True, truth="label")
_MCRAE = Layout(("concept", "feature", "brlabel"), _TRUTH_ALIASES, raw_tabs=True, truth="label")
_FORBES = Layout(("objectuid",), published=True)
_OWN = Layout(
    ("object", "attribute"),
    {"concept": "object", "feature": "attribute", "property": "attribute", **_TRUTH_ALIASES},
    ("category", "noun", "phrase"),
    truth="label",
)
_FORBES_PROPERTIES = Layout(("uid", "sentence", "categorization"), raw_tabs=True, published=True)
# A user's table may borrow a publisher's columns. Only the publisher's own also counts how often a pair was named.
_LAYOUTS = (
    replace(_CSLB, required=(*_CSLB.required, "pf"), published=True),
    replace(_MCRAE, required=(*_MCRAE.required, "prodfreq"), published=True),
    *(_CSLB, _MCRAE, _FORBES, _OWN),
)
_PUBLISHED_NAMES = ("norms", "concs_feats_concstats_brm", "abstract")

# McRae's ten types, folded into CSLB's five.
_MCRAE_CATEGORIES = {
    **dict.fromkeys(("visual-colour", "visual-form_and_surface", "visual-motion"), "visual perceptual"),
    **dict.fromkeys(("smell", "sound", "tactile", "taste"), "other perceptual"),
    "function": "functional",
}
_FORBES_TRUTH = {**TRUTH, "-1": False, "-2": False}  # as its authors read them


@dataclass(frozen=True)
class Norm:
    """`object` and `attribute` are the publisher's names. `noun` and `phrase` word them for a sentence."""

    object: str
    attribute: str
    category: str
    label: bool
    noun: str
    phrase: str
    place: str
    is_users: bool = False  # whether it is from a user's own table
    qualifier: str = ""  # what a user wrote in brackets after the object, which `noun` lacks


def load_norms(data: Data = "forbes", columns: ColumnNames = None) -> Dataset:
    """Read a row for each listed pair of object and attribute. The layout is told from the header.

    Args:
        data: A file, a folder, an archive, a known name, a Hub id, or a loaded `Dataset` or `DataFrame`.
        columns: The table's names for our columns, as in `{"label": "is_true"}`.
    """
    with checked(columns) as own:
        return read_norms(data, own)[0]


def read_norms(data: Data, columns: Columns | None = None) -> tuple[Dataset, list[str]]:
    """Return the norms, and the pairs that stood more than once."""
    repeated: list[str] = []
    norms, files = stream_norms(data, columns, repeated)
    return to_dataset(map(vars, norms), FEATURES, files), repeated


def stream_norms(data: Data, columns: Columns | None, repeated: list[str]) -> tuple[Iterator[Norm], list[DataFile]]:
    """Return the norms and their files. A pair that stands again is skipped, and added to `repeated`."""
    files = open_source(data, "norms.csv", columns)
    chosen = files if len(files) == 1 else _norm_files(files, describe(data))
    matrices = [file for file in chosen if _table(file).layout is _FORBES]
    wordings = {file: _forbes_properties(file, files, data) for file in matrices}

    def read() -> Iterator[Norm]:
        return chain.from_iterable(_norms_of(_table(file), wordings.get(file)) for file in chosen)

    return _without_repeats(read, describe(data), repeated), [*chosen, *wordings.values()]


def _table(file: DataFile) -> Table:
    if table := find_table(file, *_LAYOUTS):
        return table
    raise lacking_columns(file, [_OWN])


def _norms_of(table: Table, properties_file: DataFile | None) -> Iterator[Norm]:
    if properties_file:
        return _read_forbes(table, properties_file)
    required = table.layout.required
    read = _cslb if "featuretype" in required else _mcrae if "brlabel" in required else _own
    norms = (read(row, holds) for row, holds in with_truth(table.rows, "label"))
    return norms if table.layout.published else map(_as_users, norms)


def _as_users(norm: Norm) -> Norm:
    is_cut = norm.noun == _noun(norm.object)  # false if the user gave a `noun` of their own
    return replace(norm, is_users=True, qualifier=_spaced(norm.object).removeprefix(norm.noun) if is_cut else "")


def _norm_files(files: Sequence[DataFile], source: str) -> list[DataFile]:
    tables = [file for file in files if file.suffix in TABLE_SUFFIXES]
    readable = {file: table.layout for file in tables if (table := find_table(file, *_LAYOUTS))}
    # Publishers ship other tables beside the norms, and sometimes the norms twice.
    if published := [file for file in readable if file.stem in _PUBLISHED_NAMES and readable[file] is not _OWN]:
        return published[:1]
    found = list(readable)
    report_unread((file.label for file in tables if file not in readable), "it has no columns object and attribute")
    if tables and not found:
        raise lacking_columns(tables[0], [_OWN])
    if not found:
        raise InputError(
            f"{source} holds no norms: neither CSLB's, McRae's or Forbes's, nor a table of object, attribute."
        )
    return found


def _spaced(name: str) -> str:
    return " ".join(name.replace("_", " ").split()) or name


def _noun(concept: str) -> str:
    """`watering_can` is "watering can", and `crane_(bird)` is "crane"."""
    return _spaced(re.sub(r"(?<=[^_ ])[_ ]*\(.*\)$", "", concept))


def _cslb(row: Row, holds: bool) -> Norm:
    concept, feature = row.text("concept"), " ".join(row.text("feature").split())
    # `is big_large` lists synonyms: keep the first. `has_wings` does not.
    phrase = re.sub(r"_\S+", "", feature) if " " in feature else _spaced(feature)
    return Norm(concept, feature, row.text("featuretype", NO_CATEGORY), holds, _noun(concept), phrase, row.place)


def _mcrae(row: Row, holds: bool) -> Norm:
    concept, feature, kind = row.text("concept"), row.text("feature"), row.text("brlabel", NO_CATEGORY)
    phrase = _spaced(re.sub(r"^(in)?beh_-_", "", feature))
    phrase = re.sub(r"^eg - ", "is exemplified by ", re.sub(r"^different ", "comes in different ", phrase))
    return Norm(concept, feature, _MCRAE_CATEGORIES.get(kind, kind), holds, _noun(concept), phrase, row.place)


def _own(row: Row, holds: bool) -> Norm:
    name, attribute = (" ".join(row.text(column).split()) for column in ("object", "attribute"))
    noun, phrase = row.text("noun", _noun(name)), row.text("phrase", _spaced(attribute))
    return Norm(name, attribute, row.text("category", NO_CATEGORY), holds, noun, phrase, row.place)


def _forbes_properties(matrix: DataFile, files: Sequence[DataFile], data: Data) -> DataFile:
    for file in (*files, *files_beside(data, matrix.columns)):
        if file.stem == "properties" and file.path.parent == matrix.path.parent:
            return file
    raise InputError(f"{matrix.label} needs properties.tsv beside it, which words each property.")


def _read_forbes(matrix: Table, properties_file: DataFile) -> Iterator[Norm]:
    described = {column_key(row.text("uid")): row for row in read_table(properties_file, _FORBES_PROPERTIES).rows}
    columns = [key for key in map(column_key, matrix.header) if key not in ("", "objectuid")]
    if missing := [key for key in columns if key not in described]:
        raise InputError(f"{properties_file.label} has no row for the property {missing[0]!r}.")
    wording = {key: [described[key].text(name) for name in ("uid", "categorization", "sentence")] for key in columns}
    for row in matrix.rows:
        name = row.text("objectuid")
        noun = _noun(name)
        for key, (uid, category, phrase) in wording.items():
            yield Norm(name, uid, category, row.truth(key, _FORBES_TRUTH), noun, phrase, row.place)


def _without_repeats(read: Callable[[], Iterator[Norm]], source: str, repeated: list[str]) -> Iterator[Norm]:
    """Yield each pair once, with the category of its attribute's first row. Repeats are added to `repeated`."""
    labels: dict[str, dict[str, bool]] = defaultdict(dict)  # by object and attribute
    categories: dict[str, str] = {}
    wordings: dict[tuple[str, str], bytes] = {}
    disagreements: dict[str, dict[str, None]] = defaultdict(dict)  # by column, the names whose rows disagree on it
    for norm in read():
        check_text(
            max(norm.object, norm.attribute, norm.noun, norm.phrase, key=len), lambda: source, MAX_NAME_CHARACTERS
        )
        for column, name in (("category", norm.attribute), ("phrase", norm.attribute), ("noun", norm.object)):
            if wordings.setdefault((column, name), key := text_key(getattr(norm, column))) != key:
                disagreements[column][name] = None
        own, pair = labels[norm.object], f"{norm.object} / {norm.attribute}"
        if norm.attribute not in own:
            own[sys.intern(norm.attribute)] = norm.label
            yield replace(norm, category=categories.setdefault(norm.attribute, norm.category))
        elif own[norm.attribute] != norm.label:
            # The rows are read again, since keeping every row's place would cost memory.
            first = next(each for each in read() if (each.object, each.attribute) == (norm.object, norm.attribute))
            raise InputError(
                f"{source} says both yes and no to {pair!r}, in {first.place} and {norm.place}. Keep one of the rows."
            )
        else:
            repeated.append(pair)
    if repeated:
        logger.warning("%s repeats %d pairs, which count once: %s", source, len(repeated), "; ".join(repeated[:5]))
    for column, names in disagreements.items():
        logger.warning(
            "%s: the rows of %s disagree on its %s, and the first row's is used. A %s belongs to an %s.",
            *(source, listing(names), column, column, "object" if column == "noun" else "attribute"),
        )
