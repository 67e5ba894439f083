"""Estimators and intervals. They know nothing of reviews."""
