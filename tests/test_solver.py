import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from commonsense_lab.probing import solver
from commonsense_lab.probing.solver import SOLVERS, Classifier, KernelSolver


def problem(objects, features, seed=0):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(objects, features)) + 1
    labels = vectors[:, 0] + random.normal(size=objects) > 2.3
    labels[:4] = [True, True, False, False]
    return vectors, labels


def reference(classifier):
    weights = "balanced" if classifier.balanced else None
    return LogisticRegression(
        C=classifier.C,
        class_weight=weights,
        fit_intercept=classifier.fit_intercept,
        solver="newton-cholesky",
        tol=1e-12,
    )


def refitted(vectors, labels, classifier):
    return cross_val_predict(reference(classifier), vectors, labels, cv=LeaveOneOut(), method="decision_function")


@pytest.mark.parametrize("features", [5, 60])
@pytest.mark.parametrize("C", [0.01, 1, 1e4])
@pytest.mark.parametrize("balanced", [True, False])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_fast_solver_equals_a_refit_for_each_object(features, C, balanced, fit_intercept):
    vectors, labels = problem(30, features)
    classifier = Classifier(C, balanced, fit_intercept)
    fast = KernelSolver(vectors, classifier)
    assert fast.held_out(labels) == pytest.approx(refitted(vectors, labels, classifier), abs=1e-4)
    in_sample = reference(classifier).fit(vectors, labels).decision_function(vectors)
    assert fast.in_sample(labels) == pytest.approx(in_sample, abs=1e-4)


@pytest.mark.parametrize(("limit", "value"), [("_FITS_AT_ONCE", 7), ("_CONJUGATE_STEPS", 2)])
def test_chunks_and_the_fallback_give_the_same(limit, value, monkeypatch):
    monkeypatch.setattr(solver, limit, value)
    vectors, labels = problem(30, 10)
    assert KernelSolver(vectors, Classifier()).held_out(labels) == pytest.approx(
        refitted(vectors, labels, Classifier()), abs=1e-5
    )


@pytest.mark.parametrize("name", SOLVERS)
def test_two_positives_and_repeated_vectors(name):
    vectors, _ = problem(12, 4)
    vectors[1:4], vectors[5] = vectors[0], 0
    labels = np.arange(12) < 2
    held_out = SOLVERS[name](vectors, Classifier()).held_out(labels)
    assert held_out == pytest.approx(refitted(vectors, labels, Classifier()), abs=1e-5)


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([0.1, 1, 100]), st.booleans())
def test_an_objects_own_label_never_reaches_its_decision(seed, features, C, fit_intercept):
    vectors, labels = problem(20, features, seed)
    fast, flipped = KernelSolver(vectors, Classifier(C, True, fit_intercept)), labels.copy()
    flipped[-1] ^= True
    assert fast.held_out(flipped)[-1] == pytest.approx(fast.held_out(labels)[-1], abs=1e-4)
