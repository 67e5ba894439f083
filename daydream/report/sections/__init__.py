"""The parts of a report. Each turns evidence into a ``Section``, or None when it has nothing to say."""
