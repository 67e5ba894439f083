"""Harbor jobs and their trials."""
