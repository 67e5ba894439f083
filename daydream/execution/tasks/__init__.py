"""Running coding agents on tasks with hidden tests."""
