"""What comments on pull requests say. ``parser`` is the way in; ``bots`` has each bot's own layout."""
