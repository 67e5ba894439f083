"""The tables, and the readers that fill them from recorded files."""
