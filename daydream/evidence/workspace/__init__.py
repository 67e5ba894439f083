"""The files of a benchmark workspace: their schemas, and how they are read, checked and edited."""
