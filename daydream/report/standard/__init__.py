"""The sections of the built-in reports. Each takes the report and the frames that a notebook computed.

A function returns None when the evidence does not support its section, and ``Report.add`` skips that.
"""

from daydream.report.standard.reviews import accuracy, answer, cost, outcomes, quality, question
from daydream.report.standard.task_attempts import tasks

__all__ = ["accuracy", "answer", "cost", "outcomes", "quality", "question", "tasks"]
