"""A benchmark workspace. Containers import ``defects``, so this file imports nothing."""
