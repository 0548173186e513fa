"""Facts as plain sentences from a user's files, from an edited beliefs.csv and from graphs, and how they are drawn."""

from collections import Counter
from dataclasses import asdict

import pytest
from pandas import DataFrame

from commonsense_lab import InputError, run_mend
from commonsense_lab.knowledge.stated.reading import read_stated_facts
from commonsense_lab.runs.spreadsheets import as_csv
from data_utils.columns import Columns


def read(knowledge, max_facts=None, seed=0, columns=None, **others):
    return read_stated_facts(knowledge, max_facts=max_facts, seed=seed, columns=Columns(columns), **others)


def statements(stated):
    return [fact.statement for fact in stated.facts]


def beliefs_of(facts, verdict="wrong"):
    table = DataFrame([asdict(fact) | {"made_up": " ".join(fact.made_up)} for fact in facts])
    return table.assign(verdict=verdict, margin=-0.25)


@pytest.fixture
def own(saved):
    """Read a file in which | stands for a line break."""
    return lambda name, text, **others: read([f"statements={saved(name, text.replace('|', chr(10)))}"], **others)


def test_a_list_is_read_without_its_bullets_numbers_comments_and_repeats(own):
    stated = own(
        "facts.txt",
        "# Pets|Things to know:||- Cats purr.|* A dog has a tail.|12. Ice is cold, and floats.|(3) Pigs can't fly.|"
        "• 1.5 litres is more than a pint.|-5 degrees is cold.|// later|---|Dogs have tails|Pigs cannot fly.|Is it so?",
    )
    assert statements(stated) == [
        *("Cats purr.", "A dog has a tail.", "Ice is cold, and floats.", "Pigs can't fly."),
        *("1.5 litres is more than a pint.", "-5 degrees is cold."),
    ]
    reasons = {reason: count for (_, reason), count in stated.left_out.items()}
    assert reasons == {"it repeats another": 2, "it is a heading": 1, "it is a question": 1}
    assert stated.available == 6 and not stated.credits


def test_what_a_table_gives_is_kept_and_a_false_row_is_a_counterpart(own):
    stated = own(
        "facts.csv",
        "Statement;Label;False statement;Question;Answer;Category|A lemon is yellow.;yes;A lemon is pink.;"
        "What colour is a lemon?;yellow;colours|Grapes are safe for dogs.;FALSE;;;;pets|Ice melts. Rocks float.;0;;;;|",
    )
    lemon, grapes = stated.facts
    assert (lemon.false_statement, lemon.question, lemon.answer) == (
        "A lemon is pink.",
        "What colour is a lemon?",
        "yellow",
    )
    assert (lemon.counterpart, lemon.made_up, lemon.category) == ("given", ("denial",), "colours")
    assert (grapes.statement, grapes.false_statement) == ("Grapes are not safe for dogs.", "Grapes are safe for dogs.")
    assert (grapes.question, grapes.answer) == ("Are grapes safe for dogs?", "no")
    assert stated.left_out == {("statements", "it is false, and no denial of it could be made"): 1}


def test_of_two_equal_statements_the_one_with_a_counterpart_stays(own):
    stated = own("a.csv", "statement,false_statement|Owls hunt mice.,|Ice is cold.,|Owls hunt mice.,Owls hunt whales.|")
    assert [fact.false_statement for fact in stated.facts] == ["Owls hunt whales.", "Ice is hot."]
    assert stated.left_out == {("statements", "it repeats another"): 1}


