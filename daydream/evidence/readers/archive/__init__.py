"""Daydream's own archive of recorded reviews."""
