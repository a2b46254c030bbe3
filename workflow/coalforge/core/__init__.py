"""What every layer shares: errors, settings, priors, seeds, files and compiled kernels."""
