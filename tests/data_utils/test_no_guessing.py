"""A reader gives what the file means, or says why it cannot. It never guesses in silence."""

import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset
from hypothesis import given
from hypothesis import strategies as st

from commonsense_lab import InputError, load_comve, load_norms, load_questions, run_comve, run_mcscript, run_probe
from commonsense_lab.arguments import ComveArguments
from commonsense_lab.settings import resolve
from data_utils.cells import parsed
from data_utils.edges import READERS, graph_files


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def chosen(splits):
    return [(item["answers"], item["label"]) for item in splits["train"]]


def triples(file):
    return list(READERS["triples"](graph_files(file)[0]))


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), min_size=1, max_size=5))
def test_a_list_survives_however_numpy_prints_it(texts):
    array = np.array(texts, dtype=object)
    assert parsed(str(array)) == parsed(str(np.array(texts))) == parsed(str(texts)) == texts
    assert parsed(str({"text": array})) == {"text": texts}


def test_what_datasets_saves_as_csv_is_read_back(tmp_path):
    for load, name in ((load_comve, "a.csv"), (load_questions, "q.csv")):
        items = load("sample")["test"]
        items.to_csv(tmp_path / name)
        assert load(tmp_path / name)["train"].to_list() == items.to_list()
    nested = {"question": ["q"], "choices": [{"label": ["A", "B"], "text": ["it's", "y"]}], "answerKey": ["B"]}
    Dataset.from_dict(nested).to_csv(tmp_path / "nested.csv")
    assert chosen(load_questions(tmp_path / "nested.csv")) == [(["it's", "y"], 1)]
    assert parsed(str(np.array([3, -5, 40]))) == [3, -5, 40]


@pytest.mark.parametrize("header", ["object,attribute", "concept,feature,feature type"])
@pytest.mark.parametrize(
    ("column", "yes", "no"), [("is_true", 1, 0), ("Applies?", "Y", "N"), ("gold", "TRUE", "FALSE")]
)
def test_norms_with_a_column_that_may_negate_them_are_refused(header, column, yes, no, saved):
    kind = "x," * (header.count(",") - 1)
    file = saved(f"{header},{column}\ndog,barks,{kind}{yes}\ndog,has wings,{kind}{no}\n")
    with pytest.raises(InputError, match=f"--columns '?label={re.escape(column)}"):
        load_norms(file)
    assert load_norms(file, {"label": column})["label"][:] == [True, False]


def test_row_numbers_and_counts_do_not_negate_norms(saved, caplog):
    assert load_norms(saved(",object,attribute,votes\n0,dog,barks,12\n1,cat,purrs,0\n"))["label"][:] == [True, True]
    assert "not read: 'votes'." in caplog.text


@pytest.mark.parametrize(("column", "name"), [("category", "is heavy"), ("phrase", "is heavy"), ("noun", "swan")])
def test_rows_of_norms_that_disagree_are_named(column, name, saved, caplog):
    load_norms(saved(f"object,attribute,{column}\nswan,is heavy,x\nswan,is white,y\nbus,is heavy,z\n"))
    assert f"the rows of {name!r} disagree on its {column}" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Source,Target,Type\ndog,pet,IsA\n", "header, with the columns 'Source', 'Target', 'Type'"),
        ("node1,node2,label\ndog,pet,is a\n", "looks like a header"),
        ("a,b,c,d\ndog,IsA,pet,1\n", "fourth column must be a weight"),
        ("1,dog,IsA,pet\n2,cat,IsA,pet\n", "fourth column must be a weight"),
        ("1,dog,legs,4\n2,hen,legs,2\n", "only numbers"),
        ("dog,pet,IsA\ncar,wheel,hasPart\n", "relations are not in the middle"),
        ("head,relation,tail,true\ndog,IsA,pet,1\ndog,IsA,car,0\n", "--columns holds=true"),
        ("Item,Category,Relationship\ndog,pet,IsA\ncat,toy,IsA\n", "relations are not in the middle"),
        ("dog,IsA,pet,1\ndog,IsA,car,0\n", "some rows are false"),
    ],
)
def test_triples_whose_columns_are_in_doubt_are_refused(content, message, saved):
    with pytest.raises(InputError, match=message):
        triples(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        "id,head,relation,tail\n1,ice cream,IsA,food\n",
        "head,relation,tail,holds\nice cream,IsA,food,yes\nice cream,IsA,car,no\n",
        "ice cream,IsA,food,0.7\n",
        *(
            f"ice cream{sense}\tIsA\tfood{sense}\n"
            for sense in (".n.01", "#n#2", "%1:13:00::", "_NN_1", "(dish)", " (dish)")
        ),
    ],
)
def test_triples_are_read_without_ids_weights_senses_and_false_rows(content, saved, caplog):
    assert triples(saved(content)) == [("ice cream", "IsA", "food")]
    assert ("has no header" in caplog.text) == ("head" not in content)