def test_a_table_may_have_other_names_or_be_loaded(own):
    table = DataFrame({"note": ["Ice is cold."], "wrong": ["Ice is warm."]})
    [fact] = read({"statements": table}, columns=["statement=note", "false_statement=wrong"]).facts
    assert (fact.statement, fact.false_statement) == ("Ice is cold.", "Ice is warm.")
    assert statements(own("one.csv", 'Ice is cold.|"Fire, too, is hot."|')) == ["Ice is cold.", "Fire, too, is hot."]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "a.txt holds no statements"),
        ("a.txt", "# nothing yet||", "a.txt holds no statements"),
        ("a.csv", "", "a.csv holds no statements"),
        ("a.csv", "statement,label|", "a.csv holds no statements"),
        ("a.txt", "Is ice cold?", "1 since it is a question"),
        ("a.txt", "Ice is cold.|" + "very " * 200, "line 2: the statement has 999 characters, and a fact may have 500"),
        (
            "a.txt",
            "Cats can swim.|Ice is cold.|A cat can't swim.",
            r"line 1 says 'Cats can swim.', but .*a.txt, line 3",
        ),
        ("a.csv", "statement,label|Ice is cold.,1|ice is cold,0|", r"line 2 says 'Ice is cold.', but .*line 3"),
        ("a.csv", "statement,label|Ice melts; rocks sink.,1|Ice melts; rocks sink.,0|", r"line 2 says .*line 3"),
        ("a.csv", "statement,false_statement|Tea is hot.,Tea is wet.|Tea is wet.,|", r"line 3 says .*line 2 denies"),
        ("a.csv", "statement,false_statement|Tea is hot.,tea is hot|", "line 2: the false_statement .* says the same"),
        ("a.csv", "statement,false_statement|Tea is hot.,n/a|", "line 2: the false_statement 'n/a' is not a sentence"),
        ("a.csv", "statement,denial|Tea is hot.,-|", "line 2: the denial '-' is not a sentence"),
        ("a.csv", "statement,verdict|Ice is hot.,REFUTED|", "name it 'label'"),
        (
            "a.csv",
            "statement,answer|Ice is hot.,no|Ice is cold.,yes|",
            "'answer' seems to say that some rows are false",
        ),
        ("a.txt", "Eine Zitrone ist gelb.|Hunde können nicht fliegen.", "seems not to hold English"),
        ("a.txt", "Le chat a quatre pattes.|Un citron est jaune.", "seems not to hold English"),
        ("a.txt", "Los perros no vuelan.|El hielo es frío.", "seems not to hold English"),
        ("a.txt", "Water is nat.|Een citroen is geel.|De zon is een ster.", "seems not to hold English"),
        ("a.txt", "柠檬是黄色的。", "seems not to hold English"),
        ("a.txt", "Лимон жёлтый.", "seems not to hold English"),
    ],
)
def test_bad_files_are_refused_with_their_place(own, name, text, message):
    with pytest.raises(InputError, match=message):
        own(name, text)


@pytest.mark.parametrize(
    "sentence",
    [
        "Dogs die.",
        "Imatinib phosphorylates BCR-ABL.",
        "Kubelet evicts BestEffort pods.",
        "NaCl is ionic.",
        "Las Vegas is in Nevada.",
        "El Niño warms the Pacific.",
        "A son is male.",
    ],
)
def test_jargon_and_short_english_pass(sentence):
    assert statements(read({"statements": [sentence]})) == [sentence]


def test_sentences_that_only_look_contradictory_pass():
    sentences = ["Some birds can fly.", "Some birds cannot fly.", "Not all birds can fly."]
    assert statements(read({"statements": sentences})) == sentences


def test_a_made_up_counterpart_that_another_row_states_gives_way_to_the_denial():
    [alone] = read({"statements": ["Tea is hot."]}).facts
    both = read({"statements": ["Tea is hot.", alone.false_statement]}, max_facts=1).facts
    assert alone.counterpart == "opposite" and [(fact.false_statement, fact.counterpart) for fact in both] in (
        [("Tea is not hot.", "denial")],
        [("Tea is not cold.", "denial")],
    )


