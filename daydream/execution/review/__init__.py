"""Run a review and record it."""
