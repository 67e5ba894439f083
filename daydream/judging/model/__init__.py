"""Questions for a model or a coding agent, and the client that asks a model."""
