"""What the live page says of given probabilities, and which texts it takes for English."""

import pytest

from commonsense_lab.publishing.live_answer import choice, judgement
from commonsense_lab.publishing.live_input import Refusal, check_language, example_of


@pytest.mark.parametrize(
    ("chances", "sentence", "needs_a_reason"),
    [
        ([0.97, 0.96], "The model finds that each of these makes sense.", None),
        ([0.97, 0.2], "The model finds that “B” makes no sense.", 1),
        ([0.1, 0.2], "The model finds that each of these makes no sense.", 0),
        ([0.1, 0.1], "The model finds that each of these makes no sense.", None),
        ([0.3, 0.9, 0.2], "The model finds that each of “A” and “C” makes no sense.", 2),
        ([0.502], "The model is undecided.", None),
        ([0.2], "The model finds that this makes no sense.", 0),
    ],
)
def test_statements_are_judged_each_by_itself(chances, sentence, needs_a_reason):
    ranked = [[{"label": "nonsense", "score": 1 - each}, {"label": "sense", "score": each}] for each in chances]
    verdict = judgement("ABC"[: len(chances)], ranked, "comve_a")
    assert (verdict.sentence, verdict.chosen) == (sentence, needs_a_reason)


@pytest.mark.parametrize(("second", "chosen"), [(0.503, None), (0.51, 1)])
def test_choices_that_are_shown_alike_have_no_winner(second, chosen):
    ranked = [{"label": 1, "score": second}, {"label": 0, "score": 1 - second}]
    assert choice("AB", ranked, "mcscript").chosen == chosen


@pytest.mark.parametrize("text", ["鱼住在水里。", "🐟🌳", "Рыбы живут", "???", "a 🐟🌳"])
def test_another_script_gets_no_verdict(text):
    with pytest.raises(Refusal, match="box “Statements” does not look like English"):
        check_language({"statements": ["Fish swim.", text]})


@pytest.mark.parametrize("text", ["Puso un elefante en la nevera.", "LE CHIEN BOIT DU LAIT", "Kot czyta książkę."])
def test_another_language_in_latin_letters_gets_no_verdict(text):
    with pytest.raises(Refusal, match="box “Statements” does not look like English"):
        check_language({"statements": ["Fish swim.", text]})


# The language identifier alone takes each of these for another language.
@pytest.mark.parametrize(
    "text", ["Gorillas grab air", "I ate lava", "Las Vegas is in Nevada.", "A tuna isn't a mammal."]
)
def test_terse_english_is_not_doubted(text):
    assert check_language({"statements": [text]}) == ([], False)


@pytest.mark.parametrize(
    "example",
    [
        {"statements": ["Hace calor."]},
        {"statements": ["Tetris is a videogame"]},
        {"question": "What?", "answers": ["Paris", "en la cocina"]},
    ],
)
def test_what_is_hard_to_tell_is_doubted_and_not_refused(example):
    [warning], is_doubtful = check_language(example)
    assert is_doubtful and f"“{[*example.values()][-1][-1]}”" in warning


def test_english_passes_and_a_stray_emoji_is_named():
    assert check_language({"passage": "", "answers": ["42", "100 °C", "a naïve café", "£5"]}) == ([], False)
    assert "🍎" in check_language({"statement": "I ate an 🍎."})[0][0]


def test_half_a_character_is_refused_with_its_box():
    with pytest.raises(Refusal, match=r"half a character.* box “Statements”"):
        example_of(["Ice is cold \ud83d"], {"task": "comve_a", "input_format": "statement"})


@pytest.mark.parametrize("text", ["No me gusta", "Die Sonne scheint.", "Son las dos."])
def test_short_words_that_english_shares_do_not_earn_a_verdict(text):
    assert check_language({"statements": [text]})[1]


@pytest.mark.parametrize("text", ["My dog meows.", "men use nameplates", "Try my tiramisu", "Eva ran"])
def test_short_english_with_one_strange_word_keeps_its_verdict(text):
    assert check_language({"statements": [text]}) == ([], False)
