"""Making a benchmark's cases and curating their gold."""
