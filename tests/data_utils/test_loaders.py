"""Each publisher's layout, filled with made-up rows."""

import json
import os
import shutil

import pytest
from datasets import Dataset, DatasetDict, List, Value

from commonsense_lab import InputError, load_comve, load_norms, load_questions
from data_utils import limits


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


@pytest.fixture(params=["folder", "zip", "gztar"])
def shipped(request, tmp_path):
    """shipped(files) is those files as a folder, or as an archive."""

    def ship(files):
        folder = write(tmp_path / "shipped", {**files, "README.txt": "Notes", "__MACOSX/._train.csv": "\0"})
        return folder if request.param == "folder" else shutil.make_archive(tmp_path / "archive", request.param, folder)

    return ship


COMBINED = (
    "Correct Statement,Incorrect Statement,Right Reason1,Confusing Reason1,Confusing Reason2,Right Reason2\n"
    + "".join(f"Sense {n},Nonsense {n},Right {n},Odd {n},Odder {n},Also right\n" for n in range(40))
)
TOP = "SemEval2020-Task4-Commonsense-Validation-and-Explanation/ALL data"
COMVE = {
    f"{TOP}/Training  Data/subtaskA_data_all.csv": "id,sent0,sent1\n"
    "0,Cats bark.,Dogs bark.\n1,Ice is cold.,Ice is hot.\n",
    f"{TOP}/Training  Data/subtaskA_answers_all.csv": "1,1\n0,0\n",
    f"{TOP}/Training  Data/subtaskB_data_all.csv": "id,FalseSent,OptionA,OptionB,OptionC\n"
    "0,Cats bark.,x,y,z\n1,Ice is hot.,v,w,\n",
    f"{TOP}/Training  Data/subtaskB_answers_all.csv": "0,C\n1,A\n",
    f"{TOP}/Training  Data/subtaskC_data_all.csv": "id,FalseSent\n0,Cats bark.\n",
    f"{TOP}/Dev Data/subtaskA_dev_data.csv": "id,sent0,sent1\n9,Fish swim.,Fish knit.\n",
    f"{TOP}/Dev Data/subtaskA_gold_answers.csv": "9,1\n",
    f"{TOP}/Test Data/subtaskA_test_data.csv": "id,sent0,sent1\n5,Rocks sing.,Birds sing.\n",
    f"{TOP}/Trial Data/taskA_trial_data.csv": "id,sent0,sent1\n0,Trial one.,Trial two.\n",
    f"{TOP}/Trial Data/taskA_trial_answer.csv": "0,1\n",
    f"{TOP}/train.csv": COMBINED,
}


def test_comve_a_joins_answers_by_id(shipped):
    splits = load_comve(shipped(COMVE))
    assert {name: split.to_list() for name, split in splits.items()} == {
        "train": [
            {"id": "0", "statements": ["Cats bark.", "Dogs bark."], "label": 0},
            {"id": "1", "statements": ["Ice is cold.", "Ice is hot."], "label": 1},
        ],
        "validation": [{"id": "9", "statements": ["Fish swim.", "Fish knit."], "label": 1}],
        "test": [{"id": "5", "statements": ["Rocks sing.", "Birds sing."], "label": -1}],
    }
    assert splits["test"].features == {
        "id": Value("string"),
        "statements": List(Value("string")),
        "label": Value("int32"),
    }


def test_comve_b_has_groups_of_two_and_of_three(shipped):
    assert load_comve(shipped(COMVE), "b")["train"].to_list() == [
        {"id": "0", "statement": "Cats bark.", "reasons": ["x", "y", "z"], "label": 2},
        {"id": "1", "statement": "Ice is hot.", "reasons": ["v", "w"], "label": 0},
    ]


@pytest.mark.parametrize(
    ("file", "label"), [("Dev Data/subtaskA_dev_data.csv", 1), ("Trial Data/taskA_trial_data.csv", 1)]
)
def test_a_comve_file_finds_the_answers_beside_it(file, label, tmp_path):
    [split] = load_comve(write(tmp_path, COMVE) / TOP / file).values()
    assert split["label"][:] == [label]


