import copy
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import toy_learner
from coalforge import InputError
from coalforge.datasets import examples
from coalforge.training import devices, loop
from coalforge.training.optimiser import BETAS, STEP_SIZE, Optimiser
from toy_learner import Toy, train
from workflows import run_in_process, tiny

GPUS = torch.cuda.device_count()


def needs_gpus(n):
    return pytest.mark.skipif(n > GPUS, reason=f"needs {n} CUDA GPU(s), and there are {GPUS}")


def metrics(config, folder):
    folder.mkdir()
    return json.loads((run_in_process(config, folder, report=False)["evaluate"] / "metrics.json").read_text())


@pytest.mark.parametrize(
    ("n", "accelerator"), [(43, "cpu"), (41, "cpu"), pytest.param(43, "cuda", marks=needs_gpus(2))]
)
def test_two_workers_share_each_epoch_and_match_one(tmp_path, n, accelerator):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node=2", toy_learner.__file__, tmp_path, str(n), accelerator], check=True)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    (tmp_path / "alone").mkdir()
    alone = train(Toy(), tmp_path / "alone", n)
    for ours, theirs in zip(first["seen"], second["seen"], strict=True):
        # Of 41, the last batch holds one example, and the second worker repeats it at weight 0.
        assert sorted(ours + (theirs[:-1] if n == 41 else theirs)) == list(range(n))
    assert first["weights"] == second["weights"]
    np.testing.assert_allclose(first["weights"], alone["weights"], atol=1e-4)
    for losses, expected in zip(first["losses"], alone["losses"], strict=True):
        assert losses == pytest.approx(expected, rel=1e-3)


def test_an_experiment_on_two_devices_matches_one(tmp_path):
    one, two = (metrics(tiny(training={"devices": n, "accelerator": "cpu"}), tmp_path / str(n)) for n in (1, 2))
    assert two["parameters"]["mutation_rate"] == pytest.approx(one["parameters"]["mutation_rate"], rel=1e-3)


def test_a_workers_fault_reaches_the_user(tmp_path, capfd):
    with pytest.raises(InputError, match="Lower training.learning_rate"):
        metrics(tiny(training={"devices": 2, "accelerator": "cpu", "learning_rate": 1e30}), tmp_path / "run")
    assert "Traceback" not in capfd.readouterr().err


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    unbroken = train(Toy(dropout=0.3), tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train(Toy(dropout=0.3, fails_at=2), tmp_path)
    resumed = train(Toy(dropout=0.3), tmp_path)
    assert resumed == unbroken | {"seen": unbroken["seen"][2:]}


def test_training_stops_without_gain_and_keeps_the_best_epoch(tmp_path):
    class Drifting(Toy):
        def forward(self, batch):
            return super().forward(batch) * (-1 if self.training and len(self.seen) > 3 else 1)

    model = Drifting()
    result = train(model, tmp_path, max_epochs=50, patience=2)
    losses = [epoch["validation"] for epoch in result["losses"]]
    assert result["best_epoch"] == np.argmin(losses) == len(losses) - 3
    held_out = toy_learner.examples(11, 2).stack(np.arange(11))
    assert model(model.tensors(held_out)).item() == pytest.approx(min(losses), rel=1e-5)


def test_a_loss_that_blows_up_stops_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match="Lower training.learning_rate"):
        train(Toy(), tmp_path, learning_rate=1e30)


def test_a_dataset_that_is_not_held_in_memory_gives_the_same_model(tmp_path, monkeypatch):
    held = metrics(tiny(), tmp_path / "held")
    monkeypatch.setattr(examples, "CACHE_BYTES", 1000)
    assert metrics(tiny(), tmp_path / "streamed") == held


@pytest.mark.parametrize("accelerator", ["cpu", pytest.param("cuda", marks=needs_gpus(1))])
def test_mixed_precision_stays_close(tmp_path, accelerator):
    config = {"embedding_network": {"class_name": "MLP"}}
    plain = metrics(tiny(**config, training={"accelerator": "cpu"}), tmp_path / "plain")
    mixed = metrics(tiny(**config, training={"accelerator": accelerator, "mixed_precision": True}), tmp_path / "mixed")
    assert mixed != plain
    assert mixed["parameters"]["mutation_rate"]["rmse"] == pytest.approx(
        plain["parameters"]["mutation_rate"]["rmse"], rel=0.1
    )


@pytest.mark.parametrize(
    "accelerator",
    [
        pytest.param("cuda", marks=needs_gpus(1)),
        pytest.param(
            "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an Apple GPU")
        ),
    ],
)
def test_a_gpu_matches_the_cpu_and_resumes(tmp_path, monkeypatch, accelerator):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(Toy(fails_at=2), tmp_path, accelerator=accelerator)
    on_gpu = train(Toy(), tmp_path, accelerator=accelerator)
    np.testing.assert_allclose(on_gpu["weights"], train(Toy(), tmp_path / "cpu")["weights"], atol=1e-2)


@pytest.mark.parametrize("accelerator", ["cpu", "cuda"])
def test_cuda_is_told_to_be_deterministic(monkeypatch, accelerator):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    try:
        torch.use_deterministic_algorithms(False)
        with devices.join(accelerator, 1, 1):
            assert torch.are_deterministic_algorithms_enabled() == (accelerator == "cuda")
    finally:
        torch.use_deterministic_algorithms(False)


def test_muons_step_has_the_gradients_axes():
    gradient = torch.randn(8, 4, 1, 3, generator=torch.Generator().manual_seed(1))
    weight = torch.nn.Parameter(torch.zeros_like(gradient))
    optimiser = Optimiser([weight], [weight], decay=0)
    weight.grad = gradient.clone()
    optimiser.step(1.0)
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    along = -left.T @ weight.detach().flatten(1) @ right.T / (STEP_SIZE * 12**0.5)
    torch.testing.assert_close(along, torch.eye(8), atol=0.35, rtol=0)
    torch.testing.assert_close(optimiser.moments[0]["momentum"], 0.05 * gradient)


def test_the_other_steps_are_those_of_torchs_adamw():
    ours = torch.nn.Linear(3, 2)
    theirs, optimiser = copy.deepcopy(ours), Optimiser(list(ours.parameters()), [], decay=0.5)
    groups = [{"params": [theirs.weight], "weight_decay": 0.5}, {"params": [theirs.bias], "weight_decay": 0}]
    twin = torch.optim.AdamW(groups, 0.1, BETAS)
    for x in torch.randn(5, 4, 3):
        twin.zero_grad()
        for layer in (ours, theirs):
            layer(x).square().sum().backward()
        optimiser.step(0.1)
        twin.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
