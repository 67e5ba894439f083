"""Live trials, in which a bot runs two set-ups at once."""
