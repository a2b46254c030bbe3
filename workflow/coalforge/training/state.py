"""All that training changes, and its checkpoint."""

import copy
import json
from pathlib import Path

import safetensors.torch
import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from coalforge.core import files
from coalforge.core import tensors as sealed
from coalforge.training.learner import Learner
from coalforge.training.optimiser import Optimiser
from coalforge.training.settings import TrainingSettings

FORMAT = 1


class State:
    """The weights, their running average, the optimiser, the best weights so far and the losses.

    Validation scores the average. It is about as good as weights whose learning rate has been brought
    down, so stopping early costs nothing.
    """

    def __init__(self, model: Learner, settings: TrainingSettings):
        self.model = model
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.average = [weight.detach().clone() for weight in self.weights]
        self.best: dict[str, torch.Tensor] = {}
        self.best_epoch: int | None = None
        self.history: list[dict[str, float]] = []
        self.optimiser = Optimiser(self.weights, model.orthogonalised(), settings.weight_decay)

    @torch.no_grad()
    def update_average(self, step: int) -> None:
        """Weigh the steps so that about the last tenth of them count."""
        get_ema_multi_avg_fn(decay=step / (step + 10))(self.average, list(self.weights), step)

    @torch.no_grad()
    def swap_average(self) -> None:
        """Put the average in the model. A second call undoes it."""
        for weight, average in zip(self.weights, self.average, strict=True):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)

    def keep_as_best(self, epoch: int) -> None:
        self.best, self.best_epoch = copy.deepcopy(self.model.state_dict()), epoch

    def save(self, path: Path) -> None:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        tensors |= {f"best/{name}": tensor for name, tensor in self.best.items()}
        tensors |= {f"average/{i}": tensor for i, tensor in enumerate(self.average)}
        for i, moments in enumerate(self.optimiser.moments):
            tensors |= {f"optimiser {i}/{name}": tensor for name, tensor in moments.items()}
        progress = json.dumps({"format": FORMAT, "best_epoch": self.best_epoch, "history": self.history})
        sealed.write(path, safetensors.torch.save, storable(tensors), progress=progress)

    def restore(self, path: Path) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        tensors, notes = sealed.read(path, safetensors.torch.load, "Delete it, and training starts again")
        progress = json.loads(notes["progress"])
        files.require_format(path, progress["format"], FORMAT)
        for full_name, tensor in tensors.items():
            group, _, name = full_name.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.best_epoch, self.history = progress["best_epoch"], progress["history"]
        self.model.load_state_dict(groups.pop("model"))
        self.best = groups.pop("best", {})
        for i, tensor in groups.pop("average").items():
            self.average[int(i)].copy_(tensor)
        for group, moments in groups.items():
            for name, tensor in moments.items():
                self.optimiser.moments[int(group.split()[1])][name].copy_(tensor)


def storable(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Copies on the CPU: safetensors takes no views, and no two names for one tensor."""
    return {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()
    }
