"""Muon (Jordan et al. 2024): momentum, with each update made equally strong in all of its directions.

Under Adam, a model stays for a long time at even odds of yes and no. Most of the gradient only moves it between the two
answers for all questions at once, and the part that tells true from false is faint. Muon gives that part a full step.
torch has its own only from release 2.9, and computes it in bfloat16, which is slow on many CPUs.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch

_MOMENTUM = 0.9
_SIZE = 0.3  # of an update's entries, over the rate. Adam's are about as large.


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[torch.Tensor], lr: float, weight_decay: float = 0) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # A decomposition makes the host wait for a GPU, so the weights of one shape share theirs.
            alike = defaultdict(list)
            for weight in group["params"]:
                alike[weight.shape].append(weight)
            for weights in alike.values():
                self._update(weights, group["lr"], group["weight_decay"])

    def _update(self, weights: Sequence[Any], rate: float, decay: float) -> None:
        gradients = torch.stack([weight.grad for weight in weights])
        if not gradients.isfinite().all():  # The decomposition would raise. Trainer reports the loss.
            return
        for weight, gradient in zip(weights, gradients, strict=True):
            if "momentum" not in self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            self.state[weight]["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        momenta = torch.stack([self.state[weight]["momentum"] for weight in weights])
        for weight, update in zip(weights, _orthogonal(gradients.lerp(momenta, _MOMENTUM)), strict=True):
            weight.mul_(1 - rate * decay).sub_(update, alpha=rate * _SIZE * max(weight.shape) ** 0.5)


def _orthogonal(matrices: torch.Tensor) -> torch.Tensor:
    """Set the singular values to 1, apart from those that are next to nothing. One side is only the adapter's rank."""
    is_wide = matrices.shape[1] < matrices.shape[2]
    wide = matrices if is_wide else matrices.mT
    wide = wide / wide.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
    squares, vectors = torch.linalg.eigh(wide @ wide.mT)
    found = (vectors * (squares.clamp(min=0) + 1e-5).rsqrt()[:, None]) @ vectors.mT @ wide
    return found if is_wide else found.mT
