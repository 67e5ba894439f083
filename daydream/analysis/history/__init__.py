"""What changed over time, and what did each change do?"""
