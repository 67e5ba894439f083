"""Plain tables: a user's own files, and the folders that Daydream exports."""
