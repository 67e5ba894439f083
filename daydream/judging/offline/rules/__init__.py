"""The offline judge's rules for the seven dimensions. A run's estimates depend on that run alone."""
