"""Few-shot episodes, TaxoNet and its baselines."""
