"""ATIF trajectories: their documents, their steps, and the files that their tool calls read."""
