"""Results of OmniBench and of ``daydream tasks``."""
