"""Tell whether a text in Latin letters is English. This file is copied into a Space.

A language identifier alone takes many terse English sentences, such as "Gorillas grab air", for foreign. So it is asked
only about a text of which an English dictionary lacks half the words, or knows only words that are very short.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal

from lemminflect import getAllLemmas
from lingua import IsoCode639_1, Language, LanguageDetector, LanguageDetectorBuilder

# Each language takes about 25 MB. One that is not listed is taken for a listed one, which serves as well.
_LANGUAGES = ("en", "es", "fr", "de", "it", "pt", "nl", "sv", "pl", "tr", "id", "vi")
# The dictionary has only nouns, verbs, adjectives and adverbs. A lone consonant is an initial or a unit.
_SMALL_WORD = re.compile(
    "an?|the|every|and|but|or|if|of|to|for|at|from|with|without|into|onto|than|because|during|when|cannot|"
    "[b-df-hj-np-tv-xz]|two|three|four|five|six|seven|eight|nine|ten|"
    "i|you|he|she|it|we|they|him|his|her|its|my|your|our|their|them|this|that|these|those|what|who|which"
)
# A text with one of these, or with a longer word of the dictionary, is at worst doubtful: "Tetris is a videogame".
_SHORT_SIGNS = ("the", "and", "of", "is", "are", "was", "has", "had", "can", "not", "eat", "ate")
_FEWEST_WORDS = 3  # A shorter text is never called foreign, since a name or a dish looks just like one.
_UNLIKELY = 0.5


def englishness(text: str) -> Literal["english", "doubtful", "foreign"]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(n?['\u2019]t|['\u2019](s|m|d|re|ve|ll))\b", "", text))
    has_lower_case = any(word.islower() for word in words)
    # A capital inside a sentence marks a name, which tells nothing of the language around it.
    counted = [word for place, word in enumerate(words) if not (place and has_lower_case and word.istitle())]
    unknown = [word for word in counted if not _is_in_dictionary(word.lower())]
    has_sign = any(word.lower() in _SHORT_SIGNS or len(word) > 3 for word in counted if word not in unknown)
    if len(unknown) == 1 and len(counted) > 1:
        # Many languages share the shortest words, as in "No me gusta". One strange word is too little to refuse a text.
        is_open = not has_sign and len(words) >= _FEWEST_WORDS
        return "doubtful" if is_open and max(map(_chance_of_english, (words, unknown))) < _UNLIKELY else "english"
    if not unknown or 2 * len(unknown) < len(counted):
        return "english"
    chances = _chance_of_english(words), _chance_of_english(unknown)
    if max(chances) < _UNLIKELY and len(words) >= _FEWEST_WORDS and len(unknown) > 1 and not has_sign:
        return "foreign"
    return "doubtful" if min(chances) < 1 or len(unknown) >= _FEWEST_WORDS else "english"


def _is_in_dictionary(word: str) -> bool:
    """The dictionary spells a borrowed word, such as café, without its accents."""
    plain = "".join(each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each))
    return bool(_SMALL_WORD.fullmatch(word) or getAllLemmas(plain if len(word) > 3 else word))


def _chance_of_english(words: Sequence[str]) -> float:
    """Return it as a share of the likeliest language's. It is 0 if no language has these letters."""
    found = {each.language: each.value for each in _detector().compute_language_confidence_values(" ".join(words))}
    return found[Language.ENGLISH] / (max(found.values()) or 1)


@cache
def _detector() -> LanguageDetector:
    return LanguageDetectorBuilder.from_iso_codes_639_1(*map(IsoCode639_1.from_str, _LANGUAGES)).build()
