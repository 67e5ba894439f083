"""The files that a review reads and writes. These modules import only the standard library."""