@pytest.mark.parametrize("job", [run_mcscript, run_probe])
def test_a_graph_that_matches_nothing_is_named_and_one_that_matches_is_not(job, saved, encoder, caplog):
    run = {run_mcscript: {"max_steps": 1}, run_probe: {"random_control": False}}[job]
    job("sample", encoder(), knowledge=["triples=sample"], **run)
    assert "matches nothing" not in caplog.text
    job("sample", encoder(), knowledge={"triples": saved("head,relation,tail\nHund,IstEin,Haustier\n")}, **run)
    assert "The triples graph matches nothing" in caplog.text


QUESTIONS = "passage,question,answer1,answer2,answer3,label\np,q,cat,dog,hen,A\n"


@pytest.mark.parametrize(
    "content",
    [
        QUESTIONS + "p,r,yes,no,B\n" + "p,s,x,y,z,C\n",
        QUESTIONS + "p,r,yes,n",
        "label,question,answer1,answer2,answer3\nA,q,cat,dog,hen\nB,r,yes,no",
        "question,answer1,answer2,answer3,label,note\nq,cat,dog,hen,A,\nr,yes,no,B,\n",
        "question,answer1,answer2,answer3,label,fold\nq,cat,dog,hen,0,1\nr,yes,no,0,2\n",
        "| question | A | B | C | label |\n|-|-|-|-|-|\n| r | yes | no | A |\n",
        "question,A,B,label,note\nq,x,y,B,easy\nr,x,y,A",
    ],
)
def test_a_short_row_is_refused_with_its_line(content, saved):
    with pytest.raises(InputError, match=r"line 3: \d cells under \d columns"):
        load_questions(saved(content))


def test_a_row_may_leave_out_notes_after_its_label(saved):
    assert chosen(load_questions(saved("question,A,B,label,note\nq,x,y,B\n"))) == [(["x", "y"], 1)]


def test_a_publishers_file_that_is_cut_in_its_last_row_is_refused(saved):
    file = saved("IsA\tdog\tpet\t1.0\nIsA\tcat\tpe")
    with pytest.raises(InputError, match="line 2: 3 cells under 4"):
        list(READERS["conceptnet"](graph_files(file)[0]))


def workbook(rows, edit=lambda sheet: None, xml=("", "")):
    book, content, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(content)
    with zipfile.ZipFile(content) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(*xml, old.read(name).decode()) if "sheet1" in name else old.read(name))
    return edited.getvalue()


def far_format(sheet):
    sheet["XFD20000"].number_format = "0.00"


@pytest.mark.parametrize(
    "change",
    [{"xml": (r'<dimension ref="[^"]*"', '<dimension ref="A1:B2"')}, {"edit": far_format}],
    ids=["stale", "far"],
)
def test_a_sheet_is_read_whole_whatever_size_it_states(change, saved):
    rows = [["sent0", "sent1", "label"], *([f"a{n}", f"b{n}", n % 2] for n in range(6))]
    items = load_comve(saved(workbook(rows, **change), "a.xlsx"))["train"]
    assert [[*item["statements"], item["label"]] for item in items] == rows[1:]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('<c r="D2"><f>1+1</f><v>2</v></c>', ["x", "y", "2"]),
        ('<c r="D2" t="str"><f>""</f><v></v></c>', ["x", "y"]),
        ('<c r="D2"><f>1+1</f><v/></c>', "D2 holds a formula that was never calculated"),
        ('<c r="D2" t="e"><f>1/0</f><v>#DIV/0!</v></c>', "D2 holds the error #DIV/0!"),
    ],
)
def test_a_formula_gives_its_stored_result_or_is_refused(cell, expected, saved):
    rows = [["question", "A", "B", "C", "label"], ["q", "x", "y", 7, "A"]]
    file = saved(workbook(rows, xml=(r'<c r="D2".*?</c>', cell)), "q.xlsx")
    if isinstance(expected, list):
        assert chosen(load_questions(file)) == [(expected, 0)]
    else:
        with pytest.raises(InputError, match=expected):
            load_questions(file)


