"""The parts of a report. Each module turns evidence into a ``Section``, or None when it has nothing to say."""
