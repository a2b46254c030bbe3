"""Statistics of haplotypes: arrays in, arrays out."""

from coalforge.stats.tables import compute_t_m, mu_stat, snp_statistics, window_statistics

__all__ = ["compute_t_m", "mu_stat", "snp_statistics", "window_statistics"]
