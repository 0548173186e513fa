"""A reader gets from a script to its loss in a few steps. Each test here stands where a script's `main` does."""

import signal
import traceback
from pathlib import Path

import pytest

import commonsense_lab as lab
from commonsense_lab.mending.selected_text.trainer import Pretrainer
from commonsense_lab.training.choice_loss import Choice
from commonsense_lab.training.generation_loss import Generation

PACKAGE = Path(lab.__file__).parent
CHOICE, GENERATION, MASKED_WORDS = (Choice, "loss"), (Generation, "loss"), (Pretrainer, "compute_loss")
FEW = {"max_attributes": 4, "weak_attributes": 2}
RUNS = {
    "tasks": ("run_tasks", {"do_train": True}, CHOICE),
    "tasks-sweep": ("run_tasks", {"do_train": True, "seeds": [1]}, CHOICE),
    "comve": ("run_comve", {}, CHOICE),
    "folds-sweep": ("run_comve", {"folds": 2, "seeds": [1]}, CHOICE),
    "reasons-sweep": ("run_comve", {"subtask": "c", "max_new_tokens": 2, "num_beams": 1, "seeds": [1]}, GENERATION),
    "mcscript": ("run_mcscript", {}, CHOICE),
    "pretraining-sweep": ("run_mcscript", {"race": "sample", "race_selection": "all", "seeds": [1]}, MASKED_WORDS),
    "mending-facts": ("run_mend", FEW | {"knowledge": ["triples=sample"], "max_facts": 8}, CHOICE),
    "mending-text": (
        "run_mend",
        FEW | {"method": "selected_text", "corpus": "sample", "token_budget": 300},
        MASKED_WORDS,
    ),
}


@pytest.mark.grid
@pytest.mark.parametrize("name", RUNS)
def test_at_most_six_of_our_frames_stand_between_a_script_and_its_loss(name, masked, causal, monkeypatch):
    (job, settings, loss), stacks, usual_handler = RUNS[name], set(), signal.getsignal(signal.SIGTERM)
    original = getattr(*loss)

    def take_stack(*arguments, **options):
        stack = traceback.extract_stack()
        if any(frame.name == "training_step" for frame in stack):  # and not a trial of the model
            stacks.add(tuple(frame.name for frame in stack if Path(frame.filename).is_relative_to(PACKAGE)))
            assert signal.getsignal(signal.SIGTERM) != usual_handler, "It trains outside `BaseTrainer.prepared`."
        return original(*arguments, **options)

    monkeypatch.setattr(*loss, take_stack)
    if job != "run_mend":
        settings = settings | {"max_train_samples": 16, "max_eval_samples": 4, "max_predict_samples": 4}
    getattr(lab, job)("sample", causal() if loss == GENERATION else masked, max_steps=1, **settings)
    deepest = max(stacks, key=len)
    print(" > ".join(deepest))
    assert deepest[0] == job and len(deepest) <= 6
