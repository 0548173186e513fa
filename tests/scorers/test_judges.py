"""Every kind of judge is opened by one function, and gives the pipeline's probabilities."""

import pytest

import commonsense_lab as lab
from commonsense_lab.scorers.judges import open_judge

TEXTS = ["Fish live in water, and read text, too.", "long " * 200, "Cats bark"]


def test_a_checkpoint_gives_the_probabilities_of_its_pipeline(trained):
    model = trained("statement").output_dir / "model"
    ranked = lab.load_pipeline(model)(TEXTS, top_k=None)
    expected = [each["score"] for row in ranked for each in row if each["label"] == "sense"]
    judge = open_judge(str(model))
    assert judge.probabilities(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert judge.probabilities([]) == []
    with pytest.raises(lab.InputError, match="no text empty"):
        judge.probabilities(["Cats bark", " "])