def test_a_draw_is_even_nested_and_seeded():
    rows = [
        (f"Box {n} is {kind}.", kind) for kind, count in (("red", 90), ("big", 30), ("old", 4)) for n in range(count)
    ]
    table = DataFrame(rows, columns=["statement", "category"])
    small, large = (read({"statements": table}, max_facts=most) for most in (12, 44))
    assert Counter(fact.category for fact in large.facts) == {"red": 20, "big": 20, "old": 4}
    assert set(small.facts) < set(large.facts) and small.available == 124
    assert set(read({"statements": table[::-1]}, max_facts=12).facts) == set(small.facts)
    assert set(read({"statements": table}, max_facts=12, seed=1).facts) != set(small.facts)


@pytest.mark.parametrize("form", ["{}", "statements={}", "beliefs={}/beliefs.csv", "{}/beliefs.csv"])
def test_an_audit_is_read_back_as_it_was_written(form, saved, caplog):
    facts = read(["sample"]).facts + read({"statements": ["=SUM adds numbers.", "-5 degrees is cold."]}).facts
    saved("audit/results.json", {"accuracy": 0.5})
    folder = saved("audit/beliefs.csv", as_csv(beliefs_of(facts))).parent
    again = read([form.format(folder)])
    assert again.facts == facts and len(facts) == 62 and not caplog.records
    assert again.verdicts == dict.fromkeys(statements(again), "wrong")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"false_statement": "Tea is frozen."}, ("Tea is hot.", "Tea is frozen.", "Tea is not hot.", "Is tea hot?")),
        ({"denial": "Tea isn't hot."}, ("Tea is hot.", "Tea is cold.", "Tea isn't hot.", "Is tea hot?")),
        ({"denial": "Tea lacks heat."}, ("Tea is hot.", "Tea is cold.", "Tea lacks heat.", "Is tea hot?")),
        ({"false_statement": ""}, ("Tea is hot.", "Tea is cold.", "Tea is not hot.", "Is tea hot?")),
        ({"statement": "Lava is hot."}, ("Lava is hot.", "Lava is cold.", "Lava is not hot.", "Is lava hot?")),
        ({"statement": "Tea is cold."}, ("Tea is cold.", "Tea is hot.", "Tea is not cold.", "Is tea cold?")),
        ({"statement": "Tea isn't hot."}, ("Tea isn't hot.", "Tea is hot.", "Tea is hot.", "Is tea hot?")),
        (
            {"statement": "Tea is wet.", "false_statement": "Tea is hot."},
            ("Tea is wet.", "Tea is hot.", "Tea is not wet.", "Is tea wet?"),
        ),
        ({"label": "false"}, ("Tea is not hot.", "Tea is hot.", "Tea is hot.", "Is tea hot?")),
        (
            {"statement": "Lava is hot.", "false_statement": "Lava is icy."},
            ("Lava is hot.", "Lava is icy.", "Lava is not hot.", "Is lava hot?"),
        ),
    ],
)
def test_corrections_are_kept_and_stale_sentences_are_not(edits, expected, tmp_path):
    beliefs_of(read({"statements": ["Tea is hot."]}).facts).assign(**edits).to_excel(tmp_path / "a.xlsx", index=False)
    [fact] = read([tmp_path / "a.xlsx"]).facts
    assert (fact.statement, fact.false_statement, fact.denial, fact.question) == expected
    assert fact.answer == ("no" if fact.denial == "Tea is hot." else "yes")


def test_a_folder_without_beliefs_and_a_misspelt_name_are_refused(saved):
    with pytest.raises(InputError, match=r"no beliefs\.csv"):
        read([str(saved("run/results.json", {"accuracy": 0.5}).parent)])
    with pytest.raises(InputError, match="finished audit"):
        read([str(saved("stopped/unfinished-answers/ab/ab.npy", "half").parents[2])])
    with pytest.raises(InputError, match="Did you mean 'coda'"):
        read(["codas"])


