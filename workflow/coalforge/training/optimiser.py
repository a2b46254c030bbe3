"""AdamW, but for some matrices, which take the orthogonalised steps of Muon (Jordan et al. 2024).

It calls torch's function for AdamW. The classes would import torch's compiler, which takes as long as a small training.
"""

from collections.abc import Sequence

import torch
from torch.optim.adamw import adamw

BETAS = 0.9, 0.99
MOMENTUM = 0.95
# The root mean square of Muon's step, over the learning rate. It is about that of AdamW.
STEP_SIZE = 0.3

# A weight, and its moments.
Trained = tuple[torch.Tensor, dict[str, torch.Tensor]]


class Optimiser:
    """`matrices` are those of `weights` that Muon trains. Vectors do not decay.

    Attributes:
        moments: for each weight, all that it carries from step to step.
    """

    def __init__(self, weights: Sequence[torch.Tensor], matrices: Sequence[torch.Tensor], decay: float):
        self.moments: list[dict[str, torch.Tensor]] = []
        self._decay = decay
        self._by_muon, self._decaying, self._others = list[Trained](), list[Trained](), list[Trained]()
        for weight in sorted(weights, key=lambda weight: weight.ndim <= 1):  # the order of a checkpoint
            is_muons = any(weight is matrix for matrix in matrices)
            names = ["momentum"] if is_muons else ["exp_avg", "exp_avg_sq"]
            own = {name: torch.zeros_like(weight) for name in names} | {"step": torch.zeros((), device=weight.device)}
            self.moments.append(own)
            group = self._by_muon if is_muons else self._decaying if weight.ndim > 1 else self._others
            group.append((weight, own))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Take a step at this learning rate, and drop the gradients."""
        for weight, own in self._by_muon:
            if weight.grad is not None:
                direction = weight.grad.lerp(own["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                weight.mul_(1 - rate * self._decay)
                weight.sub_(orthogonalised(direction.flatten(1)).view_as(weight), alpha=rate * STEP_SIZE)
        _adamw(self._decaying, rate, self._decay)
        _adamw(self._others, rate, 0.0)
        for weight, _ in (*self._by_muon, *self._decaying, *self._others):
            weight.grad = None


def _adamw(group: list[Trained], rate: float, decay: float) -> None:
    group = [(weight, own) for weight, own in group if weight.grad is not None]
    weights = [weight for weight, _ in group]
    gradients: list = [weight.grad for weight in weights]
    means, squares, steps = ([own[name] for _, own in group] for name in ("exp_avg", "exp_avg_sq", "step"))
    options: dict = {"lr": rate, "weight_decay": decay, "beta1": BETAS[0], "beta2": BETAS[1], "eps": 1e-8}
    adamw(weights, gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False, **options)


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """With about equal singular values, and entries of about 1, by five steps of Newton and Schulz."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T.contiguous()
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x * matrix.shape[1] ** 0.5
