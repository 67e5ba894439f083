"""Scoring reviews on the seven dimensions, and matching findings to gold."""
