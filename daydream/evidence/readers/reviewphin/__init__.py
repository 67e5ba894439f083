"""A ReviewPhin export: ``review-worker.sqlite`` and ``run-logs/``."""
