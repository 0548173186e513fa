"""Platt's scaling for single statements, folded into the two logits so that any loader of the model gets it."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_expit, logit
from transformers import PreTrainedModel

from ..analyses.statements import statement_truths
from .scored import Scores

_LEAST_SCALE = 0.01  # at or below 0, it would change which statement of a pair is chosen


def calibrate(model: PreTrainedModel, scores: Scores, labels: Sequence[int]) -> dict[str, float]:
    assert scores.alone is not None
    probabilities, truths = statement_truths(scores.alone, labels)
    margins = logit(probabilities.clip(1e-15, 1 - 1e-15))
    # Platt's targets stop short of 0 and 1, so that a dev set without an error gives a finite scale.
    nonsense, sense = truths.sum(), (~truths).sum()
    targets = np.where(truths, (nonsense + 1) / (nonsense + 2), 1 / (sense + 2))
    head = last_layer(model)
    can_shift = head.bias is not None  # the stock heads of causal models have no bias, and can only be scaled
    centre, spread = margins.mean() * can_shift, max(margins.std(), 1e-3)

    def loss(fit: np.ndarray) -> float:
        scaled = fit[0] * (margins - centre) / spread + fit[1]
        return -np.mean(targets * log_expit(scaled) + (1 - targets) * log_expit(-scaled))

    bounds = [(_LEAST_SCALE, None), (None, None) if can_shift else (0, 0)]
    slope, level = minimize(loss, [1.0, 0.0], bounds=bounds, tol=1e-12).x
    scale, shift = float(slope / spread), float(level - slope * centre / spread)
    with torch.no_grad():
        head.weight.mul_(scale)
        if can_shift:
            head.bias.mul_(scale)
            head.bias[1] += shift
    return {"scale": scale, "shift": shift, "statements": len(truths)}


def last_layer(model: PreTrainedModel) -> torch.nn.Linear:
    """The one that gives the two logits."""
    return [module for module in model.modules() if isinstance(module, torch.nn.Linear) and module.out_features == 2][
        -1
    ]
