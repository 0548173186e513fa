"""Open questions to plain sentences, and the strict reading of free replies to them."""

import pytest

from commonsense_lab.knowledge.stated.fact import StatedFact
from commonsense_lab.knowledge.stated.free_replies import gives_answer, gives_other_answer
from commonsense_lab.knowledge.stated.open_questions import (
    OpenQuestion,
    open_question,
)


def asked(statement: str, false_statement: str = "") -> OpenQuestion | None:
    return open_question(StatedFact(statement, "things", "test", false_statement))


@pytest.mark.parametrize(
    "row",
    [
        "A lemon is yellow.|What colour is a lemon?|what colour a lemon is|yellow",
        "A spider has eight legs.|How many legs does a spider have?|how many legs a spider has|eight",
        "Ice melts at 0°C.|At what temperature does ice melt?|at what temperature ice melts|at 0°C",
        "A whale is a mammal.|What kind of thing is a whale?|what kind of thing a whale is|a mammal",
        "A camel lives in the desert.|Where does a camel live?|where a camel lives|in the desert",
        "Eggs should be stored in a box.|Where should eggs be stored?|where eggs should be stored|in a box",
        "Keep milk in the fridge.|Where should you keep milk?|where you should keep milk|in the fridge",
        "Owls hunt at night.|When do owls hunt?|when owls hunt|at night",
        "A bottle is often made of glass.|What is a bottle often made of?|what a bottle is often made of|glass",
        "An axe is used for cutting.|What is an axe used for?|what an axe is used for|cutting",
        "Grapes are toxic to dogs.|What are grapes toxic to?|what grapes are toxic to|dogs",
        "Cows eat grass.|What do cows eat?|what cows eat|grass",
        "A bat can fly.|What can a bat do?|what a bat can do|fly",
        "A person can throw a book.|What can a person throw?|what a person can throw|a book",
        "A knife is usually sharp.|What is a knife usually like?|what a knife is usually like|sharp",
        "Honey tastes sweet.|How does honey taste?|how honey tastes|sweet",
    ],
)
def test_a_statement_is_asked_as_a_person_would_ask_it(row: str) -> None:
    statement, direct, indirect, answer = row.split("|")
    assert asked(statement) == OpenQuestion(direct, indirect, answer)


@pytest.mark.parametrize(
    "statement",
    [
        "",
        "Pigs cannot fly.",
        "Snakes have no legs.",
        "Some apples are green.",
        "It is yellow.",
        "Fruit flies like bananas.",
        "Ice makes water cold.",
        "A cheetah can run fast.",
        "Ovens can get cold.",
        "Wolves live in packs.",
        "Bleach is dangerous to drink.",
        "A washing machine is used for washing.",
        "A child is younger than its parents.",
    ],
)
def test_there_is_no_question_where_the_rules_are_not_sure(statement: str) -> None:
    assert asked(statement) is None


@pytest.mark.parametrize(
    ("false_statement", "rivals"), [("A lemon is blue.", ("blue",)), ("A lemon is not yellow.", ()), ("", ())]
)
def test_only_an_affirmative_counterpart_gives_a_rival(false_statement: str, rivals: tuple[str, ...]) -> None:
    question = asked("A lemon is yellow.", false_statement)
    assert question
    assert question.rivals == rivals


def test_the_order_of_a_choice_does_not_depend_on_its_answer() -> None:
    one, other = asked("A bed is bigger than an eye."), asked("An eye is bigger than a bed.")
    assert one
    assert other
    assert one.direct == other.direct
    assert one.indirect in ("which is bigger, a bed or an eye", "which is bigger, an eye or a bed")
    assert (one.answer, one.rivals) == ("a bed", ("an eye",))


LEMON = OpenQuestion("What colour is a lemon?", "what colour a lemon is", "yellow", ("blue",))
ASH = OpenQuestion("What colour is ash?", "what colour ash is", "grey")
SPIDER = OpenQuestion("How many legs does a spider have?", "how many legs a spider has", "eight", ("three",))
BOILING = OpenQuestion("At what temperature does water boil?", "when water boils", "at 100 degrees Celsius")
SHAWL = OpenQuestion("What kind of thing is a shawl?", "what kind of thing a shawl is", "a piece of clothing")
OWL = OpenQuestion("What do owls eat?", "what owls eat", "small field mice")
BED = OpenQuestion("Which is bigger, an eye or a bed?", "which is bigger, an eye or a bed", "a bed", ("an eye",))


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        (LEMON, "Yellow"),
        (LEMON, "Sure! Lemons are **yellow**. The sky is blue."),
        (LEMON, "The answer is:\n\nYellow."),
        (LEMON, "A lemon is yellow, not red."),
        (ASH, "Its color is gray."),
        (SPIDER, "Spiders have 8 legs."),
        (BOILING, "Water boils at 100°C (212°F)."),
        (BOILING, "At one hundred degrees."),
        (SHAWL, "It is a type of clothing."),
        (OWL, "An owl will eat a small mouse."),
        (BED, "A bed."),
        (BED, "Beds are much larger than eyes."),
        (BED, "An eye is smaller than a bed."),
        (BED, "Between an eye and a bed, the bed is bigger."),
    ],
)
def test_a_right_reply_gives_the_answer(question: OpenQuestion, reply: str) -> None:
    assert gives_answer(reply, question)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        (LEMON, ""),
        (LEMON, "Sure!"),
        (LEMON, "A lemon is a fruit. It is yellow."),
        (LEMON, "A lemon is yellow or blue."),
        (LEMON, "A lemon is not yellow."),
        (LEMON, "Lemons aren\u2019t yellow."),
        (LEMON, "Is a lemon yellow?"),
        (LEMON, "It can be red, green, yellow, or pink."),
        (LEMON, "Some colours are:\n1. Yellow\n2. Red\n3. Green\n4. Pink"),
        (SPIDER, "Spiders have six or eight legs."),
        (SPIDER, "A spider has six legs and eight eyes."),
        (SPIDER, "A spider has eight eyes."),
        (SPIDER, "A spider has 18 legs."),
        (SPIDER, "A spider has twenty-eight legs."),
        (BOILING, "Water boils at 100 degrees Fahrenheit."),
        (SHAWL, "It is a piece of furniture."),
        (OWL, "They eat small field birds."),
        (BED, "An eye is bigger than a bed."),
        (BED, "A bed is smaller than an eye."),
        (BED, "A bed is not bigger than an eye."),
        (BED, "A bed is a piece of furniture."),
        (BED, "A bed and an eye are the same size."),
    ],
)
def test_a_misleading_reply_does_not(question: OpenQuestion, reply: str) -> None:
    assert not gives_answer(reply, question)


@pytest.mark.parametrize(
    ("statement", "false", "other", "others"),
    [
        ("A carrot is orange.", "", "A carrot is green.", ["It is orange.", "It is orange and green.", "A root."]),
        ("A spider has eight legs.", "", "A spider has 6 legs.", ["It has eight legs.", "It has many legs."]),
        ("A lion has fur.", "A lion has scales.", "A lion has scales.", ["It has a mane.", "It has no scales."]),
        ("A bed is bigger than a cup.", "", "A cup is bigger.", ["A bed is bigger.", "Both are the same."]),
    ],
)
def test_only_an_answer_that_the_fact_rules_out_is_another_answer(statement, false, other, others):
    question = asked(statement, false)
    assert gives_other_answer(other, question) and not any(gives_other_answer(each, question) for each in others)
