"""Every benchmark is read from its publisher's layout and from the Hub's columns. The rows here are made up."""

import gzip
import json
import re

import datasets
import pytest
from datasets import ClassLabel, Dataset
from helpers import ROOT

from commonsense_lab import InputError
from commonsense_lab.tasks import TASKS
from data_utils.benchmarks import Item, Source
from data_utils.columns import Columns
from data_utils.sources import SAMPLES

NESTED = {"stem": "What cuts paper?", "choices": [{"label": "1", "text": "a cup"}, {"label": "2", "text": "scissors"}]}
BESIDE = {"choices": {"label": ["1", "2"], "text": ["a cup", "scissors"]}, "answerKey": "2", "id": "q"}
LETTERED = {"id": "q", "question": NESTED, "answerKey": "2"}
CUTS = ["What cuts paper? a cup", "What cuts paper? scissors"]
ASKED = ("Question: What cuts paper?\nAnswer:", " scissors")
PIQA = {"goal": "Dry a plate", "sol1": "use a hose", "sol2": "use a towel "}
SIQA = {"context": "Al fell.", "question": "How is Al?", "answerA": "glad", "answerB": "hurt", "answerC": "tall"}
WINO = {"sentence": "Bo beat Cy, as _'s legs were tired.", "option1": "Bo", "option2": "Cy", "answer": "2"}
COPA = {"premise": "I got wet.", "choice1": "It was dry.", "choice2": "It rained.", "question": "cause", "label": 1}
SWAG = {"activity_label": "Tea", "ctx_a": "[header] How to brew [title] Boil water.", "ctx_b": "then you"}
SWAG |= {"endings": ["eat it. [step] Chew.", "pour it."], "ind": 7}
STORY = ["Di was cold.", "Di was warm.", "Di swam.", "Di lit a fire."]
TRUE = "Ice is cold.\nQuestion: Is this true or false?\nAnswer:"
RACE = {"article": "Ed has a cat.", "id": "1.txt", "questions": ["Ed has a  _  ."], "options": [["dog", "cat"]]}
PROST = {"context": "Jo has four toys.", "question": "The [MASK] rolls best.", "ex_question": "Which rolls best?"}
PROST |= {"A": "brick", "B": "ball", "C": "kite", "D": "doll", "label": 1, "group": "rolling", "name": "rolling_2"}
NUMBERS = ("no", "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
EVENT = {"prompt": "goat chews rope", "label": 1}

# The publisher's files, the Hub's row, the statements, and the right choice's context and continuation.
CASES = {
    "commonsenseqa": (
        {"dev_rand_split.jsonl": LETTERED, "dev_qtoken_split.jsonl": LETTERED},
        {"question": "What cuts paper?", **BESIDE},
        CUTS,
        ("Question: What cuts paper?\nA. a cup\nB. scissors\nAnswer:", " B"),
    ),
    "piqa": (
        {"valid.jsonl.gz": PIQA, "valid-labels.lst": "1\n"},
        PIQA | {"label": 1},
        ["Dry a plate use a hose", "Dry a plate use a towel"],
        ("Question: Dry a plate\nAnswer:", " use a towel "),
    ),
    "socialiqa": (
        {"dev.jsonl": SIQA, "dev-labels.lst": "2\r\n\r\n"},
        SIQA | {"label": "2"},
        [f"Al fell. How is Al? {word}" for word in ("glad", "hurt", "tall")],
        ("Q: Al fell. How is Al?\nA:", " hurt"),
    ),
    "winogrande": (
        {
            "dev.jsonl": WINO,
            "dev-labels.lst": "2\n",
            "train_s.jsonl": WINO,
            "winogrande_s/validation.jsonl": WINO,
            "sample-submission-labels.lst": "1,2\n",
        },
        WINO,
        [f"Bo beat Cy, as {name}'s legs were tired." for name in ("Bo", "Cy")],
        ("Bo beat Cy, as Cy", " 's legs were tired."),
    ),
    "copa": (
        {
            "copa-dev.xml": '<copa-corpus><item id="1" asks-for="cause" most-plausible-alternative="2">'
            "<p>I got wet.</p><a1>It was dry.</a1><a2>It rained.</a2></item></copa-corpus>"
        },
        COPA,
        ["I got wet because it was dry.", "I got wet because it rained."],
        ("I got wet because", "  it rained."),
    ),
    "openbookqa": (
        {
            "Data/Main/dev.jsonl": LETTERED,
            "Data/Main/openbook.txt": "x",
            "Data/Additional/dev_complete.jsonl": LETTERED,
        },
        {"question_stem": "What cuts paper?", **BESIDE},
        CUTS,
        ("What cuts paper?", " scissors"),
    ),
    **{
        f"arc_{level.lower()}": (
            {f"ARC-{level}/ARC-{level}-Dev.jsonl": LETTERED, f"ARC-{other}/ARC-{other}-Dev.jsonl": LETTERED},
            {"question": "What cuts paper?", **BESIDE},
            CUTS,
            ASKED,
        )
        for level, other in (("Easy", "Challenge"), ("Challenge", "Easy"))
    },
    "hellaswag": (
        {"hellaswag_val.jsonl": SWAG | {"label": 1}},
        SWAG | {"label": "1"},
        [f"Tea: How to brew. Boil water. Then you {ending}" for ending in ("eat it. Chew.", "pour it.")],
        ("Tea: How to brew. Boil water. Then you", " pour it."),
    ),
    "anli": (
        {"dev.jsonl": dict(zip(("obs1", "obs2", "hyp1", "hyp2"), STORY, strict=True)), "dev-labels.lst": "2"},
        dict(zip(("observation_1", "observation_2", "hypothesis_1", "hypothesis_2"), STORY, strict=True))
        | {"label": 2},
        ["Di was cold. Di swam. Di was warm.", "Di was cold. Di lit a fire. Di was warm."],
        ("Di was cold.", " Di lit a fire. Di was warm."),
    ),
    "com2sense": (
        {"dev.json": [{"id": "a", "sent": "Ice is cold.", "label": "True"}], "pair_id_dev.json": {"a": "b"}},
        {"sent": "Ice is cold.", "label": True},
        ["Ice is cold."],
        (TRUE, " true"),
    ),
    "csqa2": (
        {"CSQA2_dev.json.gz": {"question": "Is ice cold?", "answer": "yes", "validations": ["no"]}},
        {"question": "Is ice cold?", "answer": "yes"},
        ["Is ice cold?"],
        ("Question: Is ice cold? Yes or no?\nAnswer:", " yes"),
    ),
    "creak": (
        {"dev.json": {"ex_id": "d", "sentence": "Ice is cold.", "explanation": "True, it is.", "label": "true"}},
        {"sentence": "Ice is cold.", "explanation": "True, it is.", "label": "true"},
        ["Ice is cold."],
        (TRUE, " true"),
    ),
    "prost": (
        {"default.jsonl": PROST, "rolling.yml": "configs: []"},
        PROST | {"label": "B", "example_idx": 0},
        [f"Jo has four toys. The {toy} rolls best." for toy in ("brick", "ball", "kite", "doll")],
        ("Jo has four toys.\nQuestion: Which rolls best?\nAnswer:", " ball"),
    ),
    "numersense": (
        {"validation.masked.tsv": '"Eels", we say, have <mask> legs.\tzero\n', "test.core.masked.txt": "<mask> eels\n"},
        {"sentence": '"Eels", we say, have <mask> legs.', "target": "zero"},
        [f'"Eels", we say, have {number} legs.' for number in NUMBERS],
        ('"Eels", we say, have', " zero legs."),
    ),
    **dict.fromkeys(
        ("pep3k", "20q"),
        (
            dict.fromkeys(("edit_validation_set.json", "svo_annotated/edit_validation_set.json"), EVENT)
            | {"probe_set.json": EVENT},
            EVENT,
            ["Goat chews rope."],
            ("Goat chews rope.\nQuestion: Is this plausible?\nAnswer:", " yes"),
        ),
    ),
    "comve_a": (
        {"Dev Data/subtaskA_dev_data.csv": "id,sent0,sent1\n1,I ate rice,I ate rocks\n"}
        | {"Dev Data/subtaskA_gold_answers.csv": "1,1\n"},
        {"sent0": "I ate rice", "sent1": "I ate rocks", "label": 1},
        ["I ate rocks.", "I ate rice."],
        ("", "I ate rice."),
    ),
    "comve_b": (
        {"Dev Data/subtaskB_dev_data.csv": "id,FalseSent,OptionA,OptionB\n1,I ate rocks,They are grey,They are hard\n"}
        | {"Dev Data/subtaskB_gold_answers.csv": "1,B\n"},
        {"FalseSent": "I ate rocks", "OptionA": "They are grey", "OptionB": "They are hard", "label": "B"},
        [f"I ate rocks. This makes no sense, because: They are {word}." for word in ("grey", "hard")],
        ("I ate rocks. This makes no sense, because:", " They are hard."),
    ),
    **dict.fromkeys(
        ("mcscript1", "mcscript2"),
        (
            {
                "dev-data.xml": '<data><instance id="0"><text>I ate.</text><questions><question id="0" text="What?">'
                '<answer correct="False" text="tin"/><answer correct="True" text="rice"/></question></questions>'
                "</instance></data>"
            },
            {"passage": "I ate.", "question": "What?", "answers": ["tin", "rice"], "label": 1},
            ["I ate. What? tin", "I ate. What? rice"],
            ("I ate.\nQuestion: What?\nAnswer:", " rice"),
        ),
    ),
    "race": (
        {"RACE/dev/high/1.txt": RACE | {"answers": ["B"]}},
        {"article": "Ed has a cat.", "question": "Ed has a  _  .", "options": ["dog", "cat"], "answer": "B"},
        ["Ed has a cat. Ed has a dog .", "Ed has a cat. Ed has a cat ."],
        ("Ed has a cat.\nQuestion: Ed has a  _  .\nAnswer:", " cat"),
    ),
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        raw = (content if isinstance(content, str) else json.dumps(content) + "\n").encode()
        (folder / name).write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
    return folder


def read(name, data):
    return {split: [Item(**row) for row in rows()] for split, rows in TASKS[name].load(Source(data, Columns())).items()}


def test_the_cases_cover_all_tasks():
    assert CASES.keys() == TASKS.keys()


@pytest.mark.parametrize("layout", ["publisher", "hub"])
@pytest.mark.parametrize("name", CASES)
def test_a_benchmark_gives_its_label_statements_and_prompt(name, layout, tmp_path, monkeypatch):
    (files, hub_row, statements, solved), task = CASES[name], TASKS[name]
    write(tmp_path / task.address.folder, files)
    monkeypatch.setenv("COMMONSENSE_DATA", str(tmp_path))
    splits = read(name, task.address if layout == "publisher" else {"validation": Dataset.from_list([hub_row])})
    assert list(splits) == ["validation"]
    [item] = splits["validation"]
    prompt = task.prompt(item)
    assert (item.label, task.statements(item)) == (1, statements)
    assert (prompt.contexts[1], prompt.continuations[1]) == solved


@pytest.mark.parametrize(
    ("name", "names", "stored"),
    [("copa", ["choice1", "choice2"], 1), ("anli", ["0", "1", "2"], 2), ("piqa", ["0", "1"], 1)],
)
def test_the_hubs_class_labels_and_its_unlabelled_test_split(name, names, stored, monkeypatch):
    def split(label):
        return Dataset.from_list([CASES[name][1] | {"label": label}]).cast_column("label", ClassLabel(names=names))

    asked = []
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *id: asked.append(id) or {"validation": split(stored), "test": split(-1)}
    )
    assert {split: items[0].label for split, items in read(name, TASKS[name].address).items()} == {
        "validation": 1,
        "test": -1,
    }
    assert ":".join(filter(None, asked[0])) == TASKS[name].address.hub and len(asked) == 1


def test_a_hub_that_cannot_be_reached_names_the_other_ways():
    with pytest.raises(InputError, match=r"baber/piqa.*NAME=PATH.*benchmarks/piqa"):
        read("piqa", TASKS["piqa"].address)


def test_copas_two_layouts_of_the_same_items_are_never_mixed(tmp_path):
    files = CASES["copa"][0] | {"superglue/train.jsonl": COPA, "superglue/val.jsonl": COPA | {"premise": "I slipped."}}
    splits = read("copa", write(tmp_path, files))
    assert [[item.question for item in items] for items in splits.values()] == [
        ["I got wet because"],
        ["I slipped because"],
    ]


def test_the_edit_set_is_the_test_split_and_the_two_sets_of_events_are_kept_apart(tmp_path):
    names = {"train": "train_set", "validation": "edit_validation_set", "test": "edit_set"}
    files = {
        f"{task}/{name}.json": [{"prompt": f"{task} {split}", "label": 0}]
        for task in ("pep3k", "20q")
        for split, name in names.items()
    }
    for task in ("pep3k", "20q"):
        found = {
            split: [item.question for item in items] for split, items in read(task, write(tmp_path, files)).items()
        }
        assert found == {split: [f"{task} {split}"] for split in names}


def test_no_and_zero_are_the_same_answer(tmp_path):
    write(tmp_path, {"dev.tsv": "Eels have <mask> legs.\tno\nIt is <mask> degrees.\tZero\nI have <mask> nose.\tone\n"})
    right = [
        {item.choices[n] for n in (item.label, *item.also_right)} for item in read("numersense", tmp_path)["validation"]
    ]
    assert right == [{"no", "zero"}, {"no", "zero"}, {"one"}]


def test_the_first_items_of_prost_cover_its_concepts_and_are_the_same_in_every_copy():
    rows = [PROST | {"context": f"Toy {n}.", "group": group} for n, group in enumerate(sorted("abcd" * 100))]
    ours, other = (read("prost", Dataset.from_list(each))["validation"] for each in (rows, rows[::-1]))
    assert {item.category for item in ours[:30]} == set("abcd") and len(ours) == 400
    assert [item.passage for item in ours] == [item.passage for item in other]
    assert all(item.passage == f"Toy {item.id}." for item in ours)


def test_blanks_in_a_typed_copy_are_dropped(tmp_path):
    write(tmp_path, {"dev.csv": "goal,sol1,sol2,label\nDry a plate ,use a hose ,use a towel,1\n"})
    assert read("piqa", tmp_path)["validation"] == [Item("Dry a plate", ["use a hose", "use a towel"], id="0", label=1)]


def test_a_file_that_is_named_alone_finds_its_labels(tmp_path):
    assert read("piqa", write(tmp_path, CASES["piqa"][0]) / "valid.jsonl.gz")["validation"][0].label == 1


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("piqa", {"valid-labels.lst": "1\n0\n"}, "has 2 labels, but .* has 1 items"),
        ("piqa", {"valid-labels.lst": ""}, "has 0 labels, but .* has 1 items"),
        ("piqa", {"valid-labels.lst": "2\n"}, "line 1: the label '2' names none of its 2"),
        ("socialiqa", {"dev-labels.lst": "0\n"}, "Write a number from 1 to 3"),
        ("winogrande", {"dev-labels.lst": "1\n"}, "its label differs from that in"),
        ("winogrande", {"dev.jsonl": WINO | {"sentence": "No blank."}}, "needs a blank"),
        ("creak", {"dev.json": {"sentence": "Hm.", "label": "maybe"}}, "'maybe'. Write one of"),
        ("numersense", {"validation.masked.tsv": "Ants have six legs.\tsix\n"}, "line 1: .*exactly one <mask>"),
        ("numersense", {"validation.masked.tsv": "Ants have <mask> legs.\t6\n"}, "'6'. Write one of: no, zero"),
        ("prost", {"default.jsonl": PROST | {"question": "Which?"}}, r"needs a \[MASK\]"),
        ("copa", {"copa-dev.xml": "<a><item>"}, "not well-formed XML"),
        ("piqa", {"valid.jsonl.gz": SIQA}, "lacks the columns that are needed: goal, sol1, sol2"),
    ],
)
def test_a_faulty_copy_is_refused_with_the_cause(name, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(name, write(tmp_path, CASES[name][0] | changes))


def test_the_sample_of_an_older_job_is_a_copy_of_its_task():
    assert [len(items) for items in read("comve_b", SAMPLES / "comve").values()] == [48, 16, 16]


def test_a_tasks_name_stands_only_in_its_own_file():
    """The three older benchmarks also have public loaders, and two of them a script, which bear their names."""
    older = {"comve_a", "comve_b", "mcscript1", "mcscript2", "race"}
    common = (
        "training/",
        "scorers/",
        "evaluation/evaluate",
        "models/",
        "reporting/",
        "runs/",
        "jobs/tasks",
        "modeling/",
    )
    found = set()
    for file in (
        f for package in ("commonsense_lab", "data_utils", "modeling") for f in (ROOT / package).rglob("*.py")
    ):
        path = file.relative_to(ROOT).as_posix().removeprefix("commonsense_lab/")
        for name in TASKS.keys() & set(re.findall(r"\"(\w+)\"", file.read_text())) - {"race"}:
            is_home = name.startswith(file.stem) and path.startswith("tasks/")
            # Two sets of events share a file. They and NumerSense are also kinds of knowledge, by the same names.
            is_home |= file.stem in ("plausibility", "public") and name in ("pep3k", "20q", "numersense")
            is_home |= path.startswith("knowledge/mixture/")  # It is made from the data of particular benchmarks.
            if not is_home and (name not in older or path.startswith(common)):
                found.add(path)
    assert found == {"modeling/task.py"}
