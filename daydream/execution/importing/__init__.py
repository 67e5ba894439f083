"""Importing a bot's reviews from a forge. ``github/`` and ``gitlab/`` are the clients that feed it."""