def test_triples_get_no_swapped_ends_but_only_rows_that_are_denied():
    rows = [
        ("chocolate", "toxicTo", "dogs", True),
        ("lily", "toxicTo", "cats", True),
        ("knife", "UsedFor", "cutting", True),
        ("knife", "UsedFor", "sleeping", False),
        ("pig", "CapableOf", "fly", False),
    ]
    table = DataFrame(rows, columns=["head", "relation", "tail", "holds"])
    stated = read({"triples": table}, templates=["toxicTo={head:topic} is toxic to {tail}."])
    chocolate, _, knife, pig = stated.facts
    assert [fact.category for fact in stated.facts] == ["toxic to", "toxic to", "uses", "abilities"]
    assert "dogs" in chocolate.false_statement and "cats" not in chocolate.false_statement
    assert (knife.false_statement, knife.counterpart) == ("A knife is used for sleeping.", "given")
    assert (pig.statement, pig.false_statement) == ("A pig cannot fly.", "A pig can fly.")


def test_a_norm_has_its_own_category():
    table = DataFrame({"object": ["lemon"], "attribute": ["is sour"], "category": ["tastes"]})
    [fact] = read({"norms": table}).facts
    assert (fact.statement, fact.category, fact.source) == ("A lemon is sour.", "tastes", "norms")


@pytest.mark.parametrize("beside", [[], ["triples=sample"]])
def test_a_mending_teaches_an_audits_wrong_beliefs_first_against_their_own_counterparts(
    beside, masked, saved, tmp_path
):
    table = beliefs_of(read(["sample"]).facts, "known")
    table.loc[[40, 50], "verdict"], table.loc[[3, 20], "verdict"] = "wrong", "unsteady"
    folder = saved("audit/beliefs.csv", as_csv(table)).parent
    settings = {"max_facts": 10, "max_steps": 2, "controls": "none", "output_dir": tmp_path / "mended"}
    taught = run_mend("sample", masked, knowledge=[str(folder), *beside], max_attributes=2, **settings).tables["facts"]
    assert len(taught) == 10 and taught["true"][:4].tolist() == table["statement"][[40, 50, 3, 20]].tolist()
    sentences = taught[taught["source"] == "statements"]
    assert set(zip(sentences["true"], sentences["false_1"] + sentences["false_2"], strict=True)) <= set(
        zip(table["statement"], table["false_statement"], strict=True)
    )


def test_a_mending_teaches_a_list_of_sentences_and_its_control_the_same_ones(masked, tmp_path):
    sentences = ["Ice is cold.", "Pigs cannot fly.", "Wash your hands!"]
    run = run_mend(model=masked, knowledge={"statements": sentences}, max_steps=2, output_dir=tmp_path)
    taught = dict(zip(run.tables["facts"]["true"], run.tables["facts"]["false_1"], strict=True))
    assert taught["Pigs cannot fly."] == "Pigs can fly." and "Ice is cold." in taught
    assert "control" in run.results and "Pigs" not in (tmp_path / "model/README.md").read_text()


def test_an_empty_label_means_true_only_where_no_row_says_true(own):
    with pytest.raises(InputError, match="line 3 has no label, while other rows are labelled true"):
        own("ticked.csv", "statement,label|Ice is cold.,yes|Fire is wet.,|")
    crossed = own("crossed.csv", "statement,label|Ice is cold.,|Fire is wet.,no|")
    assert statements(crossed) == ["Ice is cold.", "Fire is not wet."]


@pytest.mark.parametrize("edited", ["Dogs bark and cats do not meow.", "Dogs meow and cats bark."])
def test_an_edited_statement_without_a_denial_gets_a_new_counterpart(edited, tmp_path):
    beliefs = beliefs_of(read({"statements": ["Dogs bark and cats meow."]}).facts)
    beliefs.assign(statement=edited).to_csv(tmp_path / "beliefs.csv", index=False)
    [fact] = read([tmp_path / "beliefs.csv"]).facts
    assert fact.false_statement == f"It is not true that {edited.lower()}"