@pytest.mark.parametrize(
    "columns", ["optionA,optionB,optionD", "answer1,answer2,answer4", "A,B,D", "answer2,answer3,answer4"]
)
def test_a_gap_among_the_options_is_refused(columns, saved):
    with pytest.raises(InputError, match="leaves a gap"):
        load_questions(saved(f"question,{columns},label\nq,x,y,z,A\n"))


@pytest.mark.parametrize("base", [None, 1])
def test_an_answer_that_may_be_an_index_or_a_text_is_refused_until_it_is_called_a_label(base, saved):
    file = saved("question,answer1,answer2,answer3,answer\nLegs?,3,5,4,3\nColour?,red,blue,green,1\n")
    with pytest.raises(InputError, match=r"line 2: .* may be a text or an index.*--columns label=answer"):
        load_questions(file, base)
    assert load_questions(file, 1, ["label=answer"])["train"]["label"][:] == [2, 0]


PAIRS = [["a", "x"], ["b", "y"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\ufeffid,sent0,sent1\n1,a,x\n\ufeffid,sent0,sent1\n2,b,y\n"),
        ("a.csv", '\ufeff"sent0","sent1"\r\n"a","x"\r\n\ufeff"sent0","sent1"\r\n"b","y"\r\n'),
        ("a.csv", "sent0,sent1\na,x\nSent 0,Sent 1,\nb,y\n"),
        ("a.csv", "sent0,sent1\na,x\n".encode("utf-16") + "sent0,sent1\nb,y\n".encode("utf-16")),
        ("a.jsonl", '\ufeff{"statements": ["a", "x"]}\n\ufeff{"statements": ["b", "y"]}\n'),
        ("a.md", "# Pairs\n\n| sent0 | sent1 |\n|:------|------:|\n| a | x |\n| b | y |\n"),
        ("a.csv", "```csv\nsent0,sent1\na,x\nb,y\n```\n"),
        ("a.txt", "sent0 | sent1\n- | -\na | x\nb | y\n"),
        ("a.txt", "+-----+-----+\n|sent0|sent1|\n+=====+=====+\n|a|x|\n+-----+-----+\n|b|y|\n+-----+-----+\n"),
    ],
)
def test_a_header_or_a_rule_is_no_item(name, content, saved):
    assert load_comve(saved(content, name))["train"]["statements"][:] == PAIRS


def test_an_ordinary_markdown_table_needs_no_warning_and_may_hold_a_bar(saved, caplog):
    file = saved("| sent0 | sent1 | label |\n|---|---|---|\n| a \\| b | c\\d | 0 |\n", "a.md")
    assert load_comve(file)["train"]["statements"][:] == [["a | b", "c\\d"]] and not caplog.text


def test_markdown_has_no_quoting_and_a_header_in_another_order_is_refused(saved):
    file = saved('| statement |\n| --- |\n| "Hi," it said. |\n', "a.md")
    assert load_comve(file)["train"]["statements"][:] == [['"Hi," it said.']]
    with pytest.raises(InputError, match="line 3: this is the header again"):
        load_comve(saved("sent0,sent1\na,x\nsent1,sent0\ny,b\n"))


def test_copa_keeps_its_premise_and_an_unread_text_is_named(caplog):
    cells = {"premise": "It rained.", "choice1": "x", "choice2": "y", "question": "effect", "idx": 0, "label": 0}
    data = Dataset.from_list([cells]).cast_column("label", ClassLabel(names=["choice1", "choice2"]))
    assert load_questions(data)["train"][0]["passage"] == "It rained." and not caplog.text
    load_questions(data.add_column("Hint", ["It is wet."]).add_column("votes", [3]))
    assert "not read: 'Hint'." in caplog.text


def test_a_column_that_may_be_the_label_is_named(saved, caplog):
    load_comve(saved("sent0,sent1,which\na,b,1\n"))
    assert "not read: 'which'." in caplog.text


