"""Platt's scaling for single statements, folded into the two logits so that any loader of the model gets it."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_expit, logit
from transformers import PreTrainedModel

from ..reporting.analyses.statements import statement_truths
from .scores import Scores

_LEAST_SCALE = 0.01  # at or below 0, it would change which statement of a pair is chosen


def calibrate(model: PreTrainedModel, scores: Scores, labels: Sequence[int]) -> dict[str, float]:
    """Change the model's last layer, and return the scale and the shift that it now applies to the log-odds."""
    probabilities, truths = statement_truths(scores.alone, labels)
    margins = logit(probabilities.clip(1e-15, 1 - 1e-15))
    # Platt's targets stop short of 0 and 1, so that a dev set without an error gives a finite scale.
    ones, zeros = truths.sum(), (~truths).sum()
    targets = np.where(truths, (ones + 1) / (ones + 2), 1 / (zeros + 2))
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
    """Return the layer that gives the two logits."""
    *_, last = (each for each in model.modules() if isinstance(each, torch.nn.Linear) and each.out_features == 2)
    return last
