"""The programs that can do the reviewing: Pi, or any command."""
