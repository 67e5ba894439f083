"""Cases from a git history alone: the bugs that were later fixed."""
