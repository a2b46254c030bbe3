"""Work that needs no training: scans, summary statistics and exports."""
