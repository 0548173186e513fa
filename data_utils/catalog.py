"""The data sets that are known by name, and the one table of where each is published."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote

from .download import RemoteFile, download
from .errors import InputError
from .files import DataFile, list_files


@dataclass(frozen=True)
class KnownData:
    folder: str  # under $COMMONSENSE_DATA
    files: tuple[RemoteFile, ...] = ()
    restriction: str = ""  # why it cannot be downloaded, and what to do instead
    pattern: str = "*"  # which of the folder's files are meant
    hub: str = ""  # the Hub data set to load in place of `files`, as ID or ID:CONFIG

    @property
    def name(self) -> str:
        return next((name for name, known in CATALOG.items() if known == self), self.folder.rpartition("/")[2])


def on_github(repository: str, commit: str, folder: str, *paths: str) -> tuple[RemoteFile, ...]:
    root = f"https://raw.githubusercontent.com/{repository}/{commit}/{quote(folder)}"
    return tuple(RemoteFile(f"{root}/{quote(path)}", path) for path in paths)


def _single(url: str, sha256: str | None = None) -> tuple[RemoteFile, ...]:
    return (RemoteFile(url, url.rsplit("/", 1)[1], sha256),)


_GLOVE = "https://huggingface.co/stanfordnlp/glove/resolve/main"
_COMVE_FILES = (
    "Training  Data/subtask{}_data_all.csv",
    "Training  Data/subtask{}_answers_all.csv",
    "Dev Data/subtask{}_dev_data.csv",
    "Dev Data/subtask{}_gold_answers.csv",
    "Test Data/subtask{}_test_data.csv",
    "Test Data/subtask{}_gold_answers.csv",
)


def _comve(subtasks: str) -> KnownData:
    repository = "wangcunxiang/SemEval2020-Task4-Commonsense-Validation-and-Explanation"
    paths = (path.format(subtask) for subtask in subtasks for path in _COMVE_FILES)
    return KnownData("comve", on_github(repository, "c55b1a9e6cb66997675f85073e17a9522cf38c2c", "ALL data", *paths))


# A download is cached under the list of its files. Subtask C has a list of its own, so that A and B are still found.
COMVE_REASONS = _comve("C")
CATALOG = {
    "comve": _comve("AB"),
    "mcscript1": KnownData(
        "mcscript1",
        on_github(
            "intfloat/commonsense-rc",
            "f65b2cf22041fd702b8f3898b03255b98a1ae015",
            "data",
            *(f"{split}-data.xml" for split in ("train", "dev", "test")),
        ),
    ),
    "mcscript2": KnownData(
        "mcscript2",
        _single(
            "https://fedora.clarin-d.uni-saarland.de/sfb1102/MCScript-2.0.zip",
            sha256="50037b08123a4660e2e00ad07bcfa2a7ddc1d666b05b198d359cd2cda8f5e88c",
        ),
    ),
    "race": KnownData("race", _single("http://www.cs.cmu.edu/~glai1/data/race/RACE.tar.gz")),
    "cslb": KnownData(
        "norms/cslb",
        restriction="The CSLB norms may not be redistributed. Ask for CSLB_Property_Norms_V1.1.zip at "
        "https://cslb.psychol.cam.ac.uk/propnorms, then give the path of that archive or of its norms.dat.",
    ),
    "mcrae": KnownData(
        "norms/mcrae",
        _single("https://static-content.springer.com/esm/art%3A10.3758%2FBF03192726/MediaObjects/McRae-BRM-2005.zip"),
    ),
    "forbes": KnownData(
        "norms/forbes",
        on_github(
            "mbforbes/physical-commonsense",
            "5604128bf47b8e5903a4eed587c64f3d470571cd",
            "data/pc",
            "abstract.csv",
            "objects.tsv",
            "properties.tsv",
        ),
    ),
    "conceptnet": KnownData(
        "conceptnet",
        _single("https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"),
    ),
    "atomic": KnownData("atomic", _single("https://maartensap.com/atomic/data/atomic_data.tgz")),
    "webchild": KnownData(
        "webchild", _single("http://people.mpi-inf.mpg.de/~ntandon/resources/relations/partOf/webchild_partof.zip")
    ),
    "xcslb": KnownData(
        "statements/xcslb",
        on_github("kanishkamisra/world", "35ea11d392d0e2fe36795ddbd3f9857058629d8a", "data", "xcslb_compressed.csv"),
        pattern="xcslb_compressed.csv",
    ),
    "coda": KnownData(
        "statements/coda",
        on_github(
            "nala-cub/coda",
            "581608cfc4d9b485182c6f5f40dd2ab7540cec66",
            "projects/coda/data/coda",
            "objects.jsonl",
            "annotations.jsonl",
        ),
    ),
    "verbphysics": KnownData(
        "statements/verbphysics",
        on_github(
            "uwnlp/verbphysics",
            "7028b3acd7f70e967433453929b8bdbce73bbe28",
            "data/verbphysics/objects/train-5",
            *(f"{split}.csv" for split in ("train", "dev", "test")),
        ),
    ),
    "glove6b": KnownData("vectors", _single(f"{_GLOVE}/glove.6B.zip"), pattern="glove.6b.300d*"),
    "glove840b": KnownData("vectors", _single(f"{_GLOVE}/glove.840B.300d.zip"), pattern="glove.840b.300d*"),
    "fasttext": KnownData(
        "vectors",
        _single("https://dl.fbaipublicfiles.com/fasttext/vectors-english/crawl-300d-2M.vec.zip"),
        pattern="crawl-300d-2m*",
    ),
}


MIXTURE_NAME = "everyday_mixture"
NO_TERMS = "its publisher states no terms"
# Who made each, and on what terms. Model cards repeat these.
CREDITS = {
    "comve": "ComVE (Wang et al. 2020), CC BY-SA 4.0",
    "mcscript1": f"MCScript 1.0 (Ostermann et al. 2018); {NO_TERMS}",
    "mcscript2": f"MCScript 2.0 (Ostermann et al. 2019); {NO_TERMS}",
    "race": "RACE (Lai et al. 2017), for non-commercial research only",
    "cslb": "the CSLB norms (Devereux et al. 2014), which may not be redistributed",
    "mcrae": "the norms of McRae et al. 2005, for non-commercial use",
    "forbes": "the properties of Forbes et al. 2019, MIT licence",
    "conceptnet": "ConceptNet (Speer et al. 2017), CC BY-SA 4.0",
    "atomic": "ATOMIC (Sap et al. 2019), CC BY 4.0",
    "webchild": f"WebChild (Tandon et al. 2017); {NO_TERMS}",
    "xcslb": "XCSLB (Misra et al. 2022), MIT licence; it extends the CSLB norms, which may not be redistributed",
    "coda": "CoDa (Paik et al. 2021), Apache-2.0",
    "verbphysics": "VerbPhysics (Forbes and Choi 2017), MIT licence",
    "glove6b": "GloVe (Pennington et al. 2014), PDDL",
    "glove840b": "GloVe (Pennington et al. 2014), PDDL",
    "fasttext": "fastText's crawl-300d-2M, CC BY-SA 3.0",
    MIXTURE_NAME: "commonsense-lab's mixture of everyday statements, whose own tables are model-written, Apache-2.0",
    **dict.fromkeys(("sample", "sample_facts"), "commonsense-lab's model-written sample, Apache-2.0"),
}


def known_files(known: KnownData) -> list[DataFile]:
    """Return the files under $COMMONSENSE_DATA, else those in the cache, else fresh downloads.

    There are none if the data set is to be loaded from the Hub.
    """

    def files_in(folder: Path) -> list[DataFile]:
        return [file for file in list_files(folder) if fnmatchcase(file.name, known.pattern)]

    if root := os.environ.get("COMMONSENSE_DATA"):
        local = Path(root).expanduser() / known.folder
        if local.is_dir() and (files := files_in(local)):
            return files
    if known.restriction:
        raise InputError(known.restriction)
    if not (known.hub or known.files):
        raise InputError(f"{known.name} cannot be downloaded. Put its files into $COMMONSENSE_DATA/{known.folder}.")
    return [] if known.hub else files_in(download(known.name, known.files))
