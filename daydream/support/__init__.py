"""Plumbing shared by every layer. Importing any of it loads only the standard library."""
