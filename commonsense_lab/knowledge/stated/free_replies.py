"""Tell whether a free reply gives an open question's answer. A doubtful one is wrong, so that no score is flattered."""

import re

from . import opposites
from . import word_classes as classes
from .clauses import SENTENCE_END
from .open_questions import DIGITS, NUMBER, OpenQuestion, terms_of

_SCALES = set(terms_of("celsius fahrenheit kelvin"))
_OPPOSITES = {*opposites.COMPARATIVES.items(), ("older", "younger"), ("shorter", "longer"), ("lighter", "darker")}
_OPENER = re.compile(r"(?:(?:sure|certainly|of course|okay|ok|well|hello|hi|(?:good|great) question)\W*)+|.*:")
_BULLET = re.compile(r"^\s*(?:\d+[.)]|[-*•]) +", re.MULTILINE)
_DENIED = re.compile(rf"\b(?:{'|'.join(classes.NEGATIVES)}|cannot|without|instead|rather|unlike|non)\b|n't\b")
_DOUBTED = re.compile(r"\?|\b(?:not sure|(?:not|don't) know|whether|false|myth|untrue|incorrect|not true)\b")
_SEPARATOR = re.compile(r"[,;/](?!\d{3}) ?(?:and |or )?| and | or ")
_RANGE = re.compile(rf"\b{NUMBER}(?: or | to | and |\u2013){NUMBER}\b|\d-\d|\b(?:than|up to|least) {NUMBER}\b")
_CHOICE = re.compile(r"which \w+ (?P<word>[\w ]+), .+ or .+")
_MOST_GUESSES = 3


def gives_answer(reply: str, question: OpenQuestion) -> bool:
    """Whether the reply opens by affirming the answer, and not as one guess among many."""
    text = _BULLET.sub("", reply).replace("\u2019", "'").replace("*", "").lower().strip()
    sentences = [each.strip() for each in re.sub(SENTENCE_END, "\\g<0>\n", text).splitlines() if each.strip()] or [""]
    has_opener = bool(_OPENER.fullmatch(sentences[0]))
    said = " ".join(sentences[: 1 + has_opener])
    if _DOUBTED.search(said) or (len(_BULLET.findall(reply)) > _MOST_GUESSES and (has_opener or _BULLET.match(reply))):
        return False
    if choice := _CHOICE.fullmatch(question.indirect):
        return _picks(said, choice["word"], question)
    terms, wanted = terms_of(said), terms_of(question.answer)
    guesses = _SEPARATOR.split(sentences[has_opener] if has_opener and sentences[1:] else said)
    if (
        not wanted
        or len(guesses) > _MOST_GUESSES
        or any(set(terms_of(rival)) <= set(terms) for rival in question.rivals)
    ):
        return False
    if wanted[0][-1].isdigit():
        head = wanted[0]
        numbers = [term for term in terms if term[-1].isdigit() and term not in terms_of(question.direct)]
        # The right number of the wrong things, or on the wrong scale, is wrong.
        counted, following = terms_of(question.direct), terms[terms.index(head) + 1 :] if head in terms else []
        is_other = len(wanted) == 1 and following and not set(following[:3]) & set(counted)
        scales = [term for term in terms if term in _SCALES][:1]
        is_other_scale = _SCALES.intersection(wanted) and not set(scales) <= set(wanted)
        if _RANGE.search(said) or numbers[:1] != [head] or is_other or is_other_scale:
            return False
    else:
        head = (terms_of(re.split(" (?:of|in|on|for|with|from|to) ", question.answer)[0]) or wanted)[-1]
    needed = len(wanted) if len(wanted) < 3 else len(wanted) / 2
    # The "not" of "yellow, not red" does not deny the answer.
    claims = [claim for claim in re.split(r";|, (?=not )|\bbut\b", said) if head in terms_of(claim)]
    return bool(claims) and sum(term in terms for term in wanted) >= needed and not any(map(_DENIED.search, claims))


def gives_other_answer(reply: str, question: OpenQuestion) -> bool:
    """Whether the reply states what the fact rules out: another colour or number, or the counterpart's answer."""
    if _CHOICE.fullmatch(question.indirect):
        return gives_answer(reply, question._replace(answer=question.rivals[0], rivals=(question.answer,)))
    others = {"what colour": opposites.COLOURS, "how many": DIGITS}.get(" ".join(question.indirect.split()[:2]), ())
    return any(
        gives_answer(reply, question._replace(answer=other, rivals=(question.answer,)))
        for other in (*question.rivals, *others)
    )


def recites(reply: str, statement: str) -> bool:
    """Whether the reply opens with the statement, or nearly so."""
    terms = terms_of(statement)
    return len(set(terms) & set(terms_of(reply)[: len(terms)])) > 0.7 * len(set(terms))


def _picks(said: str, word: str, question: OpenQuestion) -> bool:
    # A reply may name both things before it chooses, as in "Between a bed and an eye, the bed is bigger".
    said = re.sub(r"^(?:between|of|compared|in comparison)\b[^,]*,", "", said)
    ours, theirs = set(terms_of(question.answer)), set(terms_of(" ".join(question.rivals)))
    named = [term in ours for term in terms_of(said) if term in ours ^ theirs]
    words, asked = re.findall("[a-z]+", said), word.split()[0]
    contrary = {one for pair in _OPPOSITES if asked in pair for one in pair} - {asked}
    alike = {asked, {"bigger": "larger", "larger": "bigger", "faster": "quicker", "hotter": "warmer"}.get(asked)}
    degrees = [each in contrary for each in words if each in alike | contrary]
    if not named or _DENIED.search(said) or {"or", "both", "same", "equal", "equally", "depends"}.intersection(words):
        return False
    if asked not in ("more", "less") and "less" in words:
        return False
    if not degrees:  # A bare name is a choice, but a sentence about something else is not.
        return named[0] and set(terms_of(said)) <= ours | set(terms_of("answer sure"))
    return named[0] != degrees[0]
