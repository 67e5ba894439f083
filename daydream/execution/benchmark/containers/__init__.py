"""Running a benchmark in Docker, through Harbor. Containers import this, so it imports nothing."""
