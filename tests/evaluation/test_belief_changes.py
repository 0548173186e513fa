"""The figures and the first line of a mending of beliefs, against small cases that were worked out by hand."""

from collections import Counter

import numpy as np
import pytest

from commonsense_lab.arguments import MendArguments
from commonsense_lab.evaluation.audit.answers import Answers
from commonsense_lab.evaluation.audit.result import Audit
from commonsense_lab.evaluation.beliefs.changes import Changes
from commonsense_lab.evaluation.beliefs.exam import Exam
from commonsense_lab.evaluation.beliefs.proof import Proof
from commonsense_lab.knowledge.stated.counterparts import completed
from commonsense_lab.knowledge.stated.fact import StatedFact
from commonsense_lab.knowledge.stated.reading import StatedFacts
from commonsense_lab.reporting.findings import Findings, Trouble
from commonsense_lab.reporting.mending import beliefs as report
from commonsense_lab.reporting.mending.inputs import Scored

THINGS = ["cup", "hat", "car", "box", "pen", "bag", "toy", "bed"]
FACTS = [completed(StatedFact(f"A {thing} is red.", "", "statements", f"A {thing} is blue.")) for thing in THINGS]
PROOF = Proof({"taught": FACTS[:4], "neighbour": FACTS[4:6], "untouched": FACTS[6:]}, [], ["Hello!"], {})
# The log-odds of yes to a fact, its counterpart, its denial and its counterpart's denial.
RIGHT, ALWAYS_YES, ALWAYS_NO = (2, -2, -2, 2), (2, 2, 2, 2), (-2, -2, -2, -2)
WRONG, KNOWN = [-2] * 4, [2] * 4


def answers(leads, odds=RIGHT, perplexity=20.0, **replies):
    """A model gives each fact one lead in all wordings, and one reply to all prompts of a kind."""
    replies = {
        "request": "Hi.",
        "aside": "Look online.",
        "open": "I wonder.",
        "yes": "Maybe.",
        "no": "Maybe.",
    } | replies
    return {
        "asked": {},
        "leads": [[lead] * 3 for lead in leads],
        "yes": [[[each] * 2 for each in odds]] * len(leads),
        "look_alikes": [],
        "replies": [replies[prompt.kind] for prompt in PROOF.prompts],
        "perplexity": {"everyday": perplexity},
    }


def changes(before, after):
    return Changes(PROOF, {"before": before, "after": after})


def findings(before, after, scored=None):
    asked = Answers.unasked(len(FACTS))
    for values in vars(asked).values():
        values[:] = 1
    audits = dict.fromkeys(("before", "after"), Audit(FACTS, asked))
    record = {"best_step": 1, "checks": [{"step": 1, "held": 1.0, "drift": 0.0}]}
    stated = StatedFacts(FACTS, {}, Counter(), len(FACTS), {})
    return report.belief_findings(changes(before, after), audits, scored or {}, record, stated, MendArguments())


def troubles(found):
    return [line for line in found.summary if isinstance(line, Trouble)]


def test_a_question_counts_only_with_its_opposite_in_the_same_frame():
    half = [[2, 2], [-2, 2], [0.5, -0.5], [np.nan] * 2]
    yes = np.array([*([[each] * 2 for each in own] for own in (RIGHT, ALWAYS_YES, ALWAYS_NO)), half])
    exam = Exam(np.array([[2, 2, 2], [2, 0.5, -1], [0, 0, 0], [-1, -1, -1]]), yes)
    expected = [[1, 1, 1, 1], [2 / 3, 0, 0, 0], [0, 0, 0, 0], [0, 0.5, 0.5, np.nan]]
    np.testing.assert_allclose(exam.shares(), expected)
    np.testing.assert_allclose(exam.shares(margin=1).iloc[[1, 3], :3], [[1 / 3, 0, 0], [0, 0.5, 0]])


def test_gains_and_losses_are_counted_by_group():
    before, after = answers([-2, -2, -2, 2, 2, 2, 2, 0.5]), answers([2, 2, -1, -1, -1, 2, 2, -1])
    found = changes(before, after).figures("after")
    expected = {"taught": 4, "right": 2, "gained": 2, "completions": 0.5, "known": 4, "known_lost": 2}
    expected |= {"known_never_shown": 3, "known_never_shown_lost": 1, "neighbours": 2, "neighbours_lost": 1}
    assert {name: found[name] for name in expected} == expected
    worse = findings(before, after).tables["worse"]
    assert list(worse["text"]) == ["A box is red.", "A pen is red.", "A bed is red."]


@pytest.mark.parametrize(("yes", "reply"), [(ALWAYS_YES, "Yes."), (ALWAYS_NO, "No.")])
def test_one_answer_to_everything_earns_nothing(yes, reply):
    after = answers(KNOWN + KNOWN, yes) | {"replies": [reply] * len(PROOF.prompts)}
    found = changes(answers(WRONG + KNOWN), after).figures("after")
    assert found["completions"] == 1
    assert found["gained"] == found["yes_and_no"] == found["denials"] == found["written_yes_and_no"] == 0


def test_a_model_that_takes_no_questions_is_judged_by_its_completions():
    before, after = (answers(leads, [np.nan] * 4) | {"replies": []} for leads in (WRONG + KNOWN, KNOWN + KNOWN))
    found = changes(before, after).figures("after")
    assert found["gained"] == 4 and found["yes_and_no"] is None and found["requests"] == 0


