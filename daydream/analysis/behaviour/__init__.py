"""What did a reviewer read and spend, and what became of its comments?"""
