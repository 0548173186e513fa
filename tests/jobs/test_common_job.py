"""What every trainer shares: callbacks, work that is done once, and the guard on Trainer's private methods."""

import json

import pytest
from transformers import (
    TrainerCallback,
)
from transformers.integrations.integration_utils import INTEGRATION_TO_CALLBACK

from commonsense_lab import InputError, load_comve, run_comve, run_tasks
from commonsense_lab.scorers import classifier as classifying
from commonsense_lab.tasks import comve_items
from commonsense_lab.training.base_trainer import overrides_private


def test_callbacks_and_report_to_reach_the_trainer(encoder, monkeypatch):
    given, reported = [], []

    def counting_into(steps):
        class Steps(TrainerCallback):
            def on_step_end(self, args, state, control, **kwargs):
                steps.append(state.global_step)

        return Steps

    monkeypatch.setitem(INTEGRATION_TO_CALLBACK, "wandb", counting_into(reported))
    run_comve(
        "sample", encoder(), do_train=True, max_steps=2, folds=2, callbacks=[counting_into(given)()], report_to="wandb"
    )
    assert given == reported == [1, 2, 1, 2]
    with pytest.raises(InputError, match="takes a list of transformers' TrainerCallback"):
        run_tasks("sample", encoder(), callbacks=[print])


@pytest.mark.parametrize(("folds", "passes"), [(1, [40]), (2, [40, 80, 40, 80])])
def test_dev_is_scored_once_and_as_the_stored_model_scores_it(folds, passes, encoder, monkeypatch):
    sizes, classify = [], classifying.classify
    monkeypatch.setattr(classifying, "classify", lambda *given: sizes.append(len(given[2])) or classify(*given))
    run = run_comve("sample", encoder(), do_train=True, do_eval=True, max_steps=3, learning_rate=1e-3, folds=folds)
    assert sizes == passes  # with folds, each model also scores the half of train that it did not see
    again = run_comve("sample", run.pipeline.model, tokenizer=run.pipeline.tokenizer, do_eval=True)
    ours, theirs = (each.tables["eval_probabilities"]["probability"].tolist() for each in (run, again))
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert run.results["eval_statement_auroc"] == pytest.approx(again.results["eval_statement_auroc"], abs=1e-3)


def test_a_comparison_reads_its_data_once(monkeypatch):
    reads = []
    monkeypatch.setattr(comve_items, "load_comve", lambda *given: reads.append(given) or load_comve(*given))
    run_comve("sample", system="svm", seeds=[1, 2])
    assert len(reads) == 1


def test_a_trainer_that_has_lost_a_private_method_fails_loudly():
    def _get_nothing(self):
        pass

    with pytest.raises(InputError, match="its Trainer has no _get_nothing"):
        overrides_private(_get_nothing)


def test_a_report_is_rendered_when_it_is_read_and_from_the_tables_as_they_were(monkeypatch):
    drawn = []
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *args, **_: drawn.append(None))
    run = run_comve("sample", system="svm")
    run.tables["accuracy"]["split"] = "changed since"
    assert drawn == [] and "changed since" not in run.report + run.report and len(drawn) == len(run.figures) == 2
    assert json.loads(json.dumps(run.results))["splits"] == ["train", "eval", "test"]