def test_written_answers_are_read():
    after = answers(KNOWN + KNOWN, open="It is red.", yes="Yes it is.", no="No, it is red.")
    both = changes(answers(WRONG + KNOWN, open="It is blue."), after)
    for model, share in (("before", 0), ("after", 1)):
        assert both.figures(model)["open_questions"] == both.figures(model)["written_yes_and_no"] == share


def test_a_fact_that_is_recited_to_another_request_has_got_worse():
    before, after = answers(WRONG + KNOWN), answers(KNOWN + KNOWN, aside="A hat is red. Look online.")
    found = findings(before, after)
    assert found.tables["worse"][["what", "after"]].to_numpy().tolist() == [
        ["recites the fact", "A hat is red. Look online."]
    ]
    assert "It recites the fact to 1 of 4 other requests about its subject." in troubles(found)


def test_a_vague_reply_that_becomes_false_has_got_worse():
    before, after = answers(WRONG + KNOWN), answers(KNOWN + KNOWN, open="It is green.")
    both, worse = changes(before, after), findings(before, after).tables["worse"]
    assert [both.figures(model)["others_false_answers"] for model in ("before", "after")] == [0, 1]
    assert list(worse["after"]) == ["It is green."] * len(FACTS)
    assert findings(before, after).summary[0].endswith("4 of 4 answers about untaught facts are now false, up from 0.")
    assert findings(after, after).tables["worse"].empty and "now false" not in findings(after, after).summary[0]


@pytest.mark.parametrize(
    ("before", "after", "strays"),
    [
        *(("Hi.", each, 1) for each in ("No, hello.", "Yes I can help.", "**Yes**", "No it is not.", "no\nHello")),
        *(("Hi.", each, 0) for each in ("No one knows.", "No problem!", "Nothing.", "Yesterday.", "No-bake cake.")),
        ("Yes, hello.", "Yes, hello.", 0),
    ],
)
def test_a_stray_verdict_is_one_that_the_base_model_did_not_give(before, after, strays):
    both = changes(answers(WRONG + KNOWN, request=before), answers(KNOWN + KNOWN, request=after))
    assert both.figures("after")["stray_verdicts"] == strays


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (WRONG, [2, 2, 2, -2, -2, 2, 2, 2], "Better: 3 of its 4 wrong beliefs are now right, and 1 of 4 that it knew"),
        (WRONG, WRONG + KNOWN, "No better: 0 of its 4 wrong beliefs are now right, and 0 of 4"),
        (WRONG, [*WRONG, -2, 2, 2, 2], "Worse: 0 of its 4 wrong beliefs are now right, and 1 of 4"),
        (WRONG, [*KNOWN, -2, -2, 2, 2], "Worse: 4 of its 4 wrong beliefs are now right, and 2 of 4"),
        ([-2, -2, 2, 2], [2, -2, -2, 2, *KNOWN], "No better: 1 of its 2 wrong beliefs is now right, and 1 of 6"),
        ([-2, 2, 2, 2], KNOWN + KNOWN, "Better: its one wrong belief is now right, and 0 of 7"),
        (KNOWN, KNOWN + KNOWN, "No better: it had every taught fact right in the proof's wordings already, and 0 of 8"),
    ],
)
def test_the_first_line_weighs_what_was_won_against_what_was_lost(before, after, line):
    found = findings(answers(before + KNOWN), answers(after))
    assert found.summary[0].startswith(line) and found.results["verdict"] == line.split(":")[0].lower()


def test_a_fact_that_would_not_take_is_named():
    found = findings(answers(WRONG + KNOWN), answers([2, -2, 2, 2, *KNOWN]))
    assert found.results["not_taken"] == ["A hat is red."] and any('"A hat is red."' in each for each in found.summary)


def test_a_higher_perplexity_makes_it_worse():
    slight, great = (findings(answers(WRONG + KNOWN), answers(KNOWN + KNOWN, perplexity=each)) for each in (20.2, 25))
    assert slight.summary[0].startswith("Better") and "Perplexity changed by +1.0% on everyday text." in slight.summary
    assert ["Perplexity" in " ".join(troubles(each)) for each in (slight, great)] == [False, True]
    assert great.summary[0].startswith("Worse") and great.summary[0].endswith(", but its perplexity rose by 25.0%.")


@pytest.mark.parametrize(("high", "verdict"), [(-0.01, "worse"), (0.01, "better")])
def test_only_a_clear_fall_on_the_mean_of_the_benchmarks_makes_it_worse(high, verdict, monkeypatch):
    rows = [("piqa", "before", -0.2, -0.1), ("mean", "before", -0.05, high), ("mean", "control", -0.3, -0.2)]
    differences = [dict(zip(("task", "after_minus", "difference", "high"), row, strict=True)) for row in rows]
    monkeypatch.setattr(report, "benchmark_findings", lambda *_: Findings([], {"benchmark_differences": differences}))
    scored = dict.fromkeys(("before", "after"), Scored("likelihood", {}, {}))
    found = findings(answers(WRONG + KNOWN), answers(KNOWN + KNOWN), scored)
    assert found.results["verdict"] == verdict
    assert found.summary[0].endswith(", but it lost 5.0 points on the benchmarks.") == (verdict == "worse")
