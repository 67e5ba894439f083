"""What a review leaves behind: its trajectory, findings file, manifest and archive."""
