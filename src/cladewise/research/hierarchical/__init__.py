"""The hierarchical recognition benchmark (He et al. 2026, arXiv 2603.00431)."""
