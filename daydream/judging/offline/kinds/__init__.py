"""The offline classifier: a linear model for the kind of a finding, and cue words for its theme."""
