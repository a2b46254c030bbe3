"""The training loop: devices, checkpoints and early stopping. `settings` imports no torch."""