@pytest.mark.parametrize(
    ("subtask", "column", "right", "labels"), [("a", "statements", "Nonsense", 2), ("b", "reasons", "Right", 3)]
)
def test_the_combined_comve_files_do_not_give_the_answer_away(subtask, column, right, labels, tmp_path):
    items = load_comve(write(tmp_path, {"train.csv": COMBINED}), subtask)["train"]
    assert [item[column][item["label"]] for item in items] == [f"{right} {n}" for n in range(40)]
    assert len(set(items["label"])) == labels


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("0,0\n", "lacks answers to 1 items.*'1'"),
        ("0,0\n1,1\n2,0\n", "line 3: the id '2' is not in"),
        ("0,0\n0,1\n", "twice"),
    ],
)
def test_answers_must_match_the_items(answers, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_comve(write(tmp_path, {**COMVE, f"{TOP}/Training  Data/subtaskA_answers_all.csv": answers}))


MCSCRIPT = """<?xml version="1.0" ?>
<!DOCTYPE data SYSTEM "MCScript.dtd">
<data>
  <instance id="3"><text>Nobody asked about this.</text><questions/></instance>
  <instance id="4" scenario="making tea">
    <text>I made tea &amp; toast .</text>
    <questions>
      <question id="0" text="What was made?" type="text">
        <answer correct="False" id="0" text="soup"/><answer correct="True" id="1" text="tea"/>
      </question>
      <question id="7" text="Where?">
        <answer id="1" text="a kitchen"/><answer id="2" text="a lake"/><answer id="3" text="a bus"/>
      </question>
    </questions>
  </instance>
</data>"""


def test_mcscript(shipped):
    splits = load_questions(shipped({f"{split}-data.xml": MCSCRIPT for split in ("train", "dev", "test")}))
    assert list(splits) == ["train", "validation", "test"]
    passage = {"passage_id": "4", "passage": "I made tea & toast .", "scenario": "making tea"}
    assert splits["validation"].to_list() == [
        {**passage, "question_id": "0", "question": "What was made?", "type": "text", "label": 1}
        | {"answers": ["soup", "tea"], "answer_ids": ["0", "1"]},
        {**passage, "question_id": "7", "question": "Where?", "type": "", "label": -1}
        | {"answers": ["a kitchen", "a lake", "a bus"], "answer_ids": ["1", "2", "3"]},
    ]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (MCSCRIPT[:400], "not well-formed XML.*line"),
        (MCSCRIPT.replace('correct="False"', 'correct="True"'), "instance 4, question 0: exactly one answer"),
        (MCSCRIPT.replace('id="7"', 'id="0"'), "second question with the id '0'"),
        (MCSCRIPT.replace('SYSTEM "MCScript.dtd"', '[<!ENTITY a "b">]'), "declares entities"),
        ("<html/>", "no <instance>"),
    ],
    ids=["cut", "two right", "repeated id", "entity", "other"],
)
def test_bad_mcscript_is_refused(xml, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_questions(write(tmp_path, {"dev-data.xml": xml}))


def test_race_as_its_authors_and_as_the_hub_ship_it(shipped):
    options = [["red", "green", "blue", "grey"], ["one", "two", "three", "four"]]
    article = {"article": "Two green frogs.", "questions": ["They are _ .", "How many?"], "options": options}
    empty = {"article": "No questions.", "questions": [], "options": [], "answers": [], "id": "middle2.txt"}
    files = {
        "RACE/dev/high/1.txt": json.dumps({**article, "answers": ["B", "B"], "id": "high1.txt"}),
        "RACE/dev/middle/2.txt": json.dumps(empty),
    }
    rows = load_questions(shipped(files))["validation"].to_list()
    assert [(row["passage_id"], row["question_id"], row["answers"][row["label"]]) for row in rows] == [
        ("high1.txt", "0", "green"),
        ("high1.txt", "1", "two"),
    ]
    on_hub = {"example_id": ["high1.txt"] * 2, "article": [article["article"]] * 2, "question": article["questions"]}
    hub = DatasetDict(validation=Dataset.from_dict({**on_hub, "options": options, "answer": ["B", "B"]}))
    assert load_questions(hub)["validation"].to_list() == rows


def test_a_table_of_questions_may_have_any_number_of_answers(tmp_path):
    write(tmp_path, {"q.csv": "question,answer1,answer2,answer3,label\nWhy?,x,y,,B\nHow?,x,y,z,C\n"})
    rows = load_questions(tmp_path)["train"]
    assert [(row["answers"], row["label"]) for row in rows] == [(["x", "y"], 1), (["x", "y", "z"], 2)]


def test_cslb(shipped, caplog):
    lines = [
        "domain\tfeature type\tconcept\tfeature\tpf",
        "nonliving\tvisual perceptual\trolling_pin\tmade of  wood\t9",
        "living\tvisual perceptual\tseal_(animal)\tis big_large\t5",
        "living\tencyclopaedic\twalrus\tis big_large\t7",
        "living\tencyclopaedic\twalrus\tis big_large\t2",
        'living\tother perceptual\twalrus\tdoes "bark\t2',
    ]
    files = {"CSLB/norms.dat": "\r\n".join(lines), "CSLB/feature_matrix.dat": "Vectors\tis big\nwalrus\t9\n"}
    assert [tuple(row.values()) for row in load_norms(shipped(files))] == [
        ("rolling_pin", "made of wood", "visual perceptual", True, "rolling pin", "made of wood"),
        ("seal_(animal)", "is big_large", "visual perceptual", True, "seal", "is big"),
        ("walrus", "is big_large", "visual perceptual", True, "walrus", "is big"),
        ("walrus", 'does "bark', "other perceptual", True, "walrus", 'does "bark'),
    ]
    assert "walrus / is big_large" in caplog.text


def test_mcrae(shipped):
    table = (
        "Concept\tFeature\tBR_Label\tProd_Freq\nwren\tbeh_-_hops\tvisual-motion\t9\npeg_(tent)\ta_tool\tfunction\t5\n"
    )
    files = {"M/CONCS_FEATS_concstats_brm.txt": table, "M/FEATS_brm.txt": "Feature\tBR_Label\na_tool\tfunction\n"}
    assert [tuple(row.values()) for row in load_norms(shipped(files))] == [
        ("wren", "beh_-_hops", "visual perceptual", True, "wren", "hops"),
        ("peg_(tent)", "a_tool", "functional", True, "peg", "a tool"),
    ]


FORBES = {
    "pc/abstract.csv": "objectUID,a_tool,hops\ntent_peg,1,-2\nwren,0,1\nmoss,-1,0\n",
    "pc/properties.tsv": "uid\tsentence\tcategorization\nhops\tcan hop\tencyclopedic\na_tool\tis a tool\tfunctional\n",
}


def test_forbes_reads_only_1_as_yes(shipped):
    norms = load_norms(shipped(FORBES))
    assert len(norms) == 6
    assert [(row["noun"], row["phrase"], row["category"]) for row in norms if row["label"]] == [
        ("tent peg", "is a tool", "functional"),
        ("wren", "can hop", "encyclopedic"),
    ]


def test_the_forbes_matrix_finds_its_properties(tmp_path):
    assert len(load_norms(write(tmp_path, FORBES) / "pc/abstract.csv")) == 6
    (tmp_path / "pc/properties.tsv").unlink()
    with pytest.raises(InputError, match=r"needs properties\.tsv"):
        load_norms(tmp_path / "pc/abstract.csv")


def test_what_a_loader_returns_can_be_handed_back_after_filtering():
    norms = load_norms("sample").shuffle(seed=0).select(range(20))
    assert load_norms(norms).to_list() == norms.to_list()
    for load in (load_comve, load_questions):
        splits = load("sample").filter(lambda item: item["label"] == 1)
        assert load(splits)["test"].to_list() == splits["test"].to_list()


@pytest.mark.parametrize(
    ("load", "name", "text", "column"),
    [
        (lambda path: load_comve(path)["train"], "a.csv", "sent0,sent1\nI made tea,y\n", "statements"),
        (lambda path: load_questions(path)["train"], "a.xml", MCSCRIPT, "passage"),
        (load_norms, "a.csv", "object,attribute\ntea,is hot\n", "object"),
    ],
    ids=["comve", "questions", "norms"],
)
def test_a_changed_file_never_yields_stale_rows(load, name, text, column, tmp_path):
    file = write(tmp_path, {name: text}) / name
    stamp = file.stat().st_mtime_ns
    before = load(file).map(lambda row: {"seen": str(row[column])})
    file.write_text(text.replace("tea", "jam"))
    os.utime(file, ns=(stamp, stamp))  # the same path, size and time
    after = load(file).map(lambda row: {"seen": str(row[column])})
    assert ("tea" in before[0]["seen"], "jam" in after[0]["seen"]) == (True, True)
    assert before.info.download_checksums != after.info.download_checksums


@pytest.mark.parametrize(("kind", "limit"), [("zip", "MAX_ZIP_BYTES"), ("gztar", "MAX_TAR_BYTES")])
def test_an_archive_may_not_unpack_without_limit(kind, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="unpacks to more than"):
        load_comve(shutil.make_archive(tmp_path / "big", kind, write(tmp_path / "comve", COMVE)))


PAIRS = "id,sent0,sent1,label\n1,x,y,0\n"


@pytest.mark.parametrize(
    "names",
    [
        ["subtaskA_train.csv", "dev.csv", "test.csv"],
        ["train.csv", "eval.csv", "test_with_answers.csv"],
        ["Training Data/a.csv", "dev_set/a.csv", "license_plates_test.csv"],
    ],
)
def test_every_split_is_found(names, tmp_path):
    assert list(load_comve(write(tmp_path, dict.fromkeys(names, PAIRS)))) == ["train", "validation", "test"]


@pytest.mark.parametrize(
    ("load", "files", "notice"),
    [
        (load_comve, {"train.csv": PAIRS, "test.csv": PAIRS, "answers.csv": "1,0\n"}, "answers.csv"),
        (load_comve, {"train.csv": PAIRS, "more.csv": PAIRS}, "more.csv"),
        (load_comve, {"train.zip": "", "test.csv": PAIRS}, "train.zip"),
        (load_comve, {"mine.csv": PAIRS, "heldout.csv": PAIRS.replace("\n1", "\n2")}, "all count as train"),
        (load_questions, {"train.xml": MCSCRIPT, "train.csv": "question\n"}, "train.csv"),
        (load_questions, {"q.csv": "body,question,answer1,answer2\nP,Q,x,y\n"}, "1 of 1 questions have no passage"),
        (load_norms, {"norms.csv": "object,attribute\na,b\n", "typo.csv": "objct,attribute\nc,d\n"}, "typo.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_passed_over_is_named(load, files, notice, tmp_path, caplog):
    load(write(tmp_path, files))
    assert notice in caplog.text


def test_a_users_file_does_not_take_the_official_answers(tmp_path):
    write(tmp_path, {"subtaskA_mine.csv": "id,sent0,sent1\n1,x,y\n", "subtaskA_gold_answers.csv": "1.0,1\n"})
    assert load_comve(tmp_path / "subtaskA_mine.csv")["train"]["label"][:] == [-1]
    official = (tmp_path / "subtaskA_mine.csv").rename(tmp_path / "subtaskA_dev_data.csv")
    assert load_comve(official)["validation"]["label"][:] == [1]


def test_an_answer_may_be_a_letter_a_class_or_a_text_unless_that_is_ambiguous(tmp_path):
    header = "text,question,optionA,optionB,optionC,answer\n"
    write(tmp_path, {"q.csv": header + "P,Q,red,green,blue,blue\nP,R,x,y,z,A\nP,S,7,8,9,8\n"})
    rows = load_questions(tmp_path)["train"]
    assert (rows["label"][:], rows[0]["passage"]) == ([2, 0, 1], "P")
    classes = Dataset.from_dict({"question": ["Q", "R"], "answers": [["x", "y", "z"]] * 2, "label": ["C", "B"]})
    assert load_questions(classes.class_encode_column("label"))["train"]["label"][:] == [2, 1]
    with pytest.raises(InputError, match="may be a text or an index"):
        load_questions(write(tmp_path, {"q.csv": header + "P,How many legs?,2,1,0,2\n"}))


@pytest.mark.parametrize("header", ["concept,feature,feature type,label", "object,attribute,category,value"])
def test_a_pair_marked_false_stays_false(header, tmp_path):
    write(tmp_path, {"n.csv": f"{header}\ndog,flies,x,0\nwren,flies,x,Yes\n"})
    assert load_norms(tmp_path)["label"][:] == [False, True]
