"""A review bot's history on GitHub: its reviews, their outcomes, and the store of an import."""
