"""Exact leave-one-out logistic regression (Da and Kasai, 2.3), without a refit from scratch for each object.

A fit minimises |w|^2 / 2 + sum_j cost_j * logloss(y_j, f_j), where f = Xw + b and cost_j is C times j's class weight.
Its optimum has w = X'a, so the work is done on the objects-by-objects kernel K = XX', where f = Ka + b. The optimum is
where the residual r = a - cost * (y - sigmoid(f)) vanishes, with sum(a) = 0 if there is an intercept.

Holding an object out sets its cost to 0, and recomputes the class weights without it. All these fits start from the
full one and are solved side by side by conjugate gradients, with the full fit's Hessian as the preconditioner. Each
runs until it has converged, and Newton's method finishes any that is slow to.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

TOLERANCE = 1e-6  # on the last step in any decision value
_FITS_AT_ONCE = 128  # keeps the arrays in the processor's cache
_CONJUGATE_STEPS = 60
_NEWTON_STEPS = 200


@dataclass(frozen=True)
class Classifier:
    C: float = 1.0
    balanced: bool = True
    fit_intercept: bool = True


class SklearnSolver:
    """The slow and obvious way, and the reference for the fast one."""

    def __init__(self, vectors: np.ndarray, classifier: Classifier) -> None:
        self._vectors = vectors
        self._model = LogisticRegression(
            C=classifier.C,
            class_weight="balanced" if classifier.balanced else None,
            fit_intercept=classifier.fit_intercept,
            solver="newton-cg",
            tol=1e-10,
            max_iter=1000,
        )

    def in_sample(self, labels: np.ndarray) -> np.ndarray:
        return self._model.fit(self._vectors, labels).decision_function(self._vectors)

    def held_out(self, labels: np.ndarray) -> np.ndarray:
        others = ~np.eye(len(labels), dtype=bool)
        return np.concatenate(
            [self._model.fit(self._vectors[k], labels[k]).decision_function(self._vectors[~k]) for k in others]
        )


class KernelSolver:
    """`in_sample` and `held_out` give each object's decision value. Each class needs two objects."""

    def __init__(self, vectors: np.ndarray, classifier: Classifier) -> None:
        if classifier.fit_intercept:  # it absorbs the mean, which would only cost precision
            vectors = vectors - vectors.mean(axis=0)
        self._kernel = vectors @ vectors.T
        self._classifier = classifier

    def in_sample(self, labels: np.ndarray) -> np.ndarray:
        return self._full_fit(labels)[1]

    def held_out(self, labels: np.ndarray) -> np.ndarray:
        coefficients, decisions = self._full_fit(labels)
        curvature = _curvature(self._costs(labels, np.ones(len(labels), dtype=bool)), _sigmoid(decisions))
        response = self._response(curvature, np.eye(len(labels)))
        objects = np.arange(len(labels))
        return np.concatenate(
            [
                self._refit(left_out, labels, coefficients, decisions, curvature, response)
                for left_out in np.array_split(objects, -(-len(objects) // _FITS_AT_ONCE))
            ]
        )

    def _costs(self, labels: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """`kept` is (..., objects). Class weights count only the objects that are kept."""
        if not self._classifier.balanced:
            return self._classifier.C * kept
        total, positives = kept.sum(axis=-1, keepdims=True), (kept & labels).sum(axis=-1, keepdims=True)
        return self._classifier.C * kept * total / (2 * np.where(labels, positives, total - positives))

    def _full_fit(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zeros = np.zeros(len(labels))
        return self._newton(labels, self._costs(labels, np.ones(len(labels), dtype=bool)), zeros, zeros)

    def _response(self, curvature: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Q @ residuals. A Newton step changes f by df = -Qr, and a by -r - curvature * df. Q is symmetric."""
        root = np.sqrt(curvature)[:, None]
        system = root * self._kernel * root.T
        system[np.diag_indices_from(system)] += 1
        spread = self._kernel @ residuals
        solved = linalg.cho_solve(linalg.cho_factor(system), np.hstack([root * spread, root]), check_finite=False)
        spread -= self._kernel @ (root * solved[:, :-1])
        if self._classifier.fit_intercept:
            pull = root * solved[:, -1:]
            shift = 1 - self._kernel @ pull  # how f follows the intercept, once the weights have adapted
            spread += shift * (shift.T @ residuals) / pull.sum()
        return spread

    def _newton(
        self, labels: np.ndarray, costs: np.ndarray, coefficients: np.ndarray, decisions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        def objective(a: np.ndarray, f: np.ndarray) -> float:
            return a @ f / 2 + costs @ np.logaddexp(0, np.where(labels, -f, f))

        for _ in range(_NEWTON_STEPS):
            probabilities = _sigmoid(decisions)
            residual = coefficients - costs * (labels - probabilities)
            curvature = _curvature(costs, probabilities)
            step = -self._response(curvature, residual[:, None])[:, 0]
            coefficient_step = -residual - curvature * step
            size, longest, before = 1.0, np.abs(step).max(), objective(coefficients, decisions)
            # A step that moves no decision value by more than 1 always descends.
            while (
                size * longest > 1
                and objective(coefficients + size * coefficient_step, decisions + size * step) > before
            ):
                size /= 2
            coefficients, decisions = self._consistent(coefficients + size * coefficient_step, decisions + size * step)
            if longest**2 < TOLERANCE / 100:  # the error that is left is about the square of the last step
                return coefficients, decisions
        raise ArithmeticError("Logistic regression did not converge.")

    def _consistent(self, coefficients: np.ndarray, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Restore f = Ka + b and sum(a) = 0. At a large C, rounding in the first long steps wears them down."""
        if not self._classifier.fit_intercept:
            return coefficients, self._kernel @ coefficients
        products = self._kernel @ coefficients
        return coefficients - coefficients.mean(), products + (decisions - products).mean()

    def _refit(
        self,
        left_out: np.ndarray,
        labels: np.ndarray,
        full_coefficients: np.ndarray,
        full_decisions: np.ndarray,
        full_curvature: np.ndarray,
        response: np.ndarray,
    ) -> np.ndarray:
        """The decision value of each object in `left_out`, from the fit without it. Arrays are (fits, objects)."""
        values = np.empty(len(labels))
        active, fits = left_out, np.arange(len(left_out))
        costs = self._costs(labels, np.arange(len(labels)) != left_out[:, None])
        coefficients, decisions = np.tile(full_coefficients, (len(fits), 1)), np.tile(full_decisions, (len(fits), 1))
        # Taking one object's curvature out of the Hessian changes its inverse by a term of rank one.
        downdate = full_curvature / np.maximum(1 - full_curvature * response.diagonal(), 1e-12)
        direction, coefficient_direction, last_step = np.zeros((3, *decisions.shape))
        last_slope = np.ones(len(fits))

        for _ in range(_CONJUGATE_STEPS):
            probabilities = _sigmoid(decisions)
            residual = coefficients - costs * (labels - probabilities)
            step = -residual @ response
            step += (downdate[active] * step[fits, active])[:, None] * response[active]
            coefficient_step = -residual - full_curvature * step
            coefficient_step[fits, active] = -residual[fits, active]

            done = np.abs(step).max(axis=1) < TOLERANCE
            values[active[done]] = (decisions[fits, active] + step[fits, active])[done]
            if done.all():
                return values[left_out]

            slope = _dot(step, residual)
            momentum = np.maximum(_ratio(slope - _dot(last_step, residual), last_slope), 0)[:, None]  # Polak-Ribiere
            direction = step + momentum * direction
            coefficient_direction = coefficient_step + momentum * coefficient_direction
            bend = _dot(coefficient_direction + _curvature(costs, probabilities) * direction, direction)
            size = np.clip(_ratio(-_dot(direction, residual), bend), -2, 2)[:, None]
            coefficients += size * coefficient_direction
            decisions += size * direction
            last_step, last_slope = step, slope

            if done.any():
                active, costs, coefficients, decisions, direction, coefficient_direction, last_step, last_slope = (
                    state[~done]
                    for state in (active, costs, coefficients, decisions, direction, coefficient_direction, step, slope)
                )
                fits = np.arange(len(active))

        for number, fit_costs in zip(active, costs, strict=True):
            values[number] = self._newton(labels, fit_costs, full_coefficients, full_decisions)[1][number]
        return values[left_out]


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)  # several times faster than scipy's expit


def _curvature(costs: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return costs * probabilities * (1 - probabilities)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("fo,fo->f", first, second)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator != 0)


SOLVERS: dict[str, type[KernelSolver | SklearnSolver]] = {"fast": KernelSolver, "sklearn": SklearnSolver}
