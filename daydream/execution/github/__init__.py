"""Reading from and posting to GitHub."""
