"""Muon's update, against a singular value decomposition."""

import pytest
import torch

from commonsense_lab.mending.beliefs.optimizer import Muon


@pytest.mark.parametrize("shape", [(4, 64), (64, 4)])
def test_an_update_has_the_gradients_directions_and_one_strength_in_all(shape):
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.ones(shape))
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    weight.grad = left @ torch.diag(torch.tensor([9.0, 3.0, 2.0, 1.0])) @ right

    Muon([weight], lr=0.1, weight_decay=2).step()

    torch.testing.assert_close(weight.data, 0.8 - 0.1 * 0.3 * 8 * left @ right, atol=1e-4, rtol=0)


def test_weights_that_share_a_decomposition_move_as_each_would_alone():
    torch.manual_seed(0)
    together = [torch.randn(shape, requires_grad=True) for shape in [(2, 7), (7, 2), (2, 7), (2, 7)]]
    alone = [weight.detach().clone().requires_grad_() for weight in together]
    optimizers = [Muon(together, lr=0.1), *(Muon([weight], lr=0.1) for weight in alone)]
    for _ in range(3):
        for scale, (one, other) in enumerate(zip(together, alone, strict=True)):
            one.grad = other.grad = 10**scale * torch.randn_like(one)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(together, alone)