@pytest.mark.parametrize("column", ["answer", "label", "correct_answer"])
@pytest.mark.parametrize("answer", ["B", "(B)", "B.", "b)", "[B]", "Option B", "Dog", "dog.", "B. dog", "(b) Dog"])
def test_an_answer_is_read_however_it_is_marked(column, answer):
    texts = ["cat", "dog", "hen"]
    layouts = [
        dict(zip("ABC", texts, strict=True)),
        {"options": texts},
        {"options": {"C": "hen", "A": "cat", "B": "dog"}},
        {"options": json.dumps(dict(zip("abc", texts, strict=True)))},
    ]
    for options in layouts:
        assert chosen(load_questions(pd.DataFrame([{"question": "q", **options, column: answer}]))) == [(texts, 1)]
        reasons = load_comve(pd.DataFrame([{"statement": "s", **options, column: answer}]), "b")["train"][0]
        assert (reasons["reasons"], reasons["label"]) == (texts, 1)


@pytest.mark.parametrize(
    ("options", "answer"),
    [(["cat", "dog"], "A. dog"), (["Dog", "dog"], "DOG"), (["a", "b"], "(C)"), (["a", "b"], "Option 1")],
)
def test_an_answer_that_names_no_one_candidate_is_refused(options, answer):
    with pytest.raises(InputError, match="names none of its 2"):
        load_questions(pd.DataFrame([{"question": "q", "options": options, "answer": answer}]))


@pytest.mark.parametrize(("labels", "expected"), [("12", [0, 1]), ("01", [0, 1]), ("BA", [1, 0]), ("11", None)])
def test_statements_may_be_numbered_from_1(labels, expected, saved):
    file = saved("sent1,sent2,label\n" + "".join(f"a,b,{label}\n" for label in labels))
    if expected:
        assert load_comve(file)["train"]["label"][:] == expected
    else:
        with pytest.raises(InputError, match="may count from 0 or from 1"):
            load_comve(file)


def test_a_data_frame_is_data(encoder):
    frame = pd.DataFrame({"sent0": ["a", 7], "sent1": ["x", "y"], "label": [1, None]}, pd.Index(["p", "q"], name="id"))
    assert load_comve({"test": frame})["test"].to_list() == [
        {"id": "p", "statements": ["a", "x"], "label": 1},
        {"id": "q", "statements": ["7", "y"], "label": -1},
    ]
    questions, norms = load_questions("sample")["train"], load_norms("sample")
    assert load_norms(norms.to_pandas()).to_list() == norms.to_list()
    run = run_mcscript(
        questions.to_pandas(),
        encoder(),
        predict_file=questions.to_pandas()[:3],
        knowledge={"triples": pd.DataFrame({"head": ["water"], "relation": ["In"], "tail": ["kettle"]})},
        race=pd.DataFrame({"text": ["Water boils in a kettle. It is hot."]}),
        race_selection="all",
        do_train=True,
        max_steps=1,
    )
    assert (run.results["train_samples"], run.results["test_samples"]) == (len(questions), 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_config_is_read_in_the_same_encodings_as_a_table(encoding, saved):
    file = saved("output_dir: café €\n".encode(encoding), "mine.yaml")
    assert resolve(ComveArguments, {"config": file})["output_dir"] == "café €"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding, saved):
    content = "sent0,sent1\n" + f"{'a' * 1000},b\n" * 1000 + "café,thé\n"
    assert load_comve(saved(content.encode(encoding)))["train"][-1]["statements"] == ["café", "thé"]


@pytest.mark.parametrize("text", ["café", "é", "It\u2019s hot.", "\u201cHi", "5 €"])
@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_one_character_is_enough_to_tell_cp1252(text, ending, saved):
    file = saved(f"sent0,sent1\r\na,{text}{ending}".encode("cp1252"))
    assert load_comve(file)["train"]["statements"][:] == [["a", text]]


