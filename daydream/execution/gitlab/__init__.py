"""GitLab's API, as far as an import needs it."""
