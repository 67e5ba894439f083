"""Reports and verdicts as text, for terminals and job summaries."""