@pytest.mark.parametrize("rows", [1, 100_000])
@pytest.mark.parametrize(("first", "second"), [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_a_file_of_two_encodings_is_refused(first, second, rows, saved):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_comve(saved(("sent0,sent1\n" + "café,a\n" * rows).encode(first) + "thé,b\n".encode(second)))


@pytest.mark.parametrize(
    "value", ["2024-13-45", "!!int x", "!!bool maybe", "!!timestamp x", "9" * 5000], ids=lambda v: v[:12]
)
def test_a_value_that_yaml_cannot_make_gets_a_plain_message(value, saved):
    with pytest.raises(InputError, match=r"cannot be read as YAML.*quotation marks"):
        run_comve(config=saved(f"output_dir: {value}\n", "mine.yaml"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.csv", "object,attribute,\ndog,has wings,0\ndog,has fur,1\n"),
        ("n.csv", "object,attribute,is_true\ndog,has wings,0\ndog,has fur,1\ndog,is old,NA\n"),
        ("n.jsonl", '{"object":"a","attribute":"b","is_true":0}\n{"object":"a","attribute":"c","label":1}'),
    ],
)
def test_a_false_pair_is_noticed_under_no_name_and_beside_unknown_ones(name, content, saved):
    with pytest.raises(InputError, match="some rows are false"):
        load_norms(saved(content, name))


@pytest.mark.parametrize("first", ["Legs?,2,4,6,2", "Article?,an,the,a,a"])
def test_a_label_that_may_be_a_text_is_refused_where_other_rows_give_texts(first, saved):
    for load, column in ((load_questions, "question"), (lambda file: load_comve(file, "b"), "statement")):
        with pytest.raises(InputError, match="line 2: the answer may be a text or a letter or index"):
            load(saved(f"{column},A,B,C,label\n{first}\nPet?,cat,dog,rock,dog\n"))


def test_a_short_row_that_a_spreadsheet_has_padded_is_refused(saved):
    with pytest.raises(InputError, match="line 3: it has no label, and its last candidate looks like one"):
        load_questions(saved(QUESTIONS + "p,r,yes,no,B,\n"))
    assert load_questions(saved(QUESTIONS + "p,r,yes,no,B,-1\n"))["train"]["label"][:] == [0, -1]


def test_no_option_is_dropped_in_silence(saved, caplog):
    options = list(map(str, range(11, 21)))
    file = saved(f"question,{','.join('ABCDEFGHIJ')},n,label\nq,{','.join(options)},5,J\n")
    assert chosen(load_questions(file)) == [(options, 9)]
    load_questions(saved("question,answer1,answer2,option3,label\nq,1,2,3,A\n"))
    assert "not read: 'option3'." in caplog.text


def test_plain_triples_stay_as_they_are_and_one_above_the_header_is_named(saved, caplog):
    edges = [("iPhone", "is a", "km/s"), ("MacBook", "is a", "to sleep (not work)")]
    assert triples(saved("".join(",".join(edge) + "\n" for edge in edges))) == edges
    assert triples(saved("hot,Antonym,cold\nhead,relation,tail,weight\ncat,IsA,pet\n")) == [("cat", "IsA", "pet")]
    assert triples(saved("hot,Antonym,cold\nhead,relation,tail\ncat,IsA,pet\n")) == [("cat", "IsA", "pet")]
    assert "line 1 is taken for a title" in caplog.text


def test_a_data_frames_numbers_keep_their_digits():
    frame = pd.DataFrame([{"question": "q", "A": 1e-12, "B": 3.14159265358979, "label": pd.NA}])
    assert chosen(load_questions(frame)) == [(["1e-12", "3.14159265358979"], -1)]


def test_a_second_sheet_of_rows_is_not_lost(saved):
    def second(sheet):
        more = sheet.parent.create_sheet()
        more.append(["object", "attribute"])
        more.append(["cat", "purrs"])

    with pytest.raises(InputError, match="has 2 sheets with these columns"):
        load_norms(saved(workbook([["object", "attribute"], ["dog", "barks"]], second), "a.xlsx"))


def test_rows_that_sorting_has_put_above_the_header_are_not_lost(saved):
    rows = "object,attribute\nowl,has wings\nrat,has a tail\n"
    with pytest.raises(InputError, match="line 2 looks like a row of data, but stands above the header in line 3"):
        load_norms(saved(f"cat,purrs\nhen,has wings\n{rows}"))
    assert load_norms(saved(f"Author,Ann\nYear,2026\n{rows}"))["object"][:] == ["owl", "rat"]
